/* The OpenGL rules, and the words that their findings share. docs/rules-gl.md explains each. */
#pragma once

#include "check/gl/state.h"
#include "model/gl/objects/executable.h"

enum gl_rule {
    GL_RULE_MISSING_BARRIER,
    GL_RULE_WRITE_AFTER_WRITE,
    GL_RULE_WRITE_AFTER_READ,
    GL_RULE_UNORDERED_ATOMICS,
    GL_RULE_WAIT_WITHOUT_BARRIER,
    GL_RULE_INVALID_BARRIER,
    GL_RULE_CONTEXT_NO_FENCE,
    GL_RULE_CONTEXT_NO_REBIND,
    GL_RULE_UNFLUSHED_FENCE,
    GL_RULE_USE_WHILE_ACQUIRED,
    GL_RULE_RELEASE_WITHOUT_WAIT,
    GL_RULE_USE_WHILE_MAPPED,
    GL_RULE_UNSYNCHRONIZED_MAP,
    GL_RULE_MAPPED_NO_BARRIER,
    GL_RULE_MAPPED_NO_FENCE,
    GL_RULE_MAPPED_OVERWRITE,
    GL_RULE_MAPPED_NO_FLUSH,
    GL_RULE_RANGE_TOO_SMALL,
    GL_RULE_ARRAY_STRIDE,
    GL_RULE_IMAGE_FORMAT,
    GL_RULE_IMAGE_ACCESS,
    GL_RULE_UNINITIALISED_READ,
    GL_RULE_UNBOUND,
    GL_RULE_INCOMPLETE_TEXTURE,
    GL_RULE_TEXTURE_TYPE,
    GL_RULE_FAILED_CALL,
    GL_RULE_UNNEEDED_BARRIER,
    GL_RULE_WIDE_BARRIER,
    GL_RULE_COUNT
};

/* A short text that needs no freeing. */
struct gl_text {
    char text[600];
};

struct gl_text gl_text(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* "GL_UNIFORM_BARRIER_BIT | GL_COMMAND_BARRIER_BIT" */
struct gl_text gl_bits_text(GLbitfield bits);

/* The name of a format or a target, or else its number. */
struct gl_text gl_format_text(GLenum format);
/* Zero unless it is a format that an image can have. */
uint64_t gl_image_texel_size(GLenum format);
/* Whether a pixel format is GL_RED_INTEGER or the like. */
bool gl_channels_are_integers(GLenum channels);

/* "bytes 0-1023" or "level 2, layers 0-5", of the storage that the access reaches. */
struct gl_text gl_range_text(const struct gl_access *access, struct range range, uint32_t levels);

/* "block Particles" or "image result". */
struct gl_text gl_resource_text(const struct gl_resource *resource);

/* The same after `program 3 "blur", `, which tells apart calls that one helper makes. */
struct gl_text gl_shader_text(const struct gl_resource *resource);

/* "as vertex data", or "" where the function's name says it all. With a space in front. */
const char *gl_path_text(enum gl_path path);

/* The bits to suggest before an access by this path. */
GLbitfield gl_path_bits(enum gl_path path);

/* A fault in one access. `earlier` and `earlier_resource` may be zero. */
struct gl_fault {
    enum gl_rule rule;
    enum severity severity;
    struct call_mark call;
    const struct gl_access *access;
    struct call_mark earlier;
    const struct gl_resource *earlier_resource;
};

/* The same for each link of the same sources. Accepts NULL. */
uint64_t gl_resource_identity(const struct gl_resource *resource);
/* As in struct hazard. `earlier` may be NULL. */
uint64_t gl_variant_of(const struct gl_access *access, const struct gl_resource *earlier);

/* As checker_report(). A new finding has its object named, and that name in `object`. */
struct finding *gl_report(const struct gl_model *model, const struct gl_fault *fault);

/* "reads", "may write" and so on. */
const char *gl_usage_verb(struct gl_usage usage);
