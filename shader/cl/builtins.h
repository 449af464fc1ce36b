/* What OpenCL C's built-in functions and LLVM's own do with a pointer or an image. */
#pragma once

#include <stdbool.h>

#include "shader/facts.h"

struct effect {
    bool known;
    uint32_t uses;
    uint32_t atomics;
};

/* For the argument at `position`. `symbol` may be mangled. */
struct effect builtin_effect(const char *symbol, size_t position);

/* For an operand of the text of an `atomicrmw` or `cmpxchg` instruction. */
struct effect builtin_instruction_effect(const char *text, size_t position);

/* Whether drivers may round an instruction differently. `callee` is NULL unless it is a call. */
bool builtin_is_inexact(const char *text, const char *callee);
