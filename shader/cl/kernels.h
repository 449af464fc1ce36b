/* The kernels of an LLVM module that clang made with -cl-kernel-arg-info. */
#pragma once

#include "shader/facts.h"

/* Never NULL. Changes `text`. */
Pb__SourceFacts *kernels_read(char *text);
