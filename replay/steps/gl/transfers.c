/* Memory for pixels and for the results of queries. */
#include <limits.h>
#include <sys/param.h>

#include "replay/steps/gl/state.h"

static bool reads_framebuffer(const struct call *call)
{
    return call_id(call) == FN_glReadPixels || call_id(call) == FN_glReadnPixels;
}

/* Tells the user the first time that it returns true. */
static bool reads_window(struct call_lowering *lowering)
{
    struct gl_lowering *gl = lowering->state->gl;
    if (!reads_framebuffer(lowering->call) || !lowering_gl_context(lowering)->reads_window ||
        lowering_gl_state(lowering)->read_framebuffer->object.name)
        return false;
    if (!gl->has_mentioned_window)
        lower_remark(lowering, DEPARTS_NOWHERE,
                     "pixels read from a window are not compared, since they depend on what "
                     "covered it; draw to a framebuffer object to compare");
    gl->has_mentioned_window = true;
    return true;
}

static struct argument result_in(struct call_lowering *lowering, struct host_region wanted,
                                 bool is_compared)
{
    struct host_region *host = lower_open_host(lowering, wanted);
    if (!is_compared)
        range_set_add(&host->undefined, range_at(0, region_size(&host->region)));
    return argument_host(host, 0);
}

static void lower_pixel_read(struct call_lowering *lowering, enum arg_key key, struct region region)
{
    /* Pixels from outside the framebuffer are undefined, and drivers leave them unwritten. */
    struct host_region wanted = {.region = region, .is_filled = reads_framebuffer(lowering->call)};
    lower_pass(lowering, key, result_in(lowering, wanted, !reads_window(lowering)));
    lower_pass(lowering, ARG_bufSize, argument_word(MIN(region_extent(&region), INT_MAX)));
}

void lower_gl_pixels(struct call_lowering *lowering)
{
    const struct call *call = lowering->call;
    struct gl_transfer transfer;
    if (!gl_call_transfer(lowering_gl_state(lowering), call, &transfer)) {
        lower_refuse(lowering, "the trace does not say how large these pixels are");
        return;
    }
    enum arg_key key = call->function->params[transfer.arg].key;
    bool is_given = call->args[transfer.arg];
    if (transfer.buffer) {
        lower_gl_offset(lowering, key,
                        transfer.packs ? GL_PIXEL_PACK_BUFFER_BINDING
                                       : GL_PIXEL_UNPACK_BUFFER_BINDING);
        if (reads_window(lowering))
            lower_gl_unrepeatable_writes(lowering);
    } else if (transfer.packs && transfer.sized && is_given) {
        lower_pixel_read(lowering, key, transfer.region);
    } else if (transfer.packs) {
        lowering->has_own = false;
    } else if (!is_given) {
        lower_gl_fill_pixels(lowering, &transfer);
    } else if (!transfer.sized) {
        lower_refuse(lowering, "the trace lacks these pixels, whose format is unknown");
    } else if (region_size(&transfer.region) > 0) {
        lower_pass(lowering, key, argument_upload(lowering, key, transfer.region));
    }
}

/* The specification lets the other queries count more than it takes, or measure time. */
static bool is_repeatable(const struct call_lowering *lowering)
{
    const struct call *call = lowering->call;
    GLenum target = word_from_pointer(
        map_get(&lowering_gl_context(lowering)->query_targets, call_arg(call, ARG_id)));
    if (call_arg(call, ARG_pname) != GL_QUERY_RESULT)
        return false;
    return target == GL_PRIMITIVES_GENERATED || target == GL_SAMPLES_PASSED ||
           target == GL_ANY_SAMPLES_PASSED || target == GL_TRANSFORM_FEEDBACK_PRIMITIVES_WRITTEN ||
           target == GL_TRANSFORM_FEEDBACK_OVERFLOW ||
           target == GL_TRANSFORM_FEEDBACK_STREAM_OVERFLOW;
}

void lower_gl_query(struct call_lowering *lowering)
{
    const struct call *call = lowering->call;
    int arg = function_param_index(call->function, ARG_params);
    if (arg < 0 || gl_context_buffer(lowering_gl_state(lowering), GL_QUERY_BUFFER)) {
        lower_gl_offset(lowering, ARG_params, GL_QUERY_BUFFER_BINDING);
        if (!is_repeatable(lowering))
            lower_gl_unrepeatable_writes(lowering);
        return;
    }
    struct host_region wanted = {.region =
                                     region_linear(type_size(call->function->params[arg].type))};
    lowering->own.args[arg] = result_in(lowering, wanted, is_repeatable(lowering));
    lowering->own.is_poll = call_arg(call, ARG_pname) == GL_QUERY_RESULT_AVAILABLE;
}

/* Where the program saw that a result was available, the steps wait for it. */
void lower_gl_query_return(struct call_lowering *lowering)
{
    const struct call *call = lowering->call;
    if (lowering->own.is_poll && elements_at(call_elements(call, ARG_params), 0))
        LOWER_CALL(glGetQueryObjectuiv, .may_fail = true, .why = "a poll told of this",
                   .args = {OBJECT(gl_query, call_arg(call, ARG_id)),
                            WORD(GL_QUERY_RESULT),
                            {ARGUMENT_OUTPUT, TYPE_U32, .count = sizeof(GLuint)}});
}
