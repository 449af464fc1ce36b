/* Which calls use a framebuffer. */
#pragma once

#include "model/gl/state.h"

static inline bool gl_call_draws(const struct call *call)
{
    return (call->function->flags & FUNCTION_WORK && call_has(call, ARG_mode)) ||
           call_id(call) == FN_glEnd;
}

static inline bool gl_call_clears(const struct call *call)
{
    return call_id(call) == FN_glClear || call_has(call, ARG_drawbuffer);
}

static inline bool gl_call_blits(const struct call *call)
{
    return call_has(call, ARG_srcX0);
}

/* As glCallList may. glEnd has the accesses of glBegin. */
static inline bool gl_call_may_write_anything(const struct call *call)
{
    return call->function->flags & FUNCTION_WRITES_MAPPINGS && call_id(call) != FN_glBegin;
}

/* Whether it draws, clears or blits to the context's window or pbuffer. */
static inline bool gl_call_writes_surface(const struct gl_context *context, const struct call *call)
{
    uint64_t named = call_arg_or(call, ARG_framebuffer, context->draw_framebuffer->object.name);
    return (gl_call_draws(call) || gl_call_clears(call) || gl_call_blits(call)) &&
           !call_arg_or(call, ARG_drawFramebuffer, named);
}

/* Whether it reads, copies or blits from there. */
static inline bool gl_call_reads_surface(const struct gl_context *context, const struct call *call)
{
    bool reads_pixels = call_has(call, ARG_x) && call_has(call, ARG_width) &&
                        (call_has(call, ARG_format) || call_has(call, ARG_level));
    return (gl_call_blits(call) || reads_pixels) &&
           !call_arg_or(call, ARG_readFramebuffer, context->read_framebuffer->object.name);
}
