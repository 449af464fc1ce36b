/* What has been written to a root. Each half of the model keeps it for all its storage, and
 * everything else asks. Positions are bytes, but in an OpenGL texture they are the texels of a
 * level, row by row. In doubt, a position counts as written. */
#pragma once

#include "base/range/set.h"
#include "base/region.h"
#include "model/spans.h"

/* A region with more rows counts as one range, and a level in more pieces as written. */
enum { MAX_WRITTEN_PIECES = 1 << 16 };

struct writes {
    size_t references;
    bool has_results; /* a command may have written it since it was allocated */
    uint32_t level_count;
    uint32_t unwritten_levels; /* a bit for each level that has any of the next */
    struct range unsure; /* of a buffer: covers the new bytes that only a shader may have written */
    struct spans unwritten[]; /* by level, each with the call that left it without contents */
};

/* With one reference, and nothing unwritten. */
struct writes *writes_create(uint32_t level_count);
/* Accepts NULL. */
void writes_release(struct writes *writes);

/* Keeps a reference in `slot`, which is NULL or has it already. */
static inline void writes_hold(struct writes **slot, struct writes *writes)
{
    writes->references += !*slot;
    *slot = writes;
}

/* Whether the program is done with a root that one caller holds. Accepts NULL. */
static inline bool writes_are_only_held(const struct writes *writes)
{
    return writes && writes->references == 1;
}

/* The range has no contents from this call on. */
void writes_discard(struct writes *writes, uint32_t level, struct range range,
                    struct call_mark call);
void writes_add(struct writes *writes, uint32_t level, struct range range);
/* For a shader or kernel, which may have left any of the buffer's range alone. */
void writes_add_possible(struct writes *writes, struct range range);
/* With more than `max_rows`, it adds what lies between the rows too. */
void writes_add_region(struct writes *writes, uint32_t level, const struct region *region,
                       uint64_t max_rows);
/* Between two buffers, which must differ. A copy of unwritten bytes writes nothing. */
void writes_add_copy(struct writes *target, uint64_t offset, const struct writes *source,
                     struct range range);

/* The call that left all of the range without contents, or zero. */
struct call_mark writes_discarded_by(const struct writes *writes, uint32_t level,
                                     struct range range);
uint64_t writes_count_unwritten(const struct writes *writes, uint32_t level, struct range range);
/* Adds what is unwritten in a region of a buffer, by its positions in the packed rows. */
void writes_find_unwritten(const struct writes *writes, const struct region *region,
                           struct range_set *packed);
