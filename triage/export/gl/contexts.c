/* EGL and GLX become headless EGL. A context or surface is made only once a call needs it, which
 * leaves out those that loaders and toolkits make to probe the driver. */
#include "proto/gl/roles.h"
#include "proto/note.h"
#include "replay/gl/policy.h"
#include "triage/export/exporter.h"

struct context {
    struct gl_request request;
    Pb__GlFormat format; /* for GLX drawables */
    struct variable *variable;
};

struct surface {
    Pb__GlFormat format;
    bool has_format;
    bool is_window;
    bool is_srgb;
    bool is_drawn_to;
    uint32_t width, height;
    struct variable *variable;
};

/* The surfaces are recorded handles. */
struct made_current {
    struct context *context;
    uint64_t draw, read;
};

static const Pb__GlNote *note_of(struct exporter *exporter)
{
    static const Pb__GlNote none = PB__GL_NOTE__INIT;
    const Pb__GlNote *note =
        note_unpack(exporter->call, &pb__gl_note__descriptor, &exporter->script.scratch);
    return note ? note : &none;
}

static void add_context(struct exporter *exporter)
{
    const struct call *call = exporter->call;
    const Pb__GlFormat *format = note_of(exporter)->format;
    EGLenum api = word_from_pointer(map_get(&exporter->gl.bound_apis, call->thread));
    struct context *context = arena_alloc(&exporter->script.arena, sizeof *context);
    context->request = gl_request_of(call, api);
    if (format)
        context->format = *format;
    map_put(&exporter->gl.contexts, call->result, context);
}

static void add_surface(struct exporter *exporter)
{
    const struct call *call = exporter->call;
    const Pb__GlFormat *format = note_of(exporter)->format;
    struct surface surface = {
        .format = format ? *format : (Pb__GlFormat)PB__GL_FORMAT__INIT,
        .has_format = format,
        .is_window = gl_call_role(call) == GL_ROLE_CREATE_WINDOW,
        .is_srgb = gl_call_attribute(call, EGL_GL_COLORSPACE, 0) == EGL_GL_COLORSPACE_SRGB,
    };
    map_put(&exporter->gl.surfaces, call->result,
            arena_copy(&exporter->script.arena, &surface, sizeof surface));
}

/* A surface that no call made is a plain X window. A surface that changes its size is made anew. */
static void size_surface(struct exporter *exporter, uint64_t recorded, const Pb__GlSize *size)
{
    struct surface *surface = map_get(&exporter->gl.surfaces, recorded);
    if (!surface && recorded) {
        map_put(&exporter->gl.surfaces, recorded,
                surface = arena_alloc(&exporter->script.arena, sizeof *surface));
        surface->is_window = true;
    }
    if (surface && size && (size->width != surface->width || size->height != surface->height)) {
        surface->width = size->width;
        surface->height = size->height;
        surface->variable = NULL;
    }
}

static void bind(struct exporter *exporter, struct made_current binding)
{
    size_surface(exporter, binding.draw, note_of(exporter)->draw_size);
    size_surface(exporter, binding.read, note_of(exporter)->read_size);
    map_put(&exporter->gl.made_current, exporter->call->thread,
            arena_copy(&exporter->script.arena, &binding, sizeof binding));
}

static const char *attribute_list(struct exporter *exporter, const EGLint *list)
{
    text_buffer text = {0};
    for (; *list != EGL_NONE; list += 2) {
        const char *value =
            literal_argument(&exporter->script, FN_eglCreateContext, ARG_attrib_list, list[1]);
        if (list[0] == EGL_CONTEXT_OPENGL_PROFILE_MASK)
            value = list[1] & EGL_CONTEXT_OPENGL_CORE_PROFILE_BIT
                        ? "EGL_CONTEXT_OPENGL_CORE_PROFILE_BIT"
                        : "EGL_CONTEXT_OPENGL_COMPATIBILITY_PROFILE_BIT";
        put_printf(&text, "%s%s, %s,", list[0] == EGL_CONTEXT_MINOR_VERSION ? " " : "\n    ",
                   list[0] == EGL_CONTEXT_MAJOR_VERSION
                       ? "EGL_CONTEXT_MAJOR_VERSION"
                       : literal_argument(&exporter->script, FN_eglCreateContext, ARG_attrib_list,
                                          list[0]),
                   value);
    }
    return TEXT("(EGLint[]){%s EGL_NONE}", script_take(&exporter->script, &text));
}

static void create_context(struct exporter *exporter, struct context *context, uint64_t group)
{
    const struct variable *share = map_get(&exporter->gl.groups, group);
    EGLint list[GL_REQUEST_ROOM];
    gl_request_attributes(context->request, list);
    context->variable = export_variable(exporter, "EGLContext", NULL, "context");
    map_put(&exporter->gl.groups, group, context->variable);
    EMIT("REQUIRE(eglBindAPI(%s));",
         context->request.api == EGL_OPENGL_API ? "EGL_OPENGL_API" : "EGL_OPENGL_ES_API");
    EMIT("%s = eglCreateContext(display, EGL_NO_CONFIG_KHR, %s, %s);", context->variable->ref,
         share ? share->ref : "NULL", attribute_list(exporter, list));
}

static const char *surface_code(struct exporter *exporter, const struct context *context,
                                uint64_t recorded)
{
    struct surface *surface = map_get(&exporter->gl.surfaces, recorded);
    if (!surface)
        return "EGL_NO_SURFACE";
    if (surface->variable)
        return surface->variable->ref;
    const Pb__GlFormat *format = surface->has_format ? &surface->format : &context->format;
    const struct variable *config = export_variable(exporter, "EGLConfig", NULL, "config");
    surface->variable = export_variable(exporter, "EGLSurface", NULL, "surface");
    EMIT("%s = find_config(%u, (EGLint[]){\n"
         "    EGL_SURFACE_TYPE, EGL_PBUFFER_BIT, EGL_RENDERABLE_TYPE, %s,\n"
         "    EGL_RED_SIZE, %u, EGL_GREEN_SIZE, %u, EGL_BLUE_SIZE, %u, EGL_ALPHA_SIZE, %u,\n"
         "    EGL_DEPTH_SIZE, %u, EGL_STENCIL_SIZE, %u, EGL_SAMPLES, %u, EGL_NONE});",
         config->ref, format->red,
         context->request.api == EGL_OPENGL_API ? "EGL_OPENGL_BIT" : "EGL_OPENGL_ES2_BIT",
         format->red, format->green, format->blue, format->alpha, format->depth, format->stencil,
         format->samples);
    EMIT(
        "%s = eglCreatePbufferSurface(display, %s, (EGLint[]){\n    EGL_WIDTH, %u, EGL_HEIGHT, %u, "
        "%sEGL_NONE});\nREQUIRE(%s);",
        surface->variable->ref, config->ref, surface->width ? surface->width : 1,
        surface->height ? surface->height : 1,
        surface->is_srgb ? "EGL_GL_COLORSPACE, EGL_GL_COLORSPACE_SRGB, " : "",
        surface->variable->ref);
    if (exporter->zeroes_new_storage && !surface->is_window)
        EMIT("zero_surface(%s);", surface->variable->ref);
    return surface->variable->ref;
}

void export_gl_check_errors(struct exporter *exporter)
{
    if (exporter->gl.current && !exporter->gl.in_primitive)
        EMIT("REQUIRE(glGetError() == GL_NO_ERROR);");
}

bool export_use_context(struct exporter *exporter)
{
    const struct gl_context *state = gl_model_current(exporter->model.gl, exporter->call->thread);
    const struct made_current *binding =
        map_get(&exporter->gl.made_current, exporter->call->thread);
    const struct made_current *before = exporter->gl.current;
    if (state && (!binding || !binding->context))
        export_refuse(exporter, "the trace lacks the call that made its context");
    if (!state || !binding || !binding->context)
        return false;
    if (binding == before)
        return true;
    struct context *context = binding->context;
    exporter->script.paragraph_is_due = true;
    export_gl_check_errors(exporter);
    if (!before)
        EMIT("open_display(argc > 1 ? atoi(argv[1]) : 0);");
    if (!context->variable)
        create_context(exporter, context, state->group->id);
    const char *draw = surface_code(exporter, context, binding->draw);
    const char *read = surface_code(exporter, context, binding->read);
    EMIT("REQUIRE(%s && eglMakeCurrent(display, %s, %s, %s));", context->variable->ref, draw, read,
         context->variable->ref);
    if (!before)
        EMIT("printf(\"%%s, %%s\\n\", glGetString(GL_RENDERER), glGetString(GL_VERSION));");
    exporter->gl.current = binding;
    exporter->script.paragraph_is_due = true;
    return true;
}

void export_note_drawing(struct exporter *exporter)
{
    struct surface *surface = map_get(&exporter->gl.surfaces, exporter->gl.current->draw);
    if (surface)
        surface->is_drawn_to = true;
}

bool export_reads_unknown_pixels(const struct exporter *exporter)
{
    const struct surface *surface = map_get(&exporter->gl.surfaces, exporter->gl.current->read);
    return surface && (surface->is_window || !surface->is_drawn_to);
}

static void use_fence(struct exporter *exporter)
{
    const struct call *call = exporter->call;
    const struct object *fence = object_find(exporter, OBJECT_egl_sync, call_arg(call, ARG_sync));
    if (!fence || !call_has(call, ARG_sync))
        return;
    if (call_id(call) == FN_eglDestroySync)
        EMIT("eglDestroySync(display, %s);", fence->variable->ref);
    else if (call_id(call) == FN_eglWaitSync && export_use_context(exporter))
        EMIT("eglWaitSync(display, %s, 0);", fence->variable->ref);
    else if (gl_call_saw_signal(call))
        EMIT("eglClientWaitSync(display, %s, EGL_SYNC_FLUSH_COMMANDS_BIT, EGL_FOREVER);",
             fence->variable->ref);
}

static void other_call(struct exporter *exporter)
{
    const struct call *call = exporter->call;
    switch (call_id(call)) {
    case FN_eglBindAPI:
        map_put(&exporter->gl.bound_apis, call->thread,
                word_to_pointer(call->args[0] ? call->args[0] : EGL_NONE));
        break;
    case FN_eglWaitClient:
    case FN_eglWaitGL:
    case FN_glXWaitGL:
        if (export_use_context(exporter))
            EMIT("glFinish();");
        break;
    case FN_eglCreateSync:
    case FN_eglCreateSyncKHR:
        if (call_arg(call, ARG_type) == EGL_SYNC_FENCE && export_use_context(exporter))
            EMIT("%s = eglCreateSync(display, EGL_SYNC_FENCE, NULL);",
                 object_create(exporter, OBJECT_egl_sync, call->result, NULL)->variable->ref);
        break;
    default:
        use_fence(exporter);
    }
}

static void swap(struct exporter *exporter)
{
    if (!export_use_context(exporter))
        return;
    EMIT("glFlush(); /* the end of a frame */");
    if (note_of(exporter)->draw_size)
        bind(exporter, *exporter->gl.current);
}

void export_window_call(struct exporter *exporter)
{
    const struct call *call = exporter->call;
    if (call_id(call) == FN_eglReleaseThread || call_id(call) == FN_eglThreadEnded)
        map_remove(&exporter->gl.bound_apis, call->thread);
    if (call->error || !gl_window_call_succeeded(call))
        return;
    switch (gl_call_role(call)) {
    case GL_ROLE_CREATE_CONTEXT:
        add_context(exporter);
        break;
    case GL_ROLE_MAKE_CURRENT:
        bind(exporter,
             (struct made_current){map_get(&exporter->gl.contexts, call_arg(call, ARG_ctx)),
                                   gl_call_draw_surface(call), gl_call_read_surface(call)});
        break;
    case GL_ROLE_CREATE_WINDOW:
    case GL_ROLE_CREATE_PBUFFER:
        add_surface(exporter);
        break;
    case GL_ROLE_SWAP:
        swap(exporter);
        break;
    default:
        other_call(exporter);
    }
}
