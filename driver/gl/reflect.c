/* Lists the active resources of a linked program. */
#include <stdio.h>
#include <string.h>

#include "driver/gl/driver.h"

struct reflector {
    const struct gl_driver *driver;
    struct arena *arena;
    GLuint program;
    GLbitfield stages; /* all stages if the linked stages are unknown */
};

struct resource {
    GLenum interface;
    GLuint index;
};

static const struct stage {
    GLenum shader;
    GLbitfield bit;
    enum gl_feature feature;
    GLenum referenced;
    GLenum subroutines;
    GLenum subroutine_uniforms;
} stages[] = {
#define STAGE(name, feature)                                                                   \
    {                                                                                          \
        GL_##name##_SHADER, GL_##name##_SHADER_BIT, feature, GL_REFERENCED_BY_##name##_SHADER, \
            GL_##name##_SUBROUTINE, GL_##name##_SUBROUTINE_UNIFORM                             \
    }
    STAGE(VERTEX, GL_HAS_SHADERS),
    STAGE(FRAGMENT, GL_HAS_SHADERS),
    STAGE(GEOMETRY, GL_HAS_GEOMETRY),
    STAGE(TESS_CONTROL, GL_HAS_TESSELLATION),
    STAGE(TESS_EVALUATION, GL_HAS_TESSELLATION),
    STAGE(COMPUTE, GL_HAS_COMPUTE),
#undef STAGE
};

enum { INDEX_TEXT_SIZE = sizeof "[4294967295]", LARGEST_UNIFORM_WORDS = 32, MOST_SHADERS = 256 };

static GLint property(const struct reflector *self, struct resource resource, GLenum name)
{
    GLint value = 0;
    GL_CALL(self->driver, glGetProgramResourceiv)
    (self->program, resource.interface, resource.index, 1, &name, 1, NULL, &value);
    return value;
}

static GLuint resource_count(const struct reflector *self, GLenum interface)
{
    GLint count = 0;
    GL_CALL(self->driver, glGetProgramInterfaceiv)
    (self->program, interface, GL_ACTIVE_RESOURCES, &count);
    return count;
}

/* Empty in a program made from SPIR-V. */
static char *resource_name(const struct reflector *self, struct resource resource)
{
    GLint size = property(self, resource, GL_NAME_LENGTH);
    if (size <= 1)
        return "";
    char *name = arena_alloc(self->arena, (size_t)size + 1);
    GL_CALL(self->driver, glGetProgramResourceName)
    (self->program, resource.interface, resource.index, size, NULL, name);
    return name;
}

static GLbitfield resource_stages(const struct reflector *self, struct resource resource)
{
    GLbitfield bits = 0;
    for (const struct stage *stage = stages; stage < stages + LENGTH_OF(stages); stage++) {
        if (self->driver->has[stage->feature] && property(self, resource, stage->referenced))
            bits |= stage->bit;
    }
    /* Mesa says of some storage blocks that no stage uses them, though a stage does. */
    return bits ? bits : self->stages;
}

static void *new_list(const struct reflector *self, size_t count)
{
    return arena_alloc(self->arena, count * sizeof(void *));
}

static int32_t *new_numbers(const struct reflector *self, size_t *length, size_t count)
{
    *length = count;
    return arena_alloc(self->arena, count * sizeof(int32_t));
}

static Pb__GlVariable *new_variable(const struct reflector *self, char *name)
{
    Pb__GlVariable *variable = arena_alloc(self->arena, sizeof *variable);
    pb__gl_variable__init(variable);
    variable->name = name;
    return variable;
}

static Pb__GlVariable *typed_variable(const struct reflector *self, struct resource resource)
{
    Pb__GlVariable *variable = new_variable(self, resource_name(self, resource));
    variable->type = property(self, resource, GL_TYPE);
    variable->array_size = property(self, resource, GL_ARRAY_SIZE);
    variable->stages = resource_stages(self, resource);
    return variable;
}

static void read_layout(const struct reflector *self, struct resource resource,
                        Pb__GlVariable *variable)
{
    variable->offset = property(self, resource, GL_OFFSET);
    variable->array_stride = property(self, resource, GL_ARRAY_STRIDE);
    variable->matrix_stride = property(self, resource, GL_MATRIX_STRIDE);
    variable->row_major = property(self, resource, GL_IS_ROW_MAJOR);
    if (resource.interface == GL_BUFFER_VARIABLE) {
        variable->top_level_array_size = property(self, resource, GL_TOP_LEVEL_ARRAY_SIZE);
        variable->top_level_array_stride = property(self, resource, GL_TOP_LEVEL_ARRAY_STRIDE);
    }
}

static void number_elements(const struct reflector *self, Pb__GlVariable *variable, GLint first)
{
    size_t count = variable->array_size ? variable->array_size : 1;
    variable->locations = new_numbers(self, &variable->n_locations, count);
    for (size_t i = 0; i < count; i++)
        variable->locations[i] = first < 0 ? -1 : first + (GLint)i;
}

/* Older versions of OpenGL do not promise that an array's locations are consecutive. */
static void locate_elements(const struct reflector *self, Pb__GlVariable *variable)
{
    const char *bracket = strrchr(variable->name, '[');
    if (!bracket || strcmp(bracket, "[0]") != 0)
        return;
    size_t stem = bracket - variable->name;
    char *name = memcpy(arena_alloc(self->arena, stem + INDEX_TEXT_SIZE), variable->name, stem);
    for (unsigned i = 1; i < variable->n_locations; i++) {
        snprintf(name + stem, INDEX_TEXT_SIZE, "[%u]", i);
        variable->locations[i] = GL_CALL(self->driver, glGetUniformLocation)(self->program, name);
    }
}

static bool holds_unit(GLenum type)
{
    static const GLenum ranges[][2] = {
        {GL_SAMPLER_1D, GL_SAMPLER_2D_RECT_SHADOW},
        {GL_SAMPLER_1D_ARRAY, GL_SAMPLER_CUBE_SHADOW},
        {GL_INT_SAMPLER_1D, GL_UNSIGNED_INT_SAMPLER_BUFFER},
        {GL_SAMPLER_CUBE_MAP_ARRAY, GL_UNSIGNED_INT_SAMPLER_CUBE_MAP_ARRAY},
        {GL_IMAGE_1D, GL_UNSIGNED_INT_IMAGE_2D_MULTISAMPLE_ARRAY},
        {GL_SAMPLER_2D_MULTISAMPLE, GL_UNSIGNED_INT_SAMPLER_2D_MULTISAMPLE_ARRAY},
    };
    for (size_t i = 0; i < LENGTH_OF(ranges); i++) {
        if (type >= ranges[i][0] && type <= ranges[i][1])
            return true;
    }
    return false;
}

static void locate_uniform(const struct reflector *self, Pb__GlVariable *variable, GLint first)
{
    number_elements(self, variable, first);
    locate_elements(self, variable);
    if (!holds_unit(variable->type))
        return;
    variable->bindings = new_numbers(self, &variable->n_bindings, variable->n_locations);
    for (size_t i = 0; i < variable->n_locations; i++) {
        GLint value[LARGEST_UNIFORM_WORDS] = {0};
        if (variable->locations[i] >= 0)
            GL_CALL(self->driver, glGetUniformiv)(self->program, variable->locations[i], value);
        variable->bindings[i] = value[0];
    }
}

static void reflect_uniforms(const struct reflector *self, Pb__GlProgram *program)
{
    GLuint count = resource_count(self, GL_UNIFORM);
    program->uniforms = new_list(self, count);
    for (struct resource uniform = {GL_UNIFORM, 0}; uniform.index < count; uniform.index++) {
        /* NVIDIA gives a counter the index of its buffer here. */
        if (property(self, uniform, GL_BLOCK_INDEX) >= 0 &&
            property(self, uniform, GL_TYPE) != GL_UNSIGNED_INT_ATOMIC_COUNTER)
            continue;
        Pb__GlVariable *variable = typed_variable(self, uniform);
        program->uniforms[program->n_uniforms++] = variable;
        if (variable->type != GL_UNSIGNED_INT_ATOMIC_COUNTER) {
            locate_uniform(self, variable, property(self, uniform, GL_LOCATION));
            continue;
        }
        struct resource buffer = {GL_ATOMIC_COUNTER_BUFFER,
                                  property(self, uniform, GL_ATOMIC_COUNTER_BUFFER_INDEX)};
        read_layout(self, uniform, variable);
        variable->bindings = new_numbers(self, &variable->n_bindings, 1);
        variable->bindings[0] = property(self, buffer, GL_BUFFER_BINDING);
    }
}

/* For contexts without the program interface query. */
static void reflect_plain_uniforms(const struct reflector *self, Pb__GlProgram *program)
{
    GLint count = 0;
    GLint longest = 0;
    GL_CALL(self->driver, glGetProgramiv)(self->program, GL_ACTIVE_UNIFORMS, &count);
    GL_CALL(self->driver, glGetProgramiv)(self->program, GL_ACTIVE_UNIFORM_MAX_LENGTH, &longest);
    program->uniforms = new_list(self, count);
    for (GLint i = 0; i < count; i++) {
        Pb__GlVariable *variable = new_variable(self, arena_alloc(self->arena, longest + 1UL));
        GLint size = 0;
        GL_CALL(self->driver, glGetActiveUniform)
        (self->program, i, longest, NULL, &size, &variable->type, variable->name);
        variable->array_size = size;
        variable->stages = self->stages;
        GLint first = GL_CALL(self->driver, glGetUniformLocation)(self->program, variable->name);
        if (first < 0)
            continue;
        locate_uniform(self, variable, first);
        program->uniforms[program->n_uniforms++] = variable;
    }
}

static Pb__GlBlock *reflect_block(const struct reflector *self, struct resource resource,
                                  GLenum member_interface)
{
    Pb__GlBlock *block = arena_alloc(self->arena, sizeof *block);
    pb__gl_block__init(block);
    block->name = resource_name(self, resource);
    block->binding = property(self, resource, GL_BUFFER_BINDING);
    block->size = property(self, resource, GL_BUFFER_DATA_SIZE);
    block->stages = resource_stages(self, resource);

    GLsizei count = property(self, resource, GL_NUM_ACTIVE_VARIABLES);
    GLint *indices = new_numbers(self, &block->n_members, count);
    GL_CALL(self->driver, glGetProgramResourceiv)
    (self->program, resource.interface, resource.index, 1, &(GLenum){GL_ACTIVE_VARIABLES}, count,
     &count, indices);
    block->n_members = count;
    block->members = new_list(self, count);
    for (GLsizei i = 0; i < count; i++) {
        struct resource member = {member_interface, indices[i]};
        block->members[i] = typed_variable(self, member);
        read_layout(self, member, block->members[i]);
    }
    return block;
}

static Pb__GlBlock **reflect_blocks(const struct reflector *self, GLenum interface,
                                    GLenum member_interface, size_t *count)
{
    *count = resource_count(self, interface);
    Pb__GlBlock **blocks = new_list(self, *count);
    for (GLuint i = 0; i < *count; i++)
        blocks[i] = reflect_block(self, (struct resource){interface, i}, member_interface);
    return blocks;
}

/* Inputs or outputs, each with the location of its first element. */
static Pb__GlVariable **reflect_inputs_or_outputs(const struct reflector *self, GLenum interface,
                                                  size_t *count)
{
    *count = resource_count(self, interface);
    Pb__GlVariable **variables = new_list(self, *count);
    for (struct resource resource = {interface, 0}; resource.index < *count; resource.index++) {
        Pb__GlVariable *variable = variables[resource.index] = typed_variable(self, resource);
        variable->locations = new_numbers(self, &variable->n_locations, 1);
        variable->locations[0] = property(self, resource, GL_LOCATION);
    }
    return variables;
}

static Pb__GlSubroutines *reflect_stage(const struct reflector *self, const struct stage *stage)
{
    GLuint uniform_count = resource_count(self, stage->subroutine_uniforms);
    if (uniform_count == 0)
        return NULL;
    Pb__GlSubroutines *found = arena_alloc(self->arena, sizeof *found);
    pb__gl_subroutines__init(found);
    found->stage = stage->shader;
    found->n_uniforms = uniform_count;
    found->uniforms = new_list(self, uniform_count);
    for (GLuint i = 0; i < uniform_count; i++) {
        struct resource resource = {stage->subroutine_uniforms, i};
        Pb__GlVariable *uniform = new_variable(self, resource_name(self, resource));
        uniform->array_size = property(self, resource, GL_ARRAY_SIZE);
        number_elements(self, uniform, property(self, resource, GL_LOCATION));
        found->uniforms[i] = uniform;
    }
    found->n_functions = resource_count(self, stage->subroutines);
    found->functions = new_list(self, found->n_functions);
    for (GLuint i = 0; i < found->n_functions; i++) {
        char *name = resource_name(self, (struct resource){stage->subroutines, i});
        found->functions[i] = new_variable(self, name);
        GLuint index =
            GL_CALL(self->driver, glGetSubroutineIndex)(self->program, stage->shader, name);
        number_elements(self, found->functions[i], (GLint)index);
    }
    return found;
}

static void reflect_subroutines(const struct reflector *self, Pb__GlProgram *program)
{
    program->subroutines = new_list(self, LENGTH_OF(stages));
    for (const struct stage *stage = stages; stage < stages + LENGTH_OF(stages); stage++) {
        Pb__GlSubroutines *found =
            self->driver->has[stage->feature] ? reflect_stage(self, stage) : NULL;
        if (found)
            program->subroutines[program->n_subroutines++] = found;
    }
}

static GLbitfield stage_bit(GLenum shader)
{
    for (const struct stage *stage = stages; stage < stages + LENGTH_OF(stages); stage++) {
        if (stage->shader == shader)
            return stage->bit;
    }
    return 0;
}

/* No query gives the stages of a program itself. */
static GLbitfield linked_stages(const struct gl_driver *driver, const struct call *link,
                                GLuint program)
{
    const GLbitfield all = (1u << LENGTH_OF(stages)) - 1;
    if (call_id(link) != FN_glLinkProgram)
        return call_has(link, ARG_type) ? stage_bit(call_arg(link, ARG_type)) : all;
    GLuint shaders[MOST_SHADERS];
    GLsizei count = 0;
    GLbitfield bits = 0;
    GL_CALL(driver, glGetAttachedShaders)(program, MOST_SHADERS, &count, shaders);
    for (GLsizei i = 0; i < count; i++) {
        GLint type = 0;
        GL_CALL(driver, glGetShaderiv)(shaders[i], GL_SHADER_TYPE, &type);
        bits |= stage_bit(type);
    }
    return count < MOST_SHADERS ? bits : all;
}

Pb__GlProgram *gl_driver_reflect(const struct gl_driver *driver, const struct call *link,
                                 GLuint name, struct arena *arena)
{
    const struct reflector self = {driver, arena, name, linked_stages(driver, link, name)};
    Pb__GlProgram *program = arena_alloc(arena, sizeof *program);
    pb__gl_program__init(program);
    program->linked = gl_driver_built(driver, OBJECT_gl_program, name);
    if (!program->linked)
        return program;
    if (!driver->has[GL_HAS_INTERFACE_QUERY]) {
        reflect_plain_uniforms(&self, program);
        return program;
    }
    reflect_uniforms(&self, program);
    program->inputs = reflect_inputs_or_outputs(&self, GL_PROGRAM_INPUT, &program->n_inputs);
    program->outputs = reflect_inputs_or_outputs(&self, GL_PROGRAM_OUTPUT, &program->n_outputs);
    if (driver->has[GL_HAS_UNIFORM_BLOCKS]) {
        program->uniform_blocks =
            reflect_blocks(&self, GL_UNIFORM_BLOCK, GL_UNIFORM, &program->n_uniform_blocks);
    }
    if (driver->has[GL_HAS_STORAGE_BLOCKS]) {
        program->storage_blocks = reflect_blocks(&self, GL_SHADER_STORAGE_BLOCK, GL_BUFFER_VARIABLE,
                                                 &program->n_storage_blocks);
    }
    if (driver->has[GL_HAS_SUBROUTINES])
        reflect_subroutines(&self, program);
    if (self.stages == GL_COMPUTE_SHADER_BIT) {
        GLint *size = new_numbers(&self, &program->n_work_group_size, 3);
        GL_CALL(driver, glGetProgramiv)(name, GL_COMPUTE_WORK_GROUP_SIZE, size);
        program->work_group_size = (uint32_t *)size;
    }
    return program;
}
