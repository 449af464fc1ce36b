#include "viewer/marks.h"

#include "viewer/contents/sources.h"

static const uint8_t kinds[FUNCTION_COUNT + 1] = {
    [FN_clEnqueueNDRangeKernel] = MARK_WORK,
    [FN_clEnqueueTask] = MARK_WORK,
    [FN_glMemoryBarrier] = MARK_BARRIER,
    [FN_glMemoryBarrierByRegion] = MARK_BARRIER,
    [FN_glTextureBarrier] = MARK_BARRIER,
    [FN_glWaitSync] = MARK_BARRIER,
    [FN_eglWaitSync] = MARK_BARRIER,
    [FN_clEnqueueBarrier] = MARK_BARRIER,
    [FN_clEnqueueBarrierWithWaitList] = MARK_BARRIER,
    [FN_clEnqueueWaitForEvents] = MARK_BARRIER,
    [FN_glFinish] = MARK_WAIT,
    [FN_glClientWaitSync] = MARK_WAIT,
    [FN_eglClientWaitSync] = MARK_WAIT,
    [FN_eglWaitClient] = MARK_WAIT,
    [FN_eglWaitGL] = MARK_WAIT,
    [FN_glXWaitGL] = MARK_WAIT,
    [FN_clFinish] = MARK_WAIT,
    [FN_clWaitForEvents] = MARK_WAIT,
    [FN_glFenceSync] = MARK_SIGNAL,
    [FN_eglCreateSync] = MARK_SIGNAL,
    [FN_glFlush] = MARK_SIGNAL,
    [FN_eglSwapBuffers] = MARK_SIGNAL,
    [FN_glXSwapBuffers] = MARK_SIGNAL,
    [FN_clFlush] = MARK_SIGNAL,
    [FN_clEnqueueMarker] = MARK_SIGNAL,
    [FN_clEnqueueMarkerWithWaitList] = MARK_SIGNAL,
    [FN_clCreateUserEvent] = MARK_SIGNAL,
    [FN_clSetUserEventStatus] = MARK_SIGNAL,
};

static enum mark_kind kind_of(const struct walk *walk)
{
    const struct call *call = walk->call;
    if (!(call->phase & CALL_ENTERS) || !call_is_numbered(call))
        return MARK_NONE;
    if (kinds[call_id(call)])
        return kinds[call_id(call)];
    if (call->function->flags & FUNCTION_WORK)
        return call->function->api == API_CL ? MARK_TRANSFER : MARK_WORK;
    return walk->step->accesses.count || call_uploads(call) ? MARK_TRANSFER : MARK_NONE;
}

static void put_label(struct marker *marker, struct walk *walk)
{
    struct named code = sources_of_call(NULL, walk);
    const char *name = code.label ? code.label : walk->call->function->name;
    put_escaped(&marker->label, name, strlen(name));
}

static bool makes_fence(const struct call *call)
{
    return call_id(call) == FN_glFenceSync || call_id(call) == FN_eglCreateSync;
}

static bool makes_event(const struct call *call)
{
    int arg = function_param_index(call->function, ARG_event);
    return call_id(call) == FN_clCreateUserEvent ||
           (arg >= 0 && call->function->params[arg].passing != PASS_VALUE && call->args[arg]);
}

/* Returns the call whose event or fence is gone, or 0. */
static uint64_t follow_signals(struct marker *marker, const struct walk *walk)
{
    const struct call *call = walk->call;
    if (makes_fence(call) && call->result && call->number)
        return word_from_pointer(
            map_put(&marker->fences, call->result, word_to_pointer(call->number)));
    if (call_id(call) == FN_glDeleteSync || call_id(call) == FN_eglDestroySync)
        return word_from_pointer(map_remove(&marker->fences, call_arg(call, ARG_sync)));
    if (call_id(call) != FN_clReleaseEvent || !(call->phase & CALL_ENTERS))
        return 0;
    const struct named *event = named_find(&walk->names, OBJECT_cl_event, call->args[0]);
    const struct cl_model *model = inventory_model(walk->inventory)->cl;
    return event && !cl_model_object(model, event->word) ? event->created : 0;
}

void marker_follow(struct marker *marker, struct walk *walk)
{
    const struct call *call = walk->call;
    marker->kind = kind_of(walk);
    marker->label.count = marker->awaited.count = 0;
    marker->expired = follow_signals(marker, walk);
    marker->may_be_awaited = marker->kind && (makes_fence(call) || makes_event(call));
    if (!marker->kind)
        return;
    put_label(marker, walk);
    void *fence =
        call_has(call, ARG_sync) ? map_get(&marker->fences, call_arg(call, ARG_sync)) : NULL;
    if (fence)
        ARRAY_PUSH(&marker->awaited, word_from_pointer(fence));
    ARRAY_FOREACH (object, &walk->names) {
        if (object->kind == OBJECT_cl_event && object->created < call->number)
            ARRAY_PUSH(&marker->awaited, object->created);
    }
}

void marker_free(struct marker *marker)
{
    ARRAY_FREE(&marker->label);
    ARRAY_FREE(&marker->awaited);
    map_free(&marker->fences, NULL);
}
