/* Whether two uses that nothing orders conflict, and how to say so. */
#include "check/cl/rules.h"
#include "model/cl/geometry.h"

static const struct {
    enum cl_rule rule; /* unless a mapping or a free is involved */
    const char *reason;
} causes[] = {
    [CL_CAUSE_SIBLING_BYTES] = {CL_RULE_CONCURRENT_USE,
                                "the bytes differ, but objects that share storage may be used "
                                "at once only for reading"},
    [CL_CAUSE_OTHER_DEVICE] = {CL_RULE_CONCURRENT_USE,
                               "the bytes differ, but each device may work on its own copy of "
                               "the whole object"},
    [CL_CAUSE_MAPPED_ELSEWHERE] = {CL_RULE_USE_WHILE_MAPPED,
                                   "the bytes differ, but one mapped region makes the whole "
                                   "object count as mapped"},
    [CL_CAUSE_MAPPED_TWICE] = {CL_RULE_USE_WHILE_MAPPED,
                               "mapped regions may overlap only if all are for reading"},
    [CL_CAUSE_MIGRATION] = {CL_RULE_CONCURRENT_USE,
                            "a migration needs ordering like any other command"},
    [CL_CAUSE_ATOMICS] = {CL_RULE_CONCURRENT_USE,
                          "both use only atomics, which need not be atomic between two kernels"},
    [CL_CAUSE_SVM_KERNEL] = {CL_RULE_CONCURRENT_USE,
                             "this is a race unless the two keep to different bytes of the "
                             "allocation"},
    [CL_CAUSE_UNNAMED] = {CL_RULE_SVM_FREED_IN_USE,
                          "a kernel with indirect access counts as using every allocation of this "
                          "type"},
    [CL_CAUSE_UNKNOWN_KERNEL] = {CL_RULE_MISSING_EVENT,
                                 "what the kernel does with this argument is not known"},
    [CL_CAUSE_POLLED] = {CL_RULE_POLLED_EVENT,
                         "a query showed the event complete, but is not a synchronization point"},
    [CL_CAUSE_KERNEL_OVERLAP] = {CL_RULE_MISSING_EVENT, NULL},
    [CL_CAUSE_UNKNOWN_BYTES] =
        {CL_RULE_MISSING_EVENT,
         "the two may overlap; which bytes the kernel accesses is not known"},
    [CL_CAUSE_OVERLAP] = {CL_RULE_MISSING_EVENT, NULL},
};

static bool is_mapping(const struct cl_use *use)
{
    return use->role == CL_ROLE_MAP || use->role == CL_ROLE_UNMAP;
}

static bool either_is(const struct cl_use *a, const struct cl_use *b, enum cl_role role)
{
    return a->role == role || b->role == role;
}

enum cl_cause cl_cause_of_atomics(const struct cl_use *a, const struct cl_use *b)
{
    bool is_svm = a->kind == CL_KIND_SVM && b->kind == CL_KIND_SVM;
    return is_svm && a->device == b->device ? CL_CAUSE_NONE : CL_CAUSE_ATOMICS;
}

enum cl_cause cl_cause_if_disjoint(const struct cl_use *a, const struct cl_use *b)
{
    bool objects_overlap = range_overlaps(a->object, b->object);
    if (!objects_overlap || (is_mapping(a) && is_mapping(b)))
        return CL_CAUSE_NONE;
    if (is_mapping(a) || is_mapping(b))
        return CL_CAUSE_MAPPED_ELSEWHERE;
    if (a->object_number != b->object_number)
        return CL_CAUSE_SIBLING_BYTES;
    return a->device != b->device && !cl_use_is_of_usm(a) ? CL_CAUSE_OTHER_DEVICE : CL_CAUSE_NONE;
}

enum cl_cause cl_conflict_cause(struct cl_model *model, const struct cl_use *earlier,
                                const struct cl_use *later, bool needs_no_order)
{
    if (later->role == CL_ROLE_FREE)
        return earlier->is_unnamed ? CL_CAUSE_UNNAMED : CL_CAUSE_OVERLAP;
    bool has_kernel = either_is(earlier, later, CL_ROLE_KERNEL);
    bool has_mapping = is_mapping(earlier) || is_mapping(later);
    if (!((earlier->mode | later->mode) & CL_ACCESS_WRITES) ||
        (needs_no_order && (has_kernel || has_mapping)))
        return CL_CAUSE_NONE;
    bool overlap = cl_regions_overlap(&earlier->stored, &later->stored);
    enum cl_cause apart = overlap ? CL_CAUSE_NONE : cl_cause_if_disjoint(earlier, later);
    if (!overlap && !apart)
        return CL_CAUSE_NONE;

    struct cl_effect first = cl_use_effect(model, earlier);
    struct cl_effect second = cl_use_effect(model, later);
    if (!first.mode || !second.mode || !((first.mode | second.mode) & CL_ACCESS_WRITES))
        return CL_CAUSE_NONE;
    bool is_svm = earlier->kind == CL_KIND_SVM && later->kind == CL_KIND_SVM;
    if (apart)
        return apart;
    if (first.is_atomic && second.is_atomic)
        return cl_cause_of_atomics(earlier, later);
    if ((earlier->role == CL_ROLE_MIGRATION && first.mode == CL_ACCESS_READS) ||
        (later->role == CL_ROLE_MIGRATION && second.mode == CL_ACCESS_READS))
        return CL_CAUSE_MIGRATION;
    if (earlier->role == CL_ROLE_MAP && later->role == CL_ROLE_MAP)
        return CL_CAUSE_MAPPED_TWICE;
    if (!first.is_certain || !second.is_certain)
        return CL_CAUSE_UNKNOWN_KERNEL;
    if (is_svm && has_kernel && !has_mapping)
        return CL_CAUSE_SVM_KERNEL;
    return has_kernel ? CL_CAUSE_KERNEL_OVERLAP : CL_CAUSE_OVERLAP;
}

struct wording {
    const char *verb;
    const char *uncertain_verb;
    const char *heading;
};

static struct wording wording_of(struct cl_model *model, const struct cl_use *use)
{
    static const struct wording by_role[] = {
        [CL_ROLE_MAP] = {"maps", NULL, "mapped by"},
        [CL_ROLE_UNMAP] = {"unmaps", NULL, "unmapped by"},
        [CL_ROLE_MIGRATION] = {"migrates", NULL, "migrated by"},
        [CL_ROLE_FREE] = {"frees", NULL, "freed by"},
        [CL_ROLE_ACQUIRE] = {"acquires", NULL, "acquired by"},
        [CL_ROLE_RELEASE] = {"releases", NULL, "released by"},
    };
    static const struct wording by_mode[] = {
        [0] = {"uses", "may use", "used by"},
        [CL_ACCESS_READS] = {"reads", "may read", "read by"},
        [CL_ACCESS_WRITES] = {"writes", "may write", "written by"},
        [CL_ACCESS_READS | CL_ACCESS_WRITES] = {"updates", "may update", "updated by"},
    };
    if (by_role[use->role].verb)
        return by_role[use->role];
    struct cl_effect effect = cl_use_effect(model, use);
    struct wording wording = by_mode[effect.mode];
    if (!effect.is_certain) {
        wording.verb = wording.uncertain_verb;
        wording.heading = by_mode[0].heading;
    }
    return wording;
}

static enum cl_rule rule_of(const struct cl_conflict *conflict)
{
    const struct cl_use *earlier = &conflict->earlier.use;
    if (conflict->cause == CL_CAUSE_POLLED)
        return CL_RULE_POLLED_EVENT;
    if (conflict->later.use.role == CL_ROLE_FREE)
        return CL_RULE_SVM_FREED_IN_USE;
    if (conflict->later.use.role == CL_ROLE_UNMAP)
        return CL_RULE_MISSING_EVENT;
    if (is_mapping(earlier))
        return CL_RULE_USE_WHILE_MAPPED;
    return causes[conflict->cause].rule;
}

static void suggest_fix(struct finding *finding, const struct cl_conflict *conflict)
{
    const struct cl_use *earlier = &conflict->earlier.use;
    const struct cl_use *later = &conflict->later.use;
    uint64_t first = earlier->call.number;
    uint64_t second = later->call.number;
    if (earlier->role == CL_ROLE_MAP && later->role != CL_ROLE_UNMAP)
        finding_fix(finding, "unmap what call %" PRIu64 " mapped before call %" PRIu64, first,
                    second);
    else if (conflict->cause == CL_CAUSE_POLLED)
        finding_fix(finding, "clWaitForEvents on the polled event before call %" PRIu64, second);
    else if (!later->queue_number && cl_use_is_of_usm(later))
        finding_fix(finding,
                    "clMemBlockingFreeINTEL in place of call %" PRIu64
                    ", or clFinish on queue %" PRIu64 " before it",
                    second, earlier->queue_number);
    else if (!later->queue_number)
        finding_fix(finding, "clFinish on queue %" PRIu64 " before call %" PRIu64,
                    earlier->queue_number, second);
    else if (conflict->is_within_buffer)
        finding_fix(finding, "put the first command's sync point in the wait list of the second, "
                             "or clCommandBarrierWithWaitListKHR between them");
    else if (call_mark_is_implied(earlier->call) || call_mark_is_implied(later->call))
        finding_fix(finding,
                    "order the whole command buffer by the event or wait list of "
                    "clEnqueueCommandBufferKHR, or clFinish queue %" PRIu64 " first",
                    earlier->queue_number);
    else if (earlier->queue_number == later->queue_number)
        finding_fix(finding,
                    "put the event of call %" PRIu64 " in the wait list of call %" PRIu64
                    ", or clEnqueueBarrierWithWaitList between them: the queue is out of order",
                    first, second);
    else
        finding_fix(finding,
                    "put the event of call %" PRIu64 " in the wait list of call %" PRIu64
                    " and clFlush queue %" PRIu64 ", or clFinish that queue first",
                    first, second, earlier->queue_number);
}

static void summarise(struct finding *finding, struct cl_model *model,
                      const struct cl_conflict *conflict)
{
    const struct cl_use *earlier = &conflict->earlier.use;
    const struct cl_use *later = &conflict->later.use;
    const char *function = call_mark_name(later->call);
    const char *verb = wording_of(model, later).verb;
    const char *object = cl_name_used(finding, model, later);
    if (earlier->role == CL_ROLE_MAP && later->role != CL_ROLE_UNMAP)
        finding_summary(finding, "%s %s %s while it is mapped for %s", function, verb, object,
                        earlier->mode & CL_ACCESS_WRITES ? "writing" : "reading");
    else if (conflict->cause == CL_CAUSE_POLLED)
        finding_summary(finding, "%s %s %s after only polling, not waiting for, a %s that %s it",
                        function, verb, object, call_mark_name(earlier->call),
                        wording_of(model, earlier).verb);
    else if (earlier->role == CL_ROLE_UNMAP)
        finding_summary(finding, "%s %s %s, which may still be mapped: no event orders it after %s",
                        function, verb, object, call_mark_name(earlier->call));
    else
        finding_summary(finding, "%s %s %s with no %s to order it after a %s%s that %s it",
                        function, verb, object,
                        conflict->is_within_buffer ? "sync point" : "event or wait",
                        later->object_number ? "" : "non-blocking ", call_mark_name(earlier->call),
                        wording_of(model, earlier).verb);
}

void cl_report_conflict(struct cl_model *model, const struct cl_conflict *conflict)
{
    const struct cl_use *earlier = &conflict->earlier.use;
    const struct cl_use *later = &conflict->later.use;
    struct hazard hazard = cl_use_hazard(
        later, conflict->cause >= CL_CAUSE_KERNEL_OVERLAP ? SEVERITY_ERROR : SEVERITY_WARNING);
    hazard.earlier = earlier->call;
    hazard.variant ^= cl_use_hazard(earlier, hazard.severity).variant << 1;
    struct finding *finding = cl_report(model, rule_of(conflict), hazard);
    if (!finding)
        return;
    summarise(finding, model, conflict);
    cl_detail_use(finding, model, wording_of(model, earlier).heading, earlier);
    cl_detail_use(finding, model, wording_of(model, later).heading, later);
    if (causes[conflict->cause].reason)
        finding_detail(finding, "note", (struct call_mark){0}, "%s",
                       causes[conflict->cause].reason);
    suggest_fix(finding, conflict);
}
