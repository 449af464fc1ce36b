/* OpenCL's part of a snapshot. It reads on queues of its own. */
#include <sys/param.h>

#include "driver/cl/contents.h"
#include "model/sharing/sharing.h"
#include "shim/cl/hooks.h"
#include "shim/last/gate.h"
#include "shim/last/snapshot.h"
#include "shim/session/session.h"

/* The model keeps a released queue for its events, but the driver may have freed it. */
static const struct cl_queue *usable_queue(uint64_t handle)
{
    const struct cl_queue *queue = cl_model_queue(session.model.cl, handle);
    return queue && queue->object.references ? queue : NULL;
}

/* No wait can reach the commands of a queue that the program has released. */
static bool has_orphaned_commands(const struct snapshot *snapshot)
{
    const struct cl_chain *chain;
    TAILQ_FOREACH (chain, &session.model.cl->order.used, link) {
        if (chain->queue_number && !usable_queue(chain->queue_handle) && chain->last.chain &&
            chain->last.position >= snapshot->recent_call && !cl_stamp_is_known(chain->last))
            return true;
    }
    return false;
}

static bool is_handing_over(const struct snapshot *snapshot)
{
    const struct sharing *sharing = session.model.cl->sharing;
    if (!sharing)
        return false;
    MAP_FOREACH (entry, &sharing->shares) {
        for (const struct share *share = entry->value; share; share = share->next) {
            if (share->handover.number && share->handover.number >= snapshot->recent_call &&
                (share->is_acquired || !cl_stamp_is_known(share->stamp)))
                return true;
        }
    }
    return false;
}

bool cl_snapshot_would_be_whole(const struct snapshot *snapshot)
{
    const struct cl_model *model = session.model.cl;
    RANGE_TREE_FOREACH (node, &model->mappings, RANGE_ALL) {
        const struct cl_mapping *mapping = RANGE_NODE_OWNER(node, struct cl_mapping, addresses);
        if (mapping->call.number >= snapshot->recent_call)
            return false;
    }
    return !cl_order_holds_any(&model->order) && !is_handing_over(snapshot);
}

static uint64_t last_command(void)
{
    uint64_t last = 0;
    const struct cl_chain *chain;
    TAILQ_FOREACH (chain, &session.model.cl->order.used, link)
        last = MAX(last, chain->queue_number ? chain->last.position : 0);
    return last;
}

struct marker {
    cl_command_queue queue;
    cl_event event;
    bool is_complete;
};

static void enqueue_marker(void *argument)
{
    struct marker *marker = argument;
    marker->is_complete = REAL(clEnqueueMarker)(marker->queue, &marker->event) != CL_SUCCESS;
    REAL(clFlush)(marker->queue);
}

static void poll_marker(void *argument)
{
    struct marker *marker = argument;
    cl_int status = CL_COMPLETE;
    REAL(clGetEventInfo)
    (marker->event, CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof status, &status, NULL);
    marker->is_complete = status <= CL_COMPLETE;
}

/* A poll is no point of synchronisation, as for what OpenGL shares. */
static void release_marker(void *argument)
{
    const struct marker *marker = argument;
    if (marker->is_complete)
        REAL(clWaitForEvents)(1, &marker->event);
    REAL(clReleaseEvent)(marker->event);
}

static cl_device_id device_of(cl_context context)
{
    size_t size = 0;
    REAL(clGetContextInfo)(context, CL_CONTEXT_DEVICES, 0, NULL, &size);
    cl_device_id *devices = memory_zeroed(size + sizeof(cl_device_id));
    REAL(clGetContextInfo)(context, CL_CONTEXT_DEVICES, size, devices, NULL);
    cl_device_id device = devices[0];
    free(devices);
    return device;
}

struct variables {
    cl_program program;
    size_t size;
};

static void ask_for_variables(void *argument)
{
    struct variables *variables = argument;
    cl_context context = NULL;
    REAL(clGetProgramInfo)
    (variables->program, CL_PROGRAM_CONTEXT, sizeof(cl_context), &context, NULL);
    REAL(clGetProgramBuildInfo)
    (variables->program, device_of(context), CL_PROGRAM_BUILD_GLOBAL_VARIABLE_TOTAL_SIZE,
     sizeof variables->size, &variables->size, NULL);
}

/* The program that a live handle keeps, or NULL. The model also keeps the released inputs of a
 * link, which the driver may have freed. */
static const struct cl_program *program_kept_by(uint64_t handle)
{
    const struct cl_program *program = cl_model_program(session.model.cl, handle);
    const struct cl_kernel *kernel = cl_model_kernel(session.model.cl, handle);
    if (kernel && kernel->routine)
        return kernel->routine->program;
    return program && program->object.references ? program : NULL;
}

/* No call can read them. */
static bool has_program_variables(void)
{
    const struct cl_model *model = session.model.cl;
    ARRAY(struct variables) programs = {0};
    MAP_FOREACH (entry, &model->objects) {
        const struct cl_program *program = program_kept_by(entry->key);
        if (program && cl_program_may_have_variables(program))
            ARRAY_PUSH(&programs,
                       (struct variables){.program = word_to_pointer(program->object.handle)});
    }
    bool has_any = false;
    for (size_t i = 0; i < programs.count && !has_any && !gate_is_spoilt(); i++) {
        gate_run(gate_threads(), ask_for_variables, &programs.items[i]);
        has_any = programs.items[i].size > 0;
    }
    ARRAY_FREE(&programs);
    return has_any;
}

bool cl_snapshot_drain(struct snapshot *snapshot)
{
    const struct cl_model *model = session.model.cl;
    ARRAY(struct marker) markers = {0};
    /* No callback may release a queue meanwhile. */
    bool is_drained = gate_lock();
    snapshot->drained_call = last_command();
    MAP_FOREACH (entry, &model->objects) {
        const struct cl_queue *queue = usable_queue(entry->key);
        if (queue && cl_queue_is_held(queue))
            ARRAY_PUSH(&snapshot->missing, "a command that waits for a user event");
        else if (queue && !handle_is_implied(entry->key))
            ARRAY_PUSH(&markers, (struct marker){.queue = word_to_pointer(entry->key)});
    }
    if (has_orphaned_commands(snapshot))
        ARRAY_PUSH(&snapshot->missing, "a command of a released queue");
    if (is_drained && has_program_variables())
        ARRAY_PUSH(&snapshot->missing, "a program-scope variable");
    ARRAY_FOREACH (marker, &markers) {
        is_drained = is_drained && !gate_is_spoilt();
        if (is_drained)
            gate_run(gate_threads(), enqueue_marker, marker);
    }
    gate_unlock();
    unsigned budget = SECONDS_FOR_COMMANDS * GATE_PAUSES_A_SECOND;
    ARRAY_FOREACH (marker, &markers) {
        while (is_drained && !marker->is_complete) {
            gate_run(gate_threads(), poll_marker, marker);
            is_drained = marker->is_complete || gate_pause(&budget);
        }
        if (marker->event)
            gate_run(gate_threads(), release_marker, marker);
    }
    ARRAY_FREE(&markers);
    return is_drained;
}

bool cl_snapshot_is_drained(const struct snapshot *snapshot)
{
    return last_command() <= snapshot->drained_call;
}

struct reading {
    struct snapshot *snapshot;
    cl_context context;
    struct memory_place place; /* its `memory` is an allocation's address */
    enum cl_allocation_type allocation;
    size_t extent[3];
    unsigned char *bytes; /* of the whole root */
    bool has_read;
};

static cl_command_queue own_queue(struct snapshot *snapshot, cl_context context)
{
    cl_command_queue queue = map_get(&snapshot->queues, word_from_pointer(context));
    if (!queue && (queue = REAL(clCreateCommandQueue)(context, device_of(context), 0, NULL)))
        map_put(&snapshot->queues, word_from_pointer(context), queue);
    return queue;
}

static __typeof__(&clEnqueueSVMMemcpy) find_copy(const struct reading *reading)
{
    if (!cl_allocation_traits[reading->allocation].is_usm)
        return REAL(clEnqueueSVMMemcpy);
    cl_platform_id platform = NULL;
    REAL(clGetDeviceInfo)
    (device_of(reading->context), CL_DEVICE_PLATFORM, sizeof(cl_platform_id), &platform, NULL);
    return REAL(clGetExtensionFunctionAddressForPlatform)(platform, "clEnqueueMemcpyINTEL");
}

static void *find_real(const void *unused, enum function_id id)
{
    (void)unused;
    return lookup_real(id);
}

static void read_from_driver(void *argument)
{
    struct reading *reading = argument;
    const struct memory_place *place = &reading->place;
    void *bytes = reading->bytes + place->offset;
    cl_command_queue queue = own_queue(reading->snapshot, reading->context);
    __typeof__(&clEnqueueSVMMemcpy) copy = reading->allocation ? find_copy(reading) : NULL;
    if (!queue || (reading->allocation && !copy))
        reading->has_read = false;
    else if (copy)
        reading->has_read = !copy(queue, CL_TRUE, bytes, (char *)place->memory + place->offset,
                                  place->size, 0, NULL, NULL);
    else
        reading->has_read =
            !cl_driver_read((struct cl_finder){.find = find_real}, queue, place, bytes);
}

/* No command may read what is mapped for writing, but the host may. Returns those bytes. */
static struct range_set read_mappings(const struct cl_memory *memory, struct reading *reading)
{
    struct range_set mapped = {0};
    RANGE_TREE_FOREACH (node, &memory->storage->mappings, RANGE_ALL) {
        const struct cl_mapping *mapping = RANGE_NODE_OWNER(node, struct cl_mapping, extent);
        struct range range = region_range(&mapping->stored);
        const void *address = word_to_pointer(mapping->address);
        if (mapping->flags == CL_MAP_READ)
            continue;
        reading->has_read &= mapping->memory->kind != CL_KIND_IMAGE && range.end <= memory->size &&
                             memory_is_surely_readable(address, range.end - range.start);
        if (reading->has_read)
            memcpy(reading->bytes + range.start, address, range.end - range.start);
        range_set_add(&mapped, range);
    }
    return mapped;
}

static void read_linear(const struct cl_memory *memory, struct reading *reading)
{
    struct range_set mapped = read_mappings(memory, reading);
    struct range whole = range_at(0, memory->size);
    PIECE_FOREACH (piece, whole) {
        if (range_set_cut(&mapped, &piece) || !reading->has_read || gate_is_spoilt())
            continue;
        reading->place.offset = piece.start;
        reading->place.size = piece.end - piece.start;
        gate_run(gate_threads(), read_from_driver, reading);
    }
    range_set_free(&mapped);
}

static void read_image(const struct cl_memory *memory, struct region region,
                       struct reading *reading)
{
    memcpy(reading->extent, memory->image.extent, sizeof reading->extent);
    struct range_set mapped = read_mappings(memory, reading);
    range_set_free(&mapped);
    unsigned char *stored = reading->bytes;
    reading->place.extent = reading->extent;
    reading->place.size = region_size(&region);
    reading->bytes = region_is_packed(&region) ? stored : malloc(reading->place.size);
    reading->has_read &= reading->bytes != NULL;
    if (reading->has_read)
        gate_run(gate_threads(), read_from_driver, reading);
    if (reading->bytes == stored)
        return;
    if (reading->has_read)
        region_scatter(&region, stored, 0, reading->place.size, reading->bytes);
    free(reading->bytes);
}

static const struct cl_memory *find_root(const struct kept_call *allocation)
{
    const struct cl_memory *memory =
        (cl_call_allocates(&allocation->call) ? cl_model_svm : cl_model_memory)(session.model.cl,
                                                                                allocation->handle);
    return memory && storage_of_cl_memory(memory).id == allocation->root ? memory : NULL;
}

/* A program may free a host pointer before it releases the object. */
static bool can_be_read(const struct cl_memory *memory)
{
    return memory->kind != CL_KIND_PIPE &&
           (memory->kind == CL_KIND_SVM || !memory->host_address ||
            memory_is_surely_readable(word_to_pointer(memory->host_address), memory->size));
}

void cl_snapshot_read(struct snapshot *snapshot, const struct kept_call *allocation,
                      struct root_snapshot *contents)
{
    const struct cl_memory *memory = find_root(allocation);
    const struct share *share = memory ? memory->storage->share : NULL;
    contents->is_acquired = share && share->is_acquired;
    if (!memory || (share && !share->is_acquired))
        return;
    struct storage storage = storage_of_cl_memory(memory);
    struct reading reading = {snapshot,
                              word_to_pointer(call_arg(&allocation->call, ARG_context)),
                              {word_to_pointer(memory->object.handle), .flags = memory->flags},
                              memory->allocation,
                              .has_read = can_be_read(memory)};
    reading.bytes = snapshot_begin_level(snapshot, contents, storage, cl_memory_writes(memory));
    if (!reading.bytes)
        return;
    if (memory->kind == CL_KIND_IMAGE)
        read_image(memory, storage.region, &reading);
    else
        read_linear(memory, &reading);
    struct level_snapshot *level = &contents->levels[0];
    if (reading.has_read && !gate_is_spoilt())
        cl_shared_rewind(memory, &level->bytes, &level->unwritten);
    snapshot_end_level(contents, 0, reading.has_read);
}

static void release_queues(void *queues)
{
    MAP_FOREACH (entry, (struct map *)queues)
        REAL(clReleaseCommandQueue)(entry->value);
}

void cl_snapshot_end(struct snapshot *snapshot)
{
    if (snapshot->queues.count)
        gate_run(gate_threads(), release_queues, &snapshot->queues);
    map_free(&snapshot->queues, NULL);
}
