/* Puts a snapshot into the calls that make its buffers and images. */
#pragma once

#include "proto/rewrite/rewrite.h"
#include "triage/cut/snapshot.h"
#include "triage/reduce/graph.h"

/* Set the first three fields, `last_allocation` and `last_before`, and call model_init() for the
 * model. */
struct uploader {
    const struct snapshot *snapshot;
    const struct dependency_graph *graph;
    const struct cut_options *options;
    struct model model;       /* of the trace that is being written */
    uint64_t device;          /* any of OpenCL's */
    uint64_t first;           /* the new number of the range's first call */
    uint64_t last_allocation; /* the old number of the last call before the range that allocates */
    call_array allocations;   /* such calls so far, with their old numbers and without payloads */
    uint64_t last_before;     /* the old number of the last call before the range */
    call_array acquired; /* as `allocations`: those that made what OpenCL has acquired by then */
};

/* The `amend` of a struct candidate. */
void uploader_amend(void *user, uint64_t number, struct call *call, struct rewrite *rewrite);
