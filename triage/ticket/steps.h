/* The steps of a bundle. Each does what it can with what the earlier steps left. */
#pragma once

#include "triage/ticket/bundle.h"

#define ADD_SHORTFALL(bundle, ...) \
    ARRAY_PUSH(&(bundle)->ticket.shortfalls, memory_printf(__VA_ARGS__))

/* failure.c: sets the ticket's trace, or leaves it NULL, and replays it on the suspect. */
void bundle_make_trace(struct bundle *bundle);

/* program.c: exports the trace, and sees the program fail on the suspect and pass elsewhere. */
void bundle_make_program(struct bundle *bundle);

/* Whether the trace there holds a readback that the specification does not allow. */
bool interpreter_rejects_results(const struct bundle *bundle, const char *path);
