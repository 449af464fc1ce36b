/* Busy surroundings for a pending read. `trapped_memory SCENE bug` also touches the target before
 * the wait, on the line marked with the scene's name. */
#include "tests/cases/cl/harness.h"

#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

struct neighbourhood {
    volatile cl_uint before;
    cl_uint target[COUNT];
    char after[16];
};

static _Alignas(4096) struct neighbourhood shared;
static bool fixed;
static cl_command_queue queue;
static cl_mem data;
static volatile cl_uint sink;
static sigjmp_buf recovery;
static struct sigaction earlier_action;

static void insist(bool condition, const char *what)
{
    if (!condition) {
        perror(what);
        exit(EXIT_BROKEN);
    }
}

static void begin_read(cl_uint *target)
{
    CHECK(clEnqueueReadBuffer(queue, data, CL_FALSE, 0, BYTES, target, 0, NULL, NULL));
    CHECK(clFlush(queue));
}

static void end_read(const cl_uint *target)
{
    CHECK(clFinish(queue));
    expect_ramp("data", target, 0);
}

static void use_neighbours(struct neighbourhood *place)
{
    int ends[2];
    for (int i = 0; i < 100; i++)
        place->before++;
    insist(pipe(ends) == 0 && write(ends[1], "next", 5) == 5, "pipe");
    insist(read(ends[0], place->after, 5) == 5 && strlen(place->after) == 4, "read");
    insist(close(-1) == -1, "close");
}

/* The driver has long finished when the host looks, so only luck is at work. */
static void neighbours(void)
{
    begin_read(shared.target);
    use_neighbours(&shared);
    usleep(50000);
    if (!fixed)
        sink = shared.target[5]; /* neighbours */
    end_read(shared.target);
}

static void stack(void)
{
    struct neighbourhood local = {0};
    begin_read(local.target);
    use_neighbours(&local);
    if (!fixed)
        sink = local.target[5]; /* stack */
    end_read(local.target);
}

static void *thread_body(void *unused)
{
    stack();
    return unused;
}

static void thread(void)
{
    pthread_t id;
    insist(pthread_create(&id, NULL, thread_body, NULL) == 0, "pthread_create");
    pthread_join(id, NULL);
}

static void library(void)
{
    static cl_uint copy[COUNT];
    volatile size_t size = BYTES;
    cl_uint *target = malloc(BYTES);
    begin_read(target);
    free(strdup("the heap is in use"));
    if (!fixed)
        memcpy(copy, target, size); /* library */
    sink = copy[sink % COUNT];
    end_read(target);
    free(target);
}

static void busy(void)
{
    static _Alignas(4096) struct neighbourhood place;
    begin_read(place.target);
    for (int i = 0; i < 10000000; i++)
        place.before++;
    if (!fixed)
        sink = place.target[COUNT - 1]; /* busy */
    end_read(place.target);
}

static void recover(int number)
{
    siglongjmp(recovery, number);
}

static void count_signal(int number)
{
    shared.before += write(STDERR_FILENO, "", 0) + number;
}

static void fault(void)
{
    *(volatile char *)mmap(NULL, 1, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) = 1;
}

static void handlers(void)
{
    begin_read(shared.target);
    struct sigaction counting = {.sa_handler = count_signal};
    sigfillset(&counting.sa_mask);
    sigaction(SIGALRM, &counting, NULL);
    sigaction(SIGSEGV, &(struct sigaction){.sa_handler = recover}, NULL);
    for (int round = 0; round < 2; round++) {
        CHECK(clFlush(queue));
        if (sigsetjmp(recovery, 0) == 0) {
            fault();
            insist(false, "there was no fault");
        }
        sigprocmask(SIG_SETMASK, &earlier_action.sa_mask, NULL);
    }
    CHECK(clFlush(queue));
    ualarm(2000, 0);
    while (shared.before != SIGALRM)
        sink = 0;
    if (!fixed)
        shared.target[COUNT - 1] = COUNT - 1; /* handlers */
    end_read(shared.target);
}

static void child(void)
{
    begin_read(shared.target);
    pid_t id = fork();
    if (id == 0)
        _exit(shared.before + shared.target[0]);
    int status;
    insist(waitpid(id, &status, 0) == id && status == 0, "the child");
    CHECK(clFlush(queue));
    if (!fixed)
        sink = shared.target[5]; /* child */
    end_read(shared.target);
}

static void pass_on(int number, siginfo_t *info, void *context)
{
    insist(write(STDOUT_FILENO, "reported\n", 9) == 9, "write");
    earlier_action.sa_sigaction(number, info, context);
}

/* A crash reporter, which takes our handler for the one before it. Must end in SIGSEGV. */
static void crash(void)
{
    signal(SIGSEGV, SIG_DFL);
    begin_read(shared.target);
    struct sigaction reporting = {.sa_sigaction = pass_on, .sa_flags = SA_SIGINFO};
    sigaction(SIGSEGV, &reporting, &earlier_action);
    CHECK(clFlush(queue));
    fault();
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*run)(void);
    } scenes[] = {{"neighbours", neighbours}, {"stack", stack}, {"thread", thread},
                  {"library", library},       {"busy", busy},   {"handlers", handlers},
                  {"child", child},           {"crash", crash}};
    fixed = start(argc - 1, argv + 1);
    queue = make_queue(IN_ORDER);
    data = make_ramp(CL_MEM_READ_WRITE, 0);
    for (size_t i = 0; i < sizeof scenes / sizeof *scenes; i++) {
        if (strcmp(argv[1], scenes[i].name) == 0) {
            scenes[i].run();
            return finish();
        }
    }
    return EXIT_BROKEN;
}
