/* Which participants agree with which. Only the first difference counts. */
#pragma once

#include "triage/verdict/state.h"

struct vote {
    const struct participant *opponent; /* the best supported that passes, or NULL */
    struct run_comparison comparison;   /* with its results, unless the run crashed or hung */
    bool is_shared;                     /* an independent driver fails in the same way */
    /* The failure is not shared, and another participant agrees with the opponent: */
    bool is_lost;         /* with compilers that differ */
    bool is_lost_on_data; /* with devices that differ, which is enough where no code runs */
};

/* On one run of a participant. */
struct vote vote_on(struct triage_state *state, const struct participant *participant,
                    const struct run *run);

/* The first run finished, and neither repeating nor synchronising changed its results. */
static inline bool participant_is_steady(const struct participant *participant)
{
    return run_finished(&participant->first) && !participant->outlier.path &&
           !participant->runs_unlike_synced;
}
