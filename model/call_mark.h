/* What is remembered of a call after it has passed. */
#pragma once

#include "proto/call.h"

/* Zero is no call. */
struct call_mark {
    uint64_t number;
    uint32_t site;
    uint16_t function; /* enum function_id */
    uint16_t thread;
};

static inline struct call_mark call_mark(const struct call *call)
{
    return (struct call_mark){call->number, call->site, call->function->id, (uint16_t)call->thread};
}

static inline bool call_mark_is_implied(struct call_mark mark)
{
    return mark.function < FUNCTION_COUNT && functions[mark.function].flags & FUNCTION_IMPLIED;
}

/* "the host" for no call. */
static inline const char *call_mark_name(struct call_mark mark)
{
    if (!mark.number)
        return "the host";
    return mark.function < FUNCTION_COUNT ? functions[mark.function].name : "an unknown function";
}
