#include "shim/memory/digests.h"

#include "base/hash.h"
#include "proto/word.h"
#include "shim/memory/bulk.h"

/* The low bit of a hash carries this from the threads that read to the one that reports. */
enum { CHANGED = 1 };

static uint64_t *hash_of(const struct digests *digests, uint64_t address)
{
    return &digests->hashes[address / page_size() - digests->addresses.start / page_size()];
}

static void read_pages(struct range pages, void *context)
{
    const struct digests *digests = context;
    uint64_t size = page_size();
    uint64_t *kept = hash_of(digests, pages.start);
    for (uint64_t page = pages.start; page < pages.end; page += size, kept++) {
        struct range bytes = range_common(range_at(page, size), digests->addresses);
        uint64_t hash = hash_bytes(word_to_pointer(bytes.start), bytes.end - bytes.start, 0).low;
        if ((hash ^ *kept) & ~(uint64_t)CHANGED)
            *kept = hash | CHANGED;
    }
}

void digests_take(struct digests *digests, struct range addresses, dirty_pages_report report,
                  void *context)
{
    addresses = range_common(addresses, digests->addresses);
    if (range_is_empty(addresses))
        return;
    struct range pages = pages_around(addresses);
    bulk_read(pages, read_pages, digests);
    uint64_t size = page_size();
    uint64_t *kept = hash_of(digests, pages.start);
    for (uint64_t page = pages.start; page < pages.end; page += size, kept++) {
        if (*kept & CHANGED && report)
            report(range_at(page, size), context);
        *kept &= ~(uint64_t)CHANGED;
    }
}

void digests_start(struct digests *digests, struct range addresses)
{
    struct range pages = pages_around(addresses);
    digests->hashes = memory_zeroed((pages.end - pages.start) / page_size() * sizeof(uint64_t));
    digests->addresses = addresses;
    digests_take(digests, addresses, NULL, NULL);
}

void digests_stop(struct digests *digests)
{
    free(digests->hashes);
    *digests = (struct digests){0};
}
