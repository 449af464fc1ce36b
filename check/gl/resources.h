/* Whether each active block, image and sampler of a dispatch or draw has something that suits it.
 */
#pragma once

#include "model/gl/objects/executable.h"
#include "model/gl/step.h"

/* For a resource that reaches no storage. */
void gl_check_empty_resource(const struct gl_step *step, struct gl_resource *resource);
/* For an access through a sampler or an image. */
void gl_check_texture_resource(const struct gl_step *step, const struct gl_access *access);
