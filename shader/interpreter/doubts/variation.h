/* Runs a launch again as another driver might, for struct freedom. */
#pragma once

#include "shader/interpreter/saved_outputs.h"

/* Before the first run. False if a second would not tell how far a driver's may lie. */
bool variation_prepare(const struct run *run, saved_outputs *outputs);
/* After it. Leaves the outputs as that run did. */
void variation_measure(const struct launch *launch, const struct launch_result *result,
                       unsigned threads, const saved_outputs *outputs);

/* In the second run, for a result that has bounds. */
void vary_result(struct worker *worker, const struct operation *operation, struct row *out);
