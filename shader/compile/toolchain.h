/* The programs on this machine that turn OpenCL C into SPIR-V. */
#pragma once

#include <stdbool.h>

struct toolchain {
    const char *lacks; /* NULL, or the program that is missing: then nothing else is set */
    const char *clang;
    const char *translator; /* llvm-spirv; NULL if clang makes SPIR-V by itself */
    bool wants_typed_pointers;
};

/* Looks once, by GPUSYNC_CLANG and PATH. For one thread. */
const struct toolchain *toolchain_find(void);
