#include "triage/reduce/parts.h"

#include "base/memory.h"
#include "proto/gl/roles.h"

enum part part_of(const struct call *call)
{
    static const enum part by_effect[] = {
        [EFFECT_SETS] = PART_SETTER,
        [EFFECT_BINDS] = PART_BIND,
        [EFFECT_SELECTS] = PART_SELECTOR,
        /* Between two actions, the last of several like waits or barriers does for all. */
        [EFFECT_SYNCHRONISES] = PART_SETTER,
        [EFFECT_MOVES_DATA] = PART_ACTION,
        [EFFECT_AWAITS_OR_ENDS] = PART_FOLLOWER,
    };
    const struct function *function = call->function;
    if (function->effect != EFFECT_NONE)
        return by_effect[function->effect];
    if (function->flags & (FUNCTION_QUERY | FUNCTION_RETAINS) ||
        function->role == GL_ROLE_ANNOTATION)
        return PART_NOISE;
    if (function->flags & (FUNCTION_WORK | FUNCTION_BLOCKS))
        return PART_ACTION;
    return function->flags & FUNCTION_CREATES ? PART_CREATOR : PART_STEP;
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
    };
    for (size_t i = 0; i < LENGTH_OF(keys); i++) {
        if (param->key == keys[i])
            return true;
    }
    return param->object == OBJECT_gl_sampler;
}
