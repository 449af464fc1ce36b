/* A worker only tells that bytes differ. What they mean is worked out here, from its output. */
#pragma once

#include "model/compare/diff.h"
#include "replay/runner/child.h"

/* Gives a job that has no output a temporary output, which gets only the results that differ. */
void measure_prepare(struct job *job);

/* Fills in the results of that job's outcome, which may take another worker. */
void measure_finish(const struct job *job, const struct child_options *child,
                    struct outcome *outcome);

/* Calls both, around child_run(). */
struct outcome measure(const struct job *job, const struct child_options *child);
