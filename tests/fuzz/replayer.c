/* Replays a script on the null driver. A replay leaves its threads and its driver's objects to the
 * end of its process, so each has a process of its own, as in a worker. */
#include "replay/replayer.h"

#include <errno.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "proto/writer.h"
#include "tests/fuzz/null/driver.h"
#include "tests/fuzz/script.h"

/* Where clang counts the edges that have run. Both are NULL in a build for the seeded runner. */
extern uint8_t counters_start[] __asm__("__start___sancov_cntrs") __attribute__((weak));
extern uint8_t counters_end[] __asm__("__stop___sancov_cntrs") __attribute__((weak));

static void on_driver(void *user, const Pb__Driver *driver)
{
    (void)user, (void)driver;
}

static void on_compared(void *user, uint64_t size, uint64_t undefined)
{
    (void)user;
    if (undefined > size)
        fuzz_fail("more of a result is undefined than there is of it");
}

static void on_differed(void *user, const struct call *call)
{
    (void)user;
    PAYLOAD_FOREACH (payload, call)
        null_read(payload->data, payload->size);
}

static void on_overrun(void *user, const struct call *call, const char *object, const char *message)
{
    (void)user, (void)call, (void)object, (void)message;
}

static void on_remark(void *user, uint64_t call, const char *message)
{
    (void)user, (void)call, (void)message;
}

static void on_failed(void *user, uint64_t call, const char *function, const char *message)
{
    (void)user, (void)call, (void)function, (void)message;
}

static void replay(uint64_t choice)
{
    char *error;
    struct trace *trace = trace_open(TRACE, &error);
    if (!trace)
        return;
    struct replay_options options = {
        .observer = {NULL, on_driver, on_compared, on_differed, on_overrun, on_remark, on_failed}};
    options.fill = choose(&choice, 2) ? 0x5b : 0;
    options.sync = (struct sync_plan){choose(&choice, SYNC_FIX), 0, UINT64_MAX};
    options.probes.guard = choose(&choice, 4) == 0;
    options.probes.capture.last_call = choose(&choice, 4) == 0 ? UINT64_MAX : 0;
    options.probes.last_call = choose(&choice, 8) == 0 ? choose(&choice, 64) : 0;
    unlink("output");
    if (options.probes.capture.last_call || choose(&choice, 8) == 0)
        options.output = writer_create("output", 1);
    replay_run(trace, &options);
}

__attribute__((no_sanitize("address"))) static void copy_counters(uint8_t *to, const uint8_t *from)
{
    size_t size = (size_t)(counters_end - counters_start);
    __asm__ volatile("rep movsb" : "+D"(to), "+S"(from), "+c"(size) : : "memory");
}

void fuzz_replayer(const uint8_t *data, size_t size)
{
    static uint8_t *shared;
    if (!shared)
        shared = mmap(NULL, 1 + (size_t)(counters_end - counters_start), PROT_READ | PROT_WRITE,
                      MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    /* The writer runs in the child too: a fork while its thread ends can leave ASan locked. */
    pid_t child = fork();
    if (child == 0) {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        replay(script_play(data, size));
        copy_counters(shared, counters_start);
        _exit(0);
    }
    int status = -1;
    if (TEMP_FAILURE_RETRY(waitpid(child, &status, 0)) != child || status != 0)
        fuzz_fail("the replay ended with status 0x%x", status);
    copy_counters(counters_start, shared);
}
