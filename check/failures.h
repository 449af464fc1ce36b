/* Calls that failed, from their return until it is known whether that mattered. It does if the
 * program goes on to use what the call should have done. Even then it is the program's fault only
 * if the trace shows why the call was invalid, since a driver may also refuse a valid one. */
#pragma once

#include "base/range.h"
#include "check/checker.h"

/* What the call should have changed. */
enum failure_effect {
    FAILED_OTHER,
    FAILED_CONTENTS, /* of the root `subject`; `part` names a launch's kernel or program */
    FAILED_BINDING,  /* the slot `part` */
    FAILED_UNIFORM,  /* the location `part` of the program `subject` */
    FAILED_ARGUMENT, /* the argument `part` of the kernel `subject` */
    FAILED_BUILD,    /* of the program `subject` */
    FAILED_PROGRAM,  /* which program or kernel runs */
};

struct failure {
    struct call_mark call;
    enum api api;
    int32_t error; /* zero for a link, which raises none */
    uint64_t context;
    enum failure_effect effect;
    uint64_t subject;
    uint64_t part;
    struct range range; /* of contents, with the next */
    uint32_t levels;
    char *invalidity;      /* why the call is invalid, or NULL if the trace does not show that */
    char *driver_text;     /* may be NULL */
    enum severity gravest; /* that a use of it can be */
    bool is_reported;
    bool is_used;
};

struct failures {
    struct checker *checker;
    const struct rule *rule;
    ARRAY(struct failure) pending; /* oldest first; only the latest few are kept */
    size_t notes;
    struct call_mark first_surplus; /* its note stands for all that are not listed */
};

/* Of FAILED_OTHER, with the driver's text. Takes over `invalidity`, which may be NULL. */
struct failure failure_of(const struct call *call, char *invalidity);

/* Takes out of its contents a range that has surely been written since. Only the larger side of the
 * rest stays. Returns whether none is left. */
bool failure_overwrite(struct failure *failure, struct range written);

void failure_release(struct failure *failure);

/* Takes over the failure's texts. */
void failures_add(struct failures *failures, struct failure failure);

/* Reports that `user` goes on without the failure's effect. Returns NULL, or a finding whose object
 * the caller may name. */
struct finding *failure_report_use(struct failures *failures, struct failure *failure,
                                   struct call_mark user);
/* Reports a failure that has no known use. Only the first few notes are listed. */
void failure_report_alone(struct failures *failures, struct failure *failure,
                          enum severity severity);

/* Forgets each failure for which `is_over` returns true. That may report it. */
void failures_remove_if(struct failures *failures,
                        bool (*is_over)(struct failure *failure, const void *context),
                        const void *context);
/* Notes those that are not reported yet. */
void failures_finish(struct failures *failures);
void failures_free(struct failures *failures);
