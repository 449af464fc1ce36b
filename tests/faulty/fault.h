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
