#include <sys/param.h>

#include "model/execution/gl/gl.h"

enum { MAX_COMPONENTS = 16, SWEEP_SLACK = 64 };

struct uniform_value {
    enum type type;
    bool is_transposed;
    uint64_t words[MAX_COMPONENTS];
};

struct uniform_element {
    const Pb__GlVariable *uniform;
    size_t index;
};

static void linked_program_destroy(void *value)
{
    struct linked_program *program = value;
    map_free(&program->values, free);
    map_free(&program->elements, free);
    gl_executable_release(program->executable);
    free(program);
}

static bool is_unused(void *user, const void *value)
{
    (void)user;
    return ((const struct linked_program *)value)->executable->references == 1;
}

struct linked_program *linked_program_of(struct execution *execution,
                                         struct gl_executable *executable)
{
    struct linked_program *program = map_get(&execution->programs, (uintptr_t)executable);
    if (program)
        return program;
    if (execution->programs.count > 2 * execution->swept_programs + SWEEP_SLACK) {
        map_remove_if(&execution->programs, is_unused, NULL, linked_program_destroy);
        execution->swept_programs = execution->programs.count;
    }
    program = memory_zeroed(sizeof *program);
    program->executable = executable;
    executable->references++;
    map_put(&execution->programs, (uintptr_t)executable, program);
    const Pb__GlProgram *reflection = executable->note->program;
    for (size_t i = 0; i < reflection->n_uniforms; i++) {
        for (struct uniform_element element = {reflection->uniforms[i], 0};
             element.index < element.uniform->n_locations; element.index++)
            free(map_put(&program->elements, (uint32_t)element.uniform->locations[element.index],
                         memory_copy(&element, sizeof element)));
    }
    return program;
}

void linked_programs_free(struct execution *execution)
{
    map_free(&execution->programs, linked_program_destroy);
}

static struct uniform_value *value_at(struct linked_program *program, int32_t location)
{
    struct uniform_value *value = map_get(&program->values, (uint32_t)location);
    if (!value)
        map_put(&program->values, (uint32_t)location, value = memory_zeroed(sizeof *value));
    return value;
}

void uniforms_set(struct execution *execution, const struct call *call)
{
    const struct function *function = call->function;
    const struct gl_program *target =
        gl_call_program(gl_model_current(execution->model.gl, call->thread), call);
    int32_t location = (int32_t)call_arg(call, ARG_location);
    if (!target || !target->executable ||
        !target->executable->stages[__builtin_ctz(GL_COMPUTE_SHADER_BIT)].files.count ||
        location < 0)
        return;
    struct linked_program *program = linked_program_of(execution, target->executable);
    const struct uniform_element *first = map_get(&program->elements, location);
    const struct param *last = &function->params[function->param_count - 1];
    if (first && last->passing == PASS_VALUE) {
        struct uniform_value *value = value_at(program, location);
        *value = (struct uniform_value){.type = last->type};
        for (int i = function_param_index(function, ARG_location) + 1, j = 0;
             i < function->param_count; i++)
            value->words[j++] = call->args[i];
    } else if (first && last->scale && last->scale <= MAX_COMPONENTS) {
        struct elements given = call_elements(call, last->key);
        for (size_t i = 0;
             i < MIN(given.count / last->scale, first->uniform->n_locations - first->index); i++) {
            struct uniform_value *value =
                value_at(program, first->uniform->locations[first->index + i]);
            *value =
                (struct uniform_value){given.type, .is_transposed = call_arg(call, ARG_transpose)};
            for (size_t j = 0; j < last->scale; j++)
                value->words[j] = elements_at(given, i * last->scale + j);
        }
    }
}

static void write_value(struct device_memory *memory, struct subobject place,
                        const struct uniform_value *value)
{
    const struct data_type *type = place.type;
    for (uint64_t i = 0; i < MIN(type->scalars, MAX_COMPONENTS); i++) {
        struct subobject scalar = data_type_scalar(type, i);
        uint64_t rows = type->op == SpvOpTypeMatrix ? type->element->length : 1;
        uint64_t word =
            value->words[value->is_transposed && rows > 1 ? i % rows * type->length + i / rows : i];
        if (scalar.type->op == SpvOpTypeBool)
            word = value->type == TYPE_F32 ? word_to_float(word) != 0 : word != 0;
        device_memory_write(memory, place.offset + scalar.offset, &word, scalar.type->size);
    }
}

/* The driver calls an array "weights[0]", and each member of a structure by its whole path. */
static void write_by_name(const struct linked_program *program, const struct variable *variable,
                          const Pb__GlVariable *uniform, struct device_memory *memory)
{
    size_t length = strlen(variable->name);
    if (strncmp(uniform->name, variable->name, length) != 0 || !strchr(".[", uniform->name[length]))
        return;
    char *path = memory_printf("%s", uniform->name + length);
    if (strlen(path) >= 3 && strcmp(path + strlen(path) - 3, "[0]") == 0)
        path[strlen(path) - 3] = '\0';
    struct subobject whole = data_type_follow(variable->type, path);
    free(path);
    for (size_t i = 0; i < uniform->n_locations && whole.type; i++) {
        const struct uniform_value *value =
            map_get(&program->values, (uint32_t)uniform->locations[i]);
        struct subobject element = data_type_is_array(whole.type)
                                       ? data_type_child(whole.type, i)
                                       : (struct subobject){whole.type, 0};
        if (value && element.type)
            write_value(memory, (struct subobject){element.type, whole.offset + element.offset},
                        value);
    }
}

/* Each vector or matrix takes one location, in the order of declaration. */
static void write_by_location(const struct linked_program *program, const struct variable *variable,
                              uint32_t location, struct device_memory *memory)
{
    for (uint64_t scalar = 0; scalar < variable->type->scalars; location++) {
        struct subobject place = data_type_leaf(variable->type, scalar);
        const struct uniform_value *value = map_get(&program->values, location);
        if (value)
            write_value(memory, place, value);
        scalar += place.type->scalars;
    }
}

struct launch_binding uniforms_bind(struct execution *execution,
                                    const struct linked_program *program,
                                    const struct variable *variable)
{
    uint64_t size = variable->type->size;
    struct device_memory *memory =
        execution_constant_memory(execution, variable->initial, size, size);
    const Pb__GlProgram *reflection = program->executable->note->program;
    const struct code *code = program->kernel->code;
    uint32_t location;
    if (code->source->language == LANGUAGE_SPIRV &&
        module_decoration(code->module, variable->id, NO_MEMBER, SpvDecorationLocation, &location))
        write_by_location(program, variable, location, memory);
    for (size_t i = 0; i < reflection->n_uniforms && code->source->language == LANGUAGE_GLSL; i++)
        write_by_name(program, variable, reflection->uniforms[i], memory);
    return (struct launch_binding){memory, .range = {0, size}};
}
