/* Shaders, programs and pipelines, and the bindings that programs give their resources. */
#include "model/gl/objects/executable.h"
#include "model/gl/objects/objects.h"
#include "shader/module/specialise.h"

static void *find(const struct gl_step *step, enum gl_kind kind, enum arg_key key)
{
    return gl_context_object(step->context, kind, gl_arg(step, key));
}

static struct gl_program *program_in_use(const struct gl_context *context)
{
    return context->program || !context->pipeline ? context->program : context->pipeline->active;
}

/* Where glUniform goes. */
static inline struct gl_program *current_program(const struct gl_context *context)
{
    if (context->listing.program && !context->listing.executes)
        return (void *)gl_context_object(context, GL_KIND_PROGRAM, context->listing.program);
    return program_in_use(context);
}

struct gl_program *gl_call_program(const struct gl_context *context, const struct call *call)
{
    if (call_has(call, ARG_program))
        return (void *)gl_context_object(context, GL_KIND_PROGRAM, call_arg(call, ARG_program));
    return context ? current_program(context) : NULL;
}

static void set_text(byte_array *text, const void *data, size_t size)
{
    text->count = 0;
    if (size)
        ARRAY_APPEND(text, data, size);
}

/* Joins the strings of glShaderSource or glCreateShaderProgramv. */
static void join_strings(byte_array *text, const struct call *call)
{
    text->count = 0;
    PAYLOAD_FOREACH (payload, call) {
        if (payload->role == PAYLOAD_ARGUMENT && payload->size)
            ARRAY_APPEND(text, payload->data, payload->size);
    }
}

static void create_shader(const struct gl_step *step)
{
    struct gl_shader *shader = gl_obtain_new(step, GL_KIND_SHADER, step->call->result);
    if (shader)
        shader->type = (GLenum)gl_arg(step, ARG_type);
}

static void set_source(const struct gl_step *step)
{
    struct gl_shader *shader = find(step, GL_KIND_SHADER, ARG_shader);
    if (shader)
        join_strings(&shader->source, step->call);
}

static void compile(const struct gl_step *step)
{
    struct gl_shader *shader = find(step, GL_KIND_SHADER, ARG_shader);
    if (!shader)
        return;
    set_text(&shader->compiled, shader->source.items, shader->source.count);
    free(shader->entry_point);
    shader->entry_point = NULL;
}

static void set_binary(const struct gl_step *step)
{
    struct elements names = call_elements(step->call, ARG_shaders);
    struct elements binary = call_elements(step->call, ARG_binary);
    for (size_t i = 0; i < names.count; i++) {
        struct gl_shader *shader =
            (void *)gl_context_object(step->context, GL_KIND_SHADER, elements_at(names, i));
        if (shader)
            set_text(&shader->compiled, binary.data, binary.count);
    }
}

static void specialise(const struct gl_step *step)
{
    struct gl_shader *shader = find(step, GL_KIND_SHADER, ARG_shader);
    struct elements name = call_elements(step->call, ARG_pEntryPoint);
    if (!shader || !name.count)
        return;
    free(shader->entry_point);
    shader->entry_point = memory_copy(name.data, name.count);
    struct elements ids = call_elements(step->call, ARG_pConstantIndex);
    struct elements values = call_elements(step->call, ARG_pConstantValue);
    for (size_t i = 0; i < ids.count && i < values.count; i++)
        module_specialise((void *)shader->compiled.items, shader->compiled.count / sizeof(uint32_t),
                          elements_at(ids, i), elements_at(values, i));
}

static void create_program(const struct gl_step *step)
{
    gl_obtain_new(step, GL_KIND_PROGRAM, step->call->result);
}

static void attach(const struct gl_step *step)
{
    struct gl_program *program = find(step, GL_KIND_PROGRAM, ARG_program);
    struct gl_shader *shader = find(step, GL_KIND_SHADER, ARG_shader);
    if (program && shader)
        ARRAY_PUSH(&program->shaders, gl_retain(shader));
}

static void detach(const struct gl_step *step)
{
    struct gl_program *program = find(step, GL_KIND_PROGRAM, ARG_program);
    struct gl_shader *shader = find(step, GL_KIND_SHADER, ARG_shader);
    for (size_t i = 0; program && i < program->shaders.count; i++) {
        if (program->shaders.items[i] == shader) {
            ARRAY_REMOVE(&program->shaders, i);
            gl_release(shader);
            return;
        }
    }
}

/* After a failed link the earlier executable stays in use. */
static void install(struct gl_program *program, struct gl_executable *executable)
{
    if (!executable)
        return;
    gl_program_drop_executable(program);
    program->executable = executable;
    executable->program = program;
    executable->program_name = program->object.name;
    program->reflection = executable->note->program;
}

static void link_program(const struct gl_step *step)
{
    struct gl_program *program = find(step, GL_KIND_PROGRAM, ARG_program);
    if (!program)
        return;
    size_t count = call_id(step->call) == FN_glLinkProgram ? program->shaders.count : 0;
    struct gl_executable *executable =
        gl_executable_create(step->call, program->shaders.items, count);
    install(program, executable);
    /* Any binary may be turned down, and a program must expect that. */
    if (!executable && call_id(step->call) == FN_glLinkProgram && step->call->payload_count)
        NOTIFY(step->model, failed, step);
}

static void create_shader_program(const struct gl_step *step)
{
    struct gl_program *program = gl_obtain_new(step, GL_KIND_PROGRAM, step->call->result);
    if (!program)
        return;
    struct gl_shader *shader = gl_object_create(step, GL_KIND_SHADER, 0);
    shader->type = (GLenum)gl_arg(step, ARG_type);
    join_strings(&shader->compiled, step->call);
    install(program, gl_executable_create(step->call, &shader, 1));
    gl_release(shader);
}

static void use_program(const struct gl_step *step)
{
    GL_ASSIGN(&step->context->program, find(step, GL_KIND_PROGRAM, ARG_program));
}

static void bind_pipeline(const struct gl_step *step)
{
    GL_ASSIGN(&step->context->pipeline,
              gl_obtain(step, GL_KIND_PIPELINE, gl_arg(step, ARG_pipeline)));
}

static void fill_pipeline(const struct gl_step *step)
{
    struct gl_pipeline *pipeline = gl_obtain(step, GL_KIND_PIPELINE, gl_arg(step, ARG_pipeline));
    struct gl_program *program = find(step, GL_KIND_PROGRAM, ARG_program);
    if (!pipeline)
        return;
    if (call_id(step->call) == FN_glActiveShaderProgram)
        GL_ASSIGN(&pipeline->active, program);
    for (size_t i = 0; i < GL_MODEL_STAGES; i++) {
        if (gl_arg(step, ARG_stages) >> i & 1)
            GL_ASSIGN(&pipeline->stages[i], program);
    }
}

static void set_block_binding(const struct gl_step *step)
{
    const struct gl_program *program = find(step, GL_KIND_PROGRAM, ARG_program);
    if (!program || !program->executable)
        return;
    size_t uniform_count = program->reflection->n_uniform_blocks;
    bool uniform = call_id(step->call) == FN_glUniformBlockBinding;
    uint64_t index = step->call->args[1];
    if (index < (uniform ? uniform_count : program->reflection->n_storage_blocks))
        program->executable->resources.items[index + (uniform ? 0 : uniform_count)].binding =
            (uint32_t)step->call->args[2];
}

static inline void set_integers(const struct gl_step *step, const struct gl_program *program,
                                uint64_t location, struct elements values)
{
    if (!program || !program->executable || !values.count)
        return;
    struct gl_resource *first = map_get(&program->executable->units, location);
    if (!first && gl_model_is_observed(step->model))
        gl_variants_set(&program->executable->variants, location, (uint32_t)elements_at(values, 0));
    for (size_t i = 0; first && i < values.count && i < first->elements_left; i++)
        first[i].binding = (uint32_t)elements_at(values, i);
}

/* The most frequent uniform call reads its arguments by position, for speed. */
static void set_current_integer(const struct gl_step *step)
{
    const uint64_t *args = step->call->args;
    set_integers(step, current_program(step->context), args[0],
                 (struct elements){&args[1], 1, TYPE_U64});
}

static void set_any_integers(const struct gl_step *step)
{
    const struct call *call = step->call;
    uint64_t scalar = call_arg(call, ARG_v0);
    set_integers(step, gl_call_program(step->context, call), call_arg(call, ARG_location),
                 call_has(call, ARG_v0) ? (struct elements){&scalar, 1, TYPE_U64}
                                        : call_elements(call, ARG_value));
}

/* A boolean can be set from a float too. */
static void set_float(const struct gl_step *step)
{
    if (!gl_model_is_observed(step->model))
        return;
    const struct gl_program *program = gl_call_program(step->context, step->call);
    if (program && program->executable)
        gl_variants_set(&program->executable->variants, gl_arg(step, ARG_location), UINT64_MAX);
}

const struct gl_handler gl_program_handlers[] = {
    {GL_ON_SUCCESS, create_shader, {FN_glCreateShader}},
    {GL_ON_SUCCESS, set_source, {FN_glShaderSource}},
    {GL_ON_SUCCESS, compile, {FN_glCompileShader, FN_glCompileShaderIncludeARB}},
    {GL_ON_SUCCESS, set_binary, {FN_glShaderBinary}},
    {GL_ON_SUCCESS, specialise, {FN_glSpecializeShader}},
    {GL_ON_SUCCESS, create_program, {FN_glCreateProgram}},
    {GL_ON_SUCCESS, attach, {FN_glAttachShader}},
    {GL_ON_SUCCESS, detach, {FN_glDetachShader}},
    {GL_ON_SUCCESS, link_program, {FN_glLinkProgram, FN_glProgramBinary}},
    {GL_ON_SUCCESS, create_shader_program, {FN_glCreateShaderProgramv}},
    {GL_ON_SUCCESS, use_program, {FN_glUseProgram}},
    {GL_ON_SUCCESS, bind_pipeline, {FN_glBindProgramPipeline}},
    {GL_ON_SUCCESS, fill_pipeline, {FN_glUseProgramStages, FN_glActiveShaderProgram}},
    {GL_ON_SUCCESS, set_block_binding, {FN_glUniformBlockBinding, FN_glShaderStorageBlockBinding}},
    {GL_ON_SUCCESS, set_current_integer, {FN_glUniform1i, FN_glUniform1ui}},
    {GL_ON_SUCCESS,
     set_any_integers,
     {FN_glUniform1iv, FN_glUniform1uiv, FN_glProgramUniform1i, FN_glProgramUniform1iv,
      FN_glProgramUniform1ui, FN_glProgramUniform1uiv}},
    {GL_ON_SUCCESS,
     set_float,
     {FN_glUniform1f, FN_glUniform1fv, FN_glProgramUniform1f, FN_glProgramUniform1fv}},
    {0},
};
