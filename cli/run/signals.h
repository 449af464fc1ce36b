/* Receives the signals that are meant for the program, and passes on those that it has not had.
 *
 * The kernel does not say whether a signal was sent to a process or to its group. So an idle
 * process in the group blocks all signals: what is pending there was not sent to us alone. */
#pragma once

#include <signal.h>
#include <stdbool.h>
#include <stdint.h>
#include <time.h>

struct signal_relay {
    sigset_t blocked; /* the signals to pass on, and SIGCHLD */
    sigset_t mask_before;
    pid_t probe; /* the idle process, or 0; whoever reaps it clears this */
    int probe_input;
};

/* Each has a bit for each signal. */
struct received_signals {
    uint64_t all;
    uint64_t by_group;
    uint64_t from_terminal;
    uint64_t from_program;
};

static inline uint64_t signal_bit(int number)
{
    return UINT64_C(1) << (number - 1);
}

void signal_relay_begin(struct signal_relay *relay);
/* Once the program runs: an earlier signal to the group did not reach it. Without a probe, every
 * signal counts as sent to us alone. */
void signal_relay_start_probe(struct signal_relay *relay);
/* Discards the pending signals. */
void signal_relay_end(struct signal_relay *relay);

/* Waits for a signal, a child's end or the timeout. `program` may be 0. */
struct received_signals signal_relay_wait(struct signal_relay *relay, pid_t program,
                                          struct timespec timeout);

/* Sends the process each of the signals that it has not had as a member of our group. */
void signals_forward(struct received_signals received, pid_t process);

/* Returns whether any had come, other than SIGCHLD. */
bool signal_relay_discard(const struct signal_relay *relay);
