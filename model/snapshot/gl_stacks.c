/* The state log's part for display lists, and for the stacks of matrices and attributes. */
#include "model/gl/lists.h"
#include "model/snapshot/log.h"
#include "model/snapshot/purpose.h"

/* Lists have no kind of their own, since a replay keeps their names. */
#define OBJECT_LIST OBJECT_none

/* GL 4.6 compatibility, 21.4.1, as far as the calls may set state. */
static bool runs_at_once(const struct call *call)
{
    const struct function *function = call->function;
    enum purpose purpose = purpose_of(call);
    return purpose <= PURPOSE_FINALISER || function->bound == BOUND_BUFFER ||
           function->bound == BOUND_VERTEX_ARRAY || call_has(call, ARG_buffer) ||
           call_id(call) == FN_glPixelStorei || call_id(call) == FN_glBindVertexArray ||
           call_id(call) == FN_glNewList;
}

/* A draw in a list takes its vertices as it is compiled. */
static void need_vertices(const struct log_step *step, struct log_entry *entry)
{
    log_need_settings(entry, log_find(step->context, OBJECT_gl_vertex_array,
                                      step->state->vertex_array->object.name));
    log_gl_need_binding(step, entry, BINDING(glBindVertexArray));
}

static bool calls_lists(const struct call *call)
{
    return call_id(call) == FN_glCallList || call_id(call) == FN_glCallLists;
}

/* Of the many values that a list gives to an attribute, only the last is left afterwards. */
static void add_effect(struct log_object *list, struct log_entry *entry)
{
    bool is_attribute = entry->call.function->bound == BOUND_VERTEX;
    for (size_t i = list->effects.count; is_attribute && i-- > 0;) {
        struct log_entry **earlier = &list->effects.items[i];
        is_attribute = (*earlier)->call.function->bound == BOUND_VERTEX;
        if (is_attribute && log_key_of(&(*earlier)->call) == log_key_of(&entry->call)) {
            memmove(earlier, earlier + 1, (--list->effects.count - i) * sizeof(struct log_entry *));
            break;
        }
    }
    ARRAY_PUSH(&list->effects, entry);
}

void log_gl_add_to_list(const struct log_step *step, struct log_entry *entry)
{
    struct log_object *list = step->context->context->open_list;
    const struct call *call = &entry->call;
    log_need(list, entry);
    if (list && !runs_at_once(call) && call_id(call) != FN_glEndList &&
        (calls_lists(call) ||
         (purpose_of(call) > PURPOSE_ACTION && call->function->effect != EFFECT_TRANSIENT)))
        add_effect(list, entry);
}

bool log_gl_compile(const struct log_step *step)
{
    if (step->state->listing.executes || runs_at_once(step->call))
        return false;
    struct log_entry *entry = log_gl_add(step, step->call, true);
    if (step->call->function->flags & FUNCTION_WORK)
        need_vertices(step, entry);
    return true;
}

/* The log keeps what the lists set as if the program had called that, and not what they draw. */
static void call_lists(const struct log_step *step)
{
    struct log_context *context = step->context->context;
    if (context->open_list || context->list_depth == GL_MODEL_LIST_NESTING)
        return;
    context->list_depth++;
    uint32_t name;
    for (size_t i = 0; gl_call_list_name(step->call, step->state->listing.base, i, &name); i++) {
        const struct log_object *list = log_find(context->group, OBJECT_LIST, name);
        for (size_t k = 0; list && !list->deleter && k < list->effects.count; k++) {
            struct call call = list->effects.items[k]->call;
            call.number = step->call->number;
            call.thread = step->call->thread;
            log_gl_return(&(struct log_step){step->log, &call, step->state, step->context});
        }
    }
    context->list_depth--;
}

static void begin_list(const struct log_step *step)
{
    struct log_context *context = step->context->context;
    context->open_list =
        log_create(step->log, context->group, OBJECT_LIST, call_arg(step->call, ARG_list),
                   log_gl_add(step, step->call, false));
    step->log->open_brackets++;
}

static void end_list(const struct log_step *step)
{
    log_gl_add(step, step->call, false);
    step->log->open_brackets -= step->context->context->open_list && step->log->open_brackets;
    step->context->context->open_list = NULL;
}

static void delete_lists(const struct log_step *step)
{
    const struct log_object *group = step->context->context->group;
    struct range names = range_at(call_arg(step->call, ARG_list), call_arg(step->call, ARG_range));
    struct log_entry *entry = log_gl_add(step, step->call, false);
    if (names.end - names.start > group->names.count) {
        MAP_FOREACH (name, &group->names) {
            struct log_object *list = name->value;
            if (list->kind == OBJECT_LIST && range_contains(names, list->handle))
                list->deleter = entry;
        }
        return;
    }
    for (uint64_t name = names.start; name < names.end; name++) {
        struct log_object *list = log_find(group, OBJECT_LIST, name);
        if (list)
            list->deleter = entry;
    }
}

static uint64_t key_of_matrix(const struct log_step *step, GLenum mode)
{
    if (mode >= GL_TEXTURE0 && mode <= GL_TEXTURE31)
        return LOG_KEY(FN_glLoadIdentity, GL_TEXTURE, mode - GL_TEXTURE0);
    return LOG_KEY(FN_glLoadIdentity, mode, mode == GL_TEXTURE ? step->state->active_texture : 0);
}

void log_gl_need_modelview(const struct log_step *step, struct log_entry *entry)
{
    log_need(entry, map_get(&step->context->settings, key_of_matrix(step, GL_MODELVIEW)));
}

enum matrix_operation { MATRIX_LOADS, MATRIX_MULTIPLIES, MATRIX_PUSHES, MATRIX_POPS };

/* The context keeps the last call that changed each matrix, which needs those before it back to a
 * load. The `outer` of a push is the call before it, and that of any other the last open push. */
static void follow_matrix(const struct log_step *step, enum matrix_operation operation)
{
    struct map *settings = &step->context->settings;
    uint64_t key =
        key_of_matrix(step, call_arg_or(step->call, ARG_mode, step->context->context->matrix_mode));
    struct log_entry *last = map_remove(settings, key);
    struct log_entry *push = !last || call_id(&last->call) == FN_glPushMatrix ? last : last->outer;
    struct log_entry *entry = log_gl_add(step, step->call, false);
    log_gl_need_binding(step, entry, BINDING(glMatrixMode));
    log_gl_need_binding(step, entry, BINDING(glActiveTexture));
    if (operation != MATRIX_POPS) {
        log_need(entry, operation == MATRIX_LOADS ? push : last);
        entry->outer = operation == MATRIX_PUSHES ? last : push;
        map_put(settings, key, entry);
    } else if (!push) {
        log_gl_keep_for_good(step, entry);
    } else {
        log_need(push, entry);
        if (push->outer)
            map_put(settings, key, push->outer);
    }
}

static void push_attributes(const struct log_step *step, bool is_client)
{
    struct log_context *context = step->context->context;
    GLbitfield mask = step->call->args[0];
    struct log_push push = {log_gl_add(step, step->call, false),
                            LOG_KEY(is_client, context->pushes[is_client].count, mask),
                            .mask = is_client ? 0 : mask, context->matrix_mode};
    ARRAY_PUSH(&context->pushes[is_client], push);
    context->scope += push.scope;
}

/* Mesa 22 does not take back an attribute unless something was drawn with it. */
void log_gl_note_current(const struct log_step *step, uint64_t key, struct log_entry *entry)
{
    ARRAY_FOREACH (push, &step->context->context->pushes[0]) {
        if (push->mask & GL_CURRENT_BIT)
            map_put(&push->undone, key, entry);
    }
}

static void pop_attributes(const struct log_step *step, bool is_client)
{
    struct log_context *context = step->context->context;
    struct log_entry *entry = log_gl_add(step, step->call, false);
    if (!context->pushes[is_client].count)
        return;
    struct log_push push = context->pushes[is_client].items[--context->pushes[is_client].count];
    log_need(push.entry, entry);
    context->scope -= push.scope;
    if (push.mask & GL_TRANSFORM_BIT)
        context->matrix_mode = push.matrix_mode;
    MAP_FOREACH (setting, &push.undone)
        map_remove(&step->context->settings, setting->key);
    map_free(&push.undone, NULL);
}

static void note_scope(struct log_context *context)
{
    ARRAY_FOREACH (scope, &context->scopes) {
        if (*scope == context->scope)
            return;
    }
    if (context->scope)
        ARRAY_PUSH(&context->scopes, context->scope);
}

bool log_gl_follow_stacks(const struct log_step *step)
{
    enum function_id id = call_id(step->call);
    switch (id) {
    case FN_glNewList:
        begin_list(step);
        return true;
    case FN_glEndList:
        end_list(step);
        return true;
    case FN_glDeleteLists:
        delete_lists(step);
        return true;
    case FN_glCallList:
    case FN_glCallLists:
        call_lists(step);
        return false;
    case FN_glPushAttrib:
    case FN_glPushClientAttrib:
    case FN_glPushClientAttribDefaultEXT:
    case FN_glPopAttrib:
    case FN_glPopClientAttrib:
        (step->call->function->param_count ? push_attributes : pop_attributes)(
            step, id != FN_glPushAttrib && id != FN_glPopAttrib);
        note_scope(step->context->context);
        return true;
    case FN_glMatrixMode:
        step->context->context->matrix_mode = step->call->args[0];
        return false;
    case FN_glPushMatrix:
    case FN_glPopMatrix:
        follow_matrix(step, id == FN_glPushMatrix ? MATRIX_PUSHES : MATRIX_POPS);
        return true;
    default:
        if (step->call->function->bound != BOUND_MATRIX)
            return false;
        follow_matrix(step, step->call->function->effect == EFFECT_SETS ? MATRIX_LOADS
                                                                        : MATRIX_MULTIPLIES);
        return true;
    }
}
