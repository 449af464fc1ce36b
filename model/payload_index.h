/* Finds a call's payloads by what they hold. One wait may bring thousands of results. */
#pragma once

#include "model/spans.h"
#include "proto/call.h"

struct indexed_payload {
    struct payload *payload;
    uint64_t reach; /* the furthest end among those of its origin, up to itself */
};

/* By origin and offset. The index lasts as long as the call's payloads, and may be filled again. */
typedef ARRAY(struct indexed_payload) payload_index;

void payload_index_fill(payload_index *index, const struct call *call);

struct payload_search {
    const struct indexed_payload *next, *end;
    uint64_t origin;
    struct range range;
};

struct payload_search payload_search_begin(const payload_index *index, uint64_t origin,
                                           struct range range);

/* The payloads of that origin that overlap the range, of any role, by offset; then NULL. */
struct payload *payload_search_next(struct payload_search *search);

static inline struct range payload_range(const struct payload *payload)
{
    return range_at(payload->offset, payload->size);
}

/* Whether the payload shows what a wait found within this range of memory that host and device both
 * write.  */
static inline bool payload_shows_shared_range(const struct payload *payload, struct range range)
{
    return (payload->role == PAYLOAD_READBACK || payload->role == PAYLOAD_AMBIGUOUS_WRITE) &&
           range_covers(range, payload_range(payload));
}
