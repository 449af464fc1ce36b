/* Asks an OpenGL driver about the context that is current in this thread. The recorder and the
 * replayer ask the same questions. None of them raises an error or changes any state. */
#pragma once

#include "base/memory.h"
#include "generated/gl.pb-c.h"
#include "generated/trace.pb-c.h"
#include "proto/call.h"
#include "proto/gl/khronos.h"

enum gl_feature {
    GL_HAS_BUFFERS,
    GL_HAS_SHADERS,
    GL_HAS_GL3,
    GL_HAS_FENCES,
    GL_HAS_RESTART_INDEX,
    GL_HAS_FIXED_RESTART,
    GL_HAS_UNIFORM_BLOCKS,
    GL_HAS_DIVISORS,
    GL_HAS_GEOMETRY,
    GL_HAS_TESSELLATION,
    GL_HAS_SUBROUTINES,
    GL_HAS_DOUBLE_ATTRIBS,
    GL_HAS_IMAGES,
    GL_HAS_COUNTERS,
    GL_HAS_COMPUTE,
    GL_HAS_STORAGE_BLOCKS,
    GL_HAS_INTERFACE_QUERY,
    GL_HAS_QUERY_BUFFERS,
    GL_HAS_TIMERS,
    GL_FEATURE_COUNT
};

struct gl_driver {
    void *(*find)(enum function_id id);
    bool es;
    bool core; /* the core profile, which has no arrays in the program's memory */
    bool has[GL_FEATURE_COUNT];
};

/* The driver's function: GL_CALL(driver, glFinish)(). */
#define GL_CALL(driver, name) ((__typeof__(&name))(driver)->find(FN_##name))

void gl_driver_init(struct gl_driver *driver, void *(*find)(enum function_id id));

/* The strings belong to the driver, and the list of extensions to the arena. */
Pb__Driver gl_driver_describe(const struct gl_driver *driver, struct arena *arena);

GLint gl_driver_integer(const struct gl_driver *driver, GLenum name);

/* Fills in the note's limits. */
void gl_driver_limits(const struct gl_driver *driver, struct arena *arena, Pb__GlNote *note);

/* Whether a shader compiled or a program linked, and its log, which may be empty. */
bool gl_driver_built(const struct gl_driver *driver, enum object_kind kind, GLuint name);
char *gl_driver_log(const struct gl_driver *driver, enum object_kind kind, GLuint name,
                    struct arena *arena);

/* Right after `link`, the call that linked the program. */
Pb__GlProgram *gl_driver_reflect(const struct gl_driver *driver, const struct call *link,
                                 GLuint name, struct arena *arena);
