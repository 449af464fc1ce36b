#include "replay/gl/names.h"

static struct map *names_of(struct context *context, enum object_kind kind)
{
    return gl_namings[kind].per_context ? &context->names[kind] : &context->group->names[kind];
}

uint64_t replay_gl_name(struct context *context, enum object_kind kind, uint64_t recorded)
{
    return word_from_pointer(map_get(names_of(context, kind), recorded));
}

void replay_gl_bind(struct context *context, enum object_kind kind, uint64_t recorded,
                    uint64_t actual)
{
    if (recorded && actual)
        map_put(names_of(context, kind), recorded, word_to_pointer(actual));
}

bool replay_gl_translate(struct context *context, const struct function *function,
                         enum object_kind kind, uint64_t recorded, uint64_t *actual)
{
    *actual = replay_gl_name(context, kind, recorded);
    if (*actual || !recorded)
        return true;
    if (!gl_namings[kind].has_functions)
        return false;
    if (function->canonical == gl_namings[kind].delete)
        return true;
    GLuint name = 0;
    ((PFNGLGENBUFFERSPROC)replay_gl_find(gl_namings[kind].generate))(1, &name);
    replay_gl_bind(context, kind, recorded, name);
    *actual = name;
    return name != 0;
}

void replay_gl_forget_deleted(struct context *context, const struct call *call)
{
    struct elements names;
    enum object_kind kind = gl_call_deletes(call, &names);
    for (size_t i = 0; i < names.count; i++)
        map_remove(names_of(context, kind), elements_at(names, i));
}
