/* The commonest reasons for which the specification makes a call fail, as far as a trace shows
 * them.
 */
#include <inttypes.h>

#include "base/text.h"
#include "check/gl/failures/failures.h"
#include "check/gl/rules.h"
#include "model/gl/contents.h"
#include "model/gl/objects/objects.h"
#include "shader/layout/layout.h"

/* A driver may ask for any alignment of a bound range up to this. */
enum { MAX_OFFSET_ALIGNMENT = 256 };

const Pb__GlVariable *gl_uniform_at(const struct gl_program *given, int32_t location)
{
    const Pb__GlProgram *program = given ? given->reflection : NULL;
    for (size_t i = 0; program && i < program->n_uniforms; i++) {
        for (size_t j = 0; j < program->uniforms[i]->n_locations; j++) {
            if (program->uniforms[i]->locations[j] == location)
                return program->uniforms[i];
        }
    }
    return NULL;
}

/* What follows "Uniform" in the name of the function for a type, without a closing "v". A boolean
 * takes any kind of number. */
static struct gl_text setter_of(const struct glsl_type *type)
{
    const char *letters = type->encoding == ENCODING_FLOAT ? (type->size == 8 ? "d" : "f")
                          : type->encoding == ENCODING_INT ? "i"
                          : *type->name == 'b'             ? ""
                                                           : "ui";
    if (type->columns == 1)
        return gl_text("%u%s", type->components, letters);
    if (type->columns == type->components)
        return gl_text("Matrix%u%s", type->columns, letters);
    return gl_text("Matrix%ux%u%s", type->columns, type->components, letters);
}

/* GL 4.6 section 7.6.1. */
static char *explain_uniform(const struct gl_step *step)
{
    const struct call *call = step->call;
    const struct gl_program *program = gl_call_program(step->context, call);
    int32_t location = (int32_t)call_arg(call, ARG_location);
    const Pb__GlVariable *uniform = gl_uniform_at(program, location);
    if (!program && !call_has(call, ARG_program))
        return memory_printf("no program is in use");
    if (!program || !uniform)
        return NULL;
    const struct glsl_type *type = glsl_type_find(uniform->type);
    struct gl_text setter = type ? setter_of(type) : gl_text("1i");
    const char *given = strstr(call->function->name, "Uniform");
    if (given && !starts_with(given + strlen("Uniform"), setter.text))
        return memory_printf("location %" PRId32 " of program %u is %s %s, which needs glUniform%s",
                             location, program->object.name,
                             type ? type->name : "the sampler or image", uniform->name,
                             setter.text);
    if (gl_extent(call, ARG_count) > 1 && !strchr(uniform->name, '['))
        return memory_printf("its count is over 1, and %s is no array", uniform->name);
    return NULL;
}

/* Section 8.26, and 8.22 of OpenGL ES 3.1. */
static char *explain_image_binding(const struct gl_step *step)
{
    const struct gl_texture *texture = gl_call_texture(step->context, step->call);
    GLenum format = (GLenum)gl_arg(step, ARG_format);
    if (step->context->es && texture && !texture->is_immutable &&
        texture->target != GL_TEXTURE_BUFFER)
        return memory_printf("OpenGL ES binds only textures from glTexStorage as images");
    if (!gl_image_texel_size(format))
        return memory_printf("%s is no format of an image", gl_format_text(format).text);
    return NULL;
}

/* Section 6.1.1. */
static char *explain_range_binding(const struct gl_step *step)
{
    uint64_t offset = gl_arg(step, ARG_offset);
    if (step->call->error != GL_INVALID_VALUE)
        return NULL;
    if ((int64_t)gl_arg(step, ARG_size) <= 0)
        return memory_printf("its size is not positive");
    if (offset % MAX_OFFSET_ALIGNMENT)
        return memory_printf("its offset of %" PRIu64 " is not aligned for every driver; round it "
                             "up to the target's OFFSET_ALIGNMENT",
                             offset);
    return NULL;
}

static char *explain_texture_binding(const struct gl_step *step)
{
    const struct gl_texture *texture = gl_call_texture(step->context, step->call);
    if (!texture || !texture->target || texture->target == gl_arg(step, ARG_target))
        return NULL;
    return memory_printf("texture %u is a %s", texture->object.name,
                         gl_format_text(texture->target).text);
}

/* Section 19. */
static char *explain_dispatch(const struct gl_step *step)
{
    for (uint32_t axis = 0; axis < 3; axis++) {
        uint32_t limit = step->context->max_group_counts[axis];
        if (limit && step->call->args[axis] > limit)
            return memory_printf("it has %" PRIu64 " work-groups along %c, and "
                                 "GL_MAX_COMPUTE_WORK_GROUP_COUNT is %" PRIu32,
                                 step->call->args[axis], "xyz"[axis], limit);
    }
    return NULL;
}

/* Section 8.4.4.2. */
static char *explain_pixel_format(const struct call *call, GLenum stored)
{
    GLenum given = (GLenum)call_arg(call, ARG_format);
    GLenum natural = image_of_gl_format(stored).channels;
    if (!given || !natural || gl_channels_are_integers(given) == gl_channels_are_integers(natural))
        return NULL;
    return memory_printf("%s needs a format such as %s, and not %s", gl_format_text(stored).text,
                         gl_format_text(natural).text, gl_format_text(given).text);
}

/* Sections 6.2 and 6.6. */
static char *explain_buffer_access(const struct call *call, const struct gl_access *access)
{
    const struct gl_buffer *buffer = access->buffer;
    enum arg_key own = access->flags & GL_ACCESS_WRITES ? ARG_writeOffset : ARG_readOffset;
    struct range range =
        range_at(call_arg_or(call, own, call_arg(call, ARG_offset)), call_arg(call, ARG_size));
    bool is_upload =
        call_id(call) == FN_glBufferSubData || call_id(call) == FN_glNamedBufferSubData;
    if (access->flags & GL_ACCESS_DISCARDS)
        return buffer->immutable ? memory_printf("glBufferStorage has made buffer %u immutable",
                                                 buffer->object.name)
                                 : NULL;
    if (range.end > buffer->size)
        return memory_printf("its range ends at byte %" PRIu64 ", and buffer %u has %" PRIu64,
                             range.end, buffer->object.name, buffer->size);
    if (is_upload && buffer->immutable && !(buffer->storage_flags & GL_DYNAMIC_STORAGE_BIT))
        return memory_printf("buffer %u lacks GL_DYNAMIC_STORAGE_BIT", buffer->object.name);
    return explain_pixel_format(call, (GLenum)call_arg(call, ARG_internalformat));
}

/* Sections 8.5 and 8.6. */
static char *explain_texture_access(const struct call *call, const struct gl_access *access)
{
    const struct gl_texture *texture = (const struct gl_texture *)access->object;
    uint32_t level = __builtin_ctz(access->levels);
    struct gl_level shape = gl_access_shape(call, access, level);
    struct region texels;
    if (access->flags & GL_ACCESS_DISCARDS && texture->is_immutable)
        return memory_printf("glTexStorage has made texture %u immutable", texture->object.name);
    if (!gl_access_texels(call, access, level, &texels) && !texture->has_unknown_levels)
        return memory_printf("its box reaches outside the level, which is %u by %u by %u",
                             shape.width, shape.height, shape.depth);
    return explain_pixel_format(call, shape.format);
}

static char *explain_accesses(const struct gl_step *step)
{
    char *reason = NULL;
    ARRAY_FOREACH (access, &step->model->accesses) {
        if (!reason && access->path == GL_PATH_BUFFER_UPDATE)
            reason = explain_buffer_access(step->call, access);
        else if (!reason && access->path == GL_PATH_TEXTURE_UPDATE && !access->buffer)
            reason = explain_texture_access(step->call, access);
    }
    return reason;
}

char *gl_explain_failure(const struct gl_step *step)
{
    const struct call *call = step->call;
    if (call->error < GL_INVALID_ENUM || call->error > GL_INVALID_OPERATION)
        return NULL;
    switch (call_id(call)) {
    case FN_glBindImageTexture:
        return explain_image_binding(step);
    case FN_glBindBufferRange:
        return explain_range_binding(step);
    case FN_glBindTexture:
        return explain_texture_binding(step);
    case FN_glDispatchCompute:
        return explain_dispatch(step);
    default:
        return call->function->flags & FUNCTION_SETS_UNIFORM ? explain_uniform(step)
                                                             : explain_accesses(step);
    }
}
