/* Reads a whole memory object, on a queue that the program does not know. */
#include "driver/cl/contents.h"
#include "replay/cl/replay.h"

/* In rusticl 22.3, a clFinish that directly follows a clFlush does not wait. */
static void await_queue(const struct cl_replay *cl, cl_command_queue queue)
{
    cl_event marker;
    if (DRIVER(cl, clEnqueueMarker)(queue, &marker) == CL_SUCCESS)
        DRIVER(cl, clReleaseEvent)(marker);
    DRIVER(cl, clFinish)(queue);
}

static bool is_no_queue(void *cl, const void *recorded)
{
    return !cl_handle(cl, OBJECT_cl_queue, word_from_pointer(recorded));
}

void cl_drain(void *self)
{
    struct cl_replay *cl = self;
    map_remove_if(&cl->queues, is_no_queue, cl, NULL);
    /* A command may wait for one that its own queue has not submitted. */
    for (int pass = 0; pass < 2; pass++) {
        MAP_FOREACH (entry, &cl->queues) {
            const struct cl_queue *queue = cl_model_queue(cl->model, entry->key);
            void *actual = word_to_pointer(cl_handle(cl, OBJECT_cl_queue, entry->key)->actual);
            if (queue && pass == 0)
                DRIVER(cl, clFlush)(actual);
            else if (queue && !cl_queue_is_held(queue))
                await_queue(cl, actual);
        }
    }
}

cl_mem cl_actual_memory(const struct cl_replay *cl, const struct cl_memory *memory)
{
    const struct cl_handle *handle = cl_handle(cl, OBJECT_cl_mem, memory->object.handle);
    return handle && memory->kind != CL_KIND_SVM ? word_to_pointer(handle->actual) : NULL;
}

cl_context cl_context_of(const struct cl_replay *cl, cl_mem memory)
{
    cl_context context = NULL;
    DRIVER(cl, clGetMemObjectInfo)(memory, CL_MEM_CONTEXT, sizeof(cl_context), &context, NULL);
    return context;
}

static const struct cl_memory *find_memory(const struct cl_replay *cl, uint64_t origin)
{
    const struct cl_memory *memory =
        cl_model_memory(cl->model, word_from_pointer(map_get(&cl->memories, origin)));
    bool is_alive =
        memory && memory->object.created.number == origin && cl_actual_memory(cl, memory);
    return is_alive ? memory : NULL;
}

static void *find_entry(const void *cl, enum function_id id)
{
    return ((const struct cl_replay *)cl)->driver.entries[id];
}

/* A sub-buffer is read through its parent, since a stand-in may be stale. */
static cl_int read_memory(const struct cl_replay *cl, cl_command_queue queue,
                          const struct cl_memory *memory, size_t size, void *contents)
{
    bool is_image = memory->kind == CL_KIND_IMAGE;
    struct memory_place place = {cl_actual_memory(cl, is_image ? memory : memory->root),
                                 memory->root->flags, is_image ? memory->image.extent : NULL,
                                 memory->offset, size};
    return cl_driver_read((struct cl_finder){find_entry, cl}, queue, &place, contents);
}

static const char *capture_memory(const struct cl_replay *cl, struct invocation *invocation,
                                  struct capture_target target, const struct cl_memory *memory)
{
    struct region region = storage_of_cl_memory(memory).region;
    uint64_t size = region_size(&region);
    if (!size || memory->kind == CL_KIND_PIPE)
        return UNREADABLE_STORAGE;
    void *contents = invocation_alloc(invocation, size);
    cl_command_queue queue = DRIVER(cl, clCreateCommandQueue)(
        cl_context_of(cl, cl_actual_memory(cl, memory)), cl->driver.device, 0, NULL);
    bool has_read = contents && queue && !read_memory(cl, queue, memory, size, contents);
    if (queue)
        DRIVER(cl, clReleaseCommandQueue)(queue);
    if (has_read)
        invocation_capture(invocation, target, contents, size);
    return has_read ? NULL : UNREADABLE_STORAGE;
}

static cl_int read_allocation(const struct cl_replay *cl, cl_command_queue queue,
                              const struct host_region *host, void *contents)
{
    const struct host_memory *memory = host->user;
    size_t size = region_size(&host->region);
    if (host->allocation == ADDRESSES_BUFFERS) {
        const struct cl_handle *buffer = cl_handle(
            cl, OBJECT_cl_mem, word_from_pointer(map_get(&cl->memories, host->area.origin)));
        return buffer ? DRIVER(cl, clEnqueueReadBuffer)(queue, word_to_pointer(buffer->actual),
                                                        CL_TRUE, 0, size, contents, 0, NULL, NULL)
                      : CL_INVALID_MEM_OBJECT;
    }
    __typeof__(&clEnqueueSVMMemcpy) copy =
        cl->driver.entries[host->allocation == ADDRESSES_USM ? FN_clEnqueueMemcpyINTEL
                                                             : FN_clEnqueueSVMMemcpy];
    return copy(queue, CL_TRUE, contents, memory->base, size, 0, NULL, NULL);
}

/* An allocation does not tell its context, so this takes any queue that accepts it. */
static const char *capture_allocation(const struct cl_replay *cl, struct invocation *invocation,
                                      struct capture_target target, const struct host_region *host)
{
    /* The region outlasts the allocation while a command may still use it. */
    if (call_id(invocation->call) == FN_clEnqueueSVMFree || !cl_model_svm(cl->model, host->address))
        return "it is being freed";
    uint64_t size = region_size(&host->region);
    void *contents = invocation_alloc(invocation, size);
    MAP_FOREACH (entry, &cl->queues) {
        const struct cl_handle *handle = cl_handle(cl, OBJECT_cl_queue, entry->key);
        const struct cl_queue *queue = handle ? cl_model_queue(cl->model, entry->key) : NULL;
        if (!contents || !queue || cl_queue_is_held(queue) ||
            read_allocation(cl, word_to_pointer(handle->actual), host, contents))
            continue;
        invocation_capture(invocation, target, contents, size);
        return NULL;
    }
    return UNREADABLE_STORAGE;
}

const char *cl_capture(void *self, struct invocation *invocation, struct capture_target target)
{
    const struct cl_replay *cl = self;
    const struct cl_queue *queue =
        cl_model_queue(cl->model, call_arg(invocation->call, ARG_command_queue));
    if (queue && cl_queue_is_held(queue))
        return "the queue is waiting for a user event";
    uint64_t origin = target.storage ^ CL_IDENTITY;
    const struct host_region *host = replay_host_region(cl->replay, origin);
    if (host && host->allocation)
        return capture_allocation(cl, invocation, target, host);
    const struct cl_memory *memory = target.level ? NULL : find_memory(cl, origin);
    return memory ? capture_memory(cl, invocation, target, memory) : NO_SUCH_STORAGE;
}
