#include "check/gl/model.h"

#include "check/checker.h"
#include "check/gl/contexts.h"
#include "check/gl/mappings.h"

const struct rule gl_rules[] = {{0}};

static const struct gl_handler *const handler_tables[] = {
    gl_buffer_handlers,  gl_context_handlers, gl_draw_handlers,     gl_framebuffer_handlers,
    gl_mapping_handlers, gl_object_handlers,  gl_pixel_handlers,    gl_program_handlers,
    gl_texel_handlers,   gl_texture_handlers, gl_timeline_handlers, gl_vertex_handlers,
};

static void add_handlers(struct gl_model *model, const struct gl_handler *table)
{
    for (const struct gl_handler *handler = table; handler->action; handler++) {
        for (size_t i = 0; i < LENGTH_OF(handler->functions) && handler->functions[i]; i++)
            model->actions[handler->functions[i]][handler->moment] = handler->action;
    }
}

struct gl_model *gl_model_create(struct checker *checker)
{
    struct gl_model *model = memory_zeroed(sizeof *model);
    model->checker = checker;
    model->advice = checker && checker_options(checker)->advice;
    model->strict = checker && checker_options(checker)->strict;
    for (size_t i = 0; i < LENGTH_OF(handler_tables); i++)
        add_handlers(model, handler_tables[i]);
    return model;
}

void gl_model_destroy(struct gl_model *model)
{
    if (!model)
        return;
    model->checker = NULL;
    gl_contexts_free(model);
    map_free(&model->mappings, NULL);
    map_free(&model->barrier_sites, free);
    map_free(&model->open_waits, free);
    ARRAY_FREE(&model->accesses);
    ARRAY_FREE(&model->ending);
    ARRAY_FREE(&model->arrivals);
    free(model);
}

/* False for a call of OpenGL without a context, which does nothing. */
static bool begin_step(struct gl_step *step, struct gl_model *model, const struct call *call)
{
    *step = (struct gl_step){model, model->threads[call->thread].context, call};
    return step->context || call->function->api != API_GL;
}

const gl_access_array *gl_model_accesses(struct gl_model *model, const struct call *call)
{
    gl_action collect = model->actions[call_id(call)][GL_ON_ACCESS];
    struct gl_step step;
    model->accesses.count = 0;
    if (collect && begin_step(&step, model, call))
        collect(&step);
    return &model->accesses;
}

static void apply_access(const struct gl_step *step, const struct gl_access *access)
{
    struct gl_buffer *buffer = access->buffer;
    if (!buffer)
        return;
    if (access->flags & GL_ACCESS_DISCARDS)
        spans_put(&buffer->unwritten, (struct span){access->range, call_mark(step->call)});
    if (!(access->flags & GL_ACCESS_WRITES) || access->flags & GL_ACCESS_MAPS)
        return;
    spans_erase(&buffer->unwritten, access->range);
    buffer->has_results = true;
    if (buffer->mapping)
        gl_mapping_note_write(step, buffer->mapping, access->range);
}

void gl_model_enter(struct gl_model *model, const struct call *call)
{
    gl_action action = model->actions[call_id(call)][GL_ON_ENTRY];
    struct gl_step step;
    if (action && begin_step(&step, model, call))
        action(&step);
}

void gl_model_return(struct gl_model *model, const struct call *call)
{
    const gl_action *actions = model->actions[call_id(call)];
    gl_action action = actions[call->error ? GL_ON_FAILURE : GL_ON_SUCCESS];
    struct gl_step step;
    model->arrivals.count = 0;
    if (!begin_step(&step, model, call))
        return;
    if (actions[GL_ON_ACCESS] && !call->error) {
        ARRAY_FOREACH (access, gl_model_accesses(model, call))
            apply_access(&step, access);
    }
    if (action)
        action(&step);
}

void gl_model_finish(struct gl_model *model)
{
    (void)model;
}

struct gl_repair gl_model_repair(struct gl_model *model, const struct call *call)
{
    (void)model;
    (void)call;
    return (struct gl_repair){0};
}
