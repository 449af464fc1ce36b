#include "viewer/contents/sheet.h"

#include <inttypes.h>

#include "viewer/json.h"

/* A longer gap gets columns for its start only. */
enum { MAX_PADDING_WORDS = 7 };

static void add_padding(struct sheet *sheet, uint64_t from, uint64_t to)
{
    sheet->padding += to > from ? to - from : 0;
    for (int i = 0; from < to && i < MAX_PADDING_WORDS; i++) {
        size_t size = to - from >= 4 && from % 4 == 0 ? 4 : to - from >= 2 && from % 2 == 0 ? 2 : 1;
        ARRAY_PUSH(&sheet->columns, (struct field){NULL, from, scalar_plain(ENCODING_UINT, size)});
        from += size;
    }
}

static void add_columns(struct sheet *sheet)
{
    uint64_t end = 0;
    ARRAY_FOREACH (field, &sheet->table->fields) {
        add_padding(sheet, end, field->offset);
        struct field column = *field;
        column.name = *field->name ? field->name + (*field->name == '.') : "value";
        ARRAY_PUSH(&sheet->columns, column);
        if (end < field->offset + field->scalar.size)
            end = field->offset + field->scalar.size;
    }
    add_padding(sheet, end, sheet->table->stride);
}

/* Adds the rows that reach into `part`, of a layout that is bound at `start`. */
static void add_layout(struct sheets *sheets, struct bytes bytes, const struct layout *layout,
                       uint64_t start, struct range part)
{
    ARRAY_FOREACH (table, &layout->tables) {
        struct sheet sheet = {table, *layout->origin ? layout->origin : NULL, bytes,
                              .start = start + table->offset};
        sheet.rows.start =
            part.start > sheet.start ? (part.start - sheet.start) / table->stride : 0;
        sheet.rows.end = part.end > start ? table_rows_within(table, part.end - start) : 0;
        if (range_is_empty(sheet.rows))
            continue;
        add_columns(&sheet);
        ARRAY_PUSH(&sheets->list, sheet);
    }
}

struct sheets sheets_create_as(struct bytes bytes, struct layout *layout, uint64_t start)
{
    struct sheets sheets = {.own = layout};
    add_layout(&sheets, bytes, layout, start, bytes.range);
    return sheets;
}

/* Each word is shown both ways. */
static struct layout *untyped_layout(struct range range)
{
    if ((range.start | range.end) % 4)
        return layout_of_type("byte", "uchar", NULL);
    struct layout *layout = layout_of_type("word", "uint", NULL);
    struct table *table = layout->tables.items;
    table->fields.items[0].name = "as uint";
    ARRAY_PUSH(&table->fields, (struct field){"as float", 0, scalar_plain(ENCODING_FLOAT, 4)});
    return layout;
}

static int compare_sheets(const void *left_item, const void *right_item)
{
    const struct sheet *sheets[] = {left_item, right_item};
    uint64_t starts[2];
    for (int i = 0; i < 2; i++)
        starts[i] = sheets[i]->start + sheets[i]->rows.start * sheets[i]->table->stride;
    return (starts[0] > starts[1]) - (starts[0] < starts[1]);
}

struct sheets sheets_create(struct bytes bytes, const struct image *image,
                            const struct inventory *inventory, uint64_t storage, uint64_t call)
{
    struct layout *pixels = image ? layout_of_image(image) : NULL;
    if (pixels)
        return sheets_create_as(bytes, pixels, bytes.origin);
    struct sheets sheets = {.own = untyped_layout(bytes.range)};
    struct spans left = {0};
    if (!range_is_empty(bytes.range))
        spans_put(&left, (struct span){.range = bytes.range});
    while (left.count) {
        struct range part = spans_first(&left, RANGE_ALL)->range;
        struct binding binding = {0};
        if (inventory)
            binding = inventory_binding(inventory, storage, part, call);
        if (!binding.layout)
            binding = (struct binding){sheets.own, .range = {bytes.origin, part.end}};
        part = range_common(part, binding.range);
        add_layout(&sheets, bytes, binding.layout, binding.range.start, part);
        spans_erase(&left, range_is_empty(part) ? bytes.range : part);
    }
    spans_free(&left);
    if (sheets.list.count)
        qsort(sheets.list.items, sheets.list.count, sizeof(struct sheet), compare_sheets);
    return sheets;
}

void sheets_free(struct sheets *sheets)
{
    ARRAY_FOREACH (sheet, &sheets->list)
        ARRAY_FREE(&sheet->columns);
    ARRAY_FREE(&sheets->list);
    layout_destroy(sheets->own);
}

const void *sheet_cell(const struct sheet *sheet, uint64_t row, const struct field *column)
{
    const struct bytes *bytes = &sheet->bytes;
    struct range word =
        range_at(sheet->start + row * sheet->table->stride + column->offset, column->scalar.size);
    if (range_is_empty(word) || !range_covers(bytes->range, word))
        return NULL;
    uint64_t covered = bytes->known ? word.start : word.end;
    if (bytes->known) {
        SPANS_FOREACH (span, bytes->known, word)
            covered = span->range.start <= covered ? span->range.end : covered;
    }
    return covered >= word.end ? bytes->data + (word.start - bytes->range.start) : NULL;
}

void put_sheet_shape(text_buffer *text, const struct sheet *sheet)
{
    const struct table *table = sheet->table;
    if (!table->is_array) {
        put(text, "members");
        return;
    }
    if (!table->width) {
        put_format(text, "%s %s[%" PRIu64 "]", table->type, table->name, sheet->rows.end);
    } else {
        uint64_t depth = table->rows / table->width / table->height;
        put_format(text, "%" PRIu64 " x %" PRIu64, table->width, table->height);
        if (depth > 1)
            put_format(text, " x %" PRIu64, depth);
        put_format(text, " pixels of %s", table->type);
    }
    put_format(text, ", stride %" PRIu64, table->stride);
    if (sheet->padding) {
        put(text, ": ");
        put_count(text, table->stride - sheet->padding, "byte");
        put_format(text, " of data and %" PRIu64 " of padding", sheet->padding);
    }
}

static struct short_text cell_text(const struct sheet *sheet, uint64_t row,
                                   const struct field *column)
{
    const void *word = sheet_cell(sheet, row, column);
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

static uint64_t row_offset(const struct sheet *sheet, uint64_t row)
{
    return sheet->start - sheet->bytes.origin + row * sheet->table->stride;
}

/* One line for each member. */
static void put_members(text_buffer *text, const struct sheet *sheet)
{
    static const char headings[] = "member\0byte\0type\0value";
    struct grid grid = {.columns = 4};
    put_bytes(&grid.cells, headings, sizeof headings);
    ARRAY_FOREACH (column, &sheet->columns) {
        GRID_CELL(&grid, "%s", column->name ? column->name : "(padding)");
        GRID_CELL(&grid, "%" PRIu64, row_offset(sheet, 0) + column->offset);
        GRID_CELL(&grid, "%s", column->name ? scalar_name(column->scalar).text : "");
        GRID_CELL(&grid, "%s", cell_text(sheet, 0, column).text);
    }
    put_grid(text, &grid);
}

void put_sheet(text_buffer *text, const struct sheet *sheet, struct range rows)
{
    if (!sheet->table->is_array) {
        put_members(text, sheet);
        return;
    }
    struct grid grid = {.columns = 2 + sheet->columns.count};
    put_bytes(&grid.cells, "\0byte", sizeof "\0byte");
    ARRAY_FOREACH (column, &sheet->columns)
        GRID_CELL(&grid, "%s", column->name ? column->name : "(padding)");
    put_bytes(&grid.cells, "\0", 2);
    ARRAY_FOREACH (column, &sheet->columns)
        GRID_CELL(&grid, "%s +%" PRIu32, column->name ? scalar_name(column->scalar).text : "",
                  column->offset);
    for (uint64_t row = rows.start; row < rows.end; row++) {
        char *name = element_name((struct element){sheet->table, .row = row});
        GRID_CELL(&grid, "%s", name);
        GRID_CELL(&grid, "%" PRIu64, row_offset(sheet, row));
        free(name);
        ARRAY_FOREACH (column, &sheet->columns)
            GRID_CELL(&grid, "%s", cell_text(sheet, row, column).text);
    }
    put_grid(text, &grid);
}

json_t *sheet_json(const struct sheet *sheet)
{
    const struct table *table = sheet->table;
    json_t *columns = json_array();
    ARRAY_FOREACH (column, &sheet->columns) {
        json_array_append_new(
            columns, json_pack("{s:o, s:s, s:i, s:i}", "name", json_escaped(column->name), "type",
                               column->name ? scalar_name(column->scalar).text : "padding",
                               "offset", column->offset, "size", column->scalar.size));
    }
    text_buffer shape = {0};
    put_sheet_shape(&shape, sheet);
    return json_pack("{s:o, s:o, s:o, s:b, s:o, s:o, s:o, s:o, s:o, s:o}", "name",
                     json_escaped(table->name), "shape", json_take(&shape), "layout",
                     json_escaped(sheet->origin), "array", table->is_array, "offset",
                     json_unsigned(row_offset(sheet, 0)), "stride", json_unsigned(table->stride),
                     "rows", json_unsigned(sheet->rows.end), "width", json_unsigned(table->width),
                     "height", json_unsigned(table->height), "columns", columns);
}

size_t sheet_channel(const struct sheet *sheet, size_t field)
{
    static const char letters[] = "rgba";
    const struct table *table = sheet->table;
    const char *letter = table->width ? strchr(letters, table->fields.items[field].name[1]) : NULL;
    return letter ? (size_t)(letter - letters) : field;
}

void put_cell_bytes(text_buffer *text, const struct sheet *sheet, uint64_t row,
                    const struct field *column)
{
    const void *cell = sheet_cell(sheet, row, column);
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
