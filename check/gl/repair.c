#include "check/gl/repair.h"

#include "check/gl/hazards.h"
#include "check/gl/host.h"
#include "check/sharing/sharing.h"

struct gl_repair gl_check_repair(struct gl_model *model, const struct call *call)
{
    struct gl_step step;
    if (!gl_step_begin(&step, model, call) || !step.context)
        return (struct gl_repair){0};
    const gl_access_array *accesses = gl_model_accesses(model, call);
    struct gl_repair repair = gl_host_repair(&step);
    ARRAY_FOREACH (access, accesses) {
        if (model->sharing && !repair.cl_queue)
            repair.cl_queue = gl_access_lacks_finish(&step, access);
        struct gl_conflict conflict = gl_find_conflict(&step, access, true);
        if (conflict.track && conflict.rule != GL_RULE_CONTEXT_NO_FENCE &&
            conflict.rule != GL_RULE_CONTEXT_NO_REBIND)
            repair.barriers |= gl_path_bits(access->path);
    }
    struct gl_timeline_data *timeline = gl_timeline_data(step.context->timeline);
    uint64_t position = gl_checker_of(model)->last_access + 1;
    for (uint64_t paths = gl_barrier_paths(repair.barriers); paths;)
        timeline->repairs[gl_take_bit(&paths)] = position;
    if (repair.finish)
        timeline->repaired_finish = position;
    return repair;
}
