#include "shim/memory/readable.h"

#include <errno.h>
#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "proto/word.h"

enum { PAGE = PROBED_PAGE, REMEMBERED_RANGES = 251, FEW_PAGES = 4 };

_Atomic uint64_t readable_pages[REMEMBERED_PAGES];

/* The kernel reads the signal set before it rejects the invalid first argument. */
static bool probe(uint64_t page)
{
    return page != 0 && syscall(SYS_rt_sigprocmask, ~0, page * PAGE, NULL, _NSIG / 8) < 0 &&
           errno != EFAULT;
}

static bool is_page_readable(uint64_t page)
{
    if (readable_page_is_known(page))
        return true;
    if (!probe(page))
        return false;
    atomic_store_explicit(&readable_pages[page % REMEMBERED_PAGES], page, memory_order_relaxed);
    return true;
}

static bool probe_all(uint64_t first, uint64_t count)
{
    /* This refuses device memory, and everything before Linux 5.14, so a refusal proves nothing. */
    if (count > FEW_PAGES &&
        madvise(word_to_pointer(first * PAGE), count * PAGE, MADV_POPULATE_READ) == 0)
        return true;
    for (uint64_t page = first + count; page-- > first;) {
        if (!probe(page))
            return false;
    }
    return true;
}

/* Asking about every page of a buffer costs as much as copying it, so ranges are remembered too. */
static bool probe_or_recall(uint64_t first, uint64_t count)
{
    static _Atomic uint64_t remembered[REMEMBERED_RANGES];
    if (count <= 2)
        return is_page_readable(first) && is_page_readable(first + count - 1);
    uint64_t identity = (first * UINT64_C(0x9e3779b97f4a7c15)) ^ count;
    _Atomic uint64_t *place = &remembered[identity % REMEMBERED_RANGES];
    if (count > FEW_PAGES && atomic_load_explicit(place, memory_order_relaxed) == identity)
        return probe(first) && probe(first + count - 1);
    if (!probe_all(first, count))
        return false;
    atomic_store_explicit(place, identity, memory_order_relaxed);
    return true;
}

static bool ask_about_pages(const void *data, uint64_t size,
                            bool (*ask)(uint64_t first, uint64_t count))
{
    uint64_t start = word_from_pointer(data);
    if (size == 0 || start + size < start)
        return size == 0;
    return ask(start / PAGE, (start + size - 1) / PAGE - start / PAGE + 1);
}

bool memory_probe(const void *data, uint64_t size)
{
    return ask_about_pages(data, size, probe_or_recall);
}

bool memory_is_surely_readable(const void *data, uint64_t size)
{
    return ask_about_pages(data, size, probe_all);
}

bool memory_is_still_readable(const void *data, uint64_t size)
{
    uint64_t first = word_from_pointer(data) / PAGE;
    uint64_t last = (word_from_pointer(data) + size - 1) / PAGE;
    return size == 0 || (probe(first) && (last == first || probe(last)));
}

size_t readable_string_length(const char *text)
{
    for (size_t length = 0;;) {
        uint64_t address = word_from_pointer(text) + length;
        if (!is_page_readable(address / PAGE))
            return SIZE_MAX;
        size_t rest = PAGE - address % PAGE;
        size_t part = strnlen(text + length, rest);
        length += part;
        if (part < rest)
            return length;
    }
}
