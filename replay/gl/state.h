/* What the OpenGL half of the replayer keeps. "Recorded" names and handles are those of the trace,
 * and "actual" ones those of this driver. */
#pragma once

#include <stdatomic.h>

#include "driver/gl/driver.h"
#include "proto/gl/roles.h"
#include "replay/backend.h"
#include "replay/gl/policy.h"

struct gl_replay {
    struct replay *replay;
    EGLDisplay display;
    struct map contexts;       /* recorded handle -> struct context, unless it has been destroyed */
    struct map surfaces;       /* recorded handle -> struct surface */
    struct map syncs;          /* recorded handle -> EGLSync */
    struct map unrepeatable;   /* the id of a buffer's storage -> struct spans */
    struct context *all;       /* each context that still exists, through `next` */
    uint64_t latest_call;      /* the highest number that has entered */
    size_t mappings;           /* how many have a host region */
    bool relocated;            /* some program has other locations or indices than it had */
    bool has_mentioned_window; /* the remarks have been made */
    bool has_mentioned_alignment;
    bool has_mentioned_unrepeatable;
};

/* Contexts that share objects. */
struct group {
    size_t references;
    struct map names[OBJECT_KIND_COUNT]; /* recorded -> actual, as a pointer */
    struct map relocations;              /* recorded program -> struct map; see programs.c */
};

struct context {
    struct gl_replay *owner;
    struct context *next;
    size_t references;   /* one for its handle, and one while it is current */
    uint64_t made_after; /* the latest call to have entered when its own returned */
    EGLContext actual;
    EGLenum client_api;
    enum api window_system;
    uint64_t display; /* recorded */
    struct group *group;
    struct map names[OBJECT_KIND_COUNT]; /* of the kinds that are not shared */
    struct map query_targets;            /* recorded query -> GLenum, as a pointer */
    Pb__GlFormat format;                 /* for GLX drawables */
    uint64_t draw_surface;               /* recorded */
    uint64_t read_surface;
    bool reads_window;

    /* Set when the context is first current. */
    struct gl_driver driver;
    struct arena arena;
    const Pb__GlNote *recorded_limits; /* may be NULL */

    bool in_primitive; /* between glBegin and glEnd, where the driver must not be asked anything */
    bool hides_errors; /* a display list may begin a primitive, so the trace has no errors from here
                          on */
    bool misaligned;   /* a buffer range has been bound at an offset that this driver refuses */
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
