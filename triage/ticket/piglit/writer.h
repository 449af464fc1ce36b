/* What the two kinds of test share. */
#pragma once

#include "triage/ticket/piglit/piglit.h"

/* Longer lists make a test that nobody would commit. */
enum { MAX_LISTED_NUMBERS = 4096 };

struct piglit_writer {
    text_buffer *text;
    const char *title;
    const struct wrong_value *wrong;
    const struct kernel *kernel;
    struct launch launch;
    const char *obstacle;
};

/* The first of each pair comes before the interpreter runs the launch, and the second after. */
void put_cl_inputs(struct piglit_writer *writer);
void put_cl_outputs(struct piglit_writer *writer);
void put_gl_inputs(struct piglit_writer *writer);
void put_gl_outputs(struct piglit_writer *writer);

/* The binding through which the launch writes the wrong value, or NULL. */
const struct launch_binding *piglit_wrong_binding(const struct piglit_writer *writer);

/* After a space. An integer has no sign. */
void put_piglit_number(text_buffer *text, bool is_float, unsigned size, const uint8_t *bytes);
