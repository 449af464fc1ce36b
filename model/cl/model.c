/* Hands each call to the part of the model that follows it. */
#include "model/cl/model.h"

#include "model/cl/state.h"
#include "model/sharing/sharing.h"

struct cl_model *cl_model_create(void)
{
    struct cl_model *model = memory_zeroed(sizeof *model);
    cl_order_init(&model->order);
    return model;
}

void cl_model_observe(struct cl_model *model, const struct cl_observer *observer)
{
    model->observer = *observer;
}

void cl_model_destroy(struct cl_model *model)
{
    if (!model)
        return;
    NOTIFY(model, destroy, model);
    model->observer = (struct cl_observer){0};
    cl_objects_free(model);
    ARRAY_FOREACH (thread, &model->threads)
        ARRAY_FREE(&thread->link_inputs);
    cl_waits_free(model);
    cl_order_free(&model->order);
    sharing_destroy(model->sharing);
    map_free(&model->shared, NULL);
    ARRAY_FREE(&model->command.waits);
    ARRAY_FREE(&model->command.accesses);
    ARRAY_FREE(&model->completions);
    ARRAY_FREE(&model->ended);
    free(model);
}

static struct cl_object *first_argument(const struct cl_model *model, const struct call *call)
{
    return cl_object_find(model, call->function->params[0].object, call->args[0]);
}

static void flush(struct cl_model *model, const struct call *call)
{
    struct cl_queue *queue = cl_model_queue(model, call->args[0]);
    if (queue)
        cl_timeline_flush(&queue->timeline, call->number);
}

static void retain(struct cl_model *model, const struct call *call)
{
    struct cl_object *object = first_argument(model, call);
    if (object)
        object->references++;
}

static void release(struct cl_model *model, const struct call *call)
{
    struct cl_object *object = first_argument(model, call);
    if (!object)
        return;
    if (cl_order_holds_any(&model->order) && object->references == 1)
        NOTIFY(model, released_while_held, model, call, object);
    model->last_release = call_mark(call);
    cl_object_release(model, object);
}

void cl_note_unknown_order(struct cl_model *model, struct call_mark call)
{
    if (!model->has_unknown_order)
        NOTIFY(model, order_unknown, model, call);
    model->has_unknown_order = true;
}

/* An extension's command, of which only the argument words are known. */
static void note_unsupported(struct cl_model *model, const struct call *call)
{
    if (!call_has(call, ARG_event_wait_list))
        return;
    model->has_unknown_effects = true;
    /* Other commands may bring order of their own, as semaphores do. */
    enum function_id id = call->function->id;
    bool is_plain = id == FN_clEnqueueNativeKernel || id == FN_clEnqueueAcquireGLObjects ||
                    id == FN_clEnqueueReleaseGLObjects;
    if (!is_plain || call_arg(call, ARG_event_wait_list))
        cl_note_unknown_order(model, call_mark(call));
}

/* Whatever lets another thread go on, or lets a handle be reused, takes effect at the entry: that
 * thread's call may return before this call does. */
static void dispatch_entry(struct cl_model *model, const struct call *call)
{
    switch (call_id(call)) {
    case FN_clFlush:
        flush(model, call);
        break;
    case FN_clFinish:
    case FN_clWaitForEvents:
        cl_wait_enter(model, call);
        break;
    case FN_clSetUserEventStatus:
        cl_user_event_set(model, call);
        break;
    case FN_clSetEventCallback:
    case FN_clSetMemObjectDestructorCallback:
        cl_callback_request(model, call);
        break;
    case FN_clBuildProgram:
    case FN_clCompileProgram:
        cl_program_build(model, call);
        break;
    case FN_clLinkProgram:
        cl_link_enter(model, call);
        break;
    case FN_clRetainCommandQueue:
    case FN_clRetainEvent:
    case FN_clRetainKernel:
    case FN_clRetainMemObject:
    case FN_clRetainProgram:
    case FN_clRetainSampler:
        retain(model, call);
        break;
    case FN_clReleaseCommandQueue:
        flush(model, call);
        release(model, call);
        break;
    case FN_clReleaseEvent:
    case FN_clReleaseKernel:
    case FN_clReleaseMemObject:
    case FN_clReleaseProgram:
    case FN_clReleaseSampler:
        release(model, call);
        break;
    case FN_clSVMFree:
    case FN_clMemFreeINTEL:
    case FN_clMemBlockingFreeINTEL:
        cl_allocation_free(model, call);
        break;
    default:
        if (cl_call_is_enqueue(call))
            cl_enqueue_enter(model, call);
        break;
    }
}

/* Rare, so not inlined into the path of every call. */
__attribute__((noinline)) static void follow_host_writes(struct cl_model *model,
                                                         const struct call *call)
{
    PAYLOAD_FOREACH (payload, call) {
        if (payload->role != PAYLOAD_HOST_WRITE)
            continue;
        const struct cl_memory *root = map_get(&model->shared, payload->origin);
        if (root)
            writes_add(root->storage->writes, 0, range_at(payload->offset, payload->size));
        NOTIFY(model, host_write, model, call, payload);
    }
}

static inline void advance_to(struct cl_model *model, const struct call *call)
{
    if (call->number > model->last_call)
        model->last_call = call->number;
}

/* This and follow_return() are not inlined, or clSetKernelArg, the most frequent call of all, would
 * pay for saving their registers. */
__attribute__((noinline)) static void follow_entry(struct cl_model *model, const struct call *call)
{
    if (model->command_is_staged)
        cl_command_submit(model);
    advance_to(model, call);
    if (model->shared.count || model->transfers.count)
        follow_host_writes(model, call);
    dispatch_entry(model, call);
    model->command_is_fresh = false;
}

void cl_model_enter(struct cl_model *model, const struct call *call)
{
    model->ended.count = 0;
    if (call_id(call) == FN_clSetKernelArg && !model->command_is_staged && !model->shared.count &&
        !model->transfers.count) {
        advance_to(model, call);
        model->command_is_fresh = false;
    } else {
        follow_entry(model, call);
    }
}

static void dispatch_success(struct cl_model *model, const struct call *call)
{
    switch (call_id(call)) {
    case FN_clSetKernelArg:
    case FN_clSetKernelArgSVMPointer:
        cl_kernel_set_argument(model, call);
        break;
    case FN_clSetKernelExecInfo:
        cl_kernel_set_exec_info(model, call);
        break;
    case FN_clGetEventInfo:
    case FN_clGetEventProfilingInfo:
        cl_event_polled(model, call);
        break;
    case FN_clOnEvent:
    case FN_clOnMemObjectDestroyed:
    case FN_clOnSVMFree:
        cl_callback_begin(model, call);
        break;
    case FN_clHostAccessed:
        NOTIFY(model, host_access, model, call);
        break;
    case FN_clOnCallbackReturn:
        cl_model_thread(model, call->thread)->callback = (struct call_mark){0};
        break;
    case FN_clCreateContext:
    case FN_clCreateContextFromType:
        sharing_follow_context(model, call);
        break;
    case FN_clCreateEventFromGLsyncKHR:
        if (model->sharing)
            sharing_create_event(model->sharing, call);
        break;
    case FN_clEnqueueCommandBufferKHR:
        cl_model_thread(model, call->thread)->buffer_enqueue = call->number;
        break;
    case FN_clCreateUserEvent:
        cl_event_create(model, call, call->result, NULL);
        break;
    case FN_clCreateCommandQueue:
    case FN_clCreateCommandQueueWithProperties:
        cl_queue_create(model, call);
        break;
    case FN_clSetCommandQueueProperty:
        cl_queue_set_property(model, call);
        break;
    case FN_clCreateBuffer:
    case FN_clCreateBufferWithProperties:
    case FN_clCreateSubBuffer:
    case FN_clCreateImage:
    case FN_clCreateImage2D:
    case FN_clCreateImage3D:
    case FN_clCreateImageWithProperties:
    case FN_clCreatePipe:
    case FN_clCreateFromGLBuffer:
    case FN_clCreateFromGLRenderbuffer:
    case FN_clCreateFromGLTexture:
    case FN_clCreateFromGLTexture2D:
    case FN_clCreateFromGLTexture3D:
    case FN_clSVMAlloc:
    case FN_clHostMemAllocINTEL:
    case FN_clDeviceMemAllocINTEL:
    case FN_clSharedMemAllocINTEL:
        cl_memory_create(model, call);
        break;
    case FN_clCreateSampler:
    case FN_clCreateSamplerWithProperties:
        if (call->result)
            cl_object_create(model, call, OBJECT_cl_sampler, call->result,
                             sizeof(struct cl_object));
        break;
    case FN_clCreateProgramWithBinary:
    case FN_clCreateProgramWithBuiltInKernels:
    case FN_clCreateProgramWithIL:
    case FN_clCreateProgramWithSource:
        cl_program_create(model, call);
        break;
    case FN_clLinkProgram:
        cl_link_create(model, call, call->number, call->result);
        break;
    case FN_clOnProgramBuilt:
        cl_link_create(model, call, call_arg(call, ARG_origin), call_arg(call, ARG_program));
        break;
    case FN_clCloneKernel:
    case FN_clCreateKernel:
    case FN_clCreateKernelsInProgram:
        cl_kernels_create(model, call);
        break;
    default:
        if (call->function->flags & FUNCTION_UNSUPPORTED)
            note_unsupported(model, call);
        break;
    }
}

static void resolve_staged_command(struct cl_model *model, const struct call *call)
{
    bool is_own = model->command.thread == call->thread;
    if (is_own && !cl_call_took_effect(call))
        model->command_is_staged = false;
    else
        cl_command_submit(model);
}

__attribute__((noinline)) static void follow_return(struct cl_model *model, const struct call *call)
{
    if (model->command_is_staged)
        resolve_staged_command(model, call);
    if (!cl_call_took_effect(call) && call_is_numbered(call))
        NOTIFY(model, call_failed, model, call);

    enum function_id id = call_id(call);
    if (id == FN_clFinish || id == FN_clWaitForEvents || id == FN_clMemBlockingFreeINTEL)
        cl_wait_return(model, call);
    else if (cl_call_is_enqueue(call))
        cl_enqueue_return(model, call);
    /* A link that fails still gives a program, for its log. */
    else if (!call->error || id == FN_clLinkProgram)
        dispatch_success(model, call);
    else
        cl_callback_cancel(model, call->number);
}

void cl_model_return(struct cl_model *model, const struct call *call)
{
    model->completions.count = 0;
    model->command_is_fresh = false;
    if (call_id(call) == FN_clSetKernelArg && !model->command_is_staged && !call->error)
        cl_kernel_set_argument(model, call);
    else
        follow_return(model, call);
}

void cl_model_finish(struct cl_model *model)
{
    if (model->command_is_staged)
        cl_command_submit(model);
    NOTIFY(model, finish, model);
}

struct cl_completions cl_model_completions(const struct cl_model *model)
{
    return (struct cl_completions){model->completions.items, model->completions.count};
}

struct cl_ended cl_model_ended(const struct cl_model *model)
{
    return (struct cl_ended){model->ended.items, model->ended.count};
}
