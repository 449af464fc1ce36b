/* Follows each resource of a SPIR-V shader to the instructions that touch it. */
#pragma once

#include "check/facts.h"

/* An empty `entry_point` stands for all of them. NULL if the module is malformed. */
Pb__SourceFacts *spirv_facts(const uint32_t *words, size_t count, const char *entry_point);
