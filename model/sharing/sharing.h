/* Storage that OpenGL and OpenCL share (cl_khr_gl_sharing), and the order between the two APIs.
 *
 * Only one API at a time may use such storage, so each half of the model keeps the contents under
 * its own name. An acquire moves them to OpenCL and a release moves them back, as a driver may.
 * The OpenCL model makes a `struct sharing` with the first context that shares, and owns it. */
#pragma once

#include "model/access.h"
#include "model/cl/state.h"
#include "model/gl/timeline.h"

/* The commands of an OpenGL context from some call on. */
struct share_follower {
    uint64_t context; /* see sharing_context_key() */
    uint64_t since;
};

/* The link from an OpenCL memory object to its OpenGL object. It lasts as long as the former, and
 * holds no pointer to the latter, which may go first. */
struct share {
    struct sharing *sharing;
    struct cl_memory *memory;
    const char *obstacle; /* why the model cannot follow the OpenGL side, or NULL */
    uint64_t group;       /* the ids of the share group and the storage */
    uint64_t storage;
    enum gl_kind kind;
    uint32_t name;
    GLenum target; /* as the program gave it; GL_RENDERBUFFER; or zero for a buffer */
    uint32_t level;
    char label[48];               /* for the OpenCL object, which can have none of its own */
    bool synchronises_implicitly; /* with the calling thread's context, by cl_khr_gl_event */

    bool is_acquired;
    bool is_written;           /* OpenCL may have changed it since it last changed hands */
    struct call_mark handover; /* the last acquire or release, or zero */
    struct cl_stamp stamp;     /* of that command */
    cl_clock clock;            /* that command, and what it comes after */
    uint64_t implicit_context; /* what that command synchronised with, or zero */
    /* Of a release: by glWaitSync, or by the first use in a context that it holds back. */
    ARRAY(struct share_follower) followers;

    struct observer_data *observed; /* may be NULL */
    struct share *next;             /* on the same OpenGL storage */
};

struct sharing {
    struct gl_model *gl;
    struct cl_model *cl;
    struct map groups; /* the id of a share group, by the handle of an OpenCL context */
    struct map shares; /* the first on each OpenGL storage, by its id */
    struct map chains; /* a struct cl_chain for the fences of a context, by its key */
    struct map syncs;  /* the cl_clock of a sync object that was made from an event, by handle */
};

static inline bool cl_role_hands_over(enum cl_role role)
{
    return role == CL_ROLE_ACQUIRE || role == CL_ROLE_RELEASE;
}

#define SHARE_FOREACH(item, sharing, storage) \
    for (struct share *item = map_get(&(sharing)->shares, (storage)->id); item; item = item->next)

/* shares.c */

/* The EGLContext or GLXContext in the properties of a call that makes an OpenCL context, or 0. */
uint64_t cl_call_gl_context(const struct call *call);
/* The id of the share group whose objects a call of OpenCL names, or 0. */
uint64_t cl_call_share_group(const struct cl_model *model, const struct call *call);

/* After a call that made an OpenCL context. */
void sharing_follow_context(struct cl_model *model, const struct call *call);
/* Accepts NULL. */
void sharing_destroy(struct sharing *sharing);

/* For a clCreateFromGL*: fills in the shape that the driver gave the object. */
bool share_describe(const struct call *call, struct cl_memory *memory);
void share_create(struct cl_model *model, const struct call *call, struct cl_memory *memory);
/* Accepts NULL. */
void share_destroy(struct share *share);

/* The oldest context of a share group, or NULL if none is left. */
struct gl_context *sharing_find_context(const struct sharing *sharing, uint64_t group);

static inline struct gl_context *share_context(const struct share *share)
{
    return sharing_find_context(share->sharing, share->group);
}

/* The OpenGL side, as an access without flags. False if that is not followed, or if the object has
 * since been deleted or given another shape. */
bool share_reach(const struct share *share, struct gl_access *access);
/* The pixel format and type in which OpenGL transfers the bytes of an OpenCL image, with its size.
 * Both are zero if there are none. */
struct image gl_image_of_cl(const struct cl_image *image);

/* contents.c */

/* Whether an acquire or a release that comes next moves the contents. */
static inline bool share_moves(const struct share *share, enum cl_role role)
{
    return role == CL_ROLE_ACQUIRE ? !share->is_acquired : share->is_written;
}

/* Adds what an acquire or a release does to one of its objects: a read of one name, then a write of
 * the other. Where the OpenGL side cannot be reached, it adds only OpenCL's access. */
void share_add_accesses(access_array *accesses, const struct cl_access *access, enum cl_role role);
/* Lets the OpenCL model's command take effect. */
void sharing_submit(struct sharing *sharing, struct cl_stamp stamp);

/* order.c */

/* Unlike a pointer, it stays unique when the context is gone. */
static inline uint64_t sharing_context_key(const struct gl_timeline *timeline)
{
    return timeline->created.number;
}

/* The key of the context that an acquire or release in this thread synchronises with, or zero. */
uint64_t share_implicit_context(const struct share *share, uint32_t thread);
/* Whether a command of OpenGL is complete before OpenCL's working clock, or before an acquire that
 * synchronised with `implicit_context`. */
bool sharing_follows_gl(const struct sharing *sharing, uint64_t implicit_context,
                        const struct gl_timeline *timeline, uint64_t call);
/* Whether the share's release is complete before the context's next command. */
bool share_precedes_gl(const struct share *share, const struct gl_timeline *timeline);

/* After a command of OpenGL has accessed a storage. */
void sharing_follow_access(const struct gl_step *step, const struct gl_access *access);
/* Adds to an acquire's working clock the releases that it comes after by way of OpenGL. */
void sharing_join_releases(struct sharing *sharing);

/* After a clCreateEventFromGLsyncKHR. */
void sharing_create_event(struct sharing *sharing, const struct call *call);
/* The host has seen OpenCL's working clock complete. */
void sharing_follow_cl_wait(struct sharing *sharing);

/* These follow OpenGL's calls on sync objects, and ignore those that no event stands behind. */
void sharing_create_sync(struct sharing *sharing, const struct call *call);
void sharing_delete_sync(struct sharing *sharing, const struct call *call);
void sharing_await_sync(struct sharing *sharing, const struct gl_step *step);
void sharing_complete_sync(struct sharing *sharing, const struct call *call);
void sharing_order_free(struct sharing *sharing);
