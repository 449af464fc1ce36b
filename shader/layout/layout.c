#include "shader/layout/layout.h"

#include <inttypes.h>

struct layout *layout_create(void)
{
    struct layout *layout = memory_zeroed(sizeof *layout);
    layout->origin = "";
    return layout;
}

void layout_destroy(struct layout *layout)
{
    if (!layout)
        return;
    ARRAY_FOREACH (table, &layout->tables)
        ARRAY_FREE(&table->fields);
    ARRAY_FREE(&layout->tables);
    arena_clear(&layout->arena);
    free(layout);
}

const char *layout_printf(struct layout *layout, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    char *text = memory_vprintf(format, args);
    va_end(args);
    const char *kept = arena_copy(&layout->arena, text, strlen(text));
    layout->size += strlen(text) + 2 * sizeof(struct field);
    free(text);
    return kept;
}

void table_add_vector(struct layout *layout, struct table *table, const char *name, uint64_t offset,
                      struct scalar scalar, unsigned components)
{
    for (unsigned i = 0; i < components && table->fields.count < MAX_FIELDS; i++) {
        const char *whole = components == 1   ? name
                            : components <= 4 ? layout_printf(layout, "%s.%c", name, "xyzw"[i])
                                              : layout_printf(layout, "%s.s%x", name, i);
        uint64_t at = offset + (uint64_t)i * scalar.size;
        if (at <= INT32_MAX)
            ARRAY_PUSH(&table->fields, (struct field){whole, at, scalar});
    }
}

static int compare_fields(const void *left_item, const void *right_item)
{
    const struct field *left = left_item;
    const struct field *right = right_item;
    return (left->offset > right->offset) - (left->offset < right->offset);
}

static int compare_tables(const void *left_item, const void *right_item)
{
    const struct table *left = left_item;
    const struct table *right = right_item;
    return (left->offset > right->offset) - (left->offset < right->offset);
}

static void finish_table(struct table *table)
{
    size_t kept = 0;
    bool sorted = true;
    ARRAY_FOREACH (field, &table->fields) {
        if ((uint64_t)field->offset + field->scalar.size > table->stride)
            continue;
        sorted &= !kept || table->fields.items[kept - 1].offset <= field->offset;
        table->fields.items[kept++] = *field;
    }
    table->fields.count = kept;
    /* Packed fields share an offset, and keep their order. */
    if (!sorted)
        qsort(table->fields.items, kept, sizeof(struct field), compare_fields);
}

struct layout *layout_finish(struct layout *layout)
{
    size_t kept = 0;
    for (size_t i = 0; i < layout->tables.count; i++) {
        struct table table = layout->tables.items[i];
        finish_table(&table);
        if (table.fields.count)
            layout->tables.items[kept++] = table;
        else
            free(table.fields.items);
    }
    layout->tables.count = kept;
    if (!kept || layout_is_too_large(layout)) {
        layout_destroy(layout);
        return NULL;
    }
    qsort(layout->tables.items, kept, sizeof(struct table), compare_tables);
    return layout;
}

uint64_t table_rows_within(const struct table *table, uint64_t size)
{
    uint64_t rows = size > table->offset ? (size - table->offset - 1) / table->stride + 1 : 0;
    return rows < table->rows ? rows : table->rows;
}

struct element layout_element_at(const struct layout *layout, uint64_t offset)
{
    struct element padding = {.offset = offset};
    ARRAY_FOREACH (table, &layout->tables) {
        uint64_t row = (offset - table->offset) / table->stride;
        if (offset < table->offset || row >= table->rows)
            continue;
        uint64_t start = table->offset + row * table->stride;
        ARRAY_FOREACH (field, &table->fields) {
            if (offset - start - field->offset < field->scalar.size)
                return (struct element){table, field, row, start + field->offset};
        }
        padding = (struct element){table, NULL, row, offset};
    }
    return padding;
}

char *element_name(struct element element)
{
    const struct table *table = element.table;
    const char *field = element.field ? element.field->name : "";
    if (!table || (!table->is_array && !element.field))
        return memory_printf("byte %" PRIu64, element.offset);
    if (!table->is_array)
        return memory_printf("%s%s", table->name, field);
    if (!table->width)
        return memory_printf("%s[%" PRIu64 "]%s", table->name, element.row, field);
    uint64_t x = element.row % table->width;
    uint64_t y = element.row / table->width;
    if (table->rows / table->width <= table->height)
        return memory_printf("%s(%" PRIu64 ", %" PRIu64 ")%s", table->name, x, y, field);
    return memory_printf("%s(%" PRIu64 ", %" PRIu64 ", %" PRIu64 ")%s", table->name, x,
                         y % table->height, y / table->height, field);
}

uint64_t table_packed_size(const struct table *table)
{
    uint64_t size = 0;
    ARRAY_FOREACH (field, &table->fields)
        size += field->scalar.size;
    return size;
}

enum type layout_type(const struct layout *layout)
{
    if (!layout)
        return TYPE_VOID;
    struct scalar first = layout->tables.items[0].fields.items[0].scalar;
    ARRAY_FOREACH (table, &layout->tables) {
        ARRAY_FOREACH (field, &table->fields) {
            if (field->scalar.encoding != first.encoding || field->scalar.size != first.size)
                return TYPE_VOID;
        }
    }
    /* C has no half. */
    return scalar_type(first.encoding == ENCODING_FLOAT && first.size < sizeof(float)
                           ? scalar_plain(ENCODING_UINT, first.size)
                           : scalar_plain(first.encoding, first.size));
}
