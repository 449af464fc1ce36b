/* OpenGL's side of a copy. It leaves the context's state as the model has it. */
#include "model/gl/objects/textures.h"
#include "replay/steps/sharing/sharing.h"

/* A name that no program has, for each object that lasts only as long as a copy. */
#define TEMPORARY UINT32_MAX

static void call_on_temporary(struct call_lowering *lowering, enum object_kind kind, bool creates)
{
    struct argument output = {ARGUMENT_OUTPUT, TYPE_U32, kind, .count = sizeof(GLuint)};
    struct argument input = argument_array(lowering, TYPE_U32, &(GLuint){TEMPORARY}, 1);
    input.object = kind;
    struct lowered_call call = {
        &functions[creates ? gl_namings[kind].generate : gl_namings[kind].delete],
        .made = creates ? TEMPORARY : 0, .args = {WORD(1), creates ? output : input}};
    lower_step(lowering, (struct lowered_step){STEP_CALL, .call = &call});
}

static void bind_buffer(struct call_lowering *lowering, GLenum target, uint32_t name)
{
    LOWER_CALL(glBindBuffer, .args = {WORD(target), OBJECT(gl_buffer, name)});
}

static void restore_buffer(struct call_lowering *lowering, const struct shared_copy *copy,
                           GLenum target)
{
    const struct gl_buffer *bound = gl_context_buffer(copy->state, target);
    bind_buffer(lowering, target, bound ? bound->object.name : 0);
}

static void bind_texture(struct call_lowering *lowering, GLenum target, uint32_t name)
{
    LOWER_CALL(glBindTexture, .args = {WORD(target), OBJECT(gl_texture, name)});
}

static void restore_texture(struct call_lowering *lowering, const struct shared_copy *copy,
                            GLenum target)
{
    const struct gl_context *state = copy->state;
    int index = gl_texture_target_index(target);
    bool is_known = state && index >= 0 && state->active_texture < GL_MODEL_BINDINGS;
    bind_texture(lowering, target,
                 is_known ? gl_unit_texture(state, state->active_texture, index)->object.name : 0);
}

/* Changes only the parameters that would move a pixel. */
static void set_packed_rows(struct call_lowering *lowering, const struct shared_copy *copy,
                            bool restores)
{
    static const struct gl_pixel_store initial = {.alignment = 4};
    const struct gl_pixel_store *own = !copy->state     ? &initial
                                       : copy->is_to_gl ? &copy->state->unpack
                                                        : &copy->state->pack;
    const struct cl_image *image = &copy->share->memory->image;
    bool is_aligned = own->alignment && image->row_pitch % own->alignment == 0;
    struct gl_pixel_store packed = {.alignment = is_aligned ? own->alignment : 1};
    for (size_t i = 0; i < GL_STORE_PARAMETERS; i++) {
        const struct gl_store_parameter *parameter = &gl_store_parameters[i];
        uint64_t theirs = type_load(TYPE_U32, (const char *)own + parameter->offset, 0);
        uint64_t ours = type_load(TYPE_U32, (const char *)&packed + parameter->offset, 0);
        if (theirs != ours)
            LOWER_CALL(glPixelStorei,
                       .args = {WORD(copy->is_to_gl ? parameter->unpack : parameter->pack),
                                WORD(restores ? theirs : ours)});
    }
}

static GLenum staging_target(const struct shared_copy *copy)
{
    if (copy->access.buffer)
        return copy->is_to_gl ? GL_COPY_READ_BUFFER : GL_COPY_WRITE_BUFFER;
    return copy->is_to_gl ? GL_PIXEL_UNPACK_BUFFER : GL_PIXEL_PACK_BUFFER;
}

static void copy_buffer(struct call_lowering *lowering, const struct shared_copy *copy)
{
    GLenum target = copy->is_to_gl ? GL_COPY_WRITE_BUFFER : GL_COPY_READ_BUFFER;
    uint64_t start = copy->access.range.start;
    bind_buffer(lowering, target, copy->access.buffer->object.name);
    LOWER_CALL(glCopyBufferSubData,
               .args = {WORD(GL_COPY_READ_BUFFER), WORD(GL_COPY_WRITE_BUFFER),
                        WORD(copy->is_to_gl ? 0 : start), WORD(copy->is_to_gl ? start : 0),
                        WORD(copy->share->memory->size)});
    restore_buffer(lowering, copy, target);
}

static void attach(struct call_lowering *lowering, const struct share *share, GLenum point,
                   uint64_t layer)
{
    if (share->kind == GL_KIND_RENDERBUFFER)
        LOWER_CALL(glFramebufferRenderbuffer,
                   .args = {WORD(GL_READ_FRAMEBUFFER), WORD(point), WORD(GL_RENDERBUFFER),
                            OBJECT(gl_renderbuffer, share->name)});
    else if (share->memory->image.type == CL_MEM_OBJECT_IMAGE2D)
        LOWER_CALL(glFramebufferTexture2D,
                   .args = {WORD(GL_READ_FRAMEBUFFER), WORD(point), WORD(share->target),
                            OBJECT(gl_texture, share->name), WORD(share->level)});
    else
        LOWER_CALL(glFramebufferTextureLayer,
                   .args = {WORD(GL_READ_FRAMEBUFFER), WORD(point), OBJECT(gl_texture, share->name),
                            WORD(share->level), WORD(layer)});
}

static void bind_framebuffer(struct call_lowering *lowering, uint32_t name)
{
    LOWER_CALL(glBindFramebuffer,
               .args = {WORD(GL_READ_FRAMEBUFFER), OBJECT(gl_framebuffer, name)});
}

static void read_attachment(struct call_lowering *lowering, const struct shared_copy *copy,
                            struct image image)
{
    enum { MAX_LAYERS = 1 << 16 }; /* above any driver's limit */
    GLenum point =
        image.channels == GL_DEPTH_COMPONENT ? GL_DEPTH_ATTACHMENT : GL_COLOR_ATTACHMENT0;
    call_on_temporary(lowering, OBJECT_gl_framebuffer, true);
    bind_framebuffer(lowering, TEMPORARY);
    for (uint64_t layer = 0; layer < image.depth && layer < MAX_LAYERS; layer++) {
        attach(lowering, copy->share, point, layer);
        LOWER_CALL(glReadPixels, .args = {WORD(0), WORD(0), WORD(image.width), WORD(image.height),
                                          WORD(image.channels), WORD(image.type),
                                          WORD(layer * copy->share->memory->image.slice_pitch)});
    }
    bind_framebuffer(lowering, copy->state ? copy->state->read_framebuffer->object.name : 0);
    call_on_temporary(lowering, OBJECT_gl_framebuffer, false);
}

/* Of the texture that is bound. */
static void transfer_level(struct call_lowering *lowering, const struct shared_copy *copy,
                           struct image image)
{
    struct argument target = WORD(copy->share->target), level = WORD(copy->share->level);
    struct argument format = WORD(image.channels), type = WORD(image.type);
    cl_mem_object_type shape = copy->share->memory->image.type;
    if (!copy->is_to_gl)
        LOWER_CALL(glGetTexImage, .args = {target, level, format, type});
    else if (shape == CL_MEM_OBJECT_IMAGE1D)
        LOWER_CALL(glTexSubImage1D,
                   .args = {target, level, WORD(0), WORD(image.width), format, type});
    else if (shape == CL_MEM_OBJECT_IMAGE2D || shape == CL_MEM_OBJECT_IMAGE1D_ARRAY)
        LOWER_CALL(glTexSubImage2D, .args = {target, level, WORD(0), WORD(0), WORD(image.width),
                                             WORD(image.height), format, type});
    else
        LOWER_CALL(glTexSubImage3D,
                   .args = {target, level, WORD(0), WORD(0), WORD(0), WORD(image.width),
                            WORD(image.height), WORD(image.depth), format, type});
}

/* A renderbuffer takes no upload, but a texture of its format does. */
static void write_renderbuffer(struct call_lowering *lowering, const struct shared_copy *copy,
                               struct image image)
{
    const struct gl_texture *renderbuffer = (const struct gl_texture *)copy->access.object;
    call_on_temporary(lowering, OBJECT_gl_texture, true);
    bind_texture(lowering, GL_TEXTURE_2D, TEMPORARY);
    LOWER_CALL(glTexParameteri,
               .args = {WORD(GL_TEXTURE_2D), WORD(GL_TEXTURE_MIN_FILTER), WORD(GL_NEAREST)});
    LOWER_CALL(glTexParameteri,
               .args = {WORD(GL_TEXTURE_2D), WORD(GL_TEXTURE_MAG_FILTER), WORD(GL_NEAREST)});
    LOWER_CALL(glTexImage2D,
               .args = {WORD(GL_TEXTURE_2D), WORD(0), WORD(renderbuffer->levels[0].format),
                        WORD(image.width), WORD(image.height), WORD(0), WORD(image.channels),
                        WORD(image.type)});
    LOWER_CALL(glCopyImageSubData,
               .args = {OBJECT(gl_texture, TEMPORARY), WORD(GL_TEXTURE_2D), WORD(0), WORD(0),
                        WORD(0), WORD(0), OBJECT(gl_renderbuffer, copy->share->name),
                        WORD(GL_RENDERBUFFER), WORD(0), WORD(0), WORD(0), WORD(0),
                        WORD(image.width), WORD(image.height), WORD(1)});
    restore_texture(lowering, copy, GL_TEXTURE_2D);
    call_on_temporary(lowering, OBJECT_gl_texture, false);
}

static void copy_image(struct call_lowering *lowering, const struct shared_copy *copy)
{
    struct image image = gl_image_of_cl(&copy->share->memory->image);
    GLenum target = ((const struct gl_texture *)copy->access.object)->target;
    set_packed_rows(lowering, copy, false);
    if (!copy->is_to_gl && (copy->es || target == GL_RENDERBUFFER)) {
        read_attachment(lowering, copy, image);
    } else if (target == GL_RENDERBUFFER) {
        write_renderbuffer(lowering, copy, image);
    } else {
        bind_texture(lowering, target, copy->share->name);
        transfer_level(lowering, copy, image);
        restore_texture(lowering, copy, target);
    }
    set_packed_rows(lowering, copy, true);
}

struct host_region *lower_staging_begin(struct call_lowering *lowering,
                                        const struct shared_copy *copy)
{
    GLenum target = staging_target(copy);
    uint64_t size = copy->share->memory->size;
    call_on_temporary(lowering, OBJECT_gl_buffer, true);
    bind_buffer(lowering, target, TEMPORARY);
    LOWER_CALL(glBufferData,
               .why = copy->is_to_gl ? "a shared object goes back to OpenGL"
                                     : "a shared object goes to OpenCL",
               .args = {WORD(target), WORD(size), WORD(0),
                        WORD(copy->is_to_gl ? GL_STREAM_DRAW : GL_STREAM_READ)});
    if (!copy->is_to_gl)
        (copy->access.buffer ? copy_buffer : copy_image)(lowering, copy);
    struct host_region *mapping =
        lower_open_host(lowering, (struct host_region){.area.origin = lower_invent_name(lowering),
                                                       .place = HOST_MAPPED,
                                                       .region = region_linear(size)});
    LOWER_CALL(glMapBufferRange, .maps = mapping,
               .args = {WORD(target), WORD(0), WORD(size),
                        WORD(copy->is_to_gl ? GL_MAP_WRITE_BIT : GL_MAP_READ_BIT)});
    return mapping;
}

void lower_staging_end(struct call_lowering *lowering, const struct shared_copy *copy,
                       const struct host_region *mapping)
{
    GLenum target = staging_target(copy);
    LOWER_CALL(glUnmapBuffer, .args = {WORD(target)});
    lower_close_host(lowering, mapping->area.origin);
    if (copy->is_to_gl)
        (copy->access.buffer ? copy_buffer : copy_image)(lowering, copy);
    restore_buffer(lowering, copy, target);
    call_on_temporary(lowering, OBJECT_gl_buffer, false);
}
