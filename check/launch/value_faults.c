/* Describes the use of values that nothing wrote, and of undefined operations' results. */
#include <inttypes.h>

#include "check/launch/description.h"
#include "shader/layout/scalar.h"

static const struct {
    const char *what;
    const char *fix;
} causes[UNDEFINED_COUNT] = {
    [UNDEFINED_OVERFLOW] = {"overflows a signed integer", "use a wider type, or an unsigned one"},
    [UNDEFINED_DIVISION_BY_ZERO] = {"divides an integer by zero", "test the divisor first"},
    [UNDEFINED_DIVISION_OVERFLOW] = {"divides the lowest integer by -1", "use a wider type"},
    [UNDEFINED_NEGATIVE_REMAINDER] = {"takes a remainder with a negative operand",
                                      "make both operands positive first"},
    [UNDEFINED_SHIFT] = {"shifts by a distance outside the width of the type",
                         "mask the distance, or treat that case apart"},
    [UNDEFINED_CONVERSION] = {"converts a number to an integer type that cannot hold it",
                              "clamp it first; for an unsigned type, go through a signed one"},
    [UNDEFINED_MUL24] = {"gives mul24 or mad24 a factor of over 24 bits",
                         "use the ordinary multiplication"},
    [UNDEFINED_BIT_FIELD] = {"names a bit field that leaves its integer",
                             "keep the offset plus the count within the width"},
    [UNDEFINED_NEGATIVE_ARGUMENT] = {"takes the square root of a negative number",
                                     "use max(x, 0.0)"},
    [UNDEFINED_NOT_POSITIVE] = {"gives pow, log or inversesqrt a number that is not positive",
                                "keep the argument above zero, as with max() or abs()"},
    [UNDEFINED_DOMAIN] = {"calls a built-in function outside its domain",
                          "clamp the argument first"},
    [UNDEFINED_EMPTY_RANGE] = {"gives clamp or smoothstep a lower limit above the upper",
                               "swap the limits"},
    [UNDEFINED_NOT_FINITE] = {"has a NaN or an infinity", "avoid the value, or build without"},
    [UNDEFINED_COMPONENT] = {"indexes a vector past its last component", "test the index first"},
    [UNDEFINED_TEXEL_FETCH] = {"fetches a texel outside its texture",
                               "clamp the coordinates and the level first"},
    [UNDEFINED_INACTIVE_LANE] =
        {"reads from an invocation that is not active in its subgroup",
         "keep the index within the subgroup, and call it where all are active"},
};

static const char *use_of(enum action action)
{
    return action == ACTION_BRANCH    ? "branches on"
           : action == ACTION_ADDRESS ? "makes an address from"
                                      : "stores";
}

static void describe_use(const struct description *description)
{
    const struct fault *fault = description->fault;
    if (fault->other.line != fault->event.line)
        describe_event(description, fault->other.action == ACTION_WRITE ? "stored by" : "used by",
                       &fault->other, "");
}

static void describe_uninitialised(const struct description *description)
{
    const char *name = description->variable ? description->name : "a value";
    bool is_shared = description->variable && description->variable->space == SPACE_SHARED;
    finding_summary(description->finding,
                    "%s reads %s where nothing has written it, and %s the result",
                    description->kernel, name, use_of(description->fault->other.action));
    describe_event(description, "read by", &description->fault->event, "");
    describe_use(description);
    if (description->object)
        finding_fix(description->finding, "fill %s before the launch", description->object);
    else
        finding_fix(description->finding, "give %s a value on every path%s", name,
                    is_shared ? ", with a barrier before it is read" : "");
}

static struct short_text operand_text(const struct operation *operation, uint64_t bits)
{
    if (operation->flags & OP_MUST_BE_FINITE)
        return scalar_format(scalar_plain(ENCODING_FLOAT, operation->size), &bits);
    unsigned size = operation->code == OP_REQUIRE ? operation->number : sizeof(uint64_t);
    enum encoding encoding = operation->flags & OP_SHOWS_FLOAT    ? ENCODING_FLOAT
                             : operation->flags & OP_SHOWS_SIGNED ? ENCODING_INT
                                                                  : ENCODING_UINT;
    return scalar_format(scalar_plain(encoding, size), &bits);
}

/* Such as ": 100000 * 40000", or empty. The caller frees it. */
static char *operands_of(const struct fault *fault)
{
    const struct operation *operation = &fault->operation;
    const uint64_t *operands = fault->operands;
    if (!fault->has_operands || (operation->code == OP_REQUIRE && !operation->operands[2]))
        return memory_copy("", 0);
    if (fault->cause == UNDEFINED_OVERFLOW)
        return memory_printf(" (%" PRId64 " %c %" PRId64 ")",
                             sign_extend(operands[0], operation->size),
                             operation->code == OP_ADD        ? '+'
                             : operation->code == OP_SUBTRACT ? '-'
                                                              : '*',
                             sign_extend(operands[1], operation->size));
    if (fault->cause == UNDEFINED_TEXEL_FETCH)
        return memory_printf(" (%" PRId64 ", %" PRId64 ")", (int64_t)operands[0],
                             (int64_t)operands[1]);
    return memory_printf(" (%s)", operand_text(operation, operands[0]).text);
}

static void describe_early_use(const struct description *description)
{
    const struct fault *fault = description->fault;
    finding_summary(description->finding, "%s uses %s before the wait for its asynchronous copy",
                    description->kernel, description->element);
    describe_event(description, "used by", &fault->event, "");
    describe_event(description, "copied by", &fault->other, "");
    finding_fix(description->finding, "wait_group_events() for the copy first");
}

static void describe_missing_wait(const struct description *description)
{
    finding_summary(description->finding, "%s ends without a wait for an asynchronous copy",
                    description->kernel);
    describe_event(description, "copied by", &description->fault->event, "");
    finding_fix(description->finding, "wait_group_events() for the copy before the kernel returns");
}

/* The build option that makes the fault one, after a space, or "". */
static const char *option_behind(const struct description *description)
{
    const char *options = description->launch->kernel->code->source->options;
    if (description->fault->cause != UNDEFINED_NOT_FINITE)
        return "";
    return strstr(options, "-cl-fast-relaxed-math") ? " -cl-fast-relaxed-math"
                                                    : " -cl-finite-math-only";
}

void describe_undefined(const struct description *description)
{
    const struct fault *fault = description->fault;
    if (fault->cause == UNDEFINED_VALUE || fault->cause == UNDEFINED_EARLY_USE) {
        (fault->cause == UNDEFINED_VALUE ? describe_uninitialised
                                         : describe_early_use)(description);
        return;
    }
    if (fault->cause == UNDEFINED_NO_WAIT) {
        describe_missing_wait(description);
        return;
    }
    char *operands = operands_of(fault);
    const char *option = option_behind(description);
    finding_summary(description->finding, "%s %s%s%s%s, and %s the result", description->kernel,
                    causes[fault->cause].what, operands, *option ? " under" : "", option,
                    use_of(fault->other.action));
    describe_event(description, "computed by", &fault->event, "");
    describe_use(description);
    if (fault->certainty != FAULT_CERTAIN)
        finding_detail(description->finding, "in doubt", (struct call_mark){0},
                       "another rounding or order of atomics may avoid it");
    finding_fix(description->finding, "%s%s", causes[fault->cause].fix, option);
    free(operands);
}
