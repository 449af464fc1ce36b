/* Findings in a trace's facts, for an excerpt that lacks the calls that had them. */
#pragma once

#include "check/checker.h"

/* The result is in the arena, and borrows the finding's strings. */
Pb__Finding *stored_finding_make(const struct finding *finding, struct arena *arena);

/* After a pass over an excerpt's calls: adds what only the live check of the whole run has found or
 * left out. Does nothing for another trace. The facts must outlive the checker. */
void stored_findings_report(struct checker *checker, const Pb__Facts *facts);

/* Whether it is one of those, which no call of the trace shows. */
bool finding_is_stored(const struct finding *finding);
