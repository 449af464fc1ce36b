/* The table of handles, and the lifetime of objects. */
#include "model/cl/state.h"

struct cl_object *cl_model_object(const struct cl_model *model, uint64_t handle)
{
    return map_get(&model->objects, handle);
}

struct cl_queue *cl_model_queue(const struct cl_model *model, uint64_t handle)
{
    return cl_object_find(model, OBJECT_cl_queue, handle);
}

struct cl_memory *cl_model_memory(const struct cl_model *model, uint64_t handle)
{
    return cl_object_find(model, OBJECT_cl_mem, handle);
}

struct cl_kernel *cl_model_kernel(const struct cl_model *model, uint64_t handle)
{
    return cl_object_find(model, OBJECT_cl_kernel, handle);
}

struct cl_program *cl_model_program(const struct cl_model *model, uint64_t handle)
{
    return cl_object_find(model, OBJECT_cl_program, handle);
}

const char *cl_memory_noun(enum cl_memory_kind kind, enum cl_allocation_type allocation)
{
    static const char *const nouns[] = {
        [CL_KIND_BUFFER] = "buffer",
        [CL_KIND_SUB_BUFFER] = "sub-buffer",
        [CL_KIND_IMAGE] = "image",
        [CL_KIND_PIPE] = "pipe",
    };
    return kind == CL_KIND_SVM ? cl_allocation_traits[allocation].noun : nouns[kind];
}

const char *cl_object_noun(const struct cl_object *object)
{
    const struct cl_memory *memory = (const struct cl_memory *)object;
    if (object->kind == OBJECT_cl_mem)
        return cl_memory_noun(memory->kind, memory->allocation);
    return object_names[object->kind] + strlen("cl_");
}

/* Frees what the object owns, and returns the object that it held, or NULL. */
static struct cl_object *clear(struct cl_model *model, struct cl_object *object)
{
    switch (object->kind) {
    case OBJECT_cl_queue:
        cl_timeline_free(&model->order, &((struct cl_queue *)object)->timeline);
        return NULL;
    case OBJECT_cl_mem:
        return cl_memory_clear(model, (struct cl_memory *)object);
    case OBJECT_cl_program:
        cl_program_clear(model, (struct cl_program *)object);
        return NULL;
    case OBJECT_cl_kernel:
        return cl_kernel_clear((struct cl_kernel *)object);
    case OBJECT_cl_event:
        return cl_event_clear(model, (struct cl_event *)object);
    default:
        return NULL;
    }
}

static void destroy_if_unused(struct cl_model *model, struct cl_object *object)
{
    while (object && !object->references && !object->holds) {
        if (map_get(&model->objects, object->handle) == object)
            map_remove(&model->objects, object->handle);
        struct cl_object *held = clear(model, object);
        free(object);
        if (held)
            held->holds--;
        object = held;
    }
}

static void drop_all_references(struct cl_model *model, struct cl_object *object)
{
    object->references = 0;
    destroy_if_unused(model, object);
}

void *cl_object_create(struct cl_model *model, const struct call *call, enum object_kind kind,
                       uint64_t handle, size_t size)
{
    struct cl_object *object = memory_zeroed(size);
    *object = (struct cl_object){
        .kind = kind,
        .handle = handle,
        .number = ++model->numbers[kind],
        .created = call_mark(call),
        .references = 1,
    };
    struct cl_object *older = handle ? map_put(&model->objects, handle, object) : NULL;
    if (older)
        drop_all_references(model, older);
    return object;
}

void cl_object_release(struct cl_model *model, struct cl_object *object)
{
    if (object->references) {
        object->references--;
        destroy_if_unused(model, object);
    }
}

void cl_object_drop(struct cl_model *model, struct cl_object *object)
{
    if (object) {
        object->holds--;
        destroy_if_unused(model, object);
    }
}

void cl_objects_free(struct cl_model *model)
{
    struct map objects = model->objects;
    model->objects = (struct map){0};
    MAP_FOREACH (entry, &objects)
        ((struct cl_object *)entry->value)->holds++;
    MAP_FOREACH (entry, &objects) {
        ((struct cl_object *)entry->value)->holds--;
        drop_all_references(model, entry->value);
    }
    map_free(&objects, NULL);
    while (range_tree_any(&model->svm))
        cl_svm_free(model, cl_memory_at(range_tree_any(&model->svm)));
}
