/* Each driver numbers subroutines and their uniforms in its own way, so they go by name. */
#include "replay/steps/gl/state.h"

static const struct gl_program *stage_program(const struct gl_context *state, GLenum stage)
{
    static const GLenum stages[GL_MODEL_STAGES] = {
        GL_VERTEX_SHADER,       GL_FRAGMENT_SHADER,        GL_GEOMETRY_SHADER,
        GL_TESS_CONTROL_SHADER, GL_TESS_EVALUATION_SHADER, GL_COMPUTE_SHADER,
    };
    for (size_t i = 0; !state->program && state->pipeline && i < LENGTH_OF(stages); i++) {
        if (stages[i] == stage)
            return state->pipeline->stages[i];
    }
    return state->program;
}

static const Pb__GlSubroutines *find_stage(const struct gl_program *program, GLenum stage)
{
    const Pb__GlProgram *linked = program ? program->reflection : NULL;
    for (size_t i = 0; linked && i < linked->n_subroutines; i++) {
        if (linked->subroutines[i]->stage == stage)
            return linked->subroutines[i];
    }
    return NULL;
}

static const char *function_name(const Pb__GlSubroutines *known, uint64_t index)
{
    for (size_t i = 0; i < known->n_functions; i++) {
        const Pb__GlVariable *function = known->functions[i];
        if (function->n_locations && (uint64_t)function->locations[0] == index)
            return function->name;
    }
    return NULL;
}

void lower_gl_subroutines(struct call_lowering *lowering)
{
    GLenum stage = lowering->call->args[0];
    const struct gl_program *program = stage_program(lowering_gl_state(lowering), stage);
    const Pb__GlSubroutines *known = find_stage(program, stage);
    if (!known)
        return;
    struct elements indices = call_elements(lowering->call, ARG_indices);
    ARRAY(struct subroutine_choice) choices = {0};
    for (size_t i = 0; i < known->n_uniforms; i++) {
        const Pb__GlVariable *uniform = known->uniforms[i];
        int length = (int)strlen(uniform->name);
        length -= length > 3 && strcmp(uniform->name + length - 3, "[0]") == 0 ? 3 : 0;
        for (size_t k = 0; k < uniform->n_locations; k++) {
            size_t location = (size_t)uniform->locations[k];
            const char *function = location < indices.count
                                       ? function_name(known, elements_at(indices, location))
                                       : NULL;
            if (function)
                ARRAY_PUSH(&choices,
                           (struct subroutine_choice){
                               arena_copy(lowering->arena, uniform->name, length), k, function});
        }
    }
    lower_step(lowering, (struct lowered_step){STEP_SELECT_SUBROUTINES,
                                               .subroutines = {program->object.name, stage,
                                                               choices.items, choices.count}});
    ARRAY_FREE(&choices);
    lowering->has_own = false;
}
