/* The calls that wait for the launch, and read what it should have written. */
#include <CL/cl.h>

#include "model/gl/objects/textures.h"
#include "triage/isolate/state.h"

#define ADD(tail, ...) call_list_add((tail)->list, CALL_MAKE(&(tail)->launch, __VA_ARGS__))

struct tail {
    struct call_list *list;
    struct call launch;
    const struct storage *storage;
    uint32_t level;
    const struct expectation *expectation;
    uint64_t size; /* of its bytes */
};

/* `offset` is where the values lie in what the call reads. */
static void expect(const struct tail *tail, struct call *call, enum arg_key key, uint64_t offset)
{
    call_set_pointee(call, key, PAYLOAD_READBACK, tail->expectation->values.items, tail->size,
                     &tail->list->arena);
    call->payloads[call->payload_count - 1].offset = offset;
}

static void pass_triple(const struct tail *tail, struct call *call, enum arg_key key,
                        const uint64_t triple[3])
{
    struct arena *arena = &tail->list->arena;
    size_t size = 3 * sizeof *triple;
    call_set_pointee(call, key, PAYLOAD_ARGUMENT, arena_copy(arena, triple, size), size, arena);
}

/* Of the one texel that is expected. */
static void find_texel(const struct tail *tail, uint64_t position[3])
{
    const struct image *image = &tail->storage->image;
    uint64_t index = tail->expectation->bytes.start / tail->size;
    position[0] = index % image->width;
    position[1] = index / image->width % image->height;
    position[2] = index / image->width / image->height;
}

static void read_cl(const struct tail *tail)
{
    uint64_t queue = call_arg(&tail->launch, ARG_command_queue);
    uint64_t offset = tail->expectation->bytes.start;
    struct call creation = *call_list_find(tail->list, tail->storage->id & ~CL_IDENTITY);
    ARRAY_FOREACH (call, &tail->list->calls) {
        if (function_result(call->function)->object == OBJECT_cl_mem)
            call_set(call, ARG_flags,
                     call_arg(call, ARG_flags) & ~(CL_MEM_HOST_NO_ACCESS | CL_MEM_HOST_WRITE_ONLY));
    }
    if (tail->storage->image.width) {
        uint64_t origin[3];
        find_texel(tail, origin);
        struct call *read = ADD(tail, clEnqueueReadImage, queue, creation.result, CL_TRUE);
        pass_triple(tail, read, ARG_origin, origin);
        pass_triple(tail, read, ARG_region, (uint64_t[]){1, 1, 1});
        expect(tail, read, ARG_ptr, 0);
    } else if (cl_call_allocates(&creation)) {
        expect(
            tail,
            ADD(tail, clEnqueueSVMMemcpy, queue, CL_TRUE, 0, creation.result + offset, tail->size),
            ARG_dst_ptr, 0);
    } else {
        expect(tail,
               ADD(tail, clEnqueueReadBuffer, queue, creation.result, CL_TRUE, offset, tail->size),
               ARG_ptr, 0);
    }
}

/* OpenGL ES can only map a buffer, and need not allow that of one with immutable storage. */
static void read_gl_buffer(const struct tail *tail, const struct gl_context *context)
{
    uint64_t offset = tail->expectation->bytes.start;
    ADD(tail, glBindBuffer, GL_COPY_READ_BUFFER, tail->storage->number);
    if (!context->es) {
        expect(tail, ADD(tail, glGetBufferSubData, GL_COPY_READ_BUFFER, offset, tail->size),
               ARG_data, 0);
        return;
    }
    struct call *map =
        ADD(tail, glMapBufferRange, GL_COPY_READ_BUFFER, offset, tail->size, GL_MAP_READ_BIT);
    struct payload values = {PAYLOAD_READBACK, .origin = map->number, .size = tail->size,
                             .data = tail->expectation->values.items};
    map->result = SOME_ADDRESS;
    map->payloads = arena_copy(&tail->list->arena, &values, sizeof values);
    map->payload_count = 1;
    ADD(tail, glUnmapBuffer, GL_COPY_READ_BUFFER)->result = GL_TRUE;
}

static void read_gl_texel(const struct tail *tail, const struct gl_context *context)
{
    static const GLuint framebuffer = INT32_MAX; /* a name that the program has not had */
    const struct image *image = &tail->storage->image;
    const struct gl_texture *texture =
        (void *)gl_context_object(context, GL_KIND_TEXTURE, tail->storage->number);
    uint64_t name = tail->storage->number;
    uint64_t level = tail->level - texture->first_level;
    uint64_t position[3];
    find_texel(tail, position);
    bool is_cube = texture->target == GL_TEXTURE_CUBE_MAP;
    GLenum target = is_cube ? GL_TEXTURE_CUBE_MAP_POSITIVE_X + position[2] : texture->target;
    if (gl_context_buffer(context, GL_PIXEL_PACK_BUFFER))
        ADD(tail, glBindBuffer, GL_PIXEL_PACK_BUFFER, 0);
    if (!context->es) {
        uint64_t face_size = tail->size * image->width * image->height;
        ADD(tail, glBindTexture, texture->target, name);
        expect(tail, ADD(tail, glGetTexImage, target, level, image->channels, image->type),
               ARG_pixels,
               tail->expectation->bytes.start - (is_cube ? position[2] * face_size : 0));
        return;
    }
    call_set_pointee(ADD(tail, glGenFramebuffers, 1), ARG_framebuffers, PAYLOAD_ARGUMENT,
                     &framebuffer, sizeof framebuffer, &tail->list->arena);
    ADD(tail, glBindFramebuffer, GL_READ_FRAMEBUFFER, framebuffer);
    if (target == GL_TEXTURE_2D || is_cube)
        ADD(tail, glFramebufferTexture2D, GL_READ_FRAMEBUFFER, GL_COLOR_ATTACHMENT0, target, name,
            level);
    else
        ADD(tail, glFramebufferTextureLayer, GL_READ_FRAMEBUFFER, GL_COLOR_ATTACHMENT0, name, level,
            position[2]);
    expect(tail,
           ADD(tail, glReadPixels, position[0], position[1], 1, 1, image->channels, image->type),
           ARG_pixels, 0);
}

static void read_gl(const struct tail *tail)
{
    struct model model;
    model_init(&model);
    ARRAY_FOREACH (call, &tail->list->calls)
        model_apply(&model, call);
    const struct gl_context *context = gl_model_current(model.gl, tail->launch.thread);
    ADD(tail, glMemoryBarrier, GL_ALL_BARRIER_BITS);
    (tail->storage->image.width ? read_gl_texel : read_gl_buffer)(tail, context);
    model_free(&model);
}

void add_ending(struct call_list *list, const struct examination *examination)
{
    const struct wrong_value *wrong = &examination->wrong;
    const struct call *launch = call_list_find(list, examination->last_launch);
    if (!launch)
        return;
    struct tail tail = {list,
                        *launch,
                        &wrong->mismatch.storage,
                        wrong->mismatch.result.level,
                        &wrong->expectation,
                        wrong->expectation.values.count};
    bool is_cl = launch->function->api == API_CL;
    if (is_cl)
        ADD(&tail, clFinish, call_arg(launch, ARG_command_queue));
    if (wrong_value_exists(wrong))
        (is_cl ? read_cl : read_gl)(&tail);
    else if (!is_cl)
        ADD(&tail, glFinish, 0);
}
