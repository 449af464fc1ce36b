/* Finds the object that a user means, and lists those that a trace has. */
#pragma once

#include "viewer/walk.h"

struct found {
    text_buffer name;       /* empty if nothing matches */
    struct storage storage; /* without its label; zero unless it is a buffer or image */
    text_buffer sources;    /* of a shader, program or kernel, for a terminal */
    uint64_t call;          /* that last named the object, or touched its storage */
};

/* The last match up to `call`, since names are reused, or failing that the first after it. `level`
 * is a texture's, or UINT32_MAX for its lowest. */
struct found object_choose(struct walk *walk, const struct selector *selector, uint64_t call,
                           uint32_t level);
void found_free(struct found *found);

typedef ARRAY(struct found) found_array;

/* The buffers that a shader or kernel uses in this call. */
found_array buffers_of_call(struct walk *walk, uint64_t call);

/* "25920 bytes" or "64 x 64 pixels". */
void put_storage_shape(text_buffer *text, const struct storage *storage);

/* A line for each buffer, image, program and kernel, and for each run of frames of one size. Takes
 * the walk to its end. */
void put_objects(text_buffer *text, struct walk *walk);
