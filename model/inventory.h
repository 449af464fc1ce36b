/* Follows a trace, offline, and tells for each call where it runs, what it touches, and to which
 * buffers and images its payloads belong. It remembers each store and the layouts that shaders gave
 * it. One thread at a time may use an inventory:
 *
 *     for (struct call *call; (call = trace_next(trace));) {
 *         const struct step *step = inventory_step(inventory, call);
 *         ARRAY_FOREACH (sample, &step->samples)
 *             use(sample->item, trace_load(trace, call, sample->payload));
 *     }
 */
#pragma once

#include "model/bindings.h"
#include "model/payload_owners.h"

struct inventory;

/* A context or a queue. Lasts as long as the inventory. */
struct lane {
    const char *noun;
    uint64_t number; /* from 1 */
    size_t index;    /* among all lanes, from 0 */
};

/* All of it lasts until the next step. */
struct step {
    const struct lane *lane; /* NULL for a call on neither a context nor a queue */
    access_array accesses;   /* with a call's entry; their `gl` and `cl` are NULL */
    sample_array samples;    /* with its return */
    const struct item *made; /* with its return: the OpenCL memory that it made, or NULL */
};

/* `cache` is as in accesses_collect(), and must outlive the inventory. */
struct inventory *inventory_create(struct facts_cache *cache);
void inventory_destroy(struct inventory *inventory);

enum inventory_scope {
    INVENTORY_ALL,
    /* Some time after the program is done with a storage, its items and bindings go. So memory does
     * not grow with the trace, but inventory_item() has nothing. */
    INVENTORY_LIVING,
    INVENTORY_LANES, /* only the model and the lanes */
};

/* Before the first step. */
void inventory_limit(struct inventory *inventory, enum inventory_scope scope);
/* Spares a storage, which need not exist yet, from being forgotten. */
void inventory_keep(struct inventory *inventory, uint64_t storage);

const struct step *inventory_step(struct inventory *inventory, const struct call *call);

/* It has seen the last step's call. */
struct model *inventory_model(struct inventory *inventory);

/* NULL past the last. */
const struct lane *inventory_lane(const struct inventory *inventory, size_t index);
const struct item *inventory_item(const struct inventory *inventory, size_t index);
/* By the id of its store, or NULL. */
const struct item *inventory_find(const struct inventory *inventory, uint64_t id);

/* As bindings_nearest(), of the storage's bindings so far. The layout lasts as long as the
 * inventory. For an image, use layout_of_image(). */
struct binding inventory_binding(const struct inventory *inventory, uint64_t storage,
                                 struct range range, uint64_t call);
