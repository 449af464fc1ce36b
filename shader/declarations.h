/* The facts that a source's declarations give without a compiler. It expands no macro, and leaves
 * out what it cannot be sure of. */
#pragma once

#include "shader/facts.h"

/* Never NULL. The caller frees the result with facts_destroy(). */
Pb__SourceFacts *declarations_read(const Pb__Source *source);
