/* Makes a copy of a trace that is fit to be shown to anyone. It is built from what the calls need:
 * no text is searched for names. docs/tickets.md lists what stays. The calls keep their numbers. */
#pragma once

#include "model/analysis/facts_cache.h"
#include "model/execution/code.h"
#include "proto/reader.h"

struct public_options {
    struct code_cache *code;
    struct facts_cache *facts;
    /* For a failure that goes away without them: keeps the code that nothing calls, and the bytes
     * that only the host reads. */
    bool keeps_more;
    bool omits_unused_programs; /* of a trace that is complete */
    uint8_t filler;             /* for the bytes that nothing reads */
};

struct public_result {
    int error;         /* an errno */
    char *lost_source; /* NULL, or a clause on a source that is left out; the caller frees it */
    bool has_unfollowed_reads; /* so all the bytes that some launch or draw may read have stayed */
};

/* Replaces the file at `path`. */
struct public_result public_write(struct trace *trace, const char *path,
                                  const struct public_options *options);

/* Whether a compiler here would read a file of this machine's for one of the trace's sources. */
bool trace_includes_outer_file(struct trace *trace, struct analysis *analysis);
