/* What orders the commands of one context: barriers, flushes, fences and waits. Each number here is
 * that of a call, and holds for the context's commands before it. */
#pragma once

#include "model/gl/step.h"

/* A place in a context's commands. */
struct gl_point {
    struct gl_timeline *timeline;
    uint64_t call;
    uint64_t client_barrier; /* the last GL_CLIENT_MAPPED_BUFFER_BARRIER_BIT before it */
};

typedef ARRAY(struct gl_point) gl_point_array;

struct gl_fence {
    struct call_mark call;
    gl_point_array points; /* its own, then those that its context had waited for */
};

/* With NVIDIA's bit for shader pointers. */
enum { GL_KNOWN_BARRIER_BITS = 0xffff };

/* The group owns a timeline, which so outlives its context. */
struct gl_timeline {
    struct gl_group *group;
    struct call_mark created;
    uint64_t barriers[GL_PATH_COUNT];        /* the last barrier that serves each path */
    uint64_t region_barriers[GL_PATH_COUNT]; /* the same for glMemoryBarrierByRegion */
    struct call_mark last_barrier;           /* of either kind */
    GLbitfield last_bits;
    uint64_t flushed;
    uint64_t completed; /* the host has seen glFinish return, or a fence signalled */
    struct call_mark completed_by;
    uint64_t drained;               /* the same, or it has been given a command's results */
    gl_point_array awaited;         /* by glWaitSync: at most one for each other context */
    struct observer_data *observed; /* may be NULL */
};

struct gl_timeline *gl_timeline_create(struct gl_group *group, const struct call *call);
/* The timeline's context is gone, which flushes its commands but need not wait for them. */
void gl_timeline_end(struct gl_timeline *timeline);
/* With the group's fences. */
void gl_timelines_free(struct gl_group *group);

static inline void gl_advance(uint64_t *number, uint64_t to)
{
    if (*number < to)
        *number = to;
}

/* The host has been given what the command `writer` wrote, so that command and all before it are
 * complete. Only an observer that keeps each byte's last writer can tell. Without one, the model
 * knows of less order, never of more. */
static inline void gl_timeline_results_read(struct gl_timeline *timeline, uint64_t writer)
{
    gl_advance(&timeline->drained, writer + 1);
}

/* Whether the host waits for the commands that wrote what this access reads. */
static inline bool gl_access_awaits_results(const struct gl_access *access)
{
    return access->flags & GL_ACCESS_WAITS &&
           (access->flags & (GL_ACCESS_READS | GL_ACCESS_WRITES)) != GL_ACCESS_WRITES;
}

/* The commands of `other` before this call are complete when the next command of `timeline` starts.
 */
uint64_t gl_timeline_follows(const struct gl_timeline *timeline, const struct gl_timeline *other);

/* A bit for each path that a glMemoryBarrier with these bits serves. */
uint64_t gl_barrier_paths(GLbitfield bits);
