#include "viewer/contents/export.h"

#include <ctype.h>
#include <inttypes.h>
#include <math.h>
#include <png.h>

enum { WRITE_SIZE = 64 << 10 };

static void drain(FILE *stream, text_buffer *text, size_t least)
{
    if (text->count < least)
        return;
    fwrite(text->items, 1, text->count, stream);
    text->count = 0;
}

/* Quoted, and never a spreadsheet's formula. */
static void put_csv_heading(text_buffer *text, const char *name)
{
    text_buffer escaped = {0};
    put_escaped(&escaped, name, strlen(name));
    put(text, *name && strchr("=+-@ ", *name) ? ",\"'" : ",\"");
    ARRAY_FOREACH (c, &escaped)
        put_bytes(text, *c == '"' ? "\"\"" : c, *c == '"' ? 2 : 1);
    put(text, "\"");
    ARRAY_FREE(&escaped);
}

void export_csv(FILE *stream, const struct typed_data *typed)
{
    text_buffer text = {0};
    put(&text, "index");
    ARRAY_FOREACH (column, &typed->columns) {
        if (column->name)
            put_csv_heading(&text, column->name);
    }
    for (uint64_t row = typed->rows.start; row < typed->rows.end; row++) {
        put(&text, "\n");
        put_decimal(&text, row);
        ARRAY_FOREACH (field, &typed->table->fields) {
            const void *cell = typed_data_cell(typed, row, field);
            put(&text, ",");
            if (cell)
                put_number(&text, scalar_type(field->scalar), scalar_word(field->scalar, cell));
        }
        drain(stream, &text, WRITE_SIZE);
    }
    put(&text, "\n");
    drain(stream, &text, 1);
    ARRAY_FREE(&text);
}

static void put_npy_type(text_buffer *text, const struct typed_data *typed, bool uniform)
{
    put(text, uniform ? "" : "[");
    ARRAY_FOREACH (column, &typed->columns) {
        if (!column->name)
            continue;
        if (uniform) {
            put_format(text, "'<%s'", type_code(scalar_type(column->scalar)));
            return;
        }
        put(text, "('");
        for (const char *c = column->name; *c; c++)
            put_bytes(text, isalnum((unsigned char)*c) || strchr(".[]", *c) ? c : "_", 1);
        put_format(text, "', '<%s'), ", type_code(scalar_type(column->scalar)));
    }
    put(text, "]");
}

static void put_npy_header(text_buffer *text, const struct typed_data *typed)
{
    static const char magic[] = "\x93NUMPY\x02\0\0\0\0";
    enum { ALIGNMENT = 64, LENGTH_AT = 8 };
    const struct table *table = typed->table;
    bool uniform = true;
    ARRAY_FOREACH (field, &table->fields)
        uniform &= scalar_type(field->scalar) == scalar_type(table->fields.items[0].scalar);
    put_bytes(text, magic, sizeof magic);
    put(text, "{'descr': ");
    put_npy_type(text, typed, uniform);
    put(text, ", 'fortran_order': False, 'shape': (");
    uint64_t rows = typed->rows.end - typed->rows.start;
    if (table->width && rows == table->rows) {
        if (rows > table->width * table->height)
            put_format(text, "%" PRIu64 ", ", rows / table->width / table->height);
        put_format(text, "%" PRIu64 ", ", table->height);
        rows = table->width;
    }
    put_format(text, "%" PRIu64 ", ", rows);
    if (uniform && table->fields.count > 1)
        put_decimal(text, table->fields.count);
    put(text, ")}");
    while ((text->count + 1) % ALIGNMENT)
        put(text, " ");
    put(text, "\n");
    type_store(TYPE_U32, text->items + LENGTH_AT, 0, text->count - sizeof magic);
}

void export_npy(FILE *stream, const struct typed_data *typed)
{
    text_buffer text = {0};
    put_npy_header(&text, typed);
    for (uint64_t row = typed->rows.start; row < typed->rows.end; row++) {
        ARRAY_FOREACH (field, &typed->table->fields)
            put_cell_bytes(&text, typed, row, field);
        drain(stream, &text, WRITE_SIZE);
    }
    drain(stream, &text, 1);
    ARRAY_FREE(&text);
}

struct levels typed_data_levels(const struct typed_data *typed)
{
    struct scalar first = typed->table->fields.items[0].scalar;
    if (scalar_full_scale(first))
        return (struct levels){first.encoding == ENCODING_SNORM ? -1 : 0, 1};
    struct levels seen = {INFINITY, -INFINITY};
    for (uint64_t row = typed->rows.start; row < typed->rows.end; row++) {
        ARRAY_FOREACH (field, &typed->table->fields) {
            const void *cell = typed_data_cell(typed, row, field);
            double value = cell ? scalar_value(field->scalar, cell) : NAN;
            if (isfinite(value))
                seen = (struct levels){fmin(seen.low, value), fmax(seen.high, value)};
        }
    }
    if (seen.low >= 0 && seen.high <= 1)
        return (struct levels){0, 1};
    return seen.low < seen.high ? seen : (struct levels){fmin(seen.low, 0), fmax(seen.high, 0)};
}

static uint8_t shade(const struct typed_data *typed, uint64_t row, const struct field *field,
                     struct levels levels)
{
    const void *cell = typed_data_cell(typed, row, field);
    double value = cell ? scalar_value(field->scalar, cell) : levels.low;
    uint64_t scale = scalar_full_scale(field->scalar);
    double share = (value / (scale ? (double)scale : 1) - levels.low) / (levels.high - levels.low);
    return (uint8_t)lrint(UINT8_MAX * fmin(fmax(share, 0), 1));
}

bool export_png(FILE *stream, const struct typed_data *typed, uint64_t width, struct levels levels)
{
    uint64_t count = typed->rows.end - typed->rows.start;
    uint64_t height = (count + width - 1) / width;
    if (width > PNG_USER_WIDTH_MAX || height > PNG_USER_HEIGHT_MAX)
        return false;
    size_t fields = typed->table->fields.count;
    png_image image = {.version = PNG_IMAGE_VERSION,
                       .width = width,
                       .height = height,
                       .format = fields == 1 ? PNG_FORMAT_GRAY : PNG_FORMAT_RGB};
    size_t channels = PNG_IMAGE_PIXEL_CHANNELS(image.format);
    uint8_t *pixels = calloc(width * height, channels);
    for (size_t i = 0; pixels && i < fields; i++) {
        const struct field *field = &typed->table->fields.items[i];
        size_t channel = fields == 1 ? 0 : typed_data_channel(typed, i);
        for (uint64_t at = 0; at < count && channel < channels; at++)
            pixels[at * channels + channel] = shade(typed, typed->rows.start + at, field, levels);
    }
    bool written = pixels && png_image_write_to_stdio(&image, stream, 0, pixels, 0, NULL);
    free(pixels);
    return written || ferror(stream);
}
