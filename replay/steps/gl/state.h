/* The parts of the lowering of OpenGL, EGL and GLX. Those for an entry come after
 * lower_by_descriptor(), and change `own`. */
#pragma once

#include "proto/gl/roles.h"
#include "replay/steps/state.h"

struct recorded_context {
    struct lowered_context lowered;
    size_t references;   /* one for its handle, and one while it is current */
    uint64_t made_after; /* the latest call to have entered when its own returned */
    enum api window_system;
    uint64_t display;
    Pb__GlFormat format; /* for GLX drawables */
    uint64_t draw_surface;
    uint64_t read_surface;
    bool reads_window;
    struct recorded_context *spare; /* see lower_gl_borrow_context(); may be NULL */
    struct map query_targets;       /* a GLenum by each query's name */
};

struct gl_lowering {
    struct map contexts;     /* by handle, unless they have been destroyed */
    struct map surfaces;     /* by handle: see window_system.c */
    struct map fences;       /* EGL's that have been made */
    struct map unrepeatable; /* a struct range_set by the id of a buffer's storage */
    uint64_t latest_call;    /* the highest number that has entered */
    size_t mappings;         /* how many have a host region */
    bool has_mentioned_window;
    bool has_mentioned_unrepeatable;
    bool has_mentioned_unsupported;
    struct {
        struct recorded_context *context;
        bool binds_opengl; /* by eglBindAPI, in place of OpenGL ES */
    } threads[MAX_THREADS];
};

/* Both may be NULL, but not in a part that is called for an entry. */

static inline struct recorded_context *lowering_gl_context(const struct call_lowering *lowering)
{
    return lowering->state->gl->threads[lowering->call->thread].context;
}

static inline struct gl_context *lowering_gl_state(const struct call_lowering *lowering)
{
    return gl_model_current(lowering->state->model->gl, lowering->call->thread);
}

/* Empty if the call has no note. */
const Pb__GlNote *lower_gl_note(struct call_lowering *lowering);

/* Passes the recorded pointer as an offset in the buffer that `binding` names. */
void lower_gl_offset(struct call_lowering *lowering, enum arg_key key, GLenum binding);

/* Whether a wait for a fence of OpenGL or EGL, or a query of its status, found it signalled. */
bool gl_call_saw_signal(const struct call *call);

/* buffers.c */
void lower_gl_buffer_read(struct call_lowering *lowering);
void lower_gl_map(struct call_lowering *lowering);
void lower_gl_map_return(struct call_lowering *lowering);
/* These three are needed only while something is mapped. */
void lower_gl_ending_mappings(struct call_lowering *lowering);
void lower_gl_share_mappings(struct call_lowering *lowering);
void lower_gl_completed_mappings(struct call_lowering *lowering);
/* What the call writes to buffers differs from run to run. */
void lower_gl_unrepeatable_writes(struct call_lowering *lowering);
void lower_gl_mention_unrepeatable(struct call_lowering *lowering);

/* transfers.c: pixels, and the results of queries. */
void lower_gl_pixels(struct call_lowering *lowering);
void lower_gl_query(struct call_lowering *lowering);
void lower_gl_query_return(struct call_lowering *lowering);

/* draws.c */
void lower_gl_draw(struct call_lowering *lowering);

/* fill.c: storage that the program made without contents. */
void lower_gl_fill_buffer(struct call_lowering *lowering);
void lower_gl_fill_pixels(struct call_lowering *lowering, const struct gl_transfer *transfer);
/* After a call with an `internalformat` has succeeded. */
void lower_gl_fill_images(struct call_lowering *lowering);

/* subroutines.c */
void lower_gl_subroutines(struct call_lowering *lowering);

/* window_system.c: does what a call to EGL or GLX did, once it has returned. */
void lower_gl_window_call(struct call_lowering *lowering);
/* Makes a context current that shares with the model's, and that the program knows nothing of. It
 * stays so until the second function. */
void lower_gl_borrow_context(struct call_lowering *lowering, const struct gl_context *member);
void lower_gl_restore_context(struct call_lowering *lowering);
void gl_lowering_free_window_system(struct gl_lowering *gl);
