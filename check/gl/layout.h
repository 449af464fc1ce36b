/* The rules for whether what is bound fits what a shader declares. */
#pragma once

#include "model/gl/step.h"

/* For an access that has a resource, in a model with a checker. */
void gl_check_layout(const struct gl_step *step, const struct gl_access *access);
