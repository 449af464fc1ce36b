#include "check/gl/resources.h"

#include "base/text.h"
#include "check/gl/overlap.h"
#include "check/gl/rules.h"
#include "model/gl/draws.h"
#include "model/gl/objects/objects.h"
#include "model/gl/objects/textures.h"
#include "shader/layout/layout.h"

/* A fault in what one resource has. */
struct mismatch {
    const struct gl_step *step;
    struct gl_resource *resource;
    const struct gl_object *object; /* may be NULL */
    /* A habit of the program: one finding for a line, whatever its shaders do with the resource. */
    bool is_habit;
};

/* `severity` holds if the shader surely uses the resource, and the next lower if it may. */
static struct finding *report(const struct mismatch *mismatch, enum gl_rule rule,
                              enum severity severity)
{
    const struct gl_step *step = mismatch->step;
    const struct gl_object *object = mismatch->object;
    struct gl_resource *resource = mismatch->resource;
    if (step->model->has_unknown_state || (step->model->has_unknown_textures && resource->target)) {
        checker_omit(gl_checker_of(step->model)->checker, OMITTED_BINDINGS, 1);
        return NULL;
    }
    enum likelihood use =
        mismatch->is_habit ? SURELY_HAPPENS : gl_find_use(step, resource, USE_ANY);
    struct hazard hazard = {&gl_rules[rule], use == SURELY_HAPPENS ? severity : severity - 1,
                            .call = call_mark(step->call)};
    if (!mismatch->is_habit) {
        hazard.variant = gl_resource_identity(resource);
        hazard.object = object ? object->name : 0;
    }
    struct finding *finding =
        use ? checker_report(gl_checker_of(step->model)->checker, &hazard) : NULL;
    if (!finding)
        return NULL;
    if (object)
        finding_object(finding, gl_kind_name(object->kind), object->name, object->label,
                       resource->name);
    else if (*resource->name)
        finding->shader_name = text_escape(resource->name, strlen(resource->name));
    finding_detail(finding, use == SURELY_HAPPENS ? "used as" : "may be used",
                   (struct call_mark){0}, "%s%s, at binding %u", use == SURELY_HAPPENS ? "" : "as ",
                   gl_shader_text(resource).text, resource->binding);
    return finding;
}

static const char *function_of(const struct mismatch *mismatch)
{
    return mismatch->step->call->function->name;
}

static void report_unbound(const struct mismatch *mismatch)
{
    const struct gl_resource *resource = mismatch->resource;
    bool is_buffer = resource->path != GL_PATH_FETCH && resource->path != GL_PATH_IMAGE;
    /* What a shader gets from an empty unit is defined (GL 4.6 sections 8.26 and 11.1.3.5). */
    bool is_undefined = is_buffer && !mismatch->step->context->is_robust;
    struct finding *finding =
        report(mismatch, GL_RULE_UNBOUND, is_undefined ? SEVERITY_ERROR : SEVERITY_WARNING);
    if (!finding)
        return;
    struct gl_text wanted = resource->path == GL_PATH_FETCH
                                ? gl_format_text(resource->target)
                                : gl_text(is_buffer ? "buffer" : "texture");
    finding_summary(finding, "%s has no %s bound for %s", function_of(mismatch), wanted.text,
                    gl_resource_text(resource).text);
    finding_fix(finding, "bind one to %s %u, or give the shader another",
                is_buffer                         ? "binding point"
                : resource->path == GL_PATH_IMAGE ? "image unit"
                                                  : "texture unit",
                resource->binding);
}

/* Only a warning, since it may be the driver that refused to allocate it. */
static void report_no_storage(const struct mismatch *mismatch)
{
    struct finding *finding = report(mismatch, GL_RULE_UNBOUND, SEVERITY_WARNING);
    if (!finding)
        return;
    finding_summary(finding, "%s has %s bound for %s, but it has no storage there",
                    function_of(mismatch), finding->object,
                    gl_resource_text(mismatch->resource).text);
    finding_fix(finding, "allocate it, or bind a range, level or layer that it has");
}

void gl_check_empty_resource(const struct gl_step *step, struct gl_resource *resource)
{
    const struct gl_context *context = step->context;
    const struct gl_texture *texture =
        resource->path == GL_PATH_IMAGE ? context->images[resource->binding].texture
        : resource->path == GL_PATH_FETCH
            ? context->textures[resource->binding][resource->target_index]
            : NULL;
    const struct gl_buffer *buffer =
        resource->target ? NULL : gl_resource_range(context, resource)->buffer;
    struct mismatch mismatch = {step, resource,
                                .object = texture  ? &texture->object
                                          : buffer ? &buffer->object
                                                   : NULL};
    /* An immutable texture's base level is clamped to those that it has. */
    bool is_clamped = texture && texture->is_immutable && resource->path == GL_PATH_FETCH;
    if (!mismatch.object)
        report_unbound(&mismatch);
    else if (!is_clamped && !(texture && texture->has_unknown_levels))
        report_no_storage(&mismatch);
}

static enum gl_texel_class classify(GLenum format)
{
    struct image image = image_of_gl_format(format);
    bool is_signed = image.type == GL_BYTE || image.type == GL_SHORT || image.type == GL_INT;
    if (!image.channels || image.channels == GL_STENCIL_INDEX)
        return GL_TEXELS_UNKNOWN;
    if (image.channels == GL_DEPTH_COMPONENT || image.channels == GL_DEPTH_STENCIL)
        return GL_TEXELS_DEPTH;
    return !gl_channels_are_integers(image.channels) ? GL_TEXELS_FLOAT
           : is_signed                               ? GL_TEXELS_INT
                                                     : GL_TEXELS_UINT;
}

static enum gl_texel_class class_of(const struct gl_step *step, GLenum format)
{
    struct gl_checker *checker = gl_checker_of(step->model);
    struct gl_classified_format *known = &checker->formats[format % LENGTH_OF(checker->formats)];
    if (known->format != format)
        *known = (struct gl_classified_format){format, classify(format)};
    return known->texels;
}

static void check_class(const struct mismatch *mismatch, GLenum format, enum gl_texel_class given)
{
    static const char *const needs[] = {
        [GL_TEXELS_FLOAT] = "floats or normalised values, without comparison",
        [GL_TEXELS_INT] = "signed integers",
        [GL_TEXELS_UINT] = "unsigned integers",
        [GL_TEXELS_DEPTH] = "depths and GL_COMPARE_REF_TO_TEXTURE",
    };
    const struct gl_resource *resource = mismatch->resource;
    struct finding *finding = given && given != resource->texels
                                  ? report(mismatch, GL_RULE_TEXTURE_TYPE, SEVERITY_ERROR)
                                  : NULL;
    if (!finding)
        return;
    finding_summary(finding, "%s has %s bound as %s%s, but the type of %s needs %s",
                    function_of(mismatch), finding->object, gl_format_text(format).text,
                    given == GL_TEXELS_DEPTH ? " with comparison" : "",
                    gl_resource_text(resource).text, needs[resource->texels]);
    finding_fix(finding, "declare it with the type for that format, or change the texture");
}

static void report_incomplete(const struct mismatch *mismatch, enum severity severity,
                              const char *reason, const char *fix)
{
    struct finding *finding = report(mismatch, GL_RULE_INCOMPLETE_TEXTURE, severity);
    if (!finding)
        return;
    finding_summary(finding, "%s has %s bound for %s, but it is incomplete: %s",
                    function_of(mismatch), finding->object,
                    gl_resource_text(mismatch->resource).text, reason);
    finding_fix(finding, "%s", fix);
}

static bool has_sampling(const struct gl_texture *texture)
{
    return texture->target != GL_TEXTURE_BUFFER && texture->target != GL_TEXTURE_2D_MULTISAMPLE &&
           texture->target != GL_TEXTURE_2D_MULTISAMPLE_ARRAY;
}

/* GL 4.6 section 8.17. */
static bool check_levels(const struct mismatch *mismatch, const struct gl_texture *texture,
                         const struct gl_sampling *sampling, enum severity severity)
{
    if (texture->is_immutable || texture->has_unknown_levels || !has_sampling(texture) ||
        gl_texture_is_complete(texture, sampling))
        return true;
    if (texture->base_level < GL_MODEL_LEVELS && texture->missing_faces[texture->base_level])
        report_incomplete(mismatch, severity, "its faces are not all defined alike",
                          "give all six faces one size and format");
    else
        report_incomplete(mismatch, severity, "its filter needs mipmaps that it lacks",
                          "set GL_TEXTURE_MIN_FILTER to GL_NEAREST or GL_LINEAR, or define the "
                          "levels, as glGenerateMipmap does");
    return false;
}

static void check_sampler(const struct mismatch *mismatch, const struct gl_texture *texture)
{
    const struct gl_sampling *sampling =
        gl_unit_sampling(mismatch->step->context, mismatch->resource->binding, texture);
    GLenum format =
        gl_texture_level(texture, has_sampling(texture) ? texture->base_level : 0).format;
    enum gl_texel_class given = class_of(mismatch->step, format);
    bool has_integers = given == GL_TEXELS_INT || given == GL_TEXELS_UINT;
    bool filters =
        sampling->mag_filter != GL_NEAREST ||
        (sampling->min_filter != GL_NEAREST && sampling->min_filter != GL_NEAREST_MIPMAP_NEAREST);
    if (!check_levels(mismatch, texture, sampling, SEVERITY_ERROR))
        return;
    if (has_integers && filters && has_sampling(texture)) {
        report_incomplete(mismatch, SEVERITY_ERROR, "integers cannot be filtered",
                          "set GL_TEXTURE_MIN_FILTER and GL_TEXTURE_MAG_FILTER to GL_NEAREST");
        return;
    }
    /* One of its other parameters may select the stencil. */
    if (given == GL_TEXELS_DEPTH && mismatch->resource->texels == GL_TEXELS_UINT &&
        texture->sampling.has_other_parameters)
        return;
    if (given == GL_TEXELS_DEPTH && !(sampling->compares && has_sampling(texture)))
        given = GL_TEXELS_FLOAT;
    check_class(mismatch, format, given);
}

/* GL 4.6 section 8.26: what a single layer of a texture counts as. */
static GLenum layer_target(GLenum target)
{
    switch (target) {
    case GL_TEXTURE_1D_ARRAY:
        return GL_TEXTURE_1D;
    case GL_TEXTURE_2D_MULTISAMPLE_ARRAY:
        return GL_TEXTURE_2D_MULTISAMPLE;
    case GL_TEXTURE_3D:
    case GL_TEXTURE_2D_ARRAY:
    case GL_TEXTURE_CUBE_MAP:
    case GL_TEXTURE_CUBE_MAP_ARRAY:
        return GL_TEXTURE_2D;
    default:
        return target;
    }
}

static void check_image_target(const struct mismatch *mismatch, const struct gl_image *image)
{
    GLenum own = image->texture->target;
    GLenum bound = image->layered ? own : layer_target(own);
    GLenum declared = mismatch->resource->target;
    if (bound == declared)
        return;
    bool loses_layers = declared == own && gl_texture_layers(image->texture, image->level) > 1;
    struct finding *finding =
        report(mismatch, GL_RULE_TEXTURE_TYPE, loses_layers ? SEVERITY_ERROR : SEVERITY_WARNING);
    if (!finding)
        return;
    finding_summary(finding, "%s has %s%s bound as a %s, but %s is declared for a %s",
                    function_of(mismatch), bound == own ? "" : "one layer of ", finding->object,
                    gl_format_text(bound).text, gl_resource_text(mismatch->resource).text,
                    gl_format_text(declared).text);
    if (declared == own || declared == layer_target(own))
        finding_fix(finding, "call glBindImageTexture with layered set to %s",
                    declared == own ? "GL_TRUE" : "GL_FALSE");
    else
        finding_fix(finding, "bind a texture of that target, or change the image's type");
}

void gl_check_texture_resource(const struct gl_step *step, const struct gl_access *access)
{
    struct mismatch mismatch = {step, access->resource, .object = access->object};
    if (access->path == GL_PATH_FETCH) {
        check_sampler(&mismatch, (const struct gl_texture *)access->object);
        return;
    }
    const struct gl_image *image = &step->context->images[access->resource->binding];
    /* Only a warning, since Mesa uses such an image all the same. */
    struct mismatch habit = {step, access->resource, access->object, .is_habit = true};
    check_levels(&habit, image->texture, &image->texture->sampling, SEVERITY_WARNING);
    check_image_target(&mismatch, image);
    if (!access->resource->declared.image_format) /* which gl-image-format compares */
        check_class(&mismatch, image->format, class_of(step, image->format));
}
