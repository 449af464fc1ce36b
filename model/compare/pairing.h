/* Pairs the payloads of two runs whose calls are not the same. Only the calls that do work or move
 * data are lined up, so added waits, barriers and queries change nothing. A result is paired by the
 * call that asked for it, since an added wait may be the one that brings it. */
#pragma once

#include "proto/reader.h"

/* Where a run has the payloads of one subject. */
struct payload_place {
    uint64_t call; /* 0 if it has none */
    uint64_t origin;
};

/* Readbacks of one run that the other has no partner for. */
struct unpaired {
    uint64_t count;
    uint64_t first_call;
};

struct pairing;

/* Reads both traces from their starts, and adds to each one's `unpaired`. */
struct pairing *pairing_create(struct trace *first, struct trace *second,
                               struct unpaired unpaired[2]);
void pairing_destroy(struct pairing *pairing); /* accepts NULL */

/* The partner of a payload that came with the first run's `call`. Without a pairing, the runs have
 * the same calls. */
struct payload_place pairing_find(const struct pairing *pairing, uint64_t call,
                                  const struct payload *payload);

static inline void unpaired_add(struct unpaired *unpaired, uint64_t call)
{
    if (!unpaired->count++)
        unpaired->first_call = call;
}

/* Whether it is data or source that the call hands to the driver. */
static inline bool is_plain_input(const struct call *call, const struct payload *payload)
{
    return payload->role == PAYLOAD_UPLOAD ||
           (payload->role == PAYLOAD_ARGUMENT && payload->arg < call->function->param_count &&
            call->function->params[payload->arg].passing == PASS_STRINGS);
}

/* Whether the argument of a call that does work should be the same in each run of a program. Names
 * and addresses change, and plain numbers do not. */
static inline bool is_plain_argument(const struct function *function, size_t arg)
{
    const struct param *param = &function->params[arg];
    return function->flags & FUNCTION_WORK && param_word_type(param) != TYPE_POINTER &&
           !param->object;
}
