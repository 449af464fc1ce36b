/* Writes the end of a run while the run goes on: first the calls of a state log with a snapshot in
 * them, numbered from 1, and then the program's own calls under their own numbers. */
#pragma once

#include "model/snapshot/state_log.h"
#include "model/snapshot/uploads.h"

struct excerpt;

/* The snapshot of one root. Zero is a root that needs no contents. */
struct root_snapshot {
    struct level_snapshot levels[GL_MODEL_LEVELS];
    uint32_t present; /* a bit for each level */
    uint32_t lacking; /* the same for those that have contents, but could not be read */
    bool is_acquired; /* by OpenCL, from OpenGL */
};

void root_snapshot_free(struct root_snapshot *contents);

/* Fills in the contents, which start as zero. False gives the whole snapshot up. */
typedef bool (*root_reader)(void *user, const struct kept_call *allocation,
                            struct root_snapshot *contents);

/* Writes the calls, with one root's contents in memory at a time. `device` is any of OpenCL's. The
 * writer stays the caller's. NULL if the reader gave up or the writer failed. */
struct excerpt *excerpt_create(struct writer *writer, const kept_call_array *calls, uint64_t device,
                               root_reader read, void *user);
void excerpt_destroy(struct excerpt *excerpt); /* accepts NULL */

/* Ends the snapshot, at which the run had this model and had made `calls` calls. Returns the number
 * that the next call must have, which is higher if the snapshot took more calls than that. */
uint64_t excerpt_begin_calls(struct excerpt *excerpt, const struct model *model, uint64_t calls);
uint64_t excerpt_first_call(const struct excerpt *excerpt);

/* As the writer's two functions. The first comes before the run's model sees the entry, and marks a
 * gap where the call needs what the snapshot lacks. A call that entered before is left out. */
void excerpt_enter(struct excerpt *excerpt, struct model *model, const struct state_log *log,
                   const struct call *call);
bool excerpt_return(struct excerpt *excerpt, const struct state_log *log, const struct call *call);

/* In this trace only, once for each subject. */
void excerpt_gap(struct excerpt *excerpt, uint64_t call, const char *subject, const char *reason);

/* The id that a model of this trace gives a root of the run's model, or 0 if that is not known. */
uint64_t excerpt_root(const struct excerpt *excerpt, uint64_t root);
