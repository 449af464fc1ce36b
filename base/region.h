/* Host memory laid out in rows and slices. A trace holds the rows packed, so that padding is
 * neither recorded nor compared and another driver may choose other pitches. */
#pragma once

#include "base/range.h"

struct region {
    uint64_t skip; /* bytes from the pointer to the first row */
    uint64_t row_size;
    uint64_t rows; /* in each slice */
    uint64_t slices;
    uint64_t row_pitch;
    uint64_t slice_pitch;
};

static inline struct region region_linear(uint64_t size)
{
    return (struct region){0, size, 1, 1, size, size};
}

static inline struct region region_of_range(struct range range)
{
    struct region region = region_linear(range_is_empty(range) ? 0 : range.end - range.start);
    region.skip = range.start;
    return region;
}

/* a * b + c, saturating. */
static inline uint64_t multiply_add(uint64_t a, uint64_t b, uint64_t c)
{
    return __builtin_mul_overflow(a, b, &a) || __builtin_add_overflow(a, c, &a) ? UINT64_MAX : a;
}

/* In bytes, of a region that counts in units of `size` bytes. */
static inline struct region region_scaled(struct region units, uint64_t size)
{
    return (struct region){multiply_add(units.skip, size, 0),
                           multiply_add(units.row_size, size, 0),
                           units.rows,
                           units.slices,
                           multiply_add(units.row_pitch, size, 0),
                           multiply_add(units.slice_pitch, size, 0)};
}

/* The packed size, or UINT64_MAX on overflow. */
static inline uint64_t region_size(const struct region *region)
{
    return multiply_add(multiply_add(region->row_size, region->rows, 0), region->slices, 0);
}

/* The bytes from the pointer to the end of the last row, or UINT64_MAX on overflow. */
static inline uint64_t region_extent(const struct region *region)
{
    if (!region->row_size || !region->rows || !region->slices)
        return 0;
    uint64_t row_end = multiply_add(region->row_size, 1, region->skip);
    uint64_t slice_end = multiply_add(region->rows - 1, region->row_pitch, row_end);
    return multiply_add(region->slices - 1, region->slice_pitch, slice_end);
}

/* From its first byte to its last, with whatever lies between its rows. */
static inline struct range region_range(const struct region *region)
{
    return (struct range){region->skip, region_extent(region)};
}

/* The start of a row, counted through all slices. */
static inline uint64_t region_row(const struct region *region, uint64_t row)
{
    return region->skip + row / region->rows * region->slice_pitch +
           row % region->rows * region->row_pitch;
}

bool region_is_packed(const struct region *region);

/* Walks the bytes of a region that lie in a range of its packed form. */
struct region_run {
    uint64_t packed;
    uint64_t at;
    uint64_t length;
};

struct region_run region_run_at(const struct region *region, struct range packed);

#define REGION_RUN_FOREACH(run, region, packed_range)                             \
    for (struct region_run run = region_run_at(region, packed_range); run.length; \
         run = region_run_at(region, (struct range){run.packed + run.length, (packed_range).end}))

/* Copy `size` bytes, from `offset` in the packed form, out of or into the memory at `base`. The
 * range must lie within region_size(). */
void region_gather(const struct region *region, const void *base, uint64_t offset, uint64_t size,
                   void *packed);
void region_scatter(const struct region *region, void *base, uint64_t offset, uint64_t size,
                    const void *packed);
