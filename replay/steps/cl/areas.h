/* The ranges of the recorded program's addresses that commands and mappings are using. Each area
 * is a member of the thing that it describes, so the set owns none. */
#pragma once

#include "base/map.h"
#include "base/range/tree.h"

struct cl_area {
    uint64_t origin;             /* the call that began it */
    uint64_t root;               /* the call that made the storage with which it ends, or 0 */
    struct range_node addresses; /* may be empty */
    struct range_node in_roots;  /* the set's own */
};

/* Zero is an empty set. */
struct cl_areas {
    struct map by_origin;
    struct range_tree by_address;
    struct range_tree by_root;
};

/* The set must have none of that origin. */
void cl_areas_add(struct cl_areas *areas, struct cl_area *area);
void cl_areas_remove(struct cl_areas *areas, struct cl_area *area);

/* Each of these returns NULL if there is none. */

static inline struct cl_area *cl_area_of_call(const struct cl_areas *areas, uint64_t origin)
{
    return map_get(&areas->by_origin, origin);
}

/* Any one of them. */
struct cl_area *cl_area_on_root(const struct cl_areas *areas, uint64_t root);

/* The next after `previous`, which may be NULL, that overlaps the range. */
struct cl_area *cl_areas_next(const struct cl_areas *areas, struct range range,
                              const struct cl_area *previous);

#define CL_AREAS_FOREACH(area, areas, range) \
    for (struct cl_area *area = NULL; (area = cl_areas_next(areas, range, area));)
