/* The rules for mappings, fences and shared contexts, and right programs that come close to them.
 */
#include "tests/programs/gl/hazards/hazards.h"

enum {
    PERSISTENT_WRITE = GL_MAP_WRITE_BIT | GL_MAP_PERSISTENT_BIT,
    PERSISTENT_READ = GL_MAP_READ_BIT | GL_MAP_PERSISTENT_BIT,
    SLOT = 256,
};

static GLuint *map_new(size_t size, GLbitfield access)
{
    make_storage_buffer(size, size <= sizeof scratch ? scratch : NULL,
                        access & ~GL_MAP_FLUSH_EXPLICIT_BIT);
    return map_buffer(GL_SHADER_STORAGE_BUFFER, size, access);
}

static void fill(GLuint *words, size_t size, GLuint value)
{
    for (size_t i = 0; i < size / sizeof *words; i++)
        words[i] = value;
}

static void flushes(void)
{
    fill(map_new(BYTES, PERSISTENT_WRITE | GL_MAP_FLUSH_EXPLICIT_BIT), BYTES, 77);
    if (!bug)
        glFlushMappedBufferRange(GL_SHADER_STORAGE_BUFFER, 0, BYTES);
    use(reader());
    /* expect error gl-mapped-no-flush glFlushMappedBufferRange */
    glDispatchCompute(1, 1, 1);
}

/* Three frames in flight, in slots of one range that is bound whole. */
static void stream(size_t size, bool waits)
{
    GLuint *ring = map_new(size, PERSISTENT_WRITE | GL_MAP_COHERENT_BIT);
    GLsync fences[3] = {0};
    for (GLuint frame = 0; frame < 8; frame++) {
        size_t slot = frame % 3;
        if (fences[slot] && waits)
            glClientWaitSync(fences[slot], GL_SYNC_FLUSH_COMMANDS_BIT, UINT32_MAX);
        glDeleteSync(fences[slot]);
        fill(ring + slot * SLOT / sizeof *ring, SLOT, frame + 1);
        use(reader());
        /* expect warning gl-mapped-overwrite fence */
        glDispatchCompute(1, 1, 1);
        fences[slot] = glFenceSync(GL_SYNC_GPU_COMMANDS_COMPLETE, 0);
    }
}

static void streams(void)
{
    stream(BYTES, true);
    stream(1 << 20, true);
    stream(BYTES, !bug);
}

static void results(void)
{
    map_new(BYTES, PERSISTENT_READ | GL_MAP_COHERENT_BIT);
    run(writer());
    wait_for_gpu();

    map_new(BYTES, PERSISTENT_READ);
    run(reader());
    glFinish();
    run(writer());
    glFinish();
    glMemoryBarrier(GL_CLIENT_MAPPED_BUFFER_BARRIER_BIT);
    wait_for_gpu();

    map_new(BYTES, PERSISTENT_READ);
    run(writer());
    barrier_if_fixed(GL_CLIENT_MAPPED_BUFFER_BARRIER_BIT);
    GLsync fence = glFenceSync(GL_SYNC_GPU_COMMANDS_COMPLETE, 0);
    glMemoryBarrier(GL_CLIENT_MAPPED_BUFFER_BARRIER_BIT);
    /* expect warning gl-mapped-no-barrier GL_CLIENT_MAPPED_BUFFER_BARRIER_BIT */
    glClientWaitSync(fence, GL_SYNC_FLUSH_COMMANDS_BIT, UINT32_MAX);
    GLint buffer;
    glGetIntegeri_v(GL_SHADER_STORAGE_BUFFER_BINDING, 0, &buffer);
    glUnmapNamedBuffer((GLuint)buffer);
}

static void unsynchronized_appends(void)
{
    const GLbitfield access = GL_MAP_WRITE_BIT | GL_MAP_UNSYNCHRONIZED_BIT;
    GLuint buffer = bound_buffer();
    for (int round = 0; round < 2; round++) {
        if (round == 0 || !bug)
            glNamedBufferData(buffer, BYTES, NULL, GL_STREAM_DRAW);
        for (GLintptr offset = 0; offset < BYTES; offset += SLOT) {
            /* expect warning gl-unsynchronized-map fence */
            fill(glMapNamedBufferRange(buffer, offset, SLOT, access), SLOT, 5);
            glUnmapNamedBuffer(buffer);
            run(reader());
        }
    }
}

static void still_mapped(void)
{
    GLuint buffer = bound_buffer();
    glMapNamedBuffer(buffer, GL_READ_ONLY);
    if (!bug)
        glUnmapNamedBuffer(buffer);
    use(reader());
    /* expect error gl-use-while-mapped unmap */
    glDispatchCompute(1, 1, 1);
    glGetError();
}

static void failed_calls(void)
{
    written_buffer();
    glDispatchCompute(UINT32_MAX, 1, 1);
    if (glGetError() != GL_INVALID_VALUE)
        die(STATUS_ERROR, "an oversized dispatch was accepted");
}

static void own_fence(void)
{
    GLsync fence = glFenceSync(GL_SYNC_GPU_COMMANDS_COMPLETE, 0);
    glClientWaitSync(fence, 0, 0);
    glDeleteSync(fence);
    fence = glFenceSync(GL_SYNC_GPU_COMMANDS_COMPLETE, 0);
    /* expect warning gl-unflushed-fence GL_SYNC_FLUSH_COMMANDS_BIT */
    glClientWaitSync(fence, bug ? 0 : GL_SYNC_FLUSH_COMMANDS_BIT, 1000);
}

static void enter(EGLContext context)
{
    eglMakeCurrent(display, EGL_NO_SURFACE, EGL_NO_SURFACE, context);
}

/* Leaves the context for another, which waits for it. */
static void hand_over(EGLContext context)
{
    GLsync fence = glFenceSync(GL_SYNC_GPU_COMMANDS_COMPLETE, 0);
    enter(context);
    glWaitSync(fence, 0, GL_TIMEOUT_IGNORED);
    glDeleteSync(fence);
}

static void contexts(void)
{
    GLuint buffer = bound_buffer();
    glFinish();
    EGLContext second = open_context(main_context);
    EGLContext third = open_context(main_context);
    glNamedBufferSubData(buffer, 0, BYTES, scratch);
    hand_over(second);
    hand_over(main_context);
    if (!bug)
        glBindBufferBase(GL_SHADER_STORAGE_BUFFER, 0, buffer);
    use(reader());
    /* expect warning gl-context-no-rebind bind it again */
    glDispatchCompute(1, 1, 1);

    buffer = written_buffer();
    hand_over(second);
    barrier_if_fixed(GL_BUFFER_UPDATE_BARRIER_BIT);
    /* expect warning gl-wait-without-barrier GL_BUFFER_UPDATE_BARRIER_BIT */
    glGetNamedBufferSubData(buffer, 0, 4, scratch);

    GLuint texture = make_state_texture();
    EGLSync fence = eglCreateSync(display, EGL_SYNC_FENCE, NULL);
    enter(third);
    if (!bug)
        eglClientWaitSync(display, fence, 0, EGL_FOREVER);
    glBindTexture(GL_TEXTURE_2D, texture);
    /* expect error gl-context-no-fence glWaitSync */
    glGetTexImage(GL_TEXTURE_2D, 0, GL_RED_INTEGER, GL_UNSIGNED_INT, scratch);
    enter(main_context);
}

static void unrelated_contexts(void)
{
    GLuint buffer = written_buffer();
    open_context(EGL_NO_CONTEXT);
    while (make_buffer(16, NULL) < buffer) {
    }
    glGetNamedBufferSubData(buffer, 0, 4, scratch);
    enter(main_context);
}

int main(int argc, char **argv)
{
    static void (*const scenes[])(void) = {
        flushes,      streams,   results,  unsynchronized_appends, still_mapped,
        failed_calls, own_fence, contexts, unrelated_contexts,     NULL,
    };
    return run_scenes(argc, argv, scenes);
}
