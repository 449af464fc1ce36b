/* Vertex arrays in the program's own memory, which a driver reads when it draws. The driver is
 * asked about them, since only the compatibility profile and OpenGL ES have them at all. */
#pragma once

#include "driver/gl/driver.h"
#include "proto/call.h"

enum {
    GL_SLOT_FIXED = 32,          /* generic attributes come first */
    GL_SLOT_TEXTURE_COORDS = 40, /* one for each texture unit */
    GL_SLOT_COUNT = 48,
};

struct gl_client_array {
    unsigned slot;
    enum function_id setter;
    GLint size;
    GLenum type;
    GLint normalized;
    GLint stride; /* as the program gave it */
    GLint divisor;
    const void *pointer;
    uint64_t offset; /* of the bytes that the draw reads, from the pointer */
    uint64_t length;
    uint64_t position; /* of those bytes in the upload */
};

/* Empty while `last` is below `first`. */
struct gl_elements {
    int64_t first;
    int64_t last;
};

/* A trace holds the bytes that a draw reads as one upload through its `mode` argument: those of
 * each array in turn, each starting at a multiple of 8. */
struct gl_client_arrays {
    struct gl_client_array items[GL_SLOT_COUNT];
    size_t count;
    struct gl_elements vertices;
    uint64_t upload_size;
};

/* The enabled arrays that have no buffer. */
void gl_client_arrays_find(struct gl_client_arrays *arrays, const struct gl_driver *driver);

/* One of the draws of a call. */
struct gl_draw {
    uint32_t first;
    uint32_t count;
    int32_t base_vertex;
    uint32_t instances;
    uint32_t base_instance;
    const void *indices; /* or their offset in the element buffer */
};

/* The draws of a call. `args` are its arguments for this process, and must be readable. */
size_t gl_draw_count(const struct call *call);
struct gl_draw gl_draw_at(const struct call *call, const uint64_t *args, size_t index);

/* Zero unless the call draws with indices of a valid type. */
size_t gl_draw_index_size(const struct call *call);

/* The bytes of indices of all the draws. Those in the program's memory are one upload. */
uint64_t gl_draw_indices_size(const struct call *call, const uint64_t *args);

/* The bytes that an indirect draw reads from its pointer. */
uint64_t gl_draw_commands_size(const struct call *call);

/* Works out which bytes the draw reads. Indices and commands in a buffer are read from it, which
 * may wait for the device. False if only the device knows which vertices it will read. */
bool gl_client_arrays_measure(struct gl_client_arrays *arrays, const struct gl_driver *driver,
                              const struct call *call, const uint64_t *args, struct arena *arena);
