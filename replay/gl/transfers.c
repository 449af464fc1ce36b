#include "replay/gl/transfers.h"

#include <limits.h>

#include "replay/gl/buffers.h"
#include "replay/gl/probes/fill.h"

static void leave_out(struct host_region *host)
{
    ARRAY_PUSH(&host->undefined, (struct host_region_span){0, region_size(&host->region)});
}

/* The driver will follow the pointer, so this asks the driver and not the model. */
static bool has_pixel_buffer(const struct context *context, bool packs)
{
    GLenum name = packs ? GL_PIXEL_PACK_BUFFER_BINDING : GL_PIXEL_UNPACK_BUFFER_BINDING;
    GLint buffer = gl_driver_integer(&context->driver, name);
    return !replay_gl_refused() && buffer;
}

/* The model sizes the memory, and a trace can make the driver ignore a call that the model took. */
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

static const void *unpacked_pixels(struct invocation *invocation,
                                   const struct gl_transfer *transfer)
{
    const struct region *region = &transfer->region;
    enum arg_key key = invocation->call->function->params[transfer->arg].key;
    const void *packed = invocation_upload(invocation, key, region_size(region));
    if (!packed || (region_is_packed(region) && region->skip == 0))
        return packed;
    void *pixels = invocation_alloc(invocation, region_extent(region));
    if (pixels)
        region_scatter(region, pixels, 0, region_size(region), packed);
    return pixels;
}

static bool reads_pixels(const struct call *call)
{
    return call_id(call) == FN_glReadPixels || call_id(call) == FN_glReadnPixels;
}

/* Tells the user the first time that it returns true. */
static bool reads_window(struct context *context, const struct invocation *invocation)
{
    struct gl_replay *self = context->owner;
    const struct gl_context *state = replay_gl_state(invocation);
    if (!context->reads_window || !state || state->read_framebuffer->object.name)
        return false;
    if (!self->has_mentioned_window)
        replay_remark(self->replay, "pixels read from a window are not compared, since they depend "
                                    "on what covered it; draw to a framebuffer object to compare");
    self->has_mentioned_window = true;
    return true;
}

static void note_unrepeatable_writes(struct context *context, const struct invocation *invocation)
{
    const gl_access_array *accesses =
        gl_model_accesses(replay_model(invocation->replay)->gl, invocation->call);
    ARRAY_FOREACH (access, accesses) {
        if (access->buffer)
            replay_gl_note_unrepeatable(context, access->buffer, access->range);
    }
}

static void *packed_pixels(struct context *context, struct invocation *invocation,
                           const struct gl_transfer *transfer)
{
    const struct call *call = invocation->call;
    uint64_t extent = region_extent(&transfer->region);
    struct host_region *host = replay_open_host_region(invocation->replay, call->number);
    /* Pixels from outside the framebuffer are undefined, and drivers leave them unwritten. */
    host->base = reads_pixels(call) ? replay_gl_fill_memory(context, invocation, extent)
                                    : invocation_alloc(invocation, extent);
    if (!host->base)
        return NULL;
    host->region = transfer->region;
    if (call_has(call, ARG_bufSize))
        *invocation_arg(invocation, ARG_bufSize) = extent < INT_MAX ? extent : INT_MAX;
    if (reads_pixels(call) && reads_window(context, invocation))
        leave_out(host);
    return host->base;
}

void replay_gl_prepare_pixels(struct context *context, struct invocation *invocation)
{
    const struct call *call = invocation->call;
    struct gl_transfer transfer;
    if (!gl_call_transfer(replay_gl_state(invocation), call, &transfer)) {
        replay_fail(invocation->replay, "the trace does not say how large these pixels are");
        return;
    }
    uint64_t *pointer = &invocation->args[transfer.arg];
    if (has_pixel_buffer(context, transfer.packs)) {
        *pointer = call->args[transfer.arg];
        if (reads_pixels(call) && reads_window(context, invocation))
            note_unrepeatable_writes(context, invocation);
    } else if (!has_modelled_pixel_store(replay_gl_state(invocation), transfer.packs)) {
        replay_fail(invocation->replay, "the driver's pixel-store state is not the trace's");
    } else if (transfer.packs) {
        invocation->skip = !transfer.sized || !call->args[transfer.arg];
        if (!invocation->skip)
            *pointer = word_from_pointer(packed_pixels(context, invocation, &transfer));
    } else if (call->args[transfer.arg] && !transfer.sized) {
        replay_fail(invocation->replay, "the trace lacks these pixels, whose format is unknown");
    } else if (call->args[transfer.arg] && region_size(&transfer.region) > 0) {
        *pointer = word_from_pointer(unpacked_pixels(invocation, &transfer));
    } else if (!call->args[transfer.arg]) {
        replay_gl_fill_pixels(context, invocation, &transfer);
    }
}

static void get_image(struct invocation *invocation)
{
    const uint64_t *args = invocation->args;
    const struct host_region *host =
        replay_host_region(invocation->replay, invocation->call->number);
    uint64_t extent = host ? region_extent(&host->region) : INT_MAX;
    GLsizei size = extent < INT_MAX ? (GLsizei)extent : INT_MAX;
    GLint level = (GLint)args[1];
    if (call_id(invocation->call) == FN_glGetTexImage)
        DRIVER(glGetnTexImageARB)(args[0], level, args[2], args[3], size, word_to_pointer(args[4]));
    else
        DRIVER(glGetnCompressedTexImageARB)(args[0], level, size, word_to_pointer(args[2]));
}

uint64_t replay_gl_invoke_bounded(struct invocation *invocation, void *address)
{
    const struct function *function = invocation->call->function;
    if (function->canonical != FN_glGetTexImage &&
        function->canonical != FN_glGetCompressedTexImage)
        return function_invoke(function, address, invocation->args);
    get_image(invocation);
    return 0;
}

static bool is_repeatable(const struct context *context, const struct call *call)
{
    void *target = map_get(&context->query_targets, call_arg(call, ARG_id));
    return gl_query_is_repeatable(call, word_from_pointer(target));
}

void replay_gl_note_query_write(struct context *context, const struct invocation *invocation)
{
    if (!is_repeatable(context, invocation->call))
        note_unrepeatable_writes(context, invocation);
}

void replay_gl_prepare_query(struct context *context, struct invocation *invocation)
{
    const struct call *call = invocation->call;
    uint64_t *pointer = invocation_arg(invocation, ARG_params);
    if (context->driver.has[GL_HAS_QUERY_BUFFERS] &&
        gl_driver_integer(&context->driver, GL_QUERY_BUFFER_BINDING)) {
        *pointer = call_arg(call, ARG_params);
        replay_gl_note_query_write(context, invocation);
        return;
    }
    struct host_region *host = replay_open_host_region(invocation->replay, call->number);
    host->base = arena_alloc(&invocation->arena, sizeof(GLuint64));
    enum type type = call->function->params[function_param_index(call->function, ARG_params)].type;
    host->region = region_linear(type_size(type));
    if (!is_repeatable(context, call))
        leave_out(host);
    *pointer = word_from_pointer(host->base);
}

void replay_gl_finish_query(struct context *context, const struct invocation *invocation)
{
    const struct call *call = invocation->call;
    if (call_arg(call, ARG_pname) != GL_QUERY_RESULT_AVAILABLE ||
        !elements_at(call_elements(call, ARG_params), 0) ||
        !replay_host_region(context->owner->replay, call->number))
        return;
    GLuint result;
    DRIVER(glGetQueryObjectuiv)(invocation->args[0], GL_QUERY_RESULT, &result);
    replay_gl_refused();
}
