/* What the front ends share. */
#pragma once

#include "base/array.h"
#include "shader/compile/compile.h"

typedef ARRAY(const char *) word_list;

struct compilation {
    const Pb__Source *source;
    enum debug_level level;
    Pb__Compiled *result;
    struct arena arena;
    char **texts;           /* the source's files, as prepare_texts() leaves them */
    word_list defined;      /* macros that the compiler must define as 1 */
    bool only_preprocesses; /* so the result holds text */
    bool reaches_outside;   /* as in Pb__Preprocessed */
};

/* Compilers define the macros of all the extensions that they know, and some cannot undefine them.
 * So this renames those that the texts test, and lists those that the device has in `defined`. It
 * also blanks each #line, so that lines count in the text that a finding quotes. */
void prepare_texts(struct compilation *compilation);

void compilation_succeed(struct compilation *compilation, const void *spirv, size_t size);
/* Replaces any earlier reason. */
void compilation_fail(struct compilation *compilation, const char *format, ...)
    __attribute__((format(printf, 2, 3)));
/* With the first line of a compiler's log that reports an error. */
void compilation_fail_with_log(struct compilation *compilation, const char *compiler,
                               const char *log);

void compile_glsl(struct compilation *compilation);
void compile_opencl_c(struct compilation *compilation);
