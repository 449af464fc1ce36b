#include "triage/cut/uploads.h"

#include <CL/cl.h>

#include "model/cl/geometry.h"
#include "model/gl/objects/textures.h"

/* NULL if the level is to start as the program made it. */
static struct initial_contents *contents_to_upload(const struct uploader *uploader, uint64_t root,
                                                   uint32_t level)
{
    struct initial_contents *contents = snapshot_find(uploader->snapshot, root, level);
    return contents && !contents->is_lacking &&
                   (contents->is_needed || uploader->options->stands_alone)
               ? contents
               : NULL;
}

static void attach(struct call *call, enum arg_key key, struct initial_contents *contents,
                   struct region region, struct arena *arena)
{
    uint64_t size = region_size(&region);
    void *packed = arena_alloc(arena, size);
    bytes_extend(&contents->bytes, region_extent(&region));
    region_gather(&region, contents->bytes.items, 0, size, packed);
    call_set_pointee(call, key, PAYLOAD_UPLOAD, packed, size, arena);
}

/* The program may not have a queue yet. */
static void upload_svm(const struct uploader *uploader, const struct call *call,
                       const struct call *allocation, struct initial_contents *contents,
                       struct rewrite *rewrite)
{
    const uint64_t queue = SOME_ADDRESS;
    uint64_t size = call_arg(allocation, ARG_size);
    struct call creation =
        CALL_MAKE(call, clCreateCommandQueue, call_arg(allocation, ARG_context), uploader->device);
    struct call copy =
        CALL_MAKE(call, clEnqueueSVMMemcpy, queue, CL_TRUE, allocation->result, 0, size);
    creation.result = queue;
    attach(&copy, ARG_src_ptr, contents, region_linear(size), &rewrite->arena);
    ARRAY_PUSH(&rewrite->added, creation);
    ARRAY_PUSH(&rewrite->added, copy);
    ARRAY_PUSH(&rewrite->added, CALL_MAKE(call, clReleaseCommandQueue, queue));
}

static bool points_into(const struct initial_contents *contents, const struct range_set *addresses)
{
    for (size_t i = 0; addresses->list.count && i < contents->bytes.count / sizeof(uint64_t); i++) {
        if (!range_set_missing(addresses,
                               range_at(type_load(TYPE_U64, contents->bytes.items, i), 1)))
            return true;
    }
    return false;
}

/* A replay translates only the pointers to allocations that exist by then. */
static void upload_forward_pointers(const struct uploader *uploader, const struct call *call,
                                    struct rewrite *rewrite)
{
    struct range_set later = {0};
    for (size_t i = uploader->allocations.count; i-- > 0;) {
        const struct call *allocation = &uploader->allocations.items[i];
        struct initial_contents *contents =
            contents_to_upload(uploader, allocation->number | CL_IDENTITY, 0);
        if (contents && points_into(contents, &later))
            upload_svm(uploader, call, allocation, contents, rewrite);
        range_set_add(&later, range_at(allocation->result, call_arg(allocation, ARG_size) + 1));
    }
    range_set_free(&later);
}

static void amend_allocation(struct uploader *uploader, uint64_t number, const struct call *call,
                             struct rewrite *rewrite)
{
    struct initial_contents *contents = contents_to_upload(uploader, number | CL_IDENTITY, 0);
    if (contents)
        upload_svm(uploader, call, call, contents, rewrite);
    struct call kept = call_make(call, call->function->id, call->args);
    kept.number = number;
    kept.result = call->result;
    ARRAY_PUSH(&uploader->allocations, kept);
    if (number == uploader->last_allocation)
        upload_forward_pointers(uploader, call, rewrite);
}

static void pass_copy(struct call *call, enum arg_key key, const void *data, size_t size,
                      struct arena *arena)
{
    call_set_pointee(call, key, PAYLOAD_ARGUMENT, arena_copy(arena, data, size), size, arena);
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
        pass_copy(&made, ARG_image_format, &format, sizeof format, arena);
        pass_copy(&made, ARG_image_desc, &description, sizeof description, arena);
    }
    *call = made;
}

/* For an object that OpenCL has acquired when the range begins. `contents` may be NULL. */
static void acquire(const struct uploader *uploader, const struct call *call,
                    const struct initial_share *share, struct initial_contents *contents,
                    struct rewrite *rewrite)
{
    const uint64_t queue = SOME_ADDRESS;
    const uint64_t origin[3] = {0};
    struct arena *arena = &rewrite->arena;
    struct call creation =
        CALL_MAKE(call, clCreateCommandQueue, call_arg(call, ARG_context), uploader->device);
    struct call acquiring = CALL_MAKE(call, clEnqueueAcquireGLObjects, queue, 1);
    struct call write =
        call_make(call, share->image.type ? FN_clEnqueueWriteImage : FN_clEnqueueWriteBuffer,
                  (uint64_t[MAX_ARGS]){queue, call->result, CL_TRUE});
    creation.result = queue;
    pass_copy(&acquiring, ARG_mem_objects, &call->result, sizeof call->result, arena);
    call_set(&write, ARG_size, share->size);
    if (share->image.type) {
        pass_copy(&write, ARG_origin, origin, sizeof origin, arena);
        pass_copy(&write, ARG_region, share->image.extent, sizeof share->image.extent, arena);
    }
    ARRAY_PUSH(&rewrite->added, creation);
    ARRAY_PUSH(&rewrite->added, acquiring);
    if (contents) {
        attach(&write, ARG_ptr, contents, region_linear(share->size), arena);
        ARRAY_PUSH(&rewrite->added, write);
    }
    ARRAY_PUSH(&rewrite->added, CALL_MAKE(call, clFinish, queue));
    ARRAY_PUSH(&rewrite->added, CALL_MAKE(call, clReleaseCommandQueue, queue));
}

static void amend_cl(struct uploader *uploader, uint64_t number, struct call *call,
                     struct rewrite *rewrite)
{
    struct initial_contents *contents = contents_to_upload(uploader, number | CL_IDENTITY, 0);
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
        acquire(uploader, call, share, contents, rewrite);
    if (!contents || !call_is_numbered(call) || !call_has(call, ARG_host_ptr))
        return;
    struct region region = contents->storage.region;
    uint64_t flags = call_arg(call, ARG_flags);
    if (!(flags & CL_MEM_USE_HOST_PTR))
        call_set(call, ARG_flags, flags | CL_MEM_COPY_HOST_PTR);
    call_set(call, ARG_host_ptr, call_arg(call, ARG_host_ptr) ?: SOME_ADDRESS);
    if (contents->storage.id == contents->storage.root ||
        cl_model_host_region(uploader->model.cl, call, &region))
        attach(call, ARG_host_ptr, contents, region, &rewrite->arena);
}

static unsigned dimensions_of(GLenum target)
{
    switch (target) {
    case GL_TEXTURE_1D:
        return 1;
    case GL_TEXTURE_1D_ARRAY:
    case GL_TEXTURE_2D:
    case GL_TEXTURE_RECTANGLE:
        return 2;
    default:
        return gl_cube_face(target) >= 0 ? 2 : 3;
    }
}

/* In the style of the call that allocated the texture. Its level may have come from
 * glGenerateMipmap, and then is not there. */
static struct call upload_call(const struct call *allocation, const struct gl_texture *texture,
                               GLenum target, uint32_t level, struct image image)
{
    static const enum function_id ids[][3] = {
        {FN_glTexImage1D, FN_glTexImage2D, FN_glTexImage3D},
        {FN_glTexSubImage1D, FN_glTexSubImage2D, FN_glTexSubImage3D},
        {FN_glTextureImage1DEXT, FN_glTextureImage2DEXT, FN_glTextureImage3DEXT},
        {FN_glTextureSubImage1DEXT, FN_glTextureSubImage2DEXT, FN_glTextureSubImage3DEXT},
        {FN_glTextureSubImage1D, FN_glTextureSubImage2D, FN_glTextureSubImage3D},
    };
    bool is_direct = call_has(allocation, ARG_texture) || call_has(allocation, ARG_texunit);
    bool is_defined = gl_texture_level(texture, level).width > 0;
    size_t style = call_has(allocation, ARG_target) ? 2 * is_direct + is_defined : 4;
    struct call call =
        call_make(allocation, ids[style][dimensions_of(target) - 1], (uint64_t[MAX_ARGS]){0});
    call_set(&call, ARG_texture, texture->object.name);
    call_set(&call, ARG_target, target);
    call_set(&call, ARG_level, level);
    call_set(&call, ARG_internalformat, call_arg(allocation, ARG_internalformat));
    call_set(&call, ARG_width, image.width);
    call_set(&call, ARG_height, image.height);
    call_set(&call, ARG_depth, image.depth);
    call_set(&call, ARG_format, image.channels);
    call_set(&call, ARG_type, image.type);
    return call;
}

static void upload_level(const struct call *allocation, const struct gl_texture *texture,
                         uint32_t level, struct initial_contents *contents, struct rewrite *rewrite)
{
    struct image image = gl_texture_level(texture, level).width
                             ? storage_of_gl_texture(texture, level).image
                             : contents->storage.image;
    bool is_by_faces = texture->target == GL_TEXTURE_CUBE_MAP && call_has(allocation, ARG_target);
    uint64_t parts = is_by_faces ? image.depth : 1;
    image.depth /= parts;
    uint64_t size = image_pixel_size(&image) * image.width * image.height * image.depth;
    for (uint64_t i = 0; size && i < parts; i++) {
        GLenum target = is_by_faces ? GL_TEXTURE_CUBE_MAP_POSITIVE_X + i : texture->target;
        struct call call = upload_call(allocation, texture, target, level, image);
        attach(&call, ARG_pixels, contents, region_of_range(range_at(i * size, size)),
               &rewrite->arena);
        ARRAY_PUSH(&rewrite->added, call);
    }
}

static void upload_texture(const struct uploader *uploader, const struct call *call, uint64_t root,
                           struct rewrite *rewrite)
{
    const struct gl_context *context = gl_model_current(uploader->model.gl, call->thread);
    const struct gl_texture *texture = gl_call_texture(context, call);
    const struct gl_buffer *pixels = gl_context_buffer(context, GL_PIXEL_UNPACK_BUFFER);
    if (pixels)
        ARRAY_PUSH(&rewrite->added, CALL_MAKE(call, glBindBuffer, GL_PIXEL_UNPACK_BUFFER, 0));
    for (uint32_t level = 0; texture && level < GL_MODEL_LEVELS; level++) {
        struct initial_contents *contents = contents_to_upload(uploader, root, level);
        if (contents)
            upload_level(call, texture, level, contents, rewrite);
    }
    if (pixels)
        ARRAY_PUSH(&rewrite->added,
                   CALL_MAKE(call, glBindBuffer, GL_PIXEL_UNPACK_BUFFER, pixels->object.name));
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

/* A storage starts as its first command in the range found it. So what shared memory showed before
 * that is out of date, and what the host wrote for that command is there already. */
static void drop_early_bytes(const struct uploader *uploader, uint64_t number, struct call *call)
{
    size_t node = graph_find(uploader->graph, number);
    const struct command *command =
        node != NO_NODE ? uploader->graph->nodes.items[node].command : NULL;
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
    struct initial_contents *contents =
        root ? contents_to_upload(uploader, root, call_arg(call, ARG_level)) : NULL;
    bool is_last = root && word_from_pointer(map_get(&snapshot->last_allocations, root)) == number;
    bool is_of_buffer = call->function->bound == BOUND_BUFFER;
    if (call->function->api == API_CL)
        amend_cl(uploader, number, call, rewrite);
    else if (contents && is_of_buffer && is_last)
        attach(call, ARG_data, contents, region_linear(call_arg(call, ARG_size)), &rewrite->arena);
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
    if (snapshot->has_several_contexts && call->function->api == API_GL &&
        call->phase & CALL_RETURNS &&
        (root || call->function->effect == EFFECT_MOVES_DATA || call_id(call) == FN_glLinkProgram))
        ARRAY_PUSH(&rewrite->added, CALL_MAKE(call, glFinish, 0));
}
