/* Describes races, accesses out of bounds, and barriers that not all reach. */
#include <inttypes.h>

#include "check/launch/description.h"

static bool is_atomic(enum action action)
{
    return action == ACTION_ATOMIC || action == ACTION_ATOMIC_READ;
}

static const char *verb_of(enum action action)
{
    return action == ACTION_READ    ? "reads"
           : action == ACTION_WRITE ? "writes"
           : is_atomic(action)      ? "atomically uses"
                                    : "indexes";
}

static const char *heading_of(enum action action)
{
    return action == ACTION_READ    ? "read by"
           : action == ACTION_WRITE ? "written by"
           : is_atomic(action)      ? "atomic by"
                                    : "indexed by";
}

static const char *invocation_noun(const struct description *description)
{
    return description->is_opencl ? "work-item" : "invocation";
}

static void describe_object(const struct description *description)
{
    if (description->object)
        finding_detail(description->finding, "bound to", (struct call_mark){0}, "%s",
                       description->object);
}

static const char *barrier_for(const struct description *description)
{
    enum space space = description->variable ? description->variable->space : SPACE_BUFFER;
    if (description->is_opencl)
        return space == SPACE_SHARED ? "barrier(CLK_LOCAL_MEM_FENCE)"
                                     : "barrier(CLK_GLOBAL_MEM_FENCE)";
    return space == SPACE_SHARED  ? "barrier()"
           : space == SPACE_IMAGE ? "memoryBarrierImage() and barrier()"
                                  : "memoryBarrierBuffer() and barrier()";
}

void describe_race(const struct description *description)
{
    const struct fault *fault = description->fault;
    const struct fault_event *later = &fault->event;
    const struct fault_event *earlier = &fault->other;
    struct finding *finding = description->finding;
    bool is_one_group = later->group == earlier->group;
    finding_summary(finding, "%s %s %s, which another %s %s%s", description->kernel,
                    verb_of(later->action), description->element, invocation_noun(description),
                    verb_of(earlier->action),
                    fault->certainty == FAULT_HARMLESS ? ", though its value stays the same"
                                                       : " with nothing to order them");
    describe_event(description, heading_of(later->action), later, "");
    describe_event(description, heading_of(earlier->action), earlier,
                   is_one_group ? " of the same work-group" : " of another work-group");
    describe_object(description);
    if (description->is_opencl && description->variable &&
        description->variable->space == SPACE_IMAGE)
        finding_fix(finding, "give each work-item its own texel. OpenCL has no image atomics: "
                             "update a buffer with atomics instead");
    else if (is_atomic(later->action) || is_atomic(earlier->action))
        finding_fix(finding, "use atomics for both, or %s",
                    is_one_group ? "put a barrier between them" : "separate launches");
    else if (later->action == earlier->action && later->line == earlier->line)
        finding_fix(finding, "give each %s its own element, or use an atomic",
                    invocation_noun(description));
    else if (later->action == ACTION_WRITE && earlier->action == ACTION_READ &&
             later->line == earlier->line)
        finding_fix(finding, "use an atomic%s%s",
                    is_one_group ? ", or read first and write after " : "",
                    is_one_group ? barrier_for(description) : "");
    else if (is_one_group)
        finding_fix(finding, "%s between the two, or an atomic", barrier_for(description));
    else
        finding_fix(finding, "no barrier orders work-groups: write to other memory than they read, "
                             "use an atomic, or split the launch");
}

static void describe_outside(const struct description *description)
{
    const struct fault *fault = description->fault;
    const char *verb = verb_of(fault->event.action);
    struct finding *finding = description->finding;
    if (!description->variable && !description->object) {
        finding_summary(finding, "%s %s through %s", description->kernel, verb,
                        (uint64_t)fault->offset < UINT32_MAX
                            ? "a null pointer"
                            : "a pointer into no buffer or allocation");
        finding_fix(finding, "pass a buffer for the argument, or test the pointer first");
    } else if (description->variable && description->variable->space == SPACE_CONSTANT &&
               fault->event.action != ACTION_READ) {
        finding_summary(finding, "%s %s %s, which is constant", description->kernel, verb,
                        description->element);
        finding_fix(finding, "write to a copy");
    } else {
        finding_summary(
            finding, "%s %s %s at byte %" PRId64 ", outside the %" PRIu64 " bytes of %s",
            description->kernel, verb, description->element, fault->offset, fault->limit,
            description->object ? description->object : description->name);
        finding_fix(finding, "test the index first, or %s",
                    description->object ? "make the buffer or its bound range larger"
                                        : "make the array larger");
    }
}

void describe_bounds(const struct description *description)
{
    const struct fault *fault = description->fault;
    const char *verb = verb_of(fault->event.action);
    struct finding *finding = description->finding;
    if (fault->kind == FAULT_OUT_OF_BOUNDS) {
        describe_outside(description);
    } else if (fault->kind == FAULT_BAD_INDEX) {
        finding_summary(finding,
                        "%s uses the index %" PRId64 " in %s, where there are %" PRIu64 " elements",
                        description->kernel, fault->coordinates[0], description->name, fault->size);
        finding_fix(finding, "test the index first, or make the array larger");
    } else if (fault->kind == FAULT_MISALIGNED) {
        finding_summary(finding,
                        "%s %s %s at byte %" PRId64
                        ", through a type that needs a multiple of %" PRIu64,
                        description->kernel, verb, description->name, fault->offset, fault->size);
        finding_fix(finding, "use vload and vstore, or align the data");
    } else {
        finding_summary(finding, "%s %s %s, which is outside the image", description->kernel, verb,
                        description->element);
        finding_fix(finding, "test the coordinates first%s",
                    fault->event.action == ACTION_READ ? ", or use a sampler that clamps" : "");
    }
    describe_event(description, heading_of(fault->event.action), &fault->event, "");
    if (fault->kind != FAULT_OUT_OF_BOUNDS)
        describe_object(description);
}

void describe_divergence(const struct description *description)
{
    const struct fault *fault = description->fault;
    const char *noun = invocation_noun(description);
    bool is_absent = fault->other.action == ACTION_NONE;
    if (is_absent)
        finding_summary(
            description->finding,
            "%s has a barrier or group function that only some %ss of a work-group reach",
            description->kernel, noun);
    else
        finding_summary(
            description->finding,
            "%s has an asynchronous copy or a wait whose arguments differ within a work-group",
            description->kernel);
    describe_event(description, "reached by", &fault->event, "");
    describe_event(description, is_absent ? "not by" : "unlike", &fault->other, "");
    finding_fix(description->finding, "let every %s reach it%s", noun,
                is_absent ? ": put the condition around the work, and return only after it"
                          : " with the same arguments");
}
