/* Conflicts between two commands, in one context or in two (GL 4.6 sections 7.13.2 and 5.3). */
#pragma once

#include "check/gl/history.h"
#include "check/gl/rules.h"

struct gl_conflict {
    const struct gl_track *track; /* NULL if there is no conflict */
    const struct span *span;
    enum gl_rule rule;
    enum severity severity;
    struct gl_usage earlier;
    struct gl_usage later;
    /* Only from gl_find_conflict(). */
    struct call_mark earlier_call; /* the span's, or an earlier one that the span stands for */
    bool is_proven;                /* the two access the same bytes */
};

/* The worst conflict of an access with the earlier accesses. When `repairing`, what
 * gl_check_repair() has added counts as the program's own. */
struct gl_conflict gl_find_conflict(const struct gl_step *step, const struct gl_access *access,
                                    bool repairing);

void gl_report_conflict(const struct gl_step *step, const struct gl_access *access,
                        const struct gl_conflict *conflict);

/* Remembers the call's accesses, once all have been checked. */
void gl_record_accesses(const struct gl_step *step, const gl_access_array *accesses);
