/* Which calls a result depends on. */
#pragma once

#include "base/array.h"
#include "model/analysis/facts_cache.h"
#include "model/call_mark.h"
#include "proto/reader.h"
#include "triage/verdict/code_properties.h"

/* A call that touches storage. */
struct operation {
    struct call_mark call;
    const char *kernel; /* not escaped; NULL unless it launches one */
    bool runs_code;
    bool writes;
    bool bypasses_writes; /* it may get data to storage in parts, or by a fill, map or sharing */
    unsigned properties;
    size_t first_use, use_count;
};

struct storage_use {
    uint64_t storage;
    bool writes;
};

struct flow {
    ARRAY(struct operation) operations; /* in order */
    ARRAY(struct storage_use) uses;
    uint64_t first_ambiguity;   /* the first call with bytes of unknown authorship, or 0 */
    struct call_mark in_flight; /* the last call that never returned, or zero */
    struct arena arena;
};

/* Reads the whole trace. */
struct flow flow_read(struct trace *trace, struct facts_cache *facts);
void flow_free(struct flow *flow);

/* NULL if that call touches no storage. */
const struct operation *flow_operation(const struct flow *flow, uint64_t call);

typedef ARRAY(const struct operation *) slice;

/* In order: call `origin`, and the operations up to call `last` that may have led to what it
 * touches. All of those up to `last` if it touches nothing. */
slice flow_slice(const struct flow *flow, uint64_t origin, uint64_t last);

/* For each storage that the operation touches, the last other one to write it up to call `last`. */
slice flow_last_writers(const struct flow *flow, const struct operation *operation, uint64_t last);
