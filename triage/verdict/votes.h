/* Which sources agree with which. Only the first difference counts. */
#pragma once

#include "triage/verdict/inquiry.h"

struct vote {
    const struct source *opponent; /* the best supported of those that do not fail so, or NULL */
    struct contrast contrast;      /* with its results, unless the run crashed or hung */
    bool has_ally;                 /* an independent one fails in the same way */
    /* There is no ally, and another agrees with the opponent: */
    bool is_lost;         /* with compilers that differ */
    bool is_lost_on_data; /* with devices that differ, which is enough where no code runs */
};

/* On one run of a source. */
struct vote vote_on(struct inquiry *inquiry, const struct source *source, const struct run *run);

/* It finished, and neither repeating nor synchronising changed its results. */
static inline bool source_is_steady(const struct source *source)
{
    return run_finished(&source->first) && !source->odd.path && !source->unsettled_runs;
}
