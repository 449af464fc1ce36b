#include "model/gl/objects/contexts.h"

#include "model/gl/lists.h"
#include "model/gl/mappings.h"
#include "model/gl/objects/objects.h"
#include "model/gl/objects/textures.h"
#include "model/gl/timeline.h"
#include "proto/note.h"

enum {
    GLX_CONTEXT_PROFILE_MASK = 0x9126,
    GLX_CONTEXT_ES_PROFILE_BIT = 0x4,
};

struct gl_context *gl_model_current(const struct gl_model *model, uint32_t thread)
{
    return thread < MAX_THREADS ? model->threads[thread].context : NULL;
}

static void group_release(struct gl_model *model, struct gl_group *group)
{
    if (--group->references)
        return;
    while (group->mappings.count)
        gl_mapping_end(model, group->mappings.items[0]);
    ARRAY_FREE(&group->mappings);
    ARRAY_FREE(&group->written);
    for (size_t kind = 0; kind < GL_KIND_SHARED_COUNT; kind++)
        gl_names_free(&group->objects[kind]);
    map_free(&group->lists, gl_list_free);
    gl_timelines_free(group);
    free(group);
}

static void context_release(struct gl_model *model, struct gl_context *context)
{
    if (!context || --context->references)
        return;
    gl_timeline_end(context->timeline);
    gl_unbind_buffer(context, NULL);
    gl_unbind_texture(context, NULL);
    for (size_t i = 0; i < GL_MODEL_BINDINGS; i++)
        gl_release(context->samplers[i]);
    for (size_t i = 0; i < GL_MODEL_TEXTURE_TARGETS; i++)
        gl_release(context->default_textures[i]);
    ARRAY_FOREACH (state, &context->client_stack)
        gl_client_state_release(state);
    ARRAY_FREE(&context->client_stack);
    gl_attrib_stack_free(context);
    gl_list_free(context->listing.open);
    gl_release(context->vertex_array);
    gl_release(context->feedback);
    gl_release(context->draw_framebuffer);
    gl_release(context->read_framebuffer);
    gl_release(context->program);
    gl_release(context->pipeline);
    for (size_t i = 0; i < LENGTH_OF(context->objects); i++)
        gl_names_free(&context->objects[i]);
    group_release(model, context->group);
    free(context);
}

void gl_contexts_free(struct gl_model *model)
{
    for (size_t i = 0; i < MAX_THREADS; i++)
        context_release(model, model->threads[i].context);
    MAP_FOREACH (entry, &model->contexts)
        context_release(model, entry->value);
    map_free(&model->contexts, NULL);
}

static void *add_default(const struct gl_step *step, enum gl_kind kind)
{
    void *object = gl_object_create(step, kind, 0);
    map_put(&step->context->objects[kind - GL_KIND_SHARED_COUNT], 0, object);
    return gl_retain(object);
}

static void set_defaults(const struct gl_step *step)
{
    struct gl_context *context = step->context;
    context->vertex_array = add_default(step, GL_KIND_VERTEX_ARRAY);
    context->feedback = add_default(step, GL_KIND_FEEDBACK);
    context->draw_framebuffer = add_default(step, GL_KIND_FRAMEBUFFER);
    context->read_framebuffer = gl_retain(context->draw_framebuffer);
    context->pack.alignment = 4;
    context->unpack.alignment = 4;
    context->switches.color_writes = UINT32_MAX;
    gl_default_textures_create(step);
}

static bool makes_es_context(const struct gl_step *step)
{
    if (step->call->function->api == API_EGL)
        return !step->model->threads[step->call->thread].desktop;
    struct elements list = call_elements(step->call, ARG_attrib_list);
    for (size_t i = 0; i + 1 < list.count; i += 2) {
        if (elements_at(list, i) == GLX_CONTEXT_PROFILE_MASK)
            return elements_at(list, i + 1) & GLX_CONTEXT_ES_PROFILE_BIT;
    }
    return false;
}

static bool makes_robust_context(const struct call *call)
{
    enum {
        EGL_ROBUST = 0x31b2,
        EGL_ROBUST_EXT = 0x30bf,
        EGL_FLAGS = 0x30fc,
        GLX_FLAGS = 0x2094,
        ROBUST_BIT = 4
    };
    struct elements list = call_elements(call, ARG_attrib_list);
    bool is_robust = false;
    for (size_t i = 0; i + 1 < list.count; i += 2) {
        uint64_t key = elements_at(list, i);
        uint64_t value = elements_at(list, i + 1);
        is_robust |= key == EGL_FLAGS || key == GLX_FLAGS
                         ? value & ROBUST_BIT
                         : (key == EGL_ROBUST || key == EGL_ROBUST_EXT) && value;
    }
    return is_robust;
}

static void create_context(const struct gl_step *step)
{
    struct gl_model *model = step->model;
    const struct call *call = step->call;
    if (!call->result)
        return;
    /* Each function has its own name for the context to share with. */
    int share_arg = call_id(call) == FN_glXCreateNewContext ? 3 : 2;
    const struct gl_context *shared = map_get(&model->contexts, call->args[share_arg]);
    struct gl_group *group = shared ? shared->group : memory_zeroed(sizeof *group);
    if (!shared)
        group->id = ++model->last_id;
    group->references++;

    struct gl_context *context = memory_zeroed(sizeof *context);
    context->id = ++model->last_id;
    context->handle = call->result;
    context->display = call_arg(call, ARG_dpy);
    context->window_system = call->function->api;
    context->es = makes_es_context(step);
    context->is_robust = makes_robust_context(call);
    context->binder = group->timelines.count % GL_MODEL_BINDERS;
    context->references = 1;
    context->group = group;
    context->timeline = gl_timeline_create(group, call);
    set_defaults(&(struct gl_step){model, context, call});
    context_release(model, map_put(&model->contexts, context->handle, context));
}

static bool is_destroyed_by(const struct gl_context *context, const struct call *call)
{
    /* Another thread may have been given the same handle while the call ran. */
    if (context->timeline->created.number > call->number ||
        context->window_system != call->function->api)
        return false;
    if (call_id(call) == FN_eglTerminate)
        return context->display == call_arg(call, ARG_dpy);
    return (call_id(call) == FN_eglDestroyContext || call_id(call) == FN_glXDestroyContext) &&
           context->handle == call_arg(call, ARG_ctx);
}

static struct gl_context *find_destroyed(const struct gl_model *model, const struct call *call)
{
    MAP_FOREACH (entry, &model->contexts) {
        if (is_destroyed_by(entry->value, call))
            return entry->value;
    }
    return NULL;
}

static void destroy_contexts(const struct gl_step *step)
{
    struct gl_context *context;
    while ((context = find_destroyed(step->model, step->call)))
        context_release(step->model, map_remove(&step->model->contexts, context->handle));
}

/* Whether the call takes the thread's context away, if it succeeds. */
static bool replaces(const struct call *call, const struct gl_context *current)
{
    enum function_id id = call_id(call);
    if (id == FN_eglThreadEnded)
        return current;
    if (!current || (id != FN_eglMakeCurrent && id != FN_eglReleaseThread &&
                     id != FN_glXMakeCurrent && id != FN_glXMakeContextCurrent))
        return false;
    uint64_t handle = call_arg(call, ARG_ctx);
    return handle ? handle != current->handle : call->function->api == current->window_system;
}

static void take_limits(struct gl_context *context, const struct call *call)
{
    Pb__GlNote *note = note_unpack(call, &pb__gl_note__descriptor, NULL);
    for (size_t i = 0; note && i < note->n_limits; i++) {
        const Pb__GlLimit *limit = note->limits[i];
        if (limit->name == GL_MAX_COMPUTE_WORK_GROUP_COUNT &&
            limit->index < LENGTH_OF(context->max_group_counts))
            context->max_group_counts[limit->index] = (uint32_t)limit->value;
    }
    pb__gl_note__free_unpacked(note, NULL);
}

static void make_current(const struct gl_step *step)
{
    struct gl_thread *thread = &step->model->threads[step->call->thread];
    if (!step->call->result)
        return;
    if (call_id(step->call) == FN_eglReleaseThread)
        thread->desktop = false;
    if (thread->context && !replaces(step->call, thread->context))
        return;
    struct gl_context *next = map_get(&step->model->contexts, gl_arg(step, ARG_ctx));
    if (next)
        next->references++;
    context_release(step->model, thread->context);
    thread->context = next;
    if (next && !next->max_group_counts[0])
        take_limits(next, step->call);
}

static void end_thread(const struct gl_step *step)
{
    struct gl_thread *thread = &step->model->threads[step->call->thread];
    context_release(step->model, thread->context);
    *thread = (struct gl_thread){0};
}

static void bind_api(const struct gl_step *step)
{
    if (step->call->result)
        step->model->threads[step->call->thread].desktop = gl_arg(step, ARG_api) == EGL_OPENGL_API;
}

static void list_mappings(struct gl_model *model, const struct gl_group *group)
{
    ARRAY_FOREACH (mapping, &group->mappings)
        ARRAY_PUSH(&model->ending, *mapping);
}

/* The last context of the group that the call would end, if it would end them all. */
static const struct gl_context *last_ended(const struct gl_model *model, const struct call *call,
                                           const struct gl_group *group)
{
    const struct gl_context *last = NULL;
    size_t count = 0;
    MAP_FOREACH (entry, &model->contexts) {
        const struct gl_context *context = entry->value;
        if (context->group == group && context->references == 1 && is_destroyed_by(context, call)) {
            last = context;
            count++;
        }
    }
    return count == group->references ? last : NULL;
}

void gl_contexts_list_ending_mappings(struct gl_model *model, const struct call *call)
{
    const struct gl_context *current = gl_model_current(model, call->thread);
    if (replaces(call, current) && current->references == 1 && current->group->references == 1)
        list_mappings(model, current->group);
    if (model->actions[call_id(call)][GL_ON_SUCCESS] != destroy_contexts)
        return;
    MAP_FOREACH (entry, &model->contexts) {
        const struct gl_context *context = entry->value;
        if (last_ended(model, call, context->group) == context)
            list_mappings(model, context->group);
    }
}

const struct gl_handler gl_context_handlers[] = {
    {GL_ON_SUCCESS,
     create_context,
     {FN_eglCreateContext, FN_glXCreateContext, FN_glXCreateNewContext,
      FN_glXCreateContextAttribsARB}},
    {GL_ON_SUCCESS,
     destroy_contexts,
     {FN_eglDestroyContext, FN_eglTerminate, FN_glXDestroyContext}},
    {GL_ON_SUCCESS,
     make_current,
     {FN_eglMakeCurrent, FN_eglReleaseThread, FN_glXMakeCurrent, FN_glXMakeContextCurrent}},
    {GL_ON_SUCCESS, end_thread, {FN_eglThreadEnded}},
    {GL_ON_SUCCESS, bind_api, {FN_eglBindAPI}},
    {0},
};
