/* Vertex arrays in the program's memory. A trace has their contents only at a draw, so that is
 * where they are pointed at. */
#include "driver/gl/arrays.h"
#include "proto/gl/formats.h"
#include "triage/export/exporter.h"

struct pointer_call {
    const char *start; /* its code, up to the pointer */
    const struct gl_vertex_array *vertex_array;
    struct gl_client_array array;
};

/* In the order of a draw's upload, after the generic arrays and before those of textures. */
static const struct {
    enum function_id setter;
    enum gl_slot slot;
} fixed_arrays[] = {
    {FN_glVertexPointer, GL_SLOT_VERTEX},
    {FN_glColorPointer, GL_SLOT_COLOR},
    {FN_glSecondaryColorPointer, GL_SLOT_SECONDARY_COLOR},
    {FN_glNormalPointer, GL_SLOT_NORMAL},
};

/* GL_MODEL_ATTRIBS for another. */
static uint64_t slot_of(const struct gl_context *context, const struct call *call)
{
    for (size_t i = 0; i < LENGTH_OF(fixed_arrays); i++) {
        if (call_id(call) == fixed_arrays[i].setter)
            return fixed_arrays[i].slot;
    }
    if (call_id(call) == FN_glTexCoordPointer)
        return GL_SLOT_TEXCOORD + context->client_texture;
    return call_arg_or(call, ARG_index, GL_MODEL_ATTRIBS);
}

void export_note_pointer(struct exporter *exporter, const struct gl_context *context)
{
    const struct call *call = exporter->call;
    struct script *script = &exporter->script;
    const char *start = TEXT("%s(", call->function->name);
    for (int arg = 0; arg + 1 < call->function->param_count; arg++)
        start = TEXT("%s%s, ", start, export_argument(exporter, arg));
    struct pointer_call noted = {
        script_keep(script, start),
        context->vertex_array,
        {.size = (GLint)call_arg_or(call, ARG_size, 3),
         .type = call_arg(call, ARG_type),
         .stride = (GLint)call_arg(call, ARG_stride)},
    };
    map_put(&exporter->gl.pointer_calls, slot_of(context, call),
            arena_copy(&script->arena, &noted, sizeof noted));
}

/* False if the array is in use and no noted call explains it. */
static bool add_array(struct exporter *exporter, const struct gl_vertex_array *state, unsigned slot,
                      struct gl_client_arrays *arrays)
{
    const struct gl_vertex_binding *binding = &state->bindings[state->attribs[slot].binding];
    const struct pointer_call *noted = map_get(&exporter->gl.pointer_calls, slot);
    if (!(state->enabled >> slot & 1) || binding->buffer)
        return true;
    if (!noted || noted->vertex_array != state ||
        gl_attrib_size(noted->array.size, noted->array.type) != state->attribs[slot].element_size)
        return false;
    struct gl_client_array *array = &arrays->items[arrays->count++];
    *array = noted->array;
    array->slot = slot;
    array->divisor = (GLint)binding->divisor;
    return true;
}

/* Only the driver could tell which vertices indices and commands reach. */
static bool find_arrays(struct exporter *exporter, const struct gl_vertex_array *state,
                        struct gl_client_arrays *arrays)
{
    const struct call *call = exporter->call;
    bool is_known = !call_has(call, ARG_type) && !call_has(call, ARG_indirect) &&
                    !call_has(call, ARG_drawcount);
    for (unsigned slot = 0; slot < GL_MODEL_GENERIC_ATTRIBS; slot++)
        is_known &= add_array(exporter, state, slot, arrays);
    for (size_t i = 0; i < LENGTH_OF(fixed_arrays); i++)
        is_known &= add_array(exporter, state, fixed_arrays[i].slot, arrays);
    for (unsigned slot = GL_SLOT_FOG; slot < GL_MODEL_ATTRIBS; slot++)
        is_known &= add_array(exporter, state, slot, arrays);
    return is_known && gl_client_arrays_measure(arrays, NULL, call, call->args, NULL);
}

void export_point_arrays(struct exporter *exporter, const struct gl_context *context,
                         struct payload *upload)
{
    struct gl_client_arrays arrays = {0};
    if (!find_arrays(exporter, context->vertex_array, &arrays) ||
        arrays.upload_size != upload->size) {
        export_refuse(exporter,
                      "it draws from vertex arrays in the program's memory; put them in buffers");
        return;
    }
    const char *bytes = export_load(exporter, upload);
    const struct gl_buffer *bound = gl_context_buffer(context, GL_ARRAY_BUFFER);
    if (bound)
        EMIT("glBindBuffer(GL_ARRAY_BUFFER, 0);");
    for (size_t i = 0; bytes && i < arrays.count; i++) {
        const struct gl_client_array *array = &arrays.items[i];
        const struct pointer_call *noted = map_get(&exporter->gl.pointer_calls, array->slot);
        struct data data = {bytes + array->position, array->length, gl_component_type(array->type),
                            .noun = "vertices", .is_lasting = true};
        const char *pointer = data_pointer(exporter, data).code;
        if (array->offset)
            pointer = TEXT("(char *)(%s) - %s", pointer, NUMBER(array->offset));
        bool is_other_unit = array->slot >= GL_SLOT_TEXCOORD &&
                             array->slot - GL_SLOT_TEXCOORD != context->client_texture;
        if (is_other_unit)
            EMIT("glClientActiveTexture(GL_TEXTURE%u);", array->slot - GL_SLOT_TEXCOORD);
        EMIT("%s%s);", noted->start, pointer);
        if (is_other_unit)
            EMIT("glClientActiveTexture(GL_TEXTURE0 + %u);", context->client_texture);
    }
    if (bound)
        EMIT("glBindBuffer(GL_ARRAY_BUFFER, %s);",
             object_code(exporter, OBJECT_gl_buffer, bound->object.name));
}
