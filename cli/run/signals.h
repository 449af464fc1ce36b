/* Receives the signals that are meant for the program, and passes on those that it has not had.
 *
 * The kernel does not say whether a signal was sent to a process or to its group. So an idle
 * process in the group blocks all signals: what is pending there was not sent to us alone. */
#pragma once

#include <signal.h>
#include <stdbool.h>
#include <time.h>

#include "base/array.h"

struct received_signal {
    int number; /* 0 for none */
    double time;
    bool is_from_terminal;
    bool is_from_program;
    bool has_reached_group;
};

struct signal_relay {
    sigset_t blocked; /* the signals to pass on, and SIGCHLD */
    sigset_t mask_before;
    pid_t probe; /* the idle process, or 0; whoever reaps it clears this */
    int probe_input;
    ARRAY(struct received_signal) held; /* in order, until it is known whom they reached */
};

void signal_relay_begin(struct signal_relay *relay);
/* Once the program runs: an earlier signal to the group did not reach it. Without a probe, every
 * signal counts as sent to us alone. */
void signal_relay_start_probe(struct signal_relay *relay);
/* Discards the pending signals. */
void signal_relay_end(struct signal_relay *relay);

/* Waits for the next signal, a child's end or the timeout. `program` may be 0. */
struct received_signal signal_relay_wait(struct signal_relay *relay, pid_t program,
                                         struct timespec timeout);

/* Unless the process has had it as a member of our group. */
void signal_forward(struct received_signal signal, pid_t process);

/* Returns whether any had come, other than SIGCHLD. */
bool signal_relay_discard(struct signal_relay *relay);
