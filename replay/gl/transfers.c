#include "replay/gl/transfers.h"

#include <limits.h>
#include <sys/param.h>

#include "model/gl/objects/textures.h"
#include "replay/gl/names.h"
#include "replay/gl/window_system.h"

static bool has_modelled_pixel_store(const struct gl_context *state, bool packs)
{
    bool agrees = state != NULL;
    for (size_t i = 0; agrees && i < GL_STORE_PARAMETERS; i++) {
        const struct gl_store_parameter *parameter = &gl_store_parameters[i];
        uint32_t modelled;
        memcpy(&modelled, (const char *)(packs ? &state->pack : &state->unpack) + parameter->offset,
               sizeof modelled);
        /* A driver that lacks the parameter leaves the answer alone. */
        GLint actual = (GLint)modelled;
        DRIVER(glGetIntegerv)(packs ? parameter->pack : parameter->unpack, &actual);
        agrees = (uint32_t)actual == modelled;
    }
    replay_gl_refused();
    return agrees;
}

static bool is_bound(const struct context *context, GLenum binding)
{
    GLint buffer = gl_driver_integer(&context->driver, binding);
    return !replay_gl_refused() && buffer;
}

bool replay_gl_check_pointers(const struct context *context, struct invocation *invocation)
{
    const struct lowered_call *own = invocation_own(invocation);
    const struct gl_context *state = replay_gl_state(invocation);
    struct gl_transfer transfer;
    for (int arg = 0; arg < own->function->param_count; arg++) {
        if (own->args[arg].binding && !is_bound(context, own->args[arg].binding)) {
            replay_fail(invocation->replay,
                        "the driver has no buffer bound for `%s`, as the trace has",
                        arg_names[own->function->params[arg].name]);
            return false;
        }
    }
    if (gl_call_transfer(state, invocation->call, &transfer) && !transfer.buffer &&
        !has_modelled_pixel_store(state, transfer.packs)) {
        replay_fail(invocation->replay, "the driver's pixel-store state is not the trace's");
        return false;
    }
    return true;
}

static uint64_t mapped_size(const struct invocation *invocation)
{
    const struct call *call = invocation->call;
    if (call_has(call, ARG_length))
        return call_arg(call, ARG_length);
    GLint64 size = 0;
    GLint small_size = 0;
    if (call_has(call, ARG_buffer))
        DRIVER(glGetNamedBufferParameteri64v)(invocation->args[0], GL_BUFFER_SIZE, &size);
    else
        DRIVER(glGetBufferParameteri64v)(invocation->args[0], GL_BUFFER_SIZE, &size);
    if (replay_gl_refused())
        DRIVER(glGetBufferParameteriv)(invocation->args[0], GL_BUFFER_SIZE, &small_size);
    return size ? size : small_size;
}

void replay_gl_check_mapping(struct invocation *invocation, const struct host_memory *memory)
{
    if (memory->base && mapped_size(invocation) < region_size(&memory->region))
        replay_fail(invocation->replay, "the driver's buffer is smaller than the trace's");
}

static void get_image(struct invocation *invocation)
{
    const struct lowered_call *own = invocation_own(invocation);
    const struct argument *pixels = &own->args[own->function->param_count - 1];
    const uint64_t *args = invocation_arg(invocation, ARG_target);
    uint64_t extent =
        pixels->kind == ARGUMENT_HOST ? region_extent(&pixels->host->region) : INT_MAX;
    GLsizei size = (GLsizei)MIN(extent, INT_MAX);
    GLint level = (GLint)args[1];
    if (call_id(invocation->call) == FN_glGetTexImage)
        DRIVER(glGetnTexImageARB)(args[0], level, args[2], args[3], size, word_to_pointer(args[4]));
    else
        DRIVER(glGetnCompressedTexImageARB)(args[0], level, size, word_to_pointer(args[2]));
}

/* EXT_direct_state_access has no function that takes a size, so its texture is bound for a while.
 */
static void get_named_image(struct invocation *invocation)
{
    const struct gl_context *state = replay_gl_state(invocation);
    int index = gl_texture_target_index(call_arg(invocation->call, ARG_target));
    if (index < 0 || state->active_texture >= GL_MODEL_BINDINGS)
        return;
    const struct gl_texture *bound = gl_unit_texture(state, state->active_texture, index);
    DRIVER(glBindTexture)(bound->target, *invocation_arg(invocation, ARG_texture));
    get_image(invocation);
    DRIVER(glBindTexture)
    (bound->target, replay_gl_name(replay_gl_current, OBJECT_gl_texture, bound->object.name));
}

static void get_unit_image(struct invocation *invocation)
{
    DRIVER(glActiveTexture)(call_arg(invocation->call, ARG_texunit));
    get_image(invocation);
    DRIVER(glActiveTexture)(GL_TEXTURE0 + replay_gl_state(invocation)->active_texture);
}

uint64_t replay_gl_invoke_bounded(struct invocation *invocation, void *address)
{
    const struct function *function = invocation_own(invocation)->function;
    if (function->canonical != FN_glGetTexImage &&
        function->canonical != FN_glGetCompressedTexImage)
        return function_invoke(function, address, invocation->args);
    if (call_has(invocation->call, ARG_texture))
        get_named_image(invocation);
    else if (call_has(invocation->call, ARG_texunit))
        get_unit_image(invocation);
    else
        get_image(invocation);
    return 0;
}
