/* Takes a snapshot from the program's own driver, as the start of an excerpt. All of it is under
 * the recorder's lock, which it releases whenever it calls the driver. */
#pragma once

#include "model/snapshot/excerpt.h"

struct snapshot {
    struct state_log *log;
    uint64_t recent_call; /* a command or a mapping from before this is taken for long-lived */
    bool is_blind;        /* it reads nothing, and so needs neither the gate nor the driver */
    /* The rest starts as zero. */
    ARRAY(const char *) missing; /* what it lacks besides storage; the caller frees the array */
    struct map queues;           /* our own, by context */
    uint64_t drained_call;       /* the last command of OpenCL that is known to have ended */
};

/* Whether nothing is under way that would keep a part of the state from a snapshot. */
bool snapshot_would_be_whole(const struct snapshot *snapshot);

/* Writes the start of the excerpt. On return no other thread has made a call since its state. NULL
 * if another thread or the device would not stop, or if the writer has failed. */
struct excerpt *snapshot_take(struct snapshot *snapshot, struct writer *writer);

/* For the parts of each API. */

/* A command may be waiting for the host, so no wait for one is without an end. */
enum { SECONDS_FOR_COMMANDS = 20 };

/* Readies a level to be read, and returns where its bytes go. NULL if there is nothing to read, or
 * no memory for it. The level counts as lacking until snapshot_end_level(). */
void *snapshot_begin_level(const struct snapshot *snapshot, struct root_snapshot *contents,
                           struct storage storage, const struct writes *writes);
void snapshot_end_level(struct root_snapshot *contents, uint32_t level, bool has_read);

/* Whether this thread is inside a primitive or a display list. */
bool gl_snapshot_must_wait(void);
bool gl_snapshot_would_be_whole(const struct snapshot *snapshot);
/* Both drains are false if the commands did not end in time. */
bool gl_snapshot_drain(struct snapshot *snapshot);
void gl_snapshot_read(struct snapshot *snapshot, const struct kept_call *allocation,
                      struct root_snapshot *contents);

bool cl_snapshot_would_be_whole(const struct snapshot *snapshot);
bool cl_snapshot_drain(struct snapshot *snapshot);
/* Whether no callback has enqueued a command since. */
bool cl_snapshot_is_drained(const struct snapshot *snapshot);
void cl_snapshot_read(struct snapshot *snapshot, const struct kept_call *allocation,
                      struct root_snapshot *contents);
void cl_snapshot_end(struct snapshot *snapshot);
