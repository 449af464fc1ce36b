/* The rule on OpenGL calls that fail: see check/failures.h. */
#pragma once

#include "check/gl/state.h"

void gl_note_failure(const struct gl_step *step);
/* For each call that returns while failures are pending, before the model follows it. */
void gl_follow_failures(const struct gl_step *step);

/* Both are for a call that has succeeded. */
void gl_check_failed_contents(const struct gl_step *step);
/* Returns whether the last attempt to bind the resource has failed. */
bool gl_check_failed_binding(const struct gl_step *step, struct gl_resource *resource);

/* Why the step's call is invalid, if the trace shows that, or else NULL. The caller frees it. */
char *gl_explain_failure(const struct gl_step *step);

/* NULL if the program, which may be NULL, has none there. */
const Pb__GlVariable *gl_uniform_at(const struct gl_program *given, int32_t location);
