/* The shaders and kernels that a trace launches. Each source is compiled once, when it is first
 * run.
 */
#pragma once

#include <signal.h>

#include "model/analysis/analysis.h"
#include "shader/bytecode/bytecode.h"

struct code {
    Pb__Source *source;
    Pb__Compiled *compiled; /* NULL until it is needed */
    struct module *module;
};

/* An OpenCL kernel, or the compute shader of a program. */
struct kernel {
    struct code *code; /* NULL if the trace lacks it */
    char *entry_point;
    char *name;                /* such as `kernel blur` or `program 3 "blur"`; may hold any byte */
    size_t index;              /* among all kernels, from 0 */
    struct bytecode *bytecode; /* NULL until it is needed, and on failure */
    struct bytecode *showing;  /* the same with OP_SHOW: see kernel_prepare_showing() */
    char *obstacle;
};

/* The caller sets `analysis`, and the rest starts as zero. It owns all that it returns. */
struct code_cache {
    struct analysis *analysis;
    struct map codes;
    struct map kernels;
};

/* Whether both are known to compile to one module. Either may be NULL. */
bool code_is_same(const struct code *one, const struct code *other);

void code_cache_free(struct code_cache *cache);

/* Copies the source, and gives it the macros of a driver, which may be NULL. */
struct code *code_cache_code(struct code_cache *cache, const Pb__Source *source,
                             const Pb__Driver *driver);
/* `code` may be NULL. Kernels that differ only in `name` are one if they have code. */
struct kernel *code_cache_kernel(struct code_cache *cache, struct code *code,
                                 const char *entry_point, const char *name);

/* Compiles the OpenCL C among these, which are in a map's values, on all cores. `is_interrupted`
 * may be NULL. */
void code_cache_compile_ahead(struct code_cache *cache, const struct map *codes,
                              const volatile sig_atomic_t *is_interrupted);

/* What OpenCL's build options say about math. */
struct bytecode_options math_options_of(const char *options);

/* Sets either `bytecode` or `obstacle`. `reflection` may be NULL. */
void kernel_prepare(struct kernel *kernel, struct code_cache *cache,
                    const Pb__GlProgram *reflection);

/* For a kernel that has its bytecode. NULL if the code would grow too large. */
const struct bytecode *kernel_prepare_showing(struct kernel *kernel,
                                              const Pb__GlProgram *reflection);

/* A line of the code, as a person knows it. */
struct source_line {
    const char *file; /* NULL for the program's own text, and where there is only one shader */
    unsigned part;    /* from 1, if several shaders were linked */
    uint32_t number;  /* zero if it is not known */
    const char *text; /* without its indentation; may hold any byte, and has no NUL */
    size_t length;
    const Pb__SourceFile *source; /* that has the text, or NULL */
};

struct source_line kernel_line(const struct kernel *kernel, uint32_t index);
