#include "model/gl/model.h"

#include "model/gl/contents.h"
#include "model/gl/lists.h"
#include "model/gl/mappings.h"
#include "model/gl/objects/contexts.h"
#include "model/gl/objects/objects.h"
#include "model/sharing/sharing.h"

const struct gl_handler *const gl_handler_tables[] = {
    gl_buffer_handlers,      gl_context_handlers,   gl_draw_handlers,
    gl_framebuffer_handlers, gl_list_handlers,      gl_mapping_handlers,
    gl_object_handlers,      gl_parameter_handlers, gl_pixel_handlers,
    gl_program_handlers,     gl_texel_handlers,     gl_texture_handlers,
    gl_timeline_handlers,    gl_vertex_handlers,    NULL,
};

static void add_handlers(struct gl_model *model, const struct gl_handler *table)
{
    for (const struct gl_handler *handler = table; handler->action; handler++) {
        for (size_t i = 0; i < LENGTH_OF(handler->functions) && handler->functions[i]; i++)
            model->actions[handler->functions[i]][handler->moment] = handler->action;
    }
}

static void lose_state(const struct gl_step *step)
{
    step->model->has_unknown_state |= !(step->call->function->flags & FUNCTION_QUERY);
}

struct gl_model *gl_model_create(void)
{
    struct gl_model *model = memory_zeroed(sizeof *model);
    for (enum function_id id = 0; id < FUNCTION_COUNT; id++) {
        if (functions[id].flags & FUNCTION_UNSUPPORTED)
            model->actions[id][GL_ON_SUCCESS] = lose_state;
        if (functions[id].flags & FUNCTION_BINDS_SEVERAL)
            model->actions[id][GL_ON_FAILURE] = lose_state;
    }
    model->actions[FUNCTION_COUNT][GL_ON_SUCCESS] = lose_state;
    for (size_t i = 0; gl_handler_tables[i]; i++)
        add_handlers(model, gl_handler_tables[i]);
    return model;
}

void gl_model_observe(struct gl_model *model, const struct gl_observer *observer)
{
    model->observer = *observer;
}

void gl_model_destroy(struct gl_model *model)
{
    if (!model)
        return;
    NOTIFY(model, destroy, model);
    model->observer = (struct gl_observer){0};
    gl_contexts_free(model);
    map_free(&model->mappings, NULL);
    ARRAY_FREE(&model->accesses);
    ARRAY_FREE(&model->empty_resources);
    ARRAY_FREE(&model->ending);
    ARRAY_FREE(&model->completions);
    free(model);
}

const gl_access_array *gl_model_accesses(struct gl_model *model, const struct call *call)
{
    gl_action collect = model->actions[call_id(call)][GL_ON_ACCESS];
    struct gl_step step;
    model->accesses.count = model->empty_resources.count = 0;
    if (collect && gl_step_begin(&step, model, call)) {
        if (call->function->flags & FUNCTION_INITIALISES)
            gl_initialise_named(&step);
        collect(&step);
        if (step.context && step.context->listing.open)
            gl_list_limit_accesses(&step);
    }
    return &model->accesses;
}

static void apply_access(const struct gl_step *step, const struct gl_access *access)
{
    struct writes *writes = access->storage->writes;
    if (step->model->sharing)
        sharing_follow_access(step, access);
    if (gl_access_awaits_results(access))
        gl_advance(&step->context->timeline->flushed, step->call->number);
    if (access->flags & GL_ACCESS_DISCARDS ||
        (access->flags & GL_ACCESS_WRITES && access->levels & writes->unwritten_levels))
        gl_contents_apply(step, access);
    if (!(access->flags & GL_ACCESS_WRITES) || access->flags & GL_ACCESS_MAPS)
        return;
    writes->has_results = true;
    if (access->buffer && access->buffer->mapping)
        gl_mapping_note_write(step, access->buffer->mapping, access->range);
}

static void follow_accesses(const struct gl_step *step)
{
    const gl_access_array *accesses = gl_model_accesses(step->model, step->call);
    NOTIFY(step->model, accesses, step, accesses);
    if (step->call->error)
        return;
    ARRAY_FOREACH (access, accesses)
        apply_access(step, access);
}

bool gl_model_acts_on_entry(const struct gl_model *model, enum function_id id)
{
    return id < FUNCTION_COUNT && (model->actions[functions[id].canonical][GL_ON_ENTRY] ||
                                   functions[id].flags & FUNCTION_INITIALISES);
}

void gl_model_enter(struct gl_model *model, const struct call *call)
{
    gl_action action = model->actions[call_id(call)][GL_ON_ENTRY];
    struct gl_step step;
    if (call->payload_count && model->mappings.count)
        NOTIFY(model, host_writes, model, call);
    if (call->function->flags & FUNCTION_INITIALISES && gl_step_begin(&step, model, call))
        gl_initialise_named(&step);
    if (action && gl_step_begin(&step, model, call))
        action(&step);
}

/* Not inlined, or the calls that only set state would pay for saving its registers. */
__attribute__((noinline)) static void follow_return(struct gl_model *model, const struct call *call)
{
    const gl_action *actions = model->actions[call_id(call)];
    gl_action action = actions[call->error ? GL_ON_FAILURE : GL_ON_SUCCESS];
    struct gl_step step;
    if (!gl_step_begin(&step, model, call))
        return;
    if (step.context && call->function->api == API_GL && call_is_numbered(call)) {
        if (model->reports_returns)
            NOTIFY(model, returned, &step);
        if (call->error)
            NOTIFY(model, failed, &step);
    }
    if (!action && !actions[GL_ON_ACCESS])
        return;
    if (step.context && step.context->listing.open && gl_list_defers(&step))
        return;
    if (actions[GL_ON_ACCESS])
        follow_accesses(&step);
    if (action)
        action(&step);
}

void gl_model_return(struct gl_model *model, const struct call *call)
{
    const gl_action *actions = model->actions[call_id(call)];
    struct gl_context *context = model->threads[call->thread].context;
    model->completions.count = 0;
    if (actions[GL_ON_ACCESS] || call->error || !context || context->listing.open ||
        model->reports_returns)
        follow_return(model, call);
    else if (actions[GL_ON_SUCCESS])
        actions[GL_ON_SUCCESS](&(struct gl_step){model, context, call});
}

void gl_model_finish(struct gl_model *model)
{
    NOTIFY(model, finish, model);
}
