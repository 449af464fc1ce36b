/* Puts our handlers in front of the program's, which still get every signal that is not ours. */
#pragma once

#include <signal.h>
#include <stdbool.h>

/* False if the signal is not ours. */
typedef bool (*signal_filter)(const siginfo_t *info, ucontext_t *context);

struct signal_filters {
    signal_filter fault;       /* SIGSEGV */
    signal_filter step;        /* SIGTRAP */
    signal_filter system_call; /* SIGSYS */
};

/* Makes sure that this thread's three signals will reach the filters, on a stack of our own,
 * whatever the program has changed since the last time. False if they cannot. */
bool signals_claim(const struct signal_filters *filters);

/* The code through which every handler returns. Valid after a claim. */
const void *signals_restorer(void);

/* When a thread that has made a claim ends. */
void signals_release_thread(void);
