/* Which code of an LLVM function runs when one parameter has a given value. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* `text` is one function, from its `define` on. Blanks out the values in blocks that cannot run and
 * the inputs that a phi or select cannot choose. Returns whether the value decided anything. */
bool llvm_blank_untaken(char *text, size_t parameter, uint32_t value);
