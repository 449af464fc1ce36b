/* Runs a trace on the driver of this process, and compares what it reads back. */
#pragma once

#include "proto/reader.h"
#include "proto/sync.h"

/* Which device replays each API. The environment has already chosen the driver's libraries. */
struct replay_devices {
    unsigned egl_device; /* an index into eglQueryDevicesEXT */
    unsigned cl_platform;
    unsigned cl_device; /* of that platform, among CL_DEVICE_TYPE_ALL */
};

enum { ELEMENT_MAX_SIZE = 8 };

/* The outcome of comparing one result. */
struct comparison {
    uint64_t call; /* where the program got it */
    const char *function;
    uint32_t site;
    uint64_t origin;    /* the call that asked for it */
    const char *object; /* such as `buffer 3 "particles"` */
    enum type type;     /* of the elements, as far as the calls tell */
    uint64_t size;
    uint64_t undefined; /* bytes left out because nothing defines them */
    uint64_t differing; /* elements; the next three fields describe one of them */
    uint64_t offset;    /* in bytes, within the object */
    uint64_t expected;  /* a word of `type` */
    uint64_t actual;
    /* How many of the differing elements hold only the fill byte, in storage that got it. The
     * one described is the first of the others, if there are any. */
    uint64_t differing_as_filled;
};

/* Its functions are called by one thread at a time, and keep no pointer that they are given. */
struct replay_observer {
    void *user;
    void (*driver)(void *user, const Pb__Driver *driver);
    void (*compared)(void *user, const struct comparison *comparison);
    /* Something that the user should know, though the replay goes on. */
    void (*remark)(void *user, uint64_t call, const char *message);
    /* The driver cannot go on: a missing feature, a failed build, a call that it refused. The
     * message may span lines. */
    void (*failed)(void *user, uint64_t call, const char *function, const char *message);
};

/* For a watchdog in another process, which shares this memory. */
struct replay_progress {
    _Atomic uint64_t call;     /* the latest to have been started */
    _Atomic uint32_t function; /* its enum function_id */
};

struct replay_options {
    struct replay_devices devices;
    struct sync_plan sync;
    uint8_t fill; /* for storage that the program made without contents */
    struct replay_observer observer;
    struct replay_progress *progress; /* may be NULL */
    struct writer *output;            /* may be NULL; gets the trace with this run's readbacks */
};

/* False if the driver could not finish. Damage ends the replay early: see trace_damage(). The
 * driver's objects and threads may be left behind, so the process should exit afterwards. */
bool replay_run(struct trace *trace, const struct replay_options *options);
