/* A shader writes the even words of a persistent mapping, and the host the odd ones: 32 of
 * them, one in each round through read(). The program has a SIGSEGV handler of its own. */
#include "tests/cases/gl/harness.h"

#include <setjmp.h>
#include <signal.h>
#include <sys/mman.h>
#include <unistd.h>

enum { PAIRS = 1 << 17, WORDS = 2 * PAIRS, BYTES = 4 * WORDS };

static const char add_source[] = "layout(local_size_x = 64) in;\n"
                                 "layout(std430, binding = 0) buffer Pairs { uvec2 pairs[]; };\n"
                                 "void main() {\n"
                                 "    uint i = gl_GlobalInvocationID.x;\n"
                                 "    pairs[i].x += pairs[i].y + 1u;\n"
                                 "}\n";

static GLuint model[WORDS];
static sigjmp_buf recovery;

static GLuint expected(size_t k)
{
    return model[k];
}

static void recover(int number)
{
    siglongjmp(recovery, number);
}

static void fault_on_purpose(void)
{
    volatile char *page = mmap(NULL, 1, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (sigsetjmp(recovery, 1) == 0) {
        *page = 1;
        die(STATUS_ERROR, "there was no fault");
    }
}

static void store_through_pipe(GLuint *word, GLuint value)
{
    int ends[2];
    if (pipe(ends) != 0 || write(ends[1], &value, 4) != 4 || read(ends[0], word, 4) != 4)
        die(STATUS_ERROR, "read() into the mapping failed");
    close(ends[0]);
    close(ends[1]);
}

int main(int argc, char **argv)
{
    const GLbitfield access =
        GL_MAP_READ_BIT | GL_MAP_WRITE_BIT | GL_MAP_PERSISTENT_BIT | GL_MAP_COHERENT_BIT;
    start_clean(argc, argv, DESKTOP_GL);
    sigaction(SIGSEGV, &(struct sigaction){.sa_handler = recover}, NULL);
    glUseProgram(compute_program(add_source));
    make_storage_buffer(BYTES, model, access);
    GLuint *words = map_buffer(GL_SHADER_STORAGE_BUFFER, BYTES, access);

    for (GLuint round = 0; round <= 8; round++) {
        for (GLuint n = 0; n < 4 && round > 0; n++) {
            size_t k = (round * 4 + n) * 7919 % PAIRS * 2 + 1;
            model[k] = round;
            if (n == 0)
                store_through_pipe(&words[k], round);
            else
                words[k] = round;
        }
        glDispatchCompute(PAIRS / 64, 1, 1);
        glMemoryBarrier(GL_ALL_BARRIER_BITS);
        fault_on_purpose();
        wait_for_gpu();
        for (size_t k = 0; k < WORDS; k += 2)
            model[k] += model[k + 1] + 1;
    }
    return finish(words, WORDS, expected);
}
