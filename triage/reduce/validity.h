/* Whether a reduced trace is still as sound a program as the one it came from. */
#pragma once

#include "triage/reduce/graph.h"

/* `candidate` has those of the nodes of `original` that are kept. It must have no new finding, and
 * each of its calls must reach the same storage and find no less of it written. */
bool is_as_valid(const struct dependency_graph *candidate, const struct dependency_graph *original,
                 const bool *kept);

/* A finding for the same fault at the same places, and at least as severe; or NULL. */
const struct finding *find_like(struct checker *checker, const struct hazard *hazard);

/* The first error, or else the first warning, or else NULL. */
const struct finding *most_severe_finding(struct checker *checker);
