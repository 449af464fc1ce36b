/* The layouts by which shaders have seen the parts of one storage. */
#pragma once

#include "base/range.h"
#include "shader/layout/layout.h"

/* A shader's view of part of a buffer. */
struct binding {
    const struct layout *layout; /* not owned */
    struct range range;          /* bytes of the storage; the layout starts where this does */
    uint64_t first_call, last_call;
};

typedef ARRAY(struct binding) binding_array;

/* A ring buffer may have any number, of which the latest are kept. */
void bindings_note(binding_array *bindings, const struct layout *layout, struct range range,
                   uint64_t call);

/* Of those that overlap the range, the one that was used nearest to the call, for choice before
 * it. Its layout is NULL if there is none. */
struct binding bindings_nearest(const binding_array *bindings, struct range range, uint64_t call);
