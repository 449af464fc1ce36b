/* Display lists and the attribute stack of the compatibility profile. */
#pragma once

#include "model/gl/step.h"

enum { GL_MODEL_LIST_NESTING = 64 };

/* One of the lists that a glCallList or glCallLists runs. False past the last. */
bool gl_call_list_name(const struct call *call, uint32_t base, size_t index, uint32_t *name);

/* While a list is open: adds the call to it if the driver would. Returns true if that is all that
 * the call does now. */
bool gl_list_defers(const struct gl_step *step);

/* While a list is open: drops the accesses that a draw makes only when the list is called. */
void gl_list_limit_accesses(const struct gl_step *step);

void gl_list_free(void *list);
void gl_attrib_stack_free(struct gl_context *context);
