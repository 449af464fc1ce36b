/* The commands whose host memory is still in use, as the recorder and the replayer both follow
 * them. Addresses are the recorded program's. */
#pragma once

#include "proto/array.h"
#include "proto/call.h"
#include "proto/region.h"

/* The arguments through which a command reads and writes host memory; ARG_unknown for none. */
struct cl_host_args {
    enum arg_key source;
    enum arg_key target;
};

struct cl_host_args cl_host_args(const struct call *call);

bool cl_call_maps(const struct call *call);
/* The flags of a map, with none standing for both reading and writing. */
uint64_t cl_map_flags_of(const struct call *call);
/* Whether the call returns only when its command, or all that it waits for, is complete. */
bool cl_call_blocks(const struct call *call);

struct cl_pending {
    uint64_t call;
    uint64_t begin, end; /* from the pointer to the end of the last row */
    struct region region;
    bool fills_host; /* a read or a map */
    bool ended;
    uint64_t hash;   /* the recorder's: of a source */
    unsigned checks; /* the recorder's: how many more times to see whether a source has changed */
    void *staging;   /* the replayer's: its copy of a source */
};

/* In order of their calls. Zero is empty. */
struct cl_pending_list {
    struct cl_pending *items;
    size_t count;
    size_t capacity;
};

/* The result is good until the next addition or sweep. */
struct cl_pending *cl_pending_add(struct cl_pending_list *transfers, uint64_t call,
                                  bool fills_host);
void cl_pending_place(struct cl_pending *transfer, uint64_t address, struct region region);
/* NULL if there is none, or if it has ended. */
struct cl_pending *cl_pending_find(const struct cl_pending_list *transfers, uint64_t call);
/* Drops those that have ended. */
void cl_pending_sweep(struct cl_pending_list *transfers);

static inline bool cl_pending_overlaps(const struct cl_pending *transfer, uint64_t begin,
                                       uint64_t end)
{
    return transfer->begin < end && begin < transfer->end && !transfer->ended;
}

/* Whether a pending read or map may still write between these addresses. */
bool cl_pending_may_fill(const struct cl_pending_list *transfers, uint64_t begin, uint64_t end);

/* The length, at most `limit`, of the run of bytes from `address` that pending reads and maps
 * either all fill or all leave alone. *filled says which. */
uint64_t cl_pending_run(const struct cl_pending_list *transfers, uint64_t address, uint64_t limit,
                        bool *filled);
