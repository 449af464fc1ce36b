/* What OpenCL C kernels do, from clang, which is a separate and optional program. */
#pragma once

#include "shader/facts.h"

/* The time limit for compiling one source. */
enum { CLANG_SECONDS = 16 };

/* NULL if there is no clang, or it cannot compile the source in time. It forks, so the process must
 * have one thread. */
Pb__SourceFacts *clang_facts(const Pb__Source *source);
