#include "replay/steps/cl/areas.h"

void cl_areas_add(struct cl_areas *areas, struct cl_area *area)
{
    map_put(&areas->by_origin, area->origin, area);
    area->in_roots = (struct range_node){.range = range_at(area->root, !!area->root)};
    if (!range_is_empty(area->addresses.range))
        range_tree_add(&areas->by_address, &area->addresses);
    if (!range_is_empty(area->in_roots.range))
        range_tree_add(&areas->by_root, &area->in_roots);
}

void cl_areas_remove(struct cl_areas *areas, struct cl_area *area)
{
    map_remove(&areas->by_origin, area->origin);
    if (!range_is_empty(area->addresses.range))
        range_tree_remove(&areas->by_address, &area->addresses);
    if (!range_is_empty(area->in_roots.range))
        range_tree_remove(&areas->by_root, &area->in_roots);
}

struct cl_area *cl_area_on_root(const struct cl_areas *areas, uint64_t root)
{
    struct range_node *found = range_tree_next(&areas->by_root, range_at(root, 1), NULL);
    return found ? RANGE_NODE_OWNER(found, struct cl_area, in_roots) : NULL;
}

struct cl_area *cl_areas_next(const struct cl_areas *areas, struct range range,
                              const struct cl_area *previous)
{
    struct range_node *found =
        range_tree_next(&areas->by_address, range, previous ? &previous->addresses : NULL);
    return found ? RANGE_NODE_OWNER(found, struct cl_area, addresses) : NULL;
}
