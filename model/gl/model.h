/* The OpenGL half of the model, with EGL and GLX. A call takes effect when it returns without an
 * error, except that deletions and unmapping do so on entry. Questions about "a call" are about a
 * call that the model has not seen yet, unless they say otherwise. */
#pragma once

#include "base/region.h"
#include "model/gl/state.h"

struct gl_model;

struct gl_model *gl_model_create(void);
void gl_model_destroy(struct gl_model *model);
void gl_model_enter(struct gl_model *model, const struct call *call);
void gl_model_return(struct gl_model *model, const struct call *call);
void gl_model_finish(struct gl_model *model);
/* If not, gl_model_enter() does nothing with a call that has no payloads. */
bool gl_model_acts_on_entry(const struct gl_model *model, enum function_id id);

/* Contexts and objects. Each of these returns NULL if there is none, and accepts a NULL context. */

struct gl_context *gl_model_current(const struct gl_model *model, uint32_t thread);

struct gl_object *gl_context_object(const struct gl_context *context, enum gl_kind kind,
                                    uint64_t name);
struct gl_buffer *gl_context_buffer(const struct gl_context *context, GLenum target);

/* What a call works on, by its `buffer` or `texture` argument or else by its `target`, in its
 * `texunit` if it has one. */
struct gl_buffer *gl_call_buffer(const struct gl_context *context, const struct call *call);
struct gl_texture *gl_call_texture(const struct gl_context *context, const struct call *call);
/* The call's `program` argument, or else the program that glUniform would change. */
struct gl_program *gl_call_program(const struct gl_context *context, const struct call *call);

/* Pixel transfers */

struct gl_store_parameter {
    GLenum pack;
    GLenum unpack;
    size_t offset; /* of its uint32_t in struct gl_pixel_store */
};

enum { GL_STORE_PARAMETERS = 10 };

extern const struct gl_store_parameter gl_store_parameters[GL_STORE_PARAMETERS];

struct gl_transfer {
    int arg;                  /* the position of the pointer argument */
    bool packs;               /* the driver writes the pixels */
    struct gl_buffer *buffer; /* the pixel buffer; if bound, the pointer is an offset */
    bool sized;               /* false for an unknown format, type or level: `region` is empty */
    struct region region;     /* from the pointer, under the pixel-store state */
    enum type type;           /* of one component or packed pixel; TYPE_VOID if compressed */
};

/* False unless the call is a gl[Compressed]Tex[ture][Sub]Image*, glRead[n]Pixels,
 * glGet[n][Compressed]Tex[ture][Sub]Image, glDrawPixels, glBitmap or glPolygonStipple. The region
 * ignores any `bufSize`. */
bool gl_call_transfer(const struct gl_context *context, const struct call *call,
                      struct gl_transfer *transfer);

/* Accesses */

/* How a command reaches storage. The paths up to GL_PATH_QUERY are the positions of barrier bits.
 */
enum gl_path {
    GL_PATH_VERTEX,
    GL_PATH_ELEMENT,
    GL_PATH_UNIFORM,
    GL_PATH_FETCH,
    GL_PATH_IMAGE = 5,
    GL_PATH_COMMAND,
    GL_PATH_PIXEL_BUFFER,
    GL_PATH_TEXTURE_UPDATE,
    GL_PATH_BUFFER_UPDATE,
    GL_PATH_FRAMEBUFFER,
    GL_PATH_FEEDBACK,
    GL_PATH_COUNTER,
    GL_PATH_STORAGE,
    GL_PATH_CLIENT,
    GL_PATH_QUERY,
    GL_PATH_COPY_IMAGE,
    GL_PATH_MIPMAP,
    GL_PATH_COUNT
};

enum gl_access_flags {
    GL_ACCESS_READS = 1 << 0,    /* may read */
    GL_ACCESS_WRITES = 1 << 1,   /* may write */
    GL_ACCESS_WHOLE = 1 << 2,    /* touches all of the range, not only some part of it */
    GL_ACCESS_DISCARDS = 1 << 3, /* the earlier contents are unwanted */
    GL_ACCESS_WAITS = 1 << 4,    /* the call returns only when earlier accesses are done */
    GL_ACCESS_MAPS =
        1 << 5, /* the host makes the access, through the mapping that this call makes */
    GL_ACCESS_FRAGMENT = 1 << 6, /* only a fragment shader makes the access */
};

/* The flags of a shader's access have its variant from this bit on: see variants.h. */
enum { GL_ACCESS_VARIANT_SHIFT = 8 };

struct gl_access {
    struct gl_object *object; /* the buffer, texture or renderbuffer */
    struct gl_buffer *buffer; /* the buffer that holds the storage, or NULL */
    struct gl_storage *storage;
    struct range range; /* bytes of a buffer, or layers of a texture's storage; never empty */
    uint32_t levels;    /* a bit for each level of the storage; 1 for a buffer */
    enum gl_path path;
    unsigned flags;
    struct gl_resource *resource; /* see model/gl/objects/executable.h; NULL outside shaders */
};

typedef ARRAY(struct gl_access) gl_access_array;

/* What the call would read and write. Lasts until the next use of the model. */
const gl_access_array *gl_model_accesses(struct gl_model *model, const struct call *call);

/* Mappings. Both arrays last until the next use of the model. */

typedef ARRAY(struct gl_mapping *) gl_mapping_array;

/* The mappings that the call would end, by unmapping, deleting or replacing their buffers or by
 * ending the last context of their group. */
const gl_mapping_array *gl_model_ending_mappings(struct gl_model *model, const struct call *call);

/* Bytes of a persistent mapping that commands may have written and that the host has waited for. */
struct gl_completion {
    struct gl_mapping *mapping;
    struct range range; /* in the mapping */
    bool visible;       /* it can be read, and it is coherent or had its barrier */
};

typedef ARRAY(struct gl_completion) gl_completion_array;

/* The completions of the call that has just returned: empty unless it was a wait that succeeded. */
const gl_completion_array *gl_model_completions(const struct gl_model *model);
