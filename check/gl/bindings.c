#include "check/gl/bindings.h"

#include <inttypes.h>

#include "check/gl/overlap.h"
#include "check/gl/rules.h"
#include "model/gl/draws.h"
#include "model/gl/objects/textures.h"

static const struct gl_usage *usage_of(const struct gl_step *step, const struct gl_access *access)
{
    return gl_variant_usage(access->resource, access->flags >> GL_ACCESS_VARIANT_SHIFT,
                            gl_facts_of(step->model));
}

/* As gl_report(), and NULL if the shader never touches the resource. */
static struct finding *report(const struct gl_step *step, const struct gl_access *access,
                              enum gl_rule rule, enum severity severity)
{
    if (!usage_of(step, access)->uses)
        return NULL;
    struct gl_fault fault = {rule, severity, call_mark(step->call), .access = access};
    return gl_report(step->model, &fault);
}

/* Reflection calls an array by its first element. */
static struct gl_text array_text(const Pb__GlVariable *array)
{
    size_t length = strlen(array->name);
    if (length > 3 && !strcmp(array->name + length - 3, "[0]"))
        length -= 3;
    return gl_text("%.*s[]", (int)length, array->name);
}

static void report_small_range(const struct gl_step *step, const struct gl_access *access,
                               uint64_t size)
{
    const struct gl_resource *resource = access->resource;
    struct finding *finding = report(step, access, GL_RULE_RANGE_TOO_SMALL, SEVERITY_ERROR);
    if (!finding)
        return;
    finding_summary(finding, "%s has %" PRIu64 " bytes of %s bound for %s, whose size is %" PRIu64,
                    step->call->function->name, size, finding->object,
                    gl_resource_text(resource).text, resource->block->size);
    const Pb__GlVariable *widest = NULL;
    for (size_t i = 0; i < resource->block->n_members; i++) {
        const Pb__GlVariable *member = resource->block->members[i];
        if (member->array_size > (widest ? widest->array_size : 1))
            widest = member;
    }
    if (widest)
        finding_detail(finding, "layout", (struct call_mark){0},
                       "%s has %u elements with a stride of %d bytes, from offset %d",
                       array_text(widest).text, widest->array_size, widest->array_stride,
                       widest->offset);
    finding_fix(finding, "bind at least %" PRIu64 " bytes, laid out as the block is",
                resource->block->size);
}

/* The invocations in one work-group of a dispatch, and in all of it. Zero where unknown. */
struct invocations {
    uint64_t group;
    uint64_t total;
};

static struct invocations count_invocations(const struct call *call, const Pb__GlProgram *program)
{
    struct invocations count = {1, 1};
    bool given = call_has(call, ARG_group_size_x);
    if (!call_has(call, ARG_num_groups_x) || (!given && program->n_work_group_size != 3))
        return (struct invocations){0};
    for (size_t i = 0; i < 3; i++) {
        uint64_t size = given ? call->args[3 + i] : program->work_group_size[i];
        count.group *= size;
        count.total *= size * call->args[i];
    }
    return count;
}

static void check_stride(const struct gl_step *step, const struct gl_access *access, uint64_t size)
{
    const struct gl_resource *resource = access->resource;
    const Pb__GlVariable *array = resource->vec3_array;
    uint64_t stride = (uint64_t)array->array_stride;
    uint64_t packed = stride / 4 * 3;
    uint64_t bytes = size > (uint32_t)array->offset ? size - (uint32_t)array->offset : 0;
    if (bytes <= packed || bytes % packed)
        return;
    struct invocations count = count_invocations(step->call, resource->executable->note->program);
    bool one_per_invocation = bytes / packed == count.total;
    /* The last element needs no padding. */
    bool just_fits = bytes + stride - packed == count.total * stride;
    if (just_fits || (!one_per_invocation && bytes % stride == 0))
        return;
    /* In a small dispatch, the last group's idle invocations can make the same ratio. */
    bool sure = bytes % stride ? bytes < count.total * stride : count.total / 4 >= count.group;
    struct finding *finding =
        report(step, access, GL_RULE_ARRAY_STRIDE, sure ? SEVERITY_ERROR : SEVERITY_WARNING);
    if (!finding)
        return;
    finding_summary(finding,
                    "%s has %s sized for %" PRIu64 " elements of %" PRIu64
                    " bytes, but %s in %s has a stride of %" PRIu64,
                    step->call->function->name, finding->object, bytes / packed, packed,
                    array_text(array).text, gl_resource_text(resource).text, stride);
    finding_detail(finding, "layout", (struct call_mark){0},
                   "its %" PRIu64 " bytes hold only %" PRIu64 " elements%s", bytes, bytes / stride,
                   one_per_invocation ? ", fewer than the dispatch has invocations" : "");
    finding_fix(finding,
                "give each element %" PRIu64 " bytes on the host, or declare an array of scalars",
                stride);
}

/* Many sizes are multiples of a packed structure, so it takes one for each invocation to tell. */
static void check_structures(const struct gl_step *step, const struct gl_access *access,
                             uint64_t size)
{
    const struct gl_padded_array *array = gl_resource_structures(access->resource);
    if (!array->stride || array->stride % array->packed == 0 || size <= array->offset)
        return;
    uint64_t bytes = size - array->offset;
    uint64_t elements = bytes / array->packed;
    struct invocations count =
        count_invocations(step->call, access->resource->executable->note->program);
    bool fits_packed = bytes % array->packed == 0 && count.total - elements < count.group;
    bool fits_padded =
        bytes % array->stride == 0 && count.total - bytes / array->stride < count.group;
    struct finding *finding = fits_packed && !fits_padded && elements > 1
                                  ? report(step, access, GL_RULE_ARRAY_STRIDE, SEVERITY_WARNING)
                                  : NULL;
    if (!finding)
        return;
    finding_summary(finding,
                    "%s has %s sized for %" PRIu64 " structures of %" PRIu64
                    " bytes, but those in %s have a stride of %" PRIu64,
                    step->call->function->name, finding->object, elements, array->packed,
                    gl_resource_text(access->resource).text, array->stride);
    finding_fix(finding, "pad the host's structure to the block's offsets and stride");
}

static void check_block(const struct gl_step *step, const struct gl_access *access)
{
    const struct gl_resource *resource = access->resource;
    uint64_t size = access->range.end - access->range.start;
    if (size < resource->needed_size)
        report_small_range(step, access, size);
    else if (resource->vec3_array)
        check_stride(step, access, size);
    else if (resource->bytes.end == UINT64_MAX)
        check_structures(step, access, size);
}

static void check_image_format(const struct gl_step *step, const struct gl_access *access,
                               GLenum bound)
{
    struct gl_resource *resource = access->resource;
    if (resource->declared.image_format == bound)
        return;
    GLenum declared = usage_of(step, access)->image_format;
    if (!declared || declared == bound)
        return;
    struct finding *finding = report(step, access, GL_RULE_IMAGE_FORMAT, SEVERITY_ERROR);
    if (!finding)
        return;
    finding_summary(
        finding, "%s has %s in image unit %u with the format %s, but %s is declared as %s",
        step->call->function->name, finding->object, resource->binding, gl_format_text(bound).text,
        gl_resource_text(resource).text, gl_format_text(declared).text);
    finding_fix(finding, "give glBindImageTexture the format %s, or change the layout qualifier",
                gl_format_text(declared).text);
}

static void check_texel_size(const struct gl_step *step, const struct gl_access *access,
                             const struct gl_image *image)
{
    GLenum stored = gl_texture_level(image->texture, access->buffer ? 0 : image->level).format;
    if (stored == image->format)
        return;
    uint64_t size = gl_image_texel_size(stored);
    uint64_t bound_size = gl_image_texel_size(image->format);
    struct finding *finding = size && bound_size && size != bound_size
                                  ? report(step, access, GL_RULE_IMAGE_FORMAT, SEVERITY_ERROR)
                                  : NULL;
    if (!finding)
        return;
    finding_summary(finding,
                    "%s has %s in image unit %u with the format %s, but it is stored as %s",
                    step->call->function->name, finding->object, access->resource->binding,
                    gl_format_text(image->format).text, gl_format_text(stored).text);
    finding_detail(finding, "layout", (struct call_mark){0},
                   "%s takes texels of %" PRIu64 " bytes, and they have %" PRIu64,
                   gl_resource_text(access->resource).text, bound_size, size);
    finding_fix(finding,
                "give the texture, glBindImageTexture and the layout qualifier one format");
}

static void check_image_access(const struct gl_step *step, const struct gl_access *access,
                               GLenum promise)
{
    struct gl_resource *resource = access->resource;
    unsigned allowed = gl_flags_of_access(promise);
    if (!(gl_flags_of_uses(resource->declared.uses) & ~allowed))
        return;
    const struct gl_usage *usage = usage_of(step, access);
    if (!usage->certain || !(gl_flags_of_uses(usage->uses) & ~allowed))
        return;
    enum likelihood breach =
        gl_find_use(step, resource, USE_ATOMIC | (promise == GL_READ_ONLY ? USE_WRITE : USE_READ));
    struct finding *finding =
        breach ? report(step, access, GL_RULE_IMAGE_ACCESS, severity_if(breach)) : NULL;
    if (!finding)
        return;
    finding_summary(finding, "%s %s %s as %s, but image unit %u is bound as %s",
                    step->call->function->name, gl_usage_verb(*usage), finding->object,
                    gl_resource_text(resource).text, resource->binding,
                    promise == GL_READ_ONLY ? "GL_READ_ONLY" : "GL_WRITE_ONLY");
    finding_fix(finding, "give glBindImageTexture the access GL_READ_WRITE");
}

static bool is_written_by_call(const struct gl_step *step, const struct gl_storage *storage)
{
    ARRAY_FOREACH (access, &step->model->accesses) {
        if (access->storage == storage &&
            gl_usage_writes(gl_usage_of(gl_facts_of(step->model), access->resource, access->flags)))
            return true;
    }
    return false;
}

/* A sampler does not count, since programs bind blank textures to the samplers that they do not
 * need. */
static struct span find_unwritten(const struct gl_access *access)
{
    const struct writes *writes = access->storage->writes;
    if (!(access->levels & writes->unwritten_levels))
        return (struct span){0};
    if (access->buffer) {
        const struct span *gap = spans_first(writes->unwritten, access->range);
        return gap && range_covers(gap->range, access->range) ? *gap : (struct span){0};
    }
    /* Old ways to draw, and EGL images, give a texture contents that the model does not see. */
    if (access->path != GL_PATH_IMAGE || writes->has_results ||
        !((const struct gl_texture *)access->object)->is_immutable)
        return (struct span){0};
    const struct spans *level = &writes->unwritten[__builtin_ctz(access->levels)];
    return (struct span){access->range, spans_first(level, RANGE_ALL)->call};
}

static void check_written(const struct gl_step *step, const struct gl_access *access)
{
    struct span gap = find_unwritten(access);
    if (!gap.call.number)
        return;
    struct gl_usage usage = gl_usage_of(gl_facts_of(step->model), access->resource, access->flags);
    if (!usage.certain || !gl_usage_reads(usage))
        return;
    bool scratch = is_written_by_call(step, access->storage);
    enum likelihood read =
        scratch ? SURELY_HAPPENS : gl_find_use(step, access->resource, USE_READ | USE_ATOMIC);
    /* One shader often serves many kinds of draw, each with the blocks that it needs. */
    bool is_likely_meant =
        scratch || (read == MAY_HAPPEN && !gl_is_dispatch(call_mark(step->call)));
    struct gl_fault fault = {GL_RULE_UNINITIALISED_READ,
                             is_likely_meant ? SEVERITY_NOTE : SEVERITY_WARNING,
                             call_mark(step->call),
                             access,
                             gap.call,
                             NULL};
    struct finding *finding = read ? gl_report(step->model, &fault) : NULL;
    if (!finding)
        return;
    finding_summary(finding, "%s %s %s as %s, but nothing %shas written it",
                    step->call->function->name, read == MAY_HAPPEN ? "may read" : "reads",
                    finding->object, gl_resource_text(access->resource).text,
                    scratch ? "else " : "");
    finding_detail(finding, "emptied by", gap.call, ", %s",
                   gl_range_text(access, gap.range, access->levels).text);
    finding_fix(finding, "upload or clear it before call %" PRIu64 "%s", step->call->number,
                scratch ? ", unless the shader writes each part before it reads it" : "");
}

void gl_check_binding(const struct gl_step *step, const struct gl_access *access)
{
    if (access->resource->block) {
        check_block(step, access);
    } else if (access->path == GL_PATH_IMAGE) {
        const struct gl_image *image = &step->context->images[access->resource->binding];
        check_image_format(step, access, image->format);
        check_texel_size(step, access, image);
        check_image_access(step, access, image->access);
    }
    if (access->flags & GL_ACCESS_READS)
        check_written(step, access);
}
