/* The lifetimes of contexts and share groups, through EGL and GLX. */
#pragma once

#include "model/gl/step.h"

/* Adds to model->ending the mappings of each group whose last context the call would end. */
void gl_contexts_list_ending_mappings(struct gl_model *model, const struct call *call);

void gl_contexts_free(struct gl_model *model);
