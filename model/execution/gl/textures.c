/* Textures as a shader sees them. */
#include <sys/param.h>

#include "model/execution/gl/gl.h"
#include "model/gl/objects/textures.h"

static bool is_srgb(GLenum format)
{
    return format == GL_SRGB8 || format == GL_SRGB8_ALPHA8;
}

static struct texel_format format_of(GLenum internal_format)
{
    struct image image = image_of_gl_format(internal_format);
    return texel_format_of(&image, is_srgb(internal_format));
}

static struct image_binding *image_create(struct execution *execution,
                                          const struct gl_texture *texture)
{
    struct image_binding *image = arena_alloc(&execution->arena, sizeof *image);
    GLenum target = texture ? texture->target : GL_TEXTURE_2D;
    image->dimensions =
        target == GL_TEXTURE_3D ? 3
        : target == GL_TEXTURE_1D || target == GL_TEXTURE_1D_ARRAY || target == GL_TEXTURE_BUFFER
            ? 1
            : 2;
    image->is_cube = target == GL_TEXTURE_CUBE_MAP || target == GL_TEXTURE_CUBE_MAP_ARRAY;
    for (int i = 0; i < TEXEL_CHANNELS; i++)
        image->swizzle[i] = i;
    return image;
}

static void add_buffer_level(struct execution *execution, const struct gl_texture *texture,
                             struct launch_binding *binding, struct image_binding *image)
{
    struct gl_buffer_range texels = texture->texels;
    uint32_t texel_size = format_of(texture->levels[0].format).size;
    if (!texels.buffer || !texel_size)
        return;
    struct storage storage = storage_of_gl_buffer(texels.buffer);
    struct range range =
        range_common(range_at(texels.offset, texels.size), range_at(0, texels.buffer->size));
    *binding = execution_bind_storage(execution, &storage, 0, texels.buffer->size);
    uint64_t count = range_is_empty(range) ? 0 : (range.end - range.start) / texel_size;
    image->levels[0] = (struct image_level){binding->memory, range.start,
                                            .extent = {MIN(count, UINT32_MAX), 1, 1}};
    image->level_count = count > 0;
}

static void add_level(struct execution *execution, const struct gl_texture *texture, uint32_t level,
                      struct launch_binding *binding, struct image_binding *image)
{
    struct storage storage = storage_of_gl_texture(texture, level);
    struct gl_level shape = gl_texture_level(texture, level);
    if (!shape.width || !shape.height || !shape.depth || storage.level >= MAX_IMAGE_LEVELS)
        return;
    *binding =
        execution_bind_storage(execution, &storage, storage.level, region_extent(&storage.region));
    image->levels[image->level_count++] =
        (struct image_level){binding->memory,
                             storage.region.skip,
                             {shape.width, shape.height, shape.depth},
                             storage.region.row_pitch,
                             storage.region.slice_pitch};
}

static enum wrap_mode wrap_of(GLenum mode)
{
    switch (mode) {
    case GL_REPEAT:
        return WRAP_REPEAT;
    case GL_MIRRORED_REPEAT:
        return WRAP_MIRRORED_REPEAT;
    case GL_CLAMP_TO_BORDER:
        return WRAP_CLAMP_TO_BORDER;
    case GL_MIRROR_CLAMP_TO_EDGE:
        return WRAP_MIRROR_CLAMP_TO_EDGE;
    default:
        return WRAP_CLAMP_TO_EDGE;
    }
}

static struct sampler_state sampler_state_of(const struct gl_sampling *sampling, GLenum target)
{
    GLenum filter = sampling->min_filter;
    bool is_rectangle = target == GL_TEXTURE_RECTANGLE;
    bool blends_levels = filter == GL_NEAREST_MIPMAP_LINEAR || filter == GL_LINEAR_MIPMAP_LINEAR;
    struct sampler_state state = {
        .is_unnormalised = is_rectangle,
        .magnifies_linearly = sampling->mag_filter == GL_LINEAR,
        .minifies_linearly = filter == GL_LINEAR || filter == GL_LINEAR_MIPMAP_NEAREST ||
                             filter == GL_LINEAR_MIPMAP_LINEAR,
        .mipmap_filter = !gl_filter_uses_mipmaps(filter) ? MIPMAP_NONE
                         : blends_levels                 ? MIPMAP_LINEAR
                                                         : MIPMAP_NEAREST,
        .min_level = sampling->min_lod,
        .max_level = sampling->max_lod,
        .level_bias = sampling->lod_bias,
        /* The low bits of GL_NEVER to GL_ALWAYS are those of enum relation. */
        .comparison = sampling->compare_function - GL_NEVER,
    };
    for (size_t i = 0; i < LENGTH_OF(state.wraps); i++)
        state.wraps[i] = is_rectangle && sampling->wraps[i] == GL_REPEAT
                             ? WRAP_CLAMP_TO_EDGE
                             : wrap_of(sampling->wraps[i]);
    for (size_t i = 0; i < LENGTH_OF(state.border); i++)
        state.border[i] = sampling->border[i];
    return state;
}

static uint8_t swizzle_of(GLenum swizzle)
{
    return swizzle == GL_ZERO  ? SWIZZLE_ZERO
           : swizzle == GL_ONE ? SWIZZLE_ONE
                               : (swizzle - GL_RED) % TEXEL_CHANNELS;
}

/* Whether the shader's type of sampler and the filters suit the texels. If not, the texture is
 * incomplete or the result is undefined: GL 4.6 sections 8.17 and 11.1.3.5. */
static bool suits_texels(const struct module *module, const struct variable *variable,
                         const struct gl_sampling *sampling, const struct image_binding *image)
{
    enum { IMAGE_DEPTH = 2, INT_SIGNEDNESS = 1 };
    const struct instruction *type =
        module_definition(module, instruction_operand(variable->type->definition, 0));
    const struct instruction *scalar = module_definition(module, instruction_operand(type, 0));
    const struct texel_channel *red = image->format.channels;
    bool has_integers =
        red->scalar.bits && red->scale == 0 &&
        (red->scalar.encoding == ENCODING_UINT || red->scalar.encoding == ENCODING_INT);
    bool filters =
        sampling->mag_filter != GL_NEAREST ||
        (sampling->min_filter != GL_NEAREST && sampling->min_filter != GL_NEAREST_MIPMAP_NEAREST);
    if (scalar->op != SpvOpTypeInt)
        return !has_integers && (instruction_operand(type, IMAGE_DEPTH) == 1) == sampling->compares;
    return has_integers && !filters &&
           instruction_operand(scalar, INT_SIGNEDNESS) == (red->scalar.encoding == ENCODING_INT);
}

/* Drivers differ in what they take for incomplete, so what the shader gets from one is unknown. */
struct launch_binding texture_bind_sampler(struct execution *execution,
                                           const struct gl_context *context,
                                           const struct gl_resource *resource,
                                           const struct variable *variable)
{
    static const struct gl_sampling of_buffer = {GL_NEAREST, .mag_filter = GL_NEAREST};
    const struct gl_texture *texture =
        gl_unit_texture(context, resource->binding, resource->target_index);
    const struct gl_sampling *sampling = gl_unit_sampling(context, resource->binding, texture);
    struct image_binding *image = image_create(execution, texture);
    struct launch_binding binding = {0};
    if (texture->target == GL_TEXTURE_BUFFER) {
        add_buffer_level(execution, texture, &binding, image);
    } else {
        for (uint32_t i = 0, count = gl_complete_levels(texture, sampling); i < count; i++)
            add_level(execution, texture, texture->base_level + i, &binding, image);
        for (int i = 0; i < TEXEL_CHANNELS; i++)
            image->swizzle[i] = swizzle_of(texture->swizzle[i]);
    }
    image->format = format_of(
        gl_texture_level(texture, texture->target == GL_TEXTURE_BUFFER ? 0 : texture->base_level)
            .format);
    image->sampler = sampler_state_of(sampling, texture->target);
    struct gl_sampling effective = texture->target == GL_TEXTURE_BUFFER ? of_buffer : *sampling;
    GLenum channels =
        image_of_gl_format(gl_texture_level(texture, texture->base_level).format).channels;
    effective.compares &= channels == GL_DEPTH_COMPONENT || channels == GL_DEPTH_STENCIL;
    binding.is_unbound = !image->level_count || !suits_texels(execution->kernel->code->module,
                                                              variable, &effective, image);
    binding.image = binding.is_unbound || sampling->has_other_parameters ? NULL : image;
    binding.memory = NULL;
    return binding;
}

static void choose_layer(const struct gl_image *unit, struct image_binding *image)
{
    struct image_level *level = image->levels;
    unsigned axis = MIN(image->dimensions, 2);
    if (unit->layered || level->extent[axis] == 1)
        return;
    level->offset += unit->layer * (axis == 1 ? level->row_pitch : level->slice_pitch);
    image->level_count = unit->layer < level->extent[axis];
    level->extent[axis] = 1;
    image->is_cube = false;
}

struct launch_binding texture_bind_image(struct execution *execution, const struct gl_image *unit)
{
    const struct gl_texture *texture = unit->texture;
    struct image_binding *image = image_create(execution, texture);
    struct launch_binding binding = {0};
    bool is_buffer = texture && texture->target == GL_TEXTURE_BUFFER;
    if (is_buffer)
        add_buffer_level(execution, texture, &binding, image);
    else if (texture)
        add_level(execution, texture, unit->level, &binding, image);
    if (texture && image->level_count) {
        choose_layer(unit, image);
        image->format = format_of(unit->format);
        bool is_usable = is_buffer || gl_complete_levels(texture, &texture->sampling);
        if (!is_usable ||
            image->format.size !=
                format_of(gl_texture_level(texture, is_buffer ? 0 : unit->level).format).size)
            image->format.size = 0;
    }
    binding.image = image;
    binding.is_unbound = !image->level_count;
    binding.memory = NULL;
    return binding;
}
