/* What the storage that some calls touch held before the first of them. */
#pragma once

#include "model/dependencies.h"
#include "model/snapshot/uploads.h"
#include "triage/cut/cut.h"

/* One level of a root that existed before the calls. */
struct initial_contents {
    struct level_snapshot level; /* its storage is the first to reach it */
    char *name;
    uint64_t first_call; /* that touches it */
    bool is_needed;      /* the calls may read what an earlier command wrote there */
    bool is_lacking;     /* it is needed, but could not be captured or cannot be uploaded */
};

/* An object that OpenCL shares with OpenGL. */
struct initial_share {
    uint64_t size;
    struct cl_image image; /* zero for a buffer */
    bool is_acquired;
};

/* Zero is an empty one. */
struct snapshot {
    struct map contents;         /* by dependencies_key() */
    struct map allocations;      /* the id of a root, by each OpenGL call that gave it room */
    struct map last_allocations; /* the last such call, by the root */
    struct map window_sizes;     /* Pb__GlSize, by a call that made current what was then resized */
    struct map shares;           /* by the call that made each */
    struct trace *replayed;      /* the output of the last replay, or NULL */
    struct arena arena;
    char *driver;
    bool has_several_contexts; /* that share OpenGL's objects, up to the last call */
};

/* Returns NULL, or one line that the caller frees. */
char *snapshot_take(struct snapshot *snapshot, const struct cut_options *options,
                    const struct dependencies *dependencies);
void snapshot_free(struct snapshot *snapshot);

static inline struct initial_contents *snapshot_find(const struct snapshot *snapshot, uint64_t root,
                                                     uint32_t level)
{
    return map_get(&snapshot->contents, dependencies_key(root, level));
}
