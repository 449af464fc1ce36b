/* Drivers with one fault each, which wrap a real one. FAULT names the fault. */
#pragma once

#include <signal.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define FAULTY_NAME "Faulty "

static inline bool has_fault(const char *name)
{
    const char *chosen = getenv("FAULT");
    return chosen && strcmp(chosen, name) == 0;
}

/* Whether the fault strikes now: from its FAULT_FROM-th chance on, or always. */
static inline bool strikes(const char *name)
{
    static _Atomic long chances;
    const char *from = getenv("FAULT_FROM");
    return has_fault(name) && ++chances >= (from ? strtol(from, NULL, 10) : 0);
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
