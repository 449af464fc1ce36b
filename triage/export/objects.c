/* The variables that stand for the trace's objects. */
#include <inttypes.h>

#include "base/hash.h"
#include "triage/export/exporter.h"

/* The other kinds are OpenGL's, which have a GLuint and are called as the descriptors call them. */
static const struct {
    const char *type;
    const char *noun;
} kinds[OBJECT_KIND_COUNT] = {
    [OBJECT_cl_command_buffer] = {"void *", "commands"},
    [OBJECT_cl_context] = {"cl_context", "context"},
    [OBJECT_cl_device] = {"cl_device_id", "device"},
    [OBJECT_cl_event] = {"cl_event", "event"},
    [OBJECT_cl_kernel] = {"cl_kernel", "kernel"},
    [OBJECT_cl_mem] = {"cl_mem", "buffer"},
    [OBJECT_cl_platform] = {"cl_platform_id", "platform"},
    [OBJECT_cl_program] = {"cl_program", "program"},
    [OBJECT_cl_queue] = {"cl_command_queue", "queue"},
    [OBJECT_cl_sampler] = {"cl_sampler", "sampler"},
    [OBJECT_cl_sync_point] = {"cl_uint", "sync_point"},
    [OBJECT_egl_sync] = {"EGLSync", "fence"},
    [OBJECT_gl_sync] = {"GLsync", "fence"},
};

const char *object_type(enum object_kind kind)
{
    return kinds[kind].type ? kinds[kind].type : "GLuint";
}

static const char *object_noun(enum object_kind kind)
{
    return kinds[kind].noun ? kinds[kind].noun : object_names[kind] + strlen("gl_");
}

/* OpenGL's names belong to a context or to its share group. */
static uint64_t object_key(struct exporter *exporter, enum object_kind kind, uint64_t recorded)
{
    uint64_t words[] = {kind, recorded, 0};
    if (exporter->call && starts_with(object_names[kind], "gl_"))
        words[2] = export_gl_scope(exporter, gl_namings[kind].per_context);
    return hash_bytes(words, sizeof words, 0).low;
}

struct variable *export_variable(struct exporter *exporter, const char *type, const char *label,
                                 const char *noun)
{
    struct script *script = &exporter->script;
    return script_variable(script, (struct variable){.name = literal_name(script, label, noun),
                                                     .type = type,
                                                     .site = exporter->call->site});
}

/* As lower_invent_name() counts them. */
static bool is_invented(uint64_t name)
{
    return ~name <= UINT32_MAX;
}

/* Both passes make the trace's objects in one order, but only the second need have fills. */
static struct object_info *take_info(struct exporter *exporter, uint64_t recorded)
{
    struct first_pass *first_pass = exporter->first_pass;
    if (is_invented(recorded))
        return arena_alloc(&exporter->script.arena, sizeof(struct object_info));
    if (exporter->object_count == first_pass->objects.count)
        ARRAY_PUSH(&first_pass->objects,
                   arena_alloc(&first_pass->arena, sizeof(struct object_info)));
    return first_pass->objects.items[exporter->object_count++];
}

struct object *object_create(struct exporter *exporter, enum object_kind kind, uint64_t recorded,
                             const char *noun)
{
    struct object *object = arena_alloc(&exporter->script.arena, sizeof *object);
    object->info = take_info(exporter, recorded);
    object->variable = export_variable(exporter, object_type(kind), object->info->name,
                                       noun ? noun : object_noun(kind));
    map_put(&exporter->objects, object_key(exporter, kind, recorded), object);
    return object;
}

struct object *object_find(struct exporter *exporter, enum object_kind kind, uint64_t recorded)
{
    return map_get(&exporter->objects, object_key(exporter, kind, recorded));
}

void object_forget(struct exporter *exporter, enum object_kind kind, uint64_t recorded)
{
    map_remove(&exporter->objects, object_key(exporter, kind, recorded));
}

const char *object_code(struct exporter *exporter, enum object_kind kind, uint64_t recorded)
{
    const struct gl_naming *naming = &gl_namings[kind];
    if (!recorded || kind == OBJECT_cl_platform)
        return kinds[kind].type ? "NULL" : "0";
    if (kind == OBJECT_cl_device)
        return "device";
    const struct object *object = object_find(exporter, kind, recorded);
    if (object)
        return object->variable->ref;
    if (!naming->has_functions)
        export_refuse(exporter, "the trace lacks the call that made its %s", object_noun(kind));
    if (!naming->has_functions || call_id(exporter->call) == naming->delete)
        return "0";
    object = object_create(exporter, kind, recorded, NULL);
    EMIT("%s(1, &%s);", functions[naming->generate].name, object->variable->ref);
    return object->variable->ref;
}

const struct object_info *object_info_of(struct exporter *exporter, enum object_kind kind,
                                         uint64_t recorded)
{
    static const struct object_info none;
    const struct object *object = object_find(exporter, kind, recorded);
    return object ? object->info : &none;
}

const struct object_info *object_next_info(struct exporter *exporter)
{
    static const struct object_info none;
    const struct first_pass *first_pass = exporter->first_pass;
    return exporter->object_count < first_pass->objects.count
               ? first_pass->objects.items[exporter->object_count]
               : &none;
}

void object_learn(struct exporter *exporter, struct object *object, const char *name,
                  enum type type)
{
    if (!object || !exporter->is_first_pass)
        return;
    if (!object->info->name && name && *name)
        object->info->name = arena_copy(&exporter->first_pass->arena, name, strlen(name));
    if (object->info->type == TYPE_VOID)
        object->info->type = type;
}
