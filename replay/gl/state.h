/* What the OpenGL half of the replayer keeps. "Recorded" names and handles are those of the trace,
 * and "actual" ones those of this driver. */
#pragma once

#include <stdatomic.h>

#include "driver/gl/driver.h"
#include "proto/gl/roles.h"
#include "replay/backend.h"

struct gl_replay {
    struct replay *replay;
    EGLDisplay display;
    struct map syncs;    /* recorded handle -> EGLSync */
    struct context *all; /* each context that still exists, through `next` */
    bool relocated;      /* some program has other locations or indices than it had */
    bool has_mentioned_alignment;
};

/* Contexts that share objects. */
struct group {
    size_t references;
    struct map names[OBJECT_KIND_COUNT]; /* recorded -> actual, as a pointer */
    struct map relocations;              /* recorded program -> struct map; see programs.c */
};

/* The `user` of a struct lowered_context. */
struct context {
    struct gl_replay *owner;
    struct context *next;
    const struct lowered_context *lowered;
    EGLContext actual;
    struct group *group;
    struct map names[OBJECT_KIND_COUNT]; /* of the kinds that are not shared */

    /* Set when the context is first current. */
    struct gl_driver driver;
    struct arena arena;
    const Pb__GlNote *recorded_limits; /* may be NULL */

    bool misaligned; /* a buffer range has been bound at an offset that this driver refuses */
};

extern void *_Atomic replay_gl_addresses[FUNCTION_COUNT];
void *replay_gl_look_up(enum function_id id);

/* The driver's function, or NULL. An OpenGL function is never NULL. */
static inline void *replay_gl_find(enum function_id id)
{
    void *address = atomic_load_explicit(&replay_gl_addresses[id], memory_order_relaxed);
    return address ? address : replay_gl_look_up(id);
}

#define DRIVER(name) ((__typeof__(&name))replay_gl_find(FN_##name))

/* The call's note, which lasts as long as the arena. Empty if the call has no note. */
const Pb__GlNote *replay_gl_note(const struct call *call, struct arena *arena);

/* The model's state of the context in which the call runs, or NULL. */
static inline struct gl_context *replay_gl_state(const struct invocation *invocation)
{
    return gl_model_current(replay_model(invocation->replay)->gl, invocation->call->thread);
}

static inline bool replay_gl_succeeded(const struct invocation *invocation)
{
    return !invocation->skip && !invocation->error;
}

/* Discards the errors of the replayer's own calls, and returns whether there was one. */
static inline bool replay_gl_refused(void)
{
    return DRIVER(glGetError)() != GL_NO_ERROR;
}
