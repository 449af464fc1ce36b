/* Makes a trace of one small launch that a driver gets wrong, from the launch that triage
 * convicted. Only gpusync itself may call this, since it is its own worker. */
#pragma once

#include "triage/isolate/examination.h"
#include "triage/reduce/reduce.h"

/* The caller frees it with isolation_free(). */
struct isolation {
    const char *obstacle;           /* NULL, or a clause on why there is no output */
    enum outcome_kind ending;       /* on the suspect */
    struct wrong_value wrong;       /* if that finishes */
    struct launch grid;             /* only its sizes are set */
    struct device_choice reference; /* one that gets the launch right; may have no driver */
    unsigned hang_seconds;
    unsigned candidates;
    size_t lines; /* of source */
    bool is_cut_short;
    bool has_unfollowed_reads; /* as in struct public_result */
};

struct isolation_options {
    const struct reduce_options *reduce; /* with a suspect, and the output's path */
    uint64_t launch;
    bool keeps_paths; /* goes on if the failure needs what a public trace lacks */
    /* Told after each candidate. May be NULL. */
    void (*progress)(const struct isolation *isolation, const char *stage);
};

/* The output is public, unless `keeps_paths`, and ends with a readback of the allowed values. */
struct isolation isolate_launch(const struct isolation_options *options);

static inline void isolation_free(struct isolation *isolation)
{
    ARRAY_FREE(&isolation->wrong.expectation.values);
}
