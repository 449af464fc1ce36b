/* The result of one link, and what its shaders do with their resources. */
#pragma once

#include "model/analysis/facts_cache.h"
#include "model/gl/objects/variants.h"

/* What is known of a shader's use of a resource. The enums are those of shader/facts.h. */
struct gl_usage {
    uint32_t uses;
    uint32_t atomics;
    GLbitfield stages; /* those that have any of `uses` */
    bool certain;      /* otherwise `uses` is only what it may do */
    bool coherent;
    GLenum image_format;  /* as declared, or 0 */
    uint32_t always;      /* those of `uses` that no branch can avoid */
    uint32_t window_axes; /* bits 0 and 1: it may depend on gl_FragCoord.x, or on .y */
};

/* What a sampler or image gives a shader. */
enum gl_texel_class {
    GL_TEXELS_UNKNOWN,
    GL_TEXELS_FLOAT,
    GL_TEXELS_INT,
    GL_TEXELS_UINT,
    GL_TEXELS_DEPTH, /* with comparison */
};

/* The open-ended array of a storage block, if its elements are structures with padding. */
struct gl_padded_array {
    uint64_t offset;
    uint64_t stride; /* zero if there is none */
    uint64_t packed; /* an element without its padding */
};

/* A block, a counter, or one element of an array of samplers or images. */
struct gl_resource {
    struct gl_executable *executable;
    const char *name;
    const Pb__GlBlock *block; /* NULL unless it is one */
    enum gl_path path;
    GLbitfield stages;
    uint32_t binding; /* at present */
    int target_index; /* of a sampler */
    GLenum target;    /* of a sampler or an image, as are the next two */
    enum gl_texel_class texels;
    int32_t location;
    uint32_t elements_left; /* in its array, counting this element; the rest follow it */
    struct range bytes;     /* what it can reach, from the start of its bound range */
    bool in_array;
    uint32_t element; /* its index there, or UINT32_MAX if it stands for them all */
    struct gl_usage declared;
    struct gl_usage analysed; /* see gl_resource_usage() */
    bool is_analysed;
    uint64_t needed_size;             /* of a block, without its padding and its open-ended array */
    const Pb__GlVariable *vec3_array; /* that array, if its elements are padded three-vectors */
    struct gl_padded_array structures; /* see gl_resource_structures() */
    bool has_structures_measured;
};

/* Names its binding point, and is not zero. */
static inline uint32_t gl_binding_slot(enum gl_path path, uint32_t binding)
{
    return binding * GL_PATH_COUNT + path + 1;
}

static inline uint32_t gl_resource_slot(const struct gl_resource *resource)
{
    return gl_binding_slot(resource->path, resource->binding);
}

struct gl_stage {
    ARRAY(ProtobufCBinaryData) files;
    char *entry_point;            /* NULL unless it is SPIR-V */
    const Pb__SourceFacts *facts; /* the cache's, once asked for */
};

struct gl_executable {
    size_t references;
    uint32_t program_name;
    const struct gl_program *program; /* NULL once that is deleted or linked again */
    Pb__GlNote *note;
    uint64_t identity; /* a hash that is the same for each link of the same sources */
    uint64_t inputs;   /* a bit for each generic attribute that it reads */
    ARRAY(struct gl_resource) resources; /* uniform blocks by index, storage blocks, the rest */
    struct map units;                    /* samplers and images, by location */
    struct gl_stage stages[GL_MODEL_STAGES];
    struct gl_variants variants;
    struct map variant_usages; /* by variant and resource; owns them */
};

/* From the note on a call that linked these shaders. NULL unless the link succeeded. */
struct gl_executable *gl_executable_create(const struct call *call,
                                           struct gl_shader *const *shaders, size_t shader_count);
void gl_executable_release(struct gl_executable *executable); /* accepts NULL */
void gl_program_drop_executable(struct gl_program *program);

/* Of one stage. Its parts last as long as the arena and the executable. */
Pb__Source gl_executable_source(const struct gl_executable *executable, size_t index,
                                struct arena *arena);

const struct gl_padded_array *gl_resource_structures(struct gl_resource *block);

/* What the shaders really do. The first answer for a program may wait for a compiler. */
const struct gl_usage *gl_resource_usage(struct gl_resource *resource, struct facts_cache *cache);
/* The same with the values that its uniforms have in a variant. */
const struct gl_usage *gl_variant_usage(struct gl_resource *resource, unsigned variant,
                                        struct facts_cache *cache);

/* What an access with these flags really does. `resource` is NULL outside shaders. */
struct gl_usage gl_usage_of(struct facts_cache *cache, struct gl_resource *resource,
                            unsigned flags);

static inline bool gl_usage_writes(struct gl_usage usage)
{
    return usage.uses & (USE_WRITE | USE_ATOMIC);
}

static inline bool gl_usage_reads(struct gl_usage usage)
{
    return usage.uses & (USE_READ | USE_ATOMIC);
}

static inline unsigned gl_flags_of_uses(uint32_t uses)
{
    return (uses & (USE_READ | USE_ATOMIC) ? GL_ACCESS_READS : 0) |
           (uses & (USE_WRITE | USE_ATOMIC) ? GL_ACCESS_WRITES : 0);
}
