/* Tells to which buffer or image each payload belongs, though it may come many calls after the one
 * that moved or mapped it. This is a part of the inventory, which owns the items. */
#pragma once

#include "base/map.h"
#include "model/access.h"

/* A storage, as of its latest use. Lasts as long as the inventory remembers it. */
struct item {
    struct storage storage;
    size_t index;        /* among all items, from 0 */
    uint64_t first_call; /* the first to use it */
};

/* A payload that holds contents. Its offset counts in the packed form of `region` and `image`. */
struct transfer {
    struct payload *payload;
    const struct item *item; /* NULL for the pixels of a window */
    uint64_t origin;         /* the call that moved or mapped the bytes */
    uint64_t as_of;          /* the storage held them after this call */
    struct region region;    /* in the root; empty if the pixels are in another format */
    uint32_t level;
    struct image image;   /* zero for a buffer */
    struct region texels; /* of a texture: as `region`, whatever the format */
    /* Of a readback of a buffer or an OpenCL image, by its offsets: what nothing had written when
     * the call asked for it. May be NULL. */
    struct range_set *unwritten;
    uint64_t frame; /* its number, if the payload is a capture of one */
};

typedef ARRAY(struct transfer) transfer_array;

/* Whether it is a capture of what a storage held before the call. */
static inline bool is_input_capture(const struct call *call, const struct payload *payload)
{
    return payload->role == PAYLOAD_CAPTURE && payload < call->payloads + call->entry_payload_count;
}

/* A mapping whose last payloads come with a call that has not returned. */
struct ending {
    uint64_t call;
    uint64_t origin;
};

/* The caller sets the first two, which must outlive it, and the rest starts as zero. */
struct payload_owners {
    const struct model *model;
    const struct map *items; /* by the id of their storage */
    struct map expected;     /* by origin */
    ARRAY(struct ending) endings;
    ARRAY(struct expected *) ended; /* the last transfers still point into them */
    uint64_t frames;                /* that have ended */
};

void payload_owners_free(struct payload_owners *owners);

/* Before the model sees the entry. Each access has its item by now. */
void payload_owners_enter(struct payload_owners *owners, const struct call *call,
                          const access_array *accesses);
/* For OpenCL memory that the call has made, which `is_shared` if it stays open to the host. */
void payload_owners_note_creation(struct payload_owners *owners, const struct call *call,
                                  const struct item *item, bool is_shared);
/* Fills `transfers`, which must be empty. They last until the next return. */
void payload_owners_return(struct payload_owners *owners, const struct call *call,
                           transfer_array *transfers);

/* Visits the items whose contents are still to come, even if the program has released them. */
void payload_owners_visit_awaited(const struct payload_owners *owners,
                                  void (*visit)(void *user, const struct item *item), void *user);
/* Call it before the items that pass the test are freed. */
void payload_owners_forget_if(struct payload_owners *owners,
                              bool (*test)(void *user, const void *item), void *user);

/* Whether it hands contents to the driver. */
bool call_uploads(const struct call *call);
