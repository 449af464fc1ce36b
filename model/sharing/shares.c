/* Which OpenGL object an OpenCL memory object stands for. */
#include <CL/cl_gl.h>
#include <stdio.h>

#include "generated/cl.pb-c.h"
#include "model/cl/geometry.h"
#include "model/gl/objects/objects.h"
#include "model/gl/objects/textures.h"
#include "model/sharing/sharing.h"
#include "proto/note.h"

static struct sharing *sharing_of(struct cl_model *model)
{
    if (!model->sharing) {
        model->sharing = model->gl->sharing = memory_zeroed(sizeof *model->sharing);
        *model->sharing = (struct sharing){.gl = model->gl, .cl = model};
    }
    return model->sharing;
}

void sharing_destroy(struct sharing *sharing)
{
    if (!sharing)
        return;
    sharing_order_free(sharing);
    map_free(&sharing->groups, NULL);
    map_free(&sharing->shares, NULL);
    free(sharing);
}

uint64_t cl_call_gl_context(const struct call *call)
{
    struct elements list = call_elements(call, ARG_properties);
    for (size_t i = 0; i < list.count; i += 2) {
        if (elements_at(list, i) == CL_GL_CONTEXT_KHR)
            return elements_at(list, i + 1);
    }
    return 0;
}

uint64_t cl_call_share_group(const struct cl_model *model, const struct call *call)
{
    if (!model->sharing || !(call->function->flags & FUNCTION_SHARES_WITH_GL))
        return 0;
    return word_from_pointer(map_get(&model->sharing->groups, call_arg(call, ARG_context)));
}

void sharing_follow_context(struct cl_model *model, const struct call *call)
{
    const struct gl_context *context =
        model->gl ? map_get(&model->gl->contexts, cl_call_gl_context(call)) : NULL;
    if (context && call->result)
        map_put(&sharing_of(model)->groups, call->result, word_to_pointer(context->group->id));
    else if (model->sharing)
        map_remove(&model->sharing->groups, call->result);
}

struct gl_context *sharing_find_context(const struct sharing *sharing, uint64_t group)
{
    struct gl_context *oldest = NULL;
    MAP_FOREACH (entry, &sharing->gl->contexts) {
        struct gl_context *context = entry->value;
        if (context->group->id == group && (!oldest || context->id < oldest->id))
            oldest = context;
    }
    return oldest;
}

struct image gl_image_of_cl(const struct cl_image *image)
{
    static const struct {
        cl_channel_order order;
        GLenum formats[2]; /* by whether the channels are integers */
    } orders[] = {
        {CL_R, {GL_RED, GL_RED_INTEGER}},
        {CL_RG, {GL_RG, GL_RG_INTEGER}},
        {CL_RGBA, {GL_RGBA, GL_RGBA_INTEGER}},
        {CL_BGRA, {GL_BGRA, GL_BGRA_INTEGER}},
        {CL_sRGBA, {GL_RGBA}},
        {CL_sBGRA, {GL_BGRA}},
        {CL_DEPTH, {GL_DEPTH_COMPONENT}},
    };
    static const struct {
        cl_channel_type channel_type;
        GLenum type;
        bool is_integer;
    } types[] = {
        {CL_UNORM_INT8, GL_UNSIGNED_BYTE, false},     {CL_SNORM_INT8, GL_BYTE, false},
        {CL_UNORM_INT16, GL_UNSIGNED_SHORT, false},   {CL_SNORM_INT16, GL_SHORT, false},
        {CL_HALF_FLOAT, GL_HALF_FLOAT, false},        {CL_FLOAT, GL_FLOAT, false},
        {CL_UNSIGNED_INT8, GL_UNSIGNED_BYTE, true},   {CL_SIGNED_INT8, GL_BYTE, true},
        {CL_UNSIGNED_INT16, GL_UNSIGNED_SHORT, true}, {CL_SIGNED_INT16, GL_SHORT, true},
        {CL_UNSIGNED_INT32, GL_UNSIGNED_INT, true},   {CL_SIGNED_INT32, GL_INT, true},
    };
    struct image found = {API_GL, 0, 0, image->extent[0], image->extent[1], image->extent[2]};
    for (size_t i = 0; i < LENGTH_OF(orders); i++) {
        for (size_t k = 0; orders[i].order == image->channel_order && k < LENGTH_OF(types); k++) {
            GLenum format = orders[i].formats[types[k].is_integer];
            if (format && types[k].channel_type == image->channel_type) {
                found.channels = format;
                found.type = types[k].type;
            }
        }
    }
    return found;
}

bool share_describe(const struct call *call, struct cl_memory *memory)
{
    Pb__ClNote *note = note_unpack(call, &pb__cl_note__descriptor, NULL);
    const Pb__ClSharedObject *object = note ? note->shared_object : NULL;
    bool is_known = object;
    if (object && call_id(call) == FN_clCreateFromGLBuffer) {
        memory->kind = CL_KIND_BUFFER;
        memory->size = object->size;
    } else if (object) {
        cl_image_desc description = {object->type, object->width, object->height, object->depth,
                                     .image_array_size = object->array_size};
        is_known =
            cl_image_describe(&(cl_image_format){object->channel_order, object->channel_type},
                              &description, &memory->image);
        struct region whole = cl_image_region(&memory->image);
        memory->kind = CL_KIND_IMAGE;
        memory->size = region_extent(&whole);
    }
    pb__cl_note__free_unpacked(note, NULL);
    return is_known;
}

static bool reach_buffer(const struct share *share, struct gl_buffer_range bound,
                         struct gl_access *access)
{
    struct gl_buffer *buffer = bound.buffer;
    struct range range = range_at(bound.offset, share->memory->size);
    if (!buffer || range_is_empty(range) || range.end > buffer->size)
        return false;
    *access = (struct gl_access){&buffer->object, buffer,      buffer->storage,
                                 range,           .levels = 1, .path = GL_PATH_BUFFER_UPDATE};
    return true;
}

static bool reach_texture(const struct share *share, struct gl_texture *texture,
                          struct gl_access *access)
{
    const uint64_t *extent = share->memory->image.extent;
    struct gl_level shape = gl_texture_level(texture, share->level);
    int face = gl_cube_face(share->target);
    uint64_t level = (uint64_t)texture->first_level + share->level;
    if (texture->target != (face < 0 ? share->target : GL_TEXTURE_CUBE_MAP) || !shape.width ||
        shape.width != extent[0] || shape.height != extent[1] ||
        (face < 0 ? shape.depth : 1) != extent[2] || level >= GL_MODEL_LEVELS)
        return false;
    struct range layers =
        face < 0 ? range_at(texture->first_layer, gl_texture_layers(texture, share->level))
                 : range_at((uint64_t)texture->first_layer + (uint32_t)face, 1);
    *access = (struct gl_access){&texture->object,      NULL,
                                 texture->storage,      layers,
                                 .levels = 1U << level, .path = GL_PATH_TEXTURE_UPDATE};
    return true;
}

/* Whatever has the name now. */
static bool reach_by_name(const struct share *share, struct gl_access *access)
{
    void *object = gl_context_object(share_context(share), share->kind, share->name);
    struct gl_texture *texture = object;
    if (!object)
        return false;
    if (share->kind == GL_KIND_BUFFER)
        return reach_buffer(share, (struct gl_buffer_range){.buffer = object}, access);
    return share->target == GL_TEXTURE_BUFFER ? reach_buffer(share, texture->texels, access)
                                              : reach_texture(share, texture, access);
}

bool share_reach(const struct share *share, struct gl_access *access)
{
    return !share->obstacle && reach_by_name(share, access) &&
           access->storage->id == share->storage;
}

static const char *find_obstacle(const struct share *share, struct gl_access *access)
{
    if (share->target == GL_TEXTURE_2D_MULTISAMPLE ||
        share->target == GL_TEXTURE_2D_MULTISAMPLE_ARRAY)
        return "a multisample texture";
    if ((int32_t)share->level < 0)
        return "all levels of a texture at once";
    if (share->kind != GL_KIND_BUFFER && share->target != GL_TEXTURE_BUFFER &&
        !gl_image_of_cl(&share->memory->image).type)
        return "an image in a format that gpusync cannot copy";
    return reach_by_name(share, access) ? NULL : "an object whose storage the trace does not show";
}

static void name_object(struct share *share, const struct call *call)
{
    if (call_has(call, ARG_bufobj)) {
        share->kind = GL_KIND_BUFFER;
        share->name = (uint32_t)call_arg(call, ARG_bufobj);
    } else if (call_has(call, ARG_renderbuffer)) {
        share->kind = GL_KIND_RENDERBUFFER;
        share->name = (uint32_t)call_arg(call, ARG_renderbuffer);
        share->target = GL_RENDERBUFFER;
    } else {
        share->kind = GL_KIND_TEXTURE;
        share->name = (uint32_t)call_arg(call, ARG_texture);
        share->target = (GLenum)call_arg(call, ARG_target);
        share->level = (uint32_t)call_arg(call, ARG_miplevel);
    }
    snprintf(share->label, sizeof share->label, "from OpenGL %s %u", gl_kind_name(share->kind),
             share->name);
}

void share_create(struct cl_model *model, const struct call *call, struct cl_memory *memory)
{
    if (!model->gl)
        return;
    struct sharing *sharing = sharing_of(model);
    struct share *share = memory->storage->share = memory_zeroed(sizeof *share);
    Pb__ClNote *note = note_unpack(call, &pb__cl_note__descriptor, NULL);
    share->synchronises_implicitly = note && note->shared_object->synchronises_implicitly;
    pb__cl_note__free_unpacked(note, NULL);
    share->sharing = sharing;
    share->memory = memory;
    share->group = cl_call_share_group(model, call);
    name_object(share, call);

    struct gl_access access;
    share->obstacle = find_obstacle(share, &access);
    if (share->obstacle)
        return;
    share->storage = access.storage->id;
    share->next = map_put(&sharing->shares, share->storage, share);
}

static void unlink_share(struct share *share)
{
    struct map *shares = &share->sharing->shares;
    struct share *first = map_remove(shares, share->storage);
    struct share **link = &first;
    while (*link != share)
        link = &(*link)->next;
    *link = share->next;
    if (first)
        map_put(shares, share->storage, first);
}

void share_destroy(struct share *share)
{
    if (!share)
        return;
    if (!share->obstacle)
        unlink_share(share);
    observer_data_destroy(share->observed);
    ARRAY_FREE(&share->clock);
    ARRAY_FREE(&share->followers);
    free(share);
}
