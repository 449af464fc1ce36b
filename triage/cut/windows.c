#include "triage/cut/windows.h"

#include <sys/param.h>

#include "model/gl/frames.h"
#include "model/gl/rendering.h"

enum { EGL_BUFFER_AGE = 0x313d, GLX_BUFFER_AGE = 0x20f4 };

#define UNDRAWN UINT64_MAX

/* Each number is that of the first call that the contents depend on, or UNDRAWN. */
struct surface {
    uint64_t color;
    uint64_t depth;
    uint64_t stencil;
    uint64_t shown; /* the last frame */
    bool is_pbuffer;
    bool is_preserved; /* by a swap */
};

struct survey {
    struct model model;
    struct map surfaces; /* by handle */
    ARRAY(struct range)
    needed; /* from each first call to the call that shows or reads the result */
    struct {
        uint64_t draw, read;
    } threads[MAX_THREADS];
};

static struct surface *surface_of(struct survey *survey, uint64_t handle)
{
    static const struct surface blank = {UNDRAWN, UNDRAWN, UNDRAWN, .shown = UNDRAWN};
    if (!map_get(&survey->surfaces, handle))
        map_put(&survey->surfaces, handle, memory_copy(&blank, sizeof blank));
    return map_get(&survey->surfaces, handle);
}

static void clear(struct surface *surface, const struct gl_context *context,
                  const struct call *call)
{
    const struct gl_switches *switches = &context->switches;
    bool is_whole = call_id(call) == FN_glClear && !(switches->scissor_test & 1) &&
                    !(switches->color_masks & 1) && !switches->rasterizer_discard &&
                    !context->renders_conditionally && !context->listing.open;
    uint64_t mask = call_arg_or(call, ARG_mask, UINT64_MAX);
    if (mask & GL_COLOR_BUFFER_BIT)
        surface->color = is_whole ? call->number : MIN(surface->color, call->number);
    if (mask & GL_DEPTH_BUFFER_BIT)
        surface->depth = is_whole ? call->number : MIN(surface->depth, call->number);
    if (mask & GL_STENCIL_BUFFER_BIT)
        surface->stencil = is_whole ? call->number : MIN(surface->stencil, call->number);
}

/* A display list may turn the tests on by itself. */
static void draw(struct surface *surface, const struct gl_context *context, const struct call *call)
{
    bool tests_depth = context->switches.depth_test || !gl_call_draws(call);
    bool tests_stencil = context->switches.stencil_test || !gl_call_draws(call);
    uint64_t first = MIN(call->number, MIN(tests_depth ? surface->depth : UNDRAWN,
                                           tests_stencil ? surface->stencil : UNDRAWN));
    surface->color = MIN(surface->color, first);
    surface->depth = tests_depth ? first : surface->depth;
    surface->stencil = tests_stencil ? first : surface->stencil;
}

static void follow_gl(struct survey *survey, const struct gl_context *context,
                      const struct call *call)
{
    if (gl_call_reads_surface(context, call)) {
        const struct surface *read = surface_of(survey, survey->threads[call->thread].read);
        uint64_t first = MIN(read->color, MIN(read->depth, read->stencil));
        ARRAY_PUSH(&survey->needed, (struct range){first, call->number});
    }
    bool is_legacy =
        call->function->flags & FUNCTION_WRITES_MAPPINGS && !context->draw_framebuffer->object.name;
    if (is_legacy || gl_call_writes_surface(context, call))
        (gl_call_clears(call) ? clear : draw)(
            surface_of(survey, survey->threads[call->thread].draw), context, call);
}

/* A swap leaves a window undefined, unless the program asks to keep it or asks how old it is. */
static void swap(struct survey *survey, const struct call *call)
{
    struct surface *surface = surface_of(survey, call->args[1]);
    ARRAY_PUSH(&survey->needed, (struct range){surface->color, call->number});
    surface->shown = surface->color;
    if (surface->is_pbuffer)
        return;
    surface->color = surface->is_preserved ? surface->color : UNDRAWN;
    surface->depth = surface->stencil = UNDRAWN;
}

static void follow_window_system(struct survey *survey, const struct call *call)
{
    enum gl_role role = gl_call_role(call);
    uint64_t attribute = call_arg(call, ARG_attribute);
    if (role == GL_ROLE_SWAP) {
        swap(survey, call);
    } else if (role == GL_ROLE_MAKE_CURRENT) {
        survey->threads[call->thread].draw = gl_call_draw_surface(call);
        survey->threads[call->thread].read = gl_call_read_surface(call);
    } else if (role == GL_ROLE_CREATE_WINDOW || role == GL_ROLE_CREATE_PBUFFER) {
        free(map_remove(&survey->surfaces, call->result));
        surface_of(survey, call->result)->is_pbuffer = role == GL_ROLE_CREATE_PBUFFER;
    } else if (attribute == EGL_SWAP_BEHAVIOR && call_id(call) == FN_eglSurfaceAttrib) {
        surface_of(survey, call->args[1])->is_preserved =
            call_arg(call, ARG_value) == EGL_BUFFER_PRESERVED;
    } else if (attribute == EGL_BUFFER_AGE || attribute == GLX_BUFFER_AGE) {
        struct surface *surface = surface_of(survey, call->args[1]);
        if (elements_at(call_elements(call, ARG_value), 0))
            surface->color = MIN(surface->color, surface->shown);
    }
}

uint64_t windows_find_start(struct trace *trace, struct range calls)
{
    struct survey *survey = memory_zeroed(sizeof *survey);
    model_init(&survey->model);
    trace_seek(trace, 0);
    for (const struct call *call; (call = trace_next(trace)) && call->number < calls.end;) {
        const struct gl_context *context = gl_model_current(survey->model.gl, call->thread);
        enum api api = call->function->api;
        bool has_succeeded = call->phase & CALL_RETURNS && !call->error;
        if (has_succeeded && api == API_GL && context)
            follow_gl(survey, context, call);
        else if (has_succeeded && api != API_GL && api != API_CL && gl_window_call_succeeded(call))
            follow_window_system(survey, call);
        model_apply(&survey->model, call);
    }
    /* The calls that one window adds may swap another. */
    for (size_t i = survey->needed.count; i-- > 0;) {
        if (survey->needed.items[i].end >= calls.start)
            calls.start = MIN(calls.start, survey->needed.items[i].start);
    }
    model_free(&survey->model);
    map_free(&survey->surfaces, free);
    ARRAY_FREE(&survey->needed);
    free(survey);
    return calls.start;
}
