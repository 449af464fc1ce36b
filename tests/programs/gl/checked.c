/* Does what its arguments say, in order, to show the live checker from the program's side. Each
 * fault is a pair of dispatches that write one buffer with no barrier between them. */
#include "tests/cases/gl/harness.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

static volatile sig_atomic_t children_ended;
static int kept_pipe[2];

static void use_new_buffer(const char *label)
{
    GLuint buffer;
    glGenBuffers(1, &buffer);
    glBindBufferBase(GL_SHADER_STORAGE_BUFFER, 0, buffer);
    glBufferData(GL_SHADER_STORAGE_BUFFER, sizeof(GLuint), &(GLuint){0}, GL_DYNAMIC_COPY);
    glObjectLabel(GL_BUFFER, buffer, -1, label);
}

static void fault(const char *label)
{
    static char last[64];
    if (strcmp(label, last) != 0 || !*label)
        use_new_buffer(label);
    (void)snprintf(last, sizeof last, "%s", label);
    glDispatchCompute(1, 1, 1); /* the write */
    glDispatchCompute(1, 1, 1); /* the fault */
    glMemoryBarrier(GL_SHADER_STORAGE_BARRIER_BIT);
    puts("passed the fault");
}

static void other_fault(void)
{
    use_new_buffer("other");
    for (int i = 0; i < 2; i++)
        glDispatchCompute(1, 1, 1); /* the other fault */
}

static void count_child(int number)
{
    (void)number;
    children_ended++;
}

static void watch_process(void)
{
    sigaction(SIGCHLD, &(struct sigaction){.sa_handler = count_child}, NULL);
    if (pipe2(kept_pipe, O_NONBLOCK) != 0)
        die(STATUS_ERROR, "cannot make a pipe");
}

static void expect_no_other_process(void)
{
    char byte;
    close(kept_pipe[1]);
    if (read(kept_pipe[0], &byte, 1) != 0)
        die(STATUS_WRONG, "another process holds our pipe");
    if (waitpid(-1, NULL, WNOHANG) != -1 || errno != ECHILD || children_ended)
        die(STATUS_WRONG, "we have a child");
}

/* As a daemon might: every socket that is not its own becomes a file. */
static void replace_sockets(const char *path)
{
    int file = open(path, O_WRONLY | O_CREAT, 0600);
    for (int descriptor = 3; descriptor < 2048; descriptor++) {
        struct stat status;
        if (fstat(descriptor, &status) == 0 && S_ISSOCK(status.st_mode))
            dup2(file, descriptor);
    }
}

static void obey(char *word)
{
    char *value = strchrnul(word, '=');
    if (*value)
        *value++ = '\0';
    if (strcmp(word, "fault") == 0)
        fault(value);
    else if (strcmp(word, "other-fault") == 0)
        other_fault();
    else if (strcmp(word, "adopt-orphans") == 0)
        prctl(PR_SET_CHILD_SUBREAPER, 1);
    else if (strcmp(word, "watch") == 0)
        watch_process();
    else if (strcmp(word, "expect-alone") == 0)
        expect_no_other_process();
    else if (strcmp(word, "replace-sockets") == 0)
        replace_sockets(value);
    else
        die(STATUS_ERROR, "unknown argument");
}

int main(int argc, char **argv)
{
    setvbuf(stdout, NULL, _IONBF, 0);
    open_display();
    open_context(EGL_NO_CONTEXT);
    glUseProgram(compute_program("layout(local_size_x = 1) in;\n"
                                 "layout(std430, binding = 0) buffer Tally { uint tally; };\n"
                                 "void main() { tally++; }\n"));
    for (int i = 1; i < argc; i++)
        obey(argv[i]);
    glFinish();
    return STATUS_RIGHT;
}
