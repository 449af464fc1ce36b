#include "base/region.h"

#include <string.h>

bool region_is_packed(const struct region *region)
{
    return (region->rows <= 1 || region->row_pitch == region->row_size) &&
           (region->slices <= 1 || region->slice_pitch == region->row_size * region->rows);
}

struct run {
    uint64_t start;
    uint64_t size;
};

/* The contiguous bytes, at most `size`, that begin at a packed offset. */
static struct run run_at(const struct region *region, uint64_t offset, uint64_t size)
{
    if (region_is_packed(region))
        return (struct run){region->skip + offset, size};
    uint64_t row = offset / region->row_size;
    uint64_t column = offset % region->row_size;
    uint64_t rest = region->row_size - column;
    return (struct run){
        .start = region->skip + row / region->rows * region->slice_pitch +
                 row % region->rows * region->row_pitch + column,
        .size = rest < size ? rest : size,
    };
}

void region_gather(const struct region *region, const void *base, uint64_t offset, uint64_t size,
                   void *packed)
{
    for (uint64_t done = 0; done < size;) {
        struct run run = run_at(region, offset + done, size - done);
        memcpy((char *)packed + done, (const char *)base + run.start, run.size);
        done += run.size;
    }
}

void region_scatter(const struct region *region, void *base, uint64_t offset, uint64_t size,
                    const void *packed)
{
    for (uint64_t done = 0; done < size;) {
        struct run run = run_at(region, offset + done, size - done);
        memcpy((char *)base + run.start, (const char *)packed + done, run.size);
        done += run.size;
    }
}
