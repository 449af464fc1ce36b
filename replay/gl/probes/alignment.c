#include "replay/gl/probes/alignment.h"

#include "driver/gl/contents.h"
#include "replay/gl/names.h"

/* No driver may ask for more than this. */
enum { LARGEST_ALIGNMENT = 256 };

static bool is_misaligned(const struct context *context, GLenum target, uint64_t offset)
{
    GLenum name = target == GL_UNIFORM_BUFFER          ? GL_UNIFORM_BUFFER_OFFSET_ALIGNMENT
                  : target == GL_SHADER_STORAGE_BUFFER ? GL_SHADER_STORAGE_BUFFER_OFFSET_ALIGNMENT
                  : target == GL_TEXTURE_BUFFER        ? GL_TEXTURE_BUFFER_OFFSET_ALIGNMENT
                                                       : 0;
    if (!name || offset % LARGEST_ALIGNMENT == 0)
        return false;
    GLint alignment = gl_driver_integer(&context->driver, name);
    return alignment > 0 && offset % alignment != 0;
}

static uint64_t aligned(struct context *context, GLenum target, uint64_t offset)
{
    struct gl_replay *self = context->owner;
    if (!is_misaligned(context, target, offset))
        return offset;
    if (!self->has_mentioned_alignment)
        replay_remark(self->replay,
                      "this driver needs a buffer range to be aligned further, so the "
                      "range is copied for each use, which adds barriers");
    self->has_mentioned_alignment = true;
    context->misaligned = true;
    return 0;
}

void replay_gl_align_ranges(struct context *context, struct invocation *invocation)
{
    const struct call *call = invocation->call;
    GLenum target = call_arg_or(call, ARG_target, GL_TEXTURE_BUFFER);
    if (call_has(call, ARG_offset)) {
        *invocation_arg(invocation, ARG_offset) =
            aligned(context, target, call_arg(call, ARG_offset));
        return;
    }
    struct elements recorded = call_elements(call, ARG_offsets);
    uint64_t *arg = invocation_arg(invocation, ARG_offsets);
    if (!*arg)
        return;
    uint64_t *offsets = arena_alloc(&invocation->arena, recorded.count * sizeof *offsets);
    for (size_t i = 0; i < recorded.count; i++)
        offsets[i] = aligned(context, target, elements_at(recorded, i));
    *arg = word_from_pointer(offsets);
}

struct copy {
    struct buffer_place original;
    struct buffer_place scratch;
    uint64_t size;
    bool written;
};

struct copier {
    struct context *context;
    const gl_access_array *accesses;
    ARRAY(struct copy) copies;
};

/* A buffer that holds the range, or zero if the work does not use it or it needs no copy. */
static GLuint make_copy(struct copier *self, GLenum target, const struct gl_buffer_range *bound)
{
    if (!bound->buffer || !is_misaligned(self->context, target, bound->offset))
        return 0;
    struct range range =
        range_common(range_at(bound->offset, bound->size), range_at(0, bound->buffer->size));
    unsigned uses = 0;
    ARRAY_FOREACH (access, self->accesses) {
        if (access->buffer == bound->buffer && !range_is_empty(range_common(range, access->range)))
            uses |= access->flags;
    }
    if (!uses)
        return 0;
    struct copy copy = {
        .original = {replay_gl_name(self->context, OBJECT_gl_buffer, bound->buffer->object.name),
                     range.start},
        .scratch = {gl_driver_make_buffer(&self->context->driver, range.end - range.start, NULL),
                    0},
        .size = range.end - range.start,
        .written = target != GL_UNIFORM_BUFFER && (uses & GL_ACCESS_WRITES),
    };
    gl_driver_copy_buffer(&self->context->driver, copy.original, copy.scratch, copy.size);
    ARRAY_PUSH(&self->copies, copy);
    return copy.scratch.buffer;
}

static void copy_blocks(struct copier *self, GLenum target, GLenum binding,
                        const struct gl_buffer_range *ranges)
{
    for (GLuint i = 0; i < GL_MODEL_BINDINGS; i++) {
        GLuint scratch = make_copy(self, target, &ranges[i]);
        if (!scratch)
            continue;
        GLint general = gl_driver_integer(&self->context->driver, binding);
        DRIVER(glBindBufferBase)(target, i, scratch);
        DRIVER(glBindBuffer)(target, general);
    }
}

static void copy_texels(struct copier *self, const struct gl_texture *texture)
{
    GLuint scratch = make_copy(self, GL_TEXTURE_BUFFER, &texture->texels);
    if (!scratch)
        return;
    GLint bound = gl_driver_integer(&self->context->driver, GL_TEXTURE_BINDING_BUFFER);
    GLuint name = replay_gl_name(self->context, OBJECT_gl_texture, texture->object.name);
    DRIVER(glBindTexture)(GL_TEXTURE_BUFFER, name);
    DRIVER(glTexBuffer)(GL_TEXTURE_BUFFER, texture->levels[0].format, scratch);
    DRIVER(glBindTexture)(GL_TEXTURE_BUFFER, bound);
}

void replay_gl_work_with_copies(struct context *context, struct invocation *invocation)
{
    const struct function *function = invocation_own(invocation)->function;
    const struct gl_context *state = replay_gl_state(invocation);
    struct copier self = {
        .context = context,
        .accesses = gl_model_accesses(replay_model(invocation->replay)->gl, invocation->call),
    };
    if (state) {
        copy_blocks(&self, GL_UNIFORM_BUFFER, GL_UNIFORM_BUFFER_BINDING, state->uniform_buffers);
        copy_blocks(&self, GL_SHADER_STORAGE_BUFFER, GL_SHADER_STORAGE_BUFFER_BINDING,
                    state->storage_buffers);
    }
    ARRAY_FOREACH (access, self.accesses) {
        if (access->buffer && access->object->kind == GL_KIND_TEXTURE)
            copy_texels(&self, (const struct gl_texture *)access->object);
    }
    function_invoke(function, replay_gl_find(function->id), invocation->args);
    ARRAY_FOREACH (copy, &self.copies) {
        if (copy->written)
            gl_driver_copy_buffer(&context->driver, copy->scratch, copy->original, copy->size);
        DRIVER(glDeleteBuffers)(1, &copy->scratch.buffer);
    }
    ARRAY_FREE(&self.copies);
}
