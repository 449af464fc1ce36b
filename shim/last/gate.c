#include "shim/last/gate.h"

#include <limits.h>
#include <pthread.h>
#include <unistd.h>

#include "model/gl/step.h"
#include "shim/cl/hooks.h"
#include "shim/session/session.h"

enum {
    PAUSE_MICROSECONDS = 200,
    /* A call under way may itself be waiting for a thread at the gate. */
    PAUSES_FOR_CALLS = 2 * GATE_PAUSES_A_SECOND,
    /* Only its own thread can finish a context, or read what it alone has. */
    PAUSES_FOR_CONTEXTS = GATE_PAUSES_A_SECOND / 10,
    /* The driver may need the thread that runs a callback. */
    PAUSES_OF_CALLBACK = GATE_PAUSES_A_SECOND,
};

static struct {
    enum { OPEN, SHUT, LOCKED } state;
    _Atomic unsigned calls; /* that are under way */
    bool is_spoilt;
    struct gate_thread owner;
} gate;

static _Thread_local const struct frame *counted_call;
static _Thread_local bool is_owner;

static void run_unlocked(void (*job)(void *), void *argument)
{
    int cancel_state;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
    lock_release();
    job(argument);
    lock_take();
    pthread_setcancelstate(cancel_state, NULL);
}

static void doze(void *unused)
{
    (void)unused;
    usleep(PAUSE_MICROSECONDS);
}

bool gate_pause(unsigned *budget)
{
    if (!*budget || session.state != SESSION_ACTIVE)
        return false;
    --*budget;
    run_unlocked(doze, NULL);
    return true;
}

static const struct gl_context *own_context(void)
{
    return this_thread.numbered ? gl_model_current(session.model.gl, this_thread.number) : NULL;
}

static void wait_for_opening(void)
{
    struct gate_thread self = {own_context(), .next = gate.owner.next};
    gate.owner.next = &self;
    for (unsigned budget = UINT_MAX; gate.state != OPEN && gate_pause(&budget);) {
        if (self.job) {
            run_unlocked(self.job, self.argument);
            self.job = NULL;
        }
    }
    struct gate_thread **link = &gate.owner.next;
    while (*link != &self)
        link = &(*link)->next;
    *link = self.next;
}

static bool is_from_driver(const struct frame *frame)
{
    return frame->entry.outer || frame->call.function->flags & FUNCTION_OBSERVATION ||
           cl_is_in_callback();
}

/* Such a call changes nothing that a snapshot holds, and may last for ever. */
static bool only_waits_for_opencl(const struct function *function)
{
    return function->api == API_CL && (function->flags & (FUNCTION_BLOCKS | FUNCTION_WORK |
                                                          FUNCTION_FREES)) == FUNCTION_BLOCKS;
}

void gate_enter(const struct frame *frame)
{
    if (gate.state != OPEN && !is_owner && !counted_call && !is_from_driver(frame))
        wait_for_opening();
    for (unsigned budget = PAUSES_OF_CALLBACK;
         gate.state == LOCKED && !is_owner && !counted_call && gate_pause(&budget);)
        continue;
    gate.is_spoilt |= gate.state == LOCKED;
    if (!counted_call && !only_waits_for_opencl(frame->call.function)) {
        counted_call = frame;
        gate.calls++;
    }
}

void gate_leave(const struct frame *frame)
{
    if (counted_call == frame) {
        counted_call = NULL;
        gate.calls--;
    }
}

bool gate_can_shut(const struct frame *frame)
{
    return gate.state == OPEN && !is_from_driver(frame);
}

static bool has_all_contexts(void)
{
    size_t missing = 0;
    for (size_t thread = 0; thread < MAX_THREADS; thread++)
        missing += gl_model_current(session.model.gl, thread) != NULL;
    for (const struct gate_thread *thread = &gate.owner; thread; thread = thread->next)
        missing -= thread->state != NULL;
    return missing == 0;
}

static bool await_calls(void)
{
    for (unsigned budget = PAUSES_FOR_CALLS; gate.calls && gate_pause(&budget);)
        continue;
    return !gate.calls && session.state == SESSION_ACTIVE;
}

bool gate_shut(void)
{
    gate.state = SHUT;
    gate.is_spoilt = false;
    gate.owner.state = own_context();
    is_owner = true;
    if (!await_calls())
        return false;
    for (unsigned budget = PAUSES_FOR_CONTEXTS; !has_all_contexts() && gate_pause(&budget);)
        continue;
    return true;
}

bool gate_lock(void)
{
    gate.state = LOCKED;
    return await_calls();
}

void gate_unlock(void)
{
    gate.state = SHUT;
}

bool gate_is_spoilt(void)
{
    return gate.is_spoilt || session.state != SESSION_ACTIVE;
}

void gate_open(void)
{
    gate.state = OPEN;
    is_owner = false;
}

struct gate_thread *gate_threads(void)
{
    return &gate.owner;
}

/* A thread leaves the gate early only when the recording stops, and its entry goes with it. */
static bool is_at_gate(const struct gate_thread *wanted)
{
    const struct gate_thread *thread = gate.owner.next;
    while (thread && thread != wanted)
        thread = thread->next;
    return thread;
}

void gate_run(struct gate_thread *thread, void (*job)(void *), void *argument)
{
    if (thread == &gate.owner) {
        run_unlocked(job, argument);
        return;
    }
    thread->argument = argument;
    thread->job = job;
    while (is_at_gate(thread) && thread->job)
        run_unlocked(doze, NULL);
}

void gate_forget(void)
{
    memset(&gate, 0, sizeof gate);
    counted_call = NULL;
    is_owner = false;
}
