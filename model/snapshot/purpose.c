#include "model/snapshot/purpose.h"

#include "base/memory.h"
#include "proto/gl/roles.h"

enum purpose purpose_of(const struct call *call)
{
    static const enum purpose by_effect[] = {
        [EFFECT_SETS] = PURPOSE_SETTER,
        [EFFECT_BINDS] = PURPOSE_BIND,
        [EFFECT_SELECTS] = PURPOSE_SELECTOR,
        /* Between two actions, the last of several like waits or barriers does for all. */
        [EFFECT_SYNCHRONISES] = PURPOSE_SETTER,
        [EFFECT_MOVES_DATA] = PURPOSE_ACTION,
        [EFFECT_AWAITS_OR_ENDS] = PURPOSE_FINALISER,
        [EFFECT_TRANSIENT] = PURPOSE_STATE_CHANGE,
    };
    const struct function *function = call->function;
    /* A load replaces only the top of one stack. */
    if (function->bound == BOUND_MATRIX)
        return PURPOSE_STATE_CHANGE;
    if (function->effect != EFFECT_NONE)
        return by_effect[function->effect];
    if (function->flags & (FUNCTION_QUERY | FUNCTION_RETAINS) ||
        function->role == GL_ROLE_ANNOTATION)
        return PURPOSE_NONE;
    if (function->flags & (FUNCTION_WORK | FUNCTION_BLOCKS))
        return PURPOSE_ACTION;
    return function->flags & FUNCTION_CREATES ? PURPOSE_CREATOR : PURPOSE_STATE_CHANGE;
}

bool param_selects_state(const struct param *param)
{
    static const enum arg_key keys[] = {
        ARG_arg_index,    ARG_attachment,
        ARG_attribindex,  ARG_barriers,
        ARG_bindingindex, ARG_buf,
        ARG_cap,          ARG_command_queue,
        ARG_count,        ARG_face,
        ARG_first,        ARG_framebuffer,
        ARG_index,        ARG_storageBlockIndex,
        ARG_level,        ARG_location,
        ARG_pname,        ARG_uniformBlockIndex,
        ARG_target,       ARG_unit,
        ARG_texunit,      ARG_vaobj,
        ARG_array,        ARG_coord,
        ARG_light,        ARG_map,
        ARG_maskNumber,   ARG_param_name,
        ARG_plane,        ARG_shadertype,
        ARG_stages,
    };
    for (size_t i = 0; i < LENGTH_OF(keys); i++) {
        if (param->key == keys[i])
            return param->object != OBJECT_gl_vertex_array || param->key == ARG_vaobj;
    }
    return param->object == OBJECT_gl_sampler;
}
