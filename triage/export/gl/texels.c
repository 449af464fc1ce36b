/* Texels that nothing wrote. A replay gives them zeros and does not compare them, and so does an
 * exported program. */
#include <sys/param.h>

#include "model/gl/contents.h"
#include "replay/gl/policy.h"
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
static void leave_out_rows(struct host_array *host, const struct spans *unwritten,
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

void export_leave_out_texels(struct exporter *exporter, struct host_array *host, bool is_compressed)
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
            host->variable = NULL;
        else if (!is_compressed && box.width &&
                 (uint64_t)box.height * box.depth <= MAX_WRITTEN_PIECES)
            leave_out_rows(host, &writes->unwritten[level], &all, box);
    }
}

static void zero_renderbuffer(struct exporter *exporter, const struct gl_context *context)
{
    const struct call *call = exporter->call;
    uint64_t name = call_arg_or(call, ARG_renderbuffer,
                                context->renderbuffer ? context->renderbuffer->object.name : 0);
    uint64_t format = call_arg(call, ARG_internalformat);
    struct image image = image_of_gl_format(format);
    if (!image.channels || !object_info_of(exporter, OBJECT_gl_renderbuffer, name)->needs_zeros)
        return;
    struct script *script = &exporter->script;
    EMIT("if (CAN_CLEAR)\n    zero_renderbuffer(%s, %s, %s, %s, %s, %s, %s);",
         object_code(exporter, OBJECT_gl_renderbuffer, name), NUMBER(call_arg(call, ARG_samples)),
         literal_argument(script, FN_glTexStorage2D, ARG_internalformat, format),
         NUMBER(call_arg(call, ARG_width)), NUMBER(call_arg(call, ARG_height)),
         literal_argument(script, FN_glClearTexImage, ARG_format, image.channels),
         literal_argument(script, FN_glClearTexImage, ARG_type, image.type));
}

static void zero_texture(struct exporter *exporter, const struct gl_context *context)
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

void export_zero_storage(struct exporter *exporter, const struct gl_context *context)
{
    if (gl_call_gives_empty_storage(exporter->call))
        zero_texture(exporter, context);
    else if (gl_call_gives_renderbuffer_storage(exporter->call))
        zero_renderbuffer(exporter, context);
}
