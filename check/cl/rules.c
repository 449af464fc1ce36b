/* The table of rules, and the words that their findings share. */
#include "check/cl/rules.h"

const struct rule cl_rules[] = {
    [CL_RULE_MISSING_EVENT] = {"cl-missing-event", .repair = RULE_REPAIR_FINISH},
    [CL_RULE_POLLED_EVENT] = {"cl-polled-event", .repair = RULE_REPAIR_FINISH},
    [CL_RULE_CONCURRENT_USE] = {"cl-concurrent-use", .repair = RULE_REPAIR_FINISH},
    [CL_RULE_MISSING_FLUSH] = {"cl-missing-flush", .repair = RULE_REPAIR_FINISH},
    [CL_RULE_USE_WHILE_MAPPED] = {"cl-use-while-mapped", .repair = RULE_REPAIR_FINISH},
    [CL_RULE_SOURCE_CHANGED] = {"cl-source-changed", .repair = RULE_REPAIR_FINISH},
    [CL_RULE_TARGET_USED_EARLY] = {"cl-target-used-early", .repair = RULE_REPAIR_FINISH},
    [CL_RULE_ACCESS_WITHOUT_MAP] = {"cl-access-without-map", .repair = RULE_REPAIR_FINISH},
    [CL_RULE_SHARED_HOST_POINTER] = {"cl-shared-host-pointer", .repair = RULE_REPAIR_FINISH},
    [CL_RULE_SVM_FREED_IN_USE] = {"cl-svm-freed-in-use", .repair = RULE_REPAIR_FINISH},
    [CL_RULE_NOT_ACQUIRED] = {"cl-not-acquired", .affects_all_calls = true},
    [CL_RULE_ACQUIRE_WITHOUT_WAIT] = {"cl-acquire-without-wait", .repair = RULE_REPAIR_FINISH},
    [CL_RULE_STALE_GL_OBJECT] = {"cl-stale-gl-object", .affects_all_calls = true},
    [CL_RULE_MEMORY_FLAGS] = {"cl-memory-flags", .repair = RULE_REPAIR_NONE},
    [CL_RULE_IMAGE_QUALIFIERS] = {"cl-image-qualifiers", .repair = RULE_REPAIR_NONE},
    [CL_RULE_IMAGE_ALIAS] = {"cl-image-alias", .repair = RULE_REPAIR_NONE},
    [CL_RULE_VECTOR3_STRIDE] = {"cl-vector3-stride", .repair = RULE_REPAIR_NONE,
                                .about_layout = true},
    [CL_RULE_STRUCTURE_STRIDE] = {"cl-structure-stride", .repair = RULE_REPAIR_NONE,
                                  .about_layout = true},
    [CL_RULE_UNWRITTEN_READ] = {"cl-unwritten-read", .repair = RULE_REPAIR_NONE},
    [CL_RULE_FAILED_CALL] = {"cl-failed-call", .is_about_failure = true},
    [CL_RULE_ENDLESS_WAIT] = {"cl-endless-wait", .repair = RULE_REPAIR_FINISH},
    [CL_RULE_EARLY_RELEASE] = {"cl-early-release", .repair = RULE_REPAIR_FINISH},
    [CL_RULE_RELEASED_ARGUMENT] = {"cl-released-argument", .repair = RULE_REPAIR_NONE,
                                   .affects_all_calls = true},
    [CL_RULE_BLOCKING_IN_CALLBACK] = {"cl-blocking-in-callback", .repair = RULE_REPAIR_FINISH},
    [CL_RULE_UNCERTAIN_ORDER] = {"cl-uncertain-order", .repair = RULE_REPAIR_FINISH,
                                 .affects_all_calls = true},
    [CL_RULE_COUNT] = {0},
};

static const bool depends_on_order[CL_RULE_COUNT] = {
    [CL_RULE_MISSING_EVENT] = true,        [CL_RULE_POLLED_EVENT] = true,
    [CL_RULE_CONCURRENT_USE] = true,       [CL_RULE_MISSING_FLUSH] = true,
    [CL_RULE_USE_WHILE_MAPPED] = true,     [CL_RULE_SOURCE_CHANGED] = true,
    [CL_RULE_TARGET_USED_EARLY] = true,    [CL_RULE_SVM_FREED_IN_USE] = true,
    [CL_RULE_ACQUIRE_WITHOUT_WAIT] = true,
};

struct finding *cl_report(struct cl_model *model, enum cl_rule rule, struct hazard hazard)
{
    hazard.rule = &cl_rules[rule];
    if (depends_on_order[rule] && (model->has_unknown_order || model->failed_at))
        hazard.severity = SEVERITY_NOTE;
    return checker_report(cl_checker_of(model)->checker, &hazard);
}

static void report_uncertainty(struct cl_model *model, struct call_mark call, const char *cause)
{
    struct finding *finding = cl_report(model, CL_RULE_UNCERTAIN_ORDER,
                                        (struct hazard){.severity = SEVERITY_NOTE, .call = call});
    if (finding)
        finding_summary(finding, "%s %s, so later findings about order are only notes",
                        call_mark_name(call), cause);
}

void cl_report_unknown_order(struct cl_model *model, struct call_mark call)
{
    report_uncertainty(model, call, "involves an event or queue that gpusync cannot follow");
}

void cl_report_failure(struct cl_model *model, const struct call *call)
{
    report_uncertainty(
        model, call_mark(call),
        "shows an event with a negative status, after which a driver may do anything");
}

/* The kernel does only what each case that applies to the launch allows. */
static void narrow_by_cases(const struct cl_use *use, uint32_t *uses, bool *is_certain)
{
    const Pb__Kernel *kernel = use->routine->facts;
    for (size_t i = 0; i < kernel->n_cases; i++) {
        const Pb__Case *item = kernel->cases[i];
        if (item->argument >= CASE_ARGUMENTS || !item->kernel ||
            use->argument >= item->kernel->n_arguments ||
            (use->switches >> item->argument * CL_SWITCH_BITS & CL_SWITCH_MASK) != item->value + 1)
            continue;
        *uses &= item->kernel->arguments[use->argument]->uses;
        *is_certain |= item->kernel->arguments[use->argument]->certain;
    }
}

struct cl_effect cl_use_effect(struct cl_model *model, const struct cl_use *use)
{
    if (!use->routine)
        return (struct cl_effect){use->mode, true, false};
    const Pb__Resource *facts =
        cl_routine_facts(cl_checker_of(model)->facts, use->routine, use->argument);
    if (!facts)
        return (struct cl_effect){use->mode, false, false};
    uint32_t uses = facts->uses;
    bool is_certain = facts->certain;
    narrow_by_cases(use, &uses, &is_certain);
    enum cl_access_mode mode = (uses & (USE_READ | USE_ATOMIC) ? CL_ACCESS_READS : 0) |
                               (uses & (USE_WRITE | USE_ATOMIC) ? CL_ACCESS_WRITES : 0);
    return (struct cl_effect){
        .mode = facts->kind == RESOURCE_VALUE ? 0 : mode & use->mode,
        .is_certain = is_certain,
        .is_atomic = (uses & (USE_READ | USE_WRITE | USE_ATOMIC)) == USE_ATOMIC,
    };
}

struct cl_use cl_command_use(const struct cl_model *model, const struct cl_access *access,
                             struct cl_stamp stamp)
{
    const struct cl_command *command = &model->command;
    struct cl_use use = {
        .stamp = stamp,
        .start = command->unmapped ? command->unmapped->stamp : stamp,
        .call = command->call,
        .stored = access->stored,
        .queue_number = command->queue->object.number,
        .device = command->queue->device,
        .routine = command->routine,
        .switches = command->switches,
        .argument = (uint16_t)access->argument,
        .role = command->role,
        .mode = access->mode,
        .is_unnamed = access->is_unnamed,
    };
    if (access->memory)
        cl_use_through(&use, access->memory);
    /* From its map to its unmap the host may do what the flags allow. */
    if (command->role == CL_ROLE_MAP || command->role == CL_ROLE_UNMAP)
        use.mode |= cl_map_flags_write(command->map_flags) ? CL_ACCESS_WRITES : CL_ACCESS_READS;
    return use;
}

struct hazard cl_use_hazard(const struct cl_use *use, enum severity severity)
{
    return (struct hazard){
        .severity = severity,
        .call = use->call,
        .variant = use->routine ? use->routine->name_hash + use->argument : 0,
        .object = use->object_number,
    };
}

static const char *argument_name(struct cl_model *model, const struct cl_use *use)
{
    const Pb__Resource *facts =
        use->routine ? cl_routine_facts(cl_checker_of(model)->facts, use->routine, use->argument)
                     : NULL;
    return facts && facts->name[0] ? facts->name : NULL;
}

static const char *noun_of(const struct cl_use *use)
{
    return cl_memory_noun(use->kind, use->allocation);
}

const char *cl_name_used(struct finding *finding, struct cl_model *model, const struct cl_use *use)
{
    if (!use->object_number)
        return "host memory";
    return finding_object(finding, noun_of(use), use->object_number, NULL,
                          argument_name(model, use));
}

static char *describe_part(struct cl_model *model, const struct cl_use *use)
{
    const char *name = argument_name(model, use);
    if (name)
        return memory_printf("kernel %s, argument %u \"%s\"", use->routine->name, use->argument,
                             name);
    if (use->routine && use->argument != CL_NO_ARGUMENT)
        return memory_printf("kernel %s, argument %u", use->routine->name, use->argument);
    if (use->routine)
        return memory_printf("kernel %s, through a pointer in data", use->routine->name);
    uint64_t end = region_extent(&use->stored);
    if (!use->object_number)
        return memory_printf("%" PRIu64 " bytes", region_size(&use->stored));
    return memory_printf("%sbytes %" PRIu64 "-%" PRIu64,
                         region_is_packed(&use->stored) ? "" : "a rectangle in ",
                         use->stored.skip - use->object.start, end - 1 - use->object.start);
}

void cl_detail_use(struct finding *finding, struct cl_model *model, const char *heading,
                   const struct cl_use *use)
{
    char *part = describe_part(model, use);
    char *object = use->object_number
                       ? memory_printf("%s %" PRIu64, noun_of(use), use->object_number)
                       : memory_printf("host memory");
    if (use->queue_number)
        finding_detail(finding, heading, use->call, " on queue %" PRIu64 ", %s, %s",
                       use->queue_number, object, part);
    else
        finding_detail(finding, heading, use->call, ", %s, %s", object, part);
    free(object);
    free(part);
}
