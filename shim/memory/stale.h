/* A driver on the CPU takes new storage from malloc(), so a first mapping shows what the program
 * freed earlier, which must stay out of the trace. Where such bytes have not changed, nothing
 * proves that the host did not write them again, and these are the rules for that doubt. Protected
 * by the recorder's lock. */
#pragma once

#include "base/range/set.h"

/* What the kernel's tracking says of some bytes. */
enum page_evidence {
    PAGES_UNKNOWN,
    PAGES_DIRTY, /* the host has written to each whole page among them */
    PAGES_CLEAN, /* the host has written none of them */
};

/* Some bytes of a mapping, as they are and as the mapping first had them. */
struct stale_bytes {
    struct range addresses;
    const unsigned char *now;
    const unsigned char *before;
    enum page_evidence pages;
};

/* The addresses from the first byte of `now` that is not zero to the last. */
struct range stale_trim(const struct stale_bytes *bytes);

/* Adds the addresses to keep out of the trace. */
void stale_find_withheld(const struct stale_bytes *bytes, struct range_set *withheld);

/* Adds the addresses that hold what an earlier mapping recorded there. The host may well write that
 * again, and it is no secret. */
void stale_find_recorded(const struct stale_bytes *bytes, struct range_set *found);

/* The trace holds these bytes of a first mapping, which the next may well find where they are. */
void stale_note_recorded(struct range addresses, const unsigned char *bytes);

/* What ended mappings have left stale in a storage, by its offsets. NULL if nothing. */
struct range_set *stale_in_storage(uint64_t storage);
void stale_add_to_storage(uint64_t storage, struct range offsets);
void stale_end_storage(uint64_t storage);

/* In the child of a fork, which has a trace of its own. */
void stale_forget_all(void);
