#include "check/model.h"

void model_init(struct model *model, struct checker *checker)
{
    model->gl = gl_model_create(checker);
    model->cl = cl_model_create(checker);
}

void model_free(struct model *model)
{
    gl_model_destroy(model->gl);
    cl_model_destroy(model->cl);
    *model = (struct model){0};
}

void model_enter(struct model *model, const struct call *call)
{
    if (call->inserted)
        return;
    if (call->function->api == API_CL)
        cl_model_enter(model->cl, call);
    else
        gl_model_enter(model->gl, call);
}

void model_return(struct model *model, const struct call *call)
{
    if (call->inserted)
        return;
    if (call->function->api == API_CL)
        cl_model_return(model->cl, call);
    else
        gl_model_return(model->gl, call);
}

void model_apply(struct model *model, const struct call *call)
{
    if (call->phase & CALL_ENTERS)
        model_enter(model, call);
    if (call->phase & CALL_RETURNS)
        model_return(model, call);
}

void model_finish(struct model *model)
{
    gl_model_finish(model->gl);
    cl_model_finish(model->cl);
}
