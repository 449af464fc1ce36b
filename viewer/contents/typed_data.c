#include "viewer/contents/typed_data.h"

#include <inttypes.h>

#include "viewer/json.h"

/* A longer gap gets columns for its start only. */
enum { MAX_PADDING_WORDS = 7 };

static void add_padding(struct typed_data *typed, uint64_t from, uint64_t to)
{
    typed->padding += to > from ? to - from : 0;
    for (int i = 0; from < to && i < MAX_PADDING_WORDS; i++) {
        size_t size = to - from >= 4 && from % 4 == 0 ? 4 : to - from >= 2 && from % 2 == 0 ? 2 : 1;
        ARRAY_PUSH(&typed->columns, (struct field){NULL, from, scalar_plain(ENCODING_UINT, size)});
        from += size;
    }
}

static void add_columns(struct typed_data *typed)
{
    uint64_t end = 0;
    ARRAY_FOREACH (field, &typed->table->fields) {
        add_padding(typed, end, field->offset);
        struct field column = *field;
        column.name = *field->name ? field->name + (*field->name == '.') : "value";
        ARRAY_PUSH(&typed->columns, column);
        if (end < field->offset + field->scalar.size)
            end = field->offset + field->scalar.size;
    }
    add_padding(typed, end, typed->table->stride);
}

/* Adds the rows that reach into `part`, of a layout that is bound at `start`. */
static void add_layout(struct typed_list *typed_list, struct bytes bytes,
                       const struct layout *layout, uint64_t start, struct range part)
{
    ARRAY_FOREACH (table, &layout->tables) {
        struct typed_data typed = {table, *layout->origin ? layout->origin : NULL, bytes,
                                   .start = start + table->offset};
        typed.rows.start =
            part.start > typed.start ? (part.start - typed.start) / table->stride : 0;
        typed.rows.end = part.end > start ? table_rows_within(table, part.end - start) : 0;
        if (range_is_empty(typed.rows))
            continue;
        add_columns(&typed);
        ARRAY_PUSH(&typed_list->list, typed);
    }
}

struct typed_list typed_list_create_as(struct bytes bytes, struct layout *layout, uint64_t start)
{
    struct typed_list typed_list = {.own = layout};
    add_layout(&typed_list, bytes, layout, start, bytes.range);
    return typed_list;
}

/* Each word is shown both ways. */
static struct layout *untyped_layout(struct range range)
{
    if ((range.start | range.end) % 4)
        return layout_of_type("byte", "uchar");
    struct layout *layout = layout_of_type("word", "uint");
    struct table *table = layout->tables.items;
    table->fields.items[0].name = "as uint";
    ARRAY_PUSH(&table->fields, (struct field){"as float", 0, scalar_plain(ENCODING_FLOAT, 4)});
    return layout;
}

static int compare_starts(const void *left_item, const void *right_item)
{
    const struct typed_data *typed_list[] = {left_item, right_item};
    uint64_t starts[2];
    for (int i = 0; i < 2; i++)
        starts[i] = typed_list[i]->start + typed_list[i]->rows.start * typed_list[i]->table->stride;
    return (starts[0] > starts[1]) - (starts[0] < starts[1]);
}

struct typed_list typed_list_create(struct bytes bytes, const struct image *image,
                                    const struct inventory *inventory, uint64_t storage,
                                    uint64_t call)
{
    struct layout *pixels = image ? layout_of_image(image) : NULL;
    if (pixels)
        return typed_list_create_as(bytes, pixels, bytes.origin);
    struct typed_list typed_list = {.own = untyped_layout(bytes.range)};
    struct spans left = {0};
    if (!range_is_empty(bytes.range))
        spans_put(&left, (struct span){.range = bytes.range});
    while (spans_count(&left)) {
        struct range part = spans_first(&left, RANGE_ALL)->range;
        struct binding binding = {0};
        if (inventory)
            binding = inventory_binding(inventory, storage, part, call);
        if (!binding.layout)
            binding = (struct binding){typed_list.own, .range = {bytes.origin, part.end}};
        part = range_common(part, binding.range);
        add_layout(&typed_list, bytes, binding.layout, binding.range.start, part);
        spans_erase(&left, range_is_empty(part) ? bytes.range : part);
    }
    spans_free(&left);
    if (typed_list.list.count)
        qsort(typed_list.list.items, typed_list.list.count, sizeof(struct typed_data),
              compare_starts);
    return typed_list;
}

void typed_list_keep_member(struct typed_list *typed_list, const char *member)
{
    size_t kept = 0;
    ARRAY_FOREACH (typed, &typed_list->list) {
        if (strcmp(typed->table->name, member) == 0)
            typed_list->list.items[kept++] = *typed;
        else
            ARRAY_FREE(&typed->columns);
    }
    typed_list->list.count = kept;
}

void typed_list_free(struct typed_list *typed_list)
{
    ARRAY_FOREACH (typed, &typed_list->list)
        ARRAY_FREE(&typed->columns);
    ARRAY_FREE(&typed_list->list);
    layout_destroy(typed_list->own);
}

const void *typed_data_cell(const struct typed_data *typed, uint64_t row,
                            const struct field *column)
{
    const struct bytes *bytes = &typed->bytes;
    struct range word =
        range_at(typed->start + row * typed->table->stride + column->offset, column->scalar.size);
    if (range_is_empty(word) || !range_covers(bytes->range, word))
        return NULL;
    uint64_t covered = bytes->known ? word.start : word.end;
    if (bytes->known) {
        SPANS_FOREACH (span, bytes->known, word)
            covered = span->range.start <= covered ? span->range.end : covered;
    }
    return covered >= word.end ? bytes->data + (word.start - bytes->range.start) : NULL;
}

void put_typed_data_shape(text_buffer *text, const struct typed_data *typed)
{
    const struct table *table = typed->table;
    if (!table->is_array) {
        put(text, "members");
        return;
    }
    if (!table->width) {
        put_format(text, "%s %s[%" PRIu64 "]", table->type, table->name, typed->rows.end);
    } else {
        uint64_t depth = table->rows / table->width / table->height;
        put_format(text, "%" PRIu64 " x %" PRIu64, table->width, table->height);
        if (depth > 1)
            put_format(text, " x %" PRIu64, depth);
        put_format(text, " pixels of %s", table->type);
    }
    put_format(text, ", stride %" PRIu64, table->stride);
    if (typed->padding) {
        put(text, ": ");
        put_count(text, table->stride - typed->padding, "byte");
        put_format(text, " of data and %" PRIu64 " of padding", typed->padding);
    }
}

static struct short_text cell_text(const struct typed_data *typed, uint64_t row,
                                   const struct field *column)
{
    const void *word = typed_data_cell(typed, row, column);
    struct short_text cell = {"?"};
    if (word && column->name)
        cell = scalar_format(column->scalar, word);
    else if (word)
        snprintf(cell.text, sizeof cell.text, "(%0*" PRIx64 ")", 2 * column->scalar.size,
                 scalar_bits(column->scalar, word));
    return cell;
}

/* Cells are gathered row by row, each with a NUL after it, and then aligned. */
struct grid {
    text_buffer cells;
    size_t columns;
};

#define GRID_CELL(grid, ...) \
    (put_format(&(grid)->cells, __VA_ARGS__), ARRAY_PUSH(&(grid)->cells, 0))

static void put_grid(text_buffer *text, struct grid *grid)
{
    size_t *widths = memory_zeroed(grid->columns * sizeof *widths);
    for (int pass = 0; pass < 2; pass++) {
        size_t column = 0;
        for (size_t at = 0; at < grid->cells.count; column = (column + 1) % grid->columns) {
            const char *cell = grid->cells.items + at;
            size_t length = strlen(cell);
            at += length + 1;
            widths[column] = length > widths[column] ? length : widths[column];
            if (pass)
                put_format(text, column ? "  %*s" : "%-*s", (int)widths[column], cell);
            if (pass && column == grid->columns - 1)
                put(text, "\n");
        }
    }
    free(widths);
    ARRAY_FREE(&grid->cells);
}

static uint64_t row_offset(const struct typed_data *typed, uint64_t row)
{
    return typed->start - typed->bytes.origin + row * typed->table->stride;
}

/* One line for each member. */
static void put_members(text_buffer *text, const struct typed_data *typed)
{
    static const char headings[] = "member\0byte\0type\0value";
    struct grid grid = {.columns = 4};
    put_bytes(&grid.cells, headings, sizeof headings);
    ARRAY_FOREACH (column, &typed->columns) {
        GRID_CELL(&grid, "%s", column->name ? column->name : "(padding)");
        GRID_CELL(&grid, "%" PRIu64, row_offset(typed, 0) + column->offset);
        GRID_CELL(&grid, "%s", column->name ? scalar_name(column->scalar).text : "");
        GRID_CELL(&grid, "%s", cell_text(typed, 0, column).text);
    }
    put_grid(text, &grid);
}

void put_typed_data(text_buffer *text, const struct typed_data *typed, struct range rows)
{
    if (!typed->table->is_array) {
        put_members(text, typed);
        return;
    }
    struct grid grid = {.columns = 2 + typed->columns.count};
    put_bytes(&grid.cells, "\0byte", sizeof "\0byte");
    ARRAY_FOREACH (column, &typed->columns)
        GRID_CELL(&grid, "%s", column->name ? column->name : "(padding)");
    put_bytes(&grid.cells, "\0", 2);
    ARRAY_FOREACH (column, &typed->columns)
        GRID_CELL(&grid, "%s +%" PRIu32, column->name ? scalar_name(column->scalar).text : "",
                  column->offset);
    for (uint64_t row = rows.start; row < rows.end; row++) {
        char *name = element_name((struct element){typed->table, .row = row});
        GRID_CELL(&grid, "%s", name);
        GRID_CELL(&grid, "%" PRIu64, row_offset(typed, row));
        free(name);
        ARRAY_FOREACH (column, &typed->columns)
            GRID_CELL(&grid, "%s", cell_text(typed, row, column).text);
    }
    put_grid(text, &grid);
}

json_t *typed_data_json(const struct typed_data *typed)
{
    const struct table *table = typed->table;
    json_t *columns = json_array();
    ARRAY_FOREACH (column, &typed->columns) {
        json_array_append_new(
            columns, json_pack("{s:o, s:s, s:i, s:i}", "name", json_escaped(column->name), "type",
                               column->name ? scalar_name(column->scalar).text : "padding",
                               "offset", column->offset, "size", column->scalar.size));
    }
    text_buffer shape = {0};
    put_typed_data_shape(&shape, typed);
    return json_pack("{s:o, s:o, s:o, s:b, s:o, s:o, s:o, s:o, s:o, s:o}", "name",
                     json_escaped(table->name), "shape", json_take(&shape), "layout",
                     json_escaped(typed->origin), "array", table->is_array, "offset",
                     json_unsigned(row_offset(typed, 0)), "stride", json_unsigned(table->stride),
                     "rows", json_unsigned(typed->rows.end), "width", json_unsigned(table->width),
                     "height", json_unsigned(table->height), "columns", columns);
}

size_t typed_data_channel(const struct typed_data *typed, size_t field)
{
    static const char letters[] = "rgba";
    const struct table *table = typed->table;
    const char *letter = table->width ? strchr(letters, table->fields.items[field].name[1]) : NULL;
    return letter ? (size_t)(letter - letters) : field;
}

void put_cell_bytes(text_buffer *text, const struct typed_data *typed, uint64_t row,
                    const struct field *column)
{
    const void *cell = typed_data_cell(typed, row, column);
    uint64_t word = cell ? scalar_word(column->scalar, cell) : 0;
    put_bytes(text, (const char *)&word, type_size(scalar_type(column->scalar)));
}

const char *type_code(enum type type)
{
    static const char *const codes[TYPE_COUNT] = {
        [TYPE_I8] = "i1",  [TYPE_U8] = "u1",  [TYPE_I16] = "i2", [TYPE_U16] = "u2",
        [TYPE_I32] = "i4", [TYPE_U32] = "u4", [TYPE_I64] = "i8", [TYPE_U64] = "u8",
        [TYPE_F32] = "f4", [TYPE_F64] = "f8",
    };
    return codes[type];
}
