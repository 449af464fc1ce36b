/* Mapped buffers in every form. Each scene copies a row of the mapped buffer with a shader. */
#include <setjmp.h>
#include <signal.h>
#include <sys/mman.h>
#include <unistd.h>

#include "mapped.h"

static void plain(void)
{
    map_source(GL_MAP_WRITE_BIT | GL_MAP_READ_BIT, GL_MAP_WRITE_BIT)[LAST_ROW * WIDTH + 1] = 5;
    glUnmapBuffer(GL_SHADER_STORAGE_BUFFER);
    GLuint *words = glMapBuffer(GL_SHADER_STORAGE_BUFFER, GL_READ_WRITE);
    words[LAST_ROW * WIDTH + 1] *= 3;
    glUnmapBuffer(GL_SHADER_STORAGE_BUFFER);
    EXPECT(device_sees(LAST_ROW, 1) == 15);
}

static void explicit_flush(void)
{
    map_source(GL_MAP_WRITE_BIT, GL_MAP_WRITE_BIT);
    glUnmapBuffer(GL_SHADER_STORAGE_BUFFER);
    GLuint *words = glMapBufferRange(GL_SHADER_STORAGE_BUFFER, 2L * ROW_BYTES, ROW_BYTES,
                                     GL_MAP_WRITE_BIT | GL_MAP_FLUSH_EXPLICIT_BIT);
    words[9] = 99;
    glFlushMappedBufferRange(GL_SHADER_STORAGE_BUFFER, 9 * sizeof *words, sizeof *words);
    glUnmapBuffer(GL_SHADER_STORAGE_BUFFER);
    EXPECT(device_sees(2, 9) == 99);
}

static void unsynchronized(void)
{
    map_source(GL_MAP_WRITE_BIT, GL_MAP_WRITE_BIT | GL_MAP_UNSYNCHRONIZED_BIT)[3] = 33;
    glUnmapBuffer(GL_SHADER_STORAGE_BUFFER);
    EXPECT(device_sees(0, 3) == 33);
}

/* The zeros are written over zeros here, but over the fill in a replay. */
static void fresh_storage(void)
{
    source = make_storage_buffer(SIZE, NULL, GL_MAP_WRITE_BIT);
    GLuint *words =
        map_buffer(GL_SHADER_STORAGE_BUFFER, SIZE, GL_MAP_WRITE_BIT | GL_MAP_INVALIDATE_BUFFER_BIT);
    memset(words, 0, ROW_BYTES);
    words[7] = 70;
    glUnmapBuffer(GL_SHADER_STORAGE_BUFFER);
    EXPECT(device_sees(0, 7) == 70);
}

static void persistent_coherent(void)
{
    GLuint *words = map_source(coherent, coherent);
    for (GLuint round = 1; round <= 3; round++) {
        words[LAST_ROW * WIDTH] = round;
        words[0] = 10 * round;
        EXPECT(device_sees(LAST_ROW, 0) == round && device_sees(0, 0) == 10 * round);
        wait_for_gpu();
    }
}

static void persistent_flushed(void)
{
    const GLbitfield access = GL_MAP_WRITE_BIT | GL_MAP_PERSISTENT_BIT;
    map_source(access, access | GL_MAP_FLUSH_EXPLICIT_BIT)[WIDTH] = 8;
    glFlushMappedBufferRange(GL_SHADER_STORAGE_BUFFER, ROW_BYTES, sizeof(GLuint));
    EXPECT(device_sees(1, 0) == 8);
}

/* The host and the device take turns at one row, and the host polls for the device. */
static void persistent_both_ways(void)
{
    volatile GLuint *words = map_source(coherent | GL_MAP_READ_BIT, coherent | GL_MAP_READ_BIT);
    glUseProgram(step_program());
    bind_row(0, source, 0);
    for (GLuint round = 1; round <= 3; round++) {
        words[0] += 1;
        glDispatchCompute(GROUPS, 1, 1);
        glMemoryBarrier(GL_SHADER_STORAGE_BARRIER_BIT);
        GLsync fence = glFenceSync(GL_SYNC_GPU_COMMANDS_COMPLETE, 0);
        glFlush();
        for (GLint status = 0; status != GL_SIGNALED; usleep(100))
            glGetSynciv(fence, GL_SYNC_STATUS, 1, NULL, &status);
        glDeleteSync(fence);
        EXPECT(words[0] == round * (WIDTH + 1) && words[1] == round * WIDTH);
    }
}

/* The host writes beside the device, within the range that both dispatches may write. */
static void persistent_side_by_side(void)
{
    GLuint *words = map_source(coherent | GL_MAP_READ_BIT, coherent | GL_MAP_READ_BIT);
    glUseProgram(step_program());
    for (GLuint round = 1; round <= 20; round++) {
        words[WIDTH + round] = round;
        glDispatchCompute(GROUPS, 1, 1);
        glMemoryBarrier(GL_SHADER_STORAGE_BARRIER_BIT);
    }
    wait_for_gpu();
    EXPECT(words[0] == 20 * WIDTH && device_sees(1, 20) == 20);
}

/* The same, after the last command that may write there and before the wait for it. */
static void write_beside_running_command(GLbitfield access)
{
    const GLuint negative_zero = 1U << 31;
    GLuint *words = map_source(access, access);
    words[WIDTH + 4] = 0;
    glUseProgram(step_program());
    glDispatchCompute(GROUPS, 1, 1);
    glMemoryBarrier(GL_SHADER_STORAGE_BARRIER_BIT);
    words[WIDTH + 3] = 33;
    words[WIDTH + 4] = negative_zero;
    wait_for_gpu();
    EXPECT(device_sees(0, 0) == WIDTH && device_sees(1, 3) == 33);
    EXPECT(device_sees(1, 4) == negative_zero);
}

static void persistent_before_wait(void)
{
    write_beside_running_command(coherent | GL_MAP_READ_BIT);
}

static void write_only_before_wait(void)
{
    write_beside_running_command(coherent);
}

/* Here a call reads the result, and no shader. */
static void write_only_one_dispatch(void)
{
    GLuint *words = map_source(coherent, coherent);
    glUseProgram(step_program());
    glDispatchCompute(GROUPS, 1, 1);
    words[WIDTH + 3] = 33;
    wait_for_gpu();
    EXPECT(buffer_word(source, WIDTH + 3) == 33 && buffer_word(source, 0) == WIDTH);
}

/* The host writes what it wrote before, over what the device has made of it since. */
static void write_only_same_value(void)
{
    GLuint *words = map_source(coherent, coherent);
    GLuint program = step_program();
    for (GLuint round = 1; round <= 3; round++) {
        words[0] = 7;
        glUseProgram(program);
        bind_row(0, source, 0);
        glDispatchCompute(GROUPS, 1, 1);
        glMemoryBarrier(GL_SHADER_STORAGE_BARRIER_BIT);
        EXPECT(device_sees(0, 0) == 7 + WIDTH && device_sees(0, 1) == round * WIDTH);
        wait_for_gpu();
    }
}

static void write_only_read_by_calls(void)
{
    map_source(coherent, coherent);
    glUnmapBuffer(GL_SHADER_STORAGE_BUFFER);
    GLuint *words = glMapBufferRange(GL_SHADER_STORAGE_BUFFER, 68, SIZE - 68, coherent);
    void *asked = NULL;
    glGetBufferPointerv(GL_SHADER_STORAGE_BUFFER, GL_BUFFER_MAP_POINTER, &asked);
    EXPECT(asked == words && (uintptr_t)words % 64 == 4);
    words[0] = 1;
    EXPECT(buffer_word(source, 17) == 1);
    words[SIZE / sizeof *words - 18] = 2;
    glUnmapNamedBuffer(source);
    EXPECT(device_sees(LAST_ROW, WIDTH - 1) == 2);
}

static void descriptors_closed(void)
{
    GLuint *words = map_source(coherent, coherent);
    words[1] = 11;
    for (int descriptor = 800; descriptor < 1000; descriptor++)
        close(descriptor);
    EXPECT(device_sees(0, 1) == 11);
    words[WIDTH] = 12;
    EXPECT(device_sees(1, 0) == 12);
}

static void system_call(void)
{
    const GLuint value = 1234;
    int ends[2];
    GLuint *words = map_source(coherent, coherent);
    EXPECT(device_sees(5, 0) == 0);
    wait_for_gpu();
    EXPECT(pipe(ends) == 0 && write(ends[1], &value, sizeof value) == sizeof value);
    EXPECT(read(ends[0], &words[5L * WIDTH], sizeof value) == sizeof value);
    EXPECT(device_sees(5, 0) == value);
}

static sigjmp_buf recovery;
static volatile sig_atomic_t faults;

static void recover(int signal)
{
    (void)signal;
    faults++;
    siglongjmp(recovery, 1);
}

static void own_fault_handler(void)
{
    signal(SIGSEGV, recover);
    map_source(coherent, coherent)[2] = 22;
    volatile char *forbidden = mmap(NULL, 1, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (!sigsetjmp(recovery, 1))
        *forbidden = 1;
    EXPECT(faults == 1 && device_sees(0, 2) == 22);
}

static void deleted_while_mapped(void)
{
    for (GLuint round = 1; round <= 2; round++) {
        map_source(coherent, coherent)[0] = round;
        EXPECT(device_sees(0, 0) == round);
        glBindBufferBase(GL_SHADER_STORAGE_BUFFER, 0, 0);
        glDeleteBuffers(1, &source);
    }
}

int main(int argc, char **argv)
{
    static const struct scene scenes[] = {
        {"plain", plain, CORE},
        {"explicit_flush", explicit_flush, CORE},
        {"unsynchronized", unsynchronized, CORE},
        {"fresh_storage", fresh_storage, CORE},
        {"persistent_coherent", persistent_coherent, CORE},
        {"persistent_flushed", persistent_flushed, CORE},
        {"persistent_both_ways", persistent_both_ways, CORE},
        {"persistent_side_by_side", persistent_side_by_side, CORE},
        {"persistent_before_wait", persistent_before_wait, CORE},
        {"write_only_before_wait", write_only_before_wait, CORE},
        {"write_only_one_dispatch", write_only_one_dispatch, CORE},
        {"write_only_same_value", write_only_same_value, CORE},
        {"write_only_read_by_calls", write_only_read_by_calls, CORE},
        {"descriptors_closed", descriptors_closed, CORE},
        {"system_call", system_call, CORE},
        {"own_fault_handler", own_fault_handler, CORE},
        {"deleted_while_mapped", deleted_while_mapped, CORE},
    };
    return play(argc, argv, scenes, COUNT_OF(scenes));
}
