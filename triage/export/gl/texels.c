/* Texels that nothing wrote. A replay gives them zeros and does not compare them, and so does an
 * exported program. */
#include <sys/param.h>

#include "model/gl/objects/textures.h"
#include "triage/export/exporter.h"

/* A larger box is taken for all of its layers. */
enum { MAX_ROWS = 1 << 16 };

/* One level of a storage, whose texels count from its first layer, row by row. */
struct level {
    struct spans *written; /* what anything can have written */
    uint64_t width, height;
    struct range layers; /* that an access reaches */
};

void export_free_texels(void *spans)
{
    spans_free(spans);
    free(spans);
}

/* The layers of a 1D array are its rows. */
static struct level level_of(struct exporter *exporter, const struct gl_access *access,
                             unsigned level)
{
    const struct gl_texture *texture = (const struct gl_texture *)access->object;
    struct gl_level shape = gl_texture_level(texture, level - texture->first_level);
    if (access->flags & GL_ACCESS_DISCARDS && call_has(exporter->call, ARG_width)) {
        shape.width = gl_extent(exporter->call, ARG_width);
        shape.height = gl_extent(exporter->call, ARG_height);
    }
    uint64_t key = access->storage->id * GL_MODEL_LEVELS + level;
    struct spans *written = map_get(&exporter->gl.texels, key);
    if (!written)
        map_put(&exporter->gl.texels, key, written = memory_zeroed(sizeof *written));
    return (struct level){written, shape.width,
                          texture->target == GL_TEXTURE_1D_ARRAY ? 1 : shape.height, access->range};
}

static struct range all_of(const struct level *level)
{
    uint64_t area = level->width * level->height;
    return (struct range){level->layers.start * area, level->layers.end * area};
}

static void note_written(const struct level *level, struct range range)
{
    if (!range_is_empty(range))
        spans_put(level->written, (struct span){.range = range});
}

/* Joins the written ranges if the level is whole, which keeps the next answer quick. */
static bool is_written(const struct level *level)
{
    struct range rest = all_of(level);
    SPANS_FOREACH (span, level->written, all_of(level)) {
        if (span->range.start > rest.start)
            break;
        rest.start = span->range.end;
    }
    if (range_is_empty(rest))
        note_written(level, all_of(level));
    return range_is_empty(rest);
}

/* A rectangle in each of a level's layers. It may reach beyond them. */
struct rectangle {
    int64_t x, y;
    uint64_t width, height;
};

static struct rectangle rectangle_of(const struct call *call, const struct gl_access *access)
{
    const struct gl_texture *texture = (const struct gl_texture *)access->object;
    struct gl_box box = gl_call_box(call, texture);
    bool reads_framebuffer = access->flags & GL_ACCESS_READS && call_has(call, ARG_x);
    struct rectangle rectangle = {(int32_t)(reads_framebuffer ? call_arg(call, ARG_x) : box.x),
                                  (int32_t)(reads_framebuffer ? call_arg(call, ARG_y) : box.y),
                                  box.width, box.height};
    if (texture->target == GL_TEXTURE_1D_ARRAY && !reads_framebuffer)
        rectangle = (struct rectangle){rectangle.x, 0, rectangle.width, 1};
    return rectangle;
}

static uint64_t rows_of(const struct level *level, struct rectangle rectangle)
{
    return rectangle.height * (level->layers.end - level->layers.start);
}

/* The texels of the rectangle's row that exist. Sets *start to where the row would begin. */
static struct range row_of(const struct level *level, struct rectangle rectangle, uint64_t row,
                           uint64_t *start)
{
    uint64_t y = rectangle.y + row % rectangle.height;
    uint64_t first =
        ((level->layers.start + row / rectangle.height) * level->height + y) * level->width;
    *start = first + rectangle.x;
    int64_t right = MIN(rectangle.x + (int64_t)rectangle.width, (int64_t)level->width);
    if (y >= level->height || right <= 0)
        return (struct range){0};
    return (struct range){first + MAX(rectangle.x, 0), first + right};
}

static void want_zeros(struct exporter *exporter, const struct gl_access *access)
{
    struct object *object = access->object->kind == GL_KIND_TEXTURE
                                ? object_find(exporter, OBJECT_gl_texture, access->object->name)
                                : NULL;
    if (object)
        object->info->needs_zeros = true;
}

static void follow_access(struct exporter *exporter, const struct gl_access *access,
                          const struct level *level)
{
    bool is_transfer = access->path == GL_PATH_TEXTURE_UPDATE;
    bool writes = access->flags & GL_ACCESS_WRITES;
    /* A read by the host skips unwritten texels, and a transfer writes only known texels. */
    bool may_show = access->flags & GL_ACCESS_READS
                        ? !(access->flags & GL_ACCESS_WAITS)
                        : writes && !is_transfer && !(access->flags & GL_ACCESS_WHOLE);
    if (exporter->is_first_pass && may_show && !is_written(level))
        want_zeros(exporter, access);
    if (!writes) {
        if (access->flags & GL_ACCESS_DISCARDS)
            spans_erase(level->written, all_of(level));
        return;
    }
    struct rectangle rectangle = rectangle_of(exporter->call, access);
    if (!is_transfer || access->flags & GL_ACCESS_WHOLE || rows_of(level, rectangle) > MAX_ROWS) {
        note_written(level, all_of(level));
        return;
    }
    for (uint64_t row = 0, start; row < rows_of(level, rectangle); row++)
        note_written(level, row_of(level, rectangle, row, &start));
}

void export_follow_texels(struct exporter *exporter)
{
    const gl_access_array *accesses = gl_model_accesses(exporter->model.gl, exporter->call);
    ARRAY_FOREACH (access, accesses) {
        for (uint32_t levels = access->buffer ? 0 : access->levels; levels; levels &= levels - 1) {
            struct level level = level_of(exporter, access, __builtin_ctz(levels));
            follow_access(exporter, access, &level);
        }
    }
}

static void leave_out_rows(struct host_array *host, const struct level *level,
                           struct rectangle rectangle)
{
    struct range whole = range_at(0, region_size(&host->region));
    uint64_t pixel = host->region.row_size / rectangle.width;
    for (uint64_t row = 0, start; row < rows_of(level, rectangle); row++) {
        struct range texels = row_of(level, rectangle, row, &start);
        struct range rest = range_at(row * host->region.row_size, host->region.row_size);
        uint64_t origin = rest.start - start * pixel;
        SPANS_FOREACH (span, level->written, texels) {
            struct range part = range_common(span->range, texels);
            host_array_leave_out(host, (struct range){rest.start, origin + part.start * pixel},
                                 whole);
            rest.start = origin + part.end * pixel;
        }
        host_array_leave_out(host, rest, whole);
    }
}

void export_leave_out_texels(struct exporter *exporter, struct host_array *host, bool is_compressed)
{
    const gl_access_array *accesses = gl_model_accesses(exporter->model.gl, exporter->call);
    ARRAY_FOREACH (access, accesses) {
        if (access->buffer || !access->levels)
            continue;
        struct level level = level_of(exporter, access, __builtin_ctz(access->levels));
        struct rectangle rectangle = rectangle_of(exporter->call, access);
        if (!spans_first(level.written, all_of(&level)))
            host->variable = NULL;
        else if (!is_compressed && rectangle.width && rows_of(&level, rectangle) <= MAX_ROWS)
            leave_out_rows(host, &level, rectangle);
    }
}

void export_zero_storage(struct exporter *exporter, const struct gl_context *context)
{
    const struct call *call = exporter->call;
    const struct gl_texture *texture = gl_call_texture(context, call);
    struct image image = image_of_gl_format(call_arg(call, ARG_internalformat));
    if (!texture || !image.channels ||
        !object_info_of(exporter, OBJECT_gl_texture, texture->object.name)->needs_zeros)
        return;
    struct script *script = &exporter->script;
    for (uint64_t level = 0; level < MIN(call_arg_or(call, ARG_levels, 1), GL_MODEL_LEVELS);
         level++)
        EMIT("if (CAN_CLEAR)\n    glClearTexImage(%s, %s, %s, %s, NULL);",
             object_code(exporter, OBJECT_gl_texture, texture->object.name), NUMBER(level),
             literal_argument(script, FN_glClearTexImage, ARG_format, image.channels),
             literal_argument(script, FN_glClearTexImage, ARG_type, image.type));
}
