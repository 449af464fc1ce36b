/* Makes a source smaller, for as long as a test accepts it. */
#pragma once

#include "triage/source/unused.h"

enum { NO_PARAMETER = -1 };

struct source_test {
    const struct source_roots *roots;
    bool is_glsl;
    void *user;
    /* `parameter` is the position of one that a root function has lost, or NO_PARAMETER. */
    bool (*accepts)(void *user, const char *text, int parameter);
    bool (*must_stop)(void *user);
};

/* The last text that the test accepts is the smallest. Returns whether it accepted any. */
bool source_shrink(const char *text, const struct source_test *test);
