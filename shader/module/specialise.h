#pragma once

#include <stddef.h>
#include <stdint.h>

/* Makes `value` the default of the specialisation constant with this SpecId, in the words of a
 * module that need not be valid. */
void module_specialise(uint32_t *words, size_t count, uint32_t spec_id, uint64_t value);
