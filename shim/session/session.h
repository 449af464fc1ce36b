/* The state of this process's recording, for the shim's core. Hooks use shim/recorder.h. */
#pragma once

#include <stdatomic.h>

#include "proto/writer.h"
#include "shim/recorder.h"
#include "shim/session/lock.h"

enum session_state { SESSION_UNSTARTED, SESSION_ACTIVE, SESSION_OVER };

struct session {
    _Atomic enum session_state state;
    /* Protected by the lock. */
    struct writer *writer; /* NULL if no trace is wanted, or once it cannot be written */
    struct checker *checker;
    struct model model;
    uint64_t calls;
    bool keeps_last; /* see shim/last/last.h; it never changes while the session is active */
};

extern struct session session;

bool session_start(void);

/* Starts the session at the first call. On our stack, and not under the lock. */
static inline bool session_is_active(void)
{
    enum session_state state = atomic_load_explicit(&session.state, memory_order_acquire);
    return LIKELY(state == SESSION_ACTIVE) || (state == SESSION_UNSTARTED && session_start());
}

/* Under the lock. Does nothing without a trace. */
void session_add_facts(const Pb__Facts *facts);

/* Under the lock: closes a trace whose writer has failed, and says so. */
void session_drop_writer(void);

/* Ends the recording early and says why. Releases the lock if this thread holds it. */
void session_stop(const char *reason);

static inline void session_abandon(void)
{
    session_stop("memory ran out");
}

/* The same where this thread has left the lock held, and anything may be half changed. */
void session_desert(void);

/* At exit. */
void session_end(void);

/* Before _exit or exec. Async-signal-safe. */
void session_mark_end(void);

/* In the child of a fork: forgets the gaps and drivers that the parent's trace has. */
void recorder_forget(void);

/* Ends a call in the trace, as far as it got there, once the program has escaped from it. */
void recorder_end_escaped(struct frame *frame);

/* Takes a call the rest of its way after the recording has stopped, and returns its result. */
uint64_t recorder_finish_unrecorded(struct frame *frame);

/* traps_resume(), on our stack. */
void recorder_resume_traps(void);
