/* What a replay measures, beyond running the calls. Zero is a plain replay. It holds no pointers,
 * since it is part of a struct job. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "model/compare/tolerance.h"

/* After each of these calls the replay waits for the device, and adds contents to its output. */
struct capture_plan {
    uint64_t first_call;
    uint64_t last_call; /* 0 for no captures */
    uint64_t storage;   /* a struct storage's id, FRAME_IDENTITY, or 0 for all that it may write */
    uint32_t level;     /* of that storage */
};

enum { MAX_SNAPSHOTS = 256 };

/* Around each of these launches the replay waits for the device. It adds to the call's entry the
 * contents of all that the call may touch, and to its return those of all that it may write. */
struct snapshot_plan {
    uint32_t count;
    uint64_t calls[MAX_SNAPSHOTS]; /* in order */
    bool only_outputs;
};

struct probes {
    uint64_t
        last_call; /* once this call has returned, finish outstanding work and stop; 0 for never */
    struct capture_plan capture;
    struct snapshot_plan snapshots;
    struct tolerance tolerance;
    bool guard; /* waits around each dispatch, and keeps out-of-bounds writes from landing */
    bool omits_uploads; /* from the output, which can then be compared but not replayed */
    bool poison;        /* takes more runs, after the one whose results are reported */
    /* Does not compile, link or build a program that no launch or draw up to `last_call` uses. */
    bool skips_unused_programs;
    bool is_unoptimised; /* -cl-opt-disable, and `#pragma optimize(off)` in GLSL */
};

/* Captures what `call` may write, and adds no wait before it. */
static inline struct probes probes_of_prefix(uint64_t call)
{
    return (struct probes){.last_call = call, .capture = {.first_call = call, .last_call = call}};
}

struct trace;

/* Reads the trace up to `last_call`, and returns the id of the storage with that label, or that
 * kind and number; 0 if there is none. Names are reused, so the latest such storage counts. */
uint64_t probes_find_storage(struct trace *trace, const char *name, uint64_t last_call);

enum probe_fault_kind { PROBE_OUT_OF_BOUNDS, PROBE_UNINITIALISED };

/* An error of the program's that guards or poison have shown. */
struct probe_fault {
    enum probe_fault_kind kind;
    uint64_t call; /* the call that wrote out of bounds, or that got the dependent result */
    const char *function;
    uint32_t site;
    const char *object;  /* empty if poison made the replay crash or hang */
    const char *message; /* one sentence, which names the object */
};
