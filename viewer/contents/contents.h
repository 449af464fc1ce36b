/* What a buffer or image held after a call, as far as a trace tells. */
#pragma once

#include "viewer/walk.h"

/* Ranges count as the object's storage does, but with an image's rows packed. */
struct contents {
    uint8_t *data; /* of `range`; zero where it is not known */
    struct range range;
    struct spans known;   /* with the call whose payload told; call 0 stands for a replay */
    struct spans missing; /* what the device may have written, and the trace does not hold */
};

/* Takes the walk to its end. `data` is NULL if the storage is empty or too large. */
struct contents contents_read(struct walk *walk, const struct storage *storage, uint64_t call);

/* What a replay's output holds of the frame that this call ends. `data` is NULL if it has none. */
struct contents contents_of_frame(struct trace *trace, uint64_t swap, struct image *image);

/* Fills in what is missing, or everything, from the same object's contents in a replay. */
void contents_complete(struct contents *contents, const struct contents *replayed, bool everything);

void contents_free(struct contents *contents);

uint64_t spans_size(const struct spans *spans);
