/* Calls on small stacks, and calls that signals interrupt. */
#include <pthread.h>
#include <semaphore.h>
#include <setjmp.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdint.h>
#include <sys/mman.h>
#include <sys/time.h>
#include <ucontext.h>
#include <unistd.h>

#include "tests/programs/cl/scenario.h"

enum { UPLOAD_SIZE = 32 << 20, GUARD_SIZE = 64 << 10, PAINT = 0xa5, SIGNALS = 2000 };
enum { COLLECTIONS = 60 };

static cl_mem buffers[2];
static cl_kernel copy;
static cl_command_queue other_queue;
static float *numbers;

static void prepare_race(void)
{
    other_queue = make_queue(IN_ORDER);
    copy = stock_kernel("copy");
    buffers[0] = make_ramp(CL_MEM_READ_WRITE, 0);
    buffers[1] = make_ramp(CL_MEM_READ_WRITE, 0);
}

static void race(void)
{
    set_copy(copy, buffers[0], buffers[1], FAST);
    launch(queue, copy, COUNT, NULL, NULL);
    set_copy(copy, buffers[1], buffers[0], FAST);
    launch(other_queue, copy, COUNT, NULL, NULL);
}

static void refused_call(void)
{
    clRetainMemObject(NULL);
}

static void upload(void)
{
    cl_mem large = make_buffer(CL_MEM_READ_WRITE, UPLOAD_SIZE, NULL);
    CHECK(clEnqueueWriteBuffer(queue, large, CL_TRUE, 0, UPLOAD_SIZE, numbers, 0, NULL, NULL));
}

static void set_arguments(void)
{
    for (int i = 0; i < 300000; i++)
        set_mem(copy, 0, buffers[0]);
}

/* Runs a coroutine above a guard, and prints how much of its stack it used. */
static void measure(void (*body)(void), size_t size)
{
    unsigned char *stack = mmap(NULL, GUARD_SIZE + size, 0, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    stack += GUARD_SIZE;
    CHECK(mprotect(stack, size, PROT_READ | PROT_WRITE));
    memset(stack, PAINT, size);
    ucontext_t caller;
    ucontext_t coroutine;
    getcontext(&coroutine);
    coroutine.uc_stack = (stack_t){.ss_sp = stack, .ss_size = size};
    coroutine.uc_link = &caller;
    makecontext(&coroutine, body, 0);
    swapcontext(&caller, &coroutine);
    size_t unused = 0;
    while (stack[unused] == PAINT)
        unused++;
    printf("%zu\n", size - unused);
}

static void small_stack(void)
{
    numbers = malloc(UPLOAD_SIZE);
    for (uint32_t i = 0; i < UPLOAD_SIZE / sizeof *numbers; i++)
        numbers[i] = (float)((i * i * 2654435761u >> 9) % 1000);
    prepare_race();
    measure(upload, 16 << 10);
    measure(set_arguments, 16 << 10);
    measure(race, 1 << 20);
}

static sigjmp_buf way_out;
static ucontext_t other_way_out;
static cl_event never_set;
static volatile sig_atomic_t has_left;

/* Sends the signal once the thread sleeps, which it does only inside the driver's wait. */
static void *interrupt_wait(void *waiter)
{
    char path[64];
    snprintf(path, sizeof path, "/proc/self/task/%d/stat", getpid());
    for (int asleep = 0; asleep < 20; usleep(1000)) {
        char state = 0;
        FILE *file = fopen(path, "r");
        asleep = fscanf(file, "%*d %*s %c", &state) == 1 && state == 'S' ? asleep + 1 : 0;
        fclose(file);
    }
    pthread_kill(*(pthread_t *)waiter, SIGUSR1);
    return NULL;
}

static void wait_until_interrupted(void (*handler)(int))
{
    static pthread_t waiter;
    pthread_t thread;
    waiter = pthread_self();
    never_set = make_user_event();
    CHECK(clRetainEvent(never_set));
    signal(SIGUSR1, handler);
    pthread_create(&thread, NULL, interrupt_wait, &waiter);
    CHECK(clWaitForEvents(1, &never_set));
}

static void jump(int number)
{
    siglongjmp(way_out, number);
}

static void race_and_exit(void)
{
    race();
    CHECK(clFinish(queue));
    CHECK(clFinish(other_queue));
    exit(EXIT_SUCCESS);
}

static void jump_from_wait(void)
{
    prepare_race();
    if (!sigsetjmp(way_out, true))
        wait_until_interrupted(jump);
    race_and_exit();
}

static void switch_context(int number)
{
    has_left = number;
    setcontext(&other_way_out);
}

static void switch_from_wait(void)
{
    prepare_race();
    getcontext(&other_way_out);
    if (!has_left)
        wait_until_interrupted(switch_context);
    race_and_exit();
}

static void end_wait(int number)
{
    (void)number;
    CHECK(clSetUserEventStatus(never_set, CL_COMPLETE));
}

static void call_from_handler(void)
{
    wait_until_interrupted(end_wait);
}

static void CL_CALLBACK jump_from_callback(cl_program program, void *unused)
{
    (void)program, (void)unused;
    siglongjmp(way_out, 1);
}

static void jump_from_build(void)
{
    const char *source = bump_source;
    cl_program program = clCreateProgramWithSource(env.context, 1, &source, NULL, NULL);
    if (!sigsetjmp(way_out, false))
        clBuildProgram(program, 0, NULL, NULL, jump_from_callback, NULL);
    CHECK(clFlush(queue));
}

static volatile sig_atomic_t handled;
static uintptr_t stack_start;

/* A garbage collector's handler scans from the interrupted stack pointer to the stack's start. */
static void check_delivery(int number, siginfo_t *info, void *context)
{
    uintptr_t position = ((ucontext_t *)context)->uc_mcontext.gregs[REG_RSP];
    env.wrong |= number != SIGALRM || info->si_code != SI_KERNEL;
    env.wrong |= stack_start - position > 64 << 10;
    handled++;
}

static void mask_timer(int how)
{
    sigset_t timer;
    sigemptyset(&timer);
    sigaddset(&timer, SIGALRM);
    pthread_sigmask(how, &timer, NULL);
}

static void handlers_as_given(void)
{
    mask_timer(SIG_UNBLOCK);
    stack_start = (uintptr_t)__builtin_frame_address(0);
    struct sigaction action = {.sa_sigaction = check_delivery,
                               .sa_flags = SA_SIGINFO | SA_RESETHAND};
    struct sigaction found;
    sigset_t mask;
    for (int round = 0; round < SIGNALS; round++) {
        sigaction(SIGALRM, &action, NULL);
        sigaction(SIGALRM, NULL, &found);
        env.wrong |= found.sa_sigaction != check_delivery;
        setitimer(ITIMER_REAL, &(struct itimerval){.it_value.tv_usec = 50}, NULL);
        while (handled == round)
            refused_call();
        env.wrong |= signal(SIGALRM, jump) != SIG_DFL || signal(SIGALRM, SIG_DFL) != jump;
    }
    pthread_sigmask(SIG_BLOCK, NULL, &mask);
    env.wrong |= handled != SIGNALS || sigismember(&mask, SIGALRM);
}

static sem_t stopped;
static atomic_int collections;

static void stop_for_collector(int number)
{
    int round = collections;
    env.wrong |= number != SIGUSR1;
    sem_post(&stopped);
    while (collections == round)
        usleep(100);
}

static void *make_calls(void *unused)
{
    while (collections < COLLECTIONS) {
        cl_mem data = clCreateBuffer(env.context, CL_MEM_READ_WRITE, BYTES, NULL, NULL);
        CHECK(clReleaseMemObject(data));
    }
    return unused;
}

static void *allocate(void *unused)
{
    while (collections < COLLECTIONS) {
        void *volatile block = malloc(5000);
        free(block);
    }
    return unused;
}

/* With one arena, a thread may stop in malloc() while the recorder needs that in another. */
static void stop_the_world(void)
{
    pthread_t threads[2];
    sem_init(&stopped, false, 0);
    sigaction(SIGUSR1, &(struct sigaction){.sa_handler = stop_for_collector}, NULL);
    pthread_create(&threads[0], NULL, allocate, NULL);
    pthread_create(&threads[1], NULL, make_calls, NULL);
    for (; collections < COLLECTIONS; collections++) {
        usleep(1000);
        for (int i = 0; i < 2; i++) {
            pthread_kill(threads[i], SIGUSR1);
            sem_wait(&stopped);
            usleep(200);
        }
    }
    for (int i = 0; i < 2; i++)
        pthread_join(threads[i], NULL);
}

int main(int argc, char **argv)
{
    const struct scenario scenarios[] = {
        SCENARIO(small_stack),       SCENARIO(jump_from_wait),
        SCENARIO(switch_from_wait),  SCENARIO(jump_from_build),
        SCENARIO(call_from_handler), SCENARIO(handlers_as_given),
        SCENARIO(stop_the_world),    {0},
    };
    if (argc > 1 && strcmp(argv[1], "first_call") == 0) {
        measure(refused_call, 16 << 10);
        return EXIT_SUCCESS;
    }
    /* The driver's threads inherit the mask, and so leave the timer's signals to this one. */
    mask_timer(SIG_BLOCK);
    return run_scenario(argc, argv, scenarios);
}
