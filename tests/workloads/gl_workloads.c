/* Headless OpenGL compute workloads for measuring the cost of a tracer. */
#include <epoxy/egl.h>
#include <epoxy/gl.h>

#include "shared_runs.h"

enum { RESULT_BINDING, SOURCE_BINDING };
enum { OFFSET_UNIFORM, MASK_UNIFORM, STRIDE_UNIFORM };

/* Folds one source word per lane into the result; the order of dispatches matters. */
static const char fold_source[] =
    "#version 430\n"
    "layout(local_size_x = 64) in;\n"
    "layout(std430, binding = 0) buffer Result { uint result[]; };\n"
    "layout(std430, binding = 1) readonly buffer Source { uint source[]; };\n"
    "layout(location = 0) uniform uint offset;\n"
    "layout(location = 1) uniform uint mask;\n"
    "layout(location = 2) uniform uint stride;\n"
    "void main() {\n"
    "    uint lane = gl_GlobalInvocationID.x;\n"
    "    result[lane] = result[lane] * 31u + offset + source[(offset + lane * stride) & mask];\n"
    "}\n";

/* Changes one word in each 4 KiB page of the source. */
static const char stamp_source[] =
    "#version 430\n"
    "layout(local_size_x = 64) in;\n"
    "layout(std430, binding = 1) buffer Source { uint source[]; };\n"
    "layout(location = 0) uniform uint offset;\n"
    "void main() { source[gl_GlobalInvocationID.x * 1024u + (offset & 1023u)] += offset; }\n";

static const char refresh_source[] =
    "#version 430\n"
    "layout(local_size_x = 64) in;\n"
    "layout(std430, binding = 1) buffer Source { uint source[]; };\n"
    "layout(location = 0) uniform uint offset;\n"
    "void main() { source[gl_GlobalInvocationID.x] += (offset & 1u) + 1u; }\n";

static _Thread_local EGLDisplay display;

/* Uses a config and a 1x1 pbuffer, which more tools accept than a bare context. */
static void open_context(void)
{
    static const EGLint config_attributes[] = {EGL_SURFACE_TYPE, EGL_PBUFFER_BIT,
                                               EGL_RENDERABLE_TYPE, EGL_OPENGL_BIT, EGL_NONE};
    static const EGLint surface_attributes[] = {EGL_WIDTH, 1, EGL_HEIGHT, 1, EGL_NONE};
    static const EGLint context_attributes[] = {EGL_CONTEXT_MAJOR_VERSION,
                                                4,
                                                EGL_CONTEXT_MINOR_VERSION,
                                                3,
                                                EGL_CONTEXT_OPENGL_PROFILE_MASK,
                                                EGL_CONTEXT_OPENGL_CORE_PROFILE_BIT,
                                                EGL_NONE};
    EGLDeviceEXT device;
    EGLConfig config;
    EGLint count = 0;

    if (getenv("EGL_PLATFORM")) {
        display = eglGetDisplay(EGL_DEFAULT_DISPLAY);
    } else {
        PFNEGLQUERYDEVICESEXTPROC query_devices =
            (PFNEGLQUERYDEVICESEXTPROC)eglGetProcAddress("eglQueryDevicesEXT");
        if (!query_devices || !query_devices(1, &device, &count) || !count)
            die("no EGL device");
        display = eglGetPlatformDisplayEXT(EGL_PLATFORM_DEVICE_EXT, device, NULL);
    }
    if (!eglInitialize(display, NULL, NULL) || !eglBindAPI(EGL_OPENGL_API))
        die("cannot initialise EGL");
    if (!eglChooseConfig(display, config_attributes, &config, 1, &count) || !count)
        die("no pbuffer config");
    EGLSurface surface = eglCreatePbufferSurface(display, config, surface_attributes);
    EGLContext context = eglCreateContext(display, config, EGL_NO_CONTEXT, context_attributes);
    if (!context || !eglMakeCurrent(display, surface, surface, context))
        die("no OpenGL 4.3 context");
}

static void use_program(const char *source)
{
    GLuint shader = glCreateShader(GL_COMPUTE_SHADER), program = glCreateProgram();
    GLint linked;
    glShaderSource(shader, 1, &source, NULL);
    glCompileShader(shader);
    glAttachShader(program, shader);
    glLinkProgram(program);
    glGetProgramiv(program, GL_LINK_STATUS, &linked);
    if (!linked)
        die("cannot build the compute shader");
    glUseProgram(program);
}

/* Leaves the new buffer bound to `binding` and to the generic SSBO target. */
static GLuint bind_new_buffer(GLuint binding)
{
    GLuint buffer;
    glGenBuffers(1, &buffer);
    glBindBufferBase(GL_SHADER_STORAGE_BUFFER, binding, buffer);
    return buffer;
}

static GLuint create_zeroed_buffer(GLuint binding, uint32_t words)
{
    GLuint buffer = bind_new_buffer(binding);
    uint32_t *zeros = alloc_words(words);
    glBufferData(GL_SHADER_STORAGE_BUFFER, (GLsizeiptr)words * 4, zeros, GL_DYNAMIC_COPY);
    free(zeros);
    return buffer;
}

/* Prepares the fold shader for a source of `source_words`; returns the result buffer. */
static GLuint prepare_fold(uint32_t source_words)
{
    use_program(fold_source);
    glUniform1ui(MASK_UNIFORM, source_words - 1);
    glUniform1ui(STRIDE_UNIFORM, LANE_STRIDE);
    return create_zeroed_buffer(RESULT_BINDING, LANES);
}

static void dispatch_fold(void)
{
    glDispatchCompute(LANES / 64, 1, 1);
    glMemoryBarrier(GL_SHADER_STORAGE_BARRIER_BIT);
}

static void fold_step(uint32_t step)
{
    glUniform1ui(OFFSET_UNIFORM, step_offset(step));
    dispatch_fold();
}

/* One untimed dispatch keeps the driver's shader compilation out of the loop. */
static void begin_folding(void)
{
    fold_step(0);
    glFinish();
    start_timer();
}

static void end_folding(GLuint result)
{
    uint32_t words[LANES];
    glMemoryBarrier(GL_BUFFER_UPDATE_BARRIER_BIT);
    glBindBuffer(GL_COPY_READ_BUFFER, result);
    glGetBufferSubData(GL_COPY_READ_BUFFER, 0, sizeof words, words);
    stop_timer();
    add_to_checksum(words, LANES);
}

static void run_calls(uint32_t scale)
{
    GLuint result = prepare_fold(LANES);
    GLuint sources[2] = {create_zeroed_buffer(SOURCE_BINDING, LANES),
                         create_zeroed_buffer(SOURCE_BINDING, LANES)};
    begin_folding();
    for (uint32_t step = 0; step < scale; step++) {
        glUniform1ui(OFFSET_UNIFORM, step_offset(step));
        glBindBufferBase(GL_SHADER_STORAGE_BUFFER, SOURCE_BINDING, sources[step & 1]);
        if ((step + 1) % CALLS_PER_DISPATCH == 0)
            dispatch_fold();
    }
    end_folding(result);
}

static void run_dispatch(uint32_t scale)
{
    GLuint result = prepare_fold(LANES);
    create_zeroed_buffer(SOURCE_BINDING, LANES);
    begin_folding();
    for (uint32_t step = 0; step < scale; step++)
        fold_step(step);
    end_folding(result);
}

static void stream_block(uint32_t *block, uint32_t scale)
{
    GLuint result = prepare_fold(BLOCK_WORDS);
    create_zeroed_buffer(SOURCE_BINDING, BLOCK_WORDS);
    begin_folding();
    for (uint32_t step = 0; step < scale; step++) {
        refresh_block(block);
        glBufferSubData(GL_SHADER_STORAGE_BUFFER, 0, BLOCK_BYTES, block);
        fold_step(step);
        glMemoryBarrier(GL_BUFFER_UPDATE_BARRIER_BIT);
    }
    end_folding(result);
    free(block);
}

static void run_upload_halves(uint32_t scale)
{
    stream_block(make_half_block(1), scale);
}
static void run_upload_doubles(uint32_t scale)
{
    stream_block(make_double_block(1), scale);
}

static void run_upload_image(uint32_t scale)
{
    uint32_t *block = make_image_block(1);
    GLuint texture;
    glGenTextures(1, &texture);
    glBindTexture(GL_TEXTURE_2D, texture);
    glTexStorage2D(GL_TEXTURE_2D, 1, GL_RGBA8, IMAGE_SIDE, IMAGE_SIDE);
    start_timer();
    for (uint32_t step = 0; step < scale; step++) {
        refresh_block(block);
        glTexSubImage2D(GL_TEXTURE_2D, 0, 0, 0, IMAGE_SIDE, IMAGE_SIDE, GL_RGBA, GL_UNSIGNED_BYTE,
                        block);
    }
    glGetTexImage(GL_TEXTURE_2D, 0, GL_RGBA, GL_UNSIGNED_BYTE, block);
    stop_timer();
    add_to_checksum(block, BLOCK_WORDS);
    free(block);
}

static void run_upload_tiny(uint32_t scale)
{
    uint32_t *block = make_float_block(1);
    GLuint result = prepare_fold(BLOCK_WORDS);
    create_zeroed_buffer(SOURCE_BINDING, BLOCK_WORDS);
    begin_folding();
    for (uint32_t step = 0; step < scale; step++) {
        size_t first = (size_t)step * TINY_WORDS % BLOCK_WORDS;
        glBufferSubData(GL_SHADER_STORAGE_BUFFER, (GLintptr)first * 4, TINY_WORDS * sizeof *block,
                        block + first);
        if ((step + 1) % CALLS_PER_DISPATCH == 0) {
            fold_step(step);
            glMemoryBarrier(GL_BUFFER_UPDATE_BARRIER_BIT);
        }
    }
    end_folding(result);
    free(block);
}

static void run_buffers(uint32_t scale)
{
    static GLuint sources[MANY_BUFFERS];
    GLuint result = prepare_fold(LANES);
    for (size_t i = 0; i < MANY_BUFFERS; i++)
        sources[i] = create_zeroed_buffer(SOURCE_BINDING, LANES);
    begin_folding();
    for (uint32_t step = 0; step < scale; step++) {
        glBindBufferBase(GL_SHADER_STORAGE_BUFFER, SOURCE_BINDING,
                         sources[step_offset(step) % MANY_BUFFERS]);
        fold_step(step);
    }
    end_folding(result);
}

static void run_calls_in_own_context(uint32_t scale)
{
    open_context();
    run_calls(scale);
    eglReleaseThread();
}

static void run_threads(uint32_t scale)
{
    run_in_threads(run_calls_in_own_context, scale);
}

static void run_reupload(uint32_t scale)
{
    uint32_t *blocks[REUPLOAD_BLOCKS];
    for (unsigned i = 0; i < REUPLOAD_BLOCKS; i++)
        blocks[i] = make_float_block(i + 1);
    GLuint result = prepare_fold(BLOCK_WORDS);
    create_zeroed_buffer(SOURCE_BINDING, BLOCK_WORDS);
    begin_folding();
    for (uint32_t step = 0; step < scale; step++) {
        glBufferSubData(GL_SHADER_STORAGE_BUFFER, 0, BLOCK_BYTES, blocks[step % REUPLOAD_BLOCKS]);
        fold_step(step);
        glMemoryBarrier(GL_BUFFER_UPDATE_BARRIER_BIT);
    }
    end_folding(result);
    for (unsigned i = 0; i < REUPLOAD_BLOCKS; i++)
        free(blocks[i]);
}

static uint32_t *map_source(GLbitfield access)
{
    uint32_t *mapping = glMapBufferRange(GL_SHADER_STORAGE_BUFFER, 0, MAPPED_BYTES, access);
    if (!mapping)
        die("cannot map the buffer");
    return mapping;
}

static void run_map(uint32_t scale)
{
    GLuint result = prepare_fold(MAPPED_WORDS);
    create_zeroed_buffer(SOURCE_BINDING, MAPPED_WORDS);
    begin_folding();
    for (uint32_t step = 0; step < scale; step++) {
        touch_pages(map_source(GL_MAP_WRITE_BIT), step, MAP_TOUCHED_PAGES);
        glUnmapBuffer(GL_SHADER_STORAGE_BUFFER);
        fold_step(step);
        glMemoryBarrier(GL_BUFFER_UPDATE_BARRIER_BIT);
    }
    end_folding(result);
}

static void wait_for_device(void)
{
    GLsync fence = glFenceSync(GL_SYNC_GPU_COMMANDS_COMPLETE, 0);
    GLenum status = glClientWaitSync(fence, GL_SYNC_FLUSH_COMMANDS_BIT, UINT64_C(60000000000));
    if (status != GL_ALREADY_SIGNALED && status != GL_CONDITION_SATISFIED)
        die("the fence did not signal");
    glDeleteSync(fence);
}

static void run_persistent(uint32_t scale)
{
    const GLbitfield access = GL_MAP_WRITE_BIT | GL_MAP_PERSISTENT_BIT | GL_MAP_COHERENT_BIT;
    GLuint result = prepare_fold(MAPPED_WORDS);
    uint32_t *zeros = alloc_words(MAPPED_WORDS);
    bind_new_buffer(SOURCE_BINDING);
    glBufferStorage(GL_SHADER_STORAGE_BUFFER, MAPPED_BYTES, zeros, access);
    free(zeros);
    uint32_t *mapping = map_source(access);
    begin_folding();
    for (uint32_t step = 0; step < scale; step++) {
        touch_pages(mapping, step, PERSISTENT_TOUCHED_PAGES);
        fold_step(step);
        wait_for_device();
    }
    end_folding(result);
}

static void stamp_step(uint32_t step, GLuint lanes)
{
    glUniform1ui(OFFSET_UNIFORM, step_offset(step));
    glDispatchCompute(lanes / 64, 1, 1);
    glMemoryBarrier(GL_SHADER_STORAGE_BARRIER_BIT | GL_BUFFER_UPDATE_BARRIER_BIT);
}

static void read_back(bool changes_all, uint32_t scale)
{
    GLuint lanes = changes_all ? BLOCK_WORDS : BLOCK_WORDS / PAGE_WORDS;
    uint32_t *block = make_float_block(1);
    use_program(changes_all ? refresh_source : stamp_source);
    bind_new_buffer(SOURCE_BINDING);
    glBufferData(GL_SHADER_STORAGE_BUFFER, BLOCK_BYTES, block, GL_DYNAMIC_READ);
    stamp_step(0, lanes);
    glFinish();
    start_timer();
    for (uint32_t step = 0; step < scale; step++) {
        stamp_step(step, lanes);
        glGetBufferSubData(GL_SHADER_STORAGE_BUFFER, 0, BLOCK_BYTES, block);
        add_to_checksum(block, BLOCK_WORDS);
    }
    stop_timer();
    free(block);
}

static const Workload workloads[] = {
    {"calls", "two state calls; a dispatch every 10000 steps", run_calls},
    {"dispatch", "a uniform, a tiny dispatch and a barrier", run_dispatch},
    {"upload", "4 MiB of fresh floats and a tiny dispatch", run_upload},
    {"upload-random", "4 MiB of fresh random bytes and a tiny dispatch", run_upload_random},
    {"reupload", "one of four fixed 4 MiB blocks and a tiny dispatch", run_reupload},
    {"map", "map 64 MiB, touch 1% of its pages, unmap, dispatch", run_map},
    {"persistent", "touch 8 pages of a coherent 64 MiB mapping, dispatch, fence", run_persistent},
    {"readback", "a dispatch and a 4 MiB read", run_readback},
    {"readback-fresh", "the same, after a dispatch that changes every word", run_readback_fresh},
    {"upload-halves", "4 MiB of fresh half floats and a tiny dispatch", run_upload_halves},
    {"upload-doubles", "4 MiB of fresh doubles and a tiny dispatch", run_upload_doubles},
    {"upload-image", "4 MiB of fresh pixels", run_upload_image},
    {"upload-tiny", "64 bytes of floats; a dispatch every 10000 steps", run_upload_tiny},
    {"buffers", "one of 10000 buffers bound, and a step of dispatch", run_buffers},
    {"threads", "a step of calls in each of four threads", run_threads},
};

int main(int argc, char **argv)
{
    uint32_t scale;
    const Workload *workload =
        parse_arguments(argc, argv, workloads, sizeof workloads / sizeof *workloads, &scale);
    open_context();
    workload->run(scale);
    if (glGetError() != GL_NO_ERROR)
        die("OpenGL reported an error");
    print_result(workload, scale);
    eglMakeCurrent(display, EGL_NO_SURFACE, EGL_NO_SURFACE, EGL_NO_CONTEXT);
    eglTerminate(display);
    return 0;
}
