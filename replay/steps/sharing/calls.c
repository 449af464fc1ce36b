/* The functions of cl_khr_gl_sharing, cl_khr_gl_event and GL_ARB_cl_event. */
#include "model/cl/geometry.h"
#include "replay/steps/cl/state.h"
#include "replay/steps/gl/state.h"
#include "replay/steps/sharing/sharing.h"

/* Makes a context of the group current, unless the thread has one. Returns the thread's own, or
 * else NULL. */
static const struct gl_context *enter_group(struct call_lowering *lowering,
                                            const struct gl_context *member)
{
    const struct gl_context *own = lowering_gl_state(lowering);
    if (own && lowering_gl_context(lowering) && own->group == member->group)
        return own;
    lower_gl_borrow_context(lowering, member);
    return NULL;
}

static void leave_group(struct call_lowering *lowering, const struct gl_context *own)
{
    if (!own)
        lower_gl_restore_context(lowering);
}

/* Objects */

static void create_buffer(struct call_lowering *lowering, uint64_t name, uint64_t flags,
                          uint64_t size)
{
    LOWER_CALL(clCreateBuffer, .made = name,
               .args = {OBJECT(cl_context, call_arg(lowering->call, ARG_context)),
                        WORD(flags | CL_MEM_COPY_HOST_PTR), WORD(size), argument_fill(size),
                        STATUS});
}

static void create_image(struct call_lowering *lowering, const struct cl_memory *memory,
                         uint64_t flags)
{
    const struct cl_image *image = &memory->image;
    const uint32_t format[] = {image->channel_order, image->channel_type};
    cl_image_desc description = cl_image_description(image);
    uint64_t buffer = image->type == CL_MEM_OBJECT_IMAGE1D_BUFFER ? lower_invent_name(lowering) : 0;
    if (buffer)
        create_buffer(lowering, buffer, flags, memory->size);
    description.buffer = word_to_pointer(buffer);
    LOWER_CALL(clCreateImage, .made = memory->object.handle,
               .args = {OBJECT(cl_context, call_arg(lowering->call, ARG_context)),
                        WORD(flags | (buffer ? 0 : CL_MEM_COPY_HOST_PTR)),
                        argument_array(lowering, TYPE_U32, format, LENGTH_OF(format)),
                        {ARGUMENT_IMAGE, .data = &description},
                        buffer ? argument_word(0) : argument_fill(memory->size),
                        STATUS});
    if (buffer)
        LOWER_CALL(clReleaseMemObject, .args = {OBJECT(cl_mem, buffer)});
}

/* Only the call's return tells the object's shape. */
static void create_memory(struct call_lowering *lowering)
{
    const struct cl_memory *memory =
        cl_model_made_memory(lowering_cl_model(lowering), lowering->call);
    const struct share *share = memory ? memory->storage->share : NULL;
    if (!share || share->obstacle) {
        lower_refuse(lowering, "the call shares %s",
                     share ? share->obstacle : "an object that the trace does not describe");
        return;
    }
    uint64_t flags = memory->flags & (CL_MEM_READ_WRITE | CL_MEM_READ_ONLY | CL_MEM_WRITE_ONLY);
    if (memory->kind == CL_KIND_IMAGE)
        create_image(lowering, memory, flags);
    else
        create_buffer(lowering, memory->object.handle, flags, memory->size);
}

/* Acquiring and releasing */

/* It blocks, and waits for what the recorded command did. */
static void transfer(struct call_lowering *lowering, const struct shared_copy *copy,
                     struct host_region *host)
{
    static const uint64_t origin[3];
    static const enum function_id ids[2][2] = {{FN_clEnqueueWriteBuffer, FN_clEnqueueReadBuffer},
                                               {FN_clEnqueueWriteImage, FN_clEnqueueReadImage}};
    const struct cl_memory *memory = copy->share->memory;
    bool is_image = memory->kind == CL_KIND_IMAGE;
    struct lowered_call call = {&functions[ids[is_image][copy->is_to_gl]],
                                .args = {*lowered_argument(&lowering->own, ARG_command_queue),
                                         OBJECT(cl_mem, memory->object.handle), WORD(CL_TRUE)}};
    struct argument *rest = call.args + function_param_index(call.function, ARG_ptr);
    if (is_image) {
        call.args[3] = argument_array(lowering, TYPE_U64, origin, LENGTH_OF(origin));
        call.args[4] = argument_array(lowering, TYPE_U64, memory->image.extent, LENGTH_OF(origin));
    } else {
        call.args[4] = argument_word(memory->size);
    }
    rest[0] = argument_host(host, 0);
    rest[1] = *lowered_argument(&lowering->own, ARG_num_events_in_wait_list);
    rest[2] = *lowered_argument(&lowering->own, ARG_event_wait_list);
    lower_step(lowering, (struct lowered_step){STEP_CALL, .call = &call});
}

static void copy_share(struct call_lowering *lowering, const struct share *share, bool is_to_gl)
{
    struct shared_copy copy = {share, .is_to_gl = is_to_gl};
    if (!share_reach(share, &copy.access)) {
        lower_remark(lowering, DEPARTS_FROM_RECORDING,
                     "OpenGL has deleted or reshaped a shared object, so it is not copied");
        return;
    }
    copy.state = enter_group(lowering, share_context(share));
    copy.es = (copy.state ?: share_context(share))->es;
    if (copy.state &&
        (copy.state->listing.open || lowering_gl_context(lowering)->lowered.in_primitive)) {
        lower_refuse(lowering, "a shared object cannot be copied inside a display list or glBegin");
        return;
    }
    /* The program needs no barrier between a shader's write and an acquire, but the copy does. */
    if (!is_to_gl && (copy.state ?: share_context(share))->max_group_counts[0])
        LOWER_CALL(glMemoryBarrier,
                   .args = {WORD(copy.access.buffer ? GL_BUFFER_UPDATE_BARRIER_BIT
                                                    : GL_TEXTURE_UPDATE_BARRIER_BIT |
                                                          GL_FRAMEBUFFER_BARRIER_BIT)});
    struct host_region *mapping = lower_staging_begin(lowering, &copy);
    transfer(lowering, &copy, mapping);
    lower_staging_end(lowering, &copy, mapping);
    if (is_to_gl)
        LOWER_CALL(glFinish, .why = "for OpenGL's other contexts");
    leave_group(lowering, copy.state);
}

static bool waits_for_user_event(struct cl_model *model)
{
    cl_command_begin(model);
    return cl_queue_is_held(model->command.queue) ||
           cl_clock_unset_user_event(&model->order.working);
}

/* cl_khr_gl_event may order a later command of OpenCL after the release, by way of OpenGL. */
static void await_release(struct call_lowering *lowering)
{
    struct argument count = *lowered_argument(&lowering->own, ARG_num_events_in_wait_list);
    if (count.word)
        LOWER_CALL(clWaitForEvents,
                   .args = {count, *lowered_argument(&lowering->own, ARG_event_wait_list)});
    LOWER_CALL(clFinish, .why = "in place of cl_khr_gl_event",
               .args = {*lowered_argument(&lowering->own, ARG_command_queue)});
}

/* What is left of the command is its place in the queue, and its event. */
static void hand_over(struct call_lowering *lowering)
{
    struct cl_model *model = lowering_cl_model(lowering);
    struct cl_accesses accesses = cl_model_accesses(model, lowering->call);
    enum cl_role role = model->command.role;
    if (model->command.queue && waits_for_user_event(model))
        lower_refuse(lowering, "a shared object cannot be copied while an unset user event holds "
                               "up its queue");
    bool is_implicit = false, has_copied = false;
    for (size_t i = 0; i < accesses.count && lowering->has_own; i++) {
        const struct share *share = accesses.items[i].memory->storage->share;
        is_implicit |= share->synchronises_implicitly;
        has_copied |= share_moves(share, role);
        if (share_moves(share, role))
            copy_share(lowering, share, role == CL_ROLE_RELEASE);
    }
    if (role == CL_ROLE_RELEASE && is_implicit && !has_copied)
        await_release(lowering);
    lower_as(lowering, FN_clEnqueueMarkerWithWaitList);
}

/* Events and sync objects. The host waits, and then makes one that is complete. */

static void create_event(struct call_lowering *lowering)
{
    const struct call *call = lowering->call;
    const struct cl_model *model = lowering_cl_model(lowering);
    const struct gl_context *member =
        model->sharing ? sharing_find_context(model->sharing, cl_call_share_group(model, call))
                       : NULL;
    if (!member) {
        lower_refuse(lowering, "the trace lacks the context of this sync object");
        return;
    }
    const struct gl_context *own = enter_group(lowering, member);
    lower_step(lowering,
               (struct lowered_step){STEP_AWAIT_FENCE, .object.name = call_arg(call, ARG_sync)});
    leave_group(lowering, own);
    LOWER_CALL(clCreateUserEvent, .made = call->result,
               .args = {OBJECT(cl_context, call_arg(call, ARG_context)), STATUS});
    LOWER_CALL(clSetUserEventStatus, .args = {OBJECT(cl_event, call->result), WORD(CL_COMPLETE)});
}

void lower_sync_from_event(struct call_lowering *lowering)
{
    uint64_t name = call_arg(lowering->call, ARG_event);
    const struct cl_event *event =
        cl_object_find(lowering_cl_model(lowering), OBJECT_cl_event, name);
    if (lowering->call->error || !event) {
        lowering->has_own = false;
        return;
    }
    if (cl_stamp_is_held(event->stamp) || cl_stamp_is_unset_user_event(event->stamp)) {
        lower_refuse(lowering, "the event waits for an unset user event");
        return;
    }
    LOWER_CALL(clWaitForEvents, .why = "in place of GL_ARB_cl_event",
               .args = {WORD(1), argument_one_object(lowering, OBJECT_cl_event, name)});
    lower_as(lowering, FN_glFenceSync);
    lower_pass(lowering, ARG_condition, argument_word(GL_SYNC_GPU_COMMANDS_COMPLETE));
}

void lower_sharing_entry(struct call_lowering *lowering)
{
    if (cl_call_is_enqueue(lowering->call))
        hand_over(lowering);
    else
        lowering->has_own = false;
}

void lower_sharing_return(struct call_lowering *lowering)
{
    enum object_kind made = function_result(lowering->call->function)->object;
    if (made == OBJECT_cl_mem)
        create_memory(lowering);
    else if (made == OBJECT_cl_event)
        create_event(lowering);
}
