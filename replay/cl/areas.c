#include "replay/cl/areas.h"

static bool is_empty(const struct interval *interval)
{
    return interval->begin >= interval->end;
}

void cl_areas_add(struct cl_areas *areas, struct cl_area *area)
{
    map_put(&areas->by_origin, area->origin, area);
    area->in_roots = (struct interval){area->root, .end = interval_end(area->root, !!area->root)};
    if (!is_empty(&area->addresses))
        intervals_add(&areas->by_address, &area->addresses);
    if (!is_empty(&area->in_roots))
        intervals_add(&areas->by_root, &area->in_roots);
}

void cl_areas_remove(struct cl_areas *areas, struct cl_area *area)
{
    map_remove(&areas->by_origin, area->origin);
    if (!is_empty(&area->addresses))
        intervals_remove(&areas->by_address, &area->addresses);
    if (!is_empty(&area->in_roots))
        intervals_remove(&areas->by_root, &area->in_roots);
}

struct cl_area *cl_area_on_root(const struct cl_areas *areas, uint64_t root)
{
    struct interval *found = intervals_next(&areas->by_root, root, interval_end(root, 1), NULL);
    return found ? INTERVAL_OWNER(found, struct cl_area, in_roots) : NULL;
}

struct cl_area *cl_areas_next(const struct cl_areas *areas, uint64_t begin, uint64_t end,
                              const struct cl_area *previous)
{
    struct interval *found =
        intervals_next(&areas->by_address, begin, end, previous ? &previous->addresses : NULL);
    return found ? INTERVAL_OWNER(found, struct cl_area, addresses) : NULL;
}
