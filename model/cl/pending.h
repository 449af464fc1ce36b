/* The commands whose host memory is still in use, as the recorder and the lowering both follow
 * them. Addresses are the recorded program's. */
#pragma once

#include "base/map.h"
#include "base/range/tree.h"
#include "base/region.h"
#include "model/cl/model.h"

/* The arguments through which a command reads and writes host memory; ARG_unknown for none. */
struct cl_host_args {
    enum arg_key source;
    enum arg_key target;
};

struct cl_host_args cl_host_args(const struct call *call);

/* Whether the call makes a buffer or image that may start with, or live in, the program's memory.
 */
static inline bool cl_call_takes_host_memory(const struct call *call)
{
    return function_result(call->function)->object == OBJECT_cl_mem && call_has(call, ARG_host_ptr);
}

/* What a command reads or maps; NULL for host memory. */
const struct cl_memory *cl_call_subject(const struct cl_model *model, const struct call *call);

bool cl_call_maps(const struct call *call);
/* The flags of a map, with none standing for both reading and writing. */
uint64_t cl_map_flags_of(const struct call *call);
/* The position of the argument that chooses whether a command blocks, or -1. */
int cl_blocking_arg(const struct call *call);
/* Whether the call returns only when its command, or all that it waits for, is complete. */
bool cl_call_blocks(const struct call *call);

/* The execution status that a query showed its event to have; CL_QUEUED if it showed none. */
int32_t cl_polled_status(const struct call *call);

struct cl_pending {
    uint64_t call;
    struct range_node
        addresses; /* from the pointer to the end of the last row; empty if unplaced */
    struct region region;
    bool fills_host;    /* a read or a map */
    uint64_t hash;      /* the recorder's: of a source */
    uint64_t hashed_at; /* the recorder's: the call at whose entry that was taken */
    unsigned checks; /* the recorder's: how many more times to see whether a source has changed */
};

/* Owns its transfers. Zero is empty. */
struct cl_pending_list {
    struct map by_call;
    struct range_tree placed[2]; /* by fills_host */
};

/* The transfer starts unplaced, and replaces an earlier transfer of that call. */
struct cl_pending *cl_pending_add(struct cl_pending_list *transfers, uint64_t call,
                                  bool fills_host);
void cl_pending_place(struct cl_pending_list *transfers, struct cl_pending *transfer,
                      uint64_t address, struct region region);
void cl_pending_unplace(struct cl_pending_list *transfers, struct cl_pending *transfer);
/* Does nothing if the call has none. */
void cl_pending_remove(struct cl_pending_list *transfers, uint64_t call);
void cl_pending_free(struct cl_pending_list *transfers);

static inline struct cl_pending *cl_pending_find(const struct cl_pending_list *transfers,
                                                 uint64_t call)
{
    return map_get(&transfers->by_call, call);
}

static inline bool cl_pending_is_placed(const struct cl_pending *transfer)
{
    return !range_is_empty(transfer->addresses.range);
}

/* The next after `previous`, which may be NULL or unplaced since, that overlaps the range. */
struct cl_pending *cl_pending_next(const struct cl_pending_list *transfers, bool fills_host,
                                   struct range range, const struct cl_pending *previous);

#define CL_PENDING_FOREACH(item, transfers, fills_host, range) \
    for (struct cl_pending *item = NULL;                       \
         (item = cl_pending_next(transfers, fills_host, range, item));)

/* Whether a pending read or map may still write at these addresses. */
bool cl_pending_may_fill(const struct cl_pending_list *transfers, struct range range);

/* The length, at most `limit`, of the run of bytes from `address` that pending reads and maps
 * either all fill or all leave alone. *filled says which. */
uint64_t cl_pending_run(const struct cl_pending_list *transfers, uint64_t address, uint64_t limit,
                        bool *filled);
