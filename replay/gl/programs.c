#include "replay/gl/programs.h"

#include "replay/gl/failure.h"
#include "replay/gl/names.h"

/* A program's relocations map each number that differs here to its actual value, which is -1 for
 * something inactive. */
static uint64_t relocation_key(enum gl_numbering numbering, int32_t recorded)
{
    return (uint64_t)numbering << 32 | (uint32_t)recorded;
}

static void relocation_add(struct map *relocations, enum gl_numbering numbering, int32_t recorded,
                           int32_t actual)
{
    if (recorded != actual && recorded >= 0) {
        map_put(relocations, relocation_key(numbering, recorded),
                word_to_pointer(UINT64_C(1) << 32 | (uint32_t)actual));
    }
}

static int32_t relocated(const struct map *relocations, enum gl_numbering numbering,
                         int32_t recorded)
{
    const void *actual = map_get(relocations, relocation_key(numbering, recorded));
    return actual ? (int32_t)word_from_pointer(actual) : recorded;
}

void replay_gl_free_relocations(void *relocations)
{
    if (relocations)
        map_free(relocations, NULL);
    free(relocations);
}

/* Drivers disagree on whether an array's name ends with its first subscript. */
static bool same_name(const char *a, const char *b)
{
    while (*a && *a == *b) {
        a++;
        b++;
    }
    return (!*a || strcmp(a, "[0]") == 0) && (!*b || strcmp(b, "[0]") == 0);
}

/* Both start at `guess`, since drivers mostly agree on the order. */

static const Pb__GlVariable *find_variable(Pb__GlVariable **list, size_t count, const char *name,
                                           size_t guess)
{
    for (size_t i = 0; i < count; i++) {
        if (same_name(list[(guess + i) % count]->name, name))
            return list[(guess + i) % count];
    }
    return NULL;
}

static int32_t find_block(Pb__GlBlock **list, size_t count, const char *name, size_t guess)
{
    for (size_t i = 0; i < count; i++) {
        if (same_name(list[(guess + i) % count]->name, name))
            return (int32_t)((guess + i) % count);
    }
    return -1;
}

struct variables {
    Pb__GlVariable **items;
    size_t count;
};

#define VARIABLES(message, field) ((struct variables){(message)->field, (message)->n_##field})

static int32_t location_of(const Pb__GlVariable *variable, size_t element)
{
    return variable && element < variable->n_locations ? variable->locations[element] : -1;
}

/* What has no name comes from SPIR-V, where every location is explicit. */
static void relocate_variables(struct map *relocations, enum gl_numbering numbering,
                               struct variables recorded, struct variables actual)
{
    for (size_t i = 0; i < recorded.count; i++) {
        const Pb__GlVariable *old = recorded.items[i];
        const Pb__GlVariable *new = find_variable(actual.items, actual.count, old->name, i);
        for (size_t k = 0; *old->name && k < old->n_locations; k++)
            relocation_add(relocations, numbering, old->locations[k], location_of(new, k));
    }
}

/* For a stride that does not apply, one driver gives zero and another a size. */
static bool strides_differ(int32_t a, int32_t b)
{
    return a > 0 && b > 0 && a != b;
}

static bool layouts_differ(const Pb__GlVariable *a, const Pb__GlVariable *b)
{
    bool both_matrices = a->matrix_stride > 0 && b->matrix_stride > 0;
    bool both_nested = a->top_level_array_size != 1 && b->top_level_array_size != 1;
    return a->offset != b->offset || strides_differ(a->array_stride, b->array_stride) ||
           strides_differ(a->matrix_stride, b->matrix_stride) ||
           (both_matrices && a->row_major != b->row_major) ||
           (both_nested && strides_differ(a->top_level_array_stride, b->top_level_array_stride));
}

static void check_layout(struct replay *replay, const Pb__GlBlock *recorded,
                         const Pb__GlBlock *actual)
{
    for (size_t i = 0; i < recorded->n_members; i++) {
        const Pb__GlVariable *old = recorded->members[i];
        const Pb__GlVariable *new = find_variable(actual->members, actual->n_members, old->name, i);
        if (!*old->name || !new || !layouts_differ(old, new))
            continue;
        replay_fail(replay,
                    "this driver lays out block %s differently: %s is at offset %d with array "
                    "stride %d and matrix stride %d, and was recorded at offset %d with %d and %d; "
                    "declare the block std140 or std430",
                    recorded->name, old->name, new->offset, new->array_stride, new->matrix_stride,
                    old->offset, old->array_stride, old->matrix_stride);
    }
}

static void relocate_blocks(struct replay *replay, struct map *relocations,
                            enum gl_numbering numbering, Pb__GlBlock **recorded,
                            size_t recorded_count, Pb__GlBlock **actual, size_t actual_count)
{
    for (size_t i = 0; i < recorded_count; i++) {
        if (!*recorded[i]->name)
            continue;
        int32_t index = find_block(actual, actual_count, recorded[i]->name, i);
        relocation_add(relocations, numbering, (int32_t)i, index);
        if (index >= 0)
            check_layout(replay, recorded[i], actual[index]);
    }
}

static void keep_relocations(struct context *context, uint64_t name, const Pb__GlProgram *recorded,
                             const Pb__GlProgram *actual)
{
    struct replay *replay = context->owner->replay;
    struct map found = {0};
    relocate_variables(&found, NUMBERING_UNIFORM_LOCATION, VARIABLES(recorded, uniforms),
                       VARIABLES(actual, uniforms));
    relocate_blocks(replay, &found, NUMBERING_UNIFORM_BLOCK, recorded->uniform_blocks,
                    recorded->n_uniform_blocks, actual->uniform_blocks, actual->n_uniform_blocks);
    relocate_blocks(replay, &found, NUMBERING_STORAGE_BLOCK, recorded->storage_blocks,
                    recorded->n_storage_blocks, actual->storage_blocks, actual->n_storage_blocks);

    replay_gl_free_relocations(map_remove(&context->group->relocations, name));
    if (found.count > 0) {
        map_put(&context->group->relocations, name, memory_copy(&found, sizeof found));
        context->owner->relocated = true;
    }
}

/* The first of one stage's inputs or outputs that has another location here, or NULL. */
static const char *first_moved(struct variables recorded, struct variables actual, GLbitfield stage)
{
    for (size_t i = 0; i < recorded.count; i++) {
        const Pb__GlVariable *old = recorded.items[i];
        const Pb__GlVariable *new = find_variable(actual.items, actual.count, old->name, i);
        if ((old->stages & stage) && *old->name && location_of(old, 0) >= 0 &&
            location_of(new, 0) >= 0 && location_of(new, 0) != location_of(old, 0))
            return old->name;
    }
    return NULL;
}

static const char *moved_input(const Pb__GlProgram *recorded, const Pb__GlProgram *actual)
{
    return first_moved(VARIABLES(recorded, inputs), VARIABLES(actual, inputs),
                       GL_VERTEX_SHADER_BIT);
}

static const char *moved_output(const Pb__GlProgram *recorded, const Pb__GlProgram *actual)
{
    return first_moved(VARIABLES(recorded, outputs), VARIABLES(actual, outputs),
                       GL_FRAGMENT_SHADER_BIT);
}

static void bind_locations(PFNGLBINDATTRIBLOCATIONPROC bind, GLuint program,
                           struct variables recorded, struct arena *arena)
{
    for (size_t i = 0; i < recorded.count; i++) {
        const Pb__GlVariable *variable = recorded.items[i];
        const char *name = arena_copy(arena, variable->name, strcspn(variable->name, "["));
        if (location_of(variable, 0) >= 0)
            bind(program, variable->locations[0], name);
    }
}

/* Vertex arrays and draw buffers are set up apart from any program, so the locations of attributes
 * and fragment outputs cannot be translated. The linker is told to use the recorded locations. */
static void relink(GLuint name, const Pb__GlProgram *recorded, const Pb__GlProgram *actual,
                   struct arena *arena)
{
    if (moved_input(recorded, actual))
        bind_locations(DRIVER(glBindAttribLocation), name, VARIABLES(recorded, inputs), arena);
    if (moved_output(recorded, actual))
        bind_locations(DRIVER(glBindFragDataLocation), name, VARIABLES(recorded, outputs), arena);
    DRIVER(glLinkProgram)(name);
}

static void fail_link(struct context *context, struct invocation *invocation, GLuint name)
{
    if (call_id(invocation->call) == FN_glProgramBinary) {
        replay_gl_fail_binary(invocation);
        return;
    }
    const char *log = gl_driver_log(&context->driver, OBJECT_gl_program, name, &invocation->arena);
    replay_gl_fail_build(context, "the program does not link", log);
}

void replay_gl_check_program(struct context *context, struct invocation *invocation)
{
    const struct call *call = invocation->call;
    struct arena *arena = &invocation->arena;
    const Pb__GlProgram *recorded = replay_gl_note(call, arena)->program;
    if (!recorded || !recorded->linked)
        return;
    GLuint name = call_has(call, ARG_program) ? invocation->args[0] : invocation->result;
    const Pb__GlProgram *actual = gl_driver_reflect(&context->driver, call, name, arena);
    if (call_id(call) == FN_glLinkProgram &&
        (moved_input(recorded, actual) || moved_output(recorded, actual))) {
        relink(name, recorded, actual, arena);
        actual = gl_driver_reflect(&context->driver, call, name, arena);
    }
    replay_gl_refused();

    const char *moved = moved_input(recorded, actual);
    if (!actual->linked) {
        fail_link(context, invocation, name);
    } else if (moved || (moved = moved_output(recorded, actual))) {
        replay_fail(invocation->replay,
                    "this driver gives %s another location; declare it with layout(location = N)",
                    moved);
    } else {
        keep_relocations(context, call_arg_or(call, ARG_program, call->result), recorded, actual);
    }
}

void replay_gl_check_shader(struct context *context, struct invocation *invocation)
{
    const Pb__GlShader *recorded = replay_gl_note(invocation->call, &invocation->arena)->shader;
    GLuint name = invocation->args[0];
    if (!recorded || !recorded->compiled ||
        gl_driver_built(&context->driver, OBJECT_gl_shader, name))
        return;
    const char *log = gl_driver_log(&context->driver, OBJECT_gl_shader, name, &invocation->arena);
    replay_gl_fail_build(context, "the shader does not compile", log);
}

void replay_gl_select_subroutines(struct context *context, struct invocation *invocation,
                                  const struct lowered_step *step)
{
    GLuint program = replay_gl_name(context, OBJECT_gl_program, step->subroutines.program);
    GLenum stage = step->subroutines.stage;
    GLint count = 0;
    DRIVER(glGetProgramStageiv)(program, stage, GL_ACTIVE_SUBROUTINE_UNIFORM_LOCATIONS, &count);
    GLuint *indices = arena_alloc(&invocation->arena, count * sizeof *indices);
    for (GLint i = 0; i < count; i++)
        DRIVER(glGetUniformSubroutineuiv)(stage, i, &indices[i]);
    for (size_t i = 0; i < step->subroutines.count; i++) {
        const struct subroutine_choice *choice = &step->subroutines.choices[i];
        int64_t first = DRIVER(glGetSubroutineUniformLocation)(program, stage, choice->uniform);
        if (first >= 0 && first + choice->element < count)
            indices[first + choice->element] =
                DRIVER(glGetSubroutineIndex)(program, stage, choice->function);
    }
    replay_gl_refused();
    DRIVER(glUniformSubroutinesuiv)(stage, count, indices);
    if (replay_gl_refused() && count > 0)
        replay_fail(invocation->replay, "the driver refuses these subroutines");
}

void replay_gl_relocate(struct context *context, struct invocation *invocation, uint64_t *number)
{
    enum arg_key key;
    enum gl_numbering numbering = gl_call_numbering(invocation->call, &key);
    const struct gl_program *program =
        gl_call_program(replay_gl_state(invocation), invocation->call);
    const struct map *relocations =
        program ? map_get(&context->group->relocations, program->object.name) : NULL;
    if (!relocations)
        return;
    int32_t actual = relocated(relocations, numbering, (int32_t)*number);
    *number = actual;
    invocation->skip = actual < 0;
}
