/* The sizes of OpenGL's data types and pixel formats. Each is zero for what is unknown. */
#pragma once

#include "proto/function.h"
#include "proto/gl/khronos.h"

/* Of a pixel in client memory, such as the value that glClearTexImage or glClearBufferData takes.
 */
uint32_t gl_pixel_size(GLenum format, GLenum type);

/* What holds one component, or all of them for a packed type. Halves are TYPE_U16. */
enum type gl_component_type(GLenum type);

/* Of one element of a vertex attribute. `size` may be GL_BGRA. */
uint32_t gl_attrib_size(GLint size, GLenum type);

struct gl_block {
    uint8_t width;
    uint8_t height;
    uint8_t size; /* in bytes */
};

/* The block of a compressed internal format. */
struct gl_block gl_compressed_block(GLenum format);
