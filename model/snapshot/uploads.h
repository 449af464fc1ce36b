/* Puts a snapshot into the calls that make its buffers and images. */
#pragma once

#include "model/access.h"
#include "proto/rewrite/rewrite.h"

/* What one level of a root holds. */
struct level_snapshot {
    struct storage storage;
    byte_array bytes;           /* from the start of the level; the rest is zero */
    struct range_set unwritten; /* stays so in a buffer or an allocation. All of a level, or none */
};

void level_snapshot_free(struct level_snapshot *contents);

/* What an OpenGL call that has succeeded gave room to, or NULL. */
const struct gl_storage *gl_call_allocated_storage(const struct gl_context *context,
                                                   const struct call *call);

/* Each of these changes the last call that gives room to a root, or adds calls after it. Their
 * payloads may borrow the contents. */

void upload_gl_buffer(struct call *call, struct level_snapshot *contents, struct rewrite *rewrite);
/* The context has seen the call. A level that is NULL stays as it is. */
void upload_gl_texture(const struct gl_context *context, const struct call *call,
                       struct level_snapshot *const levels[GL_MODEL_LEVELS],
                       struct rewrite *rewrite);
/* By way of a texture, which takes glCopyImageSubData. */
void upload_gl_renderbuffer(const struct gl_context *context, const struct call *call,
                            struct level_snapshot *contents, struct rewrite *rewrite);

/* For a call that takes a host pointer. `device` is any of the context's. */
void upload_cl_memory(const struct cl_model *model, struct call *call, uint64_t device,
                      struct level_snapshot *contents, struct rewrite *rewrite);
/* After any call, on whose thread the new calls are. */
void upload_cl_allocation(const struct call *call, const struct call *allocation, uint64_t device,
                          struct level_snapshot *contents, struct rewrite *rewrite);

/* For an object of OpenGL's that OpenCL has acquired: acquires it too. `contents` may be NULL. */
void upload_cl_acquired(const struct call *call, uint64_t device, uint64_t size,
                        const struct cl_image *image, struct level_snapshot *contents,
                        struct rewrite *rewrite);

/* A replay translates only the pointers to allocations that exist when it uploads them. */
bool snapshot_points_into(const struct level_snapshot *contents, const struct range_set *addresses);
