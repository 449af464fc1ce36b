/* Finds what lay at the recorded program's addresses. */
#include "replay/steps/cl/state.h"

static bool holds(struct range memory, uint64_t address, uint64_t size)
{
    return address >= memory.start && address <= memory.end && size <= memory.end - address;
}

static struct host_region *find_svm(const struct call_lowering *lowering, uint64_t address,
                                    uint64_t size)
{
    const struct cl_memory *svm =
        (size ? cl_model_svm : cl_model_pointee)(lowering_cl_model(lowering), address);
    struct host_region *host =
        svm ? lowering_host(lowering->state, svm->object.created.number) : NULL;
    return host && holds(range_at(host->address, region_size(&host->region)), address, size) ? host
                                                                                             : NULL;
}

struct argument lower_cl_svm_pointer(struct call_lowering *lowering, uint64_t address,
                                     uint64_t size)
{
    struct host_region *host = address ? find_svm(lowering, address, size) : NULL;
    if (address && !host)
        lower_refuse(lowering, "the call uses memory that no driver allocated, and system SVM "
                               "cannot be recorded");
    return host ? argument_host(host, address - host->address) : argument_word(0);
}

static struct host_region *find_mapping(const struct cl_lowering *cl, uint64_t address,
                                        uint64_t size)
{
    CL_AREAS_FOREACH (mapping, &cl->mappings, range_at(address, 1)) {
        if (holds(mapping->addresses.range, address, size))
            return (struct host_region *)mapping;
    }
    return NULL;
}

struct host_region *lower_cl_open_at(struct call_lowering *lowering, struct host_region wanted)
{
    uint64_t size = region_extent(&wanted.region);
    wanted.parent = find_svm(lowering, wanted.address, size)
                        ?: find_mapping(lowering->state->cl, wanted.address, size);
    if (wanted.parent && wanted.parent->allocation == ADDRESSES_BUFFERS)
        lower_refuse(lowering,
                     "the call takes USM for host memory, which needs a driver with USM or SVM");
    wanted.place = wanted.parent ? HOST_WITHIN : HOST_PROGRAM;
    return lower_open_host(lowering, wanted);
}
