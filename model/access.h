/* What a call reads and writes, in the same terms for OpenGL and OpenCL. */
#pragma once

#include "model/model.h"
#include "shader/layout/layout.h"

/* A buffer, texture, renderbuffer, image or SVM allocation. Both identities are never zero or
 * reused, and are the same in each pass over a trace and in the output of its replay. */
struct storage {
    uint64_t id;
    uint64_t root;     /* of the memory that it shares with its views, sub-buffers and parent */
    const char *noun;  /* "buffer" */
    uint64_t number;   /* as messages show it */
    const char *label; /* may be NULL, and may hold any byte */
    /* Its bytes in the root. Each level of a texture counts as packed pixels from zero; this is
     * the first that the call touches, and is empty if its format is not known. */
    struct region region;
    uint32_t level;     /* in the root */
    struct image image; /* zero for a buffer */
};

/* An OpenCL storage's id is this plus the number of the call that made it. */
#define CL_IDENTITY (UINT64_C(1) << 63)

/* Its low half is the object's name. */
static inline uint64_t gl_storage_id(const struct gl_storage *storage,
                                     const struct gl_object *object)
{
    return (storage->id << 32 | object->name) & ~CL_IDENTITY;
}

enum api storage_api(const struct storage *storage);

/* `buffer 3 "particles"`, not escaped. The caller frees it. */
char *storage_name(const struct storage *storage);

enum access_mode {
    ACCESS_READS = 1 << 0,    /* may read */
    ACCESS_WRITES = 1 << 1,   /* may write */
    ACCESS_WHOLE = 1 << 2,    /* surely touches all of the range */
    ACCESS_DISCARDS = 1 << 3, /* the earlier contents are unwanted */
    ACCESS_MAPS = 1 << 4,     /* a map or unmap: the host does it, and payloads show what it did */
};

struct access {
    struct storage storage;
    unsigned mode;
    struct range range; /* bytes of the root, from the first to the last; a texture's layers */
    uint32_t levels;    /* a bit for each of a texture's; zero for anything else */
    /* The same bytes row by row, or those of the first of the levels: empty if its format is not
     * known. */
    struct region region;
    bool is_exact;         /* a transfer of just the region */
    uint64_t root_size;    /* of that level, as far as the call shows it */
    struct writes *writes; /* of the root */
    uint64_t unwritten;    /* bytes or texels that it may read, and that nothing has written */
    const char *path; /* "storage block", "vertex data", "argument"; NULL for a plain transfer */
    int64_t binding;  /* a shader's binding point, a kernel's argument position, or -1 */
    const char *name; /* in the shader; may be NULL */
    bool inexact;     /* drivers may round the written values differently; true without a cache */
    /* One of these is the access in the terms of its API, but neither for OpenGL's side of an
     * acquire or a release. */
    const struct gl_access *gl;
    const struct cl_access *cl;
};

typedef ARRAY(struct access) access_array;

/* Replaces `accesses` by those of a call whose entry the model is about to see; they last until the
 * model sees it. A call that is known to fail has none. `cache` may be NULL. With a cache, shaders'
 * real uses narrow the modes and kernels' arguments get names, for the price of one compilation for
 * each program. */
void accesses_collect(access_array *accesses, struct model *model, struct facts_cache *cache,
                      const struct call *call);

static inline bool accesses_overlap(const struct access *a, const struct access *b)
{
    return a->storage.root == b->storage.root && (!a->levels || a->levels & b->levels) &&
           !range_is_empty(range_common(a->range, b->range));
}

struct storage storage_of_cl_memory(const struct cl_memory *memory);
struct storage storage_of_gl_buffer(const struct gl_buffer *buffer);
/* Of one of the texture's own levels. */
struct storage storage_of_gl_texture(const struct gl_texture *texture, uint32_t level);

/* What is unwritten of the storage's level, in bytes of the root. The caller frees it. */
struct range_set storage_unwritten(const struct storage *storage, const struct writes *writes);

/* What the kernel of an enqueue does with an argument, or NULL. */
const Pb__Resource *kernel_argument_facts(struct model *model, struct facts_cache *cache,
                                          const struct call *call, uint32_t argument);
/* Of that argument, or of what it points at; NULL if it cannot be told. The caller destroys it. */
struct layout *kernel_argument_layout(const struct model *model, const struct call *call,
                                      const Pb__Resource *facts);
