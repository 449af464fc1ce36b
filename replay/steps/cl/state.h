/* The parts of OpenCL's lowering. One device stands for all. Each function ignores the calls that
 * do not concern it. Those for an entry come after lower_by_descriptor(), and change `own`. */
#pragma once

#include <CL/cl.h>

#include "model/cl/pending.h"
#include "replay/steps/state.h"

/* What the lowering adds to an allocation. The last two are invented names, or 0. */
struct cl_allocation {
    uint64_t context;
    bool needs_map;  /* the host could use it directly, but cannot use what stands for it */
    uint64_t buffer; /* that stands for it, in its host region */
    uint64_t queue;  /* see lower_cl_own_queue() */
};

struct cl_lowering {
    struct cl_pending_list pending;
    struct cl_areas mappings;  /* each is a struct host_region */
    struct map kept_binaries;  /* the calls that asked for one */
    struct map awaited_events; /* the retained event, by the call that set a callback on it */
    struct map memories;    /* by the name of each memory object that there has been: see waits.c */
    struct map uncounted;   /* the call that gave each context or program that may not exist */
    struct map allocations; /* by origin: the struct cl_allocation of each that needs a map */
    bool has_direct_memory; /* see cl_memory_is_direct() */
};

/* The values in `memories`. */
enum { MEMORY_IN_USE = 1, MEMORY_RELEASED_IDLE };

static inline struct cl_model *lowering_cl_model(const struct call_lowering *lowering)
{
    return lowering->state->model->cl;
}

/* The call's note, or NULL. */
const Pb__ClNote *lower_cl_note(struct call_lowering *lowering);

/* Has `own` use the one device. */
void lower_cl_one_device(struct call_lowering *lowering);

/* contexts.c: contexts, queues and samplers. */
void lower_cl_context_call(struct call_lowering *lowering);

/* programs.c: programs and kernels. */
void lower_cl_argument(struct call_lowering *lowering);
void lower_cl_program_call(struct call_lowering *lowering);
void lower_cl_program_return(struct call_lowering *lowering);

/* allocations.c: SVM and USM. */
enum address_support lower_cl_support(struct call_lowering *lowering);
void lower_cl_allocation_call(struct call_lowering *lowering);
void lower_cl_allocation_return(struct call_lowering *lowering);
void lower_cl_end_allocation(struct call_lowering *lowering, uint64_t origin);
/* A queue in the allocation's context that the program does not know. */
uint64_t lower_cl_own_queue(struct call_lowering *lowering, struct cl_allocation *allocation);

/* pointers.c: the calls that use them. The first comes after all other parts. */
void lower_cl_pointer_call(struct call_lowering *lowering);
void lower_cl_pointer_return(struct call_lowering *lowering);
/* Whether a word of a kernel's argument points into an allocation. */
bool lower_cl_embeds_pointer(const struct call_lowering *lowering, const struct argument *value);

/* host_access.c: begins an access to all that the call has read back, until lower_end(). */
void lower_cl_begin_readbacks(struct call_lowering *lowering);

/* storage.c: buffers and images. It also hands each call to the three above. */
void lower_cl_storage_call(struct call_lowering *lowering);
void lower_cl_storage_return(struct call_lowering *lowering);
/* Closes the host regions of storage that the model has just seen end. */
void lower_cl_ended_storage(struct call_lowering *lowering);

/* transfers.c: reads, writes and maps. */
void lower_cl_transfer_call(struct call_lowering *lowering);
void lower_cl_transfer_return(struct call_lowering *lowering);
void lower_cl_end_mapping(struct call_lowering *lowering, struct cl_area *mapping);

/* addresses.c */
/* These bytes of recorded SVM. Refuses any other memory. */
struct argument lower_cl_svm_pointer(struct call_lowering *lowering, uint64_t address,
                                     uint64_t size);
/* Opens a region at its `address`, which may lie in SVM or in a mapping. */
struct host_region *lower_cl_open_at(struct call_lowering *lowering, struct host_region wanted);

/* waits.c: where the program learnt of completion without waiting. */
void lower_cl_wait_call(struct call_lowering *lowering);
void lower_cl_wait_return(struct call_lowering *lowering);
