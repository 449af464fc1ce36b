/* Finds results that depend on storage that nothing wrote, by replaying with other fills. */
#pragma once

#include "replay/runner/measure.h"

/* On the devices of `job`. Adds to the outcome's faults. */
void poison_run(const struct job *job, const struct child_options *child, struct outcome *outcome);
