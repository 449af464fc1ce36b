#include "model/snapshot/uploads.h"

#include <CL/cl.h>

#include "model/gl/objects/textures.h"

/* Names for the objects that an upload needs for a moment. */
#define OWN_QUEUE SOME_ADDRESS
enum { OWN_TEXTURE = 0x7fffff00 };

void level_snapshot_free(struct level_snapshot *contents)
{
    ARRAY_FREE(&contents->bytes);
    range_set_free(&contents->unwritten);
}

const struct gl_storage *gl_call_allocated_storage(const struct gl_context *context,
                                                   const struct call *call)
{
    const struct function *function = call->function;
    if (function->api != API_GL || function->effect != EFFECT_SETS || call->error)
        return NULL;
    const struct gl_buffer *buffer =
        function->bound == BOUND_BUFFER ? gl_call_buffer(context, call) : NULL;
    const struct gl_texture *texture = NULL;
    if (function->bound == BOUND_TEXTURE && call_has(call, ARG_internalformat) &&
        call_has(call, ARG_width))
        texture = gl_call_texture(context, call);
    else if (function->bound == BOUND_RENDERBUFFER && call_has(call, ARG_renderbuffer))
        texture = (void *)gl_context_object(context, GL_KIND_RENDERBUFFER,
                                            call_arg(call, ARG_renderbuffer));
    else if (function->bound == BOUND_RENDERBUFFER && context)
        texture = context->renderbuffer;
    return buffer ? buffer->storage : texture ? texture->storage : NULL;
}

static void attach(struct call *call, enum arg_key key, struct level_snapshot *contents,
                   struct region region, struct arena *arena)
{
    uint64_t size = region_size(&region);
    bytes_extend(&contents->bytes, region_extent(&region));
    void *packed = contents->bytes.items + region.skip;
    if (!region_is_packed(&region))
        region_gather(&region, contents->bytes.items, 0, size, packed = arena_alloc(arena, size));
    call_set_pointee(call, key, PAYLOAD_UPLOAD, packed, size, arena);
}

/* Adds a copy of `write` for each written run of the first `size` bytes. It starts with the value
 * for offset 0 in argument `place`. */
static void write_runs(struct call write, enum arg_key place, enum arg_key data, uint64_t size,
                       struct level_snapshot *contents, struct rewrite *rewrite)
{
    bytes_extend(&contents->bytes, size);
    PIECE_FOREACH (piece, range_at(0, size)) {
        if (range_set_cut(&contents->unwritten, &piece))
            continue;
        struct call part = write;
        call_set(&part, place, call_arg(&write, place) + piece.start);
        call_set(&part, ARG_size, piece.end - piece.start);
        attach(&part, data, contents, region_of_range(piece), &rewrite->arena);
        ARRAY_PUSH(&rewrite->added, part);
    }
}

static bool is_all_written(const struct level_snapshot *contents)
{
    return contents->unwritten.list.count == 0;
}

static bool is_all_unwritten(const struct level_snapshot *contents)
{
    return !is_all_written(contents) &&
           !range_set_missing(&contents->unwritten, region_range(&contents->storage.region));
}

void upload_gl_buffer(struct call *call, struct level_snapshot *contents, struct rewrite *rewrite)
{
    uint64_t size = call_arg(call, ARG_size);
    call_drop_pointee(call, ARG_data);
    if (is_all_written(contents))
        attach(call, ARG_data, contents, region_linear(size), &rewrite->arena);
    if (is_all_written(contents) || is_all_unwritten(contents))
        return;
    enum function_id id = !call_has(call, ARG_buffer) ? FN_glBufferSubData
                          : call->function->flags & FUNCTION_INITIALISES
                              ? FN_glNamedBufferSubDataEXT
                              : FN_glNamedBufferSubData;
    call_set(call, ARG_flags, call_arg(call, ARG_flags) | GL_DYNAMIC_STORAGE_BIT);
    write_runs(call_make(call, id, (uint64_t[MAX_ARGS]){call->args[0]}), ARG_offset, ARG_data, size,
               contents, rewrite);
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
                         uint32_t level, struct level_snapshot *contents, struct rewrite *rewrite)
{
    bool is_defined = gl_texture_level(texture, level).width > 0;
    if (is_defined && is_all_unwritten(contents))
        return;
    struct image image =
        is_defined ? storage_of_gl_texture(texture, level).image : contents->storage.image;
    bool is_by_faces = texture->target == GL_TEXTURE_CUBE_MAP && call_has(allocation, ARG_target);
    uint64_t parts = is_by_faces ? image.depth : 1;
    image.depth /= parts;
    uint64_t size = image_pixel_size(&image) * image.width * image.height * image.depth;
    bytes_extend(&contents->bytes, size * parts);
    for (uint64_t i = 0; size && i < parts; i++) {
        if (is_by_faces && is_defined && texture->missing_faces[level] >> i & 1)
            continue;
        GLenum target = is_by_faces ? GL_TEXTURE_CUBE_MAP_POSITIVE_X + i : texture->target;
        struct call call = upload_call(allocation, texture, target, level, image);
        if (!is_all_unwritten(contents))
            attach(&call, ARG_pixels, contents, region_of_range(range_at(i * size, size)),
                   &rewrite->arena);
        ARRAY_PUSH(&rewrite->added, call);
    }
}

/* Unbinds the pixel buffer, if there is one, or binds it again. */
static void switch_pixel_buffer(const struct gl_context *context, const struct call *call,
                                bool is_bound, struct rewrite *rewrite)
{
    const struct gl_buffer *pixels = gl_context_buffer(context, GL_PIXEL_UNPACK_BUFFER);
    if (pixels)
        ARRAY_PUSH(&rewrite->added, CALL_MAKE(call, glBindBuffer, GL_PIXEL_UNPACK_BUFFER,
                                              is_bound ? pixels->object.name : 0));
}

void upload_gl_texture(const struct gl_context *context, const struct call *call,
                       struct level_snapshot *const levels[GL_MODEL_LEVELS],
                       struct rewrite *rewrite)
{
    const struct gl_texture *texture = gl_call_texture(context, call);
    switch_pixel_buffer(context, call, false, rewrite);
    for (uint32_t level = 0; texture && level < GL_MODEL_LEVELS; level++) {
        if (levels[level])
            upload_level(call, texture, level, levels[level], rewrite);
    }
    switch_pixel_buffer(context, call, true, rewrite);
}

void upload_gl_renderbuffer(const struct gl_context *context, const struct call *call,
                            struct level_snapshot *contents, struct rewrite *rewrite)
{
    const GLuint name = OWN_TEXTURE;
    if (is_all_unwritten(contents) || context->active_texture >= GL_MODEL_BINDINGS)
        return;
    const struct image *image = &contents->storage.image;
    const struct gl_texture *bound =
        gl_unit_texture(context, context->active_texture, gl_texture_target_index(GL_TEXTURE_2D));
    struct call creation = CALL_MAKE(call, glGenTextures, 1);
    struct call deletion = CALL_MAKE(call, glDeleteTextures, 1);
    struct call upload =
        CALL_MAKE(call, glTexImage2D, GL_TEXTURE_2D, 0, call_arg(call, ARG_internalformat),
                  image->width, image->height, 0, image->channels, image->type);
    call_copy_pointee(&creation, ARG_textures, &name, sizeof name, &rewrite->arena);
    call_copy_pointee(&deletion, ARG_textures, &name, sizeof name, &rewrite->arena);
    attach(&upload, ARG_pixels, contents, contents->storage.region, &rewrite->arena);
    const struct call calls[] = {
        creation,
        CALL_MAKE(call, glBindTexture, GL_TEXTURE_2D, name),
        upload,
        CALL_MAKE(call, glTexParameteri, GL_TEXTURE_2D, GL_TEXTURE_MIN_FILTER, GL_NEAREST),
        CALL_MAKE(call, glTexParameteri, GL_TEXTURE_2D, GL_TEXTURE_MAG_FILTER, GL_NEAREST),
        CALL_MAKE(call, glCopyImageSubData, name, GL_TEXTURE_2D, 0, 0, 0, 0,
                  contents->storage.number, GL_RENDERBUFFER, 0, 0, 0, 0, image->width,
                  image->height, 1),
        CALL_MAKE(call, glBindTexture, GL_TEXTURE_2D, bound->object.name),
        deletion,
    };
    switch_pixel_buffer(context, call, false, rewrite);
    ARRAY_APPEND(&rewrite->added, calls, LENGTH_OF(calls));
    switch_pixel_buffer(context, call, true, rewrite);
}

/* The program may not have a queue yet. */
static void write_on_own_queue(const struct call *creation, uint64_t device, struct call write,
                               struct level_snapshot *contents, struct rewrite *rewrite)
{
    bool is_svm = call_has(&write, ARG_dst_ptr);
    struct call queue =
        CALL_MAKE(&write, clCreateCommandQueue, call_arg(creation, ARG_context), device);
    queue.result = OWN_QUEUE;
    ARRAY_PUSH(&rewrite->added, queue);
    write_runs(write, is_svm ? ARG_dst_ptr : ARG_offset, is_svm ? ARG_src_ptr : ARG_ptr,
               call_arg(creation, ARG_size), contents, rewrite);
    ARRAY_PUSH(&rewrite->added, CALL_MAKE(&write, clReleaseCommandQueue, OWN_QUEUE));
}

void upload_cl_memory(const struct cl_model *model, struct call *call, uint64_t device,
                      struct level_snapshot *contents, struct rewrite *rewrite)
{
    uint64_t flags = call_arg(call, ARG_flags);
    bool had_pointer = call_arg(call, ARG_host_ptr);
    if (!had_pointer && is_all_unwritten(contents))
        return;
    if (!had_pointer && !is_all_written(contents) && call_has(call, ARG_size)) {
        call_set(call, ARG_flags,
                 flags & ~(uint64_t)(CL_MEM_HOST_NO_ACCESS | CL_MEM_HOST_READ_ONLY));
        write_on_own_queue(call, device,
                           CALL_MAKE(call, clEnqueueWriteBuffer, OWN_QUEUE, call->result, CL_TRUE),
                           contents, rewrite);
        return;
    }
    if (!(flags & CL_MEM_USE_HOST_PTR))
        call_set(call, ARG_flags, flags | CL_MEM_COPY_HOST_PTR);
    call_set(call, ARG_host_ptr, call_arg(call, ARG_host_ptr) ?: SOME_ADDRESS);
    struct region region = contents->storage.region;
    if (contents->storage.id == contents->storage.root ||
        cl_model_host_region(model, call, &region))
        attach(call, ARG_host_ptr, contents, region, &rewrite->arena);
}

void upload_cl_allocation(const struct call *call, const struct call *allocation, uint64_t device,
                          struct level_snapshot *contents, struct rewrite *rewrite)
{
    if (!is_all_unwritten(contents))
        write_on_own_queue(
            allocation, device,
            CALL_MAKE(call, clEnqueueSVMMemcpy, OWN_QUEUE, CL_TRUE, allocation->result), contents,
            rewrite);
}

void upload_cl_acquired(const struct call *call, uint64_t device, uint64_t size,
                        const struct cl_image *image, struct level_snapshot *contents,
                        struct rewrite *rewrite)
{
    const uint64_t origin[3] = {0};
    struct arena *arena = &rewrite->arena;
    struct call creation =
        CALL_MAKE(call, clCreateCommandQueue, call_arg(call, ARG_context), device);
    struct call acquiring = CALL_MAKE(call, clEnqueueAcquireGLObjects, OWN_QUEUE, 1);
    struct call write =
        call_make(call, image->type ? FN_clEnqueueWriteImage : FN_clEnqueueWriteBuffer,
                  (uint64_t[MAX_ARGS]){OWN_QUEUE, call->result, CL_TRUE});
    creation.result = OWN_QUEUE;
    call_copy_pointee(&acquiring, ARG_mem_objects, &call->result, sizeof call->result, arena);
    call_set(&write, ARG_size, size);
    if (image->type) {
        call_copy_pointee(&write, ARG_origin, origin, sizeof origin, arena);
        call_copy_pointee(&write, ARG_region, image->extent, sizeof image->extent, arena);
    }
    ARRAY_PUSH(&rewrite->added, creation);
    ARRAY_PUSH(&rewrite->added, acquiring);
    if (contents) {
        attach(&write, ARG_ptr, contents, region_linear(size), arena);
        ARRAY_PUSH(&rewrite->added, write);
    }
    ARRAY_PUSH(&rewrite->added, CALL_MAKE(call, clFinish, OWN_QUEUE));
    ARRAY_PUSH(&rewrite->added, CALL_MAKE(call, clReleaseCommandQueue, OWN_QUEUE));
}

bool snapshot_points_into(const struct level_snapshot *contents, const struct range_set *addresses)
{
    for (size_t i = 0; addresses->list.count && i < contents->bytes.count / sizeof(uint64_t); i++) {
        if (!range_set_missing(addresses,
                               range_at(type_load(TYPE_U64, contents->bytes.items, i), 1)))
            return true;
    }
    return false;
}
