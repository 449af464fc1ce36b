/* The replay's stand-in for the program's address space. */
#include <inttypes.h>
#include <sys/mman.h>

#include "replay/cl/replay.h"

/* A mirror reaches this far to both sides of the range that it was made for, so that neighbours
 * fall into it too. Only the pages that are touched cost anything. */
#define MIRROR_REACH (UINT64_C(4) << 30)
#define MIRROR_ALIGNMENT (UINT64_C(1) << 20)

static bool holds(uint64_t start, uint64_t length, uint64_t address, uint64_t size)
{
    return address >= start && size <= length && address - start <= length - size;
}

static void *find_svm(const struct cl_replay *cl, uint64_t address, uint64_t size)
{
    const struct cl_memory *svm = cl_model_svm(cl->model, address);
    unsigned char *base = svm ? map_get(&cl->svm, svm->object.created.number) : NULL;
    if (!base || !holds(svm->host_address, svm->size, address, size))
        return NULL;
    return base + (address - svm->host_address);
}

void *cl_svm_pointer(struct cl_replay *cl, uint64_t address, uint64_t size)
{
    void *pointer = find_svm(cl, address, size);
    if (!pointer)
        replay_fail(cl->replay,
                    "the call uses memory that clSVMAlloc did not give, and system SVM cannot "
                    "be recorded");
    return pointer;
}

/* NULL unless `memory` holds all of these bytes. */
static void *pointer_into(const struct cl_host_memory *memory, uint64_t address, uint64_t size)
{
    const struct range *addresses = &memory->area.addresses.range;
    if (!holds(addresses->start, addresses->end - addresses->start, address, size))
        return NULL;
    return memory->base + (address - addresses->start);
}

static void *find_memory(const struct cl_replay *cl, uint64_t address, uint64_t size)
{
    void *pointer = NULL;
    CL_AREAS_FOREACH (mapping, &cl->mappings, range_at(address, 1)) {
        if ((pointer = pointer_into((const struct cl_host_memory *)mapping, address, size)))
            break;
    }
    for (size_t i = 0; !pointer && i < cl->mirrors.count; i++)
        pointer = pointer_into(&cl->mirrors.items[i], address, size);
    return pointer;
}

static void *add_mirror(struct cl_replay *cl, uint64_t address, uint64_t size, uint64_t reach)
{
    uint64_t start = address > reach ? (address - reach) & -MIRROR_ALIGNMENT : 0;
    uint64_t end = range_at(range_at(address, size).end, reach).end;
    if (end - address < size)
        return NULL;
    unsigned char *base = mmap(NULL, end - start, PROT_READ | PROT_WRITE,
                               MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (base == MAP_FAILED)
        return NULL;
    madvise(base, end - start, MADV_DONTDUMP);
    ARRAY_PUSH(&cl->mirrors, (struct cl_host_memory){{.addresses.range = {start, end}}, base});
    return base + (address - start);
}

void *cl_host_pointer(struct cl_replay *cl, uint64_t address, uint64_t size)
{
    void *pointer = find_svm(cl, address, size);
    if (!pointer)
        pointer = find_memory(cl, address, size);
    if (!pointer)
        pointer = add_mirror(cl, address, size, MIRROR_REACH);
    if (!pointer)
        pointer = add_mirror(cl, address, size, MIRROR_ALIGNMENT);
    if (!pointer)
        replay_fail(cl->replay,
                    "the call needs %" PRIu64 " bytes of host memory, more than there is", size);
    return pointer;
}

struct host_region *cl_open_host_region(struct cl_replay *cl, const struct call *call, void *base,
                                        struct region region)
{
    struct host_region *host = replay_open_host_region(cl->replay, call->number);
    host->base = base;
    host->region = region;
    return host;
}
