/* The rules on barriers and waits in themselves, whatever they order. */
#pragma once

#include "model/gl/step.h"

void gl_report_invalid_barrier(const struct gl_step *step, GLbitfield allowed);

void gl_note_wait_entry(const struct gl_step *step);
void gl_check_wait_return(const struct gl_step *step);
/* The waits that never returned. */
void gl_check_open_waits(struct gl_model *model);
