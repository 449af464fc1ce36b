/* What GLSL shaders do, from glslang. */
#pragma once

#include "check/facts.h"

/* NULL if glslang cannot compile them. */
Pb__SourceFacts *glsl_facts(const Pb__Source *source);
