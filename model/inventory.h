/* Follows a trace, offline, and tells for each call where it runs, what it touches, and to which
 * buffers and images its payloads belong. It remembers each storage and the layouts that shaders
 * gave it. One thread at a time may use an inventory:
 *
 *     for (struct call *call; (call = trace_next(trace));) {
 *         const struct step *step = inventory_step(inventory, call);
 *         ARRAY_FOREACH (transfer, &step->transfers)
 *             use(transfer->item, trace_load(trace, call, transfer->payload));
 *     }
 */
#pragma once

#include "model/bindings.h"
#include "model/payload_owners.h"

struct inventory;

/* A context or a queue. Lasts as long as the inventory. */
struct timeline {
    const char *noun;
    uint64_t number; /* from 1 */
    size_t index;    /* among all timelines, from 0 */
};

/* All of it lasts until the next step. */
struct step {
    const struct timeline *timeline; /* NULL for a call on neither a context nor a queue */
    access_array accesses;           /* with a call's entry; their `gl` and `cl` are NULL */
    transfer_array transfers;        /* with its return */
    const struct item *made;         /* with its return: the OpenCL memory that it made, or NULL */
};

/* `cache` is as in accesses_collect(), and must outlive the inventory. */
struct inventory *inventory_create(struct facts_cache *cache);
void inventory_destroy(struct inventory *inventory);

enum inventory_scope {
    INVENTORY_ALL,
    /* Some time after the program is done with a root, its items and bindings go. So memory does
     * not grow with the trace, but inventory_item() has nothing. */
    INVENTORY_LIVING,
    INVENTORY_TIMELINES, /* only the model and the timelines */
};

/* Before the first step. */
void inventory_limit(struct inventory *inventory, enum inventory_scope scope);
/* Keeps a storage's root, which need not exist yet, from being forgotten. */
void inventory_keep(struct inventory *inventory, uint64_t root);

const struct step *inventory_step(struct inventory *inventory, const struct call *call);

/* It has seen the last step's call. */
struct model *inventory_model(struct inventory *inventory);

/* NULL past the last. */
const struct timeline *inventory_timeline(const struct inventory *inventory, size_t index);
const struct item *inventory_item(const struct inventory *inventory, size_t index);
/* By the id of its storage, or NULL. */
const struct item *inventory_find(const struct inventory *inventory, uint64_t id);
/* Of a root, even one that the program is done with. NULL until a call has used it. */
const struct writes *inventory_writes(const struct inventory *inventory, uint64_t root);

/* As bindings_nearest(), of the root's bindings so far. The layout lasts as long as the
 * inventory. For an image, use layout_of_image(). */
struct binding inventory_binding(const struct inventory *inventory, uint64_t root,
                                 struct range range, uint64_t call);
