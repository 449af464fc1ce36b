#include "check/launch/faults.h"

#include <inttypes.h>

#include "base/text.h"
#include "check/launch/description.h"

const struct rule launch_rules[LAUNCH_RULE_COUNT + 1] = {
    [LAUNCH_RULE_DATA_RACE] = {.name = "data-race"},
    [LAUNCH_RULE_OUT_OF_BOUNDS] = {.name = "out-of-bounds"},
    [LAUNCH_RULE_UNINITIALISED_VALUE] = {.name = "uninitialised-value"},
    [LAUNCH_RULE_DIVERGENT_BARRIER] = {.name = "divergent-barrier"},
    [LAUNCH_RULE_UNDEFINED_OPERATION] = {.name = "undefined-operation"},
    [LAUNCH_RULE_GRID_PAST_LIMIT] = {.name = "grid-past-limit"},
    [LAUNCH_RULE_DATA_IN_PADDING] = {"data-in-padding", .is_likely_cause = true},
    [LAUNCH_RULE_PACKED_STRIDE] = {"packed-stride", .is_likely_cause = true},
    [LAUNCH_RULE_INTEGER_FOR_FLOAT] = {"integer-for-float", .is_likely_cause = true},
    [LAUNCH_RULE_SHORT_GRID] = {"short-grid", .is_likely_cause = true},
    [LAUNCH_RULE_MEDIUMP_RANGE] = {"mediump-range", .is_likely_cause = true},
    [LAUNCH_RULE_SUBGROUP_SIZE] = {"subgroup-size", .is_likely_cause = true},
    [LAUNCH_RULE_CONTRACTION] = {"contraction", .is_likely_cause = true},
    [LAUNCH_RULE_TYPE_ALIASING] = {"type-aliasing", .is_likely_cause = true,
                                   .excuses_driver = true},
    [LAUNCH_RULE_RESTRICT_ALIAS] = {"restrict-alias", .is_likely_cause = true,
                                    .excuses_driver = true},
    [LAUNCH_RULE_MISSING_COHERENT] = {"missing-coherent", .is_likely_cause = true,
                                      .excuses_driver = true},
    [LAUNCH_RULE_FIRST_NAN] = {"first-nan", .is_likely_cause = true},
};

char *source_line_name(struct source_line line)
{
    if (!line.number)
        return memory_printf("an unknown line");
    if (line.part)
        return memory_printf("line %" PRIu32 " of shader %u", line.number, line.part);
    return memory_printf("line %" PRIu32 "%s%s", line.number, line.file ? " of " : "",
                         line.file ? line.file : "");
}

void describe_event(const struct description *description, const char *heading,
                    const struct fault_event *event, const char *remark)
{
    const uint64_t *id = event->invocation;
    struct source_line line = kernel_line(description->launch->kernel, event->line);
    text_buffer text = {0};
    put(&text, event->is_async_copy ? "an asynchronous copy of the work-group with " : "");
    put_printf(&text, "%s (%" PRIu64 ", %" PRIu64 ", %" PRIu64 ")%s",
               description->is_opencl ? "work-item" : "invocation", id[0], id[1], id[2], remark);
    if (line.number) {
        char *name = source_line_name(line);
        ARRAY_PUSH(&description->finding->shader_locations,
                   text_printf("%s%s%" PRIu32, line.file ? line.file : "", line.file ? ":" : "",
                               line.number));
        put_printf(&text, " at %s%s", name, line.length ? ": " : "");
        put_bytes(&text, line.text, line.length < MAX_QUOTED_LINE ? line.length : MAX_QUOTED_LINE);
        put(&text, line.length > MAX_QUOTED_LINE ? "..." : "");
        free(name);
    }
    finding_detail(description->finding, heading, (struct call_mark){0}, "%.*s", (int)text.count,
                   text.items);
    ARRAY_FREE(&text);
}

static enum launch_rule rule_of(const struct fault *fault)
{
    switch (fault->kind) {
    case FAULT_RACE:
        return LAUNCH_RULE_DATA_RACE;
    case FAULT_DIVERGENT_BARRIER:
        return LAUNCH_RULE_DIVERGENT_BARRIER;
    case FAULT_UNDEFINED:
        return fault->cause == UNDEFINED_VALUE ? LAUNCH_RULE_UNINITIALISED_VALUE
                                               : LAUNCH_RULE_UNDEFINED_OPERATION;
    default:
        return LAUNCH_RULE_OUT_OF_BOUNDS;
    }
}

char *variable_name(const struct variable *variable)
{
    if (!variable)
        return memory_printf("memory");
    if (*variable->name || variable->block_name)
        return memory_printf("%s%s", *variable->name ? variable->name : variable->block_name,
                             variable->subscripts);
    if (variable->argument >= 0)
        return memory_printf("argument %" PRId32, variable->argument);
    return memory_printf("a variable");
}

static char *texel_name(const char *name, const struct fault *fault)
{
    const int64_t *at = fault->coordinates;
    if (at[2])
        return memory_printf("texel (%" PRId64 ", %" PRId64 ", %" PRId64 ") of %s", at[0], at[1],
                             at[2], name);
    return memory_printf("texel (%" PRId64 ", %" PRId64 ") of %s", at[0], at[1], name);
}

char *element_of(const struct variable *variable, const char *name, const struct fault *fault)
{
    if (!variable)
        return memory_printf("byte %" PRId64 " of %s", fault->offset,
                             fault->object ? "an allocation" : "memory");
    if (variable->space == SPACE_IMAGE)
        return texel_name(name, fault);
    struct data_type array;
    char *path = data_type_path(variable_layout(variable, &array), fault->offset);
    /* The members of a block without an instance name stand by themselves. */
    bool is_bare = variable->block_name && !*variable->name && *path == '.';
    char *element = memory_printf("%s%s", is_bare ? "" : name, path + is_bare);
    free(path);
    return element;
}

void describe_in_launch(struct finding *finding, const struct traced_launch *launch,
                        const struct fault *fault, void (*describe)(const struct description *))
{
    const struct bytecode *bytecode = launch->kernel->bytecode;
    const struct variable *variable =
        fault->variable ? &bytecode->variables.items[fault->variable] : NULL;
    const struct storage *storage = fault->object;
    char *name = variable_name(variable);
    char *element = element_of(variable, name, fault);
    struct description description = {finding,
                                      launch,
                                      fault,
                                      variable,
                                      bytecode->module->is_kernel,
                                      launch->kernel->name,
                                      name,
                                      .element = element};
    if (storage)
        description.object = finding_object(finding, storage->noun, storage->number, storage->label,
                                            variable ? name : NULL);
    else if (variable)
        finding->shader_name = text_escape(name, strlen(name));
    finding->is_in_launch = true;
    finding->kernel = text_printf("%s", launch->kernel->name);
    finding->shader_line = kernel_line(launch->kernel, fault->event.line).number;
    memcpy(finding->invocation, fault->event.invocation, sizeof finding->invocation);
    describe(&description);
    finding_detail(finding, "launched by", launch->call, "%s", "");
    const char *doubt = launch->doubt ? launch->doubt : launch->result.doubt;
    if (doubt)
        finding_detail(finding, "in doubt", (struct call_mark){0}, "%s", doubt);
    free(element);
    free(name);
}

static void describe_fault(const struct description *description)
{
    enum launch_rule rule = rule_of(description->fault);
    (rule == LAUNCH_RULE_DATA_RACE           ? describe_race
     : rule == LAUNCH_RULE_OUT_OF_BOUNDS     ? describe_bounds
     : rule == LAUNCH_RULE_DIVERGENT_BARRIER ? describe_divergence
                                             : describe_undefined)(description);
}

/* A race that changes values will sometimes leave one as it was. */
static bool is_part_of_a_worse_race(const struct launch_result *result, const struct fault *fault)
{
    ARRAY_FOREACH (other, &result->faults) {
        if (other->kind == fault->kind && other->variable == fault->variable &&
            other->certainty > fault->certainty)
            return fault->kind == FAULT_RACE && fault->certainty == FAULT_HARMLESS;
    }
    return false;
}

static void report_excess(struct checker *checker, const struct traced_launch *launch)
{
    struct finding *finding = checker_report(
        checker, &(struct hazard){&launch_rules[LAUNCH_RULE_GRID_PAST_LIMIT], SEVERITY_ERROR,
                                  launch->call, .variant = launch->kernel->index});
    if (!finding)
        return;
    finding->kernel = text_printf("%s", launch->kernel->name);
    finding_summary(finding,
                    "%s gives %s %" PRIu32 " work-groups along %c, and "
                    "GL_MAX_COMPUTE_WORK_GROUP_COUNT is %" PRIu32,
                    call_mark_name(launch->call), launch->kernel->name, launch->excess.count,
                    "xyz"[launch->excess.axis], launch -> excess.limit);
    finding_fix(finding, "spread the work-groups over more dimensions, or over several dispatches");
}

void launch_report_faults(struct checker *checker, const struct traced_launch *launch)
{
    if (launch->excess.count)
        report_excess(checker, launch);
    ARRAY_FOREACH (fault, &launch->result.faults) {
        if (is_part_of_a_worse_race(&launch->result, fault))
            continue;
        const struct storage *storage = fault->object;
        bool is_proven =
            fault->certainty == FAULT_CERTAIN && !launch->doubt && !launch->result.doubt;
        struct hazard hazard = {
            &launch_rules[rule_of(fault)],
            fault->certainty == FAULT_HARMLESS ? SEVERITY_NOTE
            : is_proven                        ? SEVERITY_ERROR
                                               : SEVERITY_WARNING,
            launch->call,
            .variant = fault->key + launch->kernel->index,
            .object = storage && checker_options(checker)->suppressions ? storage->id : 0,
        };
        struct finding *finding = checker_report(checker, &hazard);
        if (finding)
            describe_in_launch(finding, launch, fault, describe_fault);
    }
}
