#include "cli/output/show_file.h"

#include <math.h>

#include "cli/options/input.h"

enum format { FORMAT_RAW, FORMAT_CSV, FORMAT_NPY, FORMAT_PNG };

struct levels parse_levels(const char *text)
{
    char *end;
    struct levels levels = {strtod(text, &end), NAN};
    if (end != text && *end == ':')
        levels.high = strtod(end + 1, &end);
    if (*end || !(levels.low < levels.high) || !isfinite(levels.high - levels.low))
        refuse("--range takes two numbers, the lower first, as in 0:255; not \"%s\"", text);
    return levels;
}

static enum format format_of(const struct show_file *file)
{
    static const char *const names[] = {"raw", "csv", "npy", "png"};
    const char *dot = strrchr(file->path, '.');
    const char *name = file->format ? file->format : dot ? dot + 1 : "";
    for (enum format format = 0; format < LENGTH_OF(names); format++) {
        if (strcasecmp(name, names[format]) == 0)
            return format;
    }
    if (file->format || strcmp(name, "bin") != 0)
        refuse("end the output's name with .raw, .csv, .npy or .png, or give --format one of them");
    return FORMAT_RAW;
}

void show_file_check(const struct show_file *file)
{
    format_of(file);
}

static struct typed_data largest_table(const struct showing *showing)
{
    struct typed_data largest = showing->typed_list->list.items[0];
    uint64_t most = 0;
    ARRAY_FOREACH (typed, &showing->typed_list->list) {
        uint64_t size = (typed->rows.end - typed->rows.start) * typed->table->stride;
        if (size > most) {
            most = size;
            largest = *typed;
        }
    }
    if (showing->typed_list->list.count > 1)
        tell("writing %s, the largest of %zu parts; --member NAME picks another",
             *largest.table->name ? largest.table->name : "the members",
             showing->typed_list->list.count);
    if (!range_is_empty(showing->rows))
        largest.rows = range_common(largest.rows, showing->rows);
    if (range_is_empty(largest.rows))
        refuse("no row of the object is among --rows");
    return largest;
}

static void write_picture(FILE *stream, const struct show_file *file,
                          const struct typed_data *typed)
{
    struct levels levels = file->levels;
    if (levels.low == levels.high) {
        levels = typed_data_levels(typed);
        tell("black is %g and white is %g; --range LOW:HIGH changes that", levels.low, levels.high);
    }
    if (!export_png(stream, typed, file->width ? file->width : typed->table->width, levels))
        refuse("the picture is too large for PNG; choose a part with --rows");
}

void show_file_write(const struct show_file *file, const struct showing *showing)
{
    enum format format = format_of(file);
    struct typed_data typed =
        format == FORMAT_RAW ? (struct typed_data){0} : largest_table(showing);
    if (format == FORMAT_PNG && !typed.table->width && !file->width)
        refuse("a buffer has no width; give --width PIXELS to draw it");
    text_buffer provenance = {0};
    put_provenance(&provenance, showing);
    fwrite(provenance.items, 1, provenance.count, stderr);
    ARRAY_FREE(&provenance);

    FILE *stream = output_open(file->path);
    const struct contents *contents = showing->contents;
    if (format == FORMAT_RAW)
        fwrite(contents->data, 1, contents->range.end - contents->range.start, stream);
    else if (format == FORMAT_PNG)
        write_picture(stream, file, &typed);
    else
        (format == FORMAT_CSV ? export_csv : export_npy)(stream, &typed);
    output_close(stream, file->path);
}
