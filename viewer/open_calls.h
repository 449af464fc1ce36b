/* Follows which calls have been entered and have not returned. */
#pragma once

#include "base/array.h"
#include "proto/call.h"

/* What a listing needs of a call. `function` lasts as long as the trace. */
struct call_note {
    const char *function;
    uint64_t number;
    uint32_t thread;
    uint32_t site;
    char *kernel; /* NULL unless the call is known to run a kernel */
};

static inline struct call_note call_note(const struct call *call)
{
    return (struct call_note){call->function->name, call->number, call->thread, call->site, NULL};
}

/* Zero is none. */
struct open_calls {
    ARRAY(struct call_note) calls;
};

static inline void open_calls_apply(struct open_calls *open, const struct call *call)
{
    if (call->phase == CALL_WHOLE)
        return;
    for (size_t i = 0; i < open->calls.count; i++) {
        if (open->calls.items[i].thread == call->thread)
            ARRAY_REMOVE(&open->calls, i);
    }
    if (call->phase == CALL_ENTERS)
        ARRAY_PUSH(&open->calls, call_note(call));
}
