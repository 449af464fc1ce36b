/* Has one missing barrier on each of several stacks that are hard or impossible to unwind. */
#include "tests/cases/gl/harness.h"

#include <alloca.h>
#include <signal.h>
#include <sys/mman.h>
#include <ucontext.h>

#define FUNCTION __attribute__((noinline)) static void
#define KEEP(pointer) __asm__ volatile("" : : "r"(pointer) : "memory")

enum { PAGE = 4096, STACK_SIZE = 1 << 20 };

static volatile size_t some_size = 100;

FUNCTION fault(void)
{
    glDispatchCompute(1, 1, 1);
    glDispatchCompute(1, 1, 1); /* the fault */
    glMemoryBarrier(GL_SHADER_STORAGE_BARRIER_BIT);
}

FUNCTION with_alloca(void)
{
    void *bytes = alloca(some_size);
    fault(); /* with alloca */
    KEEP(bytes);
}

FUNCTION realigned(void)
{
    _Alignas(128) char aligned[3 * PAGE];
    void *bytes = alloca(some_size);
    KEEP(aligned);
    with_alloca(); /* realigned */
    KEEP(bytes);
}

FUNCTION recurse(int depth) // NOLINT(misc-no-recursion)
{
    if (depth)
        recurse(depth - 1); /* deeper */
    else
        fault(); /* the bottom */
    KEEP(NULL);
}

FUNCTION coroutine(void)
{
    realigned(); /* the coroutine */
    KEEP(NULL);
}

FUNCTION handler(int number)
{
    fault(); /* the handler */
    KEEP(number);
}

static void *thread_main(void *unused)
{
    eglBindAPI(EGL_OPENGL_API);
    eglMakeCurrent(display, EGL_NO_SURFACE, EGL_NO_SURFACE, main_context);
    realigned(); /* the thread */
    eglMakeCurrent(display, EGL_NO_SURFACE, EGL_NO_SURFACE, EGL_NO_CONTEXT);
    return unused;
}

/* Each calls `function` on the stack that ends at `top`, with `frame_pointer` in its register.
 * Their call frame information is false: it points past the top, or follows the frame pointer. */
void call_past_the_top(void (*function)(void), void *top, void *frame_pointer);
void call_by_frame_pointer(void (*function)(void), void *top, void *frame_pointer);
#define SWITCHER(name, frame)                                                                \
    __asm__(".pushsection .text\n" #name ": .cfi_startproc\n push %rbp; push %rbx\n"         \
            "mov %rsp, %rbx; mov %rsi, %rsp; mov %rdx, %rbp\n .cfi_def_cfa " frame "\n"      \
            ".cfi_offset %rbp, -16\n call *%rdi\n mov %rbx, %rsp; pop %rbx; pop %rbp; ret\n" \
            ".cfi_endproc\n .popsection")
SWITCHER(call_past_the_top, "%rsp, 64");
SWITCHER(call_by_frame_pointer, "%rbp, 16");

/* Returns its top, above which nothing can be read. */
static char *map_stack(void)
{
    char *stack = mmap(NULL, STACK_SIZE + PAGE, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    mprotect(stack, STACK_SIZE, PROT_READ | PROT_WRITE);
    return stack + STACK_SIZE;
}

static void on_false_stacks(void)
{
    char *top = map_stack();
    call_past_the_top(fault, top, NULL);
    /* What was readable at the last call no longer is. */
    mprotect(top - PAGE, PAGE, PROT_NONE);
    top -= PAGE;
    call_past_the_top(fault, top, NULL);
    void **cycle = (void **)top - 2;
    cycle[0] = cycle;
    cycle[1] = (char *)call_by_frame_pointer + 14;
    void *frame_pointers[] = {NULL, (void *)-8, top, top - 7, top - STACK_SIZE / 2, cycle};
    for (size_t i = 0; i < sizeof frame_pointers / sizeof *frame_pointers; i++)
        call_by_frame_pointer(fault, cycle, frame_pointers[i]);
}

static void from_generated_code(void)
{
    static const unsigned char push_call_pop_return[] = {0x50, 0xff, 0xd7, 0x58, 0xc3};
    void *code = mmap(NULL, PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    memcpy(code, push_call_pop_return, sizeof push_call_pop_return);
    if (mprotect(code, PAGE, PROT_READ | PROT_EXEC) != 0)
        die(STATUS_SKIP, "cannot run generated code");
    ((void (*)(void (*)(void)))code)(fault);
}

static void in_coroutine(void)
{
    static ucontext_t outside, inside;
    getcontext(&inside);
    inside.uc_stack = (stack_t){.ss_sp = map_stack() - STACK_SIZE, .ss_size = STACK_SIZE};
    inside.uc_link = &outside;
    makecontext(&inside, coroutine, 0);
    swapcontext(&outside, &inside);
}

static void in_handler(void)
{
    sigaltstack(&(stack_t){.ss_sp = map_stack() - STACK_SIZE, .ss_size = STACK_SIZE}, NULL);
    sigaction(SIGUSR1, &(struct sigaction){.sa_handler = handler, .sa_flags = SA_ONSTACK}, NULL);
    raise(SIGUSR1);
}

static void in_other_thread(void)
{
    pthread_t thread;
    eglMakeCurrent(display, EGL_NO_SURFACE, EGL_NO_SURFACE, EGL_NO_CONTEXT);
    pthread_create(&thread, NULL, thread_main, NULL);
    pthread_join(thread, NULL);
}

int main(int argc, char **argv)
{
    if (argc != 2)
        die(STATUS_ERROR, "expected a scene");
    start(2, (char *[]){argv[0], "bug"}, DESKTOP_GL);
    GLuint buffer;
    glGenBuffers(1, &buffer);
    glBindBufferBase(GL_SHADER_STORAGE_BUFFER, 0, buffer);
    glBufferData(GL_SHADER_STORAGE_BUFFER, sizeof(GLuint), &(GLuint){0}, GL_DYNAMIC_COPY);
    glUseProgram(compute_program("layout(local_size_x = 1) in;\n"
                                 "layout(std430, binding = 0) buffer Count { uint n; };\n"
                                 "void main() { n++; }\n"));
    if (strcmp(argv[1], "realigned") == 0)
        realigned(); /* main */
    for (volatile int depth = 1; depth < 10 && strcmp(argv[1], "recursion") == 0; depth++)
        recurse(depth); /* the recursion */
    if (strcmp(argv[1], "coroutine") == 0)
        in_coroutine();
    if (strcmp(argv[1], "handler") == 0)
        in_handler();
    if (strcmp(argv[1], "thread") == 0)
        in_other_thread();
    if (strcmp(argv[1], "generated") == 0)
        from_generated_code();
    if (strcmp(argv[1], "false") == 0)
        on_false_stacks();
    return STATUS_RIGHT;
}
