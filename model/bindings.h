/* The layouts that shaders have given the parts of one storage. */
#pragma once

#include "base/range.h"
#include "shader/layout/layout.h"

/* The layout that a shader gives a part of a buffer. */
struct binding {
    const struct layout *layout; /* not owned */
    struct range range;          /* bytes of the storage; the layout starts where this does */
    uint64_t first_call, last_call;
};

typedef ARRAY(struct binding) binding_array;

/* A ring buffer may have any number of bindings, of which the latest are kept. */
void bindings_note(binding_array *bindings, const struct layout *layout, struct range range,
                   uint64_t call);

/* The binding that overlaps the range and was used nearest to the call, preferably before the call.
 * Its layout is NULL if there is none. */
struct binding bindings_nearest(const binding_array *bindings, struct range range, uint64_t call);
