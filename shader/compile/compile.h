/* Turns GLSL and OpenCL C into SPIR-V that keeps each line, name and undefined operation. The
 * compilers may crash or hang, so only the analysis process calls this. */
#pragma once

#include "generated/analysis.pb-c.h"

/* What a module calls an OpenCL program's own text, as against the files that it includes. */
#define CL_SOURCE_NAME "program.cl"

/* For clang and llvm-spirv together. */
enum { COMPILE_SECONDS = 16 };

enum debug_level {
    DEBUG_LINES,
    DEBUG_TYPES, /* also OpenCL C's own types, where the compilers manage that */
};

/* Neither returns NULL. The caller frees the result as a message. */
Pb__Compiled *source_compile(const Pb__Source *source, enum debug_level level);
/* For GLSL or OpenCL C. The macros of the language's own library stay as they are. */
Pb__Preprocessed *source_preprocess(const Pb__Source *source);
