#include "model/cl/geometry.h"

#include "model/cl/model.h"

enum { MAX_ROWS_COMPARED = 1 << 14 };

static const struct {
    uint32_t order;
    uint32_t channels;
} channel_orders[] = {
    {CL_R, 1},    {CL_A, 1},     {CL_INTENSITY, 1}, {CL_LUMINANCE, 1}, {CL_DEPTH, 1},
    {CL_RG, 2},   {CL_RA, 2},    {CL_Rx, 2},        {CL_RGB, 3},       {CL_RGx, 3},
    {CL_sRGB, 3}, {CL_RGBA, 4},  {CL_BGRA, 4},      {CL_ARGB, 4},      {CL_ABGR, 4},
    {CL_RGBx, 4}, {CL_sRGBA, 4}, {CL_sBGRA, 4},     {CL_sRGBx, 4},
};

static const struct {
    uint32_t type;
    uint32_t size;
    bool is_packed; /* the size is that of all channels together */
} channel_types[] = {
    {CL_SNORM_INT8, 1, false},        {CL_UNORM_INT8, 1, false},     {CL_SIGNED_INT8, 1, false},
    {CL_UNSIGNED_INT8, 1, false},     {CL_SNORM_INT16, 2, false},    {CL_UNORM_INT16, 2, false},
    {CL_SIGNED_INT16, 2, false},      {CL_UNSIGNED_INT16, 2, false}, {CL_HALF_FLOAT, 2, false},
    {CL_SIGNED_INT32, 4, false},      {CL_UNSIGNED_INT32, 4, false}, {CL_FLOAT, 4, false},
    {CL_UNORM_SHORT_565, 2, true},    {CL_UNORM_SHORT_555, 2, true}, {CL_UNORM_INT_101010, 4, true},
    {CL_UNORM_INT_101010_2, 4, true},
};

/* 0 for an unknown format. */
static uint32_t pixel_size_of(uint32_t channel_order, uint32_t channel_type)
{
    uint32_t channels = 0;
    for (size_t i = 0; i < LENGTH_OF(channel_orders); i++) {
        if (channel_orders[i].order == channel_order)
            channels = channel_orders[i].channels;
    }
    for (size_t i = 0; channels && i < LENGTH_OF(channel_types); i++) {
        if (channel_types[i].type == channel_type)
            return channel_types[i].size * (channel_types[i].is_packed ? 1 : channels);
    }
    return 0;
}

/* a * b + c, saturating. */
static uint64_t scaled(uint64_t a, uint64_t b, uint64_t c)
{
    uint64_t product = 0;
    return __builtin_mul_overflow(a, b, &product) ? UINT64_MAX : range_at(product, c).end;
}

static bool copy_structure(const struct call *call, enum arg_key key, void *structure, size_t size)
{
    const struct payload *payload =
        call_payload(call, PAYLOAD_ARGUMENT, function_param_index(call->function, key));
    if (!payload || payload->size < size)
        return false;
    memcpy(structure, payload->data, size);
    return true;
}

/* A box of `extent` elements at the start of memory with these pitches, of which 0 means packed. */
static struct region box(const uint64_t extent[3], uint64_t element_size, uint64_t row_pitch,
                         uint64_t slice_pitch)
{
    struct region region = {
        .row_size = scaled(extent[0], element_size, 0), .rows = extent[1], .slices = extent[2]};
    region.row_pitch = row_pitch ? row_pitch : region.row_size;
    region.slice_pitch = slice_pitch ? slice_pitch : scaled(region.row_pitch, region.rows, 0);
    return region;
}

/* The rows of a 1D array are its images, which lie a slice pitch apart. */
static struct region image_box(const struct cl_image *image, const uint64_t extent[3],
                               uint64_t row_pitch, uint64_t slice_pitch)
{
    if (image->type == CL_MEM_OBJECT_IMAGE1D_ARRAY)
        return box(extent, image->pixel_size, slice_pitch ? slice_pitch : row_pitch, 0);
    return box(extent, image->pixel_size, row_pitch, extent[2] > 1 ? slice_pitch : 0);
}

static bool rows_are_apart(const struct region *region)
{
    return region_size(region) > 0 && region_extent(region) < UINT64_MAX &&
           region->row_pitch >= region->row_size &&
           region->slice_pitch >= scaled(region->rows - 1, region->row_pitch, region->row_size);
}

bool cl_image_describe(const cl_image_format *format, const cl_image_desc *description,
                       struct cl_image *described)
{
    struct cl_image image = {
        .type = description->image_type,
        .channel_order = format->image_channel_order,
        .channel_type = format->image_channel_data_type,
        .pixel_size = pixel_size_of(format->image_channel_order, format->image_channel_data_type),
        .extent = {description->image_width, description->image_height, 1},
    };
    switch (image.type) {
    case CL_MEM_OBJECT_IMAGE1D:
    case CL_MEM_OBJECT_IMAGE1D_BUFFER:
        image.extent[1] = 1;
        break;
    case CL_MEM_OBJECT_IMAGE1D_ARRAY:
        image.extent[1] = description->image_array_size;
        break;
    case CL_MEM_OBJECT_IMAGE2D:
        break;
    case CL_MEM_OBJECT_IMAGE2D_ARRAY:
        image.extent[2] = description->image_array_size;
        break;
    case CL_MEM_OBJECT_IMAGE3D:
        image.extent[2] = description->image_depth;
        break;
    default:
        return false;
    }
    struct region whole = image_box(&image, image.extent, description->image_row_pitch,
                                    description->image_slice_pitch);
    image.row_pitch = whole.row_pitch;
    image.slice_pitch = whole.slice_pitch;
    *described = image;
    return true;
}

cl_image_desc cl_image_description(const struct cl_image *image)
{
    bool has_rows_as_layers = image->type == CL_MEM_OBJECT_IMAGE1D_ARRAY;
    return (cl_image_desc){image->type, image->extent[0], has_rows_as_layers ? 1 : image->extent[1],
                           image->type == CL_MEM_OBJECT_IMAGE3D ? image->extent[2] : 1,
                           .image_array_size = image->extent[has_rows_as_layers ? 1 : 2]};
}

bool cl_image_requested(const struct call *call, struct cl_image_request *request)
{
    cl_image_format format;
    cl_image_desc description = {
        .image_type =
            call_id(call) == FN_clCreateImage3D ? CL_MEM_OBJECT_IMAGE3D : CL_MEM_OBJECT_IMAGE2D,
        .image_width = call_arg(call, ARG_image_width),
        .image_height = call_arg(call, ARG_image_height),
        .image_depth = call_arg(call, ARG_image_depth),
        .image_row_pitch = call_arg(call, ARG_image_row_pitch),
        .image_slice_pitch = call_arg(call, ARG_image_slice_pitch),
    };
    if (!copy_structure(call, ARG_image_format, &format, sizeof format) ||
        (call_has(call, ARG_image_desc) &&
         !copy_structure(call, ARG_image_desc, &description, sizeof description)))
        return false;
    *request = (struct cl_image_request){
        .parent = word_from_pointer(description.buffer),
        .is_plain = description.num_mip_levels <= 1 && description.num_samples <= 1,
    };
    return cl_image_describe(&format, &description, &request->image);
}

struct region cl_image_region(const struct cl_image *image)
{
    return box(image->extent, image->pixel_size, image->row_pitch, image->slice_pitch);
}

static bool read_triple(const struct call *call, enum arg_key key, uint64_t triple[3])
{
    struct elements elements = call_elements(call, key);
    for (size_t i = 0; i < 3; i++)
        triple[i] = elements_at(elements, i);
    return elements.count >= 3;
}

static void move_to(struct region *region, const uint64_t origin[3], uint64_t element_size)
{
    uint64_t column = scaled(origin[0], element_size, 0);
    region->skip =
        scaled(origin[2], region->slice_pitch, scaled(origin[1], region->row_pitch, column));
}

static bool rectangle(const struct cl_place *place, const struct call *call, struct region *region)
{
    uint64_t origin[3];
    uint64_t extent[3];
    if (!read_triple(call, place->origin, origin) || !read_triple(call, ARG_region, extent))
        return false;
    *region = box(extent, 1, call_arg(call, place->row_pitch), call_arg(call, place->slice_pitch));
    move_to(region, origin, 1);
    return rows_are_apart(region);
}

static bool image_part(const struct cl_image *image, enum arg_key origin_key,
                       const struct call *call, struct region *region)
{
    uint64_t origin[3];
    uint64_t extent[3];
    if (!read_triple(call, origin_key, origin) || !read_triple(call, ARG_region, extent))
        return false;
    for (size_t i = 0; i < 3; i++) {
        if (range_at(origin[i], extent[i]).end > image->extent[i])
            return false;
    }
    *region = box(extent, image->pixel_size, image->row_pitch, image->slice_pitch);
    move_to(region, origin, image->pixel_size);
    return rows_are_apart(region);
}

bool cl_place_region(const struct cl_place *place, const struct call *call,
                     const struct cl_memory *memory, uint64_t size, struct region *region)
{
    bool wants_image = place->origin && !place->row_pitch;
    if (wants_image != (memory->kind == CL_KIND_IMAGE))
        return false;
    if (place->offset) {
        *region = region_linear(call_arg_or(call, ARG_size, size));
        region->skip = call_arg(call, place->offset);
    } else if (wants_image ? !image_part(&memory->image, place->origin, call, region)
                           : !rectangle(place, call, region)) {
        return false;
    }
    if (region->row_size == 0 || region_extent(region) > memory->size)
        return false;
    region->skip += memory->offset;
    return true;
}

static bool host_pixels(const struct cl_model *model, const struct call *call, uint64_t row_pitch,
                        uint64_t slice_pitch, struct region *region)
{
    const struct cl_memory *memory = cl_model_memory(model, call_arg(call, ARG_image));
    if (!memory || memory->kind != CL_KIND_IMAGE ||
        !image_part(&memory->image, ARG_origin, call, region))
        return false;
    uint64_t extent[3];
    read_triple(call, ARG_region, extent);
    *region = image_box(&memory->image, extent, row_pitch, slice_pitch);
    return rows_are_apart(region);
}

static bool fits_buffer(const struct cl_model *model, const struct call *call,
                        const struct cl_place *place)
{
    const struct cl_memory *memory = cl_model_memory(model, call_arg(call, ARG_buffer));
    struct region stored;
    return memory && cl_place_region(place, call, memory, 0, &stored);
}

bool cl_model_host_region(const struct cl_model *model, const struct call *call,
                          struct region *region)
{
    static const struct cl_place range = {.offset = ARG_offset};
    static const struct cl_place in_buffer = {.origin = ARG_buffer_origin,
                                              .row_pitch = ARG_buffer_row_pitch,
                                              .slice_pitch = ARG_buffer_slice_pitch};
    static const struct cl_place in_host = {.origin = ARG_host_origin,
                                            .row_pitch = ARG_host_row_pitch,
                                            .slice_pitch = ARG_host_slice_pitch};
    struct cl_image_request request;

    *region = region_linear(call_arg(call, ARG_size));
    switch (call_id(call)) {
    case FN_clCreateBuffer:
    case FN_clCreateBufferWithProperties:
    case FN_clSVMAlloc:
    case FN_clEnqueueSVMMap:
    case FN_clEnqueueSVMMemcpy:
        return rows_are_apart(region);
    case FN_clEnqueueReadBuffer:
    case FN_clEnqueueWriteBuffer:
    case FN_clEnqueueMapBuffer:
        return fits_buffer(model, call, &range);
    case FN_clEnqueueReadBufferRect:
    case FN_clEnqueueWriteBufferRect:
        return fits_buffer(model, call, &in_buffer) && rectangle(&in_host, call, region);
    case FN_clEnqueueReadImage:
        return host_pixels(model, call, call_arg(call, ARG_row_pitch),
                           call_arg(call, ARG_slice_pitch), region);
    case FN_clEnqueueWriteImage:
        return host_pixels(model, call, call_arg(call, ARG_input_row_pitch),
                           call_arg(call, ARG_input_slice_pitch), region);
    case FN_clEnqueueMapImage:
        return host_pixels(model, call, elements_at(call_elements(call, ARG_image_row_pitch), 0),
                           elements_at(call_elements(call, ARG_image_slice_pitch), 0), region);
    case FN_clCreateImage:
    case FN_clCreateImage2D:
    case FN_clCreateImage3D:
    case FN_clCreateImageWithProperties:
        if (!cl_image_requested(call, &request))
            return false;
        *region = cl_image_region(&request.image);
        return rows_are_apart(region);
    default:
        return false;
    }
}

static uint64_t at_most(uint64_t value, uint64_t limit)
{
    return value < limit ? value : limit;
}

/* Whether the last row that starts before the end of the range reaches into it. */
static bool touches(const struct region *region, struct range range)
{
    if (range.end <= region->skip)
        return false;
    uint64_t distance = range.end - 1 - region->skip;
    uint64_t slice = at_most(distance / region->slice_pitch, region->slices - 1);
    distance -= slice * region->slice_pitch;
    uint64_t row = at_most(distance / region->row_pitch, region->rows - 1);
    return region_row(region, slice * region->rows + row) + region->row_size > range.start;
}

bool cl_regions_overlap(const struct region *a, const struct region *b)
{
    if (!rows_are_apart(a) || !rows_are_apart(b))
        return false;
    if (a->rows * a->slices == 1 && b->rows * b->slices == 1)
        return a->skip < b->skip + b->row_size && b->skip < a->skip + a->row_size;
    bool a_is_simpler = a->rows * a->slices <= b->rows * b->slices;
    const struct region *simple = a_is_simpler ? a : b;
    const struct region *other = a_is_simpler ? b : a;
    uint64_t rows = at_most(simple->rows * simple->slices, MAX_ROWS_COMPARED);
    for (uint64_t row = 0; row < rows; row++) {
        if (touches(other, range_at(region_row(simple, row), simple->row_size)))
            return true;
    }
    return false;
}
