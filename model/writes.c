#include "model/writes.h"

#include <sys/param.h>

struct writes *writes_create(uint32_t level_count)
{
    struct writes *writes = memory_zeroed(sizeof *writes + level_count * sizeof *writes->unwritten);
    writes->references = 1;
    writes->level_count = level_count;
    return writes;
}

void writes_release(struct writes *writes)
{
    if (!writes || --writes->references)
        return;
    for (uint32_t level = 0; level < writes->level_count; level++) {
        if (writes->unwritten[level].list.first.items)
            spans_free(&writes->unwritten[level]);
    }
    free(writes);
}

static void note_change(struct writes *writes, uint32_t level)
{
    struct spans *unwritten = &writes->unwritten[level];
    if (spans_count(unwritten) > MAX_WRITTEN_PIECES)
        spans_free(unwritten);
    writes->unwritten_levels &= ~(UINT32_C(1) << level);
    writes->unwritten_levels |= (uint32_t)(spans_count(unwritten) > 0) << level;
}

void writes_discard(struct writes *writes, uint32_t level, struct range range,
                    struct call_mark call)
{
    if (range_is_empty(range))
        return;
    spans_put(&writes->unwritten[level], (struct span){range, call});
    note_change(writes, level);
}

void writes_add(struct writes *writes, uint32_t level, struct range range)
{
    if (range_contains(range, writes->unsure.start))
        writes->unsure.start = MIN(range.end, writes->unsure.end);
    else if (range_contains(range, writes->unsure.end - 1))
        writes->unsure.end = range.start;
    if (!spans_count(&writes->unwritten[level]))
        return;
    spans_erase(&writes->unwritten[level], range);
    note_change(writes, level);
}

void writes_add_possible(struct writes *writes, struct range range)
{
    if (!writes->unwritten_levels)
        return;
    SPANS_FOREACH (span, writes->unwritten, range) {
        struct range part = range_common(span->range, range);
        writes->unsure = range_is_empty(writes->unsure) ? part : range_hull(writes->unsure, part);
    }
    spans_erase(writes->unwritten, range);
    note_change(writes, 0);
}

void writes_add_region(struct writes *writes, uint32_t level, const struct region *region,
                       uint64_t max_rows)
{
    if (multiply_add(region->rows, region->slices, 0) > max_rows) {
        writes_add(writes, level, region_range(region));
    } else if (spans_first(&writes->unwritten[level], region_range(region)) ||
               range_overlaps(writes->unsure, region_range(region))) {
        REGION_RUN_FOREACH (run, region, RANGE_ALL)
            writes_add(writes, level, range_at(run.at, run.length));
    }
}

void writes_add_copy(struct writes *target, uint64_t offset, const struct writes *source,
                     struct range range)
{
    uint64_t shift = offset - range.start;
    uint64_t start = range.start;
    SPANS_FOREACH (span, source->unwritten, range) {
        if (start < span->range.start)
            writes_add(target, 0, (struct range){start + shift, span->range.start + shift});
        start = span->range.end;
    }
    if (start < range.end)
        writes_add(target, 0, (struct range){start + shift, range.end + shift});
}

struct call_mark writes_discarded_by(const struct writes *writes, uint32_t level,
                                     struct range range)
{
    const struct span *span = spans_first(&writes->unwritten[level], range);
    return span && range_covers(span->range, range) ? span->call : (struct call_mark){0};
}

uint64_t writes_count_unwritten(const struct writes *writes, uint32_t level, struct range range)
{
    uint64_t count = 0;
    SPANS_FOREACH (span, &writes->unwritten[level], range) {
        struct range common = range_common(span->range, range);
        count += common.end - common.start;
    }
    return count;
}

void writes_find_unwritten(const struct writes *writes, const struct region *region,
                           struct range_set *packed)
{
    if (!writes->unwritten_levels || !spans_first(writes->unwritten, region_range(region)))
        return;
    if (writes_discarded_by(writes, 0, region_range(region)).number) {
        range_set_add(packed, range_at(0, region_size(region)));
        return;
    }
    if (multiply_add(region->rows, region->slices, 0) > MAX_WRITTEN_PIECES)
        return;
    REGION_RUN_FOREACH (run, region, RANGE_ALL) {
        struct range row = range_at(run.at, run.length);
        SPANS_FOREACH (span, writes->unwritten, row) {
            struct range part = range_within(row, span->range);
            range_set_add(packed, (struct range){run.packed + part.start, run.packed + part.end});
        }
    }
}
