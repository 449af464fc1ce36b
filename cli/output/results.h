/* Tells how two runs compare, in the same way for `replay` and `diff`. */
#pragma once

#include "model/compare/results.h"
#include "model/location/lines.h"
#include "viewer/json.h"

/* The first few results that are not equal. `sides` names the expected and the actual run. */
void put_differences(text_buffer *text, const struct results *results, struct lines *lines,
                     const char *const sides[2]);

/* `is_whole` unless the comparison ended before the trace did. */
void put_totals(text_buffer *text, const struct results *results, bool is_whole);

void results_add_json(json_t *object, const struct results *results, struct lines *lines);
