#include "shim/memory/bulk.h"

#include "base/memory.h"
#include "base/thread.h"
#include "shim/memory/cost.h"

enum {
    SMALLEST_TIMED = 16 << 10,
    SMALLEST_SPREAD = 4 << 20, /* starting a thread takes as long as reading 200 KiB */
    PART = 1 << 20,
    GRAIN = 4096,
    SECTION = 64 << 20,
};

struct spread {
    struct range range;
    bulk_visitor read;
    void *context;
};

struct pair {
    const unsigned char *from;
    unsigned char *to;
    uint64_t section_start;
};

static bool differs[SECTION / GRAIN];

static struct range part_of(struct range range, size_t index, uint64_t size)
{
    return range_common(range, range_at(range.start + index * size, size));
}

static void read_part(void *context, size_t index)
{
    const struct spread *spread = context;
    spread->read(part_of(spread->range, index, PART), spread->context);
}

void bulk_read(struct range range, bulk_visitor read, void *context)
{
    uint64_t size = range.end - range.start;
    if (size < SMALLEST_TIMED) {
        read(range, context);
        return;
    }
    uint64_t start = cost_clock();
    if (size < SMALLEST_SPREAD)
        read(range, context);
    else
        thread_spread(read_part, &(struct spread){range, read, context}, (size + PART - 1) / PART);
    cost_add(start, cost_clock());
}

static void copy_part(struct range part, void *context)
{
    const struct pair *pair = context;
    memcpy(pair->to + part.start, pair->from + part.start, part.end - part.start);
}

void bulk_copy(void *to, const void *from, uint64_t size)
{
    bulk_read((struct range){0, size}, copy_part, &(struct pair){from, .to = to});
}

static void copy_unless_zeros(struct range part, void *context)
{
    static const unsigned char zeros[GRAIN];
    const struct pair *pair = context;
    PIECE_FOREACH (grain, part) {
        grain = part_of(grain, 0, GRAIN);
        if (memcmp(pair->from + grain.start, zeros, grain.end - grain.start) != 0)
            copy_part(grain, context);
    }
}

void *bulk_duplicate(const void *from, uint64_t size)
{
    unsigned char *copy = memory_zeroed(size);
    bulk_read((struct range){0, size}, copy_unless_zeros, &(struct pair){from, .to = copy});
    return copy;
}

static void compare_part(struct range part, void *context)
{
    const struct pair *pair = context;
    PIECE_FOREACH (grain, part) {
        grain = part_of(grain, 0, GRAIN);
        differs[(grain.start - pair->section_start) / GRAIN] =
            memcmp(pair->from + grain.start, pair->to + grain.start, grain.end - grain.start) != 0;
    }
}

void bulk_narrow(const unsigned char *left, const unsigned char *right, struct range range,
                 bulk_visitor visit, void *context)
{
    PIECE_FOREACH (section, range) {
        /* A visitor that works in words must not have one divided. */
        section = range_common(section, range_at(section.start / GRAIN * GRAIN,
                                                 section.start % GRAIN ? GRAIN : SECTION));
        bulk_read(section, compare_part,
                  &(struct pair){left, (unsigned char *)right, section.start});
        for (size_t i = 0; i * GRAIN < section.end - section.start; i++) {
            if (differs[i])
                visit(part_of(section, i, GRAIN), context);
        }
    }
}
