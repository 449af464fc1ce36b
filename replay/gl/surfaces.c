#include "replay/gl/surfaces.h"

#include "replay/gl/probes/fill.h"

enum { MAX_CONFIGS = 1024 };

/* How badly a configuration suits. Too few bits of something count for more than too many. */
static uint64_t mismatch(EGLDisplay display, EGLConfig config, const Pb__GlFormat *format)
{
    const struct {
        EGLint name;
        uint32_t wanted;
        uint64_t weight;
    } sizes[] = {
        {EGL_RED_SIZE, format->red, 16},        {EGL_GREEN_SIZE, format->green, 16},
        {EGL_BLUE_SIZE, format->blue, 16},      {EGL_ALPHA_SIZE, format->alpha, 4},
        {EGL_SAMPLES, format->samples, 16},     {EGL_DEPTH_SIZE, format->depth, 1},
        {EGL_STENCIL_SIZE, format->stencil, 1},
    };
    uint64_t total = 0;
    for (size_t i = 0; i < LENGTH_OF(sizes); i++) {
        EGLint value = 0;
        DRIVER(eglGetConfigAttrib)(display, config, sizes[i].name, &value);
        int64_t surplus = (int64_t)value - sizes[i].wanted;
        total += sizes[i].weight * (surplus < 0 ? -surplus * 16 : surplus);
    }
    return total;
}

static EGLConfig choose_config(const struct gl_replay *self, const struct lowered_surface *surface)
{
    EGLint api = surface->api == EGL_OPENGL_API ? EGL_OPENGL_BIT : EGL_OPENGL_ES2_BIT;
    const EGLint wanted[] = {EGL_SURFACE_TYPE, EGL_PBUFFER_BIT, EGL_RENDERABLE_TYPE, api, EGL_NONE};
    EGLConfig configs[MAX_CONFIGS];
    EGLint count = 0;
    DRIVER(eglChooseConfig)(self->display, wanted, configs, MAX_CONFIGS, &count);
    EGLConfig best = NULL;
    uint64_t least = UINT64_MAX;
    for (EGLint i = 0; i < count && least > 0; i++) {
        uint64_t distance = mismatch(self->display, configs[i], &surface->format);
        if (distance < least) {
            least = distance;
            best = configs[i];
        }
    }
    if (best && least > 0 && !surface->is_window)
        replay_remark(self->replay, "the driver has no pbuffer of the recorded format, so the "
                                    "nearest is used and its pixels may differ");
    return best;
}

void replay_gl_create_surface(const struct context *context, struct lowered_surface *surface)
{
    struct gl_replay *self = context->owner;
    const EGLint attributes[] = {
        EGL_WIDTH,
        surface->width,
        EGL_HEIGHT,
        surface->height,
        surface->is_srgb ? EGL_GL_COLORSPACE : EGL_NONE,
        EGL_GL_COLORSPACE_SRGB,
        EGL_NONE,
    };
    surface->user =
        DRIVER(eglCreatePbufferSurface)(self->display, choose_config(self, surface), attributes);
    if (surface->user)
        replay_gl_fill_surface(context, surface);
    else
        replay_fail(self->replay, "the driver cannot make a pbuffer of %d by %d pixels%s",
                    surface->width, surface->height, surface->is_srgb ? " in sRGB" : "");
}

bool replay_gl_begin_visit(struct surface_visit *visit, const struct gl_replay *self,
                           const struct lowered_surface *surface)
{
    const EGLint version[] = {EGL_CONTEXT_MAJOR_VERSION, 2, EGL_NONE};
    *visit = (struct surface_visit){
        .display = self->display,
        .api = DRIVER(eglQueryAPI)(),
        .context = DRIVER(eglGetCurrentContext)(),
        .draw = DRIVER(eglGetCurrentSurface)(EGL_DRAW),
        .read = DRIVER(eglGetCurrentSurface)(EGL_READ),
    };
    DRIVER(eglBindAPI)(surface->api);
    visit->own = DRIVER(eglCreateContext)(self->display, EGL_NO_CONFIG_KHR, NULL, version);
    if (visit->own &&
        DRIVER(eglMakeCurrent)(self->display, surface->user, surface->user, visit->own))
        return true;
    replay_gl_end_visit(visit);
    return false;
}

void replay_gl_end_visit(const struct surface_visit *visit)
{
    DRIVER(eglMakeCurrent)(visit->display, EGL_NO_SURFACE, EGL_NO_SURFACE, EGL_NO_CONTEXT);
    DRIVER(eglDestroyContext)(visit->display, visit->own);
    DRIVER(eglBindAPI)(visit->api);
    /* This fails for a surface that is being made anew, and then a later step does it. */
    DRIVER(eglMakeCurrent)(visit->display, visit->draw, visit->read, visit->context);
}
