/* Lowers a trace to portable steps, one call at a time, and feeds the model. It needs no driver and
 * loads no payload. Every size in a step has been checked against the trace. Two calls that use
 * host memory must differ in their numbers. For each call:
 *
 *     if (lower_entry(&lowering))     gives the steps that come before the call's own
 *         ...                         the model has not seen the call yet
 *     lower_enter_model(&lowering);
 *     ...                             make `own`; other threads' calls may be lowered meanwhile
 *     lower_return(&lowering);        gives the steps that come after it
 *     ...                             compare the readbacks with lowering_host_for()
 *     lower_end(&lowering);           closes host regions, and resizes a window for its next frame
 */
#pragma once

#include "model/model.h"
#include "proto/reader.h"
#include "replay/steps/step.h"

struct call_lowering;
struct trace;

struct step_taker {
    void (*take)(struct call_lowering *lowering, const struct lowered_step *step);
    /* Whether this new object is to get a fill. The name is zero for a buffer of OpenCL's. */
    bool (*wants_fill)(struct call_lowering *lowering, enum object_kind kind, uint64_t name);
    /* Asked only during a call of OpenCL. */
    enum address_support (*address_support)(struct call_lowering *lowering);
};

struct trace_lowering;

/* Reads ahead in the trace, for the size at which each frame is drawn, and leaves it at its start.
 * The other two must outlive it. Destroying it gives no steps, and calls `free_user`, which may be
 * NULL, for each host region that is still open. */
struct trace_lowering *trace_lowering_create(struct trace *trace, struct model *model,
                                             const struct step_taker *taker);
void trace_lowering_destroy(struct trace_lowering *state, void (*free_user)(struct host_region *));

/* From now on, binaries and vendors' build options are kept. */
void trace_lowering_assume_recorded_cl_driver(struct trace_lowering *state);

/* Whether OpenCL's data holds pointers to allocations. It may read all of the trace, and rewinds.
 */
bool trace_stores_pointers(struct trace *trace);
/* The same, and one of them might as well be a number, which the translation would change. */
bool trace_has_doubtful_pointers(struct trace *trace);
/* From now on, there are steps that translate such pointers. */
void trace_lowering_translate_pointers(struct trace_lowering *state);

/* One recorded call. The caller sets the first five members, and may use it again for another. */
struct call_lowering {
    struct trace_lowering *state;
    /* It has its result, error and outputs only once its phase has CALL_RETURNS, which may be first
     * at lower_return(). */
    struct call *call;
    struct arena *arena; /* must last until lower_end() */
    void *user;
    bool is_left_out; /* only its host writes are wanted */

    bool has_own;
    const char *lacking; /* an argument that the trace does not explain */
    struct lowered_call own;
};

/* Returns `has_own`: whether `own` stands for the recorded call. */
bool lower_entry(struct call_lowering *lowering);
void lower_enter_model(struct call_lowering *lowering);
void lower_return(struct call_lowering *lowering);
void lower_end(struct call_lowering *lowering);

/* The region that holds the payload's range. Otherwise NULL, after a remark or a refusal. */
struct host_region *lowering_host_for(struct call_lowering *lowering,
                                      const struct payload *payload);

/* What a swap shows, from lower_return() until lower_end(). NULL if it has never been current. */
const struct lowered_surface *lowering_swapped_surface(const struct call_lowering *lowering);

/* The open region of call `origin`, or NULL. */
struct host_region *lowering_host(const struct trace_lowering *state, uint64_t origin);
