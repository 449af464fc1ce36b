/* What it takes to repeat OpenCL calls elsewhere, for a replay and an exported program alike. */
#pragma once

#include <CL/cl.h>

#include "model/cl/model.h"

enum {
    CL_STANDARD_MEM_FLAGS = CL_MEM_READ_WRITE | CL_MEM_WRITE_ONLY | CL_MEM_READ_ONLY |
                            CL_MEM_USE_HOST_PTR | CL_MEM_ALLOC_HOST_PTR | CL_MEM_COPY_HOST_PTR |
                            CL_MEM_HOST_WRITE_ONLY | CL_MEM_HOST_READ_ONLY | CL_MEM_HOST_NO_ACCESS |
                            CL_MEM_KERNEL_READ_AND_WRITE
};

/* False for a call that failed or that changes no result. */
bool cl_call_is_repeated(const struct call *call);

/* The value of `key` in a call's properties. */
uint64_t cl_call_property(const struct call *call, uint64_t key, uint64_t otherwise);

/* The properties that a call gives a new queue, without hints and vendors' own. */
uint64_t cl_queue_bits(const struct call *call);

/* What a command reads or maps; NULL for host memory. */
const struct cl_memory *cl_call_subject(const struct cl_model *model, const struct call *call);

/* The call that made the fine-grained SVM that a command reaches, or 0. The host may write that
 * while the command does, and the trace cannot tell them apart. */
static inline uint64_t cl_fine_grained_origin(const struct cl_access *access)
{
    const struct cl_memory *root = access->memory->root;
    return root->flags & CL_MEM_SVM_FINE_GRAIN_BUFFER ? root->object.created.number : 0;
}
