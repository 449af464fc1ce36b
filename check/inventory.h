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

#include "check/access.h"

struct inventory;

/* A context or a queue. Lasts as long as the inventory. */
struct lane {
    const char *noun;
    uint64_t number; /* from 1 */
    size_t index;    /* among all lanes, from 0 */
};

/* A store, as of its latest use. Lasts as long as the inventory. */
struct item {
    struct store store;
    size_t index;        /* among all items, from 0 */
    uint64_t first_call; /* the first to use it */
};

/* A payload that holds contents. Its offset counts in the packed form of `region` and `image`. */
struct sample {
    struct payload *payload;
    const struct item *item; /* NULL for the pixels of a window */
    uint64_t origin;         /* the call that moved or mapped the bytes */
    uint64_t as_of;          /* the storage held them after this call */
    struct region region;    /* in the storage; empty if the pixels are in another format */
    uint32_t level;
    struct image image; /* zero for a buffer */
};

/* All of it lasts until the next step. */
struct step {
    const struct lane *lane;      /* NULL for a call on neither a context nor a queue */
    access_array accesses;        /* with a call's entry; their `gl` and `cl` are NULL */
    ARRAY(struct sample) samples; /* with its return */
};

/* `checker` is as in accesses_collect(), and must outlive the inventory. */
struct inventory *inventory_create(struct checker *checker);
void inventory_destroy(struct inventory *inventory);

const struct step *inventory_step(struct inventory *inventory, const struct call *call);

/* It has seen the last step's call. */
struct model *inventory_model(struct inventory *inventory);

/* NULL past the last. */
const struct lane *inventory_lane(const struct inventory *inventory, size_t index);
const struct item *inventory_item(const struct inventory *inventory, size_t index);
/* By the id of its store, or NULL. */
const struct item *inventory_find(const struct inventory *inventory, uint64_t id);

/* Whether it hands contents to the driver. */
bool call_uploads(const struct call *call);

/* A shader's view of part of a buffer. */
struct binding {
    const struct layout *layout; /* lasts as long as the inventory */
    struct range range;          /* bytes of the storage; the layout starts where this does */
    uint64_t first_call, last_call;
};

/* Of the bindings so far that overlap the range, the one that was used nearest to the call, for
 * choice before it. Its layout is NULL if there is none. For an image, use layout_of_image(). */
struct binding inventory_binding(const struct inventory *inventory, uint64_t storage,
                                 struct range range, uint64_t call);
