/* A module's types, as they lie in memory. */
#pragma once

#include "shader/module/module.h"

enum packing {
    PACKING_NATURAL, /* as in OpenCL C: a vector of three takes the room of four */
    PACKING_STD140,
    PACKING_STD430,
    PACKING_COUNT
};

struct member {
    const char *name;
    uint64_t offset;
    uint64_t first_scalar;
    const struct data_type *type;
};

/* A vector, matrix, array or sampled image is a sequence of `element`; a matrix's are its columns.
 * Pointers, images, samplers and events are scalars of eight bytes. */
struct data_type {
    const struct instruction *definition;
    SpvOp op;
    uint64_t size;
    uint64_t alignment;
    uint64_t scalars;
    uint64_t length; /* of a sequence, which is 0 if it has no end; or the number of members */
    uint64_t stride;
    const struct data_type *element;
    const struct member *members;
    unsigned depth;
};

/* The caller sets `module`, which must outlive it, and the rest starts as zero. For one thread. */
struct data_types {
    const struct module *module;
    struct map known;
    struct arena arena;
};

void data_types_free(struct data_types *types);

/* The module's own offsets and strides overrule the packing. NULL for what is no type, and for one
 * that is too large or too deep. It lasts as long as `types`. */
const struct data_type *data_type_of(struct data_types *types, uint32_t id, enum packing packing);

/* A part of a type. */
struct subobject {
    const struct data_type *type; /* NULL if there is no such part */
    uint64_t offset;
};

/* A member or an element. */
struct subobject data_type_child(const struct data_type *type, uint64_t index);

/* Scalar number `index`, in the order of declaration, a matrix by columns. */
struct subobject data_type_scalar(const struct data_type *type, uint64_t index);

/* The vector, matrix, sampled image or lone scalar that holds that scalar. */
struct subobject data_type_leaf(const struct data_type *type, uint64_t index);

/* Follows a path such as ".bodies[2].mass". The first dot may be left out. */
struct subobject data_type_follow(const struct data_type *type, const char *path);

/* The path to the member or array element that holds a byte. An outermost array is taken to go on
 * without end in both directions. The caller frees it. */
char *data_type_path(const struct data_type *type, int64_t offset);

/* The innermost element of vectors and matrices; any other type itself. */
static inline const struct data_type *data_type_component(const struct data_type *type)
{
    while (type->op == SpvOpTypeVector || type->op == SpvOpTypeMatrix)
        type = type->element;
    return type;
}

static inline bool data_type_is_array(const struct data_type *type)
{
    return type->op == SpvOpTypeArray || type->op == SpvOpTypeRuntimeArray;
}
