/* What the OpenCL model tells the code that observes it, such as the rules. */
#pragma once

#include "model/cl/model.h"

struct cl_storage;
struct cl_thread;

/* Any callback may be NULL. */
struct cl_observer {
    void *context; /* not NULL; a callback finds it in `model->observer` */

    /* `model->command`, which is no marker or barrier, has its place in the order and its stamp in
     * the thread. Its accesses are not applied yet. */
    void (*submitted)(struct cl_model *model, struct cl_thread *thread);
    void (*wait_begins)(struct cl_model *model, struct cl_thread *thread);
    /* Before the model takes what the thread awaited for complete. */
    void (*wait_ends)(struct cl_model *model, struct cl_thread *thread);
    void (*before_user_event_set)(struct cl_model *model);
    void (*after_user_event_set)(struct cl_model *model);
    /* The first call that brings order which the model cannot follow. */
    void (*order_unknown)(struct cl_model *model, struct call_mark call);
    /* The first call that shows a command to have failed. */
    void (*command_failed)(struct cl_model *model, const struct call *call);

    /* A call has returned an error, and had no effect. */
    void (*call_failed)(struct cl_model *model, const struct call *call);
    /* Only under `reports_arguments`. */
    void (*argument_set)(struct cl_model *model, const struct call *call);

    /* Before the model makes the call's memory object. */
    void (*memory_created)(struct cl_model *model, const struct call *call);
    /* Before any other callback about this storage. */
    void (*storage_created)(struct cl_model *model, struct cl_storage *storage);
    /* Before a new object's host memory joins `model->host_pointers`. */
    void (*host_pointer_added)(struct cl_model *model, struct cl_memory *root);
    void (*svm_freed)(struct cl_model *model, const struct call *call,
                      struct cl_memory *allocation);
    /* The program drops its last reference while commands wait for an unset user event. */
    void (*released_while_held)(struct cl_model *model, const struct call *call,
                                const struct cl_object *object);

    /* A PAYLOAD_HOST_WRITE of the call. */
    void (*host_write)(struct cl_model *model, const struct call *call,
                       const struct payload *payload);
    /* A clHostAccessed. */
    void (*host_access)(struct cl_model *model, const struct call *call);

    void (*finish)(struct cl_model *model);
    /* The last callback, while the objects still exist. */
    void (*destroy)(struct cl_model *model);
};

/* At most once, before the first call. The observer is copied. */
void cl_model_observe(struct cl_model *model, const struct cl_observer *observer);
