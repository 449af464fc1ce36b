/* What draws and dispatches read and write. */
#pragma once

#include "model/gl/objects/executable.h"

/* The binding of a block or a counter, whose `binding` must be below GL_MODEL_BINDINGS. */
static inline const struct gl_buffer_range *gl_resource_range(const struct gl_context *context,
                                                              const struct gl_resource *resource)
{
    if (resource->path == GL_PATH_STORAGE)
        return &context->storage_buffers[resource->binding];
    if (resource->path == GL_PATH_UNIFORM)
        return &context->uniform_buffers[resource->binding];
    return &context->counter_buffers[resource->binding];
}

/* What an image unit's `access` allows. */
static inline unsigned gl_flags_of_access(uint64_t access)
{
    return (access != GL_WRITE_ONLY ? GL_ACCESS_READS : 0) |
           (access != GL_READ_ONLY ? GL_ACCESS_WRITES : 0);
}
