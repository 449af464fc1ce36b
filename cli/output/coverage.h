/* Tells what `sanitize` examined. */
#pragma once

#include <stdio.h>

#include "check/launch/sanitizer.h"
#include "viewer/json.h"

/* Ends with the totals of the report's findings. */
void coverage_print(const struct coverage *coverage, const struct report *report, const char *path,
                    FILE *stream);

/* How the recorded readbacks compare with what is allowed. */
void readbacks_print(const struct readback_comparison *readbacks, FILE *stream);
json_t *readbacks_json(const struct readback_comparison *readbacks);
