#include "model/gl/timeline.h"

#include "model/gl/mappings.h"
#include "model/sharing/sharing.h"

enum {
    REGION_BITS = GL_ATOMIC_COUNTER_BARRIER_BIT | GL_FRAMEBUFFER_BARRIER_BIT |
                  GL_SHADER_IMAGE_ACCESS_BARRIER_BIT | GL_SHADER_STORAGE_BARRIER_BIT |
                  GL_TEXTURE_FETCH_BARRIER_BIT | GL_UNIFORM_BARRIER_BIT,
    /* No bit names these two commands, so any bit that a driver might use for them will do. */
    MIPMAP_BITS =
        GL_TEXTURE_UPDATE_BARRIER_BIT | GL_TEXTURE_FETCH_BARRIER_BIT | GL_FRAMEBUFFER_BARRIER_BIT,
    COPY_IMAGE_BITS = MIPMAP_BITS | GL_SHADER_IMAGE_ACCESS_BARRIER_BIT,
};

struct gl_timeline *gl_timeline_create(struct gl_group *group, const struct call *call)
{
    struct gl_timeline *timeline = memory_zeroed(sizeof *timeline);
    timeline->group = group;
    timeline->created = call_mark(call);
    ARRAY_PUSH(&group->timelines, timeline);
    return timeline;
}

void gl_timeline_end(struct gl_timeline *timeline)
{
    timeline->flushed = UINT64_MAX;
    ARRAY_FREE(&timeline->awaited);
}

static void fence_destroy(void *value)
{
    struct gl_fence *fence = value;
    if (fence)
        ARRAY_FREE(&fence->points);
    free(fence);
}

void gl_timelines_free(struct gl_group *group)
{
    map_free(&group->fences, fence_destroy);
    ARRAY_FOREACH (timeline, &group->timelines) {
        observer_data_destroy((*timeline)->observed);
        free(*timeline);
    }
    ARRAY_FREE(&group->timelines);
}

uint64_t gl_timeline_follows(const struct gl_timeline *timeline, const struct gl_timeline *other)
{
    uint64_t call = other->drained;
    ARRAY_FOREACH (point, &timeline->awaited) {
        if (point->timeline == other)
            gl_advance(&call, point->call);
    }
    return call;
}

/* Barriers */

uint64_t gl_barrier_paths(GLbitfield bits)
{
    return (bits & GL_KNOWN_BARRIER_BITS) |
           (bits & COPY_IMAGE_BITS ? 1U << GL_PATH_COPY_IMAGE : 0) |
           (bits & MIPMAP_BITS ? 1U << GL_PATH_MIPMAP : 0);
}

static void issue_barrier(const struct gl_step *step)
{
    const struct call *call = step->call;
    struct gl_timeline *timeline = step->context->timeline;
    bool by_region = call_id(call) == FN_glMemoryBarrierByRegion;
    GLbitfield allowed = by_region ? REGION_BITS : GL_KNOWN_BARRIER_BITS;
    GLbitfield bits = (GLbitfield)call->args[0];
    bool invalid =
        call->error == GL_INVALID_VALUE || (bits != GL_ALL_BARRIER_BITS && bits & ~allowed);
    if (invalid)
        NOTIFY(step->model, invalid_barrier, step, allowed);
    if (invalid || call->error || !bits)
        return;
    timeline->last_barrier = call_mark(call);
    timeline->last_bits = bits;
    uint64_t *barriers = by_region ? timeline->region_barriers : timeline->barriers;
    uint64_t paths = by_region ? bits & allowed : gl_barrier_paths(bits);
    NOTIFY(step->model, barrier, step, paths);
    while (paths)
        barriers[gl_take_bit(&paths)] = call->number;
}

/* Fences and waits */

static struct gl_point current_point(const struct gl_step *step)
{
    struct gl_timeline *timeline = step->context->timeline;
    return (struct gl_point){timeline, step->call->number, timeline->barriers[GL_PATH_CLIENT]};
}

static void complete(const struct gl_step *step, const struct gl_point *point)
{
    struct gl_timeline *timeline = point->timeline;
    if (point->call <= timeline->completed)
        return;
    gl_mappings_complete(step, point);
    timeline->completed = point->call;
    timeline->completed_by = call_mark(step->call);
    gl_advance(&timeline->drained, point->call);
    gl_advance(&timeline->flushed, point->call);
}

static void complete_all(const struct gl_step *step, const gl_point_array *points)
{
    ARRAY_FOREACH (point, points)
        complete(step, point);
}

/* On entry, because another thread's wait may end before this call returns. */
static void flush(const struct gl_step *step)
{
    if (step->context)
        gl_advance(&step->context->timeline->flushed, step->call->number);
}

static void finish(const struct gl_step *step)
{
    if (!step->context)
        return;
    struct gl_point point = current_point(step);
    complete(step, &point);
    complete_all(step, &point.timeline->awaited);
}

static void create_from_event(const struct gl_step *step)
{
    if (step->model->sharing)
        sharing_create_sync(step->model->sharing, step->call);
}

static void create_fence(const struct gl_step *step)
{
    create_from_event(step);
    if (!step->context || !step->call->result)
        return;
    struct gl_fence *fence = memory_zeroed(sizeof *fence);
    fence->call = call_mark(step->call);
    ARRAY_PUSH(&fence->points, current_point(step));
    ARRAY_FOREACH (point, &step->context->timeline->awaited)
        ARRAY_PUSH(&fence->points, *point);
    fence_destroy(map_put(&step->context->group->fences, step->call->result, fence));
}

/* The fences of the group that has the call's fence. An EGL fence may be used from anywhere. */
static struct map *fences_of(const struct gl_step *step)
{
    uint64_t handle = gl_arg(step, ARG_sync);
    if (step->context && map_get(&step->context->group->fences, handle))
        return &step->context->group->fences;
    if (step->call->function->api != API_EGL)
        return NULL;
    MAP_FOREACH (entry, &step->model->contexts) {
        struct gl_group *group = ((struct gl_context *)entry->value)->group;
        if (map_get(&group->fences, handle))
            return &group->fences;
    }
    return NULL;
}

static struct gl_fence *find_fence(const struct gl_step *step)
{
    struct map *fences = fences_of(step);
    return fences ? map_get(fences, gl_arg(step, ARG_sync)) : NULL;
}

static void delete_fence(const struct gl_step *step)
{
    struct map *fences = fences_of(step);
    if (fences)
        fence_destroy(map_remove(fences, gl_arg(step, ARG_sync)));
    if (step->model->sharing)
        sharing_delete_sync(step->model->sharing, step->call);
}

static void begin_wait(const struct gl_step *step)
{
    if (gl_arg(step, ARG_flags) & GL_SYNC_FLUSH_COMMANDS_BIT)
        flush(step);
    NOTIFY(step->model, wait_begins, step);
}

static void end_wait(const struct gl_step *step)
{
    NOTIFY(step->model, wait_ends, step);
}

static bool shows_signalled(const struct call *call)
{
    switch (call_id(call)) {
    case FN_glClientWaitSync:
        return call->result == GL_ALREADY_SIGNALED || call->result == GL_CONDITION_SATISFIED;
    case FN_eglClientWaitSync:
        return call->result == EGL_CONDITION_SATISFIED;
    case FN_glGetSynciv:
        return call_arg(call, ARG_pname) == GL_SYNC_STATUS &&
               elements_at(call_elements(call, ARG_values), 0) == GL_SIGNALED;
    default:
        return call_arg(call, ARG_attribute) == EGL_SYNC_STATUS &&
               elements_at(call_elements(call, ARG_value), 0) == EGL_SIGNALED;
    }
}

static void query_fence(const struct gl_step *step)
{
    const struct gl_fence *fence = find_fence(step);
    end_wait(step);
    if (fence && shows_signalled(step->call))
        complete_all(step, &fence->points);
    if (step->model->sharing && shows_signalled(step->call))
        sharing_complete_sync(step->model->sharing, step->call);
}

static void await_point(struct gl_timeline *timeline, const struct gl_point *point)
{
    if (point->timeline == timeline || point->timeline->group != timeline->group)
        return;
    for (size_t i = timeline->awaited.count; i-- > 0;) {
        const struct gl_point *known = &timeline->awaited.items[i];
        if (known->timeline == point->timeline && known->call >= point->call)
            return;
        if (known->timeline == point->timeline || known->call <= known->timeline->drained)
            ARRAY_REMOVE(&timeline->awaited, i);
    }
    ARRAY_PUSH(&timeline->awaited, *point);
}

static void await_fence(const struct gl_step *step)
{
    const struct gl_fence *fence = find_fence(step);
    end_wait(step);
    if (step->model->sharing)
        sharing_await_sync(step->model->sharing, step);
    if (!fence || !step->context)
        return;
    ARRAY_FOREACH (point, &fence->points)
        await_point(step->context->timeline, point);
}

/* A window's pixels have no storage in the model, but having them shows that the draws are done. */
static void read_window(const struct gl_step *step)
{
    const struct gl_context *context = step->context;
    if (context->read_framebuffer->object.name || gl_context_buffer(context, GL_PIXEL_PACK_BUFFER))
        return;
    flush(step);
    gl_advance(&context->timeline->drained, step->call->number);
}

const struct gl_handler gl_timeline_handlers[] = {
    {GL_ON_SUCCESS, read_window, {FN_glReadPixels, FN_glReadnPixels}},
    {GL_ON_ENTRY, begin_wait, {FN_glClientWaitSync, FN_glWaitSync, FN_eglClientWaitSync}},
    {GL_ON_FAILURE, end_wait, {FN_glClientWaitSync, FN_glWaitSync}},
    {GL_ON_SUCCESS, issue_barrier, {FN_glMemoryBarrier, FN_glMemoryBarrierByRegion}},
    {GL_ON_FAILURE, issue_barrier, {FN_glMemoryBarrier, FN_glMemoryBarrierByRegion}},
    {GL_ON_ENTRY,
     flush,
     {FN_glFlush, FN_glFinish, FN_eglWaitClient, FN_eglWaitGL, FN_glXWaitGL, FN_eglSwapBuffers,
      FN_eglSwapBuffersWithDamageKHR, FN_glXSwapBuffers, FN_glXSwapBuffersMscOML, FN_eglMakeCurrent,
      FN_eglReleaseThread, FN_glXMakeCurrent, FN_glXMakeContextCurrent}},
    {GL_ON_SUCCESS, finish, {FN_glFinish, FN_eglWaitClient, FN_eglWaitGL, FN_glXWaitGL}},
    {GL_ON_SUCCESS, create_fence, {FN_glFenceSync, FN_eglCreateSync, FN_eglCreateSyncKHR}},
    {GL_ON_SUCCESS, create_from_event, {FN_glCreateSyncFromCLeventARB}},
    {GL_ON_ENTRY, delete_fence, {FN_glDeleteSync, FN_eglDestroySync}},
    {GL_ON_SUCCESS,
     query_fence,
     {FN_glClientWaitSync, FN_glGetSynciv, FN_eglClientWaitSync, FN_eglGetSyncAttrib,
      FN_eglGetSyncAttribKHR}},
    {GL_ON_SUCCESS, await_fence, {FN_glWaitSync, FN_eglWaitSync}},
    {0},
};
