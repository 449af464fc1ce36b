/* What a stream of OpenCL calls means: objects, their contents and the order of commands.
 * Whatever a query returns is the model's, and good until its next step. */
#pragma once

#include "model/analysis/facts_cache.h"
#include "model/cl/allocations.h"
#include "model/writes.h"

struct cl_model;

/* See model/model.h. */
struct cl_model *cl_model_create(void);
void cl_model_destroy(struct cl_model *model);
void cl_model_enter(struct cl_model *model, const struct call *call);
void cl_model_return(struct cl_model *model, const struct call *call);
void cl_model_finish(struct cl_model *model);

/* Objects, or NULL. An object appears when the call that makes it returns, and goes when the call
 * that releases it enters, unless another object holds it. The kinds followed are queues, memory
 * objects, samplers, programs, kernels and events. */
struct cl_object *cl_model_object(const struct cl_model *model, uint64_t handle);
struct cl_queue *cl_model_queue(const struct cl_model *model, uint64_t handle);
struct cl_memory *cl_model_memory(const struct cl_model *model, uint64_t handle);
struct cl_kernel *cl_model_kernel(const struct cl_model *model, uint64_t handle);
struct cl_program *cl_model_program(const struct cl_model *model, uint64_t handle);
bool cl_model_has_allocations(const struct cl_model *model);
/* The allocation that holds this address. */
struct cl_memory *cl_model_svm(const struct cl_model *model, uint64_t address);
/* The same, or the allocation that ends there: what a kernel that gets this pointer may use. */
struct cl_memory *cl_model_pointee(const struct cl_model *model, uint64_t pointer);
/* What a call that frees an allocation will free. */
struct cl_memory *cl_model_freed(const struct cl_model *model, const struct call *call);
/* The memory object or allocation that the call, which has just returned, has made. */
struct cl_memory *cl_model_made_memory(const struct cl_model *model, const struct call *call);
/* The memory object, sampler or queue whose handle a clSetKernelArg passes. */
struct cl_object *cl_model_argument_object(const struct cl_model *model, const struct call *call);
/* Whether the kernel's source shows that it passes a number, even if that equals a handle. */
bool cl_model_argument_is_number(const struct cl_model *model, const struct call *call);
/* The mapping that an unmap call ends. */
struct cl_mapping *cl_model_unmapped(const struct cl_model *model, const struct call *call);

/* "buffer", "image", "queue" and so on: messages name an object by this noun and its number. */
const char *cl_object_noun(const struct cl_object *object);

/* The program's text, then the files that it includes, with the options of its last build. NULL if
 * it has no source. */
const Pb__Source *cl_program_source(const struct cl_program *program);
/* From OpenCL C 2.0 on, a program's kernels may share variables. */
bool cl_program_may_have_variables(const struct cl_program *program);
/* Whether a device may have kept a build with other options than the last. */
bool cl_program_differs_by_device(const struct cl_program *program);
/* The same, but of a linked program, the input that declares a kernel. */
const Pb__Source *cl_program_source_with(const struct cl_program *program, const char *kernel);

/* What the kernel does with an argument, or NULL if nothing is known. May wait for a compiler. The
 * answer is kept, so use only one cache with a model. */
const Pb__Resource *cl_routine_facts(struct facts_cache *cache, struct cl_routine *routine,
                                     uint32_t argument);

/* The host memory behind `ptr` of a read or write, `host_ptr` of a call that makes a buffer or
 * image, either pointer of clEnqueueSVMMemcpy, or the pointer of a map. For clEnqueueMapImage it
 * needs the outputs. False for other calls, and for arguments that a driver must refuse. */
bool cl_model_host_region(const struct cl_model *model, const struct call *call,
                          struct region *region);

struct cl_accesses {
    const struct cl_access *items;
    size_t count;
};

/* What an enqueue will touch. Ask just before or just after the model sees its entry. A map reads
 * unless it invalidates, and the unmap of a mapping for writing writes. */
struct cl_accesses cl_model_accesses(struct cl_model *model, const struct call *call);

/* A command that uses host memory: a read, write, map, SVM copy or SVM map. */
struct cl_completion {
    uint64_t call;
    bool failed; /* it may have ended without running */
};

struct cl_completions {
    const struct cl_completion *items;
    size_t count;
};

/* After a return: the commands that the call showed to be complete, by a wait, a poll or a
 * callback. A blocking command is among the completions of its own call. Each command comes once.
 */
struct cl_completions cl_model_completions(const struct cl_model *model);

/* The memory objects without a parent, and SVM allocations, that ended at the last entry: the
 * numbers of the calls that made them. Commands on them may still be running. */
struct cl_ended {
    const uint64_t *items;
    size_t count;
};

struct cl_ended cl_model_ended(const struct cl_model *model);

/* Whether the host knows that every command on this object's storage is complete. After hundreds of
 * unordered commands it may take a wait for their whole queue to show that. */
bool cl_memory_is_idle(const struct cl_memory *memory);

/* Whether a wait for all of the queue's commands would wait for an unset user event. */
bool cl_queue_is_held(const struct cl_queue *queue);

/* False if all that the storage holds came straight from the host. */
bool cl_memory_may_hold_results(const struct cl_memory *memory);

/* Those of its root. */
struct writes *cl_memory_writes(const struct cl_memory *memory);

/* What a kernel's access comes to, given its argument's facts, which may be NULL. */
enum cl_access_mode cl_mode_with_facts(enum cl_access_mode mode, const Pb__Resource *facts);
