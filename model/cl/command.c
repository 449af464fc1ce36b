/* What each enqueue asks for. */
#include <CL/cl.h>

#include "model/cl/geometry.h"
#include "model/cl/state.h"
#include "model/sharing/sharing.h"

/* The positions of arguments in each enqueue that has them, which saves a search by name. */
enum { QUEUE, KERNEL };

struct cl_shape {
    enum cl_role role;
    enum cl_placement placement; /* CL_AFTER_EARLIER counts only without a wait list */
    enum arg_key blocking;
    struct cl_place source;
    struct cl_place target;
};

#define RANGE(object, offset)               \
    {                                       \
        ARG_##object, ARG_##offset, 0, 0, 0 \
    }
#define PIXELS(object, origin)              \
    {                                       \
        ARG_##object, 0, ARG_##origin, 0, 0 \
    }
#define RECTANGLE(object, side)                                                                \
    {                                                                                          \
        ARG_##object, 0, ARG_##side##_origin, ARG_##side##_row_pitch, ARG_##side##_slice_pitch \
    }
#define SHAPE(function, ...)                   \
    [FN_##function] = &(const struct cl_shape) \
    {                                          \
        __VA_ARGS__                            \
    }
#define TRANSFER(function, ...) SHAPE(function, .role = CL_ROLE_TRANSFER, __VA_ARGS__)

const struct cl_shape *const cl_shapes[FUNCTION_COUNT + 1] = {
    TRANSFER(clEnqueueReadBuffer, .blocking = ARG_blocking_read, .source = RANGE(buffer, offset)),
    TRANSFER(clEnqueueReadBufferRect, .blocking = ARG_blocking_read,
             .source = RECTANGLE(buffer, buffer)),
    TRANSFER(clEnqueueReadImage, .blocking = ARG_blocking_read, .source = PIXELS(image, origin)),
    TRANSFER(clEnqueueWriteBuffer, .blocking = ARG_blocking_write, .target = RANGE(buffer, offset)),
    TRANSFER(clEnqueueWriteBufferRect, .blocking = ARG_blocking_write,
             .target = RECTANGLE(buffer, buffer)),
    TRANSFER(clEnqueueWriteImage, .blocking = ARG_blocking_write, .target = PIXELS(image, origin)),
    TRANSFER(clEnqueueFillBuffer, .target = RANGE(buffer, offset)),
    TRANSFER(clEnqueueFillImage, .target = PIXELS(image, origin)),
    TRANSFER(clEnqueueCopyBuffer, .source = RANGE(src_buffer, src_offset),
             .target = RANGE(dst_buffer, dst_offset)),
    TRANSFER(clEnqueueCopyBufferRect, .source = RECTANGLE(src_buffer, src),
             .target = RECTANGLE(dst_buffer, dst)),
    TRANSFER(clEnqueueCopyImage, .source = PIXELS(src_image, src_origin),
             .target = PIXELS(dst_image, dst_origin)),
    TRANSFER(clEnqueueCopyImageToBuffer, .source = PIXELS(src_image, src_origin),
             .target = RANGE(dst_buffer, dst_offset)),
    TRANSFER(clEnqueueCopyBufferToImage, .source = RANGE(src_buffer, src_offset),
             .target = PIXELS(dst_image, dst_origin)),
    TRANSFER(clEnqueueSVMMemcpy, .blocking = ARG_blocking_copy),
    SHAPE(clEnqueueSVMMemFill, .role = CL_ROLE_TRANSFER),
    SHAPE(clEnqueueMemsetINTEL, .role = CL_ROLE_TRANSFER),
    SHAPE(clEnqueueMapBuffer, .role = CL_ROLE_MAP, .blocking = ARG_blocking_map,
          .source = RANGE(buffer, offset)),
    SHAPE(clEnqueueMapImage, .role = CL_ROLE_MAP, .blocking = ARG_blocking_map,
          .source = PIXELS(image, origin)),
    SHAPE(clEnqueueSVMMap, .role = CL_ROLE_MAP, .blocking = ARG_blocking_map),
    SHAPE(clEnqueueUnmapMemObject, .role = CL_ROLE_UNMAP),
    SHAPE(clEnqueueSVMUnmap, .role = CL_ROLE_UNMAP),
    SHAPE(clEnqueueMigrateMemObjects, .role = CL_ROLE_MIGRATION),
    SHAPE(clEnqueueSVMMigrateMem, .role = CL_ROLE_MIGRATION),
    SHAPE(clEnqueueMigrateMemINTEL, .role = CL_ROLE_MIGRATION),
    SHAPE(clEnqueueMemAdviseINTEL, .role = CL_ROLE_NONE),
    SHAPE(clEnqueueSVMFree, .role = CL_ROLE_FREE),
    SHAPE(clEnqueueAcquireGLObjects, .role = CL_ROLE_ACQUIRE),
    SHAPE(clEnqueueReleaseGLObjects, .role = CL_ROLE_RELEASE),
    SHAPE(clEnqueueNDRangeKernel, .role = CL_ROLE_KERNEL),
    SHAPE(clEnqueueTask, .role = CL_ROLE_KERNEL),
    SHAPE(clEnqueueMarker, .placement = CL_AFTER_EARLIER),
    SHAPE(clEnqueueMarkerWithWaitList, .placement = CL_AFTER_EARLIER),
    SHAPE(clEnqueueBarrier, .placement = CL_AFTER_EARLIER | CL_BEFORE_LATER),
    SHAPE(clEnqueueBarrierWithWaitList, .placement = CL_AFTER_EARLIER | CL_BEFORE_LATER),
    SHAPE(clEnqueueWaitForEvents, .placement = CL_BEFORE_LATER),
};

static inline void add_access(struct cl_command *command, struct cl_memory *memory,
                              struct region stored, enum cl_access_mode mode, uint32_t argument)
{
    if (stored.row_size)
        ARRAY_PUSH(&command->accesses,
                   (struct cl_access){memory, stored, mode, .argument = argument});
}

static inline void add_whole(struct cl_command *command, struct cl_memory *memory,
                             enum cl_access_mode mode, uint32_t argument)
{
    if (memory)
        add_access(command, memory, cl_memory_region(memory), mode, argument);
}

/* The size of the image's side of a copy between a buffer and an image. */
static uint64_t pixel_bytes(const struct cl_model *model, const struct call *call,
                            const struct cl_shape *shape)
{
    const struct cl_place *place = shape->source.offset ? &shape->target : &shape->source;
    if (!place->origin)
        return 0;
    const struct cl_memory *image = cl_model_memory(model, call_arg(call, place->object));
    struct region stored;
    return image && cl_place_region(place, call, image, 0, &stored) ? region_size(&stored) : 0;
}

static void add_place(struct cl_model *model, const struct call *call, const struct cl_place *place,
                      enum cl_access_mode mode)
{
    if (!place->object)
        return;
    struct cl_memory *memory = cl_model_memory(model, call_arg(call, place->object));
    uint64_t size = place->offset ? pixel_bytes(model, call, cl_shapes[call_id(call)]) : 0;
    struct region stored;
    if (memory && cl_place_region(place, call, memory, size, &stored))
        add_access(&model->command, memory, stored, mode, CL_NO_ARGUMENT);
}

/* Memory behind a pointer, which is either in an SVM allocation or the host's own. */
static void add_pointer(struct cl_model *model, uint64_t address, struct region region,
                        enum cl_access_mode mode)
{
    struct cl_command *command = &model->command;
    struct cl_memory *allocation = cl_model_svm(model, address);
    region.skip = range_at(region.skip, address - (allocation ? allocation->host_address : 0)).end;
    if (allocation && region_extent(&region) <= allocation->size)
        add_access(command, allocation, region, mode, CL_NO_ARGUMENT);
    else if (!allocation && region.row_size && region_extent(&region) < UINT64_MAX)
        command->host[mode == CL_ACCESS_WRITES] =
            (struct cl_access){NULL, region, mode, .argument = CL_NO_ARGUMENT};
}

static void decode_transfer(struct cl_model *model, const struct call *call,
                            const struct cl_shape *shape)
{
    struct region host;
    if (call_has(call, ARG_svm_ptr)) {
        host = region_linear(call_arg(call, ARG_size));
        add_pointer(model, call_arg(call, ARG_svm_ptr), host, CL_ACCESS_WRITES);
        return;
    }
    add_place(model, call, &shape->source, CL_ACCESS_READS);
    if (shape->blocking && cl_model_host_region(model, call, &host)) {
        uint64_t pointer = call_arg(call, ARG_ptr);
        model->command.host_pointer = pointer;
        if (!shape->source.object)
            add_pointer(model, call_arg_or(call, ARG_src_ptr, pointer), host, CL_ACCESS_READS);
        if (!shape->target.object)
            add_pointer(model, call_arg_or(call, ARG_dst_ptr, pointer), host, CL_ACCESS_WRITES);
    }
    add_place(model, call, &shape->target, CL_ACCESS_WRITES);
}

static void decode_map(struct cl_model *model, const struct call *call,
                       const struct cl_shape *shape)
{
    uint64_t flags = call_arg_or(call, ARG_map_flags, call_arg(call, ARG_flags));
    enum cl_access_mode mode = flags & CL_MAP_WRITE_INVALIDATE_REGION ? 0 : CL_ACCESS_READS;
    model->command.map_flags = flags;
    add_place(model, call, &shape->source, mode);
    uint64_t address = call_arg(call, ARG_svm_ptr);
    if (cl_model_svm(model, address))
        add_pointer(model, address, region_linear(call_arg(call, ARG_size)), mode);
}

static void decode_unmap(struct cl_model *model, const struct call *call)
{
    struct cl_mapping *mapping = cl_model_unmapped(model, call);
    model->command.unmapped = mapping;
    if (!mapping)
        return;
    model->command.map_flags = mapping->flags;
    add_access(&model->command, mapping->memory, mapping->stored,
               cl_map_flags_write(mapping->flags) ? CL_ACCESS_WRITES : 0, CL_NO_ARGUMENT);
}

/* The objects and allocations that a migration or free lists. */
static void decode_lists(struct cl_model *model, const struct call *call, enum cl_access_mode mode)
{
    struct cl_command *command = &model->command;
    struct elements handles = call_elements(call, ARG_mem_objects);
    for (size_t i = 0; i < handles.count; i++)
        add_whole(command, cl_model_memory(model, elements_at(handles, i)), mode, CL_NO_ARGUMENT);

    struct elements addresses = call_elements(call, ARG_svm_pointers);
    struct elements sizes = call_elements(call, ARG_sizes);
    for (size_t i = 0; i < addresses.count; i++) {
        uint64_t address = elements_at(addresses, i);
        struct cl_memory *allocation = cl_model_svm(model, address);
        if (allocation && elements_at(sizes, i))
            add_pointer(model, address, region_linear(elements_at(sizes, i)), mode);
        else
            add_whole(command, allocation, mode, CL_NO_ARGUMENT);
    }
}

static void decode_migration(struct cl_model *model, const struct call *call)
{
    bool discards = call_arg(call, ARG_flags) & CL_MIGRATE_MEM_OBJECT_CONTENT_UNDEFINED;
    decode_lists(model, call, discards ? CL_ACCESS_WRITES : CL_ACCESS_READS);
    /* A migration of USM that keeps the contents is only a hint, and needs no order. */
    uint64_t address = call_arg(call, ARG_svm_ptr);
    if (discards && cl_model_svm(model, address))
        add_pointer(model, address, region_linear(call_arg(call, ARG_size)), CL_ACCESS_WRITES);
}

/* Every other use must come after the acquire and before the release, so both count as writes. */
static void decode_handover(struct cl_model *model, const struct call *call)
{
    struct cl_command *command = &model->command;
    bool acquires = command->role == CL_ROLE_ACQUIRE;
    struct elements handles = call_elements(call, ARG_mem_objects);
    for (size_t i = 0; i < handles.count; i++) {
        const struct cl_memory *memory = cl_model_memory(model, elements_at(handles, i));
        const struct share *share = memory ? memory->storage->share : NULL;
        if (share && !(acquires && share->is_acquired))
            add_whole(command, share->memory, CL_ACCESS_WRITES | (acquires ? 0 : CL_ACCESS_READS),
                      CL_NO_ARGUMENT);
    }
}

static void add_unnamed(struct cl_command *command, struct cl_memory *memory)
{
    ARRAY_PUSH(&command->accesses, (struct cl_access){memory, cl_memory_region(memory),
                                                      CL_ACCESS_READS | CL_ACCESS_WRITES,
                                                      CL_NO_ARGUMENT, .is_unnamed = true});
}

static inline void add_argument(struct cl_command *command, struct cl_memory *memory,
                                uint32_t argument)
{
    if (!memory)
        return;
    enum cl_access_mode mode = (memory->flags & CL_MEM_WRITE_ONLY ? 0 : CL_ACCESS_READS) |
                               (memory->flags & CL_MEM_READ_ONLY ? 0 : CL_ACCESS_WRITES);
    bool only_reads =
        argument < CL_KNOWN_PARAMETERS && command->routine->read_only_arguments >> argument & 1;
    add_whole(command, memory, only_reads ? mode & CL_ACCESS_READS : mode, argument);
    /* A pointer in data may lead back into the allocation, which needs no clSetKernelExecInfo. */
    if (only_reads && memory->allocation && mode & CL_ACCESS_WRITES &&
        !command->routine->keeps_to_arguments &&
        !(command->kernel->indirect_types >> memory->allocation & 1))
        add_unnamed(command, memory);
}

/* SYCL allows every kernel to reach all of USM, so the code decides where it can. */
static void add_indirect(struct cl_model *model, const struct cl_kernel *kernel)
{
    struct cl_command *command = &model->command;
    ARRAY_FOREACH (embedded, &kernel->embedded)
        add_argument(command, cl_model_pointee(model, embedded->pointer), CL_NO_ARGUMENT);
    for (size_t i = 0; i < LENGTH_OF(kernel->listed); i++) {
        ARRAY_FOREACH (pointer, &kernel->listed[i])
            add_argument(command, cl_model_pointee(model, *pointer), CL_NO_ARGUMENT);
    }
    if (!kernel->indirect_types || kernel->routine->keeps_to_arguments)
        return;
    RANGE_TREE_FOREACH (addresses, &model->svm, RANGE_ALL) {
        struct cl_memory *memory = cl_memory_at(addresses);
        if (kernel->indirect_types >> memory->allocation & 1)
            add_unnamed(command, memory);
    }
}

static uint64_t count_work_items(const struct call *call)
{
    enum { WORK_DIM = 2, GLOBAL_WORK_SIZE = 4 };
    if (call_id(call) != FN_clEnqueueNDRangeKernel)
        return 1;
    const struct payload *sizes = call_payload(call, PAYLOAD_ARGUMENT, GLOBAL_WORK_SIZE);
    uint64_t count = call->args[GLOBAL_WORK_SIZE] || !call->args[WORK_DIM];
    for (size_t i = 0; sizes && i < sizes->size / sizeof(uint64_t); i++)
        count = multiply_add(count, type_load(TYPE_U64, sizes->data, i), 0);
    return count;
}

static void decode_kernel(struct cl_model *model, const struct call *call)
{
    struct cl_command *command = &model->command;
    const struct cl_kernel *kernel = cl_object_find(model, OBJECT_cl_kernel, call->args[KERNEL]);
    if (!kernel) {
        command->has_unknown_effects = true;
        return;
    }
    command->routine = kernel->routine;
    command->kernel = kernel;
    command->switches = kernel->switches;
    command->work_items = count_work_items(call);
    if (!command->work_items)
        return;
    ARRAY_FOREACH (argument, &kernel->arguments) {
        uint32_t index = (uint32_t)(argument - kernel->arguments.items);
        if (!argument->value || cl_routine_takes_number(kernel->routine, index))
            continue;
        struct cl_memory *memory = argument->is_svm
                                       ? cl_model_pointee(model, argument->value)
                                       : cl_object_find(model, OBJECT_cl_mem, argument->value);
        add_argument(command, memory, index);
    }
    add_indirect(model, kernel);
}

/* Searches from the end, where every enqueue has its events. */
static uint64_t trailing_arg(const struct call *call, enum arg_key key)
{
    for (int i = call->function->param_count; i-- > 0;) {
        if (call->function->params[i].key == key)
            return call->args[i];
    }
    return 0;
}

static void decode_waits(struct cl_model *model, const struct call *call)
{
    struct cl_command *command = &model->command;
    enum arg_key key =
        call_id(call) == FN_clEnqueueWaitForEvents ? ARG_event_list : ARG_event_wait_list;
    if (!trailing_arg(call, key))
        return;
    struct elements handles = call_elements(call, key);
    if (handles.count)
        command->placement &= ~CL_AFTER_EARLIER;
    for (size_t i = 0; i < handles.count; i++) {
        struct cl_event *event = cl_object_find(model, OBJECT_cl_event, elements_at(handles, i));
        if (event)
            ARRAY_PUSH(&command->waits, event);
        else
            command->has_unknown_order = true;
    }
}

static void reset(struct cl_command *command, const struct call *call, const struct cl_shape *shape)
{
    command->call = call_mark(call);
    command->thread = call->thread;
    command->role = shape->role;
    command->placement = shape->placement;
    command->has_host_memory = shape->blocking != 0;
    command->blocks = shape->blocking && call_arg(call, shape->blocking);
    command->has_event = trailing_arg(call, ARG_event) != 0;
    command->has_unknown_order = command->has_unknown_effects = false;
    command->waits.count = command->accesses.count = 0;
    command->host[0].mode = command->host[1].mode = 0;
    command->host_pointer = command->map_flags = 0;
    command->routine = NULL;
    command->unmapped = NULL;
}

void cl_command_decode(struct cl_model *model, const struct call *call)
{
    struct cl_command *command = &model->command;
    const struct cl_shape *shape = cl_shapes[call_id(call)];
    reset(command, call, shape);
    command->queue = cl_object_find(model, OBJECT_cl_queue, call->args[QUEUE]);
    decode_waits(model, call);
    switch (shape->role) {
    case CL_ROLE_NONE:
        break;
    case CL_ROLE_TRANSFER:
        decode_transfer(model, call, shape);
        break;
    case CL_ROLE_KERNEL:
        decode_kernel(model, call);
        break;
    case CL_ROLE_MAP:
        decode_map(model, call, shape);
        break;
    case CL_ROLE_UNMAP:
        decode_unmap(model, call);
        break;
    case CL_ROLE_MIGRATION:
        decode_migration(model, call);
        break;
    case CL_ROLE_ACQUIRE:
    case CL_ROLE_RELEASE:
        decode_handover(model, call);
        break;
    case CL_ROLE_FREE:
        command->frees_at_once = !call_arg(call, ARG_pfn_free_func);
        decode_lists(model, call, CL_ACCESS_WRITES);
        break;
    }
}
