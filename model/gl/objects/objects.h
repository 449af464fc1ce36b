/* The lifetimes and names of objects. */
#pragma once

#include "model/gl/step.h"

/* These take a pointer to any struct that starts with a gl_object, or NULL. */
void gl_object_destroy(void *object);

// NOLINTNEXTLINE(misc-no-recursion): no kind holds its own, so the depth is at most three
static inline void gl_release(void *object)
{
    if (object && --((struct gl_object *)object)->references == 0)
        gl_object_destroy(object);
}

static inline void *gl_retain(void *object)
{
    if (object)
        ((struct gl_object *)object)->references++;
    return object;
}

/* Makes the pointer at `slot` hold a reference to `object` in place of its present object. */
#define GL_ASSIGN(slot, object)      \
    do {                             \
        void *replaced = *(slot);    \
        *(slot) = gl_retain(object); \
        gl_release(replaced);        \
    } while (0)

/* A new object with one reference, which no name holds. */
void *gl_object_create(const struct gl_step *step, enum gl_kind kind, uint32_t name);

/* A new object in place of any with this name. NULL for the name 0. */
void *gl_obtain_new(const struct gl_step *step, enum gl_kind kind, uint64_t name);

static inline struct map *gl_names_of(struct gl_context *context, enum gl_kind kind)
{
    return kind < GL_KIND_SHARED_COUNT ? &context->group->objects[kind]
                                       : &context->objects[kind - GL_KIND_SHARED_COUNT];
}

/* The object with this name, made now if it is new, as binding does. Name 0 gives the default
 * object of a kind that has a default, and otherwise NULL. */
static inline void *gl_obtain(const struct gl_step *step, enum gl_kind kind, uint64_t name)
{
    void *object = map_get(gl_names_of(step->context, kind), (uint32_t)name);
    return object ? object : gl_obtain_new(step, kind, name);
}

/* The same, for an object that the call binds. */
static inline void *gl_obtain_to_bind(const struct gl_step *step, enum gl_kind kind, uint64_t name)
{
    struct gl_object *object = gl_obtain(step, kind, name);
    if (object)
        object->bound_at[step->context->binder] = step->call->number;
    return object;
}

/* For a function with FUNCTION_INITIALISES. It does so even if it then fails, so this may come
 * before its entry. */
void gl_initialise_named(const struct gl_step *step);

/* Releases each object of a map of names, and empties it. */
void gl_names_free(struct map *names);

void gl_storage_release(struct gl_storage *storage);

const char *gl_kind_name(enum gl_kind kind);

/* Where a target's binding is, or NULL for an unknown target. */
struct gl_buffer **gl_buffer_slot(struct gl_context *context, GLenum target);

/* Drop the context's bindings of an object, or of every object if it is NULL. */
void gl_unbind_buffer(struct gl_context *context, const struct gl_buffer *buffer);
void gl_unbind_texture(struct gl_context *context, const struct gl_texture *texture);

/* Drop what a container holds of an object, or of every object if it is NULL. */
void gl_vertex_array_drop(struct gl_vertex_array *array, const struct gl_buffer *buffer);
void gl_ranges_drop(struct gl_buffer_range *ranges, size_t count, const struct gl_buffer *buffer);
void gl_images_drop(struct gl_image *images, size_t count, const struct gl_texture *texture);

/* Empties the pointer at `slot` if it is `object`, or if that is NULL. */
#define GL_DROP(slot, object)                   \
    do {                                        \
        if (!(object) || *(slot) == (object)) { \
            gl_release(*(slot));                \
            *(slot) = NULL;                     \
        }                                       \
    } while (0)

/* Disables each array, and gives it its first format. Buffers and divisors stay. */
void gl_vertex_array_reset(struct gl_vertex_array *array);

void gl_client_state_release(struct gl_client_state *state);
