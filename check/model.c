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

void model_finish(struct model *model)
{
    gl_model_finish(model->gl);
    cl_model_finish(model->cl);
}
