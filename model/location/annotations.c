#include "model/location/annotations.h"

#include "base/map.h"
#include "base/text.h"
#include "proto/gl/roles.h"

enum { KEPT_CHANGES = 1 << 14, MAX_NAME_SIZE = 256, MAX_NAMES_SIZE = 1024 };

/* A context's stack of debug groups. */
struct groups {
    text_buffer names;    /* as in struct annotation */
    ARRAY(size_t) starts; /* of each group's name */
};

/* What holds after a call: its frame for all threads, and its groups for its own. */
struct change {
    uint64_t call;
    uint32_t thread;
    struct annotation annotation;
};

struct annotations {
    struct map contexts; /* struct groups, by handle */
    struct map current;  /* a context's handle, by thread */
    uint64_t frame;
    ARRAY(struct change) changes; /* a ring, once it is full */
    uint64_t change_count;
};

struct annotations *annotations_create(void)
{
    return memory_zeroed(sizeof(struct annotations));
}

static void destroy_groups(void *value)
{
    struct groups *groups = value;
    if (!groups)
        return;
    ARRAY_FREE(&groups->names);
    ARRAY_FREE(&groups->starts);
    free(groups);
}

void annotations_reset(struct annotations *annotations)
{
    map_free(&annotations->contexts, destroy_groups);
    map_free(&annotations->current, NULL);
    ARRAY_FOREACH (change, &annotations->changes)
        free(change->annotation.debug_groups);
    ARRAY_FREE(&annotations->changes);
    *annotations = (struct annotations){0};
}

void annotations_destroy(struct annotations *annotations)
{
    if (annotations)
        annotations_reset(annotations);
    free(annotations);
}

static struct groups *current_groups(struct annotations *annotations, uint32_t thread)
{
    uint64_t context = word_from_pointer(map_get(&annotations->current, thread));
    struct groups *groups = map_get(&annotations->contexts, context);
    if (!groups) {
        groups = memory_zeroed(sizeof *groups);
        map_put(&annotations->contexts, context, groups);
    }
    return groups;
}

static void add_change(struct annotations *annotations, const struct call *call)
{
    const text_buffer *names = &current_groups(annotations, call->thread)->names;
    if (annotations->changes.count < KEPT_CHANGES)
        ARRAY_PUSH(&annotations->changes, (struct change){0});
    struct change *change = &annotations->changes.items[annotations->change_count++ % KEPT_CHANGES];
    free(change->annotation.debug_groups);
    *change = (struct change){call->number, call->thread, {.frame = annotations->frame}};
    if (names->count)
        change->annotation.debug_groups = memory_copy(names->items, names->count);
}

static void push_group(struct groups *groups, struct elements name)
{
    ARRAY_PUSH(&groups->starts, groups->names.count);
    if (groups->names.count >= MAX_NAMES_SIZE)
        return;
    if (name.count)
        put_escaped(&groups->names, name.data,
                    strnlen(name.data, name.count < MAX_NAME_SIZE ? name.count : MAX_NAME_SIZE));
    put(&groups->names, "\n");
}

static void pop_group(struct groups *groups)
{
    if (groups->starts.count)
        groups->names.count = groups->starts.items[--groups->starts.count];
}

static void start_first_frame(struct annotations *annotations)
{
    annotations->frame += !annotations->frame;
}

static void make_current(struct annotations *annotations, const struct call *call)
{
    uint64_t context = call_arg(call, ARG_ctx);
    if (context)
        map_put(&annotations->current, call->thread, word_to_pointer(context));
    else
        map_remove(&annotations->current, call->thread);
    /* GLX draws to windows that it has not created. */
    if (call->function->api == API_GLX && gl_call_draw_surface(call))
        start_first_frame(annotations);
}

/* Returns whether the call changed an annotation. */
static bool follow_window_system(struct annotations *annotations, const struct call *call)
{
    switch (gl_call_role(call)) {
    case GL_ROLE_CREATE_CONTEXT: /* which may get the handle of a destroyed context */
        destroy_groups(map_remove(&annotations->contexts, call->result));
        return false;
    case GL_ROLE_MAKE_CURRENT:
        make_current(annotations, call);
        return true;
    case GL_ROLE_CREATE_WINDOW:
        start_first_frame(annotations);
        return true;
    case GL_ROLE_SWAP:
        start_first_frame(annotations);
        annotations->frame++;
        return true;
    default:
        return false;
    }
}

void annotations_follow(struct annotations *annotations, const struct call *call)
{
    if (call->error)
        return;
    if (call_id(call) == FN_glPushDebugGroup)
        push_group(current_groups(annotations, call->thread), call_elements(call, ARG_message));
    else if (call_id(call) == FN_glPopDebugGroup)
        pop_group(current_groups(annotations, call->thread));
    else if (!gl_window_call_succeeded(call) || !follow_window_system(annotations, call))
        return;
    add_change(annotations, call);
}

struct annotation annotations_find(const struct annotations *annotations, struct call_mark call)
{
    struct annotation found = {0};
    for (size_t age = 1; age <= annotations->changes.count; age++) {
        const struct change *change =
            &annotations->changes.items[(annotations->change_count - age) % KEPT_CHANGES];
        if (change->call >= call.number)
            continue;
        found.frame = found.frame ? found.frame : change->annotation.frame;
        if (change->thread != call.thread)
            continue;
        const char *groups = change->annotation.debug_groups;
        found.debug_groups = groups ? memory_copy(groups, strlen(groups)) : NULL;
        break;
    }
    return found;
}
