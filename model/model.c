#include "model/model.h"

#include "model/cl/state.h"
#include "model/gl/step.h"

void model_init(struct model *model)
{
    model->gl = gl_model_create();
    model->cl = cl_model_create();
    model->cl->gl = model->gl;
    model->annotations = NULL;
    for (enum function_id id = 0; id <= FUNCTION_COUNT; id++)
        model->gl_acts_on_entry[id] = gl_model_acts_on_entry(model->gl, id);
}

void model_follow_closely(struct model *model, struct facts_cache *facts)
{
    model->gl->follows_rows = true;
    model->gl->facts = model->cl->facts = facts;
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
