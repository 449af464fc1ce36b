#include "model/gl/contents.h"

#include "model/gl/objects/executable.h"

static const struct gl_texture *texture_of(const struct gl_access *access)
{
    return (const struct gl_texture *)access->object;
}

static uint64_t layer_size(const struct gl_texture *texture, struct gl_level shape)
{
    bool has_rows = texture->target != GL_TEXTURE_1D_ARRAY;
    return (uint64_t)shape.width * (has_rows ? shape.height : 1);
}

struct region gl_level_region(const struct gl_texture *texture, struct gl_level shape)
{
    return (struct region){multiply_add(texture->first_layer, layer_size(texture, shape), 0),
                           shape.width,
                           shape.height,
                           shape.depth,
                           shape.width,
                           (uint64_t)shape.width * shape.height};
}

struct gl_level gl_access_shape(const struct call *call, const struct gl_access *access,
                                uint32_t level)
{
    const struct gl_texture *texture = texture_of(access);
    if (access->flags & GL_ACCESS_DISCARDS && call_has(call, ARG_internalformat))
        return gl_given_shape(call, texture);
    if (access->path == GL_PATH_MIPMAP)
        return gl_mipmap_shape(texture, texture->base_level, level - texture->first_level);
    return gl_texture_level(texture, level - texture->first_level);
}

bool gl_access_box(const struct call *call, const struct gl_access *access, struct gl_box *box)
{
    const struct gl_texture *texture = texture_of(access);
    if (access->path == GL_PATH_TEXTURE_UPDATE) {
        *box = gl_call_box(call, texture);
    } else if (access->path == GL_PATH_COPY_IMAGE) {
        *box = gl_copied_box(call, access->flags & GL_ACCESS_WRITES);
    } else if (access->path == GL_PATH_FRAMEBUFFER && call_has(call, ARG_x)) {
        uint32_t layer = (uint32_t)access->range.start - texture->first_layer;
        *box = (struct gl_box){.x = (uint32_t)call_arg(call, ARG_x),
                               .y = (uint32_t)call_arg(call, ARG_y),
                               .width = gl_extent(call, ARG_width),
                               .height = gl_extent(call, ARG_height),
                               .depth = 1};
        *(texture->target == GL_TEXTURE_1D_ARRAY ? &box->y : &box->z) += layer;
    } else {
        return false;
    }
    return true;
}

bool gl_access_texels(const struct call *call, const struct gl_access *access, uint32_t level,
                      struct region *texels)
{
    struct gl_level shape = gl_access_shape(call, access, level);
    struct gl_box box;
    if (gl_access_box(call, access, &box) && (uint64_t)box.x + box.width <= shape.width &&
        (uint64_t)box.y + box.height <= shape.height &&
        (uint64_t)box.z + box.depth <= shape.depth) {
        struct region all = gl_level_region(texture_of(access), shape);
        uint64_t skip = multiply_add(box.z, all.slice_pitch, box.y * all.row_pitch + box.x);
        *texels = (struct region){range_at(all.skip, skip).end,
                                  box.width,
                                  box.height,
                                  box.depth,
                                  all.row_pitch,
                                  all.slice_pitch};
        return true;
    }
    uint64_t layer = layer_size(texture_of(access), shape);
    *texels = region_of_range((struct range){multiply_add(access->range.start, layer, 0),
                                             multiply_add(access->range.end, layer, 0)});
    return false;
}

void gl_contents_allocate_buffer(struct gl_buffer *buffer, const struct call *call)
{
    struct writes *writes = buffer->storage->writes;
    writes->has_results = false;
    writes_add(writes, 0, RANGE_ALL);
    if (!call_arg(call, ARG_data))
        writes_discard(writes, 0, range_at(0, buffer->size), call_mark(call));
}

void gl_contents_allocate_texture(struct gl_texture *texture, const struct call *call)
{
    struct writes *writes = texture->storage->writes;
    writes->has_results = false;
    for (uint32_t level = 0; level < GL_MODEL_LEVELS && texture->levels[level].width; level++) {
        struct region all = gl_level_region(texture, texture->levels[level]);
        writes_add(writes, level, RANGE_ALL);
        writes_discard(writes, level, region_range(&all), call_mark(call));
    }
}

static bool really_writes(const struct gl_model *model, const struct gl_access *access)
{
    unsigned flags = access->flags;
    if (access->resource && model->facts)
        flags &= gl_flags_of_uses(gl_resource_usage(access->resource, model->facts)->uses);
    /* The host's writes count when its mapping ends, or begins if it is persistent. */
    return flags & GL_ACCESS_WRITES && !(flags & GL_ACCESS_MAPS);
}

/* NULL unless the access is the target of a copy from another buffer. */
static const struct gl_access *source_of_copy(const struct gl_step *step,
                                              const struct gl_access *access)
{
    const struct gl_access *first = step->model->accesses.items;
    return access->path == GL_PATH_BUFFER_UPDATE && first->flags & GL_ACCESS_READS &&
                   first->storage != access->storage
               ? first
               : NULL;
}

static void apply_to_buffer(const struct gl_step *step, const struct gl_access *access)
{
    struct writes *writes = access->storage->writes;
    const struct gl_mapping *mapping = access->buffer->mapping;
    const struct gl_access *source = source_of_copy(step, access);
    if (source)
        writes_add_copy(writes, access->range.start, source->storage->writes, source->range);
    else if (access->resource && really_writes(step->model, access))
        writes_add_possible(writes, access->range);
    else if (really_writes(step->model, access))
        writes_add(writes, 0, access->range);
    else if (access->flags & GL_ACCESS_DISCARDS && !(mapping && mapping->access & GL_MAP_WRITE_BIT))
        writes_discard(writes, 0, access->range, call_mark(step->call));
}

void gl_contents_apply(const struct gl_step *step, const struct gl_access *access)
{
    if (access->buffer) {
        apply_to_buffer(step, access);
        return;
    }
    struct writes *writes = access->storage->writes;
    bool is_write = really_writes(step->model, access);
    if (!is_write && !(access->flags & GL_ACCESS_DISCARDS))
        return;
    for (uint64_t levels = access->levels & (is_write ? writes->unwritten_levels : UINT32_MAX);
         levels;) {
        uint32_t level = gl_take_bit(&levels);
        struct region texels;
        gl_access_texels(step->call, access, level, &texels);
        if (is_write)
            writes_add_region(writes, level, &texels,
                              step->model->follows_rows ? MAX_WRITTEN_PIECES : 1);
        else
            writes_discard(writes, level, region_range(&texels), call_mark(step->call));
    }
}
