/* The rule on OpenCL calls that fail: see check/failures.h. */
#include <sys/param.h>

#include "check/cl/rules.h"
#include "model/access.h"

static struct failures *failures_of(const struct cl_model *model)
{
    return &cl_checker_of(model)->failures;
}

/* What a predicate of failures_remove_if() needs. */
struct event {
    struct cl_model *model;
    const struct call *call; /* NULL for the command at hand */
};

static void remove_if(struct cl_model *model, const struct call *call,
                      bool (*is_over)(struct failure *failure, const void *event))
{
    failures_remove_if(failures_of(model), is_over, &(struct event){model, call});
    model->reports_arguments = failures_of(model)->pending.count;
}

static struct cl_kernel *kernel_of(const struct cl_model *model, const struct call *call)
{
    return cl_model_kernel(model, call_arg(call, ARG_kernel));
}

static const Pb__Resource *argument_facts(const struct cl_model *model,
                                          const struct cl_kernel *kernel, uint32_t argument)
{
    return cl_routine_facts(cl_checker_of(model)->facts, kernel->routine, argument);
}

/* Without -cl-std a program is OpenCL C 1.2, whose work-groups must be uniform. */
static char *explain_group_size(const struct call *call, const struct cl_kernel *kernel)
{
    const Pb__Source *source = cl_program_source(kernel->routine->program);
    struct elements global = call_elements(call, ARG_global_work_size);
    struct elements local = call_elements(call, ARG_local_work_size);
    if (!source || strstr(source->options, "-cl-std=CL2") || strstr(source->options, "-cl-std=CL3"))
        return NULL;
    for (size_t i = 0; i < MIN(global.count, local.count); i++) {
        uint64_t size = elements_at(local, i);
        if (size && elements_at(global, i) % size)
            return memory_printf("the local size %" PRIu64
                                 " does not divide the global size %" PRIu64,
                                 size, elements_at(global, i));
    }
    return NULL;
}

static char *explain_unset_argument(const struct cl_model *model, const struct cl_kernel *kernel)
{
    const Pb__Resource *facts;
    for (uint32_t i = 0; (facts = argument_facts(model, kernel, i)); i++) {
        if (i >= kernel->arguments.count || !kernel->arguments.items[i].is_set)
            return memory_printf("argument %u \"%s\" of kernel %s has not been set", i, facts->name,
                                 kernel->routine->name);
    }
    return NULL;
}

static char *explain_argument_size(const struct cl_model *model, const struct call *call,
                                   const struct cl_kernel *kernel)
{
    const Pb__Resource *facts =
        argument_facts(model, kernel, (uint32_t)call_arg(call, ARG_arg_index));
    uint64_t given = call_arg(call, ARG_arg_size);
    if (!facts || facts->kind == RESOURCE_LOCAL_POINTER)
        return facts && !given ? memory_printf("local memory needs a size") : NULL;
    struct layout *layout = facts->kind == RESOURCE_VALUE ? layout_of_argument(facts) : NULL;
    uint64_t size = layout                          ? layout->tables.items[0].stride
                    : facts->kind == RESOURCE_VALUE ? given
                                                    : sizeof(cl_mem);
    layout_destroy(layout);
    if (size == given)
        return NULL;
    return memory_printf("%s %s of kernel %s takes %" PRIu64 " bytes, and it gives %" PRIu64,
                         facts->type, facts->name, kernel->routine->name, size, given);
}

static char *explain_range(const struct cl_model *model, const struct call *call)
{
    static const enum arg_key places[][2] = {{ARG_buffer, ARG_offset},
                                             {ARG_src_buffer, ARG_src_offset},
                                             {ARG_dst_buffer, ARG_dst_offset}};
    for (size_t i = 0; i < LENGTH_OF(places); i++) {
        const struct cl_memory *memory = cl_model_memory(model, call_arg(call, places[i][0]));
        uint64_t end = range_at(call_arg(call, places[i][1]), call_arg(call, ARG_size)).end;
        if (memory && end > memory->size)
            return memory_printf(
                "its range ends at byte %" PRIu64 ", and %s %" PRIu64 " has %" PRIu64, end,
                cl_object_noun(&memory->object), memory->object.number, memory->size);
    }
    return NULL;
}

/* Why the call is invalid, if the trace shows that, or else NULL. */
static char *explain(const struct cl_model *model, const struct call *call)
{
    const struct cl_kernel *kernel = kernel_of(model, call);
    switch (call->error) {
    case CL_INVALID_WORK_GROUP_SIZE:
        return kernel ? explain_group_size(call, kernel) : NULL;
    case CL_INVALID_KERNEL_ARGS:
        return kernel ? explain_unset_argument(model, kernel) : NULL;
    case CL_INVALID_ARG_SIZE:
        return kernel ? explain_argument_size(model, call, kernel) : NULL;
    case CL_INVALID_VALUE:
        return cl_call_is_enqueue(call) ? explain_range(model, call) : NULL;
    default:
        return NULL;
    }
}

static uint64_t kernel_identity(const struct cl_command *command)
{
    return command->routine ? command->routine->name_hash | 1 : 0;
}

static void add_contents(struct cl_model *model, const struct call *call,
                         const struct cl_memory *memory, struct range range, bool is_certain)
{
    struct failure failure = failure_of(call, explain(model, call));
    failure.effect = FAILED_CONTENTS;
    failure.subject = memory->root->object.number;
    failure.range = range;
    failure.part = call_has(call, ARG_kernel) ? kernel_identity(&model->command) : 0;
    failure.gravest = is_certain ? SEVERITY_ERROR : SEVERITY_WARNING;
    /* The same work has just run, so the program is trying sizes of work-groups. */
    const struct cl_launch_note *last = &cl_checker_of(model)->last_launch;
    if (failure.part && failure.part == last->kernel &&
        model->command.work_items == last->work_items && call->error == CL_INVALID_WORK_GROUP_SIZE)
        failure.gravest = SEVERITY_NOTE;
    failures_add(failures_of(model), failure);
}

/* Returns false if it should have written nothing. */
static bool add_outputs(struct cl_model *model, const struct call *call)
{
    const struct cl_command *command = &model->command;
    bool has_outputs = false;
    if (command->call.number != call->number || !command->queue ||
        (command->role != CL_ROLE_KERNEL && command->role != CL_ROLE_TRANSFER))
        return false;
    ARRAY_FOREACH (access, &command->accesses) {
        struct cl_use use = cl_command_use(model, access, (struct cl_stamp){0});
        struct cl_effect effect = cl_use_effect(model, &use);
        if (effect.mode & CL_ACCESS_WRITES)
            add_contents(model, call, access->memory, region_range(&access->stored),
                         effect.is_certain);
        has_outputs |= effect.mode & CL_ACCESS_WRITES;
    }
    /* The model has no access for a range that reaches outside its buffer. */
    bool writes_buffer =
        call_id(call) == FN_clEnqueueWriteBuffer || call_id(call) == FN_clEnqueueFillBuffer;
    const struct cl_memory *target =
        cl_model_memory(model, call_arg(call, writes_buffer ? ARG_buffer : ARG_dst_buffer));
    if (has_outputs || !target)
        return has_outputs;
    uint64_t offset = call_arg(call, writes_buffer ? ARG_offset : ARG_dst_offset);
    add_contents(model, call, target,
                 range_common(cl_memory_range(target),
                              range_at(range_at(target->offset, offset).end, UINT64_MAX)),
                 true);
    return true;
}

/* Two compilers that reject a source are unlikely both to be wrong. */
static char *explain_build(struct cl_model *model, uint64_t handle)
{
    const struct cl_program *program = cl_model_program(model, handle);
    const Pb__Source *source = program ? cl_program_source(program) : NULL;
    const Pb__Compiled *failure =
        source ? facts_cache_get(cl_checker_of(model)->facts, source)->failure : NULL;
    return failure && failure->is_rejected && !failure->is_own_failure
               ? memory_printf("%s", failure->error)
               : NULL;
}

/* A failed build leaves no kernel to create, and so a null one to use. */
static bool follow_build(struct cl_model *model, const struct call *call, struct failure *failure)
{
    if (failure->effect == FAILED_BUILD && call->error == CL_INVALID_PROGRAM_EXECUTABLE &&
        call_arg(call, ARG_program) == failure->subject)
        failure->effect = FAILED_PROGRAM;
    if (failure->effect != FAILED_PROGRAM || call->error != CL_INVALID_KERNEL)
        return false;
    if (!failure->is_used) {
        failure->invalidity = explain_build(model, failure->subject);
        failure->is_reported = false;
    }
    failure_report_use(failures_of(model), failure, call_mark(call));
    return true;
}

/* Returns whether the kernel lacks an argument because of a call that failed. */
static bool report_arguments(struct cl_model *model, uint64_t kernel, struct call_mark launch)
{
    bool lacks_any = false;
    ARRAY_FOREACH (failure, &failures_of(model)->pending) {
        if (failure->effect != FAILED_ARGUMENT || failure->subject != kernel)
            continue;
        failure_report_use(failures_of(model), failure, launch);
        lacks_any = true;
    }
    return lacks_any;
}

void cl_note_failure(struct cl_model *model, const struct call *call)
{
    const struct cl_kernel *kernel = kernel_of(model, call);
    bool is_consequence = kernel && cl_call_is_enqueue(call) &&
                          report_arguments(model, kernel->object.number, call_mark(call));
    ARRAY_FOREACH (failure, &failures_of(model)->pending)
        is_consequence |= follow_build(model, call, failure);
    if (is_consequence || call->function->flags & FUNCTION_QUERY ||
        (cl_call_is_enqueue(call) && add_outputs(model, call)))
        return;

    struct failure failure = failure_of(call, explain(model, call));
    if (kernel && call_has(call, ARG_arg_index) && call->error != CL_INVALID_ARG_INDEX) {
        failure.effect = FAILED_ARGUMENT;
        failure.subject = kernel->object.number;
        failure.part = call_arg(call, ARG_arg_index);
        model->reports_arguments = true;
    } else {
        failure_report_alone(failures_of(model), &failure, SEVERITY_NOTE);
        failure.effect = call->error == CL_BUILD_PROGRAM_FAILURE ? FAILED_BUILD : FAILED_OTHER;
        failure.subject = call_arg(call, ARG_program);
    }
    if (failure.effect)
        failures_add(failures_of(model), failure);
    else
        failure_release(&failure);
}

static bool is_set_again(struct failure *failure, const void *context)
{
    const struct event *event = context;
    return failure->effect == FAILED_ARGUMENT &&
           failure->subject == kernel_of(event->model, event->call)->object.number &&
           failure->part == call_arg(event->call, ARG_arg_index);
}

void cl_note_argument(struct cl_model *model, const struct call *call)
{
    remove_if(model, call, is_set_again);
}

static bool follow_access(struct cl_model *model, struct failure *failure,
                          const struct cl_access *access)
{
    const struct cl_command *command = &model->command;
    struct cl_use use = cl_command_use(model, access, (struct cl_stamp){0});
    struct cl_effect effect = cl_use_effect(model, &use);
    bool writes = effect.mode & CL_ACCESS_WRITES;
    bool is_next_attempt = failure->part && command->routine && writes &&
                           cl_checker_of(model)->last_launch.call < failure->call.number;
    bool is_retry = is_next_attempt && failure->part == kernel_identity(command);
    bool is_refill = command->role == CL_ROLE_MAP && command->map_flags == CL_MAP_WRITE;
    enum likelihood read = !(effect.mode & access->mode & CL_ACCESS_READS) || is_retry || is_refill
                               ? NEVER_HAPPENS
                           : command->routine ? cl_find_use(model, access, CL_ACCESS_READS)
                                              : SURELY_HAPPENS;
    if (!read && writes && command->role == CL_ROLE_TRANSFER && region_is_packed(&access->stored))
        return failure_overwrite(failure, region_range(&access->stored));
    if (!read)
        return writes;
    /* Another kernel may be a fallback, and no trace shows whether a status was looked at. */
    failure->gravest =
        MIN(failure->gravest, is_next_attempt ? SEVERITY_WARNING : severity_if(read));
    struct finding *finding = failure_report_use(failures_of(model), failure, command->call);
    if (finding)
        finding_detail(finding, "object", (struct call_mark){0}, "%s",
                       cl_name_used(finding, model, &use));
    return true;
}

static bool follow_contents(struct failure *failure, const void *context)
{
    struct cl_model *model = ((const struct event *)context)->model;
    bool is_over = false;
    ARRAY_FOREACH (access, &model->command.accesses) {
        if (failure->effect == FAILED_CONTENTS &&
            access->memory->root->object.number == failure->subject &&
            range_overlaps(region_range(&access->stored), failure->range))
            is_over |= follow_access(model, failure, access);
    }
    return is_over;
}

void cl_follow_failures(struct cl_model *model)
{
    const struct cl_command *command = &model->command;
    bool has_pending = failures_of(model)->pending.count;
    if (has_pending && command->routine)
        report_arguments(model, command->kernel->object.number, command->call);
    if (has_pending && command->role != CL_ROLE_MIGRATION)
        remove_if(model, NULL, follow_contents);
    if (command->routine)
        cl_checker_of(model)->last_launch = (struct cl_launch_note){
            command->call.number, kernel_identity(command), command->work_items};
}
