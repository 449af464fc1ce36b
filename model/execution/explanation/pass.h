/* One execution of a trace for some explanations. */
#pragma once

#include "model/dependencies.h"
#include "model/execution/explanation/explanation.h"
#include "model/execution/state.h"

struct explaining_pass {
    struct explanations *explanations;
    struct execution *execution;
    struct map writers; /* struct writers, by dependencies_key() */
    bool is_faulty;     /* a launch so far */
    bool has_gap;
    bool is_late;
};

/* authorship.c */

void pass_follow(struct explaining_pass *pass, uint64_t key);
/* NULL for storage that the pass does not follow, since no answer depends on it. */
struct writers *pass_writers(struct explaining_pass *pass, uint64_t root, uint32_t level);
struct writing_call *pass_note_call(struct explaining_pass *pass, struct call_mark call);
/* The call may have written any of the effect's region. */
void pass_note_effect(struct explaining_pass *pass, struct call_mark call,
                      const struct effect *effect);
void pass_note_transfer(struct explaining_pass *pass, const struct call *call,
                        const struct transfer *transfer, const struct delivery *delivery);
/* Gives the memory of the launch at hand its `writers`. */
void pass_attach_writers(struct explaining_pass *pass, const struct launch *launch);
void pass_free_writers(struct explaining_pass *pass);

/* launches.c */

/* For `run` in struct execution_options, with the pass as `user`. */
struct launch_result pass_run_launch(void *user, const struct launch *launch,
                                     const struct launch_limits *limits);

/* explanation.c */

/* Takes the element's writer and its allowed value as they are now. */
void pass_take_element(struct explaining_pass *pass, struct explanation *explanation);
