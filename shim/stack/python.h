/* Reads the calling thread's frames from CPython, if that is the program or one of its libraries.
 *
 * It never takes the GIL, which bindings release around their calls, and it changes nothing in the
 * interpreter. No other thread pops these frames, and they keep their code objects alive. */
#pragma once

#include <stdbool.h>

#include "base/range.h"
#include "generated/trace.pb-c.h"

struct python_frame {
    const char *frame;
    const char *code;
    int offset; /* of the running instruction, in bytes */
};

/* Whether the interpreter is in the module with these addresses. */
bool python_lies_in(struct range addresses);

/* False if there is no such frame, or the interpreter's version is unknown. */
bool python_innermost_frame(struct python_frame *frame);
bool python_calling_frame(struct python_frame *frame);

/* Stands for the running instruction, and is much quicker to find than its line. */
uint64_t python_frame_key(const struct python_frame *frame);

/* Without a site. Free it with pb__line__free_unpacked. */
Pb__Line *python_frame_line(const struct python_frame *frame);
