/* The list of what GPUSYNC_SYNC=fix has added to the program. */
#pragma once

#include "base/map.h"
#include "check/finding.h"

/* Zero is an empty list. */
struct additions {
    struct map by_key;
    ARRAY(struct addition *) in_order;
};

/* Prints the first addition at each location, and counts the rest. */
void additions_add(struct additions *additions, struct call_mark before, enum function_id inserted,
                   uint64_t mask, struct locator locator);

/* Prints how often each addition was repeated, or that nothing was added. */
void additions_summarise(const struct additions *additions, struct locator locator);
