/* Textures, renderbuffers and samplers: their bindings and shapes, and accesses to their texels. */
#pragma once

#include "model/gl/step.h"

/* The functions that give one level a new size and format. */
#define GL_LEVEL_DEFINERS                                                          \
    FN_glTexImage1D, FN_glTexImage2D, FN_glTexImage3D, FN_glCompressedTexImage1D,  \
        FN_glCompressedTexImage2D, FN_glCompressedTexImage3D, FN_glCopyTexImage1D, \
        FN_glCopyTexImage2D, FN_glTexImage2DMultisample, FN_glTexImage3DMultisample

/* The position of a target in a texture unit, or -1. A face stands for its cube map. */
int gl_texture_target_index(GLenum target);

/* Never NULL. */
static inline struct gl_texture *gl_unit_texture(const struct gl_context *context, uint32_t unit,
                                                 int target_index)
{
    struct gl_texture *texture = context->textures[unit][target_index];
    return texture ? texture : context->default_textures[target_index];
}

/* From 0: the call's `texunit`, or else the active one. */
static inline uint32_t gl_call_texture_unit(const struct gl_context *context,
                                            const struct call *call)
{
    return call_arg_or(call, ARG_texunit, GL_TEXTURE0 + context->active_texture) - GL_TEXTURE0;
}

/* A sampler object overrides the parameters of its unit's texture. */
static inline const struct gl_sampling *
gl_unit_sampling(const struct gl_context *context, uint32_t unit, const struct gl_texture *texture)
{
    return context->samplers[unit] ? &context->samplers[unit]->sampling : &texture->sampling;
}

static inline bool gl_filter_uses_mipmaps(GLenum filter)
{
    return filter != GL_NEAREST && filter != GL_LINEAR;
}

/* How many levels sampling may use, or zero if the texture is not complete: GL 4.6 section 8.17. */
uint32_t gl_complete_levels(const struct gl_texture *texture, const struct gl_sampling *sampling);
/* The same without the count, and faster. */
bool gl_texture_is_complete(const struct gl_texture *texture, const struct gl_sampling *sampling);

void gl_default_textures_create(const struct gl_step *step);

/* From 0 for a face of a cube map, and otherwise -1. */
static inline int gl_cube_face(uint64_t target)
{
    uint64_t face = target - GL_TEXTURE_CUBE_MAP_POSITIVE_X;
    return face < 6 ? (int)face : -1;
}

/* All zero for a level that is not defined. */
static inline struct gl_level gl_texture_level(const struct gl_texture *texture, uint64_t level)
{
    return level < GL_MODEL_LEVELS ? texture->levels[level] : (struct gl_level){0};
}

/* What a call that defines a level, or allocates storage, asks for. */
struct gl_level gl_given_shape(const struct call *call, const struct gl_texture *texture);

/* What halving level `base` gives for a later level. Zero past the smallest. */
struct gl_level gl_mipmap_shape(const struct gl_texture *texture, uint64_t base, uint64_t level);

/* Its layers, faces or slices. At least one. */
uint32_t gl_texture_layers(const struct gl_texture *texture, uint64_t level);

/* These add an access as gl_access_buffer() does. The texture may be NULL. Levels and layers are
 * the texture's own, and are limited to those that it has. */
struct gl_access *gl_access_texture(const struct gl_step *step, struct gl_texture *texture,
                                    struct range levels, struct range layers, enum gl_path path,
                                    unsigned flags);
struct gl_access *gl_access_image(const struct gl_step *step, const struct gl_image *image,
                                  enum gl_path path, unsigned flags);

/* A box within a level. A cube map's faces count along z. */
struct gl_box {
    uint64_t level;
    uint32_t x, y, z;
    uint32_t width, height, depth;
};

/* The texels that a call on a texture names by its level, offsets, sizes and target. The sizes are
 * zero if they depend on a level that is not known. */
struct gl_box gl_call_box(const struct call *call, const struct gl_texture *texture);
/* One side of a glCopyImageSubData. */
struct gl_box gl_copied_box(const struct call *call, bool of_target);
