/* Asks the kernel before following a pointer of the program's. Thread-safe; may change errno. */
#pragma once

#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { PROBED_PAGE = 4096, REMEMBERED_PAGES = 4096 };

/* A system call would cost more than the rest of a small call. A remembered page may have been
 * unmapped since, but that matters only to a call that both dangles and is refused unread. */
extern _Atomic uint64_t readable_pages[REMEMBERED_PAGES];

bool memory_probe(const void *data, uint64_t size);

static inline bool readable_page_is_known(uint64_t page)
{
    return page != 0 && atomic_load_explicit(&readable_pages[page % REMEMBERED_PAGES],
                                             memory_order_relaxed) == page;
}

static inline bool memory_is_readable(const void *data, uint64_t size)
{
    uint64_t start = (uintptr_t)data;
    return (size <= PROBED_PAGE - start % PROBED_PAGE &&
            readable_page_is_known(start / PROBED_PAGE)) ||
           memory_probe(data, size);
}

/* For a pointer that may dangle in a valid call. Remembers nothing. */
bool memory_is_surely_readable(const void *data, uint64_t size);

/* For memory that was readable at an earlier call, and that the program may have freed since.
 * Asks afresh, but only about the two ends, since that is where a block loses its pages. */
bool memory_is_still_readable(const void *data, uint64_t size);

/* As strlen, but SIZE_MAX if the string runs into memory that cannot be read. */
size_t readable_string_length(const char *text);
