/* Reads and copies storage in the current context, and leaves its bindings as they were. Unlike the
 * other questions these wait for the device, and take any error that glGetError holds. */
#pragma once

#include "driver/gl/driver.h"
#include "shader/layout/layout.h"

/* Returns when the context's commands are complete, and all that they wrote can be read. */
void gl_driver_drain(const struct gl_driver *driver);

/* A buffer of the driver's, and an offset in it. */
struct buffer_place {
    GLuint buffer;
    uint64_t offset;
};

/* `data` may be NULL. The caller deletes the buffer. */
GLuint gl_driver_make_buffer(const struct gl_driver *driver, uint64_t size, const void *data);

/* Both see what shaders have written. The second is false if the driver refuses. */
void gl_driver_copy_buffer(const struct gl_driver *driver, struct buffer_place from,
                           struct buffer_place to, uint64_t size);
bool gl_driver_read_buffer(const struct gl_driver *driver, struct buffer_place from, uint64_t size,
                           void *contents);

/* A level of a texture, or a renderbuffer with the target GL_RENDERBUFFER. */
struct level_place {
    GLenum target;
    GLuint name;
    GLint level;
    struct image image;
};

/* With packed rows. False if the driver refuses. */
bool gl_driver_read_level(const struct gl_driver *driver, const struct level_place *from,
                          void *contents);
