/* Hands each OpenGL call to the parts of the lowering. */
#include "proto/note.h"
#include "replay/steps/gl/state.h"
#include "replay/steps/sharing/sharing.h"

struct gl_lowering *gl_lowering_create(void)
{
    return memory_zeroed(sizeof(struct gl_lowering));
}

void gl_lowering_destroy(struct gl_lowering *gl)
{
    gl_lowering_free_window_system(gl);
    map_free(&gl->unrepeatable, range_set_destroy);
    free(gl);
}

const Pb__GlNote *lower_gl_note(struct call_lowering *lowering)
{
    static const Pb__GlNote empty = PB__GL_NOTE__INIT;
    return note_unpack(lowering->call, &pb__gl_note__descriptor, lowering->arena) ?: &empty;
}

void lower_gl_offset(struct call_lowering *lowering, enum arg_key key, GLenum binding)
{
    lower_pass(lowering, key,
               (struct argument){.binding = binding, .word = call_arg(lowering->call, key)});
}

static bool is_signalled(uint64_t status)
{
    return status == GL_ALREADY_SIGNALED || status == GL_CONDITION_SATISFIED;
}

bool gl_call_saw_signal(const struct call *call)
{
    if (call->function->api == API_EGL) {
        return call->result == EGL_CONDITION_SATISFIED ||
               elements_at(call_elements(call, ARG_value), 0) == EGL_SIGNALED;
    }
    return is_signalled(call->result) ||
           elements_at(call_elements(call, ARG_values), 0) == GL_SIGNALED;
}

void lower_gl_finish(struct call_lowering *lowering)
{
    const struct recorded_context *context = lowering_gl_context(lowering);
    if (context && !context->lowered.in_primitive)
        LOWER_CALL(glFinish, .may_fail = false);
}

static bool is_repeated(struct call_lowering *lowering)
{
    const struct call *call = lowering->call;
    if (gl_call_role(call) == GL_ROLE_ANNOTATION ||
        call->function->flags & (FUNCTION_QUERY | FUNCTION_UNSUPPORTED | FUNCTION_OBSERVATION))
        return false;
    switch (call_id(call)) {
    /* Lists keep their names, and shader objects of this extension are never freed. */
    case FN_glGenLists:
    case FN_glDeleteObjectARB:
        return false;
    case FN_glLinkProgram:
    case FN_glProgramBinary: {
        const Pb__GlProgram *program = lower_gl_note(lowering)->program;
        return !call->error && (!program || program->linked);
    }
    /* These do part of their work even when they fail. */
    case FN_glEnd:
    case FN_glCallList:
    case FN_glCallLists:
        return true;
    default:
        return call->function->flags & FUNCTION_BINDS_SEVERAL
                   ? (int64_t)call_arg(call, ARG_count) <= GL_MODEL_BINDINGS
                   : !call->error;
    }
}

static void pass_image(struct call_lowering *lowering, enum arg_key name, enum arg_key target)
{
    const struct call *call = lowering->call;
    bool is_texture = call_arg(call, target) != GL_RENDERBUFFER;
    lower_pass(
        lowering, name,
        (struct argument){ARGUMENT_OBJECT, .word = call_arg(call, name),
                          .object = is_texture ? OBJECT_gl_texture : OBJECT_gl_renderbuffer});
}

static GLenum other_color_buffer(GLenum buffer)
{
    static const GLenum pairs[][2] = {{GL_FRONT, GL_BACK}, {GL_FRONT_LEFT, GL_BACK_LEFT}};
    for (size_t i = 0; i < LENGTH_OF(pairs); i++) {
        if (buffer == pairs[i][0] || buffer == pairs[i][1])
            return pairs[i][buffer == pairs[i][0]];
    }
    return buffer;
}

/* A pbuffer has one colour buffer, and drivers differ on whether that is the front or the back. */
static void add_other_color_buffers(struct call_lowering *lowering)
{
    struct lowered_call other = lowering->own;
    struct argument *last = &other.args[other.function->param_count - 1];
    bool differs = other_color_buffer(last->word) != last->word;
    last->word = other_color_buffer(last->word);
    if (last->kind == ARGUMENT_ELEMENTS) {
        GLenum *buffers = arena_copy(lowering->arena, last->data, last->count * sizeof *buffers);
        for (size_t i = 0; i < last->count; i++) {
            differs |= other_color_buffer(buffers[i]) != buffers[i];
            buffers[i] = other_color_buffer(buffers[i] == GL_BACK ? GL_BACK_LEFT : buffers[i]);
        }
        last->data = buffers;
    }
    if (differs)
        lowering->own.fallback = arena_copy(lowering->arena, &other, sizeof other);
}

static void lower_client_wait(struct call_lowering *lowering)
{
    const struct call *call = lowering->call;
    if (!(call->phase & CALL_RETURNS))
        return;
    lowering->own.is_poll = true;
    if (call->result == GL_TIMEOUT_EXPIRED)
        lower_pass(lowering, ARG_timeout, argument_word(0));
}

static void follow_primitive(struct lowered_context *context, enum function_id id)
{
    if (id != FN_glBegin && id != FN_glEnd && id != FN_glEndList)
        return;
    context->hides_errors |= id == FN_glEndList && context->in_primitive;
    context->in_primitive = id == FN_glBegin;
}

static void pass_linked_number(struct call_lowering *lowering)
{
    enum arg_key key;
    gl_call_numbering(lowering->call, &key);
    int arg = function_param_index(lowering->own.function, key);
    if (arg >= 0)
        lowering->own.args[arg].kind = ARGUMENT_LINKED;
}

static void lower_by_function(struct call_lowering *lowering)
{
    const struct call *call = lowering->call;
    switch (call_id(call)) {
    case FN_glGetBufferSubData:
    case FN_glGetNamedBufferSubData:
        lower_gl_buffer_read(lowering);
        break;
    case FN_glCopyImageSubData:
        pass_image(lowering, ARG_srcName, ARG_srcTarget);
        pass_image(lowering, ARG_dstName, ARG_dstTarget);
        break;
    case FN_glBeginQuery:
    case FN_glBeginQueryIndexed:
    case FN_glQueryCounter:
        if (call_arg(call, ARG_target))
            map_put(&lowering_gl_context(lowering)->query_targets, call_arg(call, ARG_id),
                    word_to_pointer(call_arg(call, ARG_target)));
        break;
    case FN_glGetQueryBufferObjectiv:
    case FN_glGetQueryBufferObjectuiv:
    case FN_glGetQueryBufferObjecti64v:
    case FN_glGetQueryBufferObjectui64v:
        lower_gl_query(lowering);
        break;
    case FN_glClientWaitSync:
        lower_client_wait(lowering);
        break;
    case FN_glCreateSyncFromCLeventARB:
        lower_sync_from_event(lowering);
        break;
    case FN_glDrawBuffer:
    case FN_glDrawBuffers:
    case FN_glReadBuffer:
    case FN_glNamedFramebufferDrawBuffer:
    case FN_glNamedFramebufferDrawBuffers:
    case FN_glNamedFramebufferReadBuffer:
        add_other_color_buffers(lowering);
        break;
    case FN_glUniformSubroutinesuiv:
        lower_gl_subroutines(lowering);
        break;
    case FN_glBufferData:
    case FN_glBufferStorage:
    case FN_glNamedBufferData:
    case FN_glNamedBufferStorage:
        lower_gl_fill_buffer(lowering);
        break;
    case FN_glUniformBlockBinding:
    case FN_glShaderStorageBlockBinding:
        pass_linked_number(lowering);
        break;
    default:
        if (call->function->flags & FUNCTION_SETS_UNIFORM)
            pass_linked_number(lowering);
    }
}

/* An array in the program's memory gets its pointer at each draw. */
static void lower_pointer(struct call_lowering *lowering)
{
    const struct call *call = lowering->call;
    if (!call_has(call, ARG_buffer) &&
        gl_context_buffer(lowering_gl_state(lowering), GL_ARRAY_BUFFER))
        lower_gl_offset(lowering, ARG_pointer, GL_ARRAY_BUFFER_BINDING);
    else if (!call_arg(call, ARG_buffer))
        lower_pass(lowering, ARG_pointer, argument_word(0));
}

static void lower_by_role(struct call_lowering *lowering)
{
    const struct call *call = lowering->call;
    switch (gl_call_role(call)) {
    case GL_ROLE_TRANSFER:
        lower_gl_pixels(lowering);
        break;
    case GL_ROLE_POINTER:
        lower_pointer(lowering);
        break;
    case GL_ROLE_MAP:
        lower_gl_map(lowering);
        break;
    case GL_ROLE_QUERY_RESULT:
        lower_gl_query(lowering);
        break;
    default:
        lower_by_function(lowering);
    }
}

static void mention_unsupported(struct call_lowering *lowering)
{
    const struct call *call = lowering->call;
    struct gl_lowering *gl = lowering->state->gl;
    if (call->function->flags & FUNCTION_QUERY || call->error || gl->has_mentioned_unsupported)
        return;
    gl->has_mentioned_unsupported = true;
    lower_remark(lowering, DEPARTS_FROM_RECORDING,
                 "%s cannot be recorded, so it is left out and later results may differ",
                 call->function->name);
}

void lower_gl_entry(struct call_lowering *lowering)
{
    const struct call *call = lowering->call;
    struct gl_lowering *gl = lowering->state->gl;
    gl->latest_call = call->number;
    if (gl->mappings)
        lower_gl_ending_mappings(lowering);
    if (call->function->flags & FUNCTION_UNSUPPORTED)
        mention_unsupported(lowering);
    if (call->function->api != API_GL || lowering->is_left_out || !lowering_gl_context(lowering) ||
        !lowering_gl_state(lowering) || !is_repeated(lowering) || !lower_by_descriptor(lowering))
        return;
    lowering->own.may_fail = call->error;
    follow_primitive(&lowering_gl_context(lowering)->lowered, call_id(call));
    if (gl->mappings)
        lower_gl_share_mappings(lowering);
    if (gl->unrepeatable.count && !gl->has_mentioned_unrepeatable)
        lower_gl_mention_unrepeatable(lowering);
    if (call->function->flags & FUNCTION_WORK && call_has(call, ARG_mode))
        lower_gl_draw(lowering);
    else
        lower_by_role(lowering);
}

static void lower_return_in_context(struct call_lowering *lowering, struct lowered_context *context)
{
    const struct call *call = lowering->call;
    enum function_id id = call_id(call);
    if (lowering->has_own && !call->error) {
        if (gl_call_role(call) == GL_ROLE_QUERY_RESULT)
            lower_gl_query_return(lowering);
        else if (call_has(call, ARG_internalformat))
            lower_gl_fill_images(lowering);
    }
    if (lowering->state->model->gl->sharing && lowering->has_own &&
        lowering->own.function->id == FN_glFenceSync)
        LOWER_CALL(glFlush, .why = "another thread may wait for it in OpenCL's place");
    /* Inside a primitive the answer is always zero, so glBegin failed, and does again. */
    if (id == FN_glGetError && call->result && context->in_primitive) {
        context->in_primitive = false;
        LOWER_CALL(glGetError, .why = "glBegin failed");
    }
    /* Where the program saw a fence signalled, however it asked, the steps wait for it. */
    if ((id == FN_glClientWaitSync || id == FN_glGetSynciv) && !call->error &&
        gl_call_saw_signal(call))
        lower_step(lowering, (struct lowered_step){STEP_AWAIT_FENCE, .object.name = call->args[0]});
}

void lower_gl_return(struct call_lowering *lowering)
{
    const struct call *call = lowering->call;
    struct recorded_context *context = lowering_gl_context(lowering);
    if (call->function->api != API_GL)
        lower_gl_window_call(lowering);
    else if (context)
        lower_return_in_context(lowering, &context->lowered);
    if (gl_call_role(call) == GL_ROLE_MAP)
        lower_gl_map_return(lowering);
    else if (lowering->has_own &&
             (call->function->flags & FUNCTION_HAS_OUTPUTS || gl_call_role(call)))
        lower_close_host(lowering, call->number);
    if (lowering->state->gl->mappings)
        lower_gl_completed_mappings(lowering);
}
