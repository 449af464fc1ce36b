#include "shim/session/threads.h"

#include <pthread.h>

#include "shim/entry/escape.h"
#include "shim/last/last.h"
#include "shim/session/session.h"
#include "shim/session/settings.h"

_Thread_local struct thread_state this_thread;

static bool taken[MAX_THREADS];
static unsigned numbered_threads;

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

/* The writer's thread must not keep alive a process whose own threads have all ended. */
static void set_numbered(bool numbered)
{
    this_thread.numbered = numbered;
    numbered_threads += numbered ? 1 : -1;
    if (session.writer && settings.tracing)
        writer_write_out(session.writer, numbered_threads > 0);
    if (session.keeps_last)
        last_write_out(numbered_threads > 0);
}

static void end_thread(void *unused)
{
    (void)unused;
    gl_hooks.thread_ending();
    lock_take();
    threads_release_number(this_thread.number);
    set_numbered(false);
    lock_release();
}

static void on_thread_exit(void *unused)
{
    escape_all();
    if (this_thread.numbered)
        stack_run(end_thread, unused);
    stack_release();
}

static pthread_key_t exit_key;
static bool has_key;

static void create_key(void)
{
    has_key = pthread_key_create(&exit_key, on_thread_exit) == 0;
}

void threads_watch_exit(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, create_key);
    if (has_key)
        pthread_setspecific(exit_key, &this_thread);
}

bool threads_number_this(void)
{
    this_thread.number = threads_take_number();
    if (this_thread.number < MAX_THREADS)
        set_numbered(true);
    return this_thread.numbered;
}

void threads_forget(void)
{
    memset(taken, false, sizeof taken);
    numbered_threads = 0;
    this_thread.numbered = false;
}
