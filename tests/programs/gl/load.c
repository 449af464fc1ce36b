/* See load.h. Each thread has a context of its own. */
#include "tests/programs/load.h"
#include "tests/cases/gl/harness.h"

#define CALL(function, ...) (function(__VA_ARGS__), COUNT_RETURN(loader, #function))

static const char source[] = "layout(local_size_x = 64) in;\n"
                             "layout(location = 0) uniform uint amount;\n"
                             "layout(std430, binding = 0) buffer Data { uint data[]; };\n"
                             "void main() { data[gl_GlobalInvocationID.x] += amount; }\n";

static void run_round(struct loader *loader, uint64_t round)
{
    const GLenum target = GL_SHADER_STORAGE_BUFFER;
    CALL(glBufferSubData, target, 0, (GLsizeiptr)prepare_upload(loader, round), loader->data);
    fill_with_noise(loader, map_buffer(target, SMALL_SIZE / 2, GL_MAP_WRITE_BIT), SMALL_SIZE / 2);
    CALL(glUnmapBuffer, target);
    for (GLuint i = 0; i < CHEAP_CALLS; i++)
        CALL(glUniform1ui, 0, (GLuint)round + i);
    CALL(glDispatchCompute, SMALL_SIZE / sizeof(GLuint) / 64, 1, 1);
    CALL(glMemoryBarrier, GL_ALL_BARRIER_BITS);
    CALL(glGetBufferSubData, target, 0, SMALL_SIZE, loader->data);
    add_readback(loader);
}

static void *load(void *loader)
{
    open_context(EGL_NO_CONTEXT);
    glUseProgram(compute_program(source));
    glBindBufferBase(GL_SHADER_STORAGE_BUFFER, 0, make_buffer(large_size, NULL));
    for (uint64_t round = 0; round < rounds; round++)
        run_round(loader, round);
    check_gl_error();
    eglMakeCurrent(display, EGL_NO_SURFACE, EGL_NO_SURFACE, EGL_NO_CONTEXT);
    return NULL;
}

int main(int argc, char **argv)
{
    open_display();
    return run_load(argc, argv, load);
}
