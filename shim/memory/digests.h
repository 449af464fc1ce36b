/* Finds the pages that have changed, by a hash of each, where a copy would double the program's
 * memory. Ranges are addresses. Protected by the recorder's lock. */
#pragma once

#include "shim/memory/dirty_pages.h"

/* Zero is stopped. */
struct digests {
    struct range addresses; /* of its first and last pages, only these bytes are read */
    uint64_t *hashes;
};

void digests_start(struct digests *digests, struct range addresses);

/* Reports those of the pages around the range that have changed since they were last read. */
void digests_take(struct digests *digests, struct range addresses, dirty_pages_report report,
                  void *context);

void digests_stop(struct digests *digests);
