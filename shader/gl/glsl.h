/* What GLSL shaders do, from glslang. */
#pragma once

#include "shader/facts.h"

/* There must be at least one file. NULL if glslang cannot compile them. */
Pb__SourceFacts *glsl_facts(const Pb__Source *source);
