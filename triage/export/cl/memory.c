/* The calls that make, map, read and write buffers, images and SVM. */
#include <inttypes.h>
#include <sys/param.h>

#include "model/cl/geometry.h"
#include "model/cl/pending.h"
#include "replay/cl/policy.h"
#include "triage/export/cl/host.h"

enum { PAGE = 4096 };

static enum type channel_type(const struct image *image)
{
    struct layout *layout = layout_of_image(image);
    enum type type = layout_type(layout);
    layout_destroy(layout);
    return type;
}

/* The name and type of what a command moves. */
static struct object_info contents_of(struct exporter *exporter, const struct cl_memory *memory)
{
    if (!memory)
        return (struct object_info){.type = TYPE_U8};
    struct object_info info = *object_info_of(exporter, OBJECT_cl_mem, memory->object.handle);
    struct image image = storage_of_cl_memory(memory).image;
    info.type = data_type(image.width ? channel_type(&image) : info.type,
                          call_arg(exporter->call, ARG_offset));
    return info;
}

static void leave_out_undefined(struct exporter *exporter, struct host_array *host,
                                const struct cl_memory *memory)
{
    const struct call *call = exporter->call;
    if (!memory || exporter->is_first_pass)
        return;
    uint64_t size = region_size(&host->region);
    if (size > MAX_EAGER_PAYLOAD)
        return;
    struct cl_accesses accesses = cl_model_accesses(exporter->model.cl, call);
    for (size_t i = 0; i < accesses.count; i++) {
        if (accesses.items[i].memory == memory && region_size(&accesses.items[i].stored) == size)
            writes_find_unwritten(cl_memory_writes(memory), &accesses.items[i].stored,
                                  &host->undefined);
    }
}

static void pass_target(struct exporter *exporter, enum arg_key key, struct region region)
{
    const struct call *call = exporter->call;
    const struct cl_memory *memory = cl_call_subject(exporter->model.cl, call);
    struct object_info contents = contents_of(exporter, memory);
    struct host_array *host =
        host_open(exporter, call_arg(call, key), region, data_type(contents.type, region.row_size),
                  contents.name, "result");
    host->is_pending = true;
    host_add(exporter, host, call_arg(call, key), 0);
    leave_out_undefined(exporter, host, memory);
    export_pass(exporter, key, host_array_pointer(exporter, host));
    exporter->script.paragraph_is_due = true;
}

static void pass_source(struct exporter *exporter, enum arg_key key, struct region region)
{
    const struct call *call = exporter->call;
    struct range range = range_at(call_arg(call, key), region_extent(&region));
    const struct host_array *read = host_find(exporter, range, true);
    struct object_info contents = contents_of(exporter, cl_call_subject(exporter->model.cl, call));
    if (!read)
        export_pass_upload(
            exporter, key, region,
            (struct data){.type = contents.type, contents.name, "data", !cl_call_blocks(call)});
    else if (range_covers(host_addresses(read), range) &&
             region_size(&read->region) == region_extent(&read->region))
        export_pass(exporter, key, host_pointer(exporter, read, range));
    else
        export_refuse(exporter, "call %" PRIu64 " has yet to fill a part of what it writes",
                      read->area.origin);
}

static void pass_side(struct exporter *exporter, enum arg_key key, struct region region,
                      void (*pass)(struct exporter *, enum arg_key, struct region))
{
    uint64_t address = key ? call_arg(exporter->call, key) : 0;
    if (address && call_id(exporter->call) == FN_clEnqueueSVMMemcpy &&
        cl_model_svm(exporter->model.cl, address))
        export_pass(exporter, key, host_svm_pointer(exporter, address));
    else if (address)
        pass(exporter, key, region);
}

static struct region host_region(struct exporter *exporter)
{
    struct region region = region_linear(0);
    if (!cl_model_host_region(exporter->model.cl, exporter->call, &region) &&
        call_arg_or(exporter->call, ARG_size, 1))
        export_refuse(exporter, "the trace does not say how much memory it uses");
    return region;
}

static struct variable *pass_pitch(struct exporter *exporter, enum arg_key key, const char *noun)
{
    struct variable *pitch = export_variable(exporter, "size_t", NULL, noun);
    export_pass(exporter, key, TEXT("&%s", pitch->ref));
    return pitch;
}

static void emit_map(struct exporter *exporter)
{
    const struct call *call = exporter->call;
    const struct cl_memory *memory = cl_call_subject(exporter->model.cl, call);
    struct object_info contents = contents_of(exporter, memory);
    bool is_image = call_id(call) == FN_clEnqueueMapImage;
    struct region region = call->phase & CALL_RETURNS ? host_region(exporter) : region_linear(0);
    struct host_array *host =
        host_array_map(exporter, region, is_image ? TYPE_U8 : contents.type, contents.name);
    host->type = contents.type;
    if (is_image && memory) {
        host->row_pitch = pass_pitch(exporter, ARG_image_row_pitch, "row_pitch");
        host->slice_pitch = pass_pitch(exporter, ARG_image_slice_pitch, "slice_pitch");
        if (memory->image.type == CL_MEM_OBJECT_IMAGE1D_ARRAY)
            host->row_pitch = host->slice_pitch;
    }
    host->is_pending = true;
    host_add(exporter, host, call->result, memory ? memory->root->object.created.number : 0);
    leave_out_undefined(exporter, host, memory);
    export_with_status(exporter, host->variable, export_invocation(exporter));
}

static void pass_mapping(struct exporter *exporter)
{
    const struct cl_mapping *mapping = cl_model_unmapped(exporter->model.cl, exporter->call);
    struct cl_area *area =
        mapping ? cl_area_of_call(&exporter->cl.areas, mapping->call.number) : NULL;
    if (!area) {
        export_refuse(exporter, "the trace lacks the call that mapped its memory");
        return;
    }
    export_pass(exporter, ARG_mapped_ptr, ((struct host_array *)area)->variable->ref);
    host_remove(exporter, area);
}

static const char *constant_or_number(struct exporter *exporter, uint64_t word)
{
    return literal_argument(&exporter->script, FN_clCreateImage, ARG_image_format, (uint32_t)word);
}

static uint64_t image_parent(const struct call *call)
{
    return elements_at(call_elements(call, ARG_image_desc),
                       offsetof(cl_image_desc, buffer) / sizeof(uint64_t));
}

static void pass_image_shape(struct exporter *exporter)
{
    static const char *const sizes[] = {"width",      "height",    "depth",
                                        "array_size", "row_pitch", "slice_pitch"};
    struct elements format = call_elements(exporter->call, ARG_image_format);
    struct elements words = call_elements(exporter->call, ARG_image_desc);
    export_pass(exporter, ARG_image_format,
                TEXT("&(cl_image_format){%s, %s}",
                     constant_or_number(exporter, elements_at(format, 0)),
                     constant_or_number(exporter, elements_at(format, 1))));
    const char *fields =
        TEXT(".image_type = %s", constant_or_number(exporter, elements_at(words, 0)));
    for (size_t i = 0; i < LENGTH_OF(sizes); i++) {
        if (elements_at(words, i + 1))
            fields =
                TEXT("%s, .image_%s = %s", fields, sizes[i], NUMBER(elements_at(words, i + 1)));
    }
    uint64_t parent = image_parent(exporter->call);
    if (parent)
        fields = TEXT("%s, .buffer = %s", fields, object_code(exporter, OBJECT_cl_mem, parent));
    export_pass(exporter, ARG_image_desc, TEXT("&(cl_image_desc){%s}", fields));
}

static void pass_host_memory(struct exporter *exporter, const struct object_info *info)
{
    const struct call *call = exporter->call;
    uint64_t address = call_arg(call, ARG_host_ptr);
    struct region region = host_region(exporter);
    struct host_array *host =
        host_open(exporter, address, region, data_type(info->type, address | region.row_size),
                  info->name, "memory");
    if (host->variable->last_use != SIZE_MAX) {
        host->variable->is_placed = true;
        host->variable->page_offset = address % PAGE;
    }
    host_add(exporter, host, address, call->number);
    struct payload *contents =
        call_payload(call, PAYLOAD_UPLOAD, function_param_index(call->function, ARG_host_ptr));
    if (contents && contents->size == region_size(&region) && contents->offset == 0)
        host_array_write(exporter, host, contents);
    else if (!cl_model_svm(exporter->model.cl, address))
        export_refuse(exporter, "the trace lacks the contents of its memory");
    export_pass(exporter, ARG_host_ptr, host_array_pointer(exporter, host));
}

/* Returns the flag that makes the driver copy the zeros. */
static uint64_t pass_zeros(struct exporter *exporter, const struct object_info *info)
{
    struct region region = host_region(exporter);
    uint64_t size = region_extent(&region);
    export_pass(exporter, ARG_host_ptr,
                data_zeros(exporter, size, data_type(info->type, size))->ref);
    return CL_MEM_COPY_HOST_PTR;
}

static void emit_creation(struct exporter *exporter)
{
    const struct call *call = exporter->call;
    uint64_t flags = call_arg(call, ARG_flags) & CL_STANDARD_MEM_FLAGS;
    bool is_image = call_has(call, ARG_image_format);
    if (elements_at(call_elements(call, ARG_properties), 0))
        export_refuse(exporter, "its properties belong to an extension that cannot be recorded");
    if (is_image)
        pass_image_shape(exporter);
    const struct object *made =
        object_create(exporter, OBJECT_cl_mem, call->result, is_image ? "image" : NULL);
    if (call_arg(call, ARG_host_ptr) && flags & CL_MEM_USE_HOST_PTR)
        pass_host_memory(exporter, made->info);
    else if (call_arg(call, ARG_host_ptr))
        export_pass_upload(exporter, ARG_host_ptr, host_region(exporter),
                           (struct data){.type = made->info->type, made->info->name, "data"});
    else if (exporter->zeroes_new_storage && !image_parent(call))
        flags |= pass_zeros(exporter, made->info);
    export_pass(exporter, ARG_flags,
                literal_argument(&exporter->script, FN_clCreateBuffer, ARG_flags, flags));
    export_with_status(exporter, made->variable, export_invocation(exporter));
}

static void emit_svm_allocation(struct exporter *exporter)
{
    const struct call *call = exporter->call;
    struct host_array *host =
        host_array_map(exporter, region_linear(call_arg(call, ARG_size)), TYPE_U32, "svm");
    host_add(exporter, host, call->result, call->number);
    exporter->cl.has_fine_svm |= (call_arg(call, ARG_flags) & CL_MEM_SVM_FINE_GRAIN_BUFFER) != 0;
    EMIT("%s = %s;\nREQUIRE(%s);", host->variable->ref, export_invocation(exporter),
         host->variable->ref);
}

static void pass_svm(struct exporter *exporter)
{
    const struct call *call = exporter->call;
    if (call_arg(call, ARG_pfn_free_func))
        export_refuse(exporter, "a callback frees its memory; send the trace instead");
    static const enum arg_key keys[] = {ARG_svm_ptr, ARG_svm_pointer, ARG_arg_value};
    for (size_t i = 0; i < LENGTH_OF(keys); i++)
        export_pass(exporter, keys[i], host_svm_pointer(exporter, call_arg(call, keys[i])));
    struct elements list = call_elements(call, ARG_svm_pointers);
    const char *pointers = "";
    for (size_t i = 0; i < list.count; i++)
        pointers = TEXT("%s%s%s", pointers, i ? ", " : "",
                        host_svm_pointer(exporter, elements_at(list, i)));
    if (list.count)
        export_pass(exporter, ARG_svm_pointers,
                    TEXT("(%svoid *[]){%s}", call_has(call, ARG_sizes) ? "const " : "", pointers));
}

static void share_fine_grained(struct exporter *exporter)
{
    struct cl_accesses accesses = cl_model_accesses(exporter->model.cl, exporter->call);
    for (size_t i = 0; i < accesses.count; i++) {
        struct host_array *host =
            map_get(&exporter->host_arrays, cl_fine_grained_origin(&accesses.items[i]));
        if (host)
            host_array_share(exporter, host);
    }
}

static void prepare_command(struct exporter *exporter)
{
    const struct call *call = exporter->call;
    if (exporter->cl.has_fine_svm && call->function->flags & FUNCTION_WORK)
        share_fine_grained(exporter);
    struct cl_host_args args = cl_host_args(call);
    if (args.source || args.target) {
        struct region region = host_region(exporter);
        pass_side(exporter, args.source, region, pass_source);
        pass_side(exporter, args.target, region, pass_target);
    }
    if (call_id(call) == FN_clEnqueueSVMMap) {
        struct host_array *host = host_open(exporter, call_arg(call, ARG_svm_ptr),
                                            host_region(exporter), TYPE_U32, NULL, "result");
        leave_out_undefined(exporter, host, cl_call_subject(exporter->model.cl, call));
    }
    pass_svm(exporter);
}

static void pass_fill_color(struct exporter *exporter)
{
    struct elements recorded = call_elements(exporter->call, ARG_fill_color);
    unsigned char color[sizeof(cl_float4)] = {0};
    if (recorded.count && recorded.count <= sizeof color)
        memcpy(color, recorded.data, recorded.count);
    export_pass(exporter, ARG_fill_color,
                data_pointer(exporter, (struct data){color, sizeof color, .noun = "color"}).code);
}

bool export_cl_memory_call(struct exporter *exporter)
{
    const struct call *call = exporter->call;
    if (cl_call_takes_host_memory(call)) {
        emit_creation(exporter);
        return true;
    }
    switch (call_id(call)) {
    case FN_clSVMAlloc:
        emit_svm_allocation(exporter);
        return true;
    case FN_clEnqueueMapBuffer:
    case FN_clEnqueueMapImage:
        emit_map(exporter);
        return true;
    case FN_clEnqueueUnmapMemObject:
        pass_mapping(exporter);
        return false;
    case FN_clEnqueueFillImage:
        pass_fill_color(exporter);
        return false;
    case FN_clCreateSubBuffer: {
        struct elements bytes = call_elements(call, ARG_buffer_create_info);
        struct elements words = {bytes.data, bytes.count / sizeof(size_t), TYPE_U64};
        export_pass(exporter, ARG_buffer_create_info,
                    TEXT("&(cl_buffer_region){%s, %s}", NUMBER(elements_at(words, 0)),
                         NUMBER(elements_at(words, 1))));
        return false;
    }
    default:
        prepare_command(exporter);
        return false;
    }
}

void export_cl_returned(struct exporter *exporter)
{
    PAYLOAD_FOREACH (payload, exporter->call) {
        const struct host_array *host = map_get(&exporter->host_arrays, payload->origin);
        if (host && payload->role == PAYLOAD_READBACK)
            host_array_reconcile(exporter, host, payload_range(payload));
    }
}
