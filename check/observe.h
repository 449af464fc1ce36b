/* Connects the rules to a model. */
#pragma once

#include "check/checker.h"
#include "model/model.h"

/* From now on the rules report the model's faults to the checker, which must outlive the model.
 * Call it before the model's first call. */
void gl_checker_observe(struct checker *checker, struct gl_model *model);
void cl_checker_observe(struct checker *checker, struct cl_model *model);

/* Live only, every few seconds: warns of an OpenCL wait that has stalled. */
void cl_check_stalls(struct cl_model *model);

static inline void checker_observe(struct checker *checker, struct model *model)
{
    model->annotations = checker_start_annotations(checker);
    gl_checker_observe(checker, model->gl);
    cl_checker_observe(checker, model->cl);
}
