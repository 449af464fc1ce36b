/* What the OpenGL model tells the code that observes it, such as the rules. */
#pragma once

#include "model/gl/model.h"

struct gl_point;
struct gl_step;

/* Any callback may be NULL. Ranges are bytes of the mapping's buffer. */
struct gl_observer {
    void *context; /* not NULL; a callback finds it in `model->observer` */

    /* Before the model applies the call's accesses. The call may have failed. */
    void (*accesses)(const struct gl_step *step, const gl_access_array *accesses);

    /* A call of OpenGL has raised an error, or a link has failed. */
    void (*failed)(const struct gl_step *step);
    /* Before all else about a call of OpenGL that returns, but only under `reports_returns`. */
    void (*returned)(const struct gl_step *step);

    /* A valid barrier, with a bit for each path that it serves. */
    void (*barrier)(const struct gl_step *step, uint64_t paths);
    void (*invalid_barrier)(const struct gl_step *step, GLbitfield allowed_bits);
    /* A wait for a fence enters. */
    void (*wait_begins)(const struct gl_step *step);
    /* Such a wait, which may have failed, or a query of a fence has returned. */
    void (*wait_ends)(const struct gl_step *step);

    void (*mapped)(const struct gl_step *step, struct gl_mapping *mapping);
    void (*range_flushed)(const struct gl_step *step, struct gl_mapping *mapping,
                          struct range range);
    /* The step's wait has completed a command's write, by showing that `point` was reached. */
    void (*write_completed)(const struct gl_step *step, struct gl_mapping *mapping,
                            const struct span *write, const struct gl_point *point);
    /* The host can no longer read what these bytes held: a command writes them, or the mapping
     * ends. */
    void (*range_expired)(struct gl_model *model, struct gl_mapping *mapping, struct range range);
    /* A call enters with payloads, which may be the host's writes to a live mapping. */
    void (*host_writes)(struct gl_model *model, const struct call *call);
    /* A glHostAccessed. */
    void (*host_access)(struct gl_model *model, const struct call *call);

    void (*finish)(struct gl_model *model);
    /* The last callback, while the objects still exist. */
    void (*destroy)(struct gl_model *model);
};

/* At most once, before the first call. The observer is copied. */
void gl_model_observe(struct gl_model *model, const struct gl_observer *observer);
