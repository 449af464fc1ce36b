#include "check/launch/causes.h"

#include <inttypes.h>
#include <stddef.h>

#include "base/hash.h"
#include "check/launch/description.h"
#include "shader/bytecode/floats.h"
#include "shader/interpreter/causes/likely.h"

static const struct likely_cause *cause_of(const struct description *description)
{
    return (const void *)((const char *)description->fault - offsetof(struct likely_cause, site));
}

static const char *holder_of(const struct description *description)
{
    return description->object ? description->object : description->name;
}

/* A line under "layout" that names the scalar at an offset. */
static void describe_layout(const struct description *description, uint64_t offset,
                            const char *remark)
{
    char *element = element_of(description->variable, description->name,
                               &(struct fault){.offset = (int64_t)offset});
    finding_detail(description->finding, "layout", (struct call_mark){0},
                   "%s starts at byte %" PRIu64 "%s", element, offset, remark);
    free(element);
}

static const char *layout_rule(const struct description *description)
{
    if (description->is_opencl)
        return "a vector is aligned to its size, and a float3 takes the room of a float4";
    return description->variable->kind == RESOURCE_UNIFORM_BLOCK
               ? "a vec2 is aligned to 8 bytes, and a vec3 and each element of a std140 array to 16"
               : "a vec2 is aligned to 8 bytes, and a vec3 to 16";
}

static void describe_padding(const struct description *description)
{
    const struct fault *site = description->fault;
    finding_summary(description->finding, "%s has data in the padding of %s, which %s never reads",
                    holder_of(description), description->name, description->kernel);
    finding_detail(description->finding, "padding", (struct call_mark){0},
                   "byte %" PRId64 ", after %s, has 0x%08" PRIx64 ", or %g as a float",
                   site->offset, description->element, site->operands[0],
                   word_to_float(site->operands[0]));
    describe_layout(description, cause_of(description)->next, "");
    describe_event(description, "read by", &site->event, "");
    finding_fix(description->finding, "give the host's data the same offsets and stride: %s",
                layout_rule(description));
}

static void describe_stride(const struct description *description)
{
    const struct fault *site = description->fault;
    uint64_t stride = cause_of(description)->stride;
    finding_summary(description->finding,
                    "%s has the size of %" PRIu64 " packed elements of %" PRIu64
                    " bytes, but %s indexes %s with a stride of %" PRIu64,
                    holder_of(description), site->limit / site->size, site->size,
                    description->kernel, description->name, stride);
    describe_layout(description, site->offset + stride, ", after padding");
    describe_event(description, "used by", &site->event, "");
    finding_fix(description->finding, "give each element %" PRIu64 " bytes on the host: %s", stride,
                layout_rule(description));
}

static void describe_integer_bits(const struct description *description)
{
    const struct fault *site = description->fault;
    finding_summary(description->finding,
                    "%s gets %g for the %s %s, which are the bits of the integer %" PRId64,
                    description->kernel, float_decode(site->operands[0], site->size),
                    site->size == sizeof(float) ? "float" : "double", description->element,
                    sign_extend(site->operands[0], site->size));
    describe_event(description, "used by", &site->event, "");
    finding_fix(description->finding,
                "convert the value to floating point on the host, or declare it as an integer");
}

static void describe_short_grid(const struct description *description)
{
    const struct fault *site = description->fault;
    finding_summary(description->finding,
                    "the grid of %s covers only %" PRIu64 " in %c, but its code tests for a bound "
                    "of %" PRIu64,
                    description->kernel, site->size, "xyz"[cause_of(description)->dimension],
                    site -> limit);
    describe_event(description, "tested by", &site->event, "");
    finding_fix(description->finding,
                "unless another launch does the last %" PRIu64
                ", launch enough work-groups: (count + size - 1) / size",
                site->limit - site->size);
}

static void describe_mediump(const struct description *description)
{
    const struct fault *site = description->fault;
    const struct operation *operation = &site->operation;
    double value = operation->code == OP_FLOAT_RELAX
                       ? float_decode(site->operands[0], operation->size)
                   : operation->number == FREE_MEDIUMP_SIGNED
                       ? (double)sign_extend(site->operands[0], operation->size)
                       : (double)site->operands[0];
    finding_summary(description->finding,
                    "%s has %.10g in a mediump %s, which a driver may keep in 16 bits that cannot "
                    "hold it",
                    description->kernel, value,
                    operation->code == OP_FLOAT_RELAX ? "float" : "integer");
    describe_event(description, "made by", &site->event, "");
    finding_fix(description->finding, "declare the value and its operands highp");
}

static void describe_subgroup_size(const struct description *description)
{
    const uint32_t *sizes = cause_of(description)->subgroup_sizes;
    finding_summary(description->finding,
                    "%s %s%s with subgroups of %" PRIu32 " than with subgroups of %" PRIu32
                    ", and the driver chooses their size",
                    description->kernel,
                    description->variable ? "gives another result in " : "behaves otherwise",
                    description->variable ? holder_of(description) : "", sizes[1], sizes[0]);
    describe_event(description, "used by", &description->fault->event, "");
    finding_fix(description->finding,
                "take the size from %s, or combine the subgroups through %s memory",
                description->is_opencl ? "get_sub_group_size()" : "gl_SubgroupSize",
                description->is_opencl ? "local" : "shared");
}

static void describe_contraction(const struct description *description)
{
    const struct fault *site = description->fault;
    finding_summary(description->finding,
                    "%s has a sum that cancels a product, so its result changes entirely if the "
                    "driver contracts the two into one rounding",
                    description->kernel);
    describe_event(description, "made by", &site->event, "");
    if (site->other.line != site->event.line)
        describe_event(description, site->other.action == ACTION_WRITE ? "stored by" : "decides",
                       &site->other, "");
    finding_fix(description->finding, "%s to round the product first, or allow for the error",
                description->is_opencl ? "use #pragma OPENCL FP_CONTRACT OFF"
                                       : "declare the result precise");
}

static const char *type_name(const struct operation *access)
{
    static const char *const names[][3] = {{"a short", "an int", "a long"},
                                           {"a half", "a float", "a double"}};
    return names[!!(access->flags & OP_TYPED_FLOAT)][(access->size > 2) + (access->size > 4)];
}

static void describe_aliasing(const struct description *description)
{
    const struct fault *site = description->fault;
    finding_summary(description->finding,
                    "%s reads %s as %s after it stored %s there, and a compiler may assume that "
                    "the two types do not alias",
                    description->kernel, description->element, type_name(&site->operation),
                    type_name(&cause_of(description)->store));
    describe_event(description, "stored by", &site->other, "");
    describe_event(description, "read by", &site->event, "");
    finding_fix(description->finding,
                "use one type for this memory, with as_type() or shifts, or else a union");
}

static void describe_restrict(const struct description *description)
{
    char *other = variable_name(
        &description->launch->kernel->bytecode->variables.items[cause_of(description)->next]);
    finding_summary(
        description->finding,
        "%s declares %s restrict, but %s is bound to the same bytes, and one is written",
        description->kernel, description->name, other);
    describe_event(description, "used by", &description->fault->event, "");
    finding_fix(description->finding,
                "remove restrict, unless the code never reaches one byte through both");
    free(other);
}

static void describe_coherence(const struct description *description)
{
    const struct fault *site = description->fault;
    finding_summary(description->finding,
                    "%s reads %s, which another invocation wrote, but %s is not declared coherent",
                    description->kernel, description->element, description->name);
    describe_event(description, "written by", &site->other, "");
    describe_event(description, "read by", &site->event, "");
    finding_fix(description->finding,
                "declare %s coherent, or the read may get an old value in spite of the barrier",
                description->name);
}

static void describe_nan(const struct description *description)
{
    static const char signs[] = {[OP_FLOAT_ADD] = '+',
                                 [OP_FLOAT_SUBTRACT] = '-',
                                 [OP_FLOAT_MULTIPLY] = '*',
                                 [OP_FLOAT_DIVIDE] = '/'};
    const struct fault *site = description->fault;
    const struct operation *operation = &site->operation;
    double x = float_decode(site->operands[0], operation->size);
    double y = float_decode(site->operands[1], operation->size);
    char *how = operation->code != OP_MATH ? memory_printf("%g %c %g", x, signs[operation->code], y)
                                           : memory_printf("a built-in function of %g", x);
    finding_summary(description->finding, "%s makes a NaN from %s, and stores a NaN in %s",
                    description->kernel, how,
                    description->variable && description->variable->space == SPACE_IMAGE
                        ? description->name
                        : description->element);
    describe_event(description, "made by", &site->event, "");
    if (site->other.line != site->event.line)
        describe_event(description, "stored by", &site->other, "");
    finding_fix(
        description->finding,
        "test the operands first, or keep them in range, as with a small term in a divisor");
    free(how);
}

static const struct {
    enum launch_rule rule;
    void (*describe)(const struct description *description);
} kinds[CAUSE_COUNT] = {
    [CAUSE_PADDING] = {LAUNCH_RULE_DATA_IN_PADDING, describe_padding},
    [CAUSE_PACKED_STRIDE] = {LAUNCH_RULE_PACKED_STRIDE, describe_stride},
    [CAUSE_INTEGER_BITS] = {LAUNCH_RULE_INTEGER_FOR_FLOAT, describe_integer_bits},
    [CAUSE_SHORT_GRID] = {LAUNCH_RULE_SHORT_GRID, describe_short_grid},
    [CAUSE_MEDIUMP] = {LAUNCH_RULE_MEDIUMP_RANGE, describe_mediump},
    [CAUSE_SUBGROUP_SIZE] = {LAUNCH_RULE_SUBGROUP_SIZE, describe_subgroup_size},
    [CAUSE_CONTRACTION] = {LAUNCH_RULE_CONTRACTION, describe_contraction},
    [CAUSE_ALIASING] = {LAUNCH_RULE_TYPE_ALIASING, describe_aliasing},
    [CAUSE_RESTRICT] = {LAUNCH_RULE_RESTRICT_ALIAS, describe_restrict},
    [CAUSE_NO_COHERENT] = {LAUNCH_RULE_MISSING_COHERENT, describe_coherence},
    [CAUSE_NAN] = {LAUNCH_RULE_FIRST_NAN, describe_nan},
};

void launch_report_causes(struct checker *checker, const struct traced_launch *launch)
{
    ARRAY_FOREACH (cause, &launch->result.causes) {
        const struct storage *storage = cause->site.object;
        uint64_t fields[] = {launch->kernel->index, cause->site.variable, cause->site.event.line};
        struct hazard hazard = {
            &launch_rules[kinds[cause->kind].rule],
            SEVERITY_NOTE,
            launch->call,
            .variant = hash_bytes(fields, sizeof fields, 0).low,
            .object = storage && checker_options(checker)->suppressions ? storage->id : 0,
        };
        struct finding *finding = checker_report(checker, &hazard);
        if (finding)
            describe_in_launch(finding, launch, &cause->site, kinds[cause->kind].describe);
    }
}
