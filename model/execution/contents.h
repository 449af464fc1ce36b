/* What is known of the memory that a storage shares with its views, sub-buffers and parent. */
#pragma once

#include "model/payload_owners.h"
#include "shader/interpreter/image/image.h"

struct level_contents {
    struct device_memory memory; /* without bytes until some differ from `state` */
    uint8_t state;               /* of the bytes that `memory` lacks */
};

struct contents_root {
    uint64_t id;
    struct level_contents levels[MAX_IMAGE_LEVELS];
    struct writes *writes; /* a reference, which is the last once the program is done with it */
    uint64_t address;      /* of an SVM allocation, with the next */
    uint64_t size;
    uint64_t last_write;     /* the number of a call */
    uint64_t last_write_map; /* the same, for a map that lets the host write */
    uint64_t last_capture;   /* and for a launch whose input a capture has given */
    uint64_t losses; /* those of the table that it has taken into account, and so for the next */
    uint64_t departures;
    bool has_been_bound; /* to a launch */
};

/* Zero is an empty one. */
struct contents_table {
    struct map roots;
    struct map items;
    uint64_t losses; /* how often something may have changed any contents */
    /* How often the driver was seen to make another free choice than the interpreter. The host goes
     * on from the driver's, so the interpreter's other choices no longer fit. */
    uint64_t departures;
    bool has_departed; /* once more, which does not count yet */
    uint64_t refusals; /* how often there was no memory for some contents */
    uint64_t bytes_since_sweep;
    size_t swept_count;
};

void contents_table_free(struct contents_table *table);

/* Before a launch gets its inputs. Until then, the last one's other results can still be judged. */
static inline void contents_follow_departure(struct contents_table *table)
{
    table->departures += table->has_departed;
    table->has_departed = false;
}

/* Both last until a sweep after the program is done with the storage. */
const struct item *contents_item(struct contents_table *table, const struct storage *storage,
                                 struct writes *writes);
struct contents_root *contents_root(struct contents_table *table, uint64_t id);

/* From time to time, frees what the program is done with. */
void contents_sweep(struct contents_table *table, struct payload_owners *owners);

/* With at least `size` bytes, or NULL if there is no memory for them: then they are unknown. */
struct device_memory *contents_memory(struct contents_table *table, struct contents_root *root,
                                      uint32_t level, uint64_t size);

/* `state` is zero for undefined, or CONTENTS_UNKNOWN. `size` is that of the whole level. */
enum { CONTENTS_UNKNOWN = BYTE_DEFINED | BYTE_UNKNOWN };
void contents_set_state(struct contents_table *table, struct contents_root *root, uint32_t level,
                        uint64_t size, const struct region *region, unsigned state);
void contents_reset(struct contents_root *root, uint32_t level, unsigned state);
