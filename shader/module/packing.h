/* How a driver has laid out a block. */
#pragma once

#include "generated/gl.pb-c.h"
#include "shader/module/types.h"

/* Whether the driver's name for a block, such as "Lights[2]", is `name` with any subscripts. */
bool block_is_named(const Pb__GlBlock *block, const char *name);

/* A block with `layout(shared)` or `layout(packed)`, as it is by default, has no offsets in the
 * module. This finds the packing that puts its members where the driver said they are, and returns
 * NULL if none does. `reflection` may be NULL. */
const struct data_type *block_type_as_reflected(struct data_types *types, uint32_t id,
                                                bool is_storage, const Pb__GlProgram *reflection);
