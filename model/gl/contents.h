/* Which texels an access touches, and what OpenGL's commands do to a `struct writes`. */
#pragma once

#include "model/gl/objects/textures.h"

/* All of one of a texture's levels that has this shape, in texels of its storage. */
struct region gl_level_region(const struct gl_texture *texture, struct gl_level shape);

/* These are about an access to a texture, and one of its levels of the storage. */

/* The level's shape once the call is done. */
struct gl_level gl_access_shape(const struct call *call, const struct gl_access *access,
                                uint32_t level);
/* False unless the call names a box, which may reach beyond the level. */
bool gl_access_box(const struct call *call, const struct gl_access *access, struct gl_box *box);
/* Sets the texels of that box, and returns true. Failing that, it sets all of the layers. */
bool gl_access_texels(const struct call *call, const struct gl_access *access, uint32_t level,
                      struct region *texels);

/* The call gives the buffer or texture new storage, which has the shape by now. */
void gl_contents_allocate_buffer(struct gl_buffer *buffer, const struct call *call);
void gl_contents_allocate_texture(struct gl_texture *texture, const struct call *call);

/* Only needed if it discards, or writes a level of which something is unwritten. */
void gl_contents_apply(const struct gl_step *step, const struct gl_access *access);
