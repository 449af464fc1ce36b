/* Finds the earlier uses that nothing orders before a command. Where either waits for an unset user
 * event, the host may yet order them by when it sets that event, so the decision is deferred. */
#include <CL/cl.h>

#include "check/cl/rules.h"
#include "check/sharing/sharing.h"

/* Limits on the work for one access and one user event. Both can only hide a fault. */
enum { MAX_CANDIDATES = 1024, MAX_UNDECIDED = 1024 };

struct search {
    struct cl_model *model;
    const struct cl_history *history;
    const struct cl_records *records;
    const struct cl_storage *storage; /* NULL for host memory */
    struct cl_use use;
    struct range range;
    void (*found)(struct search *search, const struct cl_conflict *conflict);
    struct cl_conflict worst;
    bool is_repair;    /* of a call that has not entered, so whole objects count */
    bool is_cut_short; /* by a limit */
};

static struct cl_records *records_of(const struct cl_model *model, const struct cl_storage *storage)
{
    return storage ? &cl_storage_data(storage)->records : &cl_checker_of(model)->host_records;
}

static void search_init(struct search *search, struct cl_model *model,
                        const struct cl_access *access, struct cl_stamp stamp)
{
    struct cl_storage *storage = access->memory ? access->memory->storage : NULL;
    struct cl_use *use = &search->use;
    *use = cl_command_use(model, access, stamp);
    if (use->routine && use->routine->analysed)
        use->mode = cl_use_effect(model, use).mode;
    search->model = model;
    search->storage = storage;
    search->history = storage ? &storage->history : &cl_checker_of(model)->host_history;
    search->records = records_of(model, storage);
    search->worst.cause = CL_CAUSE_NONE;
    search->is_repair = search->is_cut_short = false;

    /* Only a transfer on a plain object and a single device is sure to affect just its bytes. */
    bool is_exact = !storage || (use->role == CL_ROLE_TRANSFER && !storage->has_children &&
                                 !model->has_several_devices);
    search->range = is_exact ? region_range(&use->stored) : use->object;
}

static struct cl_side side_of(const struct cl_use *use)
{
    return (struct cl_side){*use, use->role == CL_ROLE_MAP ? (struct cl_stamp){0} : use->stamp};
}

/* A buffer's commands come just before its enqueue. */
static bool are_in_one_buffer(struct cl_model *model, struct call_mark earlier,
                              struct call_mark later)
{
    return call_mark_is_implied(earlier) && call_mark_is_implied(later) &&
           earlier.thread == later.thread &&
           earlier.number > cl_model_thread(model, later.thread)->buffer_enqueue;
}

static void compare_with(struct search *search, const struct cl_use *earlier)
{
    /* The program may have learnt from that callback that the buffer's commands are complete. */
    if (search->storage && search->storage->has_destructor && earlier->kind != CL_KIND_SVM &&
        search->use.role == CL_ROLE_FREE)
        return;
    bool needs_no_order = search->storage && cl_traits_of(search->storage->root)->needs_no_order;
    enum cl_cause cause = cl_conflict_cause(search->model, earlier, &search->use, needs_no_order);
    if (!cause)
        return;
    struct cl_use narrowed = *earlier;
    earlier = &narrowed;
    if (search->storage && !search->is_repair)
        cause = cl_narrow_cause(search->model, search->storage, &narrowed, &search->use, cause);
    if (!cause)
        return;
    if (earlier->role != CL_ROLE_MAP && cl_stamp_is_known(earlier->stamp))
        cause = CL_CAUSE_POLLED;
    search->found(search, &(struct cl_conflict){
                              side_of(earlier), side_of(&search->use), cause,
                              are_in_one_buffer(search->model, earlier->call, search->use.call)});
}

static void search_history(struct search *search)
{
    const struct cl_order *order = &search->model->order;
    if (cl_history_is_covered(search->history, order))
        return;
    search->is_cut_short |= search->records->has_forgotten;
    size_t budget = MAX_CANDIDATES;
    for (int writes = 1; writes >= !(search->use.mode & CL_ACCESS_WRITES); writes--) {
        RANGE_TREE_FOREACH (reach, &search->records->by_writes[writes], search->range) {
            if (budget-- == 0) {
                search->is_cut_short = true;
                return;
            }
            if (!cl_order_covers(order, cl_recorded_use(reach)->stamp))
                compare_with(search, cl_recorded_use(reach));
        }
    }
}

static struct cl_use mapping_use(const struct cl_mapping *mapping)
{
    struct cl_use use = {
        .stamp = mapping->stamp,
        .start = mapping->stamp,
        .call = mapping->call,
        .stored = mapping->stored,
        .queue_number = mapping->queue_number,
        .argument = CL_NO_ARGUMENT,
        .role = CL_ROLE_MAP,
        .mode = cl_map_flags_write(mapping->flags) ? CL_ACCESS_WRITES : CL_ACCESS_READS,
    };
    cl_use_through(&use, mapping->memory);
    return use;
}

static void search_mappings(struct search *search)
{
    size_t budget = MAX_CANDIDATES;
    RANGE_TREE_FOREACH (extent, &search->storage->mappings, search->use.object) {
        if (budget-- == 0) {
            search->is_cut_short = true;
            return;
        }
        struct cl_use use = mapping_use(RANGE_NODE_OWNER(extent, struct cl_mapping, extent));
        compare_with(search, &use);
    }
}

static bool is_undecided(const struct cl_conflict *conflict)
{
    return cl_stamp_is_held(conflict->earlier.use.start) ||
           cl_stamp_is_held(conflict->later.use.start);
}

static void defer(struct cl_model *model, const struct cl_conflict *conflict)
{
    if (cl_checker_of(model)->undecided.count >= MAX_UNDECIDED) {
        cl_omit_accesses(model, 1);
        return;
    }
    cl_use_hold(&conflict->earlier.use);
    cl_use_hold(&conflict->later.use);
    ARRAY_PUSH(&cl_checker_of(model)->undecided, *conflict);
}

/* One access gets one finding: the most severe, and of those the latest. */
static void keep_worst(struct search *search, const struct cl_conflict *conflict)
{
    const struct cl_conflict *worst = &search->worst;
    if (conflict->later.use.queue_number && is_undecided(conflict))
        defer(search->model, conflict);
    else if (conflict->cause > worst->cause ||
             (conflict->cause == worst->cause &&
              conflict->earlier.use.call.number > worst->earlier.use.call.number))
        search->worst = *conflict;
}

/* Whatever is unordered with an unmap was already compared with its mapping, or will be with it. */
static void end_mapping(struct search *search, const struct cl_mapping *mapping)
{
    ARRAY_FOREACH (conflict, &cl_checker_of(search->model)->undecided) {
        if (conflict->earlier.use.call.number == mapping->call.number)
            conflict->earlier.end = search->use.stamp;
        if (conflict->later.use.call.number == mapping->call.number)
            conflict->later.end = search->use.stamp;
    }
    if (cl_order_covers(&search->model->order, mapping->stamp) || cl_stamp_is_known(mapping->stamp))
        return;
    struct cl_conflict early = {
        {mapping_use(mapping), mapping->stamp}, side_of(&search->use), .cause = CL_CAUSE_OVERLAP};
    early.later.use.start = search->use.stamp;
    /* Setting a user event cannot make up for an unmap that ends first. */
    early.later.end = (struct cl_stamp){0};
    keep_worst(search, &early);
}

static void compare(struct search *search)
{
    const struct cl_command *command = &search->model->command;
    search->found = keep_worst;
    if (command->unmapped) {
        end_mapping(search, command->unmapped);
    } else {
        search_history(search);
        /* A mapped pointer may be the host pointer of a read or write. */
        bool is_host_side = command->host_pointer && search->use.kind == CL_KIND_SVM;
        if (search->storage && command->role != CL_ROLE_FREE && !is_host_side)
            search_mappings(search);
    }
    if (search->worst.cause)
        cl_report_conflict(search->model, &search->worst);
    else if (search->is_cut_short)
        cl_omit_accesses(search->model, 1);
}

static void check_access(struct cl_model *model, const struct cl_access *access,
                         struct cl_stamp stamp)
{
    const struct cl_command *command = &model->command;
    struct cl_storage *storage = access->memory ? access->memory->storage : NULL;
    struct cl_history *history = storage ? &storage->history : &cl_checker_of(model)->host_history;
    struct search search;
    if ((storage && storage->mappings.count) || !cl_history_is_covered(history, &model->order)) {
        search_init(&search, model, access, stamp);
        compare(&search);
    }

    /* A map is found among the mappings, and then through its unmap. */
    if (command->role == CL_ROLE_MAP || (!storage && command->blocks))
        return;
    uint64_t key = cl_record_key(command, access, stamp.chain);
    struct cl_records *records = records_of(model, storage);
    if (command->routine)
        prover_note_launch(cl_checker_of(model)->prover, key, command->call);
    if (!cl_records_renew(records, model, key, stamp)) {
        search_init(&search, model, access, stamp);
        search.use.series = key;
        cl_records_add(records, model,
                       &(struct cl_record){{.range = search.range}, key, search.use});
    }
    if (!storage)
        cl_history_advance(history, &model->order, stamp);
}

/* The command's accesses, with those to host memory as accesses without an object. */
static inline void visit_accesses(struct cl_model *model, struct cl_stamp stamp,
                                  void (*visit)(struct cl_model *, const struct cl_access *,
                                                struct cl_stamp))
{
    const struct cl_command *command = &model->command;
    ARRAY_FOREACH (access, &command->accesses) {
        if (access->memory->kind != CL_KIND_PIPE)
            visit(model, access, stamp);
    }
    for (size_t i = 0; i < LENGTH_OF(command->host); i++) {
        if (command->host[i].mode)
            visit(model, &command->host[i], stamp);
    }
}

void cl_check_conflicts(struct cl_model *model, struct cl_stamp stamp)
{
    visit_accesses(model, stamp, check_access);
}

/* For a call that acts at once, after nothing but what the host has waited for. */
static void search_from_host(struct search *search)
{
    search->range = region_range(&search->use.stored);
    search->found = keep_worst;
    cl_order_begin(&search->model->order, NULL, 0);
    search_history(search);
}

void cl_check_creation(struct cl_model *model, const struct call *call)
{
    struct search search = {
        .model = model,
        .history = &cl_checker_of(model)->host_history,
        .records = records_of(model, NULL),
        .use = {.call = call_mark(call), .role = CL_ROLE_TRANSFER, .mode = CL_ACCESS_READS}};
    if (!(call_arg(call, ARG_flags) & CL_MEM_COPY_HOST_PTR) ||
        !cl_model_host_region(model, call, &search.use.stored))
        return;
    search.use.stored.skip = call_arg(call, ARG_host_ptr);
    search_from_host(&search);
    if (search.worst.cause)
        cl_report_conflict(model, &search.worst);
}

void cl_check_svm_free(struct cl_model *model, const struct call *call,
                       struct cl_memory *allocation)
{
    struct search search = {
        .model = model,
        .history = &allocation->storage->history,
        .records = records_of(model, allocation->storage),
        .storage = allocation->storage,
        .use = {.call = call_mark(call),
                .stored = region_linear(allocation->size),
                .role = CL_ROLE_FREE,
                .mode = CL_ACCESS_WRITES},
    };
    cl_use_through(&search.use, allocation);
    if (!(call->function->flags & FUNCTION_BLOCKS))
        search_from_host(&search);
    if (search.worst.cause) {
        cl_report_conflict(model, &search.worst);
    } else if (allocation->object.holds) {
        struct finding *finding = cl_report(model, CL_RULE_SVM_FREED_IN_USE,
                                            cl_use_hazard(&search.use, SEVERITY_WARNING));
        if (!finding)
            return;
        finding_summary(finding, "%s frees %s while a buffer made from it is alive",
                        call->function->name, cl_name_used(finding, model, &search.use));
        finding_fix(finding, "clReleaseMemObject on that buffer before call %" PRIu64,
                    call->number);
    }
}

static void drop_conflict(struct cl_model *model, const struct cl_conflict *conflict)
{
    cl_use_drop(&conflict->earlier.use, model);
    cl_use_drop(&conflict->later.use, model);
}

/* What the host knows to be complete now comes before whatever still waits for a user event. */
static void dismiss_if_ordered(struct cl_conflict *conflict, const struct cl_side *complete,
                               const struct cl_side *waiting)
{
    if (!conflict->cause || !complete->end.chain || !cl_stamp_is_held(waiting->use.start))
        return;
    if (cl_stamp_is_waited(complete->end))
        conflict->cause = CL_CAUSE_NONE;
    else if (cl_stamp_is_known(complete->end))
        conflict->cause = CL_CAUSE_POLLED;
}

void cl_conflicts_dismiss(struct cl_model *model)
{
    ARRAY_FOREACH (conflict, &cl_checker_of(model)->undecided) {
        dismiss_if_ordered(conflict, &conflict->earlier, &conflict->later);
        dismiss_if_ordered(conflict, &conflict->later, &conflict->earlier);
    }
}

void cl_conflicts_decide(struct cl_model *model)
{
    struct cl_checker *checker = cl_checker_of(model);
    size_t kept = 0;
    ARRAY_FOREACH (conflict, &checker->undecided) {
        if (conflict->cause && is_undecided(conflict)) {
            checker->undecided.items[kept++] = *conflict;
            continue;
        }
        if (conflict->cause)
            cl_report_conflict(model, conflict);
        drop_conflict(model, conflict);
    }
    checker->undecided.count = kept;
}

void cl_conflicts_free(struct cl_model *model)
{
    ARRAY_FOREACH (conflict, &cl_checker_of(model)->undecided)
        drop_conflict(model, conflict);
    ARRAY_FREE(&cl_checker_of(model)->undecided);
}

static void repair_conflict(struct search *search, const struct cl_conflict *conflict)
{
    if (!conflict->is_within_buffer)
        cl_repair_add(search->model, conflict->earlier.use.stamp.queue, false);
}

static void repair_access(struct cl_model *model, const struct cl_access *access,
                          struct cl_stamp stamp)
{
    struct search search;
    search_init(&search, model, access, stamp);
    search.found = repair_conflict;
    search.is_repair = true;
    const struct cl_mapping *unmapped = model->command.unmapped;
    if (!unmapped)
        search_history(&search);
    else if (!cl_order_covers(&model->order, unmapped->stamp))
        cl_repair_add(model, unmapped->stamp.queue, false);
}

struct cl_repairs cl_check_repairs(struct cl_model *model, const struct call *call)
{
    struct cl_checker *checker = cl_checker_of(model);
    if (!checker)
        return (struct cl_repairs){0};
    checker->repairs.count = 0;
    bool gl_finish = false;
    if (model->command_is_staged && model->command.call.number == call->number) {
        cl_command_begin(model);
        gl_finish = model->command.role == CL_ROLE_ACQUIRE && cl_acquire_lacks_finish(model);
        /* Behind a user event, the host may still be going to order it. */
        if (!cl_clock_unset_user_event(&model->order.working))
            visit_accesses(model, (struct cl_stamp){0}, repair_access);
    }
    const struct cl_thread *thread = cl_model_thread(model, call->thread);
    if (thread->wait.number == call->number)
        cl_repair_flushes(model, thread);
    return (struct cl_repairs){checker->repairs.items, checker->repairs.count, gl_finish};
}
