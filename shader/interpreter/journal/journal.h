/* What single invocations did in a launch, value by value. Journals need bytecode that was made
 * with `shows_values`, and one thread. */
#pragma once

#include "shader/interpreter/journal/writers.h"
#include "shader/interpreter/launch.h"

/* One scalar that the invocation read or wrote, or a decision. */
struct journal_entry {
    enum entry_kind kind;
    uint32_t line;
    struct shown_type type;
    uint8_t size;
    bool is_outside;        /* its variable or image */
    bool starts_round;      /* of a loop, after the first */
    bool follows_omission;  /* of entries, for lack of room */
    uint64_t folded_rounds; /* that are left out just before it */
    struct scalar_value value;
    struct scalar_value operand; /* of an atomic */
    uint32_t variable;           /* zero for an address of the host's */
    int64_t offset;
    double coordinates[3]; /* in an image */
    struct writer writer;  /* of what it reads */
};

typedef ARRAY(struct journal_entry) entry_array;

/* Where a journal ends: at the last run of a line, or the last before the fault. */
struct journal_goal {
    bool is_set; /* otherwise it ends with the invocation */
    uint32_t line;
    /* Each of these that is not zero must hold too. */
    const struct device_memory *memory; /* the line writes `bytes` of it */
    struct range bytes;
    const struct fault *fault; /* if it is a race, the line makes the access at its place */
    enum action action;
};

/* A loop that the invocation is in. Its first and last rounds are kept. */
struct open_loop {
    struct range operations;
    uint64_t rounds;
    size_t starts[3]; /* among the entries, of the latest rounds from the oldest */
};

/* The caller sets the first two, and the rest starts as zero. */
struct journal {
    uint64_t invocation[3];
    struct journal_goal goal;
    entry_array entries;
    bool has_reached_goal;

    entry_array all; /* so far, even past the goal */
    ARRAY(struct open_loop) loops;
    uint32_t last_operation;
    size_t goal_end; /* in `all`, until they are copied to `entries`; or 0 */
    bool is_at_goal;
    bool is_closed;
    bool has_run;
    uint32_t lane;
};

/* With no journals, a launch only fills in the `writers` of its memory. */
struct journal_plan {
    uint64_t call;
    struct journal *journals;
    size_t count;
    bool needs_earlier_groups; /* since they may decide what an atomic returns */
    struct writers shared;
};

/* Runs as much of the launch as the journals need, and leaves its outputs incomplete. */
void journals_write(const struct launch *launch, struct journal_plan plan, double seconds);

static inline void journal_free(struct journal *journal)
{
    ARRAY_FREE(&journal->entries);
}

/* folding.c */

/* Adds the entry of an operation, and drops the middle rounds of each loop. */
void journal_add(struct journal *journal, const struct bytecode *bytecode, uint32_t operation,
                 struct journal_entry entry);
/* Sets `entries`, and frees the rest. */
void journal_finish(struct journal *journal);
