/* Compares two runs: recordings, or outputs of replays. It streams, and looks for types, which may
 * take a compiler, only once bytes differ. It runs the interpreter only where a replay may have
 * left such bytes unwritten. For one thread. */
#pragma once

#include "model/compare/pairing.h"
#include "model/compare/results.h"
#include "model/compare/tolerance.h"

struct diff_options {
    const char *expected_path;
    const char
        *actual_path; /* either may be a prefix, and may have captures that the other lacks */
    struct tolerance tolerance;
    bool aligns;           /* runs whose calls are not the same, and counts what has no partner */
    bool maps_differences; /* see struct difference */

    /* The rest is for trial_run(). */
    bool sparse;  /* the actual run and the refilled run may leave out calls */
    uint8_t fill; /* what the actual run gave to storage without contents */
    /* NULL, or a run like the actual run but with SECOND_FILL, which shows what nothing wrote. */
    const char *refilled_path;
    bool lists_all;    /* and not only MAX_LISTED_DIFFERENCES */
    bool marks_actual; /* notes what the refilled run shows in the actual run's file */
    /* The interpreter is asked about each zero that differs, which may save the refilled run. */
    bool is_slow_to_replay;
};

/* Large and finite, as a float of any size and as an integer. */
enum { SECOND_FILL = 0x5b };

struct diff {
    struct results results;
    /* NULL, or one line on why the comparison ended early: a file is unreadable, or the calls do
     * not match. It is in the results' arena. */
    const char *obstacle;
    uint64_t other_input;    /* the first call that was given other data or source, or 0 */
    bool needs_refilled_run; /* some difference may be storage that nothing wrote */
    /* Only with `aligns`: */
    struct pairing *pairing;     /* NULL if the calls are the same */
    struct unpaired unpaired[2]; /* of the expected and the actual run */
};

/* Without `aligns` it is enough to free the results. */
struct diff diff_run(const struct diff_options *options);
void diff_free(struct diff *diff);
