/* The null driver's OpenCL. Each command is complete when it is enqueued. A memory object's bytes
 * are freed with its last reference. */
#include <CL/cl_ext.h>

#include "base/array.h"
#include "base/map.h"
#include "tests/fuzz/null/driver.h"

enum { ALIGNMENT_BITS = 1024, MAX_SIDE = 1 << 14 };

struct memory {
    uint64_t references;
    struct memory *parent;
    char *bytes;
    bool owns_bytes;
    uint64_t size;
    /* Of an image. The layers of an array come after its other dimensions. */
    uint64_t pixel, extent[3], pitches[2];
    bool is_1d_array;
};

static struct map memories; /* by handle */
static uint64_t last_handle;
static uint64_t result;

static uint64_t create_handle(void)
{
    return ++last_handle;
}

static struct memory *memory_of(const struct call *call, enum arg_key key)
{
    struct memory *memory = map_get(&memories, call_arg(call, key));
    return memory && memory->references ? memory : NULL;
}

static cl_int add_memory(struct memory memory)
{
    memory.references = 1;
    memory.owns_bytes = !memory.bytes;
    if (memory.owns_bytes)
        memory.bytes = memory_zeroed(memory.size);
    if (memory.parent)
        memory.parent->references++;
    map_put(&memories, result, memory_copy(&memory, sizeof memory));
    return CL_SUCCESS;
}

static void release(struct memory *memory)
{
    for (; memory && --memory->references == 0; memory = memory->parent) {
        if (memory->owns_bytes)
            free(memory->bytes);
    }
}

/* `shape` is in bytes, rows and slices. */
static void touch_rows(uint64_t start, const uint64_t shape[3], const uint64_t pitches[2],
                       bool writes)
{
    for (uint64_t row = 0; row < shape[1] * shape[2]; row++) {
        void *bytes =
            word_to_pointer(start + row / shape[1] * pitches[1] + row % shape[1] * pitches[0]);
        if (writes)
            null_write(bytes, shape[0]);
        else
            null_read(bytes, shape[0]);
    }
}

/* Fills in those that are zero. */
static bool settle_pitches(uint64_t pitches[2], const uint64_t shape[3])
{
    pitches[0] = pitches[0] ? pitches[0] : shape[0];
    pitches[1] = pitches[1] ? pitches[1] : pitches[0] * shape[1];
    return pitches[0] >= shape[0] && pitches[1] / shape[1] >= pitches[0];
}

static bool is_small(const uint64_t shape[3])
{
    for (size_t i = 0; i < 3; i++) {
        if (shape[i] - 1 >= NULL_MAX_SIZE)
            return false;
    }
    return shape[0] * shape[1] * shape[2] <= NULL_MAX_SIZE;
}

static cl_int create_storage(const struct call *call, struct memory memory, const uint64_t shape[3])
{
    uint64_t flags = call_arg(call, ARG_flags);
    uint64_t host = call_arg(call, ARG_host_ptr);
    if (!is_small(shape) || !(flags & (CL_MEM_USE_HOST_PTR | CL_MEM_COPY_HOST_PTR)) != !host ||
        (!host && (memory.pitches[0] || memory.pitches[1])) ||
        !settle_pitches(memory.pitches, shape))
        return CL_INVALID_VALUE;
    if (host)
        touch_rows(host, shape, memory.pitches, false);
    if (flags & CL_MEM_USE_HOST_PTR) {
        memory.bytes = word_to_pointer(host);
    } else {
        memory.pitches[0] = memory.pitches[1] = 0;
        settle_pitches(memory.pitches, shape);
    }
    memory.size = shape[0] * shape[1] * shape[2];
    return add_memory(memory);
}

/* Tables 16 and 17 of OpenCL 3.0, as far as every device has them. */
static uint64_t pixel_size(const cl_image_format *format)
{
    static const uint8_t channels[] = {1, 1, 2, 2, 0, 4, 4, 4, 1, 1}; /* from CL_R */
    static const uint8_t sizes[] = {1, 2, 1, 2, 0, 0, 0, 1,
                                    2, 4, 1, 2, 4, 2, 4}; /* from CL_SNORM_INT8 */
    uint32_t order = format ? format->image_channel_order - CL_R : UINT32_MAX;
    uint32_t type = format ? format->image_channel_data_type - CL_SNORM_INT8 : 0;
    return order < LENGTH_OF(channels) && type < LENGTH_OF(sizes) ? channels[order] * sizes[type]
                                                                  : 0;
}

static cl_int create_image(const struct call *call)
{
    const cl_image_desc *given = null_pointer(call, ARG_image_desc);
    cl_image_desc image = {
        call_has(call, ARG_image_depth) ? CL_MEM_OBJECT_IMAGE3D : CL_MEM_OBJECT_IMAGE2D,
        call_arg(call, ARG_image_width),
        call_arg(call, ARG_image_height),
        call_arg(call, ARG_image_depth),
        .image_row_pitch = call_arg(call, ARG_image_row_pitch),
        .image_slice_pitch = call_arg(call, ARG_image_slice_pitch),
    };
    image = given ? *given : image;
    struct memory memory = {
        .pixel = pixel_size(null_pointer(call, ARG_image_format)),
        .extent = {image.image_width, 1, 1},
        .pitches = {image.image_row_pitch, image.image_slice_pitch},
        .is_1d_array = image.image_type == CL_MEM_OBJECT_IMAGE1D_ARRAY,
    };
    if (image.image_type < CL_MEM_OBJECT_IMAGE2D ||
        image.image_type > CL_MEM_OBJECT_IMAGE1D_BUFFER || image.image_width > MAX_SIDE)
        return CL_INVALID_IMAGE_DESCRIPTOR;
    if (image.image_type <= CL_MEM_OBJECT_IMAGE2D_ARRAY)
        memory.extent[1] = image.image_height;
    if (image.image_type == CL_MEM_OBJECT_IMAGE3D)
        memory.extent[2] = image.image_depth;
    if (image.image_type == CL_MEM_OBJECT_IMAGE2D_ARRAY || memory.is_1d_array)
        memory.extent[2] = image.image_array_size;
    if (image.buffer)
        memory.pitches[0] = memory.pitches[1] = 0;
    return create_storage(
        call, memory,
        (uint64_t[]){memory.extent[0] * memory.pixel, memory.extent[1], memory.extent[2]});
}

static bool is_within(uint64_t offset, uint64_t size, uint64_t total)
{
    return size && offset <= total && size <= total - offset;
}

static cl_int create_sub_buffer(const struct call *call)
{
    struct memory *parent = memory_of(call, ARG_buffer);
    const cl_buffer_region *region = null_pointer(call, ARG_buffer_create_info);
    if (!parent || parent->pixel || parent->parent || !region ||
        region->origin % (ALIGNMENT_BITS / 8) ||
        !is_within(region->origin, region->size, parent->size))
        return CL_INVALID_VALUE;
    return add_memory((struct memory){
        .parent = parent, .bytes = parent->bytes + region->origin, .size = region->size});
}

static cl_int transfer_range(const struct call *call, bool writes)
{
    const struct memory *buffer = memory_of(call, ARG_buffer);
    uint64_t offset = call_arg(call, ARG_offset);
    uint64_t size = call_arg(call, ARG_size);
    if (!buffer || buffer->pixel || !is_within(offset, size, buffer->size) ||
        !call_arg_or(call, ARG_ptr, 1))
        return CL_INVALID_VALUE;
    null_read(buffer->bytes + offset, size);
    result = word_from_pointer(buffer->bytes + offset);
    if (call_has(call, ARG_ptr))
        touch_rows(call_arg(call, ARG_ptr), (uint64_t[]){size, 1, 1}, (uint64_t[]){0, 0}, writes);
    return CL_SUCCESS;
}

static cl_int transfer_rectangle(const struct call *call, bool writes)
{
    const struct memory *buffer = memory_of(call, ARG_buffer);
    const uint64_t *shape = null_pointer(call, ARG_region);
    const uint64_t *origin = null_pointer(call, ARG_host_origin);
    uint64_t pitches[] = {call_arg(call, ARG_host_row_pitch), call_arg(call, ARG_host_slice_pitch)};
    uint64_t host = call_arg(call, ARG_ptr);
    if (!buffer || !shape || !origin || !host || !is_small(shape) ||
        !settle_pitches(pitches, shape) || shape[0] * shape[1] * shape[2] > buffer->size)
        return CL_INVALID_VALUE;
    touch_rows(host + origin[0] + origin[1] * pitches[0] + origin[2] * pitches[1], shape, pitches,
               writes);
    return CL_SUCCESS;
}

static cl_int transfer_image(const struct call *call, bool writes)
{
    const struct memory *image = memory_of(call, ARG_image);
    const uint64_t *region = null_pointer(call, ARG_region);
    const uint64_t *origin = null_pointer(call, ARG_origin);
    if (!image || !image->pixel || !region || !origin)
        return CL_INVALID_VALUE;
    size_t y = image->is_1d_array ? 2 : 1;
    size_t z = 3 - y;
    if (!is_within(origin[0], region[0], image->extent[0]) ||
        !is_within(origin[y], region[y], image->extent[1]) ||
        !is_within(origin[z], region[z], image->extent[2]))
        return CL_INVALID_VALUE;
    if (call_id(call) == FN_clEnqueueMapImage) {
        result = word_from_pointer(image->bytes) + origin[0] * image->pixel +
                 origin[y] * image->pitches[0] + origin[z] * image->pitches[1];
        for (size_t i = 0; i < 2; i++) {
            size_t *pitch = null_pointer(call, i ? ARG_image_slice_pitch : ARG_image_row_pitch);
            if (!pitch && (!i || image->extent[2] > 1))
                return CL_INVALID_VALUE;
            if (pitch)
                *pitch = image->pitches[i];
        }
        return CL_SUCCESS;
    }
    uint64_t shape[] = {region[0] * image->pixel, region[y], region[z]};
    uint64_t pitches[] = {call->args[5], call->args[6]};
    if (!call_arg(call, ARG_ptr) || !settle_pitches(pitches, shape))
        return CL_INVALID_VALUE;
    touch_rows(call_arg(call, ARG_ptr), shape, pitches, writes);
    return CL_SUCCESS;
}

static cl_int touch_svm(const struct call *call)
{
    uint64_t size = call_arg(call, ARG_size);
    void *target = null_pointer(call, call_has(call, ARG_dst_ptr) ? ARG_dst_ptr : ARG_svm_ptr);
    if (!target || !call_arg_or(call, ARG_src_ptr, 1) || size > NULL_MAX_SIZE)
        return CL_INVALID_VALUE;
    if (call_has(call, ARG_src_ptr))
        null_read(null_pointer(call, ARG_src_ptr), size);
    null_write(target, size);
    return CL_SUCCESS;
}

static cl_int inform(const struct call *call)
{
    static const uint64_t numbers[][2] = {
        {CL_DEVICE_MAX_MEM_ALLOC_SIZE, NULL_MAX_SIZE},
        {CL_DEVICE_MEM_BASE_ADDR_ALIGN, ALIGNMENT_BITS},
        {CL_DEVICE_QUEUE_ON_HOST_PROPERTIES, UINT8_MAX},
        {CL_DEVICE_SVM_CAPABILITIES, UINT8_MAX},
        {CL_DEVICE_HOST_MEM_CAPABILITIES_INTEL, 0},
        {CL_EVENT_COMMAND_EXECUTION_STATUS, CL_COMPLETE},
    };
    uint64_t name = call_arg(call, ARG_param_name);
    uint64_t room = call_arg(call, ARG_param_value_size);
    void *output = null_pointer(call, ARG_param_value);
    uint64_t number = 1;
    for (size_t i = 0; i < LENGTH_OF(numbers); i++)
        number = numbers[i][0] == name ? numbers[i][1] : number;
    const char *text = name == CL_PLATFORM_NAME    ? "Portable Computing Language"
                       : name == CL_DEVICE_VERSION ? "OpenCL 3.0"
                                                   : NULL;
    size_t size = text ? strlen(text) + 1 : sizeof number;
    if (call_arg(call, ARG_param_value_size_ret))
        *(size_t *)null_pointer(call, ARG_param_value_size_ret) = size;
    if (output && name == CL_PROGRAM_BINARIES)
        null_write(*(void **)output, 1);
    else if (output)
        memcpy(memset(output, 0, room), text ? text : (void *)&number, size < room ? size : room);
    return CL_SUCCESS;
}

static void read_binaries(const struct call *call)
{
    void *const *binaries = null_pointer(call, ARG_binaries);
    const size_t *lengths = null_pointer(call, ARG_lengths);
    for (size_t i = 0; binaries && lengths && i < call_arg(call, ARG_num_devices); i++)
        null_read(binaries[i], binaries[i] ? lengths[i] : 0);
}

static cl_int count_reference(const struct call *call)
{
    struct memory *memory = memory_of(call, ARG_memobj);
    if (memory && call_id(call) == FN_clRetainMemObject)
        memory->references++;
    else
        release(memory);
    return memory ? CL_SUCCESS : CL_INVALID_MEM_OBJECT;
}

static cl_int obey(const struct call *call)
{
    bool writes_host = strstr(call->function->name, "Read");
    uint64_t size = call_arg(call, ARG_size);
    void **freed = null_pointer(call, ARG_svm_pointers);
    switch (call_id(call)) {
    case FN_clGetPlatformIDs:
    case FN_clGetDeviceIDs:
        null_write(word_to_pointer(call->args[call->function->param_count - 2]), sizeof(void *));
        return CL_SUCCESS;
    case FN_clCreateBuffer:
        return create_storage(call, (struct memory){0}, (uint64_t[]){size, 1, 1});
    case FN_clCreateImage:
    case FN_clCreateImage2D:
    case FN_clCreateImage3D:
        return create_image(call);
    case FN_clCreateSubBuffer:
        return create_sub_buffer(call);
    case FN_clRetainMemObject:
    case FN_clReleaseMemObject:
        return count_reference(call);
    case FN_clSetMemObjectDestructorCallback:
        ((void (*)(cl_mem, void *))null_pointer(call, ARG_pfn_notify))(
            NULL, null_pointer(call, ARG_user_data));
        return CL_SUCCESS;
    case FN_clEnqueueReadBuffer:
    case FN_clEnqueueWriteBuffer:
    case FN_clEnqueueMapBuffer:
        return transfer_range(call, writes_host);
    case FN_clEnqueueReadBufferRect:
    case FN_clEnqueueWriteBufferRect:
        return transfer_rectangle(call, writes_host);
    case FN_clEnqueueReadImage:
    case FN_clEnqueueWriteImage:
    case FN_clEnqueueMapImage:
        return transfer_image(call, writes_host);
    case FN_clEnqueueFillImage:
        null_read(null_pointer(call, ARG_fill_color),
                  call_arg(call, ARG_fill_color) ? sizeof(cl_float4) : 0);
        return CL_SUCCESS;
    case FN_clSVMAlloc:
        result = size - 1 < NULL_MAX_SIZE ? word_from_pointer(memory_zeroed(size)) : 0;
        return CL_SUCCESS;
    case FN_clSVMFree:
        free(null_pointer(call, ARG_svm_pointer));
        return CL_SUCCESS;
    case FN_clEnqueueSVMFree:
        for (size_t i = 0; freed && i < call_arg(call, ARG_num_svm_pointers); i++)
            free(freed[i]);
        return CL_SUCCESS;
    case FN_clEnqueueSVMMemcpy:
    case FN_clEnqueueSVMMemFill:
    case FN_clEnqueueSVMMap:
        return touch_svm(call);
    case FN_clCreateProgramWithBinary:
        read_binaries(call);
        return CL_SUCCESS;
    default:
        return call_has(call, ARG_param_value_size_ret) ? inform(call) : CL_SUCCESS;
    }
}

uint64_t null_cl(const struct call *call)
{
    /* It has no extensions. */
    if (call->function->flags & FUNCTION_LOOKS_UP)
        return 0;
    result = create_handle();
    cl_int error = null_touch_arguments(call, create_handle) ? obey(call) : CL_INVALID_VALUE;
    if (call_arg(call, ARG_errcode_ret))
        *(cl_int *)null_pointer(call, ARG_errcode_ret) = error;
    if (function_result(call->function)->group == GROUP_cl_error)
        return (uint64_t)error;
    return error ? 0 : result;
}
