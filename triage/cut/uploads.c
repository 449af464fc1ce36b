#include "triage/cut/uploads.h"

#include <CL/cl.h>

#include "model/cl/geometry.h"

/* NULL if the level is to start as the program made it. */
static struct level_snapshot *contents_to_upload(const struct uploader *uploader, uint64_t root,
                                                 uint32_t level)
{
    struct initial_contents *contents = snapshot_find(uploader->snapshot, root, level);
    return contents && !contents->is_lacking &&
                   (contents->is_needed || uploader->options->stands_alone)
               ? &contents->level
               : NULL;
}

static void upload_forward_pointers(const struct uploader *uploader, const struct call *call,
                                    struct rewrite *rewrite)
{
    struct range_set later = {0};
    for (size_t i = uploader->allocations.count; i-- > 0;) {
        const struct call *allocation = &uploader->allocations.items[i];
        struct level_snapshot *contents =
            contents_to_upload(uploader, allocation->number | CL_IDENTITY, 0);
        if (contents && snapshot_points_into(contents, &later))
            upload_cl_allocation(call, allocation, uploader->device, contents, rewrite);
        range_set_add(&later, range_at(allocation->result, call_arg(allocation, ARG_size) + 1));
    }
    range_set_free(&later);
}

static struct call remembered(const struct call *call, uint64_t number)
{
    struct call copy = call_make(call, call->function->id, call->args);
    copy.number = number;
    copy.result = call->result;
    return copy;
}

static void amend_allocation(struct uploader *uploader, uint64_t number, const struct call *call,
                             struct rewrite *rewrite)
{
    struct level_snapshot *contents = contents_to_upload(uploader, number | CL_IDENTITY, 0);
    if (contents)
        upload_cl_allocation(call, call, uploader->device, contents, rewrite);
    ARRAY_PUSH(&uploader->allocations, remembered(call, number));
    if (number == uploader->last_allocation)
        upload_forward_pointers(uploader, call, rewrite);
}

/* A launch by itself needs nothing of OpenGL. */
static void unshare_object(struct call *call, const struct initial_share *share,
                           struct arena *arena)
{
    const struct cl_image *image = &share->image;
    struct call made =
        call_make(call, image->type ? FN_clCreateImage : FN_clCreateBuffer,
                  (uint64_t[MAX_ARGS]){call_arg(call, ARG_context), call_arg(call, ARG_flags)});
    made.number = call->number;
    made.phase = call->phase;
    made.result = call->result;
    call_set(&made, ARG_size, share->size);
    if (image->type) {
        cl_image_format format = {image->channel_order, image->channel_type};
        cl_image_desc description = cl_image_description(image);
        call_copy_pointee(&made, ARG_image_format, &format, sizeof format, arena);
        call_copy_pointee(&made, ARG_image_desc, &description, sizeof description, arena);
    }
    *call = made;
}

static void amend_cl(struct uploader *uploader, uint64_t number, struct call *call,
                     struct rewrite *rewrite)
{
    struct level_snapshot *contents = contents_to_upload(uploader, number | CL_IDENTITY, 0);
    if (!uploader->device)
        uploader->device =
            call_arg_or(call, ARG_device, elements_at(call_elements(call, ARG_devices), 0));
    if (cl_call_allocates(call) && call->phase & CALL_RETURNS)
        amend_allocation(uploader, number, call, rewrite);
    const struct initial_share *share =
        call_is_numbered(call) ? map_get(&uploader->snapshot->shares, number) : NULL;
    if (share && uploader->options->stands_alone)
        unshare_object(call, share, &rewrite->arena);
    else if (share && share->is_acquired && call->phase & CALL_RETURNS)
        ARRAY_PUSH(&uploader->acquired, remembered(call, number));
    if (contents && call_is_numbered(call) && call_has(call, ARG_host_ptr))
        upload_cl_memory(uploader->model.cl, call, uploader->device, contents, rewrite);
}

/* Not earlier, since OpenGL may not fill an object that OpenCL has. */
static void acquire_shared(const struct uploader *uploader, struct rewrite *rewrite)
{
    ARRAY_FOREACH (creation, &uploader->acquired) {
        const struct initial_share *share = map_get(&uploader->snapshot->shares, creation->number);
        upload_cl_acquired(creation, uploader->device, share->size, &share->image,
                           contents_to_upload(uploader, creation->number | CL_IDENTITY, 0),
                           rewrite);
    }
}

static void upload_texture(const struct uploader *uploader, const struct call *call, uint64_t root,
                           struct rewrite *rewrite)
{
    struct level_snapshot *levels[GL_MODEL_LEVELS];
    for (uint32_t level = 0; level < GL_MODEL_LEVELS; level++)
        levels[level] = contents_to_upload(uploader, root, level);
    upload_gl_texture(gl_model_current(uploader->model.gl, call->thread), call, levels, rewrite);
}

/* The swaps that noted the window's resizes are gone, so it is made current once more. */
static void resize_window(const struct call *call, Pb__GlSize *size, struct rewrite *rewrite)
{
    Pb__GlNote note = PB__GL_NOTE__INIT;
    note.draw_size = size;
    struct call again = call_make(call, call->function->id, call->args);
    again.result = call->result;
    again.payloads = arena_copy(&rewrite->arena, &(struct payload){.role = PAYLOAD_NOTE},
                                sizeof(struct payload));
    again.payload_count = 1;
    rewrite_note(&again, &note.base, &rewrite->arena);
    ARRAY_PUSH(&rewrite->added, again);
}

/* The snapshot has all that the host wrote, and results from before it are gone. */
static void drop_shared_bytes(struct call *call)
{
    PAYLOAD_FOREACH (payload, call) {
        if (payload->role > PAYLOAD_UPLOAD)
            payload->role = PAYLOAD_REMOVED;
    }
}

/* NULL if the call touches no storage. */
static const struct command *command_of(const struct uploader *uploader, uint64_t number)
{
    size_t node = graph_find(uploader->graph, number);
    return node != NO_NODE ? uploader->graph->nodes.items[node].command : NULL;
}

/* A storage starts as its first command in the range found it. So what shared memory showed before
 * that is out of date, and what the host wrote for that command is there already. */
static void drop_early_bytes(const struct uploader *uploader, uint64_t number, struct call *call)
{
    const struct command *command = command_of(uploader, number);
    bool has_old_result = false;
    bool has_new_write = !command;
    for (size_t i = 0; command && i < command->uses.count; i++) {
        const struct data_use *use = &command->uses.items[i];
        const struct initial_contents *contents =
            map_get(&uploader->snapshot->contents, use->storage);
        has_old_result |= use->time == USE_AFTER && (!contents || number < contents->first_call);
        has_new_write |= use->time == USE_BEFORE && !(contents && number == contents->first_call &&
                                                      contents->is_needed && !contents->is_lacking);
    }
    PAYLOAD_FOREACH (payload, call) {
        bool is_dropped = payload->role == PAYLOAD_READBACK
                              ? has_old_result
                              : payload->role == PAYLOAD_HOST_WRITE && !has_new_write;
        if (is_dropped && payload->origin < uploader->first)
            payload->role = PAYLOAD_REMOVED;
    }
}

void uploader_amend(void *user, uint64_t number, struct call *call, struct rewrite *rewrite)
{
    struct uploader *uploader = user;
    const struct snapshot *snapshot = uploader->snapshot;
    if (number >= uploader->options->calls.start) {
        uploader->first = uploader->first ?: call->number;
        drop_early_bytes(uploader, number, call);
        return;
    }
    drop_shared_bytes(call);
    uint64_t root =
        call_is_numbered(call) ? word_from_pointer(map_get(&snapshot->allocations, number)) : 0;
    struct level_snapshot *contents =
        root ? contents_to_upload(uploader, root, call_arg(call, ARG_level)) : NULL;
    bool is_last = root && word_from_pointer(map_get(&snapshot->last_allocations, root)) == number;
    bool is_of_buffer = call->function->bound == BOUND_BUFFER;
    if (call->function->api == API_CL)
        amend_cl(uploader, number, call, rewrite);
    else if (contents && is_of_buffer && is_last)
        upload_gl_buffer(call, contents, rewrite);
    else if (contents)
        call_drop_pointee(call, is_of_buffer ? ARG_data : ARG_pixels);
    if (call->function->api != API_CL)
        model_apply(&uploader->model, call);
    if (is_last && !is_of_buffer && call->phase & CALL_RETURNS)
        upload_texture(uploader, call, root, rewrite);
    Pb__GlSize *size = map_get(&snapshot->window_sizes, number);
    if (size && call_is_numbered(call) && call->phase & CALL_RETURNS)
        resize_window(call, size, rewrite);
    /* The program's own waits, which let other contexts see this, are gone. */
    const struct command *command = command_of(uploader, number);
    if (snapshot->has_several_contexts && call->function->api == API_GL &&
        call->phase & CALL_RETURNS &&
        (root || (command && command->writes && !command->runs_code) ||
         call->function->effect == EFFECT_MOVES_DATA || call_id(call) == FN_glLinkProgram))
        ARRAY_PUSH(&rewrite->added, CALL_MAKE(call, glFinish, 0));
    if (number == uploader->last_before && call_is_numbered(call) && call->phase & CALL_RETURNS)
        acquire_shared(uploader, rewrite);
}
