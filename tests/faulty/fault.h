/* Drivers with one fault each, which wrap a real one. FAULT names the fault. */
#pragma once

#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define FAULTY_NAME "Faulty "

static inline bool has_fault(const char *name)
{
    const char *chosen = getenv("FAULT");
    return chosen && strcmp(chosen, name) == 0;
}

/* With FAULT_RUNS, which names a file to count them in, only every third process has the fault. */
static inline bool is_bad_run(void)
{
    static long run;
    const char *path = getenv("FAULT_RUNS");
    FILE *tally = path && !run ? fopen(path, "a") : NULL;
    if (tally) {
        fputc('|', tally);
        run = ftell(tally);
        fclose(tally);
    }
    return run % 3 == 0;
}

/* Whether the fault occurs now: from its FAULT_FROM-th chance on, or always. */
static inline bool strikes(const char *name)
{
    static _Atomic long chances;
    const char *from = getenv("FAULT_FROM");
    return has_fault(name) && is_bad_run() && ++chances >= (from ? strtol(from, NULL, 10) : 0);
}

static inline void before_build(void)
{
    if (strikes("build-crash"))
        abort();
}

static inline void before_launch(void)
{
    if (strikes("crash"))
        abort();
    while (strikes("hang"))
        pause();
}

/* Under the fault `miscompile`, the compiler takes the text FAULT_OLD for FAULT_NEW, and the device
 * calls itself a GPU. `misoptimise` is the same, unless the compiler is told not to optimise; in
 * OpenCL C its two texts must be expressions. */
static inline bool miscompiles(void)
{
    return has_fault("miscompile") || has_fault("misoptimise");
}

/* A copy of the source with `replacement` for its first FAULT_OLD. The caller frees it. */
static inline char *edit_source(const char *text, size_t length, const char *replacement)
{
    const char *old = getenv("FAULT_OLD");
    char *source = strndup(text, length);
    const char *at = old && replacement ? strstr(source, old) : NULL;
    char *edited;
    if (!at || asprintf(&edited, "%.*s%s%s", (int)(at - source), source, replacement,
                        at + strlen(old)) < 0)
        return source;
    free(source);
    return edited;
}

static inline void free_sources(char **sources, size_t count)
{
    for (size_t i = 0; i < count; i++)
        free(sources[i]);
    free(sources);
}
