/* Follows each resource of a SPIR-V shader to the instructions that touch it. */
#pragma once

#include "shader/facts.h"

/* `source` gives the settings and the entry point, which stands for all of them if it is empty.
 * NULL if the module is malformed. */
Pb__SourceFacts *spirv_facts(const uint32_t *words, size_t count, const Pb__Source *source);
