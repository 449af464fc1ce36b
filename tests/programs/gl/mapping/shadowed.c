/* Uses of a write-only persistent mapping that could go wrong if the program has a shadow of it. */
#include <fcntl.h>
#include <unistd.h>

#include "mapped.h"

enum { PAGE_WORDS = 1024, PAGES = SIZE / sizeof(GLuint) / PAGE_WORDS };

/* Under tests/layers/failing.c, moves its count on to where the test has put the fault. */
static void allow_fault(void)
{
    const long count = 1000000000;
    int file = open("requests", O_WRONLY);
    if (file < 0)
        return;
    EXPECT(write(file, &count, sizeof count) == sizeof count);
    close(file);
}

static GLuint *map_and_allow_fault(void)
{
    GLuint *words = map_source(coherent, coherent);
    allow_fault();
    return words;
}

static void poll_for_gpu(void)
{
    GLsync fence = glFenceSync(GL_SYNC_GPU_COMMANDS_COMPLETE, 0);
    glFlush();
    for (GLint status = 0; status != GL_SIGNALED; usleep(100))
        glGetSynciv(fence, GL_SYNC_STATUS, 1, NULL, &status);
    glDeleteSync(fence);
}

static void step(void)
{
    glUseProgram(step_program());
    bind_row(0, source, 0);
    glDispatchCompute(GROUPS, 1, 1);
    glMemoryBarrier(GL_SHADER_STORAGE_BARRIER_BIT | GL_BUFFER_UPDATE_BARRIER_BIT);
}

/* The host puts back what the device has changed, and leaves the next word to it. */
static void restore_after(void (*wait)(void))
{
    GLuint *words = map_and_allow_fault();
    words[0] = 7;
    step();
    wait();
    words[0] = 7;
    EXPECT(device_sees(0, 0) == 7 && device_sees(0, 1) == WIDTH);
}

static void restored_after_wait(void)
{
    restore_after(wait_for_gpu);
}

static void restored_after_polling(void)
{
    restore_after(poll_for_gpu);
}

static void leave_waiting_to_gpusync(void)
{
}

/* Valid only under GPUSYNC_SYNC. */
static void restored_without_wait(void)
{
    restore_after(leave_waiting_to_gpusync);
}

/* The recorder allocates as it lists these pages, after the kernel has forgotten them. */
static void scattered(void)
{
    GLuint *words = map_source(coherent, coherent);
    glUseProgram(copy_program());
    bind_row(1, make_buffer(ROW_BYTES, NULL), 0);
    glDispatchCompute(GROUPS, 1, 1); /* so that the next is the only call, with no lookup */
    glMemoryBarrier(GL_SHADER_STORAGE_BARRIER_BIT);
    wait_for_gpu();
    for (size_t page = 0; page < PAGES; page += 2)
        words[page * PAGE_WORDS] = 1;
    allow_fault();
    glDispatchCompute(GROUPS, 1, 1);
    static GLuint seen[PAGES][PAGE_WORDS];
    read_buffer(source, SIZE, seen);
    for (size_t page = 0; page < PAGES; page += 2)
        EXPECT(seen[page][0] == 1);
}

static void remap_after(void (*unmap)(void))
{
    map_and_allow_fault()[0] = 1;
    step();
    unmap();
    GLuint *words = map_buffer(GL_SHADER_STORAGE_BUFFER, SIZE, GL_MAP_WRITE_BIT);
    void *asked = NULL;
    glGetBufferPointerv(GL_SHADER_STORAGE_BUFFER, GL_BUFFER_MAP_POINTER, &asked);
    EXPECT(asked == words);
    words[1] = 2;
    glUnmapBuffer(GL_SHADER_STORAGE_BUFFER);
    EXPECT(device_sees(0, 0) == 1 + WIDTH && device_sees(0, 1) == 2);
    glBindBufferBase(GL_SHADER_STORAGE_BUFFER, 0, 0);
    glDeleteBuffers(1, &source);
    glFinish();
}

static void unmap_by_target(void)
{
    glUnmapBuffer(GL_SHADER_STORAGE_BUFFER);
}

static void unmap_by_extension(void)
{
    glUnmapNamedBufferEXT(source);
}

static void remapped(void)
{
    remap_after(unmap_by_target);
}

static void remapped_by_extension(void)
{
    remap_after(unmap_by_extension);
}

/* Only an asynchronous driver still has the command to run when the buffer is mapped. */
static void mapped_while_written(void)
{
    map_source(coherent, coherent);
    glUnmapBuffer(GL_SHADER_STORAGE_BUFFER);
    step();
    GLuint *words =
        map_buffer(GL_SHADER_STORAGE_BUFFER, SIZE, coherent | GL_MAP_UNSYNCHRONIZED_BIT);
    wait_for_gpu();
    words[WIDTH] = 5;
    EXPECT(device_sees(0, 0) == WIDTH && device_sees(1, 0) == 5);
}

/* Each fragment makes the second word from the first. */
static void draw_with(void (*draw)(void))
{
    GLuint *words = map_source(coherent, coherent);
    prepare_drawing();
    glViewport(0, 0, 4, 4);
    GLuint program = glCreateProgram();
    attach_shader(program, GL_FRAGMENT_SHADER,
                  "layout(std430, binding = 0) buffer Words { uint words[]; };\n"
                  "void main() { words[1] = words[0] + 1u; }\n");
    glUseProgram(link_program(program));
    glNewList(1, GL_COMPILE);
    glRectf(-1, -1, 1, 1);
    glEndList();
    words[0] = 40;
    draw();
    glDisable(GL_DITHER); /* a change of state makes the driver draw what it has gathered */
    glMemoryBarrier(GL_SHADER_STORAGE_BARRIER_BIT);
    wait_for_gpu();
    words[2] = 3;
    EXPECT(device_sees(0, 1) == 41 && device_sees(0, 2) == 3);
}

static void draw_rectangle(void)
{
    glRectf(-1, -1, 1, 1);
}

static void draw_list(void)
{
    glCallList(1);
}

static void rectangle(void)
{
    draw_with(draw_rectangle);
}

static void display_list(void)
{
    draw_with(draw_list);
}

static void pixel_map(void)
{
    GLuint *words = map_source(coherent, coherent);
    glBindBuffer(GL_PIXEL_UNPACK_BUFFER, source);
    glBindBuffer(GL_PIXEL_PACK_BUFFER, source);
    words[0] = UINT32_MAX;
    glPixelMapuiv(GL_PIXEL_MAP_R_TO_R, 1, NULL);
    glGetPixelMapfv(GL_PIXEL_MAP_R_TO_R, (GLfloat *)sizeof *words);
    wait_for_gpu();
    words[2] = 3;
    EXPECT(device_sees(0, 1) == 0x3f800000); /* 1.0 */
}

static void texture_buffer(void)
{
    GLuint *words = map_and_allow_fault();
    GLuint texture;
    glCreateTextures(GL_TEXTURE_BUFFER, 1, &texture);
    glTextureBufferRange(texture, GL_R32UI, source, ROW_BYTES, ROW_BYTES);
    glBindImageTexture(0, texture, 0, GL_FALSE, 0, GL_READ_WRITE, GL_R32UI);
    glUseProgram(compute_program("layout(local_size_x = 1) in;\n"
                                 "layout(r32ui, binding = 0) uniform uimageBuffer row;\n"
                                 "void main() { imageStore(row, 1, imageLoad(row, 0) + 1u); }\n"));
    words[WIDTH] = 40;
    glDispatchCompute(1, 1, 1);
    glMemoryBarrier(GL_SHADER_STORAGE_BARRIER_BIT);
    wait_for_gpu();
    words[0] = 3;
    EXPECT(device_sees(1, 1) == 41 && device_sees(0, 0) == 3);
}

/* Needs tests/layers/foreign_gl.c, which has this function. */
static void unknown_function(void)
{
    void (*copy_word)(GLuint buffer, GLintptr from, GLintptr to) =
        (__typeof__(copy_word))eglGetProcAddress("glCopyWordFOREIGN");
    GLuint *words = map_source(coherent, coherent);
    words[0] = 40;
    copy_word(source, 0, sizeof *words);
    wait_for_gpu();
    words[2] = 3;
    EXPECT(device_sees(0, 1) == 40);
}

int main(int argc, char **argv)
{
    static const struct scene scenes[] = {
        {"restored_after_wait", restored_after_wait, CORE},
        {"restored_after_polling", restored_after_polling, CORE},
        {"restored_without_wait", restored_without_wait, CORE},
        {"scattered", scattered, CORE},
        {"remapped", remapped, CORE},
        {"remapped_by_extension", remapped_by_extension, COMPATIBILITY},
        {"mapped_while_written", mapped_while_written, CORE},
        {"rectangle", rectangle, COMPATIBILITY},
        {"display_list", display_list, COMPATIBILITY},
        {"pixel_map", pixel_map, COMPATIBILITY},
        {"texture_buffer", texture_buffer, CORE},
        {"unknown_function", unknown_function, CORE},
    };
    return play(argc, argv, scenes, COUNT_OF(scenes));
}
