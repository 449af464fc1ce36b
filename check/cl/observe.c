/* The rules as an observer of the OpenCL model. */
#include "check/observe.h"

#include "check/cl/rules.h"
#include "check/sharing/sharing.h"

static void check_command(struct cl_model *model, struct cl_thread *thread)
{
    struct cl_checker *self = cl_checker_of(model);
    cl_follow_failures(model);
    if (model->command.routine)
        cl_check_kernel(model, thread->stamp);
    if (model->shared.count || model->command.has_host_memory)
        cl_check_host_memory(model, thread);
    if (model->sharing)
        cl_check_sharing(model, thread->stamp);
    cl_check_conflicts(model, thread->stamp);
    if (self->false_orders != model->order.false_orders)
        cl_omit_accesses(model, model->order.false_orders - self->false_orders);
    self->false_orders = model->order.false_orders;
}

static void destroy_storage_data(struct observer_data *base)
{
    struct cl_storage_data *data = (struct cl_storage_data *)base;
    cl_records_free(&data->records, data->model);
    free(data);
}

static void attach_storage_data(struct cl_model *model, struct cl_storage *storage)
{
    struct cl_storage_data *data = memory_zeroed(sizeof *data);
    data->base.destroy = destroy_storage_data;
    data->model = model;
    storage->observed = &data->base;
}

static void finish(struct cl_model *model)
{
    cl_check_open_waits(model);
    failures_finish(&cl_checker_of(model)->failures);
}

static void destroy(struct cl_model *model)
{
    struct cl_checker *self = cl_checker_of(model);
    cl_conflicts_free(model);
    cl_records_free(&self->host_records, model);
    cl_history_free(&self->host_history);
    ARRAY_FREE(&self->repairs);
    failures_free(&self->failures);
    free(self);
}

void cl_checker_observe(struct checker *checker, struct cl_model *model)
{
    struct cl_checker *self = memory_zeroed(sizeof *self);
    self->checker = checker;
    self->facts = checker_options(checker)->facts;
    self->prover = checker_prover(checker);
    self->failures = (struct failures){checker, .rule = &cl_rules[CL_RULE_FAILED_CALL]};
    struct cl_observer observer = {
        .context = self,
        .submitted = check_command,
        .wait_begins = cl_check_wait_entry,
        .wait_ends = cl_check_flushes,
        .before_user_event_set = cl_conflicts_dismiss,
        .after_user_event_set = cl_conflicts_decide,
        .order_unknown = cl_report_unknown_order,
        .command_failed = cl_report_failure,
        .call_failed = cl_note_failure,
        .argument_set = cl_note_argument,
        .memory_created = cl_check_creation,
        .storage_created = attach_storage_data,
        .host_pointer_added = cl_note_shared_addresses,
        .svm_freed = cl_check_svm_free,
        .released_while_held = cl_check_last_release,
        .host_write = cl_check_host_write,
        .host_access = cl_check_host_access,
        .finish = finish,
        .destroy = destroy,
    };
    cl_model_observe(model, &observer);
}
