#include "check/gl/failures/failures.h"

#include <sys/param.h>

#include "check/gl/overlap.h"
#include "check/gl/rules.h"
#include "model/gl/objects/objects.h"
#include "model/gl/objects/textures.h"
#include "proto/gl/roles.h"

static struct failures *failures_of(const struct gl_step *step)
{
    return &gl_checker_of(step->model)->failures;
}

/* Calls are followed only while that can tell something. */
static void remove_if(const struct gl_step *step,
                      bool (*is_over)(struct failure *failure, const void *step))
{
    failures_remove_if(failures_of(step), is_over, step);
    step->model->reports_returns = failures_of(step)->pending.count;
}

/* The slots that a call binds, as a first one and a count of consecutive bindings. */
struct slots {
    enum gl_path path;
    uint64_t first;
    uint64_t count;
};

static struct slots slots_of(const struct gl_step *step)
{
    const struct call *call = step->call;
    uint64_t target = call_arg(call, ARG_target);
    struct slots slots = {GL_PATH_FETCH, call_arg_or(call, ARG_first, call_arg(call, ARG_unit)),
                          gl_extent(call, ARG_count)};
    switch (call_id(call)) {
    case FN_glBindBufferBase:
    case FN_glBindBufferRange:
    case FN_glBindBuffersBase:
    case FN_glBindBuffersRange:
        slots.first = call_arg_or(call, ARG_index, slots.first);
        slots.path = target == GL_SHADER_STORAGE_BUFFER   ? GL_PATH_STORAGE
                     : target == GL_UNIFORM_BUFFER        ? GL_PATH_UNIFORM
                     : target == GL_ATOMIC_COUNTER_BUFFER ? GL_PATH_COUNTER
                                                          : GL_PATH_FEEDBACK;
        return slots;
    case FN_glBindImageTexture:
    case FN_glBindImageTextures:
        slots.path = GL_PATH_IMAGE;
        return slots;
    case FN_glBindTexture:
        slots.first = gl_call_texture_unit(step->context, call);
        return slots;
    case FN_glBindTextureUnit:
    case FN_glBindTextures:
        return slots;
    default:
        return (struct slots){0};
    }
}

static bool is_barrier(const struct call *call)
{
    return call_id(call) == FN_glMemoryBarrier || call_id(call) == FN_glMemoryBarrierByRegion;
}

static bool really_writes(const struct gl_step *step, const struct gl_access *access)
{
    struct gl_usage usage = gl_usage_of(gl_facts_of(step->model), access->resource, access->flags);
    return !(access->flags & GL_ACCESS_MAPS) && gl_usage_writes(usage);
}

static uint64_t program_of(const struct gl_step *step)
{
    const struct gl_program *program = gl_call_program(step->context, step->call);
    return program ? program->object.name : 0;
}

/* Returns false if it should have written nothing. */
static bool add_outputs(const struct gl_step *step)
{
    bool is_dispatch = gl_is_dispatch(call_mark(step->call));
    bool has_outputs = false;
    /* Later draws add to a framebuffer, and none of them makes up for this one. */
    if (step->call->function->flags & FUNCTION_WORK && !is_dispatch)
        return false;
    ARRAY_FOREACH (access, &step->model->accesses) {
        if (!(access->flags & GL_ACCESS_WRITES) || !really_writes(step, access))
            continue;
        struct failure output = failure_of(step->call, gl_explain_failure(step));
        output.context = step->context->id;
        output.effect = FAILED_CONTENTS;
        output.subject = access->storage->id;
        output.part = is_dispatch ? program_of(step) : 0;
        output.range = access->range;
        output.levels = access->levels;
        failures_add(failures_of(step), output);
        has_outputs = true;
    }
    return has_outputs;
}

static bool uses_mapped_buffer(const gl_access_array *accesses)
{
    ARRAY_FOREACH (access, accesses) {
        const struct gl_mapping *mapping = access->buffer ? access->buffer->mapping : NULL;
        if (mapping && !(mapping->access & GL_MAP_PERSISTENT_BIT))
            return true;
    }
    return false;
}

/* A glUseProgram fails because an earlier link did. */
static bool blame_link(const struct gl_step *step, uint64_t program)
{
    ARRAY_FOREACH (failure, &failures_of(step)->pending) {
        if (failure->effect != FAILED_BUILD || failure->subject != program)
            continue;
        failure->effect = FAILED_PROGRAM;
        failure->context = step->context->id;
        return true;
    }
    return false;
}

void gl_note_failure(const struct gl_step *step)
{
    const struct call *call = step->call;
    const gl_access_array *accesses = gl_model_accesses(step->model, call);
    bool is_question = call->function->flags & FUNCTION_QUERY && !accesses->count;
    /* Barriers and mapped buffers have rules of their own. */
    if (is_question || is_barrier(call) || uses_mapped_buffer(accesses))
        return;
    step->model->reports_returns = true;
    if (add_outputs(step) ||
        (call_id(call) == FN_glUseProgram && blame_link(step, program_of(step))))
        return;

    struct failure failure = failure_of(call, gl_explain_failure(step));
    struct slots slots = slots_of(step);
    failure.context = step->context->id;
    failure.subject = program_of(step);
    if (slots.count == 1 && slots.first < GL_MODEL_BINDINGS) {
        failure.effect = FAILED_BINDING;
        failure.part = gl_binding_slot(slots.path, (uint32_t)slots.first);
    } else if (call->function->flags & FUNCTION_SETS_UNIFORM &&
               (failure.subject || !call_has(call, ARG_program))) {
        failure.effect = FAILED_UNIFORM;
        failure.part = call_arg(call, ARG_location);
    } else if (call_id(call) == FN_glUseProgram) {
        failure.effect = FAILED_PROGRAM;
    } else if (!call->error) {
        failure.effect = FAILED_BUILD;
    } else if (!(call->function->flags & FUNCTION_WORK) && !accesses->count) {
        failure.gravest = SEVERITY_NOTE;
    }
    failures_add(failures_of(step), failure);
}

/* A uniform that was set with no program in use is taken for one of the next that has it. */
static bool runs_with_uniform(const struct gl_step *step, const struct failure *failure)
{
    const struct gl_context *context = step->context;
    uint64_t name = failure->subject;
    if (!name)
        return gl_uniform_at(context->program, (int32_t)failure->part);
    if (context->program || !context->pipeline)
        return context->program && context->program->object.name == name;
    for (size_t i = 0; i < GL_MODEL_STAGES; i++) {
        if (context->pipeline->stages[i] && context->pipeline->stages[i]->object.name == name)
            return true;
    }
    return false;
}

/* Whether a call that succeeds does what the failed one should have, or makes that pointless. */
static bool replaces(const struct gl_step *step, const struct failure *failure)
{
    const struct call *call = step->call;
    bool renews_program = gl_call_role(call) == GL_ROLE_LINK || call_id(call) == FN_glDeleteProgram;
    struct slots slots = slots_of(step);
    uint64_t binding = (failure->part - 1) / GL_PATH_COUNT;
    switch (failure->effect) {
    case FAILED_BINDING:
        return binding - slots.first < slots.count &&
               gl_binding_slot(slots.path, (uint32_t)binding) == failure->part;
    case FAILED_UNIFORM:
        return (renews_program || (call->function->flags & FUNCTION_SETS_UNIFORM &&
                                   call_arg(call, ARG_location) == failure->part)) &&
               (program_of(step) == failure->subject || (!failure->subject && !renews_program));
    case FAILED_BUILD:
        return renews_program && program_of(step) == failure->subject;
    case FAILED_PROGRAM:
        return call_id(call) == FN_glUseProgram;
    default:
        return false;
    }
}

static bool follow_one(struct failure *failure, const void *context)
{
    const struct gl_step *step = context;
    const struct call *call = step->call;
    if (failure->context != step->context->id)
        return false;
    /* A program that asks at once knows which call failed, and is probing or testing. */
    if (call_id(call) == FN_glGetError && call->result && failure->error) {
        bool is_prompt = gl_checker_of(step->model)->last_command <= failure->call.number;
        failure->gravest = MIN(failure->gravest, is_prompt ? SEVERITY_NOTE : SEVERITY_WARNING);
    }
    if (call->function->flags & FUNCTION_QUERY || call_id(call) == FN_glGetError)
        return false;
    if (failure->effect == FAILED_OTHER) {
        failure_report_alone(failures_of(step), failure, SEVERITY_WARNING);
        return true;
    }
    bool is_used = call->function->flags & FUNCTION_WORK &&
                   (failure->effect == FAILED_PROGRAM ||
                    (failure->effect == FAILED_UNIFORM && runs_with_uniform(step, failure)));
    if (is_used)
        failure_report_use(failures_of(step), failure, call_mark(call));
    return is_used || (!call->error && replaces(step, failure));
}

void gl_follow_failures(const struct gl_step *step)
{
    const struct call *call = step->call;
    remove_if(step, follow_one);
    if (!(call->function->flags & FUNCTION_QUERY) && call_id(call) != FN_glGetError)
        gl_checker_of(step->model)->last_command = call->number;
}

static void name_object(struct finding *finding, const struct gl_access *access)
{
    const struct gl_object *object = access->object;
    if (finding)
        finding_detail(
            finding, "object", (struct call_mark){0}, "%s",
            finding_object(finding, gl_kind_name(object->kind), object->name, object->label, NULL));
}

static bool follow_contents(struct failure *failure, const void *context)
{
    const struct gl_step *step = context;
    bool is_over = false;
    ARRAY_FOREACH (access, &step->model->accesses) {
        if (failure->effect != FAILED_CONTENTS || access->storage->id != failure->subject ||
            !(access->levels & failure->levels) || !range_overlaps(access->range, failure->range))
            continue;
        bool is_retry = failure->part && gl_is_dispatch(call_mark(step->call)) &&
                        failure->part == program_of(step) && really_writes(step, access) &&
                        gl_checker_of(step->model)->last_access < failure->call.number;
        enum likelihood read = !(access->flags & GL_ACCESS_READS) || is_retry ? NEVER_HAPPENS
                               : access->resource
                                   ? gl_find_use(step, access->resource, USE_READ | USE_ATOMIC)
                                   : SURELY_HAPPENS;
        if (read) {
            failure->gravest = MIN(failure->gravest, severity_if(read));
            name_object(failure_report_use(failures_of(step), failure, call_mark(step->call)),
                        access);
        }
        if (!read && access->buffer && access->path == GL_PATH_BUFFER_UPDATE &&
            !(access->flags & GL_ACCESS_DISCARDS))
            is_over |= failure_overwrite(failure, access->range);
        else
            is_over |= read || access->flags & (GL_ACCESS_DISCARDS | GL_ACCESS_MAPS) ||
                       really_writes(step, access);
    }
    return is_over;
}

void gl_check_failed_contents(const struct gl_step *step)
{
    remove_if(step, follow_contents);
}

bool gl_check_failed_binding(const struct gl_step *step, struct gl_resource *resource)
{
    bool has_failed = false;
    ARRAY_FOREACH (failure, &failures_of(step)->pending) {
        if (failure->effect != FAILED_BINDING || failure->context != step->context->id ||
            failure->part != gl_resource_slot(resource))
            continue;
        has_failed = true;
        enum likelihood use =
            failure->is_reported ? NEVER_HAPPENS : gl_find_use(step, resource, USE_ANY);
        if (!use)
            continue;
        failure->gravest = MIN(failure->gravest, severity_if(use));
        struct finding *finding =
            failure_report_use(failures_of(step), failure, call_mark(step->call));
        if (finding)
            finding_detail(finding, "used as", (struct call_mark){0}, "%s",
                           gl_shader_text(resource).text);
    }
    return has_failed;
}
