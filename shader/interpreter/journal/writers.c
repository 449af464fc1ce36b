#include "shader/interpreter/journal/writers.h"

#include <stdlib.h>
#include <sys/param.h>

#include "base/memory.h"

void writers_reset(struct writers *writers, uint64_t call)
{
    free(writers->parts);
    *writers = (struct writers){.rest.call = call, .last_call = call};
}

void writers_prepare(struct writers *writers, uint64_t size, unsigned granule, uint64_t call)
{
    writers->last_call = call;
    granule = MIN(granule, writers->granule ?: sizeof(uint32_t));
    uint64_t count = howmany(MAX(size, writers->count * writers->granule), granule);
    if (count == writers->count && granule == writers->granule)
        return;
    struct writer *parts = calloc(count + 1, sizeof *parts);
    if (!parts) {
        writers_reset(writers, call);
        return;
    }
    for (uint64_t i = 0; i * granule < writers->count * writers->granule; i++)
        parts[i] = writers->parts[i * granule / writers->granule];
    free(writers->parts);
    writers->parts = parts;
    writers->count = count;
    writers->granule = granule;
}

void writers_set(const struct writers *writers, struct range bytes, struct writer writer)
{
    if (!writers->parts)
        return;
    unsigned shift = __builtin_ctz(writers->granule);
    for (uint64_t i = bytes.start >> shift; i < writers->count && i << shift < bytes.end; i++)
        writers->parts[i] = writer;
}

struct writer writers_get(const struct writers *writers, uint64_t at)
{
    if (!writers->parts)
        return writers->rest;
    uint64_t index = at / writers->granule;
    return index < writers->count && writers->parts[index].call ? writers->parts[index]
                                                                : writers->rest;
}

struct writers writers_copy(const struct writers *writers)
{
    struct writers copy = *writers;
    if (writers->parts)
        copy.parts = memory_copy(writers->parts, writers->count * sizeof *writers->parts);
    return copy;
}
