#pragma once

#include "replay/backend.h"

/* For glShaderSource and glCreateShaderProgramv: adds `#pragma optimize(off)` to the source that
 * the driver gets. Each line keeps its number. */
void replay_gl_turn_optimiser_off(struct invocation *invocation);
