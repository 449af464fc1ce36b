/* Keeps the program's other threads out of the driver while one of them takes a snapshot. All of it
 * is under the recorder's lock, which it releases whenever it waits. */
#pragma once

#include "shim/frame.h"

/* A thread that is at the gate, or the one that has closed it. */
struct gate_thread {
    const struct gl_context *state; /* of its context, or NULL */
    struct gate_thread *next;
    void (*job)(void *argument);
    void *argument;
};

/* Surround each call, with all that the recorder does for it. The first waits while the gate is
 * shut. The second needs no lock, and also serves a call that the program has left by a jump. */
void gate_enter(const struct frame *frame);
void gate_leave(const struct frame *frame);

/* Whether this call may shut the gate: it is open, and the call is not inside another. */
bool gate_can_shut(const struct frame *frame);

/* Stops new calls, but not those of callbacks, which the device's commands may be waiting for.
 * Returns whether the calls that were under way have ended in time. */
bool gate_shut(void);
/* Stops those of callbacks too, for a while. A call that passes nevertheless spoils the snapshot.
 */
bool gate_lock(void);
void gate_unlock(void);
bool gate_is_spoilt(void);
void gate_open(void);

/* The first is this one. */
struct gate_thread *gate_threads(void);
/* Has the thread run the job, without the lock. */
void gate_run(struct gate_thread *thread, void (*job)(void *), void *argument);

/* Lets the other threads have the lock for a moment. Returns false once about `*budget` such
 * pauses have passed, or if the recording has stopped. */
enum { GATE_PAUSES_A_SECOND = 4000 };
bool gate_pause(unsigned *budget);

/* In the child of a fork. */
void gate_forget(void);
