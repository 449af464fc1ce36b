/* Finds what the host wrote to memory that it shares with a driver: GL and CL mappings, host
 * pointers and SVM. Protected by the recorder's lock. */
#pragma once

#include "shim/frame.h"

struct watch;

struct watch_options {
    uint64_t origin;      /* the call that shared the memory */
    void *base;           /* the pointer that the program got */
    struct region region; /* offsets below count in its packed rows */
    bool undefined;       /* all of a replay's contents may differ, as after invalidation */
    bool has_results;     /* a device command may have written some of the present contents */
};

/* Starts from the present contents. Watches may overlap and may share pages. */
struct watch *watch_begin(const struct watch_options *options);

/* Just after watch_begin(), where only a part is undefined: the rest may hold results, which
 * `undefined` would record as the host's. */
void watch_range_undefined(struct watch *watch, uint64_t offset, uint64_t size);

/* The memory may be gone already. Accepts NULL. */
void watch_end(struct watch *watch);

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

/* In the child of a fork: drops all watches without touching the parent's. */
void watch_forget_all(void);
