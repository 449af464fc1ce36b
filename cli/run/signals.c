#include "cli/run/signals.h"

#include <errno.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/array.h"
#include "base/process.h"

/* timeout(1) signals its child and then the group, which a program takes for one signal. */
enum { GROUP_POLL_NANOSECONDS = 2000000, GROUP_POLLS = 25 };

/* Ends the collecting under a flood of signals. */
enum { MAX_ROUNDS = 8 };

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
static bool receive(const struct signal_relay *relay, pid_t program, struct timespec timeout,
                    struct received_signals *received)
{
    siginfo_t info;
    int number = sigtimedwait(&relay->blocked, &info, &timeout);
    if (number <= 0 || number == SIGCHLD)
        return number > 0;
    received->all |= signal_bit(number);
    /* A hang-up goes to the session's leader alone. */
    if (info.si_code == SI_KERNEL && number != SIGHUP)
        received->from_terminal |= signal_bit(number);
    else if (program && info.si_pid == program)
        received->from_program |= signal_bit(number);
    return true;
}

struct received_signals signal_relay_wait(struct signal_relay *relay, pid_t program,
                                          struct timespec timeout)
{
    struct received_signals received = {0};
    receive(relay, program, timeout, &received);
    uint64_t in_doubt = relay->probe ? received.all & ~received.from_program : 0;
    for (int i = 0; in_doubt && i < GROUP_POLLS && !(pending_in_probe(relay) & in_doubt); i++)
        nanosleep(&(struct timespec){.tv_nsec = GROUP_POLL_NANOSECONDS}, NULL);
    /* Until neither has more, so that both copies of a signal count in the same call. */
    for (int round = 0, has_more = true; has_more && round < MAX_ROUNDS; round++) {
        uint64_t by_group = take_from_probe(relay);
        received.by_group |= by_group;
        has_more = receive(relay, program, (struct timespec){0}, &received) || by_group;
    }
    return received;
}

void signals_forward(struct received_signals received, pid_t process)
{
    uint64_t missed = received.all & ~received.from_program;
    if (missed && getpgid(process) == getpgrp())
        missed &= ~(received.by_group | received.from_terminal);
    for (size_t i = 0; i < LENGTH_OF(forwarded_signals); i++) {
        if (missed & signal_bit(forwarded_signals[i]))
            kill(process, forwarded_signals[i]);
    }
}

bool signal_relay_discard(const struct signal_relay *relay)
{
    struct received_signals received = {0};
    while (receive(relay, 0, (struct timespec){0}, &received))
        continue;
    return received.all != 0;
}

void signal_relay_end(struct signal_relay *relay)
{
    stop_probe(relay);
    signal_relay_discard(relay);
    sigprocmask(SIG_SETMASK, &relay->mask_before, NULL);
}
