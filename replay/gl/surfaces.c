#include "replay/gl/surfaces.h"

#include <limits.h>

#include "replay/gl/probes/fill.h"

enum { MAX_CONFIGS = 1024 };

static struct surface *add(struct gl_replay *self, uint64_t recorded, bool is_window)
{
    replay_gl_remove_surface(self, recorded);
    struct surface *surface = memory_zeroed(sizeof *surface);
    surface->is_window = is_window;
    map_put(&self->surfaces, recorded, surface);
    return surface;
}

void replay_gl_add_surface(struct gl_replay *self, struct invocation *invocation)
{
    const struct call *call = invocation->call;
    struct surface *surface = add(self, call->result, gl_call_role(call) == GL_ROLE_CREATE_WINDOW);
    const Pb__GlFormat *format = replay_gl_note(call, &invocation->arena)->format;
    surface->is_srgb = gl_call_attribute(call, EGL_GL_COLORSPACE, 0) == EGL_GL_COLORSPACE_SRGB;
    surface->has_format = format;
    if (format)
        surface->format = *format;
}

void replay_gl_remove_surface(struct gl_replay *self, uint64_t recorded)
{
    struct surface *surface = map_remove(&self->surfaces, recorded);
    if (surface && surface->actual)
        DRIVER(eglDestroySurface)(self->display, surface->actual);
    free(surface);
}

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

static EGLConfig choose_config(const struct context *context, const Pb__GlFormat *format,
                               bool is_window)
{
    struct gl_replay *self = context->owner;
    EGLint api = context->client_api == EGL_OPENGL_API ? EGL_OPENGL_BIT : EGL_OPENGL_ES2_BIT;
    const EGLint wanted[] = {EGL_SURFACE_TYPE, EGL_PBUFFER_BIT, EGL_RENDERABLE_TYPE, api, EGL_NONE};
    EGLConfig configs[MAX_CONFIGS];
    EGLint count = 0;
    DRIVER(eglChooseConfig)(self->display, wanted, configs, MAX_CONFIGS, &count);
    EGLConfig best = NULL;
    uint64_t least = UINT64_MAX;
    for (EGLint i = 0; i < count && least > 0; i++) {
        uint64_t distance = mismatch(self->display, configs[i], format);
        if (distance < least) {
            least = distance;
            best = configs[i];
        }
    }
    if (best && least > 0 && !is_window)
        replay_remark(self->replay, "the driver has no pbuffer of the recorded format, so the "
                                    "nearest is used and its pixels may differ");
    return best;
}

static EGLint side(uint32_t recorded)
{
    return recorded == 0 ? 1 : recorded > INT_MAX ? INT_MAX : (EGLint)recorded;
}

struct surface *replay_gl_surface(const struct context *context, uint64_t recorded,
                                  const Pb__GlSize *size)
{
    struct gl_replay *self = context->owner;
    struct surface *surface = map_get(&self->surfaces, recorded);
    if (!surface)
        surface = add(self, recorded, true);
    EGLint width = side(size ? size->width : (uint32_t)surface->width);
    EGLint height = side(size ? size->height : (uint32_t)surface->height);
    if (surface->actual && width == surface->width && height == surface->height)
        return surface;

    if (surface->actual)
        DRIVER(eglDestroySurface)(self->display, surface->actual);
    const Pb__GlFormat *format = surface->has_format ? &surface->format : &context->format;
    const EGLint attributes[] = {
        EGL_WIDTH,
        width,
        EGL_HEIGHT,
        height,
        surface->is_srgb ? EGL_GL_COLORSPACE : EGL_NONE,
        EGL_GL_COLORSPACE_SRGB,
        EGL_NONE,
    };
    surface->actual = DRIVER(eglCreatePbufferSurface)(
        self->display, choose_config(context, format, surface->is_window), attributes);
    surface->width = width;
    surface->height = height;
    if (!surface->actual) {
        replay_fail(self->replay, "the driver cannot make a pbuffer of %d by %d pixels%s", width,
                    height, surface->is_srgb ? " in sRGB" : "");
        return NULL;
    }
    replay_gl_fill_surface(context, surface->actual);
    return surface;
}
