#include "shim/session/threads.h"

#include <pthread.h>

#include "shim/session/session.h"

_Thread_local struct thread_state this_thread;

static bool taken[MAX_THREADS];

uint32_t threads_take_number(void)
{
    const bool *free_one = memchr(taken, false, sizeof taken);
    if (!free_one)
        return MAX_THREADS;
    taken[free_one - taken] = true;
    return (uint32_t)(free_one - taken);
}

void threads_release_number(uint32_t number)
{
    taken[number] = false;
}

/* A thread that was cancelled inside a call keeps its number, since that call stays open. */
static void on_thread_exit(void *unused)
{
    (void)unused;
    if (!this_thread.numbered || this_thread.open_calls > 0)
        return;
    gl_hooks.thread_ending();
    lock_take();
    threads_release_number(this_thread.number);
    this_thread.numbered = false;
    lock_release();
}

bool threads_number_this(void)
{
    static pthread_key_t exit_key;
    static bool has_key;
    if (!has_key)
        has_key = pthread_key_create(&exit_key, on_thread_exit) == 0;
    if (has_key)
        pthread_setspecific(exit_key, &this_thread);
    this_thread.number = threads_take_number();
    return this_thread.numbered = this_thread.number < MAX_THREADS;
}

void threads_forget(void)
{
    memset(taken, false, sizeof taken);
    this_thread.numbered = false;
}
