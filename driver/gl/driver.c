#include "driver/gl/driver.h"

#include <stdlib.h>
#include <string.h>

enum { NEVER = 1000 };

/* The versions, times ten, and the desktop extension that bring each feature. */
static const struct {
    int gl;
    int es;
    const char *extension;
} features[GL_FEATURE_COUNT] = {
    [GL_HAS_BUFFERS] = {15, 11, NULL},
    [GL_HAS_SHADERS] = {20, 20, NULL},
    [GL_HAS_GL3] = {30, 30, NULL},
    [GL_HAS_FENCES] = {32, 30, "GL_ARB_sync"},
    [GL_HAS_RESTART_INDEX] = {31, NEVER, NULL},
    [GL_HAS_FIXED_RESTART] = {43, 30, "GL_ARB_ES3_compatibility"},
    [GL_HAS_UNIFORM_BLOCKS] = {31, 30, "GL_ARB_uniform_buffer_object"},
    [GL_HAS_DIVISORS] = {33, 30, "GL_ARB_instanced_arrays"},
    [GL_HAS_GEOMETRY] = {32, 32, NULL},
    [GL_HAS_TESSELLATION] = {40, 32, "GL_ARB_tessellation_shader"},
    [GL_HAS_SUBROUTINES] = {40, NEVER, "GL_ARB_shader_subroutine"},
    [GL_HAS_DOUBLE_ATTRIBS] = {43, NEVER, NULL},
    [GL_HAS_IMAGES] = {42, 31, "GL_ARB_shader_image_load_store"},
    [GL_HAS_COUNTERS] = {42, 31, "GL_ARB_shader_atomic_counters"},
    [GL_HAS_COMPUTE] = {43, 31, "GL_ARB_compute_shader"},
    [GL_HAS_STORAGE_BLOCKS] = {43, 31, "GL_ARB_shader_storage_buffer_object"},
    [GL_HAS_INTERFACE_QUERY] = {43, 31, "GL_ARB_program_interface_query"},
    [GL_HAS_QUERY_BUFFERS] = {44, NEVER, "GL_ARB_query_buffer_object"},
    [GL_HAS_TIMERS] = {33, NEVER, "GL_ARB_timer_query"},
};

static const struct {
    GLenum name;
    enum gl_feature feature;
    GLuint indices; /* zero for a plain limit */
} limits[] = {
    {GL_MAX_TEXTURE_SIZE, GL_HAS_SHADERS, 0},
    {GL_MAX_CUBE_MAP_TEXTURE_SIZE, GL_HAS_SHADERS, 0},
    {GL_MAX_VERTEX_ATTRIBS, GL_HAS_SHADERS, 0},
    {GL_MAX_TEXTURE_IMAGE_UNITS, GL_HAS_SHADERS, 0},
    {GL_MAX_COMBINED_TEXTURE_IMAGE_UNITS, GL_HAS_SHADERS, 0},
    {GL_MAX_3D_TEXTURE_SIZE, GL_HAS_GL3, 0},
    {GL_MAX_ARRAY_TEXTURE_LAYERS, GL_HAS_GL3, 0},
    {GL_MAX_RENDERBUFFER_SIZE, GL_HAS_GL3, 0},
    {GL_MAX_SAMPLES, GL_HAS_GL3, 0},
    {GL_MAX_DRAW_BUFFERS, GL_HAS_GL3, 0},
    {GL_MAX_UNIFORM_BUFFER_BINDINGS, GL_HAS_UNIFORM_BLOCKS, 0},
    {GL_MAX_UNIFORM_BLOCK_SIZE, GL_HAS_UNIFORM_BLOCKS, 0},
    {GL_MAX_IMAGE_UNITS, GL_HAS_IMAGES, 0},
    {GL_MAX_ATOMIC_COUNTER_BUFFER_BINDINGS, GL_HAS_COUNTERS, 0},
    {GL_MAX_SHADER_STORAGE_BUFFER_BINDINGS, GL_HAS_STORAGE_BLOCKS, 0},
    {GL_MAX_SHADER_STORAGE_BLOCK_SIZE, GL_HAS_STORAGE_BLOCKS, 0},
    {GL_MAX_COMBINED_SHADER_STORAGE_BLOCKS, GL_HAS_STORAGE_BLOCKS, 0},
    {GL_MAX_COMPUTE_SHARED_MEMORY_SIZE, GL_HAS_COMPUTE, 0},
    {GL_MAX_COMPUTE_IMAGE_UNIFORMS, GL_HAS_COMPUTE, 0},
    {GL_MAX_COMPUTE_WORK_GROUP_INVOCATIONS, GL_HAS_COMPUTE, 0},
    {GL_MAX_COMPUTE_WORK_GROUP_SIZE, GL_HAS_COMPUTE, 3},
    {GL_MAX_COMPUTE_WORK_GROUP_COUNT, GL_HAS_COMPUTE, 3},
};

enum { MAX_LIMIT_INDICES = 3 };

static char *string(const struct gl_driver *driver, GLenum name)
{
    char *text = (char *)GL_CALL(driver, glGetString)(name);
    return text ? text : "";
}

GLint gl_driver_integer(const struct gl_driver *driver, GLenum name)
{
    GLint value = 0;
    GL_CALL(driver, glGetIntegerv)(name, &value);
    return value;
}

static int parse_version(const char *text)
{
    char *end;
    long major = strtol(text + strcspn(text, "0123456789"), &end, 10);
    return (int)(10 * major + (*end == '.' ? strtol(end + 1, NULL, 10) : 0));
}

/* Returns whether GL_ARB_compatibility is among the extensions. */
static bool read_extensions(struct gl_driver *driver)
{
    bool compatibility = false;
    GLint count = gl_driver_integer(driver, GL_NUM_EXTENSIONS);
    for (GLint i = 0; i < count; i++) {
        const char *name = (const char *)GL_CALL(driver, glGetStringi)(GL_EXTENSIONS, i);
        if (!name)
            continue;
        compatibility |= strcmp(name, "GL_ARB_compatibility") == 0;
        for (size_t f = 0; f < GL_FEATURE_COUNT; f++)
            driver->has[f] |= features[f].extension && strcmp(name, features[f].extension) == 0;
    }
    return compatibility;
}

void gl_driver_init(struct gl_driver *driver, void *(*find)(enum function_id id))
{
    *driver = (struct gl_driver){.find = find};
    const char *text = string(driver, GL_VERSION);
    int version = parse_version(text);
    driver->es = strstr(text, "OpenGL ES") == text;
    for (size_t f = 0; f < GL_FEATURE_COUNT; f++)
        driver->has[f] = version >= (driver->es ? features[f].es : features[f].gl);
    if (driver->es || version < 30)
        return;
    bool compatibility = read_extensions(driver);
    if (version >= 32) {
        GLint profile = gl_driver_integer(driver, GL_CONTEXT_PROFILE_MASK);
        driver->core = profile & GL_CONTEXT_CORE_PROFILE_BIT;
    } else {
        GLint flags = gl_driver_integer(driver, GL_CONTEXT_FLAGS);
        driver->core =
            (version == 31 && !compatibility) || flags & GL_CONTEXT_FLAG_FORWARD_COMPATIBLE_BIT;
    }
}

Pb__Driver gl_driver_describe(const struct gl_driver *driver, struct arena *arena)
{
    Pb__Driver description = PB__DRIVER__INIT;
    description.api = driver->es ? "OpenGL ES" : "OpenGL";
    description.vendor = string(driver, GL_VENDOR);
    description.device = string(driver, GL_RENDERER);
    description.version = string(driver, GL_VERSION);
    GLint count = driver->has[GL_HAS_GL3] ? gl_driver_integer(driver, GL_NUM_EXTENSIONS) : 0;
    description.extensions = arena_alloc(arena, (count > 0 ? count : 1) * sizeof(char *));
    for (GLint i = 0; i < count; i++) {
        char *name = (char *)GL_CALL(driver, glGetStringi)(GL_EXTENSIONS, i);
        if (name)
            description.extensions[description.n_extensions++] = name;
    }
    return description;
}

void gl_driver_limits(const struct gl_driver *driver, struct arena *arena, Pb__GlNote *note)
{
    note->limits = arena_alloc(arena, sizeof(void * [MAX_LIMIT_INDICES * LENGTH_OF(limits)]));
    for (size_t i = 0; i < LENGTH_OF(limits); i++) {
        if (!driver->has[limits[i].feature])
            continue;
        for (GLuint index = 0; index == 0 || index < limits[i].indices; index++) {
            GLint value = 0;
            if (limits[i].indices)
                GL_CALL(driver, glGetIntegeri_v)(limits[i].name, index, &value);
            else
                value = gl_driver_integer(driver, limits[i].name);
            Pb__GlLimit *limit = arena_alloc(arena, sizeof *limit);
            pb__gl_limit__init(limit);
            limit->name = limits[i].name;
            limit->index = index;
            limit->value = value;
            note->limits[note->n_limits++] = limit;
        }
    }
}

static GLint build_parameter(const struct gl_driver *driver, enum object_kind kind, GLuint name,
                             GLenum parameter)
{
    GLint value = 0;
    if (kind == OBJECT_gl_shader)
        GL_CALL(driver, glGetShaderiv)(name, parameter, &value);
    else
        GL_CALL(driver, glGetProgramiv)(name, parameter, &value);
    return value;
}

bool gl_driver_built(const struct gl_driver *driver, enum object_kind kind, GLuint name)
{
    GLenum status = kind == OBJECT_gl_shader ? GL_COMPILE_STATUS : GL_LINK_STATUS;
    return build_parameter(driver, kind, name, status);
}

char *gl_driver_log(const struct gl_driver *driver, enum object_kind kind, GLuint name,
                    struct arena *arena)
{
    GLint size = build_parameter(driver, kind, name, GL_INFO_LOG_LENGTH);
    if (size <= 0)
        return "";
    char *log = arena_alloc(arena, (size_t)size + 1);
    if (kind == OBJECT_gl_shader)
        GL_CALL(driver, glGetShaderInfoLog)(name, size, NULL, log);
    else
        GL_CALL(driver, glGetProgramInfoLog)(name, size, NULL, log);
    return log;
}
