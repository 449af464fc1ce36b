/* The bytes that launches really access, from the interpreter. Its limits count operations and not
 * seconds, so a trace gives the same footprints on any machine, while it is recorded and after. */
#pragma once

#include "base/range/set.h"
#include "model/analysis/facts_cache.h"
#include "model/execution/code.h"

/* Bit `i` of enum resource_use is kind `i`. */
enum access_kind { ACCESS_KIND_READ, ACCESS_KIND_WRITE, ACCESS_KIND_ATOMIC, ACCESS_KIND_COUNT };

/* What one binding has reached of one level of one root. */
struct footprint_part {
    uint32_t slot; /* as in struct launch_binding */
    uint64_t root; /* zero if it has reached no storage */
    uint32_t level;
    uint32_t uses; /* enum resource_use; an attempt that reaches no byte counts too */
    struct range_set bytes[ACCESS_KIND_COUNT];
};

struct footprint {
    ARRAY(struct footprint_part) parts;
    bool is_complete; /* otherwise the launch may access more */
    bool is_cut_short;
    bool lacks_inputs; /* that an earlier launch may have written */
};

struct footprints;

/* The cache must outlive the result. The file may still be growing. */
struct footprints *footprints_create(const char *path, struct code_cache *code,
                                     struct facts_cache *facts);
void footprints_destroy(struct footprints *footprints); /* accepts NULL */

/* NULL if the file cannot be read as far as that call. Lasts until the next call. Adds the work
 * that it took to `*cost`, in operations of one invocation. */
const struct footprint *footprints_get(struct footprints *footprints, uint64_t call,
                                       uint64_t *cost);

/* From now on the launches before those that are asked for run too, so that their outputs are
 * known. Returns false if that was so already. */
bool footprints_run_predecessors(struct footprints *footprints);
