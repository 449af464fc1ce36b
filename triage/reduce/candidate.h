/* Writes a smaller trace, with its calls numbered afresh. */
#pragma once

#include "proto/rewrite/rewrite.h"
#include "triage/reduce/graph.h"

struct candidate {
    const bool *kept; /* for each node */
    bool without_results;
    /* May be NULL. Outside `kept_bytes` of this payload, an upload becomes zero and a result goes
     * unchecked. */
    const struct data_payload *trimmed;
    struct range kept_bytes;
    const Pb__Facts *facts; /* NULL for the trace's */
    /* May be NULL. Gets each kept call, with the number that it had, and may change it or add more.
     */
    void (*amend)(void *user, uint64_t number, struct call *call, struct rewrite *rewrite);
    void *user;
};

/* What a call's number becomes; for a dropped call, that of the last kept call before it. */
uint64_t candidate_number(const struct candidate *candidate, const struct dependency_graph *graph,
                          uint64_t number);

/* `graph` is that of `trace`. Returns 0 or an errno. */
int candidate_write(const struct candidate *candidate, struct trace *trace,
                    const struct dependency_graph *graph, const char *path);
