/* Checks that shaders build as they did, and translates what the linker chooses. */
#pragma once

#include "replay/gl/state.h"

/* After a call that compiled a shader, and one that linked a program. */
void replay_gl_check_shader(struct context *context, struct invocation *invocation);
void replay_gl_check_program(struct context *context, struct invocation *invocation);

/* Translates the call's ARGUMENT_LINKED, and skips the call if that is inactive here. */
void replay_gl_relocate(struct context *context, struct invocation *invocation, uint64_t *number);

void replay_gl_select_subroutines(struct context *context, struct invocation *invocation,
                                  const struct lowered_step *step);

/* For the values of group->relocations. */
void replay_gl_free_relocations(void *relocations);
