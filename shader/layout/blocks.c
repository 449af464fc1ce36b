/* The layout of an interface block, from the driver's reflection (GL 4.6 section 7.3.1.1). */
#include "proto/gl/khronos.h"
#include "shader/layout/layout.h"

// clang-format off
#define VECTORS(stem, suffix, scalar, prefix, encoding, size)                  \
    {GL_##stem##suffix, scalar, ENCODING_##encoding, size, 1, 1},              \
    {GL_##stem##_VEC2##suffix, prefix "vec2", ENCODING_##encoding, size, 1, 2}, \
    {GL_##stem##_VEC3##suffix, prefix "vec3", ENCODING_##encoding, size, 1, 3}, \
    {GL_##stem##_VEC4##suffix, prefix "vec4", ENCODING_##encoding, size, 1, 4}
#define MATRICES(shape, columns, rows)                                    \
    {GL_FLOAT_MAT##shape, "mat" #shape, ENCODING_FLOAT, 4, columns, rows}, \
    {GL_DOUBLE_MAT##shape, "dmat" #shape, ENCODING_FLOAT, 8, columns, rows}

static const struct glsl_type glsl_types[] = {
    VECTORS(FLOAT, , "float", "", FLOAT, 4),
    VECTORS(DOUBLE, , "double", "d", FLOAT, 8),
    VECTORS(INT, , "int", "i", INT, 4),
    VECTORS(UNSIGNED_INT, , "uint", "u", UINT, 4),
    VECTORS(BOOL, , "bool", "b", UINT, 4),
    VECTORS(INT64, _ARB, "int64_t", "i64", INT, 8),
    VECTORS(UNSIGNED_INT64, _ARB, "uint64_t", "u64", UINT, 8),
    VECTORS(FLOAT16, _NV, "float16_t", "f16", FLOAT, 2),
    VECTORS(INT16, _NV, "int16_t", "i16", INT, 2),
    VECTORS(UNSIGNED_INT16, _NV, "uint16_t", "u16", UINT, 2),
    VECTORS(INT8, _NV, "int8_t", "i8", INT, 1),
    VECTORS(UNSIGNED_INT8, _NV, "uint8_t", "u8", UINT, 1),
    MATRICES(2, 2, 2), MATRICES(2x3, 2, 3), MATRICES(2x4, 2, 4),
    MATRICES(3x2, 3, 2), MATRICES(3, 3, 3), MATRICES(3x4, 3, 4),
    MATRICES(4x2, 4, 2), MATRICES(4x3, 4, 3), MATRICES(4, 4, 4),
};
// clang-format on

const struct glsl_type *glsl_type_find(uint32_t code)
{
    for (size_t i = 0; i < LENGTH_OF(glsl_types); i++) {
        if (glsl_types[i].code == code)
            return &glsl_types[i];
    }
    return NULL;
}

static const struct glsl_type *type_of(const Pb__GlVariable *member)
{
    /* The only other members that a block can have are bindless handles. */
    static const struct glsl_type handle = {0, "handle", ENCODING_UINT, 8, 1, 1};
    const struct glsl_type *type = glsl_type_find(member->type);
    return type ? type : &handle;
}

static void add_value(struct layout *layout, struct table *table, const Pb__GlVariable *member,
                      const char *name, uint64_t offset)
{
    const struct glsl_type *type = type_of(member);
    struct scalar scalar = scalar_plain(type->encoding, type->size);
    if (type->columns == 1) {
        table_add_vector(layout, table, name, offset, scalar, type->components);
        return;
    }
    uint64_t across = member->row_major ? type->size : (uint32_t)member->matrix_stride;
    uint64_t down = member->row_major ? (uint32_t)member->matrix_stride : type->size;
    for (unsigned column = 0; column < type->columns; column++) {
        for (unsigned row = 0; row < type->components; row++)
            table_add_vector(layout, table, layout_printf(layout, "%s[%u][%u]", name, column, row),
                             offset + column * across + row * down, scalar, 1);
    }
}

/* The length of the name without its closing "[0]", or -1 if the member is no array. */
static int array_stem(const Pb__GlVariable *member, const char *name)
{
    size_t length = strlen(name);
    if (member->array_stride <= 0)
        return -1;
    return (int)(length >= 3 && strcmp(name + length - 3, "[0]") == 0 ? length - 3 : length);
}

/* Adds each element of an array within a row. */
static void add_inner(struct layout *layout, struct table *table, const Pb__GlVariable *member,
                      const char *name)
{
    uint64_t offset = (uint32_t)member->offset - table->offset;
    int stem = array_stem(member, name);
    if (stem < 0)
        add_value(layout, table, member, name, offset);
    for (uint32_t i = 0; stem >= 0 && i < member->array_size; i++) {
        uint64_t at = offset + (uint64_t)i * (uint32_t)member->array_stride;
        if (at >= table->stride || table->fields.count == MAX_FIELDS || layout_is_too_large(layout))
            break;
        add_value(layout, table, member, layout_printf(layout, "%.*s[%u]", stem, name, i), at);
    }
}

static struct table *add_table(struct layout *layout, const Pb__GlVariable *member,
                               const char *name, uint32_t stride, uint32_t rows)
{
    struct table table = {name,
                          "struct",
                          (uint32_t)member->offset,
                          stride,
                          .rows = rows ? rows : UINT64_MAX,
                          .is_array = true};
    ARRAY_PUSH(&layout->tables, table);
    return &layout->tables.items[layout->tables.count - 1];
}

/* Members come by offset, so those of one table follow one another. */
static void add_member(struct layout *layout, const Pb__GlBlock *block,
                       const Pb__GlVariable *member)
{
    struct table *table =
        layout->tables.count ? &layout->tables.items[layout->tables.count - 1] : NULL;
    const char *name = layout_printf(layout, "%s", member->name);
    const char *subscript = strstr(name, "[0]");
    int stem = array_stem(member, name);
    if (subscript && subscript[3] && member->top_level_array_stride > 0) {
        const char *array = layout_printf(layout, "%.*s", (int)(subscript - name), name);
        if (!table || strcmp(table->name, array) != 0)
            table = add_table(layout, member, array, member->top_level_array_stride,
                              member->top_level_array_size);
        add_inner(layout, table, member, subscript + 3);
    } else if (stem >= 0) {
        table = add_table(layout, member, layout_printf(layout, "%.*s", stem, name),
                          member->array_stride, member->array_size);
        table->type = type_of(member)->name;
        add_value(layout, table, member, "", 0);
    } else {
        if (!table || table->is_array) {
            table = add_table(layout, member, "", 1, 1);
            table->is_array = false;
        }
        add_inner(layout, table, member, name);
        ARRAY_FOREACH (field, &table->fields) {
            uint64_t end = (uint64_t)field->offset + field->scalar.size;
            if (end > table->stride && end <= block->size)
                table->stride = end;
        }
    }
}

static int compare_members(const void *left_item, const void *right_item)
{
    uint32_t left = (*(Pb__GlVariable *const *)left_item)->offset;
    uint32_t right = (*(Pb__GlVariable *const *)right_item)->offset;
    return (left > right) - (left < right);
}

struct layout *layout_of_block(const Pb__GlBlock *block)
{
    enum { MAX_MEMBERS = 4096 };
    size_t count = block->n_members < MAX_MEMBERS ? block->n_members : MAX_MEMBERS;
    if (!count)
        return NULL;
    struct layout *layout = layout_create();
    layout->origin = layout_printf(layout, "block %s", block->name);
    Pb__GlVariable **members = memory_copy(block->members, count * sizeof *members);
    qsort(members, count, sizeof *members, compare_members);
    for (size_t i = 0; i < count && !layout_is_too_large(layout); i++)
        add_member(layout, block, members[i]);
    free(members);
    return layout_finish(layout);
}
