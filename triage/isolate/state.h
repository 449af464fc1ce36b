/* What the steps of an isolation share. */
#pragma once

#include "proto/rewrite/call_list.h"
#include "triage/isolate/isolate.h"

/* A trace that was valid, and failed on the suspect. */
struct failing_trace {
    const char *path;
    struct examination examination;
};

struct isolator {
    const struct isolation_options *options;
    struct isolation *result;
    const char *stage;
    struct code_cache code;
    struct trial_options suspect;
    ARRAY(struct failing_trace) accepted; /* the last is the best */
    const char *candidate_path;
    const char *replay_path;
    const char *crash_message;
    uint64_t warnings; /* of the checker, on the first */
    bool is_public;
    bool protects_suspect;   /* it is hardware that the user has not named */
    bool has_harmed_suspect; /* such a one has crashed or hung, and so runs nothing more */
    struct arena arena;
};

static inline const struct failing_trace *isolator_best(const struct isolator *isolator)
{
    return &isolator->accepted.items[isolator->accepted.count - 1];
}

/* judge.c */

bool isolator_must_stop(struct isolator *isolator);
/* The best trace, for a candidate to be made from. */
struct call_list isolator_read(const struct isolator *isolator);
/* NULL on failure. The caller closes it. */
struct trace *isolator_open(const struct isolator *isolator);
/* Each returns whether the candidate has become the best. The first two free the list, and the last
 * takes what is at `candidate_path`. */
bool isolator_try(struct isolator *isolator, struct call_list *candidate);
bool isolator_try_if(struct isolator *isolator, struct call_list *candidate, bool is_wanted);
bool isolator_try_file(struct isolator *isolator);
/* Whether a driver finishes the launch with values that are allowed. */
bool isolator_is_right_on(struct isolator *isolator, const struct failing_trace *trace,
                          struct trial_options driver);

/* The steps. Each returns whether it has made the best trace smaller. */

/* sizes.c */
bool shrink_grid(struct isolator *isolator);
bool shrink_groups(struct isolator *isolator);
bool shrink_numbers(struct isolator *isolator);

/* storage.c */
bool shrink_storage(struct isolator *isolator);
bool fit_wrong_image(struct isolator *isolator);
bool simplify_contents(struct isolator *isolator);

/* code.c */
bool shrink_sources(struct isolator *isolator);
bool drop_build_options(struct isolator *isolator);

/* reflection.c */
bool drop_lost_resources(struct isolator *isolator);

/* readback.c: ends the list with a wait, and with a readback if there is a wrong value. */
void add_ending(struct call_list *list, const struct examination *examination);
