/* Objects that OpenCL shares with OpenGL. */
#include <CL/cl.h>

#include "generated/cl.pb-c.h"
#include "model/sharing/sharing.h"
#include "shim/cl/hooks.h"
#include "shim/gl/mappings.h"
#include "shim/gl/shadows.h"

static const void *ask(struct frame *frame, enum function_id id, uint64_t object, cl_uint name)
{
    return cl_ask(frame, id, (uint64_t[]){object, name}, NULL);
}

static uint64_t ask_number(struct frame *frame, enum function_id id, cl_uint name)
{
    return *(const uint64_t *)ask(frame, id, frame->call.result, name);
}

static bool has_gl_event(struct frame *frame)
{
    const uint64_t *device =
        ask(frame, FN_clGetContextInfo, call_arg(&frame->call, ARG_context), CL_CONTEXT_DEVICES);
    if (!*device)
        return false;
    const uint64_t *platform = ask(frame, FN_clGetDeviceInfo, *device, CL_DEVICE_PLATFORM);
    return strstr(ask(frame, FN_clGetDeviceInfo, *device, CL_DEVICE_EXTENSIONS),
                  "cl_khr_gl_event") ||
           strstr(ask(frame, FN_clGetPlatformInfo, *platform, CL_PLATFORM_EXTENSIONS),
                  "cl_khr_gl_event");
}

void cl_attach_shared_object(struct frame *frame)
{
    Pb__ClSharedObject object = PB__CL_SHARED_OBJECT__INIT;
    object.synchronises_implicitly = has_gl_event(frame);
    if (call_id(&frame->call) == FN_clCreateFromGLBuffer) {
        object.size = ask_number(frame, FN_clGetMemObjectInfo, CL_MEM_SIZE);
    } else {
        const cl_image_format *format =
            ask(frame, FN_clGetImageInfo, frame->call.result, CL_IMAGE_FORMAT);
        object.type = (uint32_t)ask_number(frame, FN_clGetMemObjectInfo, CL_MEM_TYPE);
        object.channel_order = format->image_channel_order;
        object.channel_type = format->image_channel_data_type;
        object.width = ask_number(frame, FN_clGetImageInfo, CL_IMAGE_WIDTH);
        object.height = ask_number(frame, FN_clGetImageInfo, CL_IMAGE_HEIGHT);
        object.depth = ask_number(frame, FN_clGetImageInfo, CL_IMAGE_DEPTH);
        object.array_size = ask_number(frame, FN_clGetImageInfo, CL_IMAGE_ARRAY_SIZE);
    }
    Pb__ClNote note = PB__CL_NOTE__INIT;
    note.shared_object = &object;
    frame_attach_note(frame, &note.base);
}

void cl_sharing_enter(struct frame *frame, struct cl_model *model)
{
    const struct call *call = &frame->call;
    if (call->function->flags & FUNCTION_QUERY)
        return;
    shadows_before_unsupported(call->function, call->thread);
    if (!mappings_live || call_id(call) != FN_clEnqueueAcquireGLObjects)
        return;
    struct cl_accesses accesses = cl_model_accesses(model, call);
    for (size_t i = 0; i < accesses.count; i++) {
        const struct cl_memory *memory = accesses.items[i].memory;
        struct gl_access access;
        if (share_reach(memory->storage->share, &access))
            mappings_acquire(frame, &access, !(memory->flags & CL_MEM_READ_ONLY));
    }
}

void cl_sharing_leave(struct frame *frame, struct cl_model *model)
{
    const struct call *call = &frame->call;
    if (call->error || function_result(call->function)->object != OBJECT_cl_mem)
        return;
    const struct cl_memory *memory = cl_model_made_memory(model, call);
    const char *obstacle =
        memory ? memory->storage->share->obstacle : "an object that the driver does not describe";
    if (!obstacle)
        return;
    char *reason = memory_printf("shares %s, so a replay cannot repeat it", obstacle);
    recorder_gap(call->function->name, reason);
    free(reason);
}
