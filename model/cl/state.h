/* The inside of the OpenCL model, and what its parts do for each other. */
#pragma once

#include <CL/cl.h>

#include "model/cl/history.h"
#include "model/cl/observer.h"
#include "model/observer.h"

/* What a memory object without a parent owns. */
struct cl_storage {
    struct cl_memory *root;
    struct cl_history history;
    struct writes *writes;
    bool has_children;
    bool has_destructor;      /* a callback, on any of its objects */
    uint64_t root_destructor; /* the call that asked for the root's first destructor to run, or 0 */
    struct range_tree mappings;     /* by the extent of the mapped object */
    struct range_node addresses;    /* empty unless the host can reach it */
    struct share *share;            /* NULL unless it is OpenGL's too */
    struct observer_data *observed; /* may be NULL */
};

enum cl_role {
    CL_ROLE_NONE, /* a marker or barrier */
    CL_ROLE_TRANSFER,
    CL_ROLE_KERNEL,
    CL_ROLE_MAP,
    CL_ROLE_UNMAP,
    CL_ROLE_MIGRATION,
    CL_ROLE_FREE,
    CL_ROLE_ACQUIRE, /* from OpenGL */
    CL_ROLE_RELEASE,
};

/* An enqueue. It takes effect when it returns without an error or, if another call comes between,
 * at that point: so commands keep their order of entry, and a failed enqueue leaves nothing behind.
 */
struct cl_command {
    struct call_mark call;
    uint32_t thread;
    struct cl_queue *queue; /* NULL if the model does not know it */
    enum cl_role role;
    enum cl_placement placement;
    bool blocks;
    bool has_event;
    bool has_unknown_order;
    bool has_unknown_effects;
    bool has_host_memory; /* so its completion is reported */
    bool frees_at_once;   /* clEnqueueSVMFree without a callback */
    ARRAY(struct cl_event *) waits;
    ARRAY(struct cl_access) accesses;
    /* The host memory that it reads, then writes: by address, without an object, and unused if
     * the mode is 0. */
    struct cl_access host[2];
    uint64_t host_pointer;
    struct cl_routine *routine;
    const struct cl_kernel *kernel;
    cl_switches switches;
    uint64_t work_items;
    uint64_t map_flags;
    struct cl_mapping *unmapped;
};

/* What a thread's open call carries from its entry to its return. */
struct cl_thread {
    uint64_t submitted; /* the enqueue that the rest of this group describes */
    struct cl_stamp stamp;
    cl_clock ancestors;
    struct cl_transfer transfer; /* its `call` is zero if there is none */
    bool has_event;
    bool is_mapping;
    struct region mapped;

    struct call_mark wait; /* zero if it is not waiting */
    cl_clock awaited;
    bool awaits_unknown;

    struct call_mark link; /* its last clLinkProgram */
    ARRAY(uint64_t) link_inputs;

    uint64_t buffer_enqueue; /* its last clEnqueueCommandBufferKHR */

    struct call_mark callback; /* what asked for the callback that it is in, or zero */
};

struct cl_model {
    struct cl_observer observer; /* zero if there is none */
    struct cl_order order;
    uint64_t last_call;
    struct call_mark last_release; /* or free */
    ARRAY(struct cl_thread) threads;

    struct map objects; /* by handle */
    uint64_t numbers[OBJECT_KIND_COUNT];
    struct range_tree svm;           /* storage, by address */
    struct range_tree host_pointers; /* the same, under CL_MEM_USE_HOST_PTR */
    struct range_tree mappings;      /* by address */
    struct map shared;               /* the memory objects of both sets above, by creating call */
    uint64_t first_device;
    bool has_several_devices;

    struct gl_model *gl;     /* the other half; may be NULL */
    struct sharing *sharing; /* NULL until a context shares with it */

    struct cl_command command;
    bool command_is_fresh; /* decoded, and no step has been taken since */
    bool command_is_staged;
    struct map callbacks; /* struct cl_callback, by the call that asked for it */
    struct map transfers; /* only with an observer: those that are pending, by call */
    uint64_t failed_at;   /* the last call when a command was seen to fail, or 0 */
    bool has_unknown_effects;
    bool has_unknown_order;
    bool reports_arguments;    /* the observer sets it: see its `argument_set` */
    struct facts_cache *facts; /* see model_follow_closely() */

    ARRAY(struct cl_completion) completions;
    ARRAY(uint64_t) ended;
};

static inline bool cl_model_is_observed(const struct cl_model *model)
{
    return model->observer.context;
}

/* model.c */

/* The call brings order that the model cannot follow. */
void cl_note_unknown_order(struct cl_model *model, struct call_mark call);

/* objects.c */

/* A zeroed object of `size` bytes with one reference. It takes the handle from any older object. */
void *cl_object_create(struct cl_model *model, const struct call *call, enum object_kind kind,
                       uint64_t handle, size_t size);
void cl_object_release(struct cl_model *model, struct cl_object *object);
/* Undoes `holds++`. Accepts NULL. */
void cl_object_drop(struct cl_model *model, struct cl_object *object);
void cl_objects_free(struct cl_model *model);
const char *cl_memory_noun(enum cl_memory_kind kind, enum cl_allocation_type allocation);

static inline void *cl_object_find(const struct cl_model *model, enum object_kind kind,
                                   uint64_t handle)
{
    struct cl_object *object = map_get(&model->objects, handle);
    return object && object->kind == kind ? object : NULL;
}

/* memory.c */

/* The owner of an entry in model->svm or model->host_pointers. */
static inline struct cl_memory *cl_memory_at(struct range_node *addresses)
{
    return RANGE_NODE_OWNER(addresses, struct cl_storage, addresses)->root;
}

void cl_memory_create(struct cl_model *model, const struct call *call);
/* Frees what it owns, and returns the parent that it held, or NULL. */
struct cl_object *cl_memory_clear(struct cl_model *model, struct cl_memory *memory);
void cl_svm_free(struct cl_model *model, struct cl_memory *allocation);
void cl_mapping_create(struct cl_model *model, const struct call *call,
                       const struct cl_thread *thread);
void cl_mapping_destroy(struct cl_model *model, struct cl_mapping *mapping);

static inline bool cl_map_flags_write(uint64_t flags)
{
    return flags & (CL_MAP_WRITE | CL_MAP_WRITE_INVALIDATE_REGION);
}

/* allocations.c */

void cl_kernel_set_exec_info(struct cl_model *model, const struct call *call);
/* For a call that has set one of its arguments. */
void cl_kernel_find_pointers(const struct cl_model *model, struct cl_kernel *kernel,
                             const struct call *call);
/* Gives a clone all that the original reaches through pointers in data. */
void cl_kernel_copy_pointers(struct cl_kernel *clone, const struct cl_kernel *original);
/* At the entry of a call that frees an allocation. */
void cl_allocation_free(struct cl_model *model, const struct call *call);

/* lifetimes.c */

/* Takes the argument's object as it is now. */
void cl_kernel_follow_lifetime(const struct cl_model *model, struct cl_kernel *kernel,
                               size_t index);
void cl_lifetime_end(const struct cl_model *model, struct cl_memory *memory);
/* Accepts NULL. */
void cl_lifetime_drop(struct cl_lifetime *lifetime);

/* contents.c */

/* Notes which bytes the command defines. */
void cl_contents_apply(struct cl_model *model, const struct cl_command *command);

/* programs.c */

void cl_program_create(struct cl_model *model, const struct call *call);
void cl_link_enter(struct cl_model *model, const struct call *call);
/* For clLinkProgram's return and for its callback, which may use the program first. */
void cl_link_create(struct cl_model *model, const struct call *call, uint64_t link,
                    uint64_t handle);
void cl_program_build(struct cl_model *model, const struct call *call);
void cl_program_clear(struct cl_model *model, struct cl_program *program);
void cl_kernels_create(struct cl_model *model, const struct call *call);
void cl_kernel_set_argument(struct cl_model *model, const struct call *call);
struct cl_object *cl_kernel_clear(struct cl_kernel *kernel);

/* command.c */

extern const struct cl_shape *const cl_shapes[FUNCTION_COUNT + 1];

static inline bool cl_call_is_enqueue(const struct call *call)
{
    return cl_shapes[call_id(call)] != NULL;
}

/* Fills in model->command, which must not be staged. */
void cl_command_decode(struct cl_model *model, const struct call *call);

/* queues.c */

void cl_queue_create(struct cl_model *model, const struct call *call);
void cl_queue_set_property(struct cl_model *model, const struct call *call);
void cl_enqueue_enter(struct cl_model *model, const struct call *call);
void cl_enqueue_return(struct cl_model *model, const struct call *call);
/* Makes the working clock that of the command. */
void cl_command_begin(struct cl_model *model);
/* Lets the staged command take effect. */
void cl_command_submit(struct cl_model *model);

/* waits.c */

/* Whether an enqueue made a command, or a wait ended: either may report that a command failed. */
static inline bool cl_call_took_effect(const struct call *call)
{
    return !call->error || call->error == CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST;
}

static inline struct cl_thread *cl_model_thread(struct cl_model *model, uint32_t thread)
{
    while (model->threads.count <= thread)
        ARRAY_PUSH(&model->threads, (struct cl_thread){0});
    return &model->threads.items[thread];
}

/* `thread` is NULL for a user event. */
void cl_event_create(struct cl_model *model, const struct call *call, uint64_t handle,
                     const struct cl_thread *thread);
void cl_event_join(struct cl_model *model, const struct cl_event *event);
struct cl_object *cl_event_clear(struct cl_model *model, struct cl_event *event);
void cl_user_event_set(struct cl_model *model, const struct call *call);
void cl_event_polled(struct cl_model *model, const struct call *call);
/* The thread starts to wait for the working clock. */
void cl_wait_begin(struct cl_model *model, const struct call *call);
/* The host has seen the working clock complete. */
void cl_wait_succeed(struct cl_model *model, bool only_polled);
void cl_wait_enter(struct cl_model *model, const struct call *call);
void cl_wait_return(struct cl_model *model, const struct call *call);
/* A callback for this call will show that the working clock is complete. */
void cl_callback_expect(struct cl_model *model, struct call_mark call);
void cl_callback_request(struct cl_model *model, const struct call *call);
/* A root is deleted, and its callback runs, only when the commands on its storage are complete. */
void cl_callback_expect_deletion(struct cl_model *model, const struct cl_storage *storage);
void cl_callback_cancel(struct cl_model *model, uint64_t call);
void cl_callback_begin(struct cl_model *model, const struct call *call);
void cl_waits_free(struct cl_model *model);
