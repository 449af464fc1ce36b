/* Records the outcome of compiling and linking, and refuses binaries under GPUSYNC_SOURCES. */
#pragma once

#include "shim/gl/context.h"

/* Both run the call, and attach its note and log. */
void programs_compile(struct context *context, struct frame *frame);
void programs_link(struct context *context, struct frame *frame);

/* After a glGet*v: says that there are no binary formats, so that the program asks for none. */
void programs_hide_binary_formats(const struct call *call);
