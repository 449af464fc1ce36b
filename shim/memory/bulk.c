#include "shim/memory/bulk.h"

#include "base/thread.h"

enum {
    SMALLEST_SPREAD = 4 << 20, /* starting a thread takes as long as reading 200 KiB */
    PART = 1 << 20,
    GRAIN = 4096,
    SECTION = 64 << 20,
};

struct pass {
    const unsigned char *from;
    unsigned char *to;
    struct range range;
};

static bool differs[SECTION / GRAIN];

static size_t part_count(struct range range)
{
    return (range.end - range.start + PART - 1) / PART;
}

static struct range part_of(struct range range, size_t index, uint64_t size)
{
    return range_common(range, range_at(range.start + index * size, size));
}

static void copy_part(void *context, size_t index)
{
    const struct pass *pass = context;
    struct range part = part_of(pass->range, index, PART);
    memcpy(pass->to + part.start, pass->from + part.start, part.end - part.start);
}

void bulk_copy(void *to, const void *from, uint64_t size)
{
    struct pass pass = {from, to, {0, size}};
    if (size < SMALLEST_SPREAD)
        memcpy(to, from, size);
    else
        thread_spread(copy_part, &pass, part_count(pass.range));
}

static void compare_part(void *context, size_t index)
{
    const struct pass *pass = context;
    for (size_t i = index * (PART / GRAIN); i < (index + 1) * (PART / GRAIN); i++) {
        struct range grain = part_of(pass->range, i, GRAIN);
        differs[i] =
            !range_is_empty(grain) &&
            memcmp(pass->from + grain.start, pass->to + grain.start, grain.end - grain.start) != 0;
    }
}

void bulk_narrow(const unsigned char *left, const unsigned char *right, struct range range,
                 void (*visit)(struct range part, void *context), void *context)
{
    if (range.end - range.start < SMALLEST_SPREAD) {
        visit(range, context);
        return;
    }
    PIECE_FOREACH (section, range) {
        /* A visitor that works in words must not have one divided. */
        section = range_common(section, range_at(section.start / GRAIN * GRAIN,
                                                 section.start % GRAIN ? GRAIN : SECTION));
        thread_spread(compare_part, &(struct pass){left, (unsigned char *)right, section},
                      part_count(section));
        for (size_t i = 0; i * GRAIN < section.end - section.start; i++) {
            if (differs[i])
                visit(part_of(section, i, GRAIN), context);
        }
    }
}
