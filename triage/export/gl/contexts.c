/* A context or surface is made only once a call needs it, which leaves out those that loaders and
 * toolkits make to probe the driver. */
#include "triage/export/exporter.h"

/* The `user` of a struct lowered_context. */
struct context {
    struct gl_request request;
    const struct lowered_context *lowered; /* NULL once it has been destroyed */
    struct variable *variable;
};

/* The `user` of a struct lowered_surface. */
struct surface {
    struct lowered_surface shape;
    bool is_drawn_to;
    struct variable *variable;
};

/* The surfaces may be NULL. */
struct made_current {
    struct context *context;
    struct surface *draw, *read;
};

void export_window_step(struct exporter *exporter, const struct lowered_step *step)
{
    struct arena *arena = &exporter->script.arena;
    struct lowered_context *context = step->window.context;
    struct lowered_surface *draw = step->window.draw, *read = step->window.read;
    if (step->kind == STEP_CREATE_CONTEXT) {
        struct context made = {context->request, context, NULL};
        context->user = arena_copy(arena, &made, sizeof made);
    } else if (step->kind == STEP_DESTROY_CONTEXT) {
        ((struct context *)context->user)->lowered = NULL;
    } else if (step->kind == STEP_CREATE_SURFACE) {
        struct surface made = {.shape = *draw};
        draw->user = arena_copy(arena, &made, sizeof made);
    } else if (step->kind == STEP_MAKE_CURRENT && context) {
        struct made_current made = {context->user, draw ? draw->user : NULL,
                                    read ? read->user : NULL};
        map_put(&exporter->gl.made_current, exporter->call->thread,
                arena_copy(arena, &made, sizeof made));
    } else if (step->kind == STEP_MAKE_CURRENT) {
        map_remove(&exporter->gl.made_current, exporter->call->thread);
    }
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
                                struct surface *surface)
{
    if (!surface)
        return "EGL_NO_SURFACE";
    if (surface->variable)
        return surface->variable->ref;
    const struct lowered_surface *shape = &surface->shape;
    const Pb__GlFormat *format = &shape->format;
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
        "%s = eglCreatePbufferSurface(display, %s, (EGLint[]){\n    EGL_WIDTH, %d, EGL_HEIGHT, %d, "
        "%sEGL_NONE});\nREQUIRE(%s);",
        surface->variable->ref, config->ref, shape->width, shape->height,
        shape->is_srgb ? "EGL_GL_COLORSPACE, EGL_GL_COLORSPACE_SRGB, " : "",
        surface->variable->ref);
    if (exporter->zeroes_new_storage && !shape->is_window)
        EMIT("zero_surface(%s);", surface->variable->ref);
    return surface->variable->ref;
}

bool export_is_in_primitive(const struct exporter *exporter)
{
    const struct lowered_context *context = exporter->gl.current->context->lowered;
    return context && (context->in_primitive || context->hides_errors);
}

void export_gl_check_errors(struct exporter *exporter)
{
    if (exporter->gl.current && !export_is_in_primitive(exporter))
        EMIT("REQUIRE(glGetError() == GL_NO_ERROR);");
}

uint64_t export_gl_scope(const struct exporter *exporter, bool per_context)
{
    const struct gl_context *state = gl_model_current(exporter->model.gl, exporter->call->thread);
    const struct made_current *binding =
        map_get(&exporter->gl.made_current, exporter->call->thread);
    const struct lowered_context *lowered = binding ? binding->context->lowered : NULL;
    if (lowered && lowered->borrowed_group)
        return lowered->borrowed_group;
    return !state ? 0 : per_context ? state->id : state->group->id;
}

bool export_use_context(struct exporter *exporter)
{
    uint64_t group = export_gl_scope(exporter, false);
    const struct made_current *binding =
        map_get(&exporter->gl.made_current, exporter->call->thread);
    const struct made_current *before = exporter->gl.current;
    if (!group || !binding)
        return false;
    if (binding == before)
        return true;
    struct context *context = binding->context;
    exporter->script.paragraph_is_due = true;
    export_gl_check_errors(exporter);
    if (!before)
        EMIT("open_display(argc > 1 ? atoi(argv[1]) : 0);");
    if (!context->variable)
        create_context(exporter, context, group);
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

void export_note_drawing(struct exporter *exporter, bool covers_all)
{
    struct surface *surface = exporter->gl.current->draw;
    if (!surface || surface->is_drawn_to)
        return;
    surface->is_drawn_to = true;
    exporter->first_pass->leftovers.are_possible |= !covers_all && !surface->shape.is_window;
}

bool export_reads_unknown_pixels(const struct exporter *exporter)
{
    const struct made_current *binding =
        map_get(&exporter->gl.made_current, exporter->call->thread);
    return binding && binding->read && !binding->read->is_drawn_to;
}
