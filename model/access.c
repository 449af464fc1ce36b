#include "model/access.h"

#include <inttypes.h>

#include "model/cl/geometry.h"
#include "model/cl/state.h"
#include "model/gl/objects/executable.h"
#include "model/gl/objects/objects.h"
#include "model/gl/objects/textures.h"

enum api storage_api(const struct storage *storage)
{
    return storage->id & CL_IDENTITY ? API_CL : API_GL;
}

char *storage_name(const struct storage *storage)
{
    if (storage->label)
        return memory_printf("%s %" PRIu64 " \"%s\"", storage->noun, storage->number,
                             storage->label);
    return memory_printf("%s %" PRIu64, storage->noun, storage->number);
}

static struct storage storage_of_gl_object(const struct gl_object *object,
                                           const struct gl_storage *root)
{
    return (struct storage){gl_storage_id(root, object), root->id, gl_kind_name(object->kind),
                            object->name, .label = object->label};
}

struct storage storage_of_gl_buffer(const struct gl_buffer *buffer)
{
    struct storage storage = storage_of_gl_object(&buffer->object, buffer->storage);
    storage.region = region_linear(buffer->size);
    return storage;
}

static struct storage storage_of_gl_level(const struct gl_texture *texture, uint32_t level,
                                          struct gl_level shape)
{
    struct storage storage = storage_of_gl_object(&texture->object, texture->storage);
    storage.level = texture->first_level + level;
    storage.image = image_of_gl_format(shape.format);
    storage.image.width = shape.width;
    storage.image.height = shape.height;
    storage.image.depth = shape.depth;
    uint64_t row = image_pixel_size(&storage.image) * shape.width;
    uint64_t slice = row * shape.height;
    storage.region =
        (struct region){texture->first_layer * slice, row, shape.height, shape.depth, row, slice};
    return storage;
}

struct storage storage_of_gl_texture(const struct gl_texture *texture, uint32_t level)
{
    return storage_of_gl_level(texture, level, gl_texture_level(texture, level));
}

struct region storage_box_region(const struct storage *storage, struct gl_box box)
{
    const struct region *level = &storage->region;
    uint64_t pixel = image_pixel_size(&storage->image);
    if ((uint64_t)box.x + box.width > storage->image.width ||
        (uint64_t)box.y + box.height > storage->image.height ||
        (uint64_t)box.z + box.depth > storage->image.depth)
        return (struct region){0};
    return (struct region){
        level->skip + box.z * level->slice_pitch + box.y * level->row_pitch + box.x * pixel,
        box.width * pixel,
        box.height,
        box.depth,
        level->row_pitch,
        level->slice_pitch,
    };
}

/* The model does not know yet what the call defines. A buffer texture goes by its buffer's name. */
static struct storage storage_of_gl_access(const struct gl_access *access, const struct call *call)
{
    bool discards = access->flags & GL_ACCESS_DISCARDS;
    if (access->buffer) {
        struct storage storage = storage_of_gl_buffer(access->buffer);
        if (discards && call_has(call, ARG_data))
            storage.region = region_linear(call_arg(call, ARG_size));
        return storage;
    }
    const struct gl_texture *texture = (const struct gl_texture *)access->object;
    uint32_t level = __builtin_ctz(access->levels) - texture->first_level;
    if (!discards || !call_has(call, ARG_internalformat))
        return storage_of_gl_texture(texture, level);
    struct gl_box box = gl_call_box(call, texture);
    uint32_t depth = texture->target == GL_TEXTURE_CUBE_MAP ? 6 : box.depth;
    return storage_of_gl_level(
        texture, level,
        (struct gl_level){box.width, box.height, depth, call_arg(call, ARG_internalformat)});
}

/* Whatever is drawn has been interpolated, and a mipmap filtered. */
static bool is_inexact(const struct gl_access *access)
{
    if (!access->resource)
        return access->path == GL_PATH_FRAMEBUFFER || access->path == GL_PATH_FEEDBACK ||
               access->path == GL_PATH_MIPMAP;
    const Pb__SourceFacts *facts =
        access->resource->executable->stages[__builtin_ctz(GL_COMPUTE_SHADER_BIT)].facts;
    return !facts || !facts->exact;
}

static struct access from_gl(const struct gl_access *access, struct facts_cache *cache,
                             const struct call *call)
{
    static const char *const paths[GL_PATH_COUNT] = {
        [GL_PATH_VERTEX] = "vertex data",        [GL_PATH_ELEMENT] = "indices",
        [GL_PATH_UNIFORM] = "uniform block",     [GL_PATH_FETCH] = "sampler",
        [GL_PATH_IMAGE] = "image unit",          [GL_PATH_COMMAND] = "commands",
        [GL_PATH_PIXEL_BUFFER] = "pixel buffer", [GL_PATH_FRAMEBUFFER] = "attachment",
        [GL_PATH_FEEDBACK] = "feedback",         [GL_PATH_COUNTER] = "atomic counter",
        [GL_PATH_STORAGE] = "storage block",     [GL_PATH_QUERY] = "query result",
    };
    struct gl_resource *resource = access->resource;
    unsigned flags = access->flags;
    if (resource && cache)
        flags &= gl_flags_of_uses(gl_resource_usage(resource, cache)->uses);
    return (struct access){
        .storage = storage_of_gl_access(access, call),
        .mode = (flags & GL_ACCESS_READS ? ACCESS_READS : 0) |
                (flags & GL_ACCESS_WRITES ? ACCESS_WRITES : 0) |
                (flags & GL_ACCESS_WHOLE ? ACCESS_WHOLE : 0) |
                (flags & GL_ACCESS_DISCARDS ? ACCESS_DISCARDS : 0) |
                (flags & GL_ACCESS_MAPS ? ACCESS_MAPS : 0),
        .range = access->range,
        .levels = access->buffer ? 0 : access->levels,
        .path = paths[access->path],
        .binding = resource ? (int64_t)resource->binding : -1,
        .name = resource ? resource->name : NULL,
        .inexact = is_inexact(access),
        .gl = access,
    };
}

struct storage storage_of_cl_memory(const struct cl_memory *memory)
{
    struct storage storage = {
        .id = memory->object.created.number | CL_IDENTITY,
        .root = memory->root->object.created.number | CL_IDENTITY,
        .noun = cl_object_noun(&memory->object),
        .number = memory->object.number,
        .region = cl_memory_region(memory),
    };
    if (memory->kind == CL_KIND_IMAGE) {
        const struct cl_image *image = &memory->image;
        storage.image = (struct image){API_CL,           image->channel_order, image->channel_type,
                                       image->extent[0], image->extent[1],     image->extent[2]};
        storage.region = cl_image_region(image);
        storage.region.skip = memory->offset;
    }
    return storage;
}

const Pb__Resource *kernel_argument_facts(struct model *model, struct facts_cache *cache,
                                          const struct call *call, uint32_t argument)
{
    const struct cl_kernel *kernel = cl_model_kernel(model->cl, call_arg(call, ARG_kernel));
    if (!kernel || !cache)
        return NULL;
    return cl_routine_facts(cache, kernel->routine, argument);
}

struct layout *kernel_argument_layout(const struct model *model, const struct call *call,
                                      const Pb__Resource *facts)
{
    const struct cl_kernel *kernel = cl_model_kernel(model->cl, call_arg(call, ARG_kernel));
    struct layout *layout = layout_of_argument(facts);
    if (layout)
        layout->origin =
            layout_printf(layout, "argument %s of kernel %s", facts->name, kernel->routine->name);
    return layout;
}

static struct access from_cl(const struct cl_access *access, struct model *model,
                             struct facts_cache *cache, const struct call *call)
{
    struct access neutral = {
        .storage = storage_of_cl_memory(access->memory),
        .mode = (access->mode & CL_ACCESS_READS ? ACCESS_READS : 0) |
                (access->mode & CL_ACCESS_WRITES ? ACCESS_WRITES : 0),
        .range = {access->stored.skip, region_extent(&access->stored)},
        .binding = -1,
        .cl = access,
    };
    enum cl_role role = model->cl->command.role;
    if (role == CL_ROLE_MAP || role == CL_ROLE_UNMAP)
        neutral.mode |= ACCESS_MAPS;
    else if (role == CL_ROLE_TRANSFER && region_is_packed(&access->stored))
        neutral.mode |= ACCESS_WHOLE;
    if (access->argument == CL_NO_ARGUMENT)
        return neutral;
    neutral.path = "argument";
    neutral.binding = access->argument;
    const Pb__Resource *facts = kernel_argument_facts(model, cache, call, access->argument);
    const struct cl_kernel *kernel = cl_model_kernel(model->cl, call_arg(call, ARG_kernel));
    neutral.inexact = !facts || !kernel->routine->facts->exact;
    if (facts) {
        /* A kernel does what it does, whatever the object's flags allow. */
        neutral.name = facts->name;
        neutral.mode = (facts->certain ? ~0U : neutral.mode) &
                       ((facts->uses & (USE_READ | USE_ATOMIC) ? ACCESS_READS : 0) |
                        (facts->uses & (USE_WRITE | USE_ATOMIC) ? ACCESS_WRITES : 0));
    }
    return neutral;
}

void accesses_collect(access_array *accesses, struct model *model, struct facts_cache *cache,
                      const struct call *call)
{
    accesses->count = 0;
    if (call->inserted || (call->phase & CALL_RETURNS && call->error))
        return;
    if (call->function->api == API_CL) {
        struct cl_accesses own = cl_model_accesses(model->cl, call);
        for (size_t i = 0; i < own.count; i++)
            ARRAY_PUSH(accesses, from_cl(&own.items[i], model, cache, call));
    } else {
        const gl_access_array *own = gl_model_accesses(model->gl, call);
        ARRAY_FOREACH (access, own)
            ARRAY_PUSH(accesses, from_gl(access, cache, call));
    }
}
