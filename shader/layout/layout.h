/* How bytes divide into named numbers. Offsets count from where the layout is bound. Names come
 * from a trace, so they may hold any byte. */
#pragma once

#include "base/array.h"
#include "generated/analysis.pb-c.h"
#include "generated/gl.pb-c.h"
#include "shader/layout/scalar.h"

/* Fields past this many in a row are left out. */
enum { MAX_FIELDS = 1 << 14 };

struct field {
    const char *name; /* what follows the row's name: ".position.y", or "" */
    uint32_t offset;  /* in the row, within which it lies */
    struct scalar scalar;
};

/* An array, or the members that belong to none. Bytes of a row outside its fields are padding. */
struct table {
    const char *name; /* "particles"; empty for loose members */
    const char *type; /* of a row, such as "uvec3" or "struct" */
    uint64_t offset;
    uint64_t stride;            /* never zero */
    uint64_t rows;              /* UINT64_MAX for as many as fit */
    bool is_array;              /* otherwise there is one row, and no subscript */
    uint64_t width, height;     /* zero unless the rows are pixels */
    ARRAY(struct field) fields; /* by offset; never empty */
};

struct layout {
    const char *origin;         /* "block Particles", "argument points", "GL_RGBA GL_FLOAT" */
    ARRAY(struct table) tables; /* by offset; never empty */
    struct arena arena;
    size_t size; /* about how much memory it has taken */
};

/* Packed pixels. Zero is no image. */
struct image {
    enum api api;
    uint32_t channels; /* GL_RGBA or CL_RGBA, and so on */
    uint32_t type;     /* GL_FLOAT or CL_FLOAT */
    uint64_t width, height, depth;
};

struct glsl_type {
    uint32_t code;
    const char *name;
    uint8_t encoding;
    uint8_t size;
    uint8_t columns;
    uint8_t components; /* of a column */
};

/* NULL unless the code is that of a scalar, a vector or a matrix, such as GL_FLOAT_VEC3. */
const struct glsl_type *glsl_type_find(uint32_t code);

/* Each of these returns NULL if the layout is unknown. */

struct layout *layout_of_block(const Pb__GlBlock *block);
struct layout *layout_of_image(const struct image *image);

/* An array of a type in the syntax of GLSL or OpenCL C, aligned as in std430: "uvec3", "float4",
 * "uint[3]", "vec3 position; float mass". */
struct layout *layout_of_type(const char *name, const char *type);

/* An array of what a kernel's argument is or points to. */
struct layout *layout_of_argument(const Pb__Resource *argument);

void layout_destroy(struct layout *layout); /* accepts NULL */

/* The pixel format and type that carry a texture's internal format without loss. Both are zero for
 * a format that is compressed or unknown. */
struct image image_of_gl_format(uint32_t internal_format);

/* 0 for an unknown format. */
uint64_t image_pixel_size(const struct image *image);

/* The type of all of a layout's numbers, or TYPE_VOID. Accepts NULL. */
enum type layout_type(const struct layout *layout);

/* How many of the table's rows start within the first `size` bytes of the layout. */
uint64_t table_rows_within(const struct table *table, uint64_t size);

/* Of one row's fields, without any padding. */
uint64_t table_packed_size(const struct table *table);

struct element {
    const struct table *table; /* NULL outside every table */
    const struct field *field; /* NULL in padding; the first, where packed fields share the byte */
    uint64_t row;
    uint64_t offset; /* of the field's word in the layout */
};

struct element layout_element_at(const struct layout *layout, uint64_t offset);

/* "particles[12].position.y" or "pixel(3, 4).g"; for padding, the row. The caller frees it. */
char *element_name(struct element element);

/* For code that builds layouts. */

struct layout *layout_create(void);
/* Lasts as long as the layout. */
const char *layout_printf(struct layout *layout, const char *format, ...)
    __attribute__((format(printf, 2, 3)));
/* Adds a scalar, or the components of a vector. */
void table_add_vector(struct layout *layout, struct table *table, const char *name, uint64_t offset,
                      struct scalar scalar, unsigned components);
/* A few lines can describe any number of fields. Code that adds fields stops at this size. */
static inline bool layout_is_too_large(const struct layout *layout)
{
    return layout->size > 64 << 20;
}
/* Sorts the layout, and drops fields and tables that break the invariants above. Destroys the
 * layout and returns NULL if nothing is left, or if it is too large. */
struct layout *layout_finish(struct layout *layout);
