/* What kernels really access of the objects that they are given. */
#include <sys/param.h>

#include "check/cl/rules.h"
#include "model/access.h"

enum { WRITING_USES = USE_WRITE | USE_ATOMIC };

static struct accessor accessor_of(const struct cl_use *use)
{
    return (struct accessor){use->call, use->role == CL_ROLE_KERNEL,
                             .uses = (use->mode & CL_ACCESS_READS ? USE_READ : 0) |
                                     (use->mode & CL_ACCESS_WRITES ? USE_WRITE : 0)};
}

/* The first position on the stamp's chain that the command at hand does not come after. */
static uint64_t first_unordered(const struct cl_order *order, struct cl_stamp stamp)
{
    const struct cl_stamp *on_chain = cl_order_entry(order, stamp.chain);
    const struct cl_stamp *on_queue = cl_order_entry(order, stamp.queue);
    uint64_t waited = MAX(stamp.chain->waited, stamp.queue->waited);
    uint64_t reached = MAX(on_chain ? on_chain->position : 0, on_queue ? on_queue->position : 0);
    return MAX(waited, reached) + 1;
}

static struct proof prove(struct cl_model *model, const struct cl_storage *storage,
                          const struct cl_use *earlier, const struct cl_use *later)
{
    struct proof_request request = {
        cl_use_hazard(later, SEVERITY_NOTE).variant ^ cl_use_hazard(earlier, SEVERITY_NOTE).variant
                                                          << 1,
        storage_of_cl_memory(storage->root).root,
        accessor_of(earlier),
        accessor_of(later),
        .area_count = 1,
    };
    request.areas[0].bytes = !request.later.is_launch ? later->stored
                             : !request.earlier.is_launch
                                 ? earlier->stored
                                 : region_of_range(range_common(earlier->object, later->object));
    /* A user event may yet order some of the series and not the rest. */
    if (cl_order_holds_any(&model->order)) {
        request.earlier.stands_for_more = request.earlier.is_launch;
    } else if (request.earlier.is_launch) {
        request.earlier.series = earlier->series;
        request.earlier.since = first_unordered(&model->order, earlier->stamp);
    }
    return prover_compare(cl_checker_of(model)->prover, &request);
}

/* Whether nothing but the lack of a proof suggests a conflict on USM: a kernel that may reach any
 * allocation was not seen to reach this one, or two kernels without source were only seen to read.
 */
static bool is_groundless(const struct cl_use *earlier, const struct cl_use *later,
                          enum cl_cause cause, struct proof proof)
{
    bool only_read = proof.earlier_uses == USE_READ && proof.later_uses == USE_READ;
    return (earlier->is_unnamed && !proof.earlier_uses) ||
           (later->is_unnamed && !proof.later_uses) ||
           (cause == CL_CAUSE_UNKNOWN_KERNEL && cl_use_is_of_usm(later) && only_read);
}

enum cl_cause cl_narrow_cause(struct cl_model *model, const struct cl_storage *storage,
                              struct cl_use *earlier, const struct cl_use *later,
                              enum cl_cause cause)
{
    if (cause != CL_CAUSE_KERNEL_OVERLAP && cause != CL_CAUSE_SVM_KERNEL &&
        cause != CL_CAUSE_UNKNOWN_KERNEL && cause != CL_CAUSE_ATOMICS)
        return cause;
    struct proof proof = prove(model, storage, earlier, later);
    if (proof.earlier.number != earlier->call.number) {
        earlier->call = proof.earlier;
        earlier->stamp.position = earlier->start.position = proof.earlier.number;
    }
    /* Two kernels that both use atomics on USM may order their other accesses by them. */
    bool may_synchronise = proof.earlier_uses & proof.later_uses & USE_ATOMIC;
    if (proof.conflicts > CONFLICT_ATOMICS && cl_use_is_of_usm(later))
        return may_synchronise ? CL_CAUSE_SVM_KERNEL : CL_CAUSE_KERNEL_OVERLAP;
    if (proof.conflicts > CONFLICT_ATOMICS)
        return cause;
    if (!proof.is_complete && is_groundless(earlier, later, cause, proof)) {
        checker_omit(cl_checker_of(model)->checker, OMITTED_FOOTPRINTS, 1);
        return CL_CAUSE_NONE;
    }
    if (!proof.is_complete)
        return cause == CL_CAUSE_KERNEL_OVERLAP ? CL_CAUSE_UNKNOWN_BYTES : cause;
    if (proof.conflicts)
        return cl_cause_of_atomics(earlier, later);
    bool is_contended = proof.earlier_uses && proof.later_uses &&
                        (proof.earlier_uses | proof.later_uses) & WRITING_USES;
    return is_contended ? cl_cause_if_disjoint(earlier, later) : CL_CAUSE_NONE;
}

enum likelihood cl_find_use(struct cl_model *model, const struct cl_access *access,
                            enum cl_access_mode mode)
{
    const struct cl_command *command = &model->command;
    return prover_find_use(cl_checker_of(model)->prover, command->call,
                           command->routine->name_hash + access->argument,
                           storage_of_cl_memory(access->memory).root, 0,
                           mode == CL_ACCESS_WRITES ? WRITING_USES : USE_READ | USE_ATOMIC);
}
