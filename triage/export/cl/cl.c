/* What OpenCL adds to the printing of a call. */
#include <CL/cl.h>

#include "model/cl/pending.h"
#include "triage/export/exporter.h"

static enum type channel_type(const struct image *image)
{
    struct layout *layout = layout_of_image(image);
    enum type type = layout_type(layout);
    layout_destroy(layout);
    return type;
}

struct data export_cl_subject(struct exporter *exporter)
{
    const struct call *call = exporter->call;
    const struct cl_memory *memory = cl_call_subject(exporter->model.cl, call);
    if (cl_call_takes_host_memory(call)) {
        const struct object_info *info = object_next_info(exporter);
        return (struct data){.type = info->type, info->name, "data"};
    }
    if (call_has(call, ARG_binaries))
        return (struct data){.type = TYPE_U8, .noun = "binary"};
    if (!memory)
        return (struct data){.noun = "data"};
    const struct object_info *info = object_info_of(exporter, OBJECT_cl_mem, memory->object.handle);
    struct image image = storage_of_cl_memory(memory).image;
    enum type type = image.width ? channel_type(&image) : info->type;
    return (struct data){.type = data_type(type, call_arg(call, ARG_offset)), info->name, "data"};
}

void export_cl_leave_out(struct exporter *exporter, struct host_region *host)
{
    const struct call *call = exporter->call;
    const struct cl_memory *memory = cl_call_subject(exporter->model.cl, call);
    uint64_t size = region_size(&host->region);
    exporter->script.paragraph_is_due = true;
    if (!memory || size > MAX_EAGER_PAYLOAD)
        return;
    struct cl_accesses accesses = cl_model_accesses(exporter->model.cl, call);
    for (size_t i = 0; i < accesses.count; i++) {
        if (accesses.items[i].memory == memory && region_size(&accesses.items[i].stored) == size)
            writes_find_unwritten(cl_memory_writes(memory), &accesses.items[i].stored,
                                  &host->undefined);
    }
}

bool export_cl_finish_queues(struct exporter *exporter, const char *comment)
{
    size_t kept = 0;
    bool is_any_held = false;
    ARRAY_FOREACH (made, &exporter->cl.queues) {
        const struct cl_queue *queue = cl_model_queue(exporter->model.cl, made->name);
        if (!queue || !queue->object.references || queue->object.created.number != made->call) {
            exporter->cl.has_released_queue = true;
            continue;
        }
        exporter->cl.queues.items[kept++] = *made;
        if (cl_queue_is_held(queue))
            is_any_held = true;
        else
            EMIT("CHECK(clFinish(%s));%s", object_code(exporter, OBJECT_cl_queue, made->name),
                 comment);
    }
    exporter->cl.queues.count = kept;
    return !is_any_held && !exporter->cl.has_released_queue;
}

void export_watch_deletion(struct exporter *exporter, uint64_t memory, uint64_t origin)
{
    const struct object *object = object_find(exporter, OBJECT_cl_mem, memory);
    if (!object)
        return;
    struct variable *deleted = export_variable(exporter, "_Atomic int *", NULL, "deleted");
    map_put(&exporter->cl.deletions, origin, deleted);
    EMIT("%s = watch_deletion(%s);", deleted->ref, object->variable->ref);
    exporter->script.statements.items[exporter->script.statements.count - 1].is_optional = true;
}

/* A driver may put a deletion off, so the program waits for it only where nothing else will do. */
void export_await_deletion(struct exporter *exporter, uint64_t origin)
{
    const struct variable *deleted = map_get(&exporter->cl.deletions, origin);
    if (!export_cl_finish_queues(exporter, " /* a callback told of this */") && deleted)
        EMIT("await_deletion(%s);", deleted->ref);
}

static void pass_structures(struct exporter *exporter)
{
    const struct argument *format = lowered_argument(exporter->lowered, ARG_image_format);
    const struct argument *region = lowered_argument(exporter->lowered, ARG_buffer_create_info);
    if (format && format->kind == ARGUMENT_ELEMENTS) {
        const char *words[2];
        for (size_t i = 0; i < LENGTH_OF(words); i++)
            words[i] = literal_argument(&exporter->script, FN_clCreateImage, ARG_image_format,
                                        elements_at(argument_elements(format), i));
        export_pass(exporter, ARG_image_format,
                    TEXT("&(cl_image_format){%s, %s}", words[0], words[1]));
    }
    if (region && region->kind == ARGUMENT_ELEMENTS)
        export_pass(exporter, ARG_buffer_create_info,
                    TEXT("&(cl_buffer_region){%s, %s}",
                         NUMBER(type_load(TYPE_U64, region->data, 0)),
                         NUMBER(type_load(TYPE_U64, region->data, 1))));
}

static void pass_pitches(struct exporter *exporter, struct host_array *array)
{
    const struct cl_memory *image = cl_call_subject(exporter->model.cl, exporter->call);
    export_pass(exporter, ARG_image_row_pitch, TEXT("&%s", array->row_pitch->ref));
    export_pass(exporter, ARG_image_slice_pitch, TEXT("&%s", array->slice_pitch->ref));
    if (image && image->image.type == CL_MEM_OBJECT_IMAGE1D_ARRAY)
        array->row_pitch = array->slice_pitch;
}

void export_cl_call(struct exporter *exporter)
{
    const struct lowered_call *call = exporter->lowered;
    if (!exporter->cl.status) {
        exporter->cl.status = export_variable(exporter, "cl_int", NULL, "status");
        EMIT("open_device(argc > 1 ? atoi(argv[1]) : 0, argc > 2 ? atoi(argv[2]) : 0);");
    }
    if (exporter->call->function->flags & (FUNCTION_EXPANDED | FUNCTION_IMPLIED) &&
        !export_admit_command_buffer_call(exporter))
        return;
    if (call->function->id == FN_clCreateCommandQueue && !call->made)
        ARRAY_PUSH(&exporter->cl.queues,
                   (struct made_queue){exporter->call->result, exporter->call->number});
    if (call->maps && call->maps->has_own_pitches)
        pass_pitches(exporter, call->maps->user);
    pass_structures(exporter);
    if (!export_cl_program_call(exporter))
        export_statement(exporter, lowered_argument(call, ARG_image_format) ? "image" : NULL);
}
