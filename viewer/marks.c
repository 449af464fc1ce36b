#include "viewer/marks.h"

#include "viewer/sources.h"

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
    source_array sources = {0};
    struct named code = sources_of_call(&sources, walk);
    const char *name = code.label ? code.label : walk->call->function->name;
    put_escaped(&marker->label, name, strlen(name));
    ARRAY_FREE(&sources);
}

void marker_follow(struct marker *marker, struct walk *walk)
{
    const struct call *call = walk->call;
    marker->kind = kind_of(walk);
    marker->label.count = marker->awaited.count = 0;
    if (kinds[call_id(call)] == MARK_SIGNAL && call->result && call->number)
        map_put(&marker->fences, call->result, word_to_pointer(call->number));
    if (call_id(call) == FN_glDeleteSync)
        map_remove(&marker->fences, call_arg(call, ARG_sync));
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
