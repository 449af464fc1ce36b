/* The rules as an observer of the OpenGL model. */
#include "check/observe.h"

#include "check/gl/advice.h"
#include "check/gl/bindings.h"
#include "check/gl/failures/failures.h"
#include "check/gl/hazards.h"
#include "check/gl/host.h"
#include "check/gl/resources.h"
#include "check/gl/rules.h"
#include "check/gl/sync.h"
#include "check/sharing/sharing.h"
#include "model/gl/mappings.h"

static bool lacks_binding(const struct gl_step *step, struct gl_resource *resource)
{
    return step->model->reports_returns && gl_check_failed_binding(step, resource);
}

static void check_access(const struct gl_step *step, const struct gl_access *access)
{
    if (access->buffer && access->buffer->mapping)
        gl_host_check_use(step, access);
    if (step->call->error)
        return;
    if (access->resource && !lacks_binding(step, access->resource)) {
        gl_check_binding(step, access);
        if (access->resource->target)
            gl_check_texture_resource(step, access);
    }
    if (step->model->sharing)
        gl_check_sharing(step, access);
    struct gl_conflict conflict = gl_find_conflict(step, access, false);
    if (conflict.track)
        gl_report_conflict(step, access, &conflict);
    else if (gl_history_may_hide_conflict(step, access))
        checker_omit(gl_checker_of(step->model)->checker, OMITTED_ACCESSES, 1);
}

/* A command has no conflict with itself, so all its accesses are checked before any is recorded. */
static void check_accesses(const struct gl_step *step, const gl_access_array *accesses)
{
    ARRAY_FOREACH (access, accesses)
        check_access(step, access);
    if (step->call->error)
        return;
    ARRAY_FOREACH (resource, &step->model->empty_resources) {
        if (!lacks_binding(step, *resource))
            gl_check_empty_resource(step, *resource);
    }
    if (step->model->reports_returns)
        gl_check_failed_contents(step);
    gl_record_accesses(step, accesses);
}

static void finish(struct gl_model *model)
{
    gl_check_open_waits(model);
    MAP_FOREACH (entry, &model->mappings)
        gl_host_check_expired(model, entry->value, gl_mapping_range(entry->value));
    failures_finish(&gl_checker_of(model)->failures);
    gl_advice_finish(model);
}

static void destroy(struct gl_model *model)
{
    struct gl_checker *self = gl_checker_of(model);
    map_free(&self->barrier_sites, free);
    failures_free(&self->failures);
    free(self);
}

void gl_checker_observe(struct checker *checker, struct gl_model *model)
{
    const struct checker_options *options = checker_options(checker);
    struct gl_checker *self = memory_zeroed(sizeof *self);
    self->checker = checker;
    self->facts = options->facts;
    self->prover = checker_prover(checker);
    self->advice = options->advice;
    self->strict = options->strict;
    self->failures = (struct failures){checker, .rule = &gl_rules[GL_RULE_FAILED_CALL]};
    struct gl_observer observer = {
        .context = self,
        .accesses = check_accesses,
        .failed = gl_note_failure,
        .returned = gl_follow_failures,
        .barrier = options->advice ? gl_advice_note_barrier : NULL,
        .invalid_barrier = gl_report_invalid_barrier,
        .wait_begins = gl_note_wait_entry,
        .wait_ends = gl_check_wait_return,
        .mapped = gl_host_check_map,
        .range_flushed = gl_host_check_flush,
        .write_completed = gl_host_note_completed_write,
        .range_expired = gl_host_check_expired,
        .host_writes = gl_host_check_writes,
        .host_access = gl_host_check_access,
        .finish = finish,
        .destroy = destroy,
    };
    gl_model_observe(model, &observer);
}
