/* What the shim knows of the calling thread, and the numbers that threads have in the trace. */
#pragma once

#include <stdint.h>

#include "base/arch/cpu.h"

struct thread_state {
    int open_calls;     /* more than one only inside a callback */
    bool locked;        /* it holds the recorder's lock */
    bool has_lock_bias; /* see shim/session/lock.h */
    bool numbered;
    uint32_t number;
    int *errno_place; /* NULL before its first call */
};

extern _Thread_local struct thread_state this_thread;

/* Has the thread's number and stack released when it ends. */
void threads_watch_exit(void);

/* All of these need the recorder's lock. */

/* The lowest free number, or MAX_THREADS if there is none. */
uint32_t threads_take_number(void);
void threads_release_number(uint32_t number);

/* Gives this thread a number for as long as it lives. False if there is none. */
bool threads_number_this(void);

/* In the child of a fork. */
void threads_forget(void);
