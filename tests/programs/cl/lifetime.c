/* Makes cheap OpenCL calls around the things that can happen to a process. Each argument is a step:
 * a number makes that many calls. It prints what must not change under the shim. */
#include <CL/cl.h>
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

enum { THREADS = 4, CALLS_PER_THREAD = 20000, FIRST_FREE = 3, LAST_REUSED = 1000 };

static char **rest;

static void make_calls(long count)
{
    /* The handle is refused, and makes each call hard to compress. */
    for (unsigned long i = 0; i < (unsigned long)count; i++)
        clGetMemObjectInfo(NULL, (cl_mem_info)(i * i * 2654435761u >> 7), 0, NULL, NULL);
}

static void *thread_body(void *unused)
{
    make_calls(CALLS_PER_THREAD);
    return unused;
}

static void run_threads(void)
{
    pthread_t threads[THREADS];
    for (int i = 0; i < THREADS; i++)
        pthread_create(&threads[i], NULL, thread_body, NULL);
    for (int i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
}

static void fork_child(void)
{
    if (fork() == 0) {
        make_calls(2);
        exit(0);
    }
    printf("children: %d", wait(NULL) > 0);
    printf(" then %d\n", wait(NULL));
}

static void exec_rest(void)
{
    execv("/proc/self/exe", rest);
}

static void fail_exec(void)
{
    execl("/nonexistent", "nonexistent", NULL);
    printf("exec: %d\n", errno);
}

static void exit_at_once(void)
{
    _exit(0);
}

static void be_killed(void)
{
    raise(SIGKILL);
}

static void leave_main_thread(void)
{
    pthread_exit(NULL);
}

static void make_one_call(void)
{
    make_calls(1);
}

static void call_at_exit(void)
{
    atexit(make_one_call);
}

static void show_errno_and_descriptor(void)
{
    errno = EDOM;
    make_calls(1);
    int error = errno;
    int next = dup(0);
    printf("errno %d, next descriptors %d and %d\n", error, next, dup(0));
}

static void reuse_descriptors(void)
{
    int file = open("own-file", O_RDWR | O_CREAT, 0600);
    for (int descriptor = FIRST_FREE; descriptor <= LAST_REUSED; descriptor++)
        dup2(file, descriptor);
}

static void close_descriptors(void)
{
    closefrom(FIRST_FREE);
}

static void rename_trace(void)
{
    if (rename("trace.gpusync", "moved") != 0)
        exit(2);
}

static void limit_file_size(void)
{
    setrlimit(RLIMIT_FSIZE, &(struct rlimit){400000, 400000});
}

static void pass_wild_pointers(void)
{
    char *page = mmap(NULL, 8192, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    mprotect(page + 4096, 4096, PROT_NONE);
    cl_int status;
    clCreateKernel(NULL, page + 4096, &status);
    printf("%d %d\n", status,
           clEnqueueWriteBuffer(NULL, NULL, CL_TRUE, 0, 1 << 30, page, 0, NULL, NULL));
    printf("%d\n", clEnqueueBarrierWithWaitList(NULL, 1000, (const cl_event *)page, NULL));
}

static void change_directory(void)
{
    if (mkdir("elsewhere", 0700) != 0 || chdir("elsewhere") != 0)
        exit(2);
}

/* The child goes on only once its parent has gone. */
static void become_daemon(void)
{
    pid_t parent = getpid();
    if (daemon(1, 1) != 0)
        exit(2);
    while (kill(parent, 0) == 0)
        usleep(1000);
}

/* Makes no call until its input ends. */
static void pause_for_input(void)
{
    puts("paused");
    while (getchar() != EOF)
        continue;
}

static void crash(void)
{
    setrlimit(RLIMIT_CORE, &(struct rlimit){0});
    abort();
}

static const struct {
    const char *name;
    void (*run)(void);
} steps[] = {
    {"threads", run_threads},
    {"fork", fork_child},
    {"exec", exec_rest},
    {"bad-exec", fail_exec},
    {"_exit", exit_at_once},
    {"kill", be_killed},
    {"leave", leave_main_thread},
    {"atexit", call_at_exit},
    {"errno", show_errno_and_descriptor},
    {"reuse", reuse_descriptors},
    {"limit", limit_file_size},
    {"wild", pass_wild_pointers},
    {"chdir", change_directory},
    {"close", close_descriptors},
    {"rename", rename_trace},
    {"daemon", become_daemon},
    {"pause", pause_for_input},
    {"crash", crash},
};

int main(int argc, char **argv)
{
    (void)argc;
    setvbuf(stdout, NULL, _IONBF, 0);
    for (rest = argv + 1; *rest; rest++) {
        make_calls(strtol(*rest, NULL, 10));
        for (size_t i = 0; i < sizeof steps / sizeof *steps; i++) {
            if (strcmp(*rest, steps[i].name) == 0)
                steps[i].run();
        }
    }
    return 0;
}
