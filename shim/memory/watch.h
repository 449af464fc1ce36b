/* Finds what the host wrote to memory that it shares with a driver: GL and CL mappings, host
 * pointers and SVM. Protected by the recorder's lock. */
#pragma once

#include "base/range/set.h"
#include "shim/frame.h"

struct watch;

enum watched_memory {
    WATCHED_MAPPING,      /* of the driver's memory */
    WATCHED_SHADOW,       /* ours, in place of that */
    WATCHED_HOST_MAPPING, /* of the program's own memory, which anything may write in any way */
    WATCHED_HOST_POINTER, /* the same between its mappings, where only a faulty program writes */
    WATCHED_COARSE_SVM,   /* the driver's memory between its mappings */
};

struct watch_options {
    uint64_t origin;      /* the call that shared the memory */
    void *base;           /* the pointer that the program got */
    struct region region; /* offsets below count in its packed rows */
    enum watched_memory kind;
    uint64_t storage;           /* its id, as in model/access.h */
    struct region stored;       /* where the same bytes lie in the storage */
    bool has_results;           /* a device command may have written some of the present contents */
    bool device_is_cpu;         /* so its writes dirty pages, as the host's do */
    bool is_invalidated;        /* all of a replay's contents may differ */
    bool is_newly_allocated;    /* the next has never held anything */
    struct range_set unwritten; /* where a replay's contents may differ; read by watch_begin() */
    struct range unsure;        /* in the storage: as in struct writes */
};

/* Starts from the present contents. Watches may overlap and may share pages. */
struct watch *watch_begin(const struct watch_options *options);

/* The memory may be gone already. Accepts NULL. */
void watch_end(struct watch *watch);

/* The storage is about to be freed or allocated anew, and its watches have ended. */
void watch_end_storage(uint64_t storage);

/* Attaches to the call what the host has written in this range since it was last collected. Bytes
 * that the device may have written instead become PAYLOAD_AMBIGUOUS_WRITE. Ranges are cut to the
 * watch, so a size of UINT64_MAX reaches its end. The payloads outlive a watch_end() in this step.
 */
void watch_collect(struct watch *watch, struct frame *frame, uint64_t offset, uint64_t size);

/* A command that may write this range is about to reach the driver. Collect the range first. */
void watch_device_writes(struct watch *watch, uint64_t offset, uint64_t size);

/* The host has waited for every such command, so what the ranges hold now is the device's work. */
void watch_device_done(struct watch *watch);
/* The same for one range, while commands may still be writing others. */
void watch_range_done(struct watch *watch, uint64_t offset, uint64_t size);

/* Cuts freed memory out of the call's payload `index`, a readback of the watch's memory. Those
 * before it keep their places. */
void watch_omit_stale(const struct watch *watch, struct frame *frame, size_t index);

/* For a snapshot of the watch's storage, in which `stored` is where the watch's bytes lie. Takes
 * back what the host has written since it was last collected, for the next collection compares with
 * the older bytes. Adds the bytes that may be freed memory to `withheld`. */
void watch_rewind(const struct watch *watch, const struct region *stored, byte_array *snapshot,
                  struct range_set *withheld);

/* Marks in the trace that a host pointer could not be read when it was needed. */
void watch_note_unreadable(void);

/* In the child of a fork: drops all watches without touching the parent's. */
void watch_forget_all(void);
