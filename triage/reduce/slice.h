/* Chooses calls that are valid without the others. `kept` has a flag for each node. */
#pragma once

#include "triage/reduce/graph.h"

enum slice_depth {
    SLICE_STATE,   /* no data at all */
    SLICE_UPLOADS, /* what the calls read keeps its uploads, but may miss some computation */
    SLICE_DATA,    /* what they read stays the same */
};

/* Adds what the kept calls need: their objects, the state that is current at each, the barriers and
 * waits between them, and their data. It adds nothing from node `end` on. */
void slice_grow(const struct dependency_graph *graph, bool *kept, enum slice_depth depth,
                size_t end);

/* Takes away the calls that need an object or a call that is gone. */
void slice_prune(const struct dependency_graph *graph, bool *kept);

/* A replay runs either the command buffers or the calls that they imply. Where the kept calls of
 * the two kinds would do different things, this leaves only the implied ones. */
void slice_settle_command_buffers(const struct dependency_graph *graph, bool *kept);
