/* Writes a smaller trace, with its calls numbered afresh. */
#pragma once

#include "triage/reduce/outline.h"

struct draft {
    const bool *kept; /* for each node */
    bool without_results;
    /* May be NULL. Outside these bytes of it, an upload becomes zero and a result goes unchecked.
     */
    const struct cargo *trimmed;
    struct range window;
};

/* What a call's number becomes; for one that goes, that of the last kept call before it. */
uint64_t draft_number(const struct draft *draft, const struct outline *outline, uint64_t number);

/* `outline` is that of `trace`. Returns 0 or an errno. */
int draft_write(const struct draft *draft, struct trace *trace, const struct outline *outline,
                const char *path);
