/* Shaders and programs. What a linker numbers is asked for by name, since drivers differ. */
#include "check/gl/executable.h"
#include "proto/gl/roles.h"
#include "proto/hash.h"
#include "proto/note.h"
#include "replay/export/exporter.h"
#include "replay/gl/policy.h"

static const char *quoted(struct exporter *exporter, const char *text)
{
    return literal_string(&exporter->script, text, strlen(text), NULL);
}

/* "compute" for GL_COMPUTE_SHADER. */
static const char *stage_name(struct exporter *exporter, GLenum type)
{
    const char *name = literal_argument(&exporter->script, FN_glCreateShader, ARG_type, type);
    const char *end = strstr(name, "_SHADER");
    return end ? TEXT("%.*s", (int)(end - name - strlen("GL_")), name + strlen("GL_")) : NULL;
}

static void pass_source(struct exporter *exporter, enum arg_key key, const char *label)
{
    byte_array source = export_joined_strings(exporter->call, key);
    export_pass_source(exporter, key, &source, label);
    ARRAY_FREE(&source);
}

/* Vertex arrays and draw buffers are set up apart from any program, so the linker is told to use
 * the recorded locations. */
static void bind_locations(struct exporter *exporter, const char *function, GLbitfield stage,
                           Pb__GlVariable **variables, size_t count)
{
    const char *program = object_code(exporter, OBJECT_gl_program, exporter->call->args[0]);
    for (size_t i = 0; i < count; i++) {
        const Pb__GlVariable *variable = variables[i];
        const char *name = TEXT("%.*s", (int)strcspn(variable->name, "["), variable->name);
        if (variable->stages & stage && *name && strncmp(name, "gl_", 3) != 0 &&
            variable->n_locations && variable->locations[0] >= 0)
            SAY("%s(%s, %d, %s);", function, program, variable->locations[0],
                quoted(exporter, name));
    }
}

static bool has_outputs_apart(const Pb__GlProgram *program)
{
    for (size_t i = 0; i < program->n_outputs; i++) {
        if (program->outputs[i]->n_locations && program->outputs[i]->locations[0] > 0)
            return true;
    }
    return false;
}

static void say_link(struct exporter *exporter, const struct gl_context *context,
                     const Pb__GlProgram *linked)
{
    const struct call *call = exporter->call;
    if (call_id(call) == FN_glCreateShaderProgramv)
        pass_source(exporter, ARG_strings, stage_name(exporter, call_arg(call, ARG_type)));
    if (call_id(call) == FN_glLinkProgram && linked) {
        bind_locations(exporter, "glBindAttribLocation", GL_VERTEX_SHADER_BIT, linked->inputs,
                       linked->n_inputs);
        if (!context->es && has_outputs_apart(linked))
            bind_locations(exporter, "glBindFragDataLocation", GL_FRAGMENT_SHADER_BIT,
                           linked->outputs, linked->n_outputs);
    }
    export_plainly(exporter, NULL);
    struct object *program =
        object_find(exporter, OBJECT_gl_program, call_arg_or(call, ARG_program, call->result));
    if (program && (!linked || linked->linked)) {
        program->link = call->number;
        SAY("check_program(%s);", program->variable->ref);
    }
}

/* The name of what has this location, or NULL. What has none comes from SPIR-V. */
static const char *uniform_at(struct exporter *exporter, const Pb__GlProgram *program,
                              int32_t location)
{
    for (size_t i = 0; i < program->n_uniforms && location >= 0; i++) {
        const Pb__GlVariable *uniform = program->uniforms[i];
        for (size_t element = 0; *uniform->name && element < uniform->n_locations; element++) {
            const char *subscript = strrchr(uniform->name, '[');
            if (uniform->locations[element] != location)
                continue;
            if (element == 0)
                return uniform->name;
            size_t length = subscript && strcmp(subscript, "[0]") == 0
                                ? (size_t)(subscript - uniform->name)
                                : strlen(uniform->name);
            return TEXT("%.*s[%zu]", (int)length, uniform->name, element);
        }
    }
    return NULL;
}

static void pass_location(struct exporter *exporter, const struct object *program,
                          const Pb__GlProgram *reflection)
{
    uint64_t words[] = {program->link, call_arg(exporter->call, ARG_location)};
    uint64_t key = hash_bytes(words, sizeof words, TYPE_COUNT + 1).low;
    struct variable *location = map_get(&exporter->memos, key);
    const char *name = location ? NULL : uniform_at(exporter, reflection, (int32_t)words[1]);
    if (name) {
        map_put(&exporter->memos, key,
                location = export_variable(exporter, "GLint", name, "location"));
        SAY("%s = glGetUniformLocation(%s, %s);", location->ref, program->variable->ref,
            quoted(exporter, name));
    }
    if (location)
        export_pass(exporter, ARG_location, location->ref);
}

static void pass_linked_number(struct exporter *exporter, const struct gl_context *context)
{
    const struct call *call = exporter->call;
    enum arg_key key;
    enum gl_numbering numbering = gl_call_numbering(call, &key);
    const struct gl_program *state = call_has(call, key) ? gl_call_program(context, call) : NULL;
    const struct object *program =
        state ? object_find(exporter, OBJECT_gl_program, state->object.name) : NULL;
    if (!program || !state->reflection)
        return;
    const Pb__GlProgram *linked = state->reflection;
    uint64_t index = call_arg(call, key);
    if (numbering == NUMBERING_UNIFORM_LOCATION)
        pass_location(exporter, program, linked);
    else if (numbering == NUMBERING_UNIFORM_BLOCK && index < linked->n_uniform_blocks &&
             *linked->uniform_blocks[index]->name)
        export_pass(exporter, key,
                    TEXT("glGetUniformBlockIndex(%s, %s)", program->variable->ref,
                         quoted(exporter, linked->uniform_blocks[index]->name)));
    else if (numbering == NUMBERING_STORAGE_BLOCK && index < linked->n_storage_blocks &&
             *linked->storage_blocks[index]->name)
        export_pass(exporter, key,
                    TEXT("glGetProgramResourceIndex(%s, GL_SHADER_STORAGE_BLOCK, %s)",
                         program->variable->ref,
                         quoted(exporter, linked->storage_blocks[index]->name)));
}

bool export_gl_program_call(struct exporter *exporter, const struct gl_context *context)
{
    const struct call *call = exporter->call;
    const Pb__GlNote *note = note_unpack(call, &pb__gl_note__descriptor, &exporter->script.scratch);
    if (gl_call_role(call) == GL_ROLE_LINK) {
        say_link(exporter, context, note ? note->program : NULL);
        return true;
    }
    if (gl_call_role(call) == GL_ROLE_COMPILE) {
        export_plainly(exporter, NULL);
        if (!note || !note->shader || note->shader->compiled)
            SAY("check_shader(%s);", object_code(exporter, OBJECT_gl_shader, call->args[0]));
        return true;
    }
    switch (call_id(call)) {
    case FN_glCreateShader:
        export_plainly(exporter, NULL);
        object_learn(exporter, object_find(exporter, OBJECT_gl_shader, call->result),
                     stage_name(exporter, call->args[0]), TYPE_VOID);
        return true;
    case FN_glShaderSource:
        pass_source(exporter, ARG_string,
                    object_lesson(exporter, OBJECT_gl_shader, call->args[0])->name);
        return false;
    /* say_link() binds all that matter. */
    case FN_glBindAttribLocation:
        return true;
    case FN_glUniformSubroutinesuiv:
        export_refuse(exporter,
                      "each driver numbers subroutines in its own way; send the trace instead");
        return true;
    default:
        pass_linked_number(exporter, context);
        return false;
    }
}
