/* Which commands the data of another depends on, by bytes and levels. A slice may be too large, but
 * never too small. Each question takes one pass over the commands. */
#pragma once

#include "model/inventory.h"
#include "proto/reader.h"

enum use_time {
    USE_DURING,
    USE_BEFORE, /* the host wrote shared memory, and the call carries the bytes */
    USE_AFTER,  /* the call brings a result in shared memory */
};

/* Bytes of a root, or layers of one of its levels. */
struct data_use {
    uint64_t storage; /* a key for the root and level */
    struct range range;
    unsigned mode; /* enum access_mode */
    enum use_time time;
    bool uploads;    /* the host supplies what it writes */
    uint64_t origin; /* with USE_AFTER, the call that shared the memory */
};

uint64_t dependencies_key(uint64_t root, uint32_t level);

/* A call that touches storage, runs code, or carries what passed through shared memory. */
struct command {
    struct call_mark call;
    size_t position; /* among the trace's calls and observations, without inserted ones */
    bool runs_code;  /* a launch or a draw */
    bool is_launch;
    const char *kernel;    /* not escaped; NULL unless it launches one */
    bool writes;           /* any storage, by itself or by the host's writes that it carries */
    bool touches_anything; /* as glCallList may, beyond its uses */
    /* Commands that have the same number here may run in any order, as some wait for a user event.
     * Otherwise 0. */
    uint64_t unordered_since;
    ARRAY(struct data_use) uses;
};

struct dependencies {
    ARRAY(struct command) commands; /* in order of entry */
    uint64_t first_ambiguity;       /* the first call with bytes of unknown authorship, or 0 */
    struct call_mark in_flight;     /* the last call that never returned, or zero */
    struct arena arena;
    struct dependency_reader *reader; /* until dependencies_finish() */
};

/* Reads the whole trace. `facts` may be NULL, and then no compiler runs. */
struct dependencies dependencies_read(struct trace *trace, struct facts_cache *facts);
void dependencies_free(struct dependencies *dependencies);

/* The same from zero, for a caller that has its own pass: this takes the inventory's step. */
const struct step *dependencies_step(struct dependencies *dependencies, struct inventory *inventory,
                                     const struct call *call);
void dependencies_finish(struct dependencies *dependencies, bool was_killed);

/* NULL unless that call touches storage or runs code by itself. */
const struct command *dependencies_find(const struct dependencies *dependencies, uint64_t call);

/* The caller frees a list with ARRAY_FREE. */
typedef ARRAY(const struct command *) command_list;

/* In order: call `origin`, and the commands up to call `last` that may have led to what it
 * touches. All of those up to `last` if it touches nothing. */
command_list dependencies_slice(const struct dependencies *dependencies, uint64_t origin,
                                uint64_t last);
/* The union of the origins' slices, each up to the last call that brings a result of it. */
command_list dependencies_slice_of_all(const struct dependencies *dependencies,
                                       const uint64_t *origins, size_t count);
/* Whether some launch may write bytes that no later command of the slice reads. */
bool dependencies_leave_output_unread(const struct dependencies *dependencies,
                                      const command_list *slice);
/* For each byte that the command touches, the last other one that may write it up to call `last`.
 * The latest comes first. Storage that was written in many pieces has as many. */
command_list dependencies_last_writers(const struct dependencies *dependencies,
                                       const struct command *command, uint64_t last);

/* What the commands chosen so far read, in a walk from the last command to the first. Zero is
 * nothing. */
struct demand {
    struct map storages; /* struct range_set */
    bool wants_anything;
};

/* Whether the use overlaps it. */
bool demand_wants(const struct demand *demand, const struct data_use *use);
/* Whether the command may write any of it. */
bool demand_needs(const struct demand *demand, const struct command *command, bool only_uploads);
/* Chooses the command: takes away what it overwrites, and adds what it reads. */
void demand_take(struct demand *demand, const struct command *command);
void demand_free(struct demand *demand);
