/* Order between the two APIs. An OpenGL context is one more chain of OpenCL's order, on which a
 * fence has the position of its call. So an event that was made from a fence is like any other. */
#include "model/sharing/sharing.h"

static struct cl_stamp stamp_of(struct sharing *sharing, const struct gl_point *point)
{
    uint64_t key = sharing_context_key(point->timeline);
    struct cl_chain *chain = map_get(&sharing->chains, key);
    if (!chain) {
        map_put(&sharing->chains, key, chain = memory_zeroed(sizeof *chain));
        TAILQ_INIT(&chain->transfers);
        chain->flushed = UINT64_MAX;
    }
    return (struct cl_stamp){chain, chain, point->call};
}

void sharing_create_event(struct sharing *sharing, const struct call *call)
{
    const struct gl_context *context =
        sharing_find_context(sharing, cl_call_share_group(sharing->cl, call));
    const struct gl_fence *fence =
        context ? map_get(&context->group->fences, call_arg(call, ARG_sync)) : NULL;
    if (!fence || !call->result)
        return;
    struct cl_event *event =
        cl_object_create(sharing->cl, call, OBJECT_cl_event, call->result, sizeof *event);
    event->stamp = stamp_of(sharing, fence->points.items);
    for (size_t i = 1; i < fence->points.count; i++)
        ARRAY_PUSH(&event->ancestors, stamp_of(sharing, &fence->points.items[i]));
}

void sharing_follow_cl_wait(struct sharing *sharing)
{
    if (!sharing->chains.count)
        return;
    MAP_FOREACH (entry, &sharing->gl->contexts) {
        struct gl_timeline *timeline = ((struct gl_context *)entry->value)->timeline;
        const struct cl_chain *chain = map_get(&sharing->chains, sharing_context_key(timeline));
        if (chain)
            gl_advance(&timeline->drained, chain->known);
    }
}

/* NULL unless that context is in the same share group. */
static const struct gl_timeline *find_sibling(const struct gl_timeline *timeline, uint64_t context)
{
    if (sharing_context_key(timeline) == context)
        return timeline;
    ARRAY_FOREACH (sibling, &timeline->group->timelines) {
        if (sharing_context_key(*sibling) == context)
            return *sibling;
    }
    return NULL;
}

/* Whether the next command of `later` comes after a call in `earlier`. Either may be NULL. */
static bool comes_after(const struct gl_timeline *later, const struct gl_timeline *earlier,
                        uint64_t call)
{
    return later && earlier && (later == earlier || gl_timeline_follows(later, earlier) > call);
}

uint64_t share_implicit_context(const struct share *share, uint32_t thread)
{
    const struct gl_context *context = gl_model_current(share->sharing->gl, thread);
    return context && share->synchronises_implicitly ? sharing_context_key(context->timeline) : 0;
}

bool sharing_follows_gl(const struct sharing *sharing, uint64_t implicit_context,
                        const struct gl_timeline *timeline, uint64_t call)
{
    struct cl_chain *chain = map_get(&sharing->chains, sharing_context_key(timeline));
    return call < timeline->drained ||
           (chain && cl_order_covers(&sharing->cl->order, (struct cl_stamp){chain, chain, call})) ||
           comes_after(find_sibling(timeline, implicit_context), timeline, call);
}

bool share_precedes_gl(const struct share *share, const struct gl_timeline *timeline)
{
    if (cl_stamp_is_known(share->stamp) ||
        comes_after(timeline, find_sibling(timeline, share->implicit_context),
                    share->handover.number))
        return true;
    ARRAY_FOREACH (follower, &share->followers) {
        if (comes_after(timeline, find_sibling(timeline, follower->context), follower->since))
            return true;
    }
    return false;
}

void sharing_follow_access(const struct gl_step *step, const struct gl_access *access)
{
    const struct gl_timeline *timeline = step->context->timeline;
    SHARE_FOREACH (share, step->model->sharing, access->storage) {
        if (!share->is_acquired && !share->followers.count &&
            share->implicit_context == sharing_context_key(timeline))
            ARRAY_PUSH(&share->followers,
                       (struct share_follower){share->implicit_context, step->call->number});
    }
}

void sharing_join_releases(struct sharing *sharing)
{
    const struct cl_command *acquire = &sharing->cl->command;
    ARRAY_FOREACH (access, &acquire->accesses) {
        const struct share *share = access->memory->storage->share;
        const struct gl_context *member = share_context(share);
        uint64_t implicit_context = share_implicit_context(share, acquire->thread);
        ARRAY_FOREACH (follower, &share->followers) {
            const struct gl_timeline *timeline =
                member ? find_sibling(member->timeline, follower->context) : NULL;
            if (timeline &&
                sharing_follows_gl(sharing, implicit_context, timeline, follower->since))
                cl_order_add_clock(&sharing->cl->order, &share->clock);
        }
    }
}

/* Sync objects that were made from events */

static void clock_destroy(void *clock)
{
    if (clock)
        ARRAY_FREE((cl_clock *)clock);
    free(clock);
}

static uint64_t event_of(const struct call *call)
{
    struct elements list = call_elements(call, ARG_attrib_list);
    for (size_t i = 0; i < list.count; i += 2) {
        if (elements_at(list, i) == EGL_CL_EVENT_HANDLE)
            return elements_at(list, i + 1);
    }
    return call_arg(call, ARG_event);
}

void sharing_create_sync(struct sharing *sharing, const struct call *call)
{
    uint64_t handle = event_of(call);
    const struct cl_event *event = cl_object_find(sharing->cl, OBJECT_cl_event, handle);
    clock_destroy(map_remove(&sharing->syncs, call->result));
    if (handle && !event)
        cl_note_unknown_order(sharing->cl, call_mark(call));
    if (!event || !call->result)
        return;
    cl_clock *clock = memory_zeroed(sizeof *clock);
    ARRAY_PUSH(clock, event->stamp);
    ARRAY_FOREACH (stamp, &event->ancestors)
        ARRAY_PUSH(clock, *stamp);
    map_put(&sharing->syncs, call->result, clock);
}

void sharing_delete_sync(struct sharing *sharing, const struct call *call)
{
    clock_destroy(map_remove(&sharing->syncs, call_arg(call, ARG_sync)));
}

static bool clock_covers(const cl_clock *clock, struct cl_stamp stamp)
{
    ARRAY_FOREACH (entry, clock) {
        if ((entry->chain == stamp.chain || entry->chain == stamp.queue) &&
            entry->position >= stamp.position)
            return true;
    }
    return false;
}

void sharing_await_sync(struct sharing *sharing, const struct gl_step *step)
{
    const cl_clock *clock = map_get(&sharing->syncs, gl_arg(step, ARG_sync));
    if (!clock || !step->context)
        return;
    const struct gl_timeline *timeline = step->context->timeline;
    struct share_follower follower = {sharing_context_key(timeline), step->call->number};
    MAP_FOREACH (entry, &sharing->shares) {
        for (struct share *share = entry->value; share; share = share->next) {
            if (share->handover.number && !share->is_acquired &&
                clock_covers(clock, share->stamp) && !share_precedes_gl(share, timeline))
                ARRAY_PUSH(&share->followers, follower);
        }
    }
}

/* Transfers stay pending, since only a call of OpenCL can carry their results. */
void sharing_complete_sync(struct sharing *sharing, const struct call *call)
{
    const cl_clock *clock = map_get(&sharing->syncs, call_arg(call, ARG_sync));
    if (!clock)
        return;
    ARRAY_FOREACH (stamp, clock) {
        if (stamp->chain->is_unset)
            continue;
        gl_advance(&stamp->chain->known, stamp->position);
        gl_advance(&stamp->chain->waited, stamp->position);
    }
    sharing_follow_cl_wait(sharing);
}

void sharing_order_free(struct sharing *sharing)
{
    map_free(&sharing->chains, free);
    map_free(&sharing->syncs, clock_destroy);
}
