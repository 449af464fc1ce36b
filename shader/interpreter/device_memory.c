#include "shader/interpreter/device_memory.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <sys/param.h>
#include <sys/resource.h>
#include <unistd.h>

#include "shader/interpreter/doubts/freedom.h"

enum { WORD = sizeof(uint32_t), BYTES_FOR_BYTE = 3 };

static _Atomic uint64_t reserved;

uint64_t device_memory_limit(void)
{
    static _Atomic uint64_t limit;
    struct rlimit resident;
    if (!limit) {
        uint64_t machine = (uint64_t)sysconf(_SC_PHYS_PAGES) * (uint64_t)getpagesize();
        limit = MIN(machine, getrlimit(RLIMIT_RSS, &resident) == 0 ? resident.rlim_cur : machine);
    }
    return limit;
}

bool device_memory_reserve(uint64_t size)
{
    for (uint64_t before = reserved; size <= device_memory_limit() - before;) {
        if (atomic_compare_exchange_weak(&reserved, &before, before + size))
            return true;
    }
    return false;
}

void device_memory_release(uint64_t size)
{
    reserved -= size;
}

bool device_memory_init(struct device_memory *memory, uint64_t size)
{
    *memory = (struct device_memory){0};
    if (size > device_memory_limit() || !device_memory_reserve(BYTES_FOR_BYTE * size))
        return false;
    *memory = (struct device_memory){size, calloc(size + 1, 1), calloc(size + 1, 1),
                                     .bounds = calloc(size / WORD + 1, WORD)};
    if (memory->data && memory->states && memory->bounds)
        return true;
    device_memory_free(memory);
    return false;
}

void device_memory_free(struct device_memory *memory)
{
    freedom_forget(memory);
    device_memory_release(BYTES_FOR_BYTE * memory->size);
    free(memory->data);
    free(memory->states);
    free(memory->bounds);
    *memory = (struct device_memory){0};
}

void device_memory_write(struct device_memory *memory, uint64_t offset, const void *data,
                         uint64_t size)
{
    size = device_memory_length(memory, range_at(offset, size));
    if (size) {
        memcpy(memory->data + offset, data, size);
        memset(memory->states + offset, BYTE_DEFINED, size);
    }
}

void device_memory_set_state(struct device_memory *memory, struct range range, unsigned state)
{
    uint64_t size = device_memory_length(memory, range);
    if (size)
        memset(memory->states + range.start, (int)state, size);
}

void device_memory_taint(struct device_memory *memory, struct range range, unsigned taint)
{
    if (taint & BYTE_UNKNOWN) {
        device_memory_set_state(memory, range, BYTE_DEFINED | BYTE_UNKNOWN);
        return;
    }
    freedom_forget(memory);
    uint64_t size = device_memory_length(memory, range);
    for (uint64_t i = range.start; i < range.start + size; i++)
        memory->states[i] |= memory->states[i] & BYTE_DEFINED ? taint : 0;
}

void device_memory_copy(struct device_memory *to, uint64_t offset, const struct device_memory *from,
                        struct range range)
{
    uint64_t size = device_memory_length(to, range_at(offset, device_memory_length(from, range)));
    if (!size)
        return;
    freedom_forget(to);
    to->may_hold_floats |= from->may_hold_floats;
    memmove(to->data + offset, from->data + range.start, size);
    memmove(to->states + offset, from->states + range.start, size);
    /* Only whole words take their bounds along, and a double must stay aligned. */
    struct range words = {roundup(offset, WORD), (offset + size) / WORD * WORD};
    uint64_t shift = range.start - offset;
    if (shift % WORD || range_is_empty(words))
        words = (struct range){0, 0};
    else
        memmove(to->bounds + words.start / WORD, from->bounds + (words.start + shift) / WORD,
                words.end - words.start);
    unsigned lost_in_words = shift % sizeof(double) ? BYTE_INEXACT_DOUBLE : 0;
    for (uint64_t i = offset; i < offset + size; i++) {
        unsigned lost = i >= words.start && i < words.end ? lost_in_words : BYTE_INEXACT;
        if (to->states[i] & lost)
            to->states[i] = BYTE_DEFINED | BYTE_FREE;
    }
}
