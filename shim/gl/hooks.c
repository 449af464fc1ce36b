/* What OpenGL, EGL and GLX add to the recording of a call. */
#include "shim/gl/hooks.h"

#include "check/gl/repair.h"
#include "shim/gl/debug.h"
#include "shim/gl/draws.h"
#include "shim/gl/limits.h"
#include "shim/gl/programs.h"
#include "shim/gl/shadows.h"
#include "shim/gl/times.h"
#include "shim/gl/transfers.h"
#include "shim/gl/window_system.h"
#include "shim/live.h"
#include "shim/recorder.h"
#include "shim/session/session.h"
#include "shim/session/sites.h"

/* frame->state is the payload of a draw's vertices, or the unwritten ranges of a call that maps. */

static void insert_barrier(const struct context *context, uint64_t bits)
{
    if (context->driver.has[GL_HAS_IMAGES])
        recorder_insert(FN_glMemoryBarrier, &bits);
}

/* Returns whether there may be more to repair. */
static bool repair(const struct context *context, const struct frame *frame)
{
    struct model *model = recorder_lock();
    struct gl_repair needed = {0};
    struct call next = frame->call;
    next.site = sites_number(next.function, frame->wrapper);
    next.number = session.calls + 1;
    next.thread = this_thread.number;
    if (session.state == SESSION_ACTIVE && sync_plan_at(&settings.sync, next.number) == SYNC_FIX)
        needed = gl_check_repair(model->gl, &next);
    if (needed.barriers)
        live_added(&next, FN_glMemoryBarrier, needed.barriers);
    if (needed.finish)
        live_added(&next, FN_glFinish, 0);
    if (needed.cl_queue)
        live_added(&next, FN_clFinish, 0);
    recorder_unlock();
    if (needed.cl_queue)
        recorder_insert(FN_clFinish, &needed.cl_queue);
    if (needed.barriers)
        insert_barrier(context, needed.barriers);
    if (needed.finish)
        recorder_insert(FN_glFinish, (uint64_t[]){0});
    return needed.cl_queue;
}

static void prepare(struct frame *frame)
{
    struct context *context = current_context;
    if (!context || (frame->call.function->flags & FUNCTION_OBSERVATION))
        return;
    while (settings.sync.mode == SYNC_FIX && !context->in_primitive && repair(context, frame))
        continue;
    if (context->client_arrays && (frame->call.function->flags & FUNCTION_WORK))
        frame->state = draws_copy_vertices(context, frame);
}

static void enter_work(struct frame *frame, const struct gl_context *state)
{
    if (frame->state)
        frame_attach(frame, *(struct payload *)frame->state);
    draws_attach_inputs(frame, state);
}

static void entering(struct frame *frame, struct model *model)
{
    const struct call *call = &frame->call;
    enum gl_role role = gl_call_role(call);
    bool works = call->function->flags & FUNCTION_WORK;
    struct context *context = current_context;
    const struct gl_context *state =
        (role || works) && context ? gl_model_current(model->gl, call->thread) : NULL;
    if (context && !state && works)
        recorder_gap(call->function->name,
                     "was called in a context from before a fork, which this trace lacks");
    else if (state && works)
        enter_work(frame, state);
    else if (state && role == GL_ROLE_TRANSFER)
        transfers_attach_upload(frame, state);
    else if (state && role == GL_ROLE_POINTER)
        draws_follow_pointer(context, call, state);
    else if (state && role == GL_ROLE_MAP)
        frame->state = mappings_find_unwritten(frame, state);
    if (mappings_live)
        mappings_entering(frame, model->gl);
    if (role == GL_ROLE_FREE_BUFFER)
        mappings_end_storage(call, model->gl);
}

static void follow_primitives(struct context *context, struct frame *frame)
{
    enum function_id id = call_id(&frame->call);
    /* After a list that begins a primitive and does not end it, any glCallList may do so. */
    context->list_may_begin |= id == FN_glEndList && context->in_primitive;
    context->in_primitive = id == FN_glBegin;
    context_invoke(context, frame, frame->call.args);
}

static void get_pointer(struct context *context, struct frame *frame)
{
    context_invoke(context, frame, frame->call.args);
    debug_hide_callback(context, &frame->call);
}

static void map_range(struct context *context, struct frame *frame)
{
    context_invoke(context, frame, frame->call.args);
    shadows_offer(&frame->call);
}

static void get_buffer_pointer(struct context *context, struct frame *frame)
{
    context_invoke(context, frame, frame->call.args);
    shadows_correct_pointer(&frame->call);
}

static void get_state(struct context *context, struct frame *frame)
{
    context_invoke(context, frame, frame->call.args);
    programs_hide_binary_formats(&frame->call);
    limits_lower(&frame->call);
}

static void get_indexed_state(struct context *context, struct frame *frame)
{
    context_invoke(context, frame, frame->call.args);
    limits_lower(&frame->call);
}

void (*const gl_special_runs[FUNCTION_COUNT])(struct context *context, struct frame *frame) = {
    [FN_glGetError] = context_give_error,
    [FN_glBegin] = follow_primitives,
    [FN_glEnd] = follow_primitives,
    [FN_glEndList] = follow_primitives,
    [FN_glDebugMessageCallback] = debug_set_callback,
    [FN_glGetPointerv] = get_pointer,
    [FN_glMapBufferRange] = map_range,
    [FN_glMapNamedBufferRange] = map_range,
    [FN_glGetBufferPointerv] = get_buffer_pointer,
    [FN_glGetNamedBufferPointerv] = get_buffer_pointer,
    [FN_glGetBooleanv] = get_state,
    [FN_glGetIntegerv] = get_state,
    [FN_glGetInteger64v] = get_state,
    [FN_glGetFloatv] = get_state,
    [FN_glGetDoublev] = get_state,
    [FN_glGetIntegeri_v] = get_indexed_state,
    [FN_glGetInteger64i_v] = get_indexed_state,
    [FN_glGetFloati_v] = get_indexed_state,
    [FN_glGetDoublei_v] = get_indexed_state,
};

static void run_in_context(struct context *context, struct frame *frame)
{
    const struct call *call = &frame->call;
    if (gl_special_runs[call_id(call)])
        gl_special_runs[call_id(call)](context, frame);
    else if (gl_call_role(call) == GL_ROLE_COMPILE)
        programs_compile(context, frame);
    else if (gl_call_role(call) == GL_ROLE_LINK)
        programs_link(context, frame);
    else if (settings.times && call->function->flags & FUNCTION_WORK)
        times_invoke(context, frame);
    else
        context_invoke(context, frame, call->args);
}

static void run_without_context(struct frame *frame)
{
    const struct function *function = frame->call.function;
    frame_invoke(frame, frame->call.args);
    if (function->flags & FUNCTION_WORK)
        recorder_gap(function->name, "was called with no context that EGL or GLX had made current");
}

static void run(struct frame *frame)
{
    const struct function *function = frame->call.function;
    if (function->flags & FUNCTION_OBSERVATION)
        return;
    if (function->api != API_GL)
        window_system_run(frame);
    else if (current_context)
        run_in_context(current_context, frame);
    else
        run_without_context(frame);
}

static void leaving(struct frame *frame, struct model *model)
{
    const struct call *call = &frame->call;
    enum gl_role role = gl_call_role(call);
    if (shadows_exist)
        shadows_leaving(call);
    if (mappings_live)
        mappings_leaving(frame, model->gl);
    const struct gl_context *state =
        role && !call->error ? gl_model_current(model->gl, call->thread) : NULL;
    if (state && role == GL_ROLE_TRANSFER)
        transfers_attach_readback(frame, state);
    else if (state && role == GL_ROLE_QUERY_RESULT)
        transfers_attach_query_result(frame, state);
    else if (state && role == GL_ROLE_MAP)
        mappings_begin(frame, state, frame->state);
}

static void synchronise(struct frame *frame, enum sync_mode mode)
{
    const struct context *context = current_context;
    if (!context || context->in_primitive || frame->call.error)
        return;
    if (mode == SYNC_BARRIER)
        insert_barrier(context, GL_ALL_BARRIER_BITS);
    else if (mode == SYNC_FINISH || mode == SYNC_FLUSH)
        recorder_insert(mode == SYNC_FINISH ? FN_glFinish : FN_glFlush, (uint64_t[]){0});
}

static void run_unrecorded(struct frame *frame)
{
    const struct call *call = &frame->call;
    struct context *context = current_context;
    shadows_before_unrecorded();
    if (call->function->api != API_GL) {
        window_system_run_unrecorded(frame);
    } else if (context && call_id(call) == FN_glGetError) {
        context->in_primitive = false;
        context_give_error(context, frame);
    } else {
        frame_invoke(frame, call->args);
        if (context && call_id(call) == FN_glGetPointerv)
            debug_hide_callback(context, call);
        limits_lower(call);
    }
    shadows_after_unrecorded(call);
}

static bool escaped(struct frame *frame)
{
    return current_context && debug_end_escaped(current_context, frame);
}

static void forked(void)
{
    contexts_forked();
    mappings_forget();
}

const struct api_hooks gl_hooks = {
    .prepare = prepare,
    .entering = entering,
    .run = run,
    .leaving = leaving,
    .synchronise = synchronise,
    .collect_times = times_collect,
    .run_unrecorded = run_unrecorded,
    .thread_ending = window_system_end_thread,
    .escaped = escaped,
    .forked = forked,
};
