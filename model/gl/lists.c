#include "model/gl/lists.h"

#include "model/gl/objects/objects.h"
#include "proto/gl/formats.h"

enum {
    MAX_PUSHES = 16,
    MAX_STEPS = 1 << 20, /* of one call, since lists may call each other without end */
};

/* Only the calls that the model follows, each with its own copy of its arguments' payloads. */
struct gl_list {
    uint32_t name;
    ARRAY(struct call) calls;
    struct arena arena;
};

/* What a list holds, of the functions that change the model (GL 4.6 compatibility, 21.4.1). */
static const uint16_t listed_functions[] = {
    FN_glActiveTexture,
    FN_glBindSampler,
    FN_glBindTexture,
    FN_glCallList,
    FN_glCallLists,
    FN_glColorMask,
    FN_glColorMaski,
    FN_glCompressedTexImage1D,
    FN_glCompressedTexImage2D,
    FN_glCompressedTexImage3D,
    FN_glCopyTexImage1D,
    FN_glCopyTexImage2D,
    FN_glDisable,
    FN_glDisablei,
    FN_glDrawBuffer,
    FN_glDrawBuffers,
    FN_glEnable,
    FN_glEnablei,
    FN_glListBase,
    FN_glPopAttrib,
    FN_glProgramUniform1i,
    FN_glProgramUniform1iv,
    FN_glPushAttrib,
    FN_glReadBuffer,
    FN_glSamplerParameterf,
    FN_glSamplerParameterfv,
    FN_glSamplerParameteri,
    FN_glSamplerParameteriv,
    FN_glTexImage1D,
    FN_glTexImage2D,
    FN_glTexImage3D,
    FN_glTexParameterf,
    FN_glTexParameterfv,
    FN_glTexParameteri,
    FN_glTexParameteriv,
    FN_glUniform1i,
    FN_glUniform1iv,
    FN_glUniformBlockBinding,
    FN_glUseProgram,
};

static bool is_listed(const struct call *call)
{
    for (size_t i = 0; i < LENGTH_OF(listed_functions); i++) {
        if (listed_functions[i] == call_id(call))
            return true;
    }
    return false;
}

static bool is_listed_draw(const struct call *call)
{
    return call_id(call) == FN_glEnd || ((call->function->flags & FUNCTION_WORK) &&
                                         call_has(call, ARG_mode) && !call_has(call, ARG_indirect));
}

void gl_list_free(void *list)
{
    struct gl_list *self = list;
    if (!self)
        return;
    ARRAY_FREE(&self->calls);
    arena_release(&self->arena);
    free(self);
}

static void add_call(struct gl_list *list, const struct call *call)
{
    struct call copy = {.function = call->function, .phase = CALL_WHOLE};
    words_copy(copy.args, call->args, call->function->param_count);
    PAYLOAD_FOREACH (payload, call) {
        if (payload->role != PAYLOAD_ARGUMENT || copy.payload_count)
            continue;
        copy.payloads = arena_copy(&list->arena, payload, sizeof *payload);
        copy.payloads->data = arena_copy(&list->arena, payload->data, payload->size);
        copy.payload_count = 1;
    }
    ARRAY_PUSH(&list->calls, copy);
}

/* A list has its own copy of the vertices, so each draw in it is like an immediate draw. */
static void add_draw(struct gl_list *list)
{
    const struct function *draw = &functions[FN_glEnd];
    if (!list->calls.count || list->calls.items[list->calls.count - 1].function != draw)
        add_call(list, &(struct call){.function = draw});
}

bool gl_list_defers(const struct gl_step *step)
{
    struct gl_listing *listing = &step->context->listing;
    const struct call *call = step->call;
    if (listing->depth || call->error)
        return false;
    if (is_listed_draw(call))
        add_draw(listing->open);
    if (!is_listed(call))
        return false;
    add_call(listing->open, call);
    if (call_id(call) == FN_glUseProgram)
        listing->program = (uint32_t)call->args[0];
    return !listing->executes;
}

void gl_list_limit_accesses(const struct gl_step *step)
{
    const struct gl_listing *listing = &step->context->listing;
    gl_access_array *accesses = &step->model->accesses;
    if (listing->executes || !is_listed_draw(step->call))
        return;
    size_t kept = 0;
    ARRAY_FOREACH (access, accesses) {
        if (access->path == GL_PATH_VERTEX || access->path == GL_PATH_ELEMENT)
            accesses->items[kept++] = *access;
    }
    accesses->count = kept;
    step->model->empty_resources.count = 0;
}

static void open_list(const struct gl_step *step)
{
    struct gl_listing *listing = &step->context->listing;
    struct gl_list *list = memory_zeroed(sizeof *list);
    list->name = (uint32_t)gl_arg(step, ARG_list);
    gl_list_free(listing->open);
    listing->open = list;
    listing->executes = gl_arg(step, ARG_mode) == GL_COMPILE_AND_EXECUTE;
}

static void close_list(const struct gl_step *step)
{
    struct gl_listing *listing = &step->context->listing;
    if (listing->open)
        gl_list_free(map_put(&step->context->group->lists, listing->open->name, listing->open));
    listing->open = NULL;
    listing->program = 0;
}

static void delete_lists(const struct gl_step *step)
{
    struct map *lists = &step->context->group->lists;
    uint64_t first = gl_arg(step, ARG_list);
    uint64_t count = gl_extent(step->call, ARG_range);
    if (count <= lists->count) {
        for (uint64_t i = 0; i < count; i++)
            gl_list_free(map_remove(lists, first + i));
        return;
    }
    ARRAY(uint64_t) names = {0};
    MAP_FOREACH (entry, lists) {
        if (entry->key - first < count)
            ARRAY_PUSH(&names, entry->key);
    }
    ARRAY_FOREACH (name, &names)
        gl_list_free(map_remove(lists, *name));
    ARRAY_FREE(&names);
}

/* Each call in the list counts as made by the call that runs the list. */
static void run_list(const struct gl_step *step, uint32_t name)
{
    struct gl_listing *listing = &step->context->listing;
    const struct gl_list *list = map_get(&step->context->group->lists, name);
    if (!list || listing->depth == GL_MODEL_LIST_NESTING)
        return;
    if (listing->depth++ == 0)
        listing->steps = 0;
    for (size_t i = 0; i < list->calls.count && listing->steps++ < MAX_STEPS; i++) {
        struct call call = list->calls.items[i];
        call.number = step->call->number;
        call.thread = step->call->thread;
        call.site = step->call->site;
        gl_model_return(step->model, &call);
    }
    listing->depth--;
}

static uint32_t list_offset(GLenum type, const unsigned char *bytes, size_t size)
{
    uint64_t word = 0;
    if (type >= GL_2_BYTES && type <= GL_4_BYTES) {
        for (size_t i = 0; i < size; i++)
            word = word << 8 | bytes[i];
        return (uint32_t)word;
    }
    word = type_load(gl_component_type(type), bytes, 0);
    if (type != GL_FLOAT)
        return (uint32_t)word;
    float value = word_to_float(word);
    return value > (float)INT32_MIN && value < (float)INT32_MAX ? (uint32_t)(int32_t)value : 0;
}

bool gl_call_list_name(const struct call *call, uint32_t base, size_t index, uint32_t *name)
{
    if (call_id(call) == FN_glCallList) {
        *name = (uint32_t)call_arg(call, ARG_list);
        return index == 0;
    }
    uint32_t count = gl_extent(call, ARG_n);
    struct elements bytes = call_elements(call, ARG_lists);
    size_t size = count ? call_count_by_rule(call, RULE_lists) / count : 0;
    if (!size || index >= bytes.count / size)
        return false;
    *name = base + list_offset((GLenum)call_arg(call, ARG_type),
                               (const unsigned char *)bytes.data + index * size, size);
    return true;
}

static void call_lists(const struct gl_step *step)
{
    uint32_t base = step->context->listing.base;
    uint32_t name;
    for (size_t i = 0; gl_call_list_name(step->call, base, i, &name); i++)
        run_list(step, name);
}

static void set_base(const struct gl_step *step)
{
    step->context->listing.base = (uint32_t)step->call->args[0];
}

/* The attribute stack */

struct saved_binding {
    uint32_t unit;
    uint32_t target_index;
    uint32_t name;
};

struct gl_attrib_state {
    GLbitfield mask;
    struct gl_switches switches;
    uint32_t list_base;
    uint32_t active_texture;
    ARRAY(struct saved_binding) textures;
};

static void push_attribs(const struct gl_step *step)
{
    struct gl_context *context = step->context;
    if (context->attrib_stack.count == MAX_PUSHES)
        return;
    struct gl_attrib_state *state = memory_zeroed(sizeof *state);
    ARRAY_PUSH(&context->attrib_stack, state);
    state->mask = (GLbitfield)step->call->args[0];
    state->switches = context->switches;
    state->list_base = context->listing.base;
    state->active_texture = context->active_texture;
    for (uint32_t unit = 0; (state->mask & GL_TEXTURE_BIT) && unit < GL_MODEL_BINDINGS; unit++) {
        for (uint32_t index = 0; index < GL_MODEL_TEXTURE_TARGETS; index++) {
            const struct gl_texture *texture = context->textures[unit][index];
            if (texture)
                ARRAY_PUSH(&state->textures,
                           (struct saved_binding){unit, index, texture->object.name});
        }
    }
}

static void restore_switches(struct gl_switches *now, const struct gl_attrib_state *state)
{
    const struct gl_switches *saved = &state->switches;
    if (state->mask & (GL_ENABLE_BIT | GL_COLOR_BUFFER_BIT))
        now->blend = saved->blend;
    if (state->mask & GL_COLOR_BUFFER_BIT) {
        now->color_writes = saved->color_writes;
        now->color_masks = saved->color_masks;
    }
    if (state->mask & (GL_ENABLE_BIT | GL_SCISSOR_BIT))
        now->scissor_test = saved->scissor_test;
    if (state->mask & (GL_ENABLE_BIT | GL_DEPTH_BUFFER_BIT))
        now->depth_test = saved->depth_test;
    if (state->mask & (GL_ENABLE_BIT | GL_STENCIL_BUFFER_BIT))
        now->stencil_test = saved->stencil_test;
    if (state->mask & (GL_ENABLE_BIT | GL_TEXTURE_BIT))
        memcpy(now->texturing, saved->texturing, sizeof now->texturing);
}

static void restore_textures(struct gl_context *context, const struct gl_attrib_state *state)
{
    for (size_t unit = 0; unit < GL_MODEL_BINDINGS; unit++) {
        for (size_t index = 0; index < GL_MODEL_TEXTURE_TARGETS; index++)
            GL_DROP(&context->textures[unit][index], NULL);
    }
    ARRAY_FOREACH (saved, &state->textures) {
        GL_ASSIGN(&context->textures[saved->unit][saved->target_index],
                  gl_context_object(context, GL_KIND_TEXTURE, saved->name));
    }
    context->active_texture = state->active_texture;
}

static void free_top(struct gl_context *context)
{
    struct gl_attrib_state *state = context->attrib_stack.items[--context->attrib_stack.count];
    ARRAY_FREE(&state->textures);
    free(state);
}

static void pop_attribs(const struct gl_step *step)
{
    struct gl_context *context = step->context;
    if (!context->attrib_stack.count)
        return;
    const struct gl_attrib_state *state =
        context->attrib_stack.items[context->attrib_stack.count - 1];
    restore_switches(&context->switches, state);
    if (state->mask & GL_LIST_BIT)
        context->listing.base = state->list_base;
    /* It restores the parameters of the bound textures too. */
    step->model->has_unknown_textures |= (state->mask & GL_TEXTURE_BIT) != 0;
    if (state->mask & GL_TEXTURE_BIT)
        restore_textures(context, state);
    free_top(context);
}

void gl_attrib_stack_free(struct gl_context *context)
{
    while (context->attrib_stack.count)
        free_top(context);
    ARRAY_FREE(&context->attrib_stack);
}

/* A list runs to its end even if a call in it fails. */
const struct gl_handler gl_list_handlers[] = {
    {GL_ON_SUCCESS, open_list, {FN_glNewList}},
    {GL_ON_SUCCESS, close_list, {FN_glEndList}},
    {GL_ON_SUCCESS, delete_lists, {FN_glDeleteLists}},
    {GL_ON_SUCCESS, call_lists, {FN_glCallList, FN_glCallLists}},
    {GL_ON_FAILURE, call_lists, {FN_glCallList, FN_glCallLists}},
    {GL_ON_SUCCESS, set_base, {FN_glListBase}},
    {GL_ON_SUCCESS, push_attribs, {FN_glPushAttrib}},
    {GL_ON_SUCCESS, pop_attribs, {FN_glPopAttrib}},
    {0},
};
