#include "cli/run/signals.h"

#include <errno.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/process.h"
#include "shader/interpreter/launch.h"

/* timeout(1) signals its child and then the group, which a program takes for one signal. */
#define SECONDS_HELD 0.05
enum { POLL_NANOSECONDS = 2000000 };

/* Under a flood, further signals merge in the kernel as they would for the program. */
enum { MAX_HELD = 64 };

static uint64_t signal_bit(int number)
{
    return UINT64_C(1) << (number - 1);
}

static const int forwarded_signals[] = {SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2};

void signal_relay_begin(struct signal_relay *relay)
{
    *relay = (struct signal_relay){.probe_input = -1};
    sigemptyset(&relay->blocked);
    for (size_t i = 0; i < LENGTH_OF(forwarded_signals); i++)
        sigaddset(&relay->blocked, forwarded_signals[i]);
    sigaddset(&relay->blocked, SIGCHLD);
    sigprocmask(SIG_BLOCK, &relay->blocked, &relay->mask_before);
}

/* Not a fork of ours, which `pkill gpusync` and `pidof gpusync` would find too. */
void signal_relay_start_probe(struct signal_relay *relay)
{
    relay->probe = 0;
    relay->probe_input = -1;
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) != 0)
        return;
    sigset_t all;
    sigfillset(&all);
    struct process_options options = {
        .variables = (const char *const[]){"LD_PRELOAD", NULL},
        .files = {PROCESS_COPY(ends[0]), PROCESS_NULL, PROCESS_NULL},
        .signal_mask = &all,
    };
    pid_t probe;
    if (process_start((const char *const[]){"/bin/cat", NULL}, &options, &probe) == 0 ||
        process_start((const char *const[]){"cat", NULL}, &options, &probe) == 0)
        relay->probe = probe;
    close(ends[0]);
    relay->probe_input = ends[1];
}

static void stop_probe(const struct signal_relay *relay)
{
    if (relay->probe && kill(relay->probe, SIGKILL) == 0)
        TEMP_FAILURE_RETRY(waitpid(relay->probe, NULL, 0));
    if (relay->probe_input >= 0)
        close(relay->probe_input);
}

static uint64_t pending_in_probe(const struct signal_relay *relay)
{
    static const char label[] = "ShdPnd:";
    char *path = memory_printf("/proc/%d/status", relay->probe);
    FILE *file = relay->probe ? fopen(path, "re") : NULL;
    uint64_t pending = 0;
    for (char line[256]; file && fgets(line, sizeof line, file);) {
        if (strncmp(line, label, strlen(label)) == 0)
            pending = strtoull(line + strlen(label), NULL, 16);
    }
    if (file)
        fclose(file);
    free(path);
    uint64_t forwarded = 0;
    for (size_t i = 0; i < LENGTH_OF(forwarded_signals); i++)
        forwarded |= signal_bit(forwarded_signals[i]);
    return pending & forwarded;
}

/* Only a new probe has nothing pending. The two overlap, so that no signal falls between them. */
static uint64_t take_from_probe(struct signal_relay *relay)
{
    if (!pending_in_probe(relay))
        return 0;
    struct signal_relay old = *relay;
    signal_relay_start_probe(relay);
    uint64_t pending = pending_in_probe(&old);
    stop_probe(&old);
    return pending;
}

/* Returns whether a signal came, even SIGCHLD. */
static bool receive(struct signal_relay *relay, pid_t program, struct timespec timeout)
{
    if (relay->held.count >= MAX_HELD) {
        nanosleep(&timeout, NULL);
        return false;
    }
    siginfo_t info;
    int number = sigtimedwait(&relay->blocked, &info, &timeout);
    if (number <= 0 || number == SIGCHLD)
        return number > 0;
    /* A hang-up goes to the session's leader alone. */
    bool is_from_terminal = info.si_code == SI_KERNEL && number != SIGHUP;
    ARRAY_PUSH(&relay->held,
               (struct received_signal){number, launch_clock(), is_from_terminal,
                                        !is_from_terminal && program && info.si_pid == program,
                                        .has_reached_group = is_from_terminal});
    return true;
}

/* Our copy of a signal to the group has come by the time that a new probe has started. */
static void consult_probe(struct signal_relay *relay, pid_t program)
{
    uint64_t by_group = take_from_probe(relay);
    while (receive(relay, program, (struct timespec){0}))
        continue;
    ARRAY_FOREACH (held, &relay->held)
        held->has_reached_group |= (by_group & signal_bit(held->number)) != 0;
}

static bool is_settled(const struct signal_relay *relay, const struct received_signal *signal)
{
    return !relay->probe || signal->has_reached_group || signal->is_from_program ||
           launch_clock() > signal->time + SECONDS_HELD;
}

struct received_signal signal_relay_wait(struct signal_relay *relay, pid_t program,
                                         struct timespec timeout)
{
    if (!relay->held.count)
        receive(relay, program, timeout);
    for (consult_probe(relay, program); relay->held.count; consult_probe(relay, program)) {
        struct received_signal first = relay->held.items[0];
        if (is_settled(relay, &first)) {
            memmove(relay->held.items, relay->held.items + 1, --relay->held.count * sizeof first);
            return first;
        }
        receive(relay, program, (struct timespec){.tv_nsec = POLL_NANOSECONDS});
    }
    return (struct received_signal){0};
}

void signal_forward(struct received_signal signal, pid_t process)
{
    if (signal.number && !signal.is_from_program &&
        !(signal.has_reached_group && getpgid(process) == getpgrp()))
        kill(process, signal.number);
}

bool signal_relay_discard(struct signal_relay *relay)
{
    bool has_any = false;
    do {
        has_any |= relay->held.count > 0;
        relay->held.count = 0;
    } while (receive(relay, 0, (struct timespec){0}));
    ARRAY_FREE(&relay->held);
    return has_any;
}

void signal_relay_end(struct signal_relay *relay)
{
    stop_probe(relay);
    signal_relay_discard(relay);
    sigprocmask(SIG_SETMASK, &relay->mask_before, NULL);
}
