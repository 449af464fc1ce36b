/* Names the line behind a difference that the specification allows. */
#pragma once

#include "model/execution/execution.h"

/* For a launch that ran with `finds_causes`: "line 7 of kernel residual, `r = a * b - c;`, where
 * the driver may ...", or NULL for IMPRECISION_NONE. It is escaped, and the caller frees it. */
char *imprecision_describe(const struct traced_launch *launch);
