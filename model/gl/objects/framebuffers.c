#include "model/gl/objects/framebuffers.h"

#include "model/gl/objects/objects.h"
#include "model/gl/objects/textures.h"

static void bind_framebuffer(const struct gl_step *step)
{
    uint64_t target = gl_arg(step, ARG_target);
    void *framebuffer = gl_obtain_to_bind(step, GL_KIND_FRAMEBUFFER, gl_arg(step, ARG_framebuffer));
    if (target != GL_READ_FRAMEBUFFER)
        GL_ASSIGN(&step->context->draw_framebuffer, framebuffer);
    if (target != GL_DRAW_FRAMEBUFFER)
        GL_ASSIGN(&step->context->read_framebuffer, framebuffer);
}

/* The framebuffer that argument `key` names, which may be NULL, or `bound` if the function lacks
 * that argument. */
static struct gl_framebuffer *named_or(const struct gl_step *step, enum arg_key key,
                                       struct gl_framebuffer *bound)
{
    if (!call_has(step->call, key))
        return bound;
    return (void *)gl_context_object(step->context, GL_KIND_FRAMEBUFFER, gl_arg(step, key));
}

static struct gl_framebuffer *changed_framebuffer(const struct gl_step *step, bool reading)
{
    if (call_has(step->call, ARG_framebuffer))
        return gl_obtain(step, GL_KIND_FRAMEBUFFER, gl_arg(step, ARG_framebuffer));
    return reading ? step->context->read_framebuffer : step->context->draw_framebuffer;
}

static struct gl_image attached_image(const struct gl_step *step)
{
    const struct call *call = step->call;
    struct gl_image image = {.level = (uint32_t)call_arg(call, ARG_level)};
    image.texture =
        call_has(call, ARG_renderbuffer)
            ? gl_obtain_to_bind(step, GL_KIND_RENDERBUFFER, call_arg(call, ARG_renderbuffer))
            : gl_obtain_to_bind(step, GL_KIND_TEXTURE, call_arg(call, ARG_texture));
    int face = gl_cube_face(call_arg(call, ARG_textarget));
    uint64_t layer = call_arg_or(call, ARG_layer, call_arg_or(call, ARG_zoffset, (uint64_t)face));
    image.layer = (uint32_t)call_arg_or(call, ARG_baseViewIndex, layer);
    image.layered = (int32_t)image.layer < 0;
    return image;
}

static void attach(const struct gl_step *step)
{
    struct gl_framebuffer *framebuffer =
        changed_framebuffer(step, gl_arg(step, ARG_target) == GL_READ_FRAMEBUFFER);
    uint64_t point = gl_arg(step, ARG_attachment);
    struct gl_image image = attached_image(step);
    for (size_t i = 0; i < GL_MODEL_ATTACHMENTS; i++) {
        uint64_t own = i == GL_MODEL_DEPTH     ? GL_DEPTH_ATTACHMENT
                       : i == GL_MODEL_STENCIL ? GL_STENCIL_ATTACHMENT
                                               : GL_COLOR_ATTACHMENT0 + i;
        if (point == own || (point == GL_DEPTH_STENCIL_ATTACHMENT && i >= GL_MODEL_COLORS)) {
            GL_ASSIGN(&framebuffer->attachments[i].texture, image.texture);
            framebuffer->attachments[i] = image;
        }
    }
}

static void set_draw_buffers(const struct gl_step *step)
{
    struct gl_framebuffer *framebuffer = changed_framebuffer(step, false);
    struct elements buffers = call_elements(step->call, ARG_bufs);
    for (size_t i = 0; i < GL_MODEL_COLORS; i++)
        framebuffer->draw_buffers[i] = (GLenum)elements_at(buffers, i);
    if (call_has(step->call, ARG_buf))
        framebuffer->draw_buffers[0] = (GLenum)gl_arg(step, ARG_buf);
}

static void set_read_buffer(const struct gl_step *step)
{
    changed_framebuffer(step, true)->read_buffer = (GLenum)gl_arg(step, ARG_src);
}

/* Sets the bit of the call's `index`, or all of them if it has none. */
static void set_indexed(uint32_t *mask, const struct call *call, bool value)
{
    uint32_t bits =
        call_has(call, ARG_index) ? UINT32_C(1) << call_arg(call, ARG_index) % 32 : UINT32_MAX;
    *mask = value ? *mask | bits : *mask & ~bits;
}

static void set_texturing(struct gl_context *context, const struct call *call, bool on)
{
    int index = gl_texture_target_index((GLenum)call->args[0]);
    uint64_t unit = call_arg_or(call, ARG_index, context->active_texture);
    if (index < 0 || unit >= GL_MODEL_FIXED_UNITS)
        return;
    uint16_t *targets = &context->switches.texturing[unit];
    *targets = on ? *targets | 1U << index : *targets & ~(1U << index);
}

static void set_switch(const struct gl_step *step)
{
    struct gl_switches *switches = &step->context->switches;
    bool on = call_id(step->call) == FN_glEnable || call_id(step->call) == FN_glEnablei;
    switch (step->call->args[0]) {
    case GL_BLEND:
        set_indexed(&switches->blend, step->call, on);
        break;
    case GL_SCISSOR_TEST:
        set_indexed(&switches->scissor_test, step->call, on);
        break;
    case GL_DEPTH_TEST:
        switches->depth_test = on;
        break;
    case GL_STENCIL_TEST:
        switches->stencil_test = on;
        break;
    case GL_RASTERIZER_DISCARD:
        switches->rasterizer_discard = on;
        break;
    default:
        set_texturing(step->context, step->call, on);
        break;
    }
}

static void set_color_mask(const struct gl_step *step)
{
    const uint64_t *channels = step->call->args + step->call->function->param_count - 4;
    set_indexed(&step->context->switches.color_writes, step->call,
                channels[0] || channels[1] || channels[2] || channels[3]);
    set_indexed(&step->context->switches.color_masks, step->call,
                !channels[0] || !channels[1] || !channels[2] || !channels[3]);
}

static void access_color(const struct gl_step *step, const struct gl_framebuffer *framebuffer,
                         GLenum buffer, unsigned flags)
{
    GLenum index = buffer - GL_COLOR_ATTACHMENT0;
    if (index < GL_MODEL_COLORS)
        gl_access_image(step, &framebuffer->attachments[index], GL_PATH_FRAMEBUFFER, flags);
}

/* `mask` is of GL_*_BUFFER_BIT. */
static void access_depth_stencil(const struct gl_step *step,
                                 const struct gl_framebuffer *framebuffer, uint64_t mask,
                                 unsigned flags)
{
    const struct gl_image *attachments = framebuffer->attachments;
    if (mask & GL_DEPTH_BUFFER_BIT)
        gl_access_image(step, &attachments[GL_MODEL_DEPTH], GL_PATH_FRAMEBUFFER, flags);
    if (mask & GL_STENCIL_BUFFER_BIT)
        gl_access_image(step, &attachments[GL_MODEL_STENCIL], GL_PATH_FRAMEBUFFER, flags);
}

/* The buffers that a format or the `buffer` of glClearBuffer* stands for. */
static GLbitfield buffers_of(uint64_t format)
{
    switch (format) {
    case GL_DEPTH:
    case GL_DEPTH_COMPONENT:
        return GL_DEPTH_BUFFER_BIT;
    case GL_STENCIL:
    case GL_STENCIL_INDEX:
        return GL_STENCIL_BUFFER_BIT;
    case GL_DEPTH_STENCIL:
        return GL_DEPTH_BUFFER_BIT | GL_STENCIL_BUFFER_BIT;
    default:
        return GL_COLOR_BUFFER_BIT;
    }
}

void gl_access_read_buffer(const struct gl_step *step, const struct gl_framebuffer *framebuffer,
                           unsigned flags)
{
    uint64_t mask = call_arg_or(step->call, ARG_mask, buffers_of(gl_arg(step, ARG_format)));
    if (mask & GL_COLOR_BUFFER_BIT)
        access_color(step, framebuffer, framebuffer->read_buffer, flags | GL_ACCESS_READS);
    access_depth_stencil(step, framebuffer, mask, flags | GL_ACCESS_READS);
}

void gl_access_draw_buffers(const struct gl_step *step)
{
    const struct gl_framebuffer *framebuffer = step->context->draw_framebuffer;
    const struct gl_switches *switches = &step->context->switches;
    if (!framebuffer->object.name || switches->rasterizer_discard)
        return;
    for (size_t i = 0; i < GL_MODEL_COLORS; i++) {
        if (framebuffer->draw_buffers[i] && switches->color_writes >> i & 1)
            access_color(step, framebuffer, framebuffer->draw_buffers[i],
                         GL_ACCESS_WRITES | (switches->blend >> i & 1 ? GL_ACCESS_READS : 0));
    }
    uint64_t tests = (switches->depth_test ? GL_DEPTH_BUFFER_BIT : 0) |
                     (switches->stencil_test ? GL_STENCIL_BUFFER_BIT : 0);
    access_depth_stencil(step, framebuffer, tests, GL_ACCESS_READS | GL_ACCESS_WRITES);
}

static void access_clear(const struct gl_step *step)
{
    const struct call *call = step->call;
    const struct gl_switches *switches = &step->context->switches;
    const struct gl_framebuffer *framebuffer =
        named_or(step, ARG_framebuffer, step->context->draw_framebuffer);
    if (!framebuffer || switches->rasterizer_discard)
        return;
    uint64_t mask = call_arg_or(call, ARG_mask, buffers_of(call_arg(call, ARG_buffer)));
    unsigned flags = GL_ACCESS_WRITES | (switches->scissor_test & 1 ? 0 : GL_ACCESS_WHOLE);
    for (size_t i = 0; mask & GL_COLOR_BUFFER_BIT && i < GL_MODEL_COLORS; i++) {
        if (call_arg_or(call, ARG_drawbuffer, i) == i && switches->color_writes >> i & 1)
            access_color(step, framebuffer, framebuffer->draw_buffers[i], flags);
    }
    access_depth_stencil(step, framebuffer, mask, GL_ACCESS_WRITES);
}

static void access_blit(const struct gl_step *step)
{
    const struct gl_framebuffer *source =
        named_or(step, ARG_readFramebuffer, step->context->read_framebuffer);
    const struct gl_framebuffer *target =
        named_or(step, ARG_drawFramebuffer, step->context->draw_framebuffer);
    uint64_t mask = gl_arg(step, ARG_mask);
    if (!source || !target)
        return;
    gl_access_read_buffer(step, source, 0);
    for (size_t i = 0; mask & GL_COLOR_BUFFER_BIT && i < GL_MODEL_COLORS; i++)
        access_color(step, target, target->draw_buffers[i], GL_ACCESS_WRITES);
    access_depth_stencil(step, target, mask, GL_ACCESS_WRITES);
}

static void set_viewport(const struct gl_step *step)
{
    const struct call *call = step->call;
    bool is_plain = call_id(call) == FN_glViewport;
    for (size_t axis = 0; axis < LENGTH_OF(step->context->viewport); axis++)
        step->context->viewport[axis] =
            is_plain ? call->args[axis] << 32 ^ call->args[axis + 2] : call->number << 16;
}

const struct gl_handler gl_framebuffer_handlers[] = {
    {GL_ON_SUCCESS,
     set_viewport,
     {FN_glViewport, FN_glViewportArrayv, FN_glViewportIndexedf, FN_glViewportIndexedfv}},
    {GL_ON_SUCCESS, bind_framebuffer, {FN_glBindFramebuffer}},
    {GL_ON_SUCCESS,
     attach,
     {FN_glFramebufferTexture, FN_glFramebufferTexture1D, FN_glFramebufferTexture2D,
      FN_glFramebufferTexture3D, FN_glFramebufferTextureLayer, FN_glFramebufferRenderbuffer,
      FN_glFramebufferTexture2DMultisampleEXT, FN_glFramebufferTextureMultiviewOVR,
      FN_glNamedFramebufferTexture, FN_glNamedFramebufferTextureLayer,
      FN_glNamedFramebufferRenderbuffer}},
    {GL_ON_SUCCESS,
     set_draw_buffers,
     {FN_glDrawBuffer, FN_glDrawBuffers, FN_glNamedFramebufferDrawBuffer,
      FN_glNamedFramebufferDrawBuffers}},
    {GL_ON_SUCCESS, set_read_buffer, {FN_glReadBuffer, FN_glNamedFramebufferReadBuffer}},
    {GL_ON_SUCCESS, set_switch, {FN_glEnable, FN_glDisable, FN_glEnablei, FN_glDisablei}},
    {GL_ON_SUCCESS, set_color_mask, {FN_glColorMask, FN_glColorMaski}},
    {GL_ON_ACCESS,
     access_clear,
     {FN_glClear, FN_glClearBufferiv, FN_glClearBufferuiv, FN_glClearBufferfv, FN_glClearBufferfi,
      FN_glClearNamedFramebufferiv, FN_glClearNamedFramebufferuiv, FN_glClearNamedFramebufferfv,
      FN_glClearNamedFramebufferfi}},
    {GL_ON_ACCESS, access_blit, {FN_glBlitFramebuffer, FN_glBlitNamedFramebuffer}},
    {0},
};
