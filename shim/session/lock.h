/* The recorder's lock. Most programs make all their calls from one thread, so the lock is biased:
 * the first thread takes it with plain stores, until a second thread asks for it. From then on it
 * is a mutex. */
#pragma once

#include <stdatomic.h>

#include "shim/session/threads.h"

struct lock_bias {
    atomic_bool is_inside; /* the first thread holds the lock, or is about to test is_revoked */
    atomic_bool is_revoked;
};

extern struct lock_bias lock_bias;

void lock_take_slowly(void);
void lock_release_slowly(void);

static inline void lock_take(void)
{
    this_thread.locked = true;
    if (LIKELY(this_thread.has_lock_bias)) {
        atomic_store_explicit(&lock_bias.is_inside, true, memory_order_relaxed);
        /* The thread that revokes the bias has the kernel supply the processor's fence. */
        atomic_signal_fence(memory_order_seq_cst);
        if (LIKELY(!atomic_load_explicit(&lock_bias.is_revoked, memory_order_acquire)))
            return;
    }
    lock_take_slowly();
}

static inline void lock_release(void)
{
    if (LIKELY(this_thread.has_lock_bias))
        atomic_store_explicit(&lock_bias.is_inside, false, memory_order_release);
    else
        lock_release_slowly();
    this_thread.locked = false;
}

/* In the child of a fork. */
void lock_reset(void);
