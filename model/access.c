#include "model/access.h"

#include <inttypes.h>

#include "model/cl/geometry.h"
#include "model/cl/state.h"
#include "model/gl/contents.h"
#include "model/gl/objects/executable.h"
#include "model/gl/objects/objects.h"
#include "model/sharing/sharing.h"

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
    storage.region =
        region_scaled(gl_level_region(texture, shape), image_pixel_size(&storage.image));
    return storage;
}

struct storage storage_of_gl_texture(const struct gl_texture *texture, uint32_t level)
{
    return storage_of_gl_level(texture, level, gl_texture_level(texture, level));
}

struct range_set storage_unwritten(const struct storage *storage, const struct writes *writes)
{
    bool counts_texels = storage->image.width && storage_api(storage) == API_GL;
    uint64_t size = counts_texels ? image_pixel_size(&storage->image) : 1;
    struct range_set bytes = {0};
    if (storage->level >= writes->level_count)
        return bytes;
    SPANS_FOREACH (span, &writes->unwritten[storage->level], RANGE_ALL)
        range_set_add(&bytes, (struct range){multiply_add(span->range.start, size, 0),
                                             multiply_add(span->range.end, size, 0)});
    return bytes;
}

/* The model does not know yet what the call defines. A buffer texture goes by its buffer's name. */
static void place_in_buffer(struct access *access, const struct gl_context *context,
                            const struct call *call)
{
    const struct gl_access *own = access->gl;
    struct gl_transfer pixels;
    access->storage = storage_of_gl_buffer(own->buffer);
    if (own->flags & GL_ACCESS_DISCARDS && call_has(call, ARG_data))
        access->storage.region = region_linear(call_arg(call, ARG_size));
    access->region = region_of_range(own->range);
    access->is_exact = own->path == GL_PATH_BUFFER_UPDATE;
    if (own->path == GL_PATH_PIXEL_BUFFER && gl_call_transfer(context, call, &pixels) &&
        pixels.sized) {
        pixels.region.skip = own->range.start;
        access->is_exact = region_extent(&pixels.region) == own->range.end;
        access->region = access->is_exact ? pixels.region : access->region;
    }
    if (access->mode & ACCESS_READS)
        access->unwritten = writes_count_unwritten(access->writes, 0, own->range);
}

static void place_in_texture(struct access *access, const struct call *call)
{
    const struct gl_access *own = access->gl;
    const struct gl_texture *texture = (const struct gl_texture *)own->object;
    uint32_t first = __builtin_ctz(own->levels);
    struct region texels;
    access->levels = own->levels;
    access->storage = storage_of_gl_level(texture, first - texture->first_level,
                                          gl_access_shape(call, own, first));
    access->is_exact = gl_access_texels(call, own, first, &texels);
    access->region = region_scaled(texels, image_pixel_size(&access->storage.image));
    for (uint64_t levels = own->levels & access->writes->unwritten_levels;
         levels && access->mode & ACCESS_READS;) {
        uint32_t level = gl_take_bit(&levels);
        gl_access_texels(call, own, level, &texels);
        access->unwritten += writes_count_unwritten(access->writes, level, region_range(&texels));
    }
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

static struct access from_gl(const struct gl_access *access, const struct model *model,
                             struct facts_cache *cache, const struct call *call)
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
    const struct gl_context *context = gl_model_current(model->gl, call->thread);
    unsigned flags = access->flags;
    if (resource && cache)
        flags &= gl_flags_of_uses(gl_resource_usage(resource, cache)->uses);
    struct access neutral = {
        .mode = (flags & GL_ACCESS_READS ? ACCESS_READS : 0) |
                (flags & GL_ACCESS_WRITES ? ACCESS_WRITES : 0) |
                (flags & GL_ACCESS_WHOLE ? ACCESS_WHOLE : 0) |
                (flags & GL_ACCESS_DISCARDS ? ACCESS_DISCARDS : 0) |
                (flags & GL_ACCESS_MAPS ? ACCESS_MAPS : 0),
        .range = access->range,
        .writes = access->storage->writes,
        .path = paths[access->path],
        .binding = resource ? (int64_t)resource->binding : -1,
        .name = resource ? resource->name : NULL,
        .inexact = is_inexact(access),
        .gl = access,
    };
    if (access->buffer)
        place_in_buffer(&neutral, context, call);
    else
        place_in_texture(&neutral, call);
    /* Such a clear touches each pixel, but may keep what it held. */
    if (access->path == GL_PATH_FRAMEBUFFER &&
        (context->switches.color_masks || context->renders_conditionally))
        neutral.mode &= ~ACCESS_WHOLE;
    neutral.root_size = region_extent(&neutral.storage.region);
    return neutral;
}

struct storage storage_of_cl_memory(const struct cl_memory *memory)
{
    struct storage storage = {
        .id = memory->object.created.number | CL_IDENTITY,
        .root = memory->root->object.created.number | CL_IDENTITY,
        .noun = cl_object_noun(&memory->object),
        .number = memory->object.number,
        .label = memory->storage->share ? memory->storage->share->label : NULL,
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
    enum cl_role role = model->cl->command.role;
    bool is_argument = access->argument != CL_NO_ARGUMENT;
    const Pb__Resource *facts =
        is_argument ? kernel_argument_facts(model, cache, call, access->argument) : NULL;
    enum cl_access_mode mode = cl_mode_with_facts(access->mode, facts);
    struct access neutral = {
        .storage = storage_of_cl_memory(access->memory),
        .mode = (mode & CL_ACCESS_READS ? ACCESS_READS : 0) |
                (mode & CL_ACCESS_WRITES ? ACCESS_WRITES : 0),
        .range = region_range(&access->stored),
        .region = access->stored,
        .is_exact = role == CL_ROLE_TRANSFER,
        .root_size = access->memory->root->size,
        .writes = cl_memory_writes(access->memory),
        .path = is_argument ? "argument" : NULL,
        .binding = is_argument ? (int64_t)access->argument : -1,
        .name = facts ? facts->name : NULL,
        .inexact = is_argument && (!facts || !model->cl->command.routine->facts->exact),
        .cl = access,
    };
    if (mode & CL_ACCESS_READS)
        neutral.unwritten = writes_count_unwritten(neutral.writes, 0, neutral.range);
    if (role == CL_ROLE_MAP || role == CL_ROLE_UNMAP)
        neutral.mode |= ACCESS_MAPS;
    else if (role == CL_ROLE_TRANSFER && region_is_packed(&access->stored))
        neutral.mode |= ACCESS_WHOLE;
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
        enum cl_role role = model->cl->command.role;
        for (size_t i = 0; i < own.count; i++) {
            if (cl_role_hands_over(role))
                share_add_accesses(accesses, &own.items[i], role);
            else
                ARRAY_PUSH(accesses, from_cl(&own.items[i], model, cache, call));
        }
    } else {
        const gl_access_array *own = gl_model_accesses(model->gl, call);
        ARRAY_FOREACH (access, own)
            ARRAY_PUSH(accesses, from_gl(access, model, cache, call));
    }
}
