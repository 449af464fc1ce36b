/* Checks that shaders build as they did, and translates what the linker chooses. */
#pragma once

#include "replay/gl/state.h"

/* After a call that compiled a shader, and one that linked a program. */
void replay_gl_check_shader(struct context *context, struct invocation *invocation);
void replay_gl_check_program(struct context *context, struct invocation *invocation);

/* Before any call: translates its uniform location, block index or subroutine indices. */
void replay_gl_relocate(struct context *context, struct invocation *invocation);

/* For the values of group->relocations. */
void replay_gl_free_relocations(void *relocations);
