/* What the interpreter says of a trace that is to go into a ticket, or of a replay's output. */
#pragma once

#include "model/execution/expectation.h"
#include "triage/verdict/judgement.h"

/* The first that a plain comparison can show. */
struct wrong_value {
    struct mismatch mismatch;
    struct expectation expectation; /* its bytes are empty if there is none */
};

static inline bool wrong_value_exists(const struct wrong_value *value)
{
    return !range_is_empty(value->expectation.bytes);
}

struct examination_options {
    struct code_cache *code;
    struct launch_limits limits; /* of each launch; `seconds` is for all of them */
    enum result_kind compared;
    uint64_t first_compared_call;
};

/* The caller frees the wrong value's expectation. */
struct examination {
    uint64_t launches;
    bool is_valid;               /* each launch ran to its end, and had no fault or doubt */
    bool has_notes;              /* of harmless races, or of waits that no driver need let end */
    bool leaves_undefined_bytes; /* in a buffer, as a copy of what nothing wrote does */
    uint64_t operations;
    uint64_t last_launch;
    struct launch grid; /* of that launch; only its sizes are set */
    struct wrong_value wrong;
};

/* It ends at the first wrong value. */
struct examination examine(const char *path, const struct examination_options *options);
