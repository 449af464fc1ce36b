/* Vertex arrays, and the compatibility profile's stack of client state. */
#include "model/gl/objects/objects.h"
#include "proto/gl/formats.h"

/* `size` and `type` are what a setter without those arguments means. */
static const struct {
    enum function_id setter;
    GLenum capability;
    enum gl_slot slot;
    GLint size;
    GLenum type;
} fixed_arrays[] = {
    {FN_glVertexPointer, GL_VERTEX_ARRAY, GL_SLOT_VERTEX, 0, 0},
    {FN_glNormalPointer, GL_NORMAL_ARRAY, GL_SLOT_NORMAL, 3, 0},
    {FN_glColorPointer, GL_COLOR_ARRAY, GL_SLOT_COLOR, 0, 0},
    {FN_glIndexPointer, GL_INDEX_ARRAY, GL_SLOT_INDEX, 1, 0},
    {FN_glTexCoordPointer, GL_TEXTURE_COORD_ARRAY, GL_SLOT_TEXCOORD, 0, 0},
    {FN_glEdgeFlagPointer, GL_EDGE_FLAG_ARRAY, GL_SLOT_EDGE_FLAG, 1, GL_UNSIGNED_BYTE},
    {FN_glFogCoordPointer, GL_FOG_COORD_ARRAY, GL_SLOT_FOG, 1, 0},
    {FN_glSecondaryColorPointer, GL_SECONDARY_COLOR_ARRAY, GL_SLOT_SECONDARY_COLOR, 0, 0},
};

void gl_vertex_array_drop(struct gl_vertex_array *array, const struct gl_buffer *buffer)
{
    for (size_t i = 0; i < GL_MODEL_ATTRIBS; i++)
        GL_DROP(&array->bindings[i].buffer, buffer);
    GL_DROP(&array->elements, buffer);
}

void gl_vertex_array_reset(struct gl_vertex_array *array)
{
    array->enabled = 0;
    for (uint32_t i = 0; i < GL_MODEL_ATTRIBS; i++) {
        array->attribs[i] = (struct gl_attrib){i, 0, 16};
        array->bindings[i].offset = 0;
        array->bindings[i].stride = 16;
    }
}

static struct gl_vertex_array *changed_array(const struct gl_step *step)
{
    if (call_has(step->call, ARG_vaobj))
        return gl_obtain(step, GL_KIND_VERTEX_ARRAY, gl_arg(step, ARG_vaobj));
    return step->context->vertex_array;
}

static void set_bit(uint64_t *mask, uint64_t position, bool value)
{
    *mask = (*mask & ~(UINT64_C(1) << position)) | (uint64_t)value << position;
}

static void bind_array(const struct gl_step *step)
{
    GL_ASSIGN(&step->context->vertex_array,
              gl_obtain_to_bind(step, GL_KIND_VERTEX_ARRAY, step->call->args[0]));
}

static void bind_elements(const struct gl_step *step)
{
    struct gl_vertex_array *array = changed_array(step);
    GL_ASSIGN(&array->elements, gl_obtain_to_bind(step, GL_KIND_BUFFER, gl_arg(step, ARG_buffer)));
}

static void enable_attrib(const struct gl_step *step)
{
    enum function_id id = call_id(step->call);
    uint64_t index = gl_arg(step, ARG_index);
    if (index < GL_MODEL_GENERIC_ATTRIBS)
        set_bit(&changed_array(step)->enabled, index,
                id == FN_glEnableVertexAttribArray || id == FN_glEnableVertexArrayAttrib);
}

static void describe(struct gl_attrib *attrib, const struct call *call, GLint size, GLenum type)
{
    attrib->relative_offset = (uint32_t)call_arg(call, ARG_relativeoffset);
    attrib->element_size = gl_attrib_size((GLint)call_arg_or(call, ARG_size, (uint64_t)size),
                                          (GLenum)call_arg_or(call, ARG_type, type));
}

static void point_at(const struct gl_step *step, uint64_t slot, GLint size, GLenum type)
{
    struct gl_vertex_array *array = changed_array(step);
    struct gl_attrib *attrib = &array->attribs[slot];
    struct gl_vertex_binding *binding = &array->bindings[slot];
    describe(attrib, step->call, size, type);
    attrib->binding = (uint32_t)slot;
    GL_ASSIGN(&binding->buffer,
              call_has(step->call, ARG_buffer)
                  ? gl_obtain_to_bind(step, GL_KIND_BUFFER, gl_arg(step, ARG_buffer))
                  : gl_context_buffer(step->context, GL_ARRAY_BUFFER));
    binding->offset = gl_arg(step, ARG_pointer);
    binding->stride = gl_extent(step->call, ARG_stride);
    if (!binding->stride)
        binding->stride = attrib->element_size;
}

static void set_pointer(const struct gl_step *step)
{
    if (gl_arg(step, ARG_index) < GL_MODEL_GENERIC_ATTRIBS)
        point_at(step, gl_arg(step, ARG_index), 0, 0);
}

static void set_fixed_array(const struct gl_step *step)
{
    enum function_id id = call_id(step->call);
    uint64_t capability = gl_arg(step, ARG_array);
    uint64_t unit = call_has(step->call, ARG_texunit)
                        ? (uint32_t)gl_arg(step, ARG_texunit) - GL_TEXTURE0
                        : call_arg_or(step->call, ARG_index, step->context->client_texture);
    if (capability >= GL_TEXTURE0 && capability <= GL_TEXTURE31) {
        unit = capability - GL_TEXTURE0;
        capability = GL_TEXTURE_COORD_ARRAY;
    }
    for (size_t i = 0; i < LENGTH_OF(fixed_arrays); i++) {
        uint64_t slot = fixed_arrays[i].slot;
        if (slot == GL_SLOT_TEXCOORD)
            slot += unit;
        if (slot >= GL_MODEL_ATTRIBS)
            continue;
        if (fixed_arrays[i].setter == id)
            point_at(step, slot, fixed_arrays[i].size, fixed_arrays[i].type);
        if (fixed_arrays[i].capability == capability)
            set_bit(&changed_array(step)->enabled, slot, id == FN_glEnableClientState);
    }
}

static void select_client_texture(const struct gl_step *step)
{
    step->context->client_texture = (uint32_t)gl_arg(step, ARG_texture) - GL_TEXTURE0;
}

static void set_format(const struct gl_step *step)
{
    uint64_t index = gl_arg(step, ARG_attribindex);
    if (index < GL_MODEL_GENERIC_ATTRIBS)
        describe(&changed_array(step)->attribs[index], step->call, 0, 0);
}

static void connect(struct gl_vertex_array *array, uint64_t attrib, uint64_t binding)
{
    if (attrib < GL_MODEL_GENERIC_ATTRIBS && binding < GL_MODEL_GENERIC_ATTRIBS)
        array->attribs[attrib].binding = (uint32_t)binding;
}

static void set_binding(const struct gl_step *step)
{
    connect(changed_array(step), gl_arg(step, ARG_attribindex), gl_arg(step, ARG_bindingindex));
}

static void set_divisor(const struct gl_step *step)
{
    struct gl_vertex_array *array = changed_array(step);
    uint64_t index = call_arg_or(step->call, ARG_bindingindex, gl_arg(step, ARG_index));
    if (call_has(step->call, ARG_index))
        connect(array, index, index);
    if (index < GL_MODEL_GENERIC_ATTRIBS)
        array->bindings[index].divisor = (uint32_t)gl_arg(step, ARG_divisor);
}

static void attach_buffer(const struct gl_step *step, uint64_t index, uint64_t name,
                          uint64_t offset, uint64_t stride)
{
    if (index >= GL_MODEL_GENERIC_ATTRIBS)
        return;
    struct gl_vertex_array *array = changed_array(step);
    struct gl_vertex_binding *binding = &array->bindings[index];
    GL_ASSIGN(&binding->buffer, gl_obtain_to_bind(step, GL_KIND_BUFFER, name));
    binding->offset = offset;
    binding->stride = (uint32_t)stride;
}

static void bind_buffer(const struct gl_step *step)
{
    attach_buffer(step, gl_arg(step, ARG_bindingindex), gl_arg(step, ARG_buffer),
                  gl_arg(step, ARG_offset), gl_arg(step, ARG_stride));
}

static void bind_buffers(const struct gl_step *step)
{
    struct elements names = call_elements(step->call, ARG_buffers);
    struct elements offsets = call_elements(step->call, ARG_offsets);
    struct elements strides = call_elements(step->call, ARG_strides);
    for (uint32_t i = 0; i < gl_extent(step->call, ARG_count) && i < GL_MODEL_ATTRIBS; i++)
        attach_buffer(step, gl_arg(step, ARG_first) + i, elements_at(names, i),
                      elements_at(offsets, i), elements_at(strides, i));
}

static void copy_array(struct gl_vertex_array *to, const struct gl_vertex_array *from)
{
    struct gl_object identity = to->object;
    gl_vertex_array_drop(to, NULL);
    *to = *from;
    to->object = identity;
    for (size_t i = 0; i < GL_MODEL_ATTRIBS; i++)
        gl_retain(to->bindings[i].buffer);
    gl_retain(to->elements);
}

static void push_client_state(const struct gl_step *step)
{
    struct gl_context *context = step->context;
    struct gl_client_state state = {
        .mask = (GLbitfield)gl_arg(step, ARG_mask),
        .pack = context->pack,
        .unpack = context->unpack,
        .pack_buffer = gl_retain(gl_context_buffer(context, GL_PIXEL_PACK_BUFFER)),
        .unpack_buffer = gl_retain(gl_context_buffer(context, GL_PIXEL_UNPACK_BUFFER)),
        .array_buffer = gl_retain(gl_context_buffer(context, GL_ARRAY_BUFFER)),
        .vertex_array = gl_retain(context->vertex_array),
        .contents = gl_object_create(step, GL_KIND_VERTEX_ARRAY, 0),
        .client_texture = context->client_texture,
    };
    copy_array(state.contents, context->vertex_array);
    ARRAY_PUSH(&context->client_stack, state);
}

void gl_client_state_release(struct gl_client_state *state)
{
    gl_release(state->pack_buffer);
    gl_release(state->unpack_buffer);
    gl_release(state->array_buffer);
    gl_release(state->vertex_array);
    gl_release(state->contents);
}

static void restore_buffer(struct gl_context *context, GLenum target, struct gl_buffer *buffer)
{
    struct gl_buffer **slot = gl_buffer_slot(context, target);
    GL_ASSIGN(slot, buffer);
}

/* The sizes of compressed blocks came after glClientAttribDefaultEXT, which leaves them alone. */
static void reset_pixel_store(struct gl_pixel_store *store)
{
    store->alignment = 4;
    store->row_length = store->image_height = 0;
    store->skip_pixels = store->skip_rows = store->skip_images = 0;
}

static void reset_client_state(const struct gl_step *step)
{
    struct gl_context *context = step->context;
    if (call_id(step->call) == FN_glPushClientAttribDefaultEXT)
        push_client_state(step);
    if (gl_arg(step, ARG_mask) & GL_CLIENT_PIXEL_STORE_BIT) {
        reset_pixel_store(&context->pack);
        reset_pixel_store(&context->unpack);
        restore_buffer(context, GL_PIXEL_PACK_BUFFER, NULL);
        restore_buffer(context, GL_PIXEL_UNPACK_BUFFER, NULL);
    }
    if (gl_arg(step, ARG_mask) & GL_CLIENT_VERTEX_ARRAY_BIT) {
        gl_vertex_array_drop(context->vertex_array, NULL);
        gl_vertex_array_reset(context->vertex_array);
        restore_buffer(context, GL_ARRAY_BUFFER, NULL);
        context->client_texture = 0;
    }
}

static void pop_client_state(const struct gl_step *step)
{
    struct gl_context *context = step->context;
    if (!context->client_stack.count)
        return;
    struct gl_client_state *state = &context->client_stack.items[--context->client_stack.count];
    if (state->mask & GL_CLIENT_PIXEL_STORE_BIT) {
        context->pack = state->pack;
        context->unpack = state->unpack;
        restore_buffer(context, GL_PIXEL_PACK_BUFFER, state->pack_buffer);
        restore_buffer(context, GL_PIXEL_UNPACK_BUFFER, state->unpack_buffer);
    }
    if (state->mask & GL_CLIENT_VERTEX_ARRAY_BIT) {
        GL_ASSIGN(&context->vertex_array, state->vertex_array);
        copy_array(state->vertex_array, state->contents);
        restore_buffer(context, GL_ARRAY_BUFFER, state->array_buffer);
        context->client_texture = state->client_texture;
    }
    gl_client_state_release(state);
}

const struct gl_handler gl_vertex_handlers[] = {
    {GL_ON_SUCCESS, bind_array, {FN_glBindVertexArray}},
    {GL_ON_SUCCESS, bind_elements, {FN_glVertexArrayElementBuffer}},
    {GL_ON_SUCCESS,
     enable_attrib,
     {FN_glEnableVertexAttribArray, FN_glDisableVertexAttribArray, FN_glEnableVertexArrayAttrib,
      FN_glDisableVertexArrayAttrib}},
    {GL_ON_SUCCESS,
     set_pointer,
     {FN_glVertexAttribPointer, FN_glVertexAttribIPointer, FN_glVertexAttribLPointer}},
    {GL_ON_SUCCESS,
     set_fixed_array,
     {FN_glEnableClientState, FN_glDisableClientState, FN_glVertexPointer, FN_glNormalPointer,
      FN_glColorPointer, FN_glIndexPointer, FN_glTexCoordPointer, FN_glEdgeFlagPointer,
      FN_glFogCoordPointer, FN_glSecondaryColorPointer}},
    {GL_ON_SUCCESS, select_client_texture, {FN_glClientActiveTexture}},
    {GL_ON_SUCCESS,
     set_format,
     {FN_glVertexAttribFormat, FN_glVertexAttribIFormat, FN_glVertexAttribLFormat,
      FN_glVertexArrayAttribFormat, FN_glVertexArrayAttribIFormat, FN_glVertexArrayAttribLFormat}},
    {GL_ON_SUCCESS, set_binding, {FN_glVertexAttribBinding, FN_glVertexArrayAttribBinding}},
    {GL_ON_SUCCESS,
     set_divisor,
     {FN_glVertexAttribDivisor, FN_glVertexBindingDivisor, FN_glVertexArrayBindingDivisor}},
    {GL_ON_SUCCESS, bind_buffer, {FN_glBindVertexBuffer, FN_glVertexArrayVertexBuffer}},
    {GL_ON_SUCCESS, bind_buffers, {FN_glBindVertexBuffers, FN_glVertexArrayVertexBuffers}},
    {GL_ON_SUCCESS, push_client_state, {FN_glPushClientAttrib}},
    {GL_ON_SUCCESS,
     reset_client_state,
     {FN_glClientAttribDefaultEXT, FN_glPushClientAttribDefaultEXT}},
    {GL_ON_SUCCESS, pop_client_state, {FN_glPopClientAttrib}},
    {0},
};
