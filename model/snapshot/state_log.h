/* The few calls of a run that still matter for its state: those that made the living objects, the
 * last to set each piece of state, and those that these depend on. In their order they rebuild
 * everything but the contents of storage. Its memory follows the program's objects, not its calls.
 * One thread at a time may use a log. */
#pragma once

#include "model/model.h"

struct state_log;

/* The model must outlive the log. */
struct state_log *state_log_create(const struct model *model);

/* Before the model sees the entry. */
void state_log_enter(struct state_log *log, const struct call *call);
/* After the model has seen the return. Returns whether the call changes what the log holds. */
bool state_log_return(struct state_log *log, const struct call *call);

/* Frees what no longer matters, if there is enough of it to repay the work. */
void state_log_tidy(struct state_log *log);

/* Whether a query, a conditional render, transform feedback or a display list is under way. */
bool state_log_is_inside_bracket(const struct state_log *log);

/* The call that began the query or the transform feedback whose count this call uses, or 0. */
uint64_t state_log_count_origin(const struct state_log *log, const struct call *call);

/* The last call of the context that may have written storage, or 0. */
uint64_t state_log_last_command(const struct state_log *log, const struct gl_context *context);

struct kept_call {
    /* Its number is zero unless later calls may name it as their origin. An upload that a snapshot
     * replaces has a size but no data. */
    struct call call;
    /* Only of the last call that gave room to a root. */
    uint64_t root;
    enum object_kind kind;
    uint64_t handle;
    bool keeps_uploads; /* the calls hold all that the root does, as for a compressed texture */
};

typedef ARRAY(struct kept_call) kept_call_array;

/* The caller frees the array. The payloads last until this or state_log_tidy() is called again. */
kept_call_array state_log_calls(struct state_log *log);
