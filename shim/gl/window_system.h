/* Records EGL and GLX: their errors, and what a replay needs to stand in for their surfaces. */
#pragma once

#include "shim/frame.h"

/* As the hooks of the same names. */
void window_system_run(struct frame *frame);
void window_system_run_unrecorded(struct frame *frame);
void window_system_end_thread(void);
