#pragma once

#include "shim/frame.h"

/* Attaches a note with the files that these sources may reach by #include under these build
 * options, if there are any. With `directory_first`, the compiler searches the working directory
 * before the -I directories. */
void cl_attach_includes(struct frame *frame, const char *const *sources, size_t source_count,
                        const char *options, bool directory_first);
