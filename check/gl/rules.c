#include "check/gl/rules.h"

#include <inttypes.h>
#include <stdio.h>

#include "model/gl/objects/objects.h"
#include "proto/constant.h"
#include "shader/layout/layout.h"

const struct rule gl_rules[GL_RULE_COUNT + 1] = {
    [GL_RULE_MISSING_BARRIER] = {"gl-missing-barrier", .repair = RULE_REPAIR_BARRIER},
    [GL_RULE_WRITE_AFTER_WRITE] = {"gl-write-after-write", .repair = RULE_REPAIR_BARRIER},
    [GL_RULE_WRITE_AFTER_READ] = {"gl-write-after-read", .repair = RULE_REPAIR_BARRIER},
    [GL_RULE_UNORDERED_ATOMICS] = {"gl-unordered-atomics", .repair = RULE_REPAIR_BARRIER},
    [GL_RULE_WAIT_WITHOUT_BARRIER] = {"gl-wait-without-barrier", .repair = RULE_REPAIR_BARRIER},
    [GL_RULE_INVALID_BARRIER] = {"gl-invalid-barrier", .repair = RULE_REPAIR_BARRIER},
    [GL_RULE_CONTEXT_NO_FENCE] = {"gl-context-no-fence", .repair = RULE_REPAIR_FINISH},
    [GL_RULE_CONTEXT_NO_REBIND] = {"gl-context-no-rebind", .repair = RULE_REPAIR_FINISH},
    [GL_RULE_UNFLUSHED_FENCE] = {"gl-unflushed-fence", .repair = RULE_REPAIR_FINISH},
    [GL_RULE_USE_WHILE_ACQUIRED] = {"gl-use-while-acquired", .affects_all_calls = true},
    [GL_RULE_RELEASE_WITHOUT_WAIT] = {"gl-release-without-wait", .repair = RULE_REPAIR_FINISH},
    [GL_RULE_USE_WHILE_MAPPED] = {"gl-use-while-mapped", .repair = RULE_REPAIR_FINISH},
    [GL_RULE_UNSYNCHRONIZED_MAP] = {"gl-unsynchronized-map", .repair = RULE_REPAIR_FINISH},
    [GL_RULE_MAPPED_NO_BARRIER] = {"gl-mapped-no-barrier", .repair = RULE_REPAIR_BARRIER},
    [GL_RULE_MAPPED_NO_FENCE] = {"gl-mapped-no-fence", .repair = RULE_REPAIR_FINISH},
    [GL_RULE_MAPPED_OVERWRITE] = {"gl-mapped-overwrite", .repair = RULE_REPAIR_FINISH},
    [GL_RULE_MAPPED_NO_FLUSH] = {"gl-mapped-no-flush", .repair = RULE_REPAIR_FINISH},
    [GL_RULE_RANGE_TOO_SMALL] = {"gl-range-too-small", .repair = RULE_REPAIR_NONE,
                                 .about_layout = true},
    [GL_RULE_ARRAY_STRIDE] = {"gl-array-stride", .repair = RULE_REPAIR_NONE, .about_layout = true},
    [GL_RULE_IMAGE_FORMAT] = {"gl-image-format", .repair = RULE_REPAIR_NONE, .about_layout = true},
    [GL_RULE_IMAGE_ACCESS] = {"gl-image-access", .repair = RULE_REPAIR_NONE},
    [GL_RULE_UNINITIALISED_READ] = {"gl-uninitialised-read", .repair = RULE_REPAIR_NONE},
    [GL_RULE_UNBOUND] = {"gl-unbound", .repair = RULE_REPAIR_NONE},
    [GL_RULE_INCOMPLETE_TEXTURE] = {"gl-incomplete-texture", .repair = RULE_REPAIR_NONE},
    [GL_RULE_TEXTURE_TYPE] = {"gl-texture-type", .repair = RULE_REPAIR_NONE},
    [GL_RULE_FAILED_CALL] = {"gl-failed-call", .is_about_failure = true},
    [GL_RULE_UNNEEDED_BARRIER] = {"gl-unneeded-barrier", .repair = RULE_REPAIR_BARRIER,
                                  .advice = true},
    [GL_RULE_WIDE_BARRIER] = {"gl-wide-barrier", .repair = RULE_REPAIR_BARRIER, .advice = true},
};

static const char *const path_texts[GL_PATH_COUNT] = {
    [GL_PATH_VERTEX] = " as vertex data",
    [GL_PATH_ELEMENT] = " as indices",
    [GL_PATH_UNIFORM] = " as a uniform block",
    [GL_PATH_FETCH] = " through a sampler",
    [GL_PATH_IMAGE] = " as an image",
    [GL_PATH_COMMAND] = " as indirect arguments",
    [GL_PATH_PIXEL_BUFFER] = " as a pixel buffer",
    [GL_PATH_FRAMEBUFFER] = " as a framebuffer attachment",
    [GL_PATH_FEEDBACK] = " by transform feedback",
    [GL_PATH_COUNTER] = " as an atomic counter",
    [GL_PATH_STORAGE] = " as a storage block",
    [GL_PATH_QUERY] = " as a query buffer",
};

const char *gl_path_text(enum gl_path path)
{
    return path_texts[path] ? path_texts[path] : "";
}

GLbitfield gl_path_bits(enum gl_path path)
{
    if (path == GL_PATH_COPY_IMAGE)
        return GL_TEXTURE_UPDATE_BARRIER_BIT;
    if (path == GL_PATH_MIPMAP)
        return GL_TEXTURE_UPDATE_BARRIER_BIT | GL_TEXTURE_FETCH_BARRIER_BIT;
    return 1U << path;
}

struct gl_text gl_text(const char *format, ...)
{
    struct gl_text result;
    va_list args;
    va_start(args, format);
    (void)vsnprintf(result.text, sizeof result.text, format, args);
    va_end(args);
    return result;
}

struct gl_text gl_bits_text(GLbitfield bits)
{
    if (bits == GL_ALL_BARRIER_BITS)
        return gl_text("GL_ALL_BARRIER_BITS");
    struct gl_text names = {""};
    for (uint64_t rest = bits & UINT16_MAX; rest;) {
        const char *name = constant_name(GROUP_MemoryBarrierMask, 1U << gl_take_bit(&rest));
        names = gl_text("%s%s%s", names.text, *names.text ? " | " : "", name);
    }
    return names;
}

struct gl_text gl_format_text(GLenum format)
{
    const char *name = constant_name(GROUP_gl, format);
    return name ? gl_text("%s", name) : gl_text("0x%x", format);
}

uint64_t gl_image_texel_size(GLenum format)
{
    for (uint32_t number = 1; facts_image_format_numbered(number); number++) {
        if (facts_image_format_numbered(number) != format)
            continue;
        struct image image = image_of_gl_format(format);
        return image_pixel_size(&image);
    }
    return 0;
}

bool gl_channels_are_integers(GLenum channels)
{
    return channels == GL_RG_INTEGER ||
           (channels >= GL_RED_INTEGER && channels <= GL_LUMINANCE_ALPHA_INTEGER_EXT);
}

static struct gl_text numbers_text(const char *noun, struct range range)
{
    if (range.end - range.start == 1)
        return gl_text("%s %" PRIu64, noun, range.start);
    return gl_text("%ss %" PRIu64 "-%" PRIu64, noun, range.start, range.end - 1);
}

struct gl_text gl_range_text(const struct gl_access *access, struct range range, uint32_t levels)
{
    if (access->buffer)
        return numbers_text("byte", range);
    struct range level_range = {(uint64_t)__builtin_ctz(levels),
                                32 - (uint64_t)__builtin_clz(levels)};
    struct gl_text level_text = numbers_text("level", level_range);
    if (range.end == 1 && ((const struct gl_texture *)access->object)->levels[0].depth == 1)
        return level_text;
    return gl_text("%s, %s", level_text.text, numbers_text("layer", range).text);
}

struct gl_text gl_resource_text(const struct gl_resource *resource)
{
    const char *noun = resource->block                   ? "block"
                       : resource->path == GL_PATH_IMAGE ? "image"
                       : resource->path == GL_PATH_FETCH ? "sampler"
                                                         : "counter";
    if (!*resource->name)
        return gl_text("the %s at binding %u", noun, resource->binding);
    return gl_text("%s %s", noun, resource->name);
}

struct gl_text gl_shader_text(const struct gl_resource *resource)
{
    const struct gl_executable *executable = resource->executable;
    const char *label = executable->program ? executable->program->object.label : NULL;
    return gl_text("program %u%s, %s", executable->program_name,
                   label ? gl_text(" \"%s\"", label).text : "", gl_resource_text(resource).text);
}

uint64_t gl_resource_identity(const struct gl_resource *resource)
{
    if (!resource)
        return 0;
    const struct gl_executable *executable = resource->executable;
    return executable->identity +
           (uint64_t)(resource - executable->resources.items) * GL_PATH_COUNT;
}

uint64_t gl_variant_of(const struct gl_access *access, const struct gl_resource *earlier)
{
    return access->path + gl_resource_identity(access->resource) +
           3 * gl_resource_identity(earlier);
}

struct finding *gl_report(const struct gl_model *model, const struct gl_fault *fault)
{
    struct checker *checker = gl_checker_of(model)->checker;
    const struct gl_access *access = fault->access;
    struct hazard hazard = {
        &gl_rules[fault->rule], fault->severity, fault->call, fault->earlier, 0, 0};
    if (!access)
        return checker_report(checker, &hazard);
    hazard.variant = gl_variant_of(access, fault->earlier_resource);
    hazard.object = access->storage->id;
    struct finding *finding = checker_report(checker, &hazard);
    if (finding) {
        const struct gl_object *object = access->object;
        const struct gl_resource *resource =
            access->resource ? access->resource : fault->earlier_resource;
        finding_object(finding, gl_kind_name(object->kind), object->name, object->label,
                       resource && *resource->name ? resource->name : NULL);
    }
    return finding;
}

const char *gl_usage_verb(struct gl_usage usage)
{
    if (gl_usage_reads(usage) && gl_usage_writes(usage))
        return usage.certain ? "reads and writes" : "may read or write";
    if (gl_usage_writes(usage))
        return usage.certain ? "writes" : "may write";
    return usage.certain ? "reads" : "may read";
}
