/* Runs a trace on the driver of this process, and compares what it reads back. */
#pragma once

#include "proto/reader.h"
#include "proto/sync.h"
#include "replay/probes.h"

/* Which device replays each API. The environment has already chosen the driver's libraries. */
struct replay_devices {
    unsigned egl_device; /* an index into eglQueryDevicesEXT */
    unsigned cl_platform;
    unsigned cl_device; /* of that platform, among CL_DEVICE_TYPE_ALL */
};

/* Its functions are called by one thread at a time, and keep no pointer that they are given. */
struct replay_observer {
    void *user;
    void (*driver)(void *user, const Pb__Driver *driver);
    /* A result of `size` bytes, of which nothing defines `undefined`. */
    void (*compared)(void *user, uint64_t size, uint64_t undefined);
    /* A call whose results are not bit for bit the trace's, with this run's in their place. It has
     * only the payloads of its return. */
    void (*differed)(void *user, const struct call *call);
    /* A guard shows that the call wrote out of bounds. */
    void (*overrun)(void *user, const struct call *call, const char *object, const char *message);
    /* Something that the user should know, though the replay goes on. */
    void (*remark)(void *user, uint64_t call, const char *message);
    /* The driver cannot go on: a missing feature, a failed build, a call that it refused. The
     * message may span lines. */
    void (*failed)(void *user, uint64_t call, const char *function, const char *message);
};

/* For a watchdog in another process, which shares this memory. */
struct replay_progress {
    _Atomic uint64_t call;        /* the latest to have been started */
    _Atomic uint32_t function;    /* its enum function_id */
    _Atomic bool has_filled;      /* some storage has got the options' fill */
    _Atomic bool has_unguarded;   /* guards could not watch some storage */
    _Atomic bool is_interpreting; /* so the time is not the driver's */
};

struct replay_options {
    const char *trace_path; /* for the interpreter to open too; may be NULL */
    struct replay_devices devices;
    struct sync_plan sync;
    struct probes probes; /* the tolerance and poison are for others */
    uint8_t fill;         /* for storage that the program made without contents */
    struct replay_observer observer;
    struct replay_progress *progress; /* may be NULL */
    struct writer *output;            /* may be NULL; gets the trace with this run's results */
};

/* False if the driver could not finish. Damage ends the replay early: see trace_damage(). The
 * driver's objects and threads may be left behind, so the process should exit afterwards. */
bool replay_run(struct trace *trace, const struct replay_options *options);
