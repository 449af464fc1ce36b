/* The path of every call: see struct api_hooks for its steps. */
#include "shim/intercept.h"

#include <errno.h>

#include "shim/arguments.h"
#include "shim/cl/command_buffer/command_buffer.h"
#include "shim/cl/hooks.h"
#include "shim/entry/escape.h"
#include "shim/gl/hooks.h"
#include "shim/gl/shadows.h"
#include "shim/hook/lookup.h"
#include "shim/last/last.h"
#include "shim/live.h"
#include "shim/memory/deep/trap.h"
#include "shim/memory/tracker.h"
#include "shim/session/session.h"
#include "shim/session/settings.h"
#include "shim/session/sites.h"

enum { USUAL_PAYLOADS = 8 };
enum { KERNEL_ARGUMENT_SIZE = 2, KERNEL_ARGUMENT_VALUE = 3 }; /* positions in clSetKernelArg */

static const struct frame_record no_wrapper;

static void invoke_as_given(struct frame *frame)
{
    frame_invoke(frame, frame->call.args);
}

/* A wait or a barrier that we add must do for a shadow what the program's own would. */
static void enter_inserted(struct frame *frame, struct model *model)
{
    if (shadows_exist)
        shadows_entering(&frame->call, gl_model_current(model->gl, frame->call.thread), false,
                         tracker_clock());
}

static void leave_inserted(struct frame *frame, struct model *model)
{
    (void)model;
    if (shadows_exist)
        shadows_leaving(&frame->call);
}

static const struct api_hooks insertion_hooks = {
    .entering = enter_inserted, .run = invoke_as_given, .leaving = leave_inserted};
static const struct api_hooks plain_gl_hooks = {.run = gl_run_plain};
static const struct api_hooks cl_argument_hooks = {.run = cl_run_set_argument};

/* A constant in the copies of the path that have these hooks. Their calls are all numbered and
 * supported. */
INLINE bool is_common(const struct api_hooks *hooks)
{
    return hooks == &plain_gl_hooks || hooks == &cl_argument_hooks;
}

static const struct api_hooks *hooks_for(const struct call *call)
{
    if (call->inserted)
        return &insertion_hooks;
    if (UNLIKELY(call->function->flags & (FUNCTION_EXPANDED | FUNCTION_IMPLIED)))
        return call->function->flags & FUNCTION_IMPLIED ? &cl_implied_hooks : &cl_expanded_hooks;
    return call->function->api == API_CL ? &cl_hooks : &gl_hooks;
}

/* A call made inside another call takes a spare thread number, so that no thread has two calls
 * open. */
INLINE bool choose_thread(struct call *call)
{
    if (LIKELY(this_thread.numbered && this_thread.open_calls == 0)) {
        call->thread = this_thread.number;
        return true;
    }
    if (this_thread.open_calls > 0)
        call->thread = threads_take_number();
    else if (threads_number_this())
        call->thread = this_thread.number;
    else
        call->thread = MAX_THREADS;
    return call->thread < MAX_THREADS;
}

__attribute__((cold)) static void enter_unsupported(const struct call *call)
{
    recorder_gap(call->function->name, UNSUPPORTED_REASON);
    if (!(call->function->flags & FUNCTION_QUERY))
        shadows_before_unsupported(call->function, call->thread);
}

/* Both of these return false if the session is over. */
INLINE bool enter(struct frame *frame, const struct api_hooks *hooks)
{
    struct call *call = &frame->call;
    lock_take();
    if (is_common(hooks) || LIKELY(!call->site))
        call->site = sites_number(call->function, frame->wrapper);
    if (UNLIKELY(session.state != SESSION_ACTIVE || !choose_thread(call))) {
        session_stop("too many threads are making calls");
        return false;
    }
    this_thread.open_calls++;
    call->number = session.calls += is_common(hooks) || call_is_numbered(call);
    if (!is_common(hooks) && UNLIKELY(call->function->flags & FUNCTION_UNSUPPORTED))
        enter_unsupported(call);
    if (hooks->entering)
        hooks->entering(frame, &session.model);
    call->entry_payload_count = call->payload_count;
    if (!is_common(hooks) && UNLIKELY(session.keeps_last) && session.writer)
        last_enter(call);
    else if (session.writer)
        writer_enter(session.writer, call);
    model_enter(&session.model, call);
    if (session.checker)
        live_report();
    lock_release();
    return true;
}

INLINE bool write_return(const struct call *call, const struct api_hooks *hooks)
{
    return !is_common(hooks) && UNLIKELY(session.keeps_last) ? last_return(call)
                                                             : writer_return(session.writer, call);
}

INLINE bool leave(struct frame *frame, const struct api_hooks *hooks)
{
    struct call *call = &frame->call;
    call->phase = CALL_WHOLE;
    lock_take();
    if (UNLIKELY(--this_thread.open_calls > 0))
        threads_release_number(call->thread);
    bool is_active = session.state == SESSION_ACTIVE;
    if (LIKELY(is_active)) {
        model_return(&session.model, call);
        if (hooks->leaving)
            hooks->leaving(frame, &session.model);
        if (UNLIKELY(frame->lacks_memory && !call->error))
            recorder_gap(call->function->name, "was given memory that gpusync could not read");
        if (LIKELY(session.writer) && UNLIKELY(!write_return(call, hooks)))
            session_drop_writer();
        if (session.checker)
            live_report();
    }
    lock_release();
    return is_active;
}

INLINE void record_with(struct frame *frame, const struct api_hooks *hooks)
{
    struct call *call = &frame->call;
    uint32_t flags = call->function->flags;
    if (hooks->prepare)
        hooks->prepare(frame);
    if (hooks == &cl_argument_hooks)
        arguments_attach_bytes(frame, KERNEL_ARGUMENT_VALUE, call->args[KERNEL_ARGUMENT_SIZE]);
    else if (call->function->inputs)
        arguments_attach_inputs(frame);
    if (!enter(frame, hooks))
        return;
    hooks->run(frame);
    frame->answered = true;
    if (UNLIKELY(call->error))
        sites_note_failure(call, frame->wrapper);
    else if (flags & FUNCTION_HAS_OUTPUTS)
        arguments_attach_outputs(frame);
    if (!leave(frame, hooks))
        return;
    if (hooks->recorded)
        hooks->recorded(frame);
    if (flags & FUNCTION_WORK && hooks->synchronise) {
        enum sync_mode mode = sync_plan_at(&settings.sync, call->number);
        if (mode != SYNC_NONE)
            hooks->synchronise(frame, mode);
    }
    if (hooks->collect_times && settings.times && call_is_numbered(call))
        hooks->collect_times(frame);
}

static void run_unrecorded(struct frame *frame)
{
    const struct api_hooks *hooks = hooks_for(&frame->call);
    if (!(frame->call.function->flags & FUNCTION_OBSERVATION))
        (hooks->run_unrecorded ? hooks->run_unrecorded : invoke_as_given)(frame);
}

INLINE uint64_t finish(struct frame *frame)
{
    if (UNLIKELY(!frame->answered))
        run_unrecorded(frame);
    arena_clear(&frame->arena);
    *frame->errno_place = frame->program_errno;
    return frame->call.result;
}

uint64_t recorder_finish_unrecorded(struct frame *frame)
{
    return finish(frame);
}

INLINE void frame_init(struct frame *frame, struct payload payloads[USUAL_PAYLOADS], uint64_t id,
                       const uint64_t *args, const struct frame_record *wrapper)
{
    const struct function *function = &functions[id];
    /* An initialiser would also clear the arguments that the function does not have. */
    memset(frame, 0, offsetof(struct frame, call.args));
    memset(&frame->arena, 0, sizeof *frame - offsetof(struct frame, arena));
    frame->call.function = function;
    frame->call.phase = CALL_ENTERS;
    frame->call.payloads = payloads;
    frame->wrapper = wrapper;
    frame->payload_capacity = USUAL_PAYLOADS;
    frame->errno_place = this_thread.errno_place;
    frame->program_errno = *frame->errno_place;
    words_copy(frame->call.args, args, function->param_count);
}

static const struct api_hooks *fewest_hooks_for(const struct call *call)
{
    if (!call->inserted && gl_is_plain(call->function) && gl_can_run_plain())
        return &plain_gl_hooks;
    return call_id(call) == FN_clSetKernelArg ? &cl_argument_hooks : hooks_for(call);
}

/* A stack_body for any call. */
static uint64_t pass(uint64_t id, const void *args, const void *wrapper, void *return_sp,
                     bool inserted)
{
    struct payload payloads[USUAL_PAYLOADS];
    struct frame frame;
    frame_init(&frame, payloads, id, args, wrapper);
    frame.call.inserted = inserted;
    stack_link(&frame.entry, return_sp);
    if (LIKELY(session_is_active())) {
        bool keeps_last = session.keeps_last;
        if (UNLIKELY(keeps_last))
            last_begin_call(&frame);
        record_with(&frame, keeps_last ? hooks_for(&frame.call) : fewest_hooks_for(&frame.call));
        if (UNLIKELY(keeps_last))
            gate_leave(&frame);
    }
    uint64_t result = finish(&frame);
    stack_unlink(&frame.entry);
    return result;
}

/* The commonest calls, when not inside another, get copies of the path, from which the compiler
 * drops the hooks that they lack. */
INLINE uint64_t pass_with(const struct api_hooks *hooks, uint64_t id, const void *args,
                          const void *wrapper, void *return_sp)
{
    struct payload payloads[USUAL_PAYLOADS];
    struct frame frame;
    frame_init(&frame, payloads, id, args, wrapper);
    frame.entry.program_sp = frame.entry.return_sp = return_sp;
    thread_stack.entry = &frame.entry;
    if (LIKELY(session_is_active()))
        record_with(&frame, hooks);
    uint64_t result = finish(&frame);
    thread_stack.entry = NULL;
    return result;
}

static uint64_t pass_plain_gl(uint64_t id, const void *args, const void *wrapper, void *return_sp,
                              bool inserted)
{
    if (UNLIKELY(!gl_can_run_plain()))
        return pass(id, args, wrapper, return_sp, inserted);
    return pass_with(&plain_gl_hooks, id, args, wrapper, return_sp);
}

static uint64_t pass_cl_argument(uint64_t id, const void *args, const void *wrapper,
                                 void *return_sp, bool inserted)
{
    (void)inserted;
    return pass_with(&cl_argument_hooks, id, args, wrapper, return_sp);
}

/* NULL until a function's first call has ended, and for good under deep checking. */
static _Atomic stack_body usual_bodies[FUNCTION_COUNT];

static stack_body usual_body(const struct function *function)
{
    if (settings.last)
        return pass;
    if (gl_is_plain(function))
        return pass_plain_gl;
    return function->canonical == FN_clSetKernelArg ? pass_cl_argument : pass;
}

/* The recording has stopped, for lack of memory for a stack. */
COLD static uint64_t pass_in_place(enum function_id id, const uint64_t *args,
                                   const struct frame_record *wrapper)
{
    struct payload payloads[USUAL_PAYLOADS];
    struct frame frame;
    frame_init(&frame, payloads, id, args, wrapper);
    return finish(&frame);
}

static uint64_t pass_from_anywhere(enum function_id id, const uint64_t *args,
                                   const struct frame_record *wrapper, bool inserted)
{
    void *top = stack_free_top();
    if (!thread_stack.top)
        return pass_in_place(id, args, wrapper);
    return stack_enter(id, args, wrapper, top, inserted, pass);
}

struct resolution {
    enum function_id id;
    const void *caller;
};

static void resolve(void *argument)
{
    const struct resolution *resolution = argument;
    lookup_resolve(resolution->id, resolution->caller);
}

static uint64_t pass_drivers_own(enum function_id id, const uint64_t *args, const void *caller)
{
    if (!lookup_cache[id])
        stack_run(resolve, &(struct resolution){id, caller});
    void *real = lookup_cache[id];
    return real ? function_invoke(&functions[id], real, args) : 0;
}

static void resume_traps(void *unused)
{
    (void)unused;
    traps_resume();
}

void recorder_resume_traps(void)
{
    stack_run(resume_traps, NULL);
}

__attribute__((noinline)) static uint64_t pass_unusually(enum function_id id, const uint64_t *args,
                                                         const struct frame_record *wrapper)
{
    /* OpenGL is not reentrant, so a handler that calls it does not mean to return. */
    escape_notice(functions[id].api != API_CL);
    if (stack_is_inside_call())
        return pass_drivers_own(id, args, wrapper->return_address);
    if (traps_are_wanted)
        traps_pause();
    uint64_t result = pass_from_anywhere(id, args, wrapper, false);
    if (traps_are_wanted)
        recorder_resume_traps();
    else if (session.state != SESSION_UNSTARTED && thread_stack.top)
        usual_bodies[id] = usual_body(&functions[id]);
    return result;
}

uint64_t intercept(enum function_id id, const uint64_t *args, const struct frame_record *wrapper)
{
    stack_body body = atomic_load_explicit(&usual_bodies[id], memory_order_relaxed);
    if (UNLIKELY(!body || thread_stack.entry || !thread_stack.top))
        return pass_unusually(id, args, wrapper);
    return stack_enter(id, args, wrapper, thread_stack.top, false, body);
}

static bool only_waits(const struct function *function)
{
    return (function->flags & (FUNCTION_BLOCKS | FUNCTION_WORK)) == FUNCTION_BLOCKS &&
           (function->api == API_CL || function->effect == EFFECT_SYNCHRONISES);
}

void recorder_end_escaped(struct frame *frame)
{
    struct call *call = &frame->call;
    const struct api_hooks *hooks = hooks_for(call);
    frame->wrapper = &no_wrapper; /* its part of the stack may be gone */
    bool has_outcome = hooks->escaped && hooks->escaped(frame);
    if (call->number && call->phase != CALL_WHOLE) {
        if (!has_outcome)
            call->error = CALL_NEVER_RETURNED;
        if (!has_outcome && !only_waits(call->function) &&
            !(call->function->flags & FUNCTION_QUERY))
            recorder_gap(call->function->name, "was left by a jump or an exception, so the trace "
                                               "cannot show how much of it took effect");
        leave(frame, hooks);
    }
    gate_leave(frame);
    arena_clear(&frame->arena);
}

uint64_t recorder_insert(enum function_id id, const uint64_t *args)
{
    return pass_from_anywhere(id, args, &no_wrapper, true);
}

/* A stack_body. */
static uint64_t pass_implied(uint64_t id, const void *given, const void *wrapper, void *return_sp,
                             bool inserted)
{
    (void)inserted;
    const struct call *call = given;
    struct payload payloads[USUAL_PAYLOADS];
    struct frame frame;
    frame_init(&frame, payloads, id, call->args, wrapper);
    frame.call.site = call->site;
    frame.call.result = call->result;
    frame.call.error = call->error;
    frame.answered = true;
    stack_link(&frame.entry, return_sp);
    if (session_is_active())
        record_with(&frame, &cl_implied_hooks);
    finish(&frame);
    stack_unlink(&frame.entry);
    return 0;
}

void recorder_imply(const struct frame *cause, const struct call *call)
{
    stack_enter(call->function->id, call, cause->wrapper, stack_free_top(), false, pass_implied);
}

void recorder_observe(enum function_id id, const uint64_t *args)
{
    if (traps_are_wanted)
        traps_pause();
    recorder_observe_at(id, args, NULL);
}

void recorder_observe_at(enum function_id id, const uint64_t *args, const void *site)
{
    pass_from_anywhere(id, args, &(struct frame_record){.return_address = site}, false);
}
