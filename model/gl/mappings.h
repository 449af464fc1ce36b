/* Mapped buffers, and which of the device's writes the host can see through them. */
#pragma once

#include "model/gl/timeline.h"

/* Accepts NULL. */
void gl_mapping_end(struct gl_model *model, struct gl_mapping *mapping);

/* A command of this step may write these bytes of the mapping's buffer. */
void gl_mapping_note_write(const struct gl_step *step, struct gl_mapping *mapping,
                           struct range range);

/* The call of this step has shown the host that the point was reached. Adds the completions. */
void gl_mappings_complete(const struct gl_step *step, const struct gl_point *point);

static inline struct range gl_mapping_range(const struct gl_mapping *mapping)
{
    return range_at(mapping->offset, mapping->size);
}

/* Whether the host can read it, but only after a barrier. */
static inline bool gl_mapping_needs_barrier(const struct gl_mapping *mapping)
{
    return (mapping->access & (GL_MAP_READ_BIT | GL_MAP_COHERENT_BIT)) == GL_MAP_READ_BIT;
}
