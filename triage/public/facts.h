/* What a public trace tells of the recorded process. */
#pragma once

#include "base/memory.h"
#include "proto/reader.h"

/* The result borrows from the trace and the arena. */
Pb__Facts public_facts(struct trace *trace, struct arena *arena);

/* Without the program's arguments, its directory, and the settings that are more than words. */
Pb__Process *public_process(const Pb__Process *original, struct arena *arena);
