/* Who last wrote each byte of some memory. */
#pragma once

#include "base/range.h"

/* For `invocation` without a line: the call only carries what the host wrote to mapped memory. */
#define WRITER_HOST UINT32_MAX

/* Zero is nobody. */
struct writer {
    uint64_t call;
    uint32_t invocation; /* counted through all dimensions of the grid */
    uint32_t line;       /* 1 + an index into the bytecode's lines, or 0 without an invocation */
};

/* Zero is memory that nobody wrote. */
struct writers {
    struct writer rest;   /* of the bytes that `parts` leaves out or has as zero */
    struct writer *parts; /* one for each granule */
    uint64_t count;
    unsigned granule;
    uint64_t last_call; /* that may have written any of it */
};

/* Before writers_set(), for writes in units of `granule` bytes. Without memory for that, the call
 * counts as the writer of all. */
void writers_prepare(struct writers *writers, uint64_t size, unsigned granule, uint64_t call);
/* Threads may set different bytes at once. */
void writers_set(const struct writers *writers, struct range bytes, struct writer writer);
/* The call, which may be zero, has written all of it. This also frees it. */
void writers_reset(struct writers *writers, uint64_t call);
struct writer writers_get(const struct writers *writers, uint64_t at);
struct writers writers_copy(const struct writers *writers);
