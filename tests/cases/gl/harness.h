/* Headless EGL set-up and small utilities shared by the OpenGL cases. Nothing
 * here issues a memory barrier. Exit status in either form: 0 right result,
 * 1 wrong result, 2 usage or GL error, 77 unsupported driver. */
#ifndef HARNESS_H
#define HARNESS_H

#include <epoxy/egl.h>
#include <epoxy/gl.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Most cases run ROUNDS rounds, each of which yields one row of results. */
enum {
    WIDTH = 256,
    GROUPS = WIDTH / 64,
    ROUNDS = 128,
    TOTAL = WIDTH * ROUNDS,
    ROW_BYTES = WIDTH * sizeof(GLuint),
    TOTAL_BYTES = TOTAL * sizeof(GLuint),
};

enum { STATUS_RIGHT, STATUS_WRONG, STATUS_ERROR, STATUS_SKIP = 77 };

enum api { DESKTOP_GL, GLES };

static enum api current_api;
static EGLDisplay display;
static EGLContext main_context;

static inline _Noreturn void die(int status, const char *message)
{
    fprintf(stderr, "%s\n", message);
    exit(status);
}

static inline void check_gl_error(void)
{
    GLenum error = glGetError();
    if (error != GL_NO_ERROR) {
        fprintf(stderr, "GL error 0x%04x\n", error);
        exit(STATUS_ERROR);
    }
}

/* Contexts */

/* Opens the first EGL device, or the one whose index is in CASE_DEVICE. */
static inline void open_display(void)
{
    if (!epoxy_has_egl_extension(EGL_NO_DISPLAY, "EGL_EXT_platform_device"))
        die(STATUS_SKIP, "EGL_EXT_platform_device is not available");
    const char *choice = getenv("CASE_DEVICE");
    int index = choice ? atoi(choice) : 0;
    EGLDeviceEXT devices[16];
    EGLint count = 0;
    eglQueryDevicesEXT(16, devices, &count);
    if (index < 0 || index >= count)
        die(STATUS_SKIP, "no such EGL device");
    display = eglGetPlatformDisplayEXT(EGL_PLATFORM_DEVICE_EXT, devices[index], NULL);
    if (!eglInitialize(display, NULL, NULL))
        die(STATUS_SKIP, "cannot initialise the EGL device");
}

/* Creates a GL 4.3 core or GLES 3.1 context and makes it current. */
static inline EGLContext open_context(EGLContext share)
{
    static const EGLint desktop[] = {
        EGL_CONTEXT_MAJOR_VERSION,
        4,
        EGL_CONTEXT_MINOR_VERSION,
        3,
        EGL_CONTEXT_OPENGL_PROFILE_MASK,
        EGL_CONTEXT_OPENGL_CORE_PROFILE_BIT,
        EGL_NONE,
    };
    static const EGLint es[] = {
        EGL_CONTEXT_MAJOR_VERSION, 3, EGL_CONTEXT_MINOR_VERSION, 1, EGL_NONE,
    };
    bool is_es = current_api == GLES;
    eglBindAPI(is_es ? EGL_OPENGL_ES_API : EGL_OPENGL_API);
    EGLContext context = eglCreateContext(display, EGL_NO_CONFIG_KHR, share, is_es ? es : desktop);
    if (context == EGL_NO_CONTEXT)
        die(STATUS_SKIP, "cannot create a context with compute shaders");
    if (!eglMakeCurrent(display, EGL_NO_SURFACE, EGL_NO_SURFACE, context))
        die(STATUS_SKIP, "cannot make the context current without a surface");
    return context;
}

/* Opens the main context. Returns true when the faulty form was asked for. */
static inline bool start(int argc, char **argv, enum api api)
{
    if (argc != 2 || (strcmp(argv[1], "bug") != 0 && strcmp(argv[1], "fixed") != 0))
        die(STATUS_ERROR, "expected one argument: bug or fixed");
    current_api = api;
    open_display();
    main_context = open_context(EGL_NO_CONTEXT);
    fprintf(stderr, "%s, %s\n", glGetString(GL_RENDERER), glGetString(GL_VERSION));
    return strcmp(argv[1], "bug") == 0;
}

/* The same for a program that has no faulty form. */
static inline void start_clean(int argc, char **argv, enum api api)
{
    if (argc != 2 || strcmp(argv[1], "fixed") != 0)
        die(STATUS_ERROR, "expected one argument: fixed");
    start(argc, argv, api);
}

/* Blocks until every command issued so far in this context has completed. */
static inline void wait_for_gpu(void)
{
    GLsync fence = glFenceSync(GL_SYNC_GPU_COMMANDS_COMPLETE, 0);
    GLenum state = glClientWaitSync(fence, GL_SYNC_FLUSH_COMMANDS_BIT, 10000000000u);
    if (state != GL_ALREADY_SIGNALED && state != GL_CONDITION_SATISFIED)
        die(STATUS_ERROR, "the fence was not signalled");
    glDeleteSync(fence);
}

/* A second thread, with a context that shares objects with the main one */

static pthread_t worker_thread;
static pthread_barrier_t meeting_point;
static void (*worker_body)(void);

static inline void *worker_main(void *unused)
{
    (void)unused;
    EGLContext context = open_context(main_context);
    worker_body();
    check_gl_error();
    eglMakeCurrent(display, EGL_NO_SURFACE, EGL_NO_SURFACE, EGL_NO_CONTEXT);
    eglDestroyContext(display, context);
    return NULL;
}

/* Completes the main context's set-up commands, then runs body. */
static inline void start_worker(void (*body)(void))
{
    glFinish();
    worker_body = body;
    pthread_barrier_init(&meeting_point, NULL, 2);
    if (pthread_create(&worker_thread, NULL, worker_main, NULL) != 0)
        die(STATUS_ERROR, "cannot start a thread");
}

/* Returns once both threads have called it. It orders nothing on the GPU. */
static inline void meet(void)
{
    pthread_barrier_wait(&meeting_point);
}

static inline void join_worker(void)
{
    pthread_join(worker_thread, NULL);
}

/* Programs */

/* A slow identity function (xorshift maps only zero to zero). It keeps a
 * shader running long enough for an unordered command to overtake it. */
#define GLSL_DELAYED                        \
    "uint delayed(uint value) {\n"          \
    "    uint x = value;\n"                 \
    "    for (int n = 0; n < 512; n++) {\n" \
    "        x ^= x << 13;\n"               \
    "        x ^= x >> 17;\n"               \
    "        x ^= x << 5;\n"                \
    "    }\n"                               \
    "    return x == 0u ? 0u : value;\n"    \
    "}\n"

/* Compiles body behind the version line of the current API. */
static inline void attach_shader(GLuint program, GLenum stage, const char *body)
{
    const char *parts[] = {current_api == GLES ? "#version 310 es\n" : "#version 430 core\n", body};
    GLuint shader = glCreateShader(stage);
    glShaderSource(shader, 2, parts, NULL);
    glCompileShader(shader);
    GLint compiled = GL_FALSE;
    glGetShaderiv(shader, GL_COMPILE_STATUS, &compiled);
    if (!compiled) {
        char log[2048] = "";
        glGetShaderInfoLog(shader, sizeof log, NULL, log);
        die(STATUS_ERROR, log);
    }
    glAttachShader(program, shader);
    glDeleteShader(shader);
}

static inline GLuint link_program(GLuint program)
{
    glLinkProgram(program);
    GLint linked = GL_FALSE;
    glGetProgramiv(program, GL_LINK_STATUS, &linked);
    if (!linked) {
        char log[2048] = "";
        glGetProgramInfoLog(program, sizeof log, NULL, log);
        die(STATUS_ERROR, log);
    }
    return program;
}

static inline GLuint compute_program(const char *source)
{
    GLuint program = glCreateProgram();
    attach_shader(program, GL_COMPUTE_SHADER, source);
    return link_program(program);
}

static inline GLuint draw_program(const char *vertex, const char *fragment)
{
    GLuint program = glCreateProgram();
    attach_shader(program, GL_VERTEX_SHADER, vertex);
    attach_shader(program, GL_FRAGMENT_SHADER, fragment);
    return link_program(program);
}

/* Adds WIDTH to each element of storage binding 0. */
static inline GLuint step_program(void)
{
    const char *source =
        GLSL_DELAYED "layout(local_size_x = 64) in;\n"
                     "layout(std430, binding = 0) buffer State { uint state[]; };\n"
                     "void main() {\n"
                     "    uint i = gl_GlobalInvocationID.x;\n"
                     "    state[i] = delayed(state[i]) + 256u;\n"
                     "}\n";
    return compute_program(source);
}

/* Adds WIDTH to each texel in the first row of image unit 0. */
static inline GLuint image_step_program(void)
{
    const char *source =
        GLSL_DELAYED "layout(local_size_x = 64) in;\n"
                     "layout(r32ui, binding = 0) uniform highp uimage2D state;\n"
                     "void main() {\n"
                     "    ivec2 at = ivec2(gl_GlobalInvocationID.xy);\n"
                     "    imageStore(state, at, uvec4(delayed(imageLoad(state, at).x) + 256u));\n"
                     "}\n";
    return compute_program(source);
}

/* Copies storage binding 0 to storage binding 1, reading as late as it can. */
static inline GLuint copy_program(void)
{
    const char *source =
        GLSL_DELAYED "layout(local_size_x = 64) in;\n"
                     "layout(std430, binding = 0) readonly buffer Source { uint source[]; };\n"
                     "layout(std430, binding = 1) writeonly buffer Row { uint row[]; };\n"
                     "void main() {\n"
                     "    uint i = gl_GlobalInvocationID.x;\n"
                     "    row[i] = source[delayed(i)];\n"
                     "}\n";
    return compute_program(source);
}

/* Stores consecutive numbers, from uniform 0 upwards, in storage binding 1. */
static inline GLuint fill_program(void)
{
    const char *source = "layout(local_size_x = 64) in;\n"
                         "layout(location = 0) uniform uint first;\n"
                         "layout(std430, binding = 1) writeonly buffer Row { uint row[]; };\n"
                         "void main() {\n"
                         "    uint i = gl_GlobalInvocationID.x;\n"
                         "    row[i] = first + i;\n"
                         "}\n";
    return compute_program(source);
}

/* Draws each point as one pixel. The vertex shader supplies the value. */
static inline GLuint point_program(const char *vertex)
{
    const char *fragment = "flat in uint value;\n"
                           "out uint pixel;\n"
                           "void main() {\n"
                           "    pixel = value;\n"
                           "}\n";
    return draw_program(vertex, fragment);
}

/* Covers the viewport when three vertices are drawn as a triangle. */
static inline GLuint cover_program(const char *fragment)
{
    const char *vertex = "void main() {\n"
                         "    vec2 corner = vec2(gl_VertexID & 1, gl_VertexID >> 1);\n"
                         "    gl_Position = vec4(corner * 4.0 - 1.0, 0.0, 1.0);\n"
                         "}\n";
    return draw_program(vertex, fragment);
}

/* Buffers, textures and framebuffers */

static inline void count_from(GLuint first, GLuint *row)
{
    for (GLuint i = 0; i < WIDTH; i++)
        row[i] = first + i;
}

/* A buffer that holds data, or zeros when data is NULL. */
static inline GLuint make_buffer(size_t size, const void *data)
{
    void *zeros = calloc(1, size);
    if (!zeros)
        die(STATUS_ERROR, "out of memory");
    GLuint buffer;
    glGenBuffers(1, &buffer);
    glBindBuffer(GL_COPY_WRITE_BUFFER, buffer);
    glBufferData(GL_COPY_WRITE_BUFFER, size, data ? data : zeros, GL_DYNAMIC_COPY);
    free(zeros);
    return buffer;
}

/* One row holding 0 to WIDTH - 1, bound to storage binding 0. */
static inline GLuint make_state_buffer(void)
{
    GLuint row[WIDTH];
    count_from(0, row);
    GLuint buffer = make_buffer(sizeof row, row);
    glBindBufferBase(GL_SHADER_STORAGE_BUFFER, 0, buffer);
    return buffer;
}

/* An immutable buffer, left bound to storage binding 0. */
static inline GLuint make_storage_buffer(size_t size, const void *data, GLbitfield flags)
{
    if (epoxy_gl_version() < 44 && !epoxy_has_gl_extension("GL_ARB_buffer_storage"))
        die(STATUS_SKIP, "GL_ARB_buffer_storage is not available");
    GLuint buffer;
    glGenBuffers(1, &buffer);
    glBindBufferBase(GL_SHADER_STORAGE_BUFFER, 0, buffer);
    glBufferStorage(GL_SHADER_STORAGE_BUFFER, size, data, flags);
    return buffer;
}

static inline void *map_buffer(GLenum target, size_t size, GLbitfield access)
{
    void *pointer = glMapBufferRange(target, 0, size, access);
    if (!pointer)
        die(STATUS_ERROR, "cannot map a buffer");
    return pointer;
}

static inline void bind_row(GLuint binding, GLuint buffer, int row)
{
    glBindBufferRange(GL_SHADER_STORAGE_BUFFER, binding, buffer, row * ROW_BYTES, ROW_BYTES);
}

/* Reads with glGetBufferSubData, or on GLES with glMapBufferRange. */
static inline void read_buffer(GLuint buffer, size_t size, void *out)
{
    glBindBuffer(GL_COPY_READ_BUFFER, buffer);
    if (current_api == GLES) {
        memcpy(out, map_buffer(GL_COPY_READ_BUFFER, size, GL_MAP_READ_BIT), size);
        glUnmapBuffer(GL_COPY_READ_BUFFER);
    } else {
        glGetBufferSubData(GL_COPY_READ_BUFFER, 0, size, out);
    }
}

/* An R32UI texture WIDTH texels wide, left bound to GL_TEXTURE_2D. */
static inline GLuint make_texture(int levels, int height)
{
    GLuint texture;
    glGenTextures(1, &texture);
    glBindTexture(GL_TEXTURE_2D, texture);
    glTexStorage2D(GL_TEXTURE_2D, levels, GL_R32UI, WIDTH, height);
    glTexParameteri(GL_TEXTURE_2D, GL_TEXTURE_MIN_FILTER, GL_NEAREST);
    glTexParameteri(GL_TEXTURE_2D, GL_TEXTURE_MAG_FILTER, GL_NEAREST);
    return texture;
}

/* One row holding 0 to WIDTH - 1, left bound to GL_TEXTURE_2D. */
static inline GLuint make_state_texture(void)
{
    GLuint row[WIDTH];
    count_from(0, row);
    GLuint texture = make_texture(1, 1);
    glTexSubImage2D(GL_TEXTURE_2D, 0, 0, 0, WIDTH, 1, GL_RED_INTEGER, GL_UNSIGNED_INT, row);
    return texture;
}

static inline void bind_new_framebuffer(GLuint texture)
{
    GLuint framebuffer;
    glGenFramebuffers(1, &framebuffer);
    glBindFramebuffer(GL_FRAMEBUFFER, framebuffer);
    glFramebufferTexture2D(GL_FRAMEBUFFER, GL_COLOR_ATTACHMENT0, GL_TEXTURE_2D, texture, 0);
    if (glCheckFramebufferStatus(GL_FRAMEBUFFER) != GL_FRAMEBUFFER_COMPLETE)
        die(STATUS_ERROR, "incomplete framebuffer");
}

/* Binds an empty vertex array and a cleared framebuffer with a row for each
 * round. Returns the colour texture. */
static inline GLuint prepare_drawing(void)
{
    static const GLuint zero[4];
    GLuint vertex_array;
    glGenVertexArrays(1, &vertex_array);
    glBindVertexArray(vertex_array);
    GLuint texture = make_texture(1, ROUNDS);
    glBindTexture(GL_TEXTURE_2D, 0);
    bind_new_framebuffer(texture);
    glClearBufferuiv(GL_COLOR, 0, zero);
    return texture;
}

/* Results */

/* What element k holds when row r shows the state after r + 1 steps. */
static inline GLuint stepped(size_t k)
{
    return k + WIDTH;
}

/* What element k of the state holds after the last round. */
static inline GLuint final_state(size_t k)
{
    return k + TOTAL;
}

/* Prints the values in brief and returns the exit status. */
static inline int finish(const GLuint *values, size_t count, GLuint (*expected)(size_t))
{
    check_gl_error();
    size_t wrong = 0;
    GLuint hash = 0;
    for (size_t k = 0; k < count; k++) {
        hash = hash * 31 + values[k];
        if (values[k] == expected(k))
            continue;
        if (wrong == 0)
            printf("first mismatch: [%zu] is %u, expected %u\n", k, values[k], expected(k));
        wrong++;
    }
    printf("values:");
    for (size_t k = 0; k < count && k < 8; k++)
        printf(" %u", values[k]);
    printf("\nlast %u, hash %08x, wrong %zu of %zu\n", values[count - 1], hash, wrong, count);
    return wrong == 0 ? STATUS_RIGHT : STATUS_WRONG;
}

/* Checks the framebuffer of prepare_drawing() against stepped(). */
static inline int finish_drawing(void)
{
    static GLuint pixels[TOTAL];
    glReadPixels(0, 0, WIDTH, ROUNDS, GL_RED_INTEGER, GL_UNSIGNED_INT, pixels);
    return finish(pixels, TOTAL, stepped);
}

/* Reads back and checks the first count elements of a buffer. */
static inline int finish_buffer(GLuint buffer, size_t count, GLuint (*expected)(size_t))
{
    static GLuint values[TOTAL];
    read_buffer(buffer, count * sizeof(GLuint), values);
    return finish(values, count, expected);
}

#endif
