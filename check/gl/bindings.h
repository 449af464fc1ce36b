/* The rules for whether what is bound fits what a shader declares. */
#pragma once

#include "model/gl/step.h"

/* For an access that has a resource. */
void gl_check_binding(const struct gl_step *step, const struct gl_access *access);
