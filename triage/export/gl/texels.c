/* Texels that nothing wrote. A replay gives them zeros and does not compare them, and so does an
 * exported program. */
#include <sys/param.h>

#include "model/gl/contents.h"
#include "triage/export/exporter.h"

/* A read by the host skips unwritten texels, and a transfer writes only known texels. */
static bool may_show_unwritten(const struct gl_access *access)
{
    if (access->flags & GL_ACCESS_READS)
        return !(access->flags & GL_ACCESS_WAITS);
    return access->flags & GL_ACCESS_WRITES && access->path != GL_PATH_TEXTURE_UPDATE &&
           !(access->flags & GL_ACCESS_WHOLE);
}

static bool reaches_unwritten(const struct call *call, const struct gl_access *access)
{
    const struct writes *writes = access->storage->writes;
    for (uint64_t levels = access->levels & writes->unwritten_levels; levels;) {
        uint32_t level = gl_take_bit(&levels);
        struct region texels;
        gl_access_texels(call, access, level, &texels);
        if (spans_first(&writes->unwritten[level], region_range(&texels)))
            return true;
    }
    return false;
}

void export_find_zeroed_textures(struct exporter *exporter)
{
    const gl_access_array *accesses = gl_model_accesses(exporter->model.gl, exporter->call);
    ARRAY_FOREACH (access, accesses) {
        if (access->buffer || !may_show_unwritten(access) ||
            !reaches_unwritten(exporter->call, access))
            continue;
        enum object_kind kind =
            access->object->kind == GL_KIND_TEXTURE ? OBJECT_gl_texture : OBJECT_gl_renderbuffer;
        struct object *object = object_find(exporter, kind, access->object->name);
        if (object)
            object->info->needs_zeros = true;
    }
}

/* Also the pixels that lie outside the level. */
static void leave_out_rows(struct host_region *host, const struct spans *unwritten,
                           const struct region *level, struct gl_box box)
{
    uint64_t pixel = host->region.row_size / box.width;
    int64_t x = (int32_t)box.x;
    int64_t left = MAX(-x, 0);
    int64_t right = MAX(MIN((int64_t)box.width, (int64_t)level->row_size - x), left);
    for (uint64_t row = 0; row < (uint64_t)box.height * box.depth; row++) {
        uint32_t y = box.y + row % box.height;
        uint64_t z = box.z + row / box.height;
        uint64_t first = level->skip + z * level->slice_pitch + y * level->row_pitch + x;
        struct range texels = {first + left, first + (y < level->rows ? right : left)};
        uint64_t start = row * host->region.row_size;
        uint64_t origin = start - first * pixel;
        range_set_add(&host->undefined, range_at(start, MIN(left, box.width) * pixel));
        range_set_add(&host->undefined,
                      (struct range){origin + texels.end * pixel, start + host->region.row_size});
        SPANS_FOREACH (span, unwritten, texels) {
            struct range part = range_common(span->range, texels);
            range_set_add(&host->undefined,
                          (struct range){origin + part.start * pixel, origin + part.end * pixel});
        }
    }
}

void export_leave_out_texels(struct exporter *exporter, struct host_region *host,
                             bool is_compressed)
{
    const struct call *call = exporter->call;
    const gl_access_array *accesses = gl_model_accesses(exporter->model.gl, call);
    ARRAY_FOREACH (access, accesses) {
        struct gl_box box;
        if (access->buffer || !gl_access_box(call, access, &box))
            continue;
        const struct writes *writes = access->storage->writes;
        uint32_t level = __builtin_ctz(access->levels);
        struct region all = gl_level_region((const struct gl_texture *)access->object,
                                            gl_access_shape(call, access, level));
        struct region texels;
        gl_access_texels(call, access, level, &texels);
        if (writes_discarded_by(writes, level, region_range(&texels)).number)
            range_set_add(&host->undefined, RANGE_ALL);
        else if (!is_compressed && box.width &&
                 (uint64_t)box.height * box.depth <= MAX_WRITTEN_PIECES)
            leave_out_rows(host, &writes->unwritten[level], &all, box);
    }
}

void export_fill_image(struct exporter *exporter, const struct new_image *image)
{
    struct script *script = &exporter->script;
    struct image texel = image_of_gl_format(image->format);
    if (!texel.channels)
        return;
    const char *name = object_code(exporter, image->kind, image->name);
    const char *channels = literal_argument(script, FN_glClearTexImage, ARG_format, texel.channels);
    const char *type = literal_argument(script, FN_glClearTexImage, ARG_type, texel.type);
    if (image->kind == OBJECT_gl_texture)
        EMIT("if (CAN_CLEAR)\n    glClearTexImage(%s, %s, %s, %s, NULL);", name,
             NUMBER(image->level), channels, type);
    else
        EMIT("if (CAN_CLEAR)\n    zero_renderbuffer(%s, %s, %s, %s, %s, %s, %s);", name,
             NUMBER(image->samples),
             literal_argument(script, FN_glTexStorage2D, ARG_internalformat, image->format),
             NUMBER(image->width), NUMBER(image->height), channels, type);
}
