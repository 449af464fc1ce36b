#include "base/region.h"

#include <string.h>
#include <sys/param.h>

bool region_is_packed(const struct region *region)
{
    return (region->rows <= 1 || region->row_pitch == region->row_size) &&
           (region->slices <= 1 || region->slice_pitch == region->row_size * region->rows);
}

struct region_run region_run_at(const struct region *region, struct range packed)
{
    packed = range_common(packed, range_at(0, region_size(region)));
    if (range_is_empty(packed) || region_extent(region) == UINT64_MAX)
        return (struct region_run){0};
    if (region_is_packed(region))
        return (struct region_run){packed.start, region->skip + packed.start,
                                   packed.end - packed.start};
    uint64_t column = packed.start % region->row_size;
    return (struct region_run){packed.start,
                               region_row(region, packed.start / region->row_size) + column,
                               MIN(region->row_size - column, packed.end - packed.start)};
}

void region_gather(const struct region *region, const void *base, uint64_t offset, uint64_t size,
                   void *packed)
{
    REGION_RUN_FOREACH (run, region, range_at(offset, size))
        memcpy((char *)packed + (run.packed - offset), (const char *)base + run.at, run.length);
}

void region_scatter(const struct region *region, void *base, uint64_t offset, uint64_t size,
                    const void *packed)
{
    REGION_RUN_FOREACH (run, region, range_at(offset, size))
        memcpy((char *)base + run.at, (const char *)packed + (run.packed - offset), run.length);
}
