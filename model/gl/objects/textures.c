#include "model/gl/objects/textures.h"

#include <sys/param.h>

#include "model/gl/contents.h"
#include "model/gl/objects/objects.h"

enum { TEXTURE_EXTERNAL = 0x8D65, CUBE_FACES = 6 };

static const GLenum targets[GL_MODEL_TEXTURE_TARGETS] = {
    GL_TEXTURE_2D,
    GL_TEXTURE_3D,
    GL_TEXTURE_2D_ARRAY,
    GL_TEXTURE_CUBE_MAP,
    GL_TEXTURE_BUFFER,
    GL_TEXTURE_RECTANGLE,
    GL_TEXTURE_1D,
    GL_TEXTURE_1D_ARRAY,
    GL_TEXTURE_CUBE_MAP_ARRAY,
    GL_TEXTURE_2D_MULTISAMPLE,
    GL_TEXTURE_2D_MULTISAMPLE_ARRAY,
    TEXTURE_EXTERNAL,
};

int gl_texture_target_index(GLenum target)
{
    if (gl_cube_face(target) >= 0)
        target = GL_TEXTURE_CUBE_MAP;
    for (int i = 0; i < GL_MODEL_TEXTURE_TARGETS; i++) {
        if (targets[i] == target)
            return i;
    }
    return -1;
}

void gl_default_textures_create(const struct gl_step *step)
{
    for (size_t i = 0; i < GL_MODEL_TEXTURE_TARGETS; i++) {
        step->context->default_textures[i] = gl_object_create(step, GL_KIND_TEXTURE, 0);
        step->context->default_textures[i]->target = targets[i];
    }
}

struct gl_texture *gl_call_texture(const struct gl_context *context, const struct call *call)
{
    int name = function_param_index(call->function, ARG_texture);
    if (name >= 0 && call->args[name])
        return (struct gl_texture *)gl_context_object(context, GL_KIND_TEXTURE, call->args[name]);
    int index = gl_texture_target_index((GLenum)call_arg(call, ARG_target));
    if (!context || index < 0)
        return NULL;
    if (name >= 0)
        return context->default_textures[index];
    uint32_t unit = gl_call_texture_unit(context, call);
    return unit < GL_MODEL_BINDINGS ? gl_unit_texture(context, unit, index) : NULL;
}

uint32_t gl_texture_layers(const struct gl_texture *texture, uint64_t level)
{
    struct gl_level shape = gl_texture_level(texture, level);
    uint32_t layers = texture->target == GL_TEXTURE_1D_ARRAY ? shape.height : shape.depth;
    return layers ? layers : 1;
}

void gl_images_drop(struct gl_image *images, size_t count, const struct gl_texture *texture)
{
    for (size_t i = 0; i < count; i++)
        GL_DROP(&images[i].texture, texture);
}

void gl_unbind_texture(struct gl_context *context, const struct gl_texture *texture)
{
    for (size_t target = 0; target < GL_MODEL_TEXTURE_TARGETS; target++) {
        if (texture && texture->target != targets[target])
            continue;
        for (size_t unit = 0; unit < GL_MODEL_BINDINGS; unit++)
            GL_DROP(&context->textures[unit][target], texture);
    }
    GL_DROP(&context->renderbuffer, texture);
    gl_images_drop(context->images, GL_MODEL_BINDINGS, texture);
    gl_images_drop(context->draw_framebuffer->attachments, GL_MODEL_ATTACHMENTS, texture);
    gl_images_drop(context->read_framebuffer->attachments, GL_MODEL_ATTACHMENTS, texture);
}

/* Bindings */

static void create_textures(const struct gl_step *step)
{
    struct elements names = call_elements(step->call, ARG_textures);
    for (size_t i = 0; i < names.count; i++) {
        struct gl_texture *texture = gl_obtain(step, GL_KIND_TEXTURE, elements_at(names, i));
        if (texture)
            texture->target = (GLenum)gl_arg(step, ARG_target);
    }
}

static void select_unit(const struct gl_step *step)
{
    step->context->active_texture = (uint32_t)step->call->args[0] - GL_TEXTURE0;
}

static void bind_texture(const struct gl_step *step)
{
    struct gl_context *context = step->context;
    const uint64_t *args = step->call->args;
    bool has_unit = step->call->function->param_count == 3;
    uint32_t unit = has_unit ? *args++ - GL_TEXTURE0 : context->active_texture;
    int index = gl_texture_target_index((GLenum)args[0]);
    if (index < 0 || unit >= GL_MODEL_BINDINGS)
        return;
    struct gl_texture *texture = gl_obtain_to_bind(step, GL_KIND_TEXTURE, args[1]);
    if (texture)
        texture->target = targets[index];
    GL_ASSIGN(&context->textures[unit][index], texture);
}

static void bind_to_unit(const struct gl_step *step, uint64_t unit, uint64_t name)
{
    struct gl_texture *texture = gl_obtain_to_bind(step, GL_KIND_TEXTURE, name);
    for (size_t i = 0; i < GL_MODEL_TEXTURE_TARGETS; i++) {
        if (!texture || texture->target == targets[i])
            GL_ASSIGN(&step->context->textures[unit][i], texture);
    }
}

static void bind_sampler(const struct gl_step *step, uint64_t unit, uint64_t name)
{
    GL_ASSIGN(&step->context->samplers[unit], gl_obtain(step, GL_KIND_SAMPLER, name));
}

static void bind_image(const struct gl_step *step, uint64_t unit, uint64_t name)
{
    const struct call *call = step->call;
    struct gl_image *image = &step->context->images[unit];
    GL_ASSIGN(&image->texture, gl_obtain_to_bind(step, GL_KIND_TEXTURE, name));
    if (!image->texture)
        return;
    image->level = (uint32_t)call_arg(call, ARG_level);
    image->layered = call_arg_or(call, ARG_layered, true);
    image->layer = (uint32_t)call_arg(call, ARG_layer);
    image->access = (GLenum)call_arg_or(call, ARG_access, GL_READ_WRITE);
    image->format = (GLenum)call_arg_or(call, ARG_format, image->texture->levels[0].format);
}

/* For the functions that take (unit, name, ...) or (first, count, names). */
static void bind_units(const struct gl_step *step,
                       void (*bind)(const struct gl_step *step, uint64_t unit, uint64_t name))
{
    const struct call *call = step->call;
    uint64_t first = (uint32_t)call->args[0];
    if (!call_has(call, ARG_count)) {
        if (first < GL_MODEL_BINDINGS)
            bind(step, first, call->args[1]);
        return;
    }
    struct elements names = call_elements(call, call->function->params[2].key);
    for (uint64_t i = 0; i < gl_extent(call, ARG_count) && first + i < GL_MODEL_BINDINGS; i++)
        bind(step, first + i, elements_at(names, i));
}

static void bind_textures(const struct gl_step *step)
{
    bind_units(step, bind_to_unit);
}

static void bind_samplers(const struct gl_step *step)
{
    bind_units(step, bind_sampler);
}

static void bind_images(const struct gl_step *step)
{
    bind_units(step, bind_image);
}

static void bind_renderbuffer(const struct gl_step *step)
{
    GL_ASSIGN(&step->context->renderbuffer,
              gl_obtain_to_bind(step, GL_KIND_RENDERBUFFER, gl_arg(step, ARG_renderbuffer)));
}

/* Shapes */

struct gl_level gl_given_shape(const struct call *call, const struct gl_texture *texture)
{
    return (struct gl_level){
        gl_extent(call, ARG_width),
        gl_extent(call, ARG_height),
        texture->target == GL_TEXTURE_CUBE_MAP ? CUBE_FACES : gl_extent(call, ARG_depth),
        (GLenum)call_arg(call, ARG_internalformat),
    };
}

static void define_level(const struct gl_step *step)
{
    enum { ALL_FACES = 0x3f };
    struct gl_texture *texture = gl_call_texture(step->context, step->call);
    uint64_t level = gl_arg(step, ARG_level);
    if (!texture || level >= GL_MODEL_LEVELS)
        return;
    struct gl_level shape = gl_given_shape(step->call, texture);
    int face = gl_cube_face(gl_arg(step, ARG_target));
    if (face >= 0) {
        bool is_new = memcmp(&shape, &texture->levels[level], sizeof shape) != 0;
        texture->missing_faces[level] =
            (is_new ? ALL_FACES : texture->missing_faces[level]) & ~(1U << face);
    }
    texture->levels[level] = shape;
    texture->has_unknown_levels |= gl_arg(step, ARG_border) != 0;
}

static uint32_t halved(uint32_t size)
{
    return size > 1 ? size / 2 : 1;
}

struct gl_level gl_mipmap_shape(const struct gl_texture *texture, uint64_t base, uint64_t level)
{
    struct gl_level shape = gl_texture_level(texture, base);
    for (; base < level; base++) {
        struct gl_level above = shape;
        shape.width = halved(above.width);
        shape.height = texture->target == GL_TEXTURE_1D_ARRAY ? above.height : halved(above.height);
        shape.depth = texture->target == GL_TEXTURE_3D ? halved(above.depth) : above.depth;
        if (level >= GL_MODEL_LEVELS || !above.width || !memcmp(&shape, &above, sizeof shape))
            return (struct gl_level){0};
    }
    return shape;
}

/* The level must be defined. */
static bool has_all_faces(const struct gl_texture *texture, uint64_t level)
{
    return texture->is_immutable || !texture->missing_faces[level];
}

static bool continues_mipmap(const struct gl_texture *texture, uint64_t level)
{
    struct gl_level own = gl_texture_level(texture, level);
    struct gl_level wanted = gl_mipmap_shape(texture, level - 1, level);
    return own.width && own.width == wanted.width && own.height == wanted.height &&
           own.depth == wanted.depth && own.format == wanted.format &&
           has_all_faces(texture, level);
}

uint32_t gl_complete_levels(const struct gl_texture *texture, const struct gl_sampling *sampling)
{
    struct gl_level base = gl_texture_level(texture, texture->base_level);
    uint32_t largest = MAX(base.width, MAX(texture->target != GL_TEXTURE_1D_ARRAY ? base.height : 0,
                                           texture->target == GL_TEXTURE_3D ? base.depth : 0));
    if (!largest || texture->max_level < texture->base_level ||
        !has_all_faces(texture, texture->base_level))
        return 0;
    uint32_t wanted = MIN(32U - __builtin_clz(largest),
                          MIN(texture->max_level - texture->base_level, GL_MODEL_LEVELS) + 1);
    uint32_t count = 1;
    while (count < wanted && continues_mipmap(texture, (uint64_t)texture->base_level + count))
        count++;
    bool needs_all = gl_filter_uses_mipmaps(sampling->min_filter) && !texture->is_immutable &&
                     texture->target != GL_TEXTURE_RECTANGLE;
    return count == wanted || !needs_all ? count : 0;
}

bool gl_texture_is_complete(const struct gl_texture *texture, const struct gl_sampling *sampling)
{
    if (gl_filter_uses_mipmaps(sampling->min_filter) && !texture->is_immutable)
        return gl_complete_levels(texture, sampling);
    return gl_texture_level(texture, texture->base_level).width &&
           has_all_faces(texture, texture->base_level);
}

/* Defines the levels after `base`, up to `last` or to the smallest. */
static void define_chain(struct gl_texture *texture, uint32_t base, uint32_t last)
{
    for (uint64_t level = (uint64_t)base + 1; level <= last; level++) {
        struct gl_level shape = gl_mipmap_shape(texture, level - 1, level);
        if (!shape.width)
            return;
        texture->levels[level] = shape;
    }
}

static void allocate(struct gl_texture *texture, const struct call *call)
{
    if (!texture)
        return;
    texture->is_immutable = true;
    memset(texture->levels, 0, sizeof texture->levels);
    texture->levels[0] = gl_given_shape(call, texture);
    define_chain(texture, 0, gl_extent(call, ARG_levels) - 1);
    gl_contents_allocate_texture(texture, call);
}

static void allocate_texture(const struct gl_step *step)
{
    allocate(gl_call_texture(step->context, step->call), step->call);
}

static void allocate_renderbuffer(const struct gl_step *step)
{
    uint64_t name = gl_arg(step, ARG_renderbuffer);
    allocate(name ? gl_obtain(step, GL_KIND_RENDERBUFFER, name) : step->context->renderbuffer,
             step->call);
}

static void generate_mipmaps(const struct gl_step *step)
{
    struct gl_texture *texture = gl_call_texture(step->context, step->call);
    if (texture && !texture->is_immutable)
        define_chain(texture, texture->base_level, texture->max_level);
}

static void make_view(const struct gl_step *step)
{
    struct gl_texture *view = gl_obtain(step, GL_KIND_TEXTURE, gl_arg(step, ARG_texture));
    struct gl_texture *parent = gl_obtain(step, GL_KIND_TEXTURE, gl_arg(step, ARG_origtexture));
    uint32_t first_level = (uint32_t)gl_arg(step, ARG_minlevel);
    uint32_t first_layer = (uint32_t)gl_arg(step, ARG_minlayer);
    if (!view || !parent || view == parent || first_level >= GL_MODEL_LEVELS - parent->first_level)
        return;
    gl_storage_release(view->storage);
    view->storage = parent->storage;
    view->storage->references++;
    view->is_immutable = true;
    view->target = (GLenum)gl_arg(step, ARG_target);
    view->first_level = parent->first_level + first_level;
    view->first_layer = parent->first_layer + first_layer;

    for (uint32_t i = 0; i < gl_arg(step, ARG_numlevels) && first_level + i < GL_MODEL_LEVELS;
         i++) {
        struct gl_level shape = parent->levels[first_level + i];
        if (!shape.width)
            return;
        uint32_t layers = gl_texture_layers(parent, first_level + i) - first_layer;
        if (view->target != GL_TEXTURE_3D && layers > gl_arg(step, ARG_numlayers))
            layers = (uint32_t)gl_arg(step, ARG_numlayers);
        if (view->target == GL_TEXTURE_1D || view->target == GL_TEXTURE_1D_ARRAY)
            shape.height = layers;
        else
            shape.depth = layers;
        shape.format = (GLenum)gl_arg(step, ARG_internalformat);
        view->levels[i] = shape;
    }
}

static void attach_buffer(const struct gl_step *step)
{
    struct gl_texture *texture = gl_call_texture(step->context, step->call);
    if (!texture)
        return;
    GL_ASSIGN(&texture->texels.buffer,
              gl_obtain_to_bind(step, GL_KIND_BUFFER, gl_arg(step, ARG_buffer)));
    texture->texels.offset = gl_arg(step, ARG_offset);
    texture->texels.size = call_arg_or(step->call, ARG_size, UINT64_MAX);
    texture->levels[0].format = (GLenum)gl_arg(step, ARG_internalformat);
}

const struct gl_handler gl_texture_handlers[] = {
    {GL_ON_SUCCESS, create_textures, {FN_glCreateTextures}},
    {GL_ON_SUCCESS, select_unit, {FN_glActiveTexture}},
    {GL_ON_SUCCESS, bind_texture, {FN_glBindTexture}},
    {GL_ON_SUCCESS, bind_textures, {FN_glBindTextureUnit, FN_glBindTextures}},
    {GL_ON_SUCCESS, bind_samplers, {FN_glBindSampler, FN_glBindSamplers}},
    {GL_ON_SUCCESS, bind_images, {FN_glBindImageTexture, FN_glBindImageTextures}},
    {GL_ON_SUCCESS, bind_renderbuffer, {FN_glBindRenderbuffer}},
    {GL_ON_SUCCESS, define_level, {GL_LEVEL_DEFINERS}},
    {GL_ON_SUCCESS,
     allocate_texture,
     {FN_glTexStorage1D, FN_glTexStorage2D, FN_glTexStorage3D, FN_glTexStorage2DMultisample,
      FN_glTexStorage3DMultisample, FN_glTextureStorage1D, FN_glTextureStorage2D,
      FN_glTextureStorage3D, FN_glTextureStorage2DMultisample, FN_glTextureStorage3DMultisample}},
    {GL_ON_SUCCESS,
     allocate_renderbuffer,
     {FN_glRenderbufferStorage, FN_glRenderbufferStorageMultisample, FN_glNamedRenderbufferStorage,
      FN_glNamedRenderbufferStorageMultisample}},
    {GL_ON_SUCCESS, generate_mipmaps, {FN_glGenerateMipmap, FN_glGenerateTextureMipmap}},
    {GL_ON_SUCCESS, make_view, {FN_glTextureView}},
    {GL_ON_SUCCESS,
     attach_buffer,
     {FN_glTexBuffer, FN_glTexBufferRange, FN_glTextureBuffer, FN_glTextureBufferRange}},
    {0},
};
