#include "replay/gl/probes/capture.h"

#include "driver/gl/contents.h"
#include "model/gl/objects/textures.h"
#include "replay/gl/names.h"
#include "replay/gl/window_system.h"

static const char *capture_level(struct context *context, struct invocation *invocation,
                                 struct capture_target target, const struct gl_texture *texture)
{
    uint32_t own_level = target.level - texture->first_level;
    enum object_kind kind =
        texture->target == GL_RENDERBUFFER ? OBJECT_gl_renderbuffer : OBJECT_gl_texture;
    struct storage storage = storage_of_gl_texture(texture, own_level);
    struct level_place place = {texture->target,
                                replay_gl_name(context, kind, texture->object.name),
                                (GLint)own_level, storage.image};
    uint64_t size = region_size(&storage.region);
    void *contents = size ? invocation_alloc(invocation, size) : NULL;
    if (!contents || !gl_driver_read_level(&context->driver, &place, contents))
        return UNREADABLE_STORAGE;
    invocation_capture(invocation, target, contents, size);
    return NULL;
}

static const char *capture_buffer(struct context *context, struct invocation *invocation,
                                  struct capture_target target, const struct gl_buffer *buffer)
{
    struct buffer_place start = {replay_gl_name(context, OBJECT_gl_buffer, buffer->object.name), 0};
    void *contents = invocation_alloc(invocation, buffer->size);
    if (!contents || !gl_driver_read_buffer(&context->driver, start, buffer->size, contents))
        return buffer->mapping ? "the buffer is mapped" : UNREADABLE_STORAGE;
    invocation_capture(invocation, target, contents, buffer->size);
    return NULL;
}

void replay_gl_drain(void *self)
{
    (void)self;
    const struct context *context = replay_gl_current;
    if (context && !context->lowered->in_primitive)
        gl_driver_drain(&context->driver);
}

const char *replay_gl_capture(void *self, struct invocation *invocation,
                              struct capture_target target)
{
    (void)self;
    struct context *context = replay_gl_current;
    if (!context || context->lowered->in_primitive || !context->driver.has[GL_HAS_GL3])
        return "no context of version 3.0 or later is free to read the object";
    for (enum gl_kind kind = GL_KIND_BUFFER; kind <= GL_KIND_RENDERBUFFER; kind++) {
        const void *object =
            gl_context_object(replay_gl_state(invocation), kind, (uint32_t)target.storage);
        const struct gl_buffer *buffer = kind == GL_KIND_BUFFER ? object : NULL;
        const struct gl_texture *texture = buffer ? NULL : object;
        const struct gl_storage *storage = buffer    ? buffer->storage
                                           : texture ? texture->storage
                                                     : NULL;
        if (!storage || gl_storage_id(storage, object) != target.storage)
            continue;
        return buffer ? capture_buffer(context, invocation, target, buffer)
                      : capture_level(context, invocation, target, texture);
    }
    return NO_SUCH_STORAGE;
}
