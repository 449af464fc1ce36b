/* Shaders and programs. What a linker numbers is asked for by name, since drivers differ. */
#include "base/hash.h"
#include "model/gl/objects/executable.h"
#include "proto/gl/roles.h"
#include "proto/note.h"
#include "triage/export/exporter.h"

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

static void pass_source(struct exporter *exporter, const char *label)
{
    text_buffer source = call_joined_strings(exporter->call, ARG_string);
    export_pass_source(exporter, ARG_string, &source, label);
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
            EMIT("%s(%s, %d, %s);", function, program, variable->locations[0],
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

static uint64_t location_key(const struct object *program, int32_t location)
{
    return hash_bytes(&location, sizeof location, ~program->link).low;
}

/* What has no name comes from SPIR-V, where every location is explicit. */
static void emit_locations(struct exporter *exporter, const struct object *program,
                           const Pb__GlVariable *uniform)
{
    struct script *script = &exporter->script;
    const char *subscript = strrchr(uniform->name, '[');
    size_t length = subscript && strcmp(subscript, "[0]") == 0 ? (size_t)(subscript - uniform->name)
                                                               : strlen(uniform->name);
    for (size_t i = 0; length && i < uniform->n_locations; i++) {
        if (uniform->locations[i] < 0)
            continue;
        const char *name = TEXT(i ? "%.*s[%zu]" : "%.*s", (int)length, uniform->name, i);
        struct variable *location = export_variable(exporter, "GLint", name, "location");
        map_put(&exporter->reusable, location_key(program, uniform->locations[i]), location);
        EMIT("%s = glGetUniformLocation(%s, %s);", location->ref, program->variable->ref,
             quoted(exporter, name));
        script->statements.items[script->statements.count - 1].is_optional = true;
    }
}

static size_t count_standard_layouts(const void *source, size_t size)
{
    size_t count = 0;
    for (size_t i = 0; i + strlen("std140") <= size; i++) {
        const char *word = (const char *)source + i;
        count +=
            !memcmp(word, "std140", strlen("std140")) || !memcmp(word, "std430", strlen("std430"));
    }
    return count;
}

/* The recorded data suits only the recorded offsets. */
static void require_offsets(struct exporter *exporter, const struct object *program,
                            const char *interface, Pb__GlBlock **blocks, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        const Pb__GlVariable *last = NULL;
        for (size_t k = 0; k < blocks[i]->n_members; k++) {
            if (blocks[i]->members[k]->offset > (last ? last->offset : 0))
                last = blocks[i]->members[k];
        }
        if (last && *last->name)
            EMIT("REQUIRE(member_offset(%s, %s, %s) == %d);", program->variable->ref, interface,
                 quoted(exporter, last->name), last->offset);
    }
}

static void emit_link(struct exporter *exporter, const struct gl_context *context,
                      const Pb__GlProgram *linked)
{
    const struct call *call = exporter->call;
    const struct gl_program *state =
        call_has(call, ARG_program) ? gl_call_program(context, call) : NULL;
    text_buffer source = call_joined_strings(call, ARG_strings);
    size_t standard_layouts = count_standard_layouts(source.items, source.count);
    for (size_t i = 0; state && i < state->shaders.count; i++)
        standard_layouts += count_standard_layouts(state->shaders.items[i]->compiled.items,
                                                   state->shaders.items[i]->compiled.count);
    if (call_id(call) == FN_glCreateShaderProgramv)
        export_pass_source(exporter, ARG_strings, &source, stage_name(exporter, call->args[0]));
    ARRAY_FREE(&source);
    if (call_id(call) == FN_glLinkProgram && linked) {
        bind_locations(exporter, "glBindAttribLocation", GL_VERTEX_SHADER_BIT, linked->inputs,
                       linked->n_inputs);
        if (!context->es && has_outputs_apart(linked))
            bind_locations(exporter, "glBindFragDataLocation", GL_FRAGMENT_SHADER_BIT,
                           linked->outputs, linked->n_outputs);
    }
    export_statement(exporter, NULL);

    struct object *program =
        object_find(exporter, OBJECT_gl_program, call_arg_or(call, ARG_program, call->result));
    if (!program || !linked || !linked->linked)
        return;
    program->link = call->number;
    EMIT("check_built(%s);", program->variable->ref);
    for (size_t i = 0; i < linked->n_uniforms; i++)
        emit_locations(exporter, program, linked->uniforms[i]);
    if (standard_layouts < linked->n_uniform_blocks + linked->n_storage_blocks) {
        require_offsets(exporter, program, "GL_UNIFORM", linked->uniform_blocks,
                        linked->n_uniform_blocks);
        require_offsets(exporter, program, "GL_BUFFER_VARIABLE", linked->storage_blocks,
                        linked->n_storage_blocks);
    }
}

const char *export_linked_number(struct exporter *exporter, uint64_t recorded)
{
    const struct call *call = exporter->call;
    enum arg_key key;
    enum gl_numbering numbering = gl_call_numbering(call, &key);
    const struct gl_program *state =
        gl_call_program(gl_model_current(exporter->model.gl, call->thread), call);
    const struct object *program =
        state ? object_find(exporter, OBJECT_gl_program, state->object.name) : NULL;
    if (!program || !state->reflection)
        return NULL;
    if (numbering == NUMBERING_UNIFORM_LOCATION) {
        const struct variable *location =
            map_get(&exporter->reusable, location_key(program, (int32_t)recorded));
        return location ? location->ref : NULL;
    }
    const Pb__GlProgram *linked = state->reflection;
    bool is_uniform = numbering == NUMBERING_UNIFORM_BLOCK;
    if (recorded >= (is_uniform ? linked->n_uniform_blocks : linked->n_storage_blocks))
        return NULL;
    const char *name =
        (is_uniform ? linked->uniform_blocks : linked->storage_blocks)[recorded]->name;
    if (!*name)
        return NULL;
    return TEXT(is_uniform ? "glGetUniformBlockIndex(%s, %s)"
                           : "glGetProgramResourceIndex(%s, GL_SHADER_STORAGE_BLOCK, %s)",
                program->variable->ref, quoted(exporter, name));
}

void export_select_subroutines(struct exporter *exporter, const struct lowered_step *step)
{
    text_buffer choices = {0};
    for (size_t i = 0; i < step->subroutines.count; i++) {
        const struct subroutine_choice *choice = &step->subroutines.choices[i];
        put_printf(&choices, "\n    {%s, %u, %s},", quoted(exporter, choice->uniform),
                   choice->element, quoted(exporter, choice->function));
    }
    EMIT("select_subroutines(%s, %s, (struct choice[]){%s {0}});",
         object_code(exporter, OBJECT_gl_program, step->subroutines.program),
         literal_argument(&exporter->script, FN_glCreateShader, ARG_type, step->subroutines.stage),
         script_take(&exporter->script, &choices));
}

bool export_gl_program_call(struct exporter *exporter)
{
    const struct call *call = exporter->call;
    if (exporter->lowered->function != call->function)
        return false;
    const struct gl_context *context = gl_model_current(exporter->model.gl, call->thread);
    const Pb__GlNote *note = note_unpack(call, &pb__gl_note__descriptor, &exporter->script.scratch);
    if (gl_call_role(call) == GL_ROLE_LINK) {
        emit_link(exporter, context, note ? note->program : NULL);
        return true;
    }
    if (gl_call_role(call) == GL_ROLE_COMPILE) {
        export_statement(exporter, NULL);
        if (!note || !note->shader || note->shader->compiled)
            EMIT("check_built(%s);", object_code(exporter, OBJECT_gl_shader, call->args[0]));
        return true;
    }
    switch (call_id(call)) {
    case FN_glCreateShader:
        export_statement(exporter, NULL);
        object_learn(exporter, object_find(exporter, OBJECT_gl_shader, call->result),
                     stage_name(exporter, call->args[0]), TYPE_VOID);
        return true;
    case FN_glShaderSource:
        pass_source(exporter, object_info_of(exporter, OBJECT_gl_shader, call->args[0])->name);
        return false;
    /* emit_link() binds all that matter. */
    case FN_glBindAttribLocation:
        return true;
    default:
        return false;
    }
}
