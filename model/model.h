/* What a stream of calls means. The shim, the replayer and `gpusync check` each feed one model, and
 * ask each half its questions: see model/gl/model.h and model/cl/model.h. It needs no driver,
 * and trusts nothing in a call. One thread at a time may use a model. */
#pragma once

#include "model/cl/model.h"
#include "model/gl/model.h"
#include "model/location/annotations.h"
#include "proto/call.h"

struct model {
    struct gl_model *gl;
    struct cl_model *cl;
    struct annotations *annotations; /* may be NULL; whoever sets it owns it */
    bool gl_acts_on_entry[FUNCTION_COUNT + 1];
};

/* The model only follows state, until a half is given an observer: see model/observer.h. */
void model_init(struct model *model);
void model_free(struct model *model);

/* Makes each `struct writes` more exact than a recorder can afford. A part of a texture is followed
 * row by row. With `facts`, which may be NULL, a shader or kernel writes only what its code may. */
void model_follow_closely(struct model *model, struct facts_cache *facts);

/* Before the driver sees the call. Offline it may already hold its return: do not rely on that. */
static inline void model_enter(struct model *model, const struct call *call)
{
    if (call->inserted)
        return;
    if (call->function->api == API_CL)
        cl_model_enter(model->cl, call);
    else if (call->payload_count || model->gl_acts_on_entry[call->function->id])
        gl_model_enter(model->gl, call);
}

/* After it has returned, with its error, outputs and notes. */
static inline void model_return(struct model *model, const struct call *call)
{
    if (call->inserted)
        return;
    if (model->annotations && call->function->role)
        annotations_follow(model->annotations, call);
    if (call->function->api == API_CL)
        cl_model_return(model->cl, call);
    else
        gl_model_return(model->gl, call);
}

/* Whichever of the two the call's phase asks for. */
static inline void model_apply(struct model *model, const struct call *call)
{
    if (call->phase & CALL_ENTERS)
        model_enter(model, call);
    if (call->phase & CALL_RETURNS)
        model_return(model, call);
}

/* After the last call: lets the observers decide what is still open. */
void model_finish(struct model *model);
