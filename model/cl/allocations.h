/* Memory that a program names by address: SVM, and Intel's unified shared memory (USM). */
#pragma once

#include "model/cl/objects.h"

enum cl_host_access {
    CL_HOST_MAPS,      /* only between a map and its unmap */
    CL_HOST_IS_DIRECT, /* at any time */
    CL_HOST_COPIES,    /* only through commands */
};

enum { CL_LISTED_SVM, CL_LISTED_USM }; /* in struct cl_kernel */

struct cl_allocation_traits {
    const char *noun;
    const char *description; /* as in "the memory is ..." */
    enum function_id allocator;
    enum cl_host_access host_access;
    /* The clSetKernelExecInfo that lets a kernel reach all of this type, or 0. */
    uint32_t indirect_access;
    /* The memory model lets kernels and the host share it without any order between commands. */
    bool needs_no_order;
    bool is_usm;
};

/* The row of CL_NO_ALLOCATION is all zero. */
extern const struct cl_allocation_traits cl_allocation_traits[CL_ALLOCATION_TYPE_COUNT];

/* Those of its root. */
static inline const struct cl_allocation_traits *cl_traits_of(const struct cl_memory *memory)
{
    return &cl_allocation_traits[memory->root->allocation];
}

/* Whether the host may use its root without a call: fine-grained SVM, and host and shared USM. */
static inline bool cl_memory_is_direct(const struct cl_memory *memory)
{
    return cl_traits_of(memory)->host_access == CL_HOST_IS_DIRECT;
}

/* What the call allocates, if anything. */
enum cl_allocation_type cl_call_allocates(const struct call *call);

/* Whether the function allocates SVM or USM. */
bool cl_function_allocates(enum function_id id);

/* Whether the program has said that the kernel takes pointers from memory, and its code may. */
static inline bool cl_kernel_follows_pointers(const struct cl_kernel *kernel)
{
    return !kernel->routine->keeps_to_arguments &&
           (kernel->indirect_types || kernel->listed[CL_LISTED_SVM].count ||
            kernel->listed[CL_LISTED_USM].count);
}

/* Whether the call frees the allocation at ARG_svm_pointer. */
static inline bool cl_call_frees_allocation(const struct call *call)
{
    return call_id(call) == FN_clSVMFree || call_id(call) == FN_clMemFreeINTEL ||
           call_id(call) == FN_clMemBlockingFreeINTEL;
}

/* The bytes that a fill of a buffer or an allocation repeats. Empty for other calls. */
struct elements cl_fill_pattern(const struct call *call);

/* Whether a clSetKernelExecInfo lists allocations that the kernel reaches through data. */
bool cl_exec_info_lists_pointers(const struct call *call);
/* The type that a clSetKernelExecInfo allows or forbids as a whole, if any. */
enum cl_allocation_type cl_exec_info_indirect_type(const struct call *call);
