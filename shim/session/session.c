#include "shim/session/session.h"

#include <errno.h>
#include <inttypes.h>
#include <pthread.h>
#include <unistd.h>

#include "check/observe.h"
#include "shim/entry/escape.h"
#include "shim/last/last.h"
#include "shim/live.h"
#include "shim/memory/shadow.h"
#include "shim/memory/watch.h"
#include "shim/session/output.h"
#include "shim/session/process.h"
#include "shim/session/say.h"
#include "shim/session/settings.h"
#include "shim/session/sites.h"

struct session session;

/* The process whose trace is open, or 0. */
static _Atomic pid_t owner;

/* Only this thread exists, and the others may have left anything half changed: nothing is freed. */
static void in_child_of_fork(void)
{
    if (session.writer)
        writer_disown(session.writer);
    owner = 0;
    session = (struct session){0};
    lock_reset();
    last_forget();
    recorder_forget();
    threads_forget();
    sites_forget();
    watch_forget_all();
    shadows_forget();
    if (gl_hooks.forked)
        gl_hooks.forked();
    if (cl_hooks.forked)
        cl_hooks.forked();
}

static void start(void *unused)
{
    (void)unused;
    static bool has_started_before;
    if (!has_started_before) {
        has_started_before = true;
        settings_load();
        pthread_atfork(NULL, NULL, in_child_of_fork);
    }
    if (settings.tracing)
        session.writer = output_create();
    else if (settings.check != CHECK_OFF)
        session.writer = output_create_scratch();
    owner = session.writer ? getpid() : 0;
    session.checker = live_start();
    model_init(&session.model);
    if (session.checker)
        checker_observe(session.checker, &session.model);
    session.keeps_last = settings.last && session.writer;
    if (session.keeps_last)
        last_start();
    if (settings.tracing)
        process_describe();
    bool has_work = session.writer || session.checker || settings.sync.mode || settings.sources ||
                    settings.portable;
    session.state = has_work ? SESSION_ACTIVE : SESSION_OVER;
}

bool session_start(void)
{
    int program_errno = errno;
    lock_take();
    if (session.state == SESSION_UNSTARTED && !memory_recovery_call(start, NULL))
        session_abandon();
    else
        lock_release();
    errno = program_errno;
    return session.state == SESSION_ACTIVE;
}

void session_add_facts(const Pb__Facts *facts)
{
    if (session.writer)
        writer_add_facts(session.writer, facts);
    if (session.writer && session.keeps_last)
        last_add_facts(facts);
}

/* Returns the writer's failure, or 0. */
static int close_writer(bool incomplete)
{
    struct writer *writer = session.writer;
    owner = 0;
    session.writer = NULL;
    last_stop();
    return writer ? writer_close(writer, incomplete) : 0;
}

void session_drop_writer(void)
{
    int failure = close_writer(true);
    if (failure == ENOMEM)
        memory_exhausted();
    if (!settings.tracing) {
        live_lose_trace();
        return;
    }
    say("cannot write more to %s (%s), so the trace ends at call %" PRIu64 "; %s", output_path(),
        output_explain(failure), session.calls, output_advice(failure));
}

void session_stop(const char *reason)
{
    if (!this_thread.locked)
        lock_take();
    if (atomic_exchange(&session.state, SESSION_OVER) != SESSION_OVER) {
        say("%s, so recording and checking end at call %" PRIu64, reason, session.calls);
        close_writer(true);
    }
    lock_release();
}

void session_desert(void)
{
    if (atomic_exchange(&session.state, SESSION_OVER) != SESSION_OVER) {
        say("the program jumped out of the recorder, so recording and checking end at call "
            "%" PRIu64,
            session.calls);
        if (session.writer)
            writer_mark_stopped(session.writer);
    }
    lock_release();
}

static void finish_checking(void *unused)
{
    (void)unused;
    model_finish(&session.model);
    live_finish();
}

static void end(void *unused)
{
    (void)unused;
    lock_take();
    if (session.state == SESSION_ACTIVE)
        memory_recovery_call(cl_hooks.ending, NULL);
    if (atomic_exchange(&session.state, SESSION_OVER) == SESSION_ACTIVE) {
        if (session.checker)
            memory_recovery_call(finish_checking, NULL);
        int error = close_writer(false);
        if (error && settings.tracing)
            say("cannot finish %s (%s), though it holds every call", output_path(),
                output_explain(error));
        live_stop_if_asked();
    }
    lock_release();
}

void session_end(void)
{
    escape_notice(false);
    /* A fault's handler may call exit() while this very thread is half way through a record. */
    if (this_thread.locked)
        session_mark_end();
    else if (session.state == SESSION_ACTIVE)
        stack_run(end, NULL);
    else
        end(NULL);
}

void session_mark_end(void)
{
    struct writer *writer = session.writer;
    if (writer && owner == getpid())
        writer_mark_end(writer);
}
