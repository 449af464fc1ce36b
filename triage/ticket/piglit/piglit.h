/* Writes a trace of one launch as a test for piglit's cl-program-tester or shader_runner. */
#pragma once

#include "triage/isolate/examination.h"

/* Puts the test, and returns NULL; or else a clause on what piglit's runner cannot do. `title` is
 * a line of plain text. `wrong` is NULL for a crash or a hang. */
const char *put_piglit_test(text_buffer *text, struct trace *trace, struct analysis *analysis,
                            const struct wrong_value *wrong, const char *title);
