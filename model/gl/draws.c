#include "model/gl/draws.h"

#include "model/gl/objects/framebuffers.h"
#include "model/gl/objects/textures.h"
#include "proto/gl/formats.h"

enum { GRAPHICS_STAGES = GL_COMPUTE_SHADER_BIT - 1 };

static const struct range unbounded = {0, UINT64_MAX};

static struct gl_access *access_unit(const struct gl_step *step, uint32_t unit, int target_index)
{
    struct gl_texture *texture = gl_unit_texture(step->context, unit, target_index);
    GLenum filter = gl_unit_sampling(step->context, unit, texture)->min_filter;
    uint64_t last =
        filter == GL_NEAREST || filter == GL_LINEAR ? texture->base_level : texture->max_level;
    return gl_access_texture(step, texture, (struct range){texture->base_level, last + 1},
                             unbounded, GL_PATH_FETCH, GL_ACCESS_READS);
}

static struct gl_access *access_resource(const struct gl_step *step,
                                         const struct gl_resource *resource)
{
    unsigned flags = gl_flags_of_uses(resource->declared.uses);
    if (resource->path == GL_PATH_FETCH)
        return access_unit(step, resource->binding, resource->target_index);
    if (resource->path == GL_PATH_IMAGE) {
        const struct gl_image *image = &step->context->images[resource->binding];
        return gl_access_image(step, image, GL_PATH_IMAGE,
                               flags & gl_flags_of_access(image->access));
    }
    const struct gl_buffer_range *bound = gl_resource_range(step->context, resource);
    struct range bytes = range_common(resource->bytes, (struct range){0, bound->size});
    struct range range = {range_at(bound->offset, bytes.start).end,
                          range_at(bound->offset, bytes.end).end};
    return gl_access_buffer(step, bound->buffer, range, resource->path, flags);
}

static void access_program(const struct gl_step *step, const struct gl_program *program,
                           GLbitfield stages)
{
    if (!program || !program->executable)
        return;
    ARRAY_FOREACH (resource, &program->executable->resources) {
        if (!(resource->stages & stages) || resource->binding >= GL_MODEL_BINDINGS)
            continue;
        struct gl_access *access = access_resource(step, resource);
        if (!access) {
            ARRAY_PUSH(&step->model->empty_resources, resource);
            continue;
        }
        access->resource = resource;
        access->flags |= program->executable->variants.current << GL_ACCESS_VARIANT_SHIFT;
        if ((resource->stages & stages) == GL_FRAGMENT_SHADER_BIT)
            access->flags |= GL_ACCESS_FRAGMENT;
    }
}

static bool has_fragment_shader(const struct gl_context *context)
{
    enum { FRAGMENT_STAGE = 1 };
    const struct gl_program *program = context->program;
    if (!program)
        return context->pipeline && context->pipeline->stages[FRAGMENT_STAGE];
    /* A program from a binary has no stage that is known. */
    const struct gl_stage *stages = program->executable ? program->executable->stages : NULL;
    return !stages || stages[FRAGMENT_STAGE].files.count || !stages[0].files.count;
}

/* Each unit applies the first of these targets that is enabled, if its texture is complete (GL 4.6
 * compatibility, section 16.2). */
static void access_fixed_function(const struct gl_step *step)
{
    static const GLenum targets[] = {GL_TEXTURE_CUBE_MAP, GL_TEXTURE_3D, GL_TEXTURE_RECTANGLE,
                                     GL_TEXTURE_2D, GL_TEXTURE_1D};
    const struct gl_context *context = step->context;
    for (uint32_t unit = 0; unit < GL_MODEL_FIXED_UNITS; unit++) {
        for (size_t i = 0; context->switches.texturing[unit] && i < LENGTH_OF(targets); i++) {
            int index = gl_texture_target_index(targets[i]);
            if (!(context->switches.texturing[unit] >> index & 1))
                continue;
            const struct gl_texture *texture = gl_unit_texture(context, unit, index);
            bool applies =
                texture->has_unknown_levels ||
                gl_texture_is_complete(texture, gl_unit_sampling(context, unit, texture));
            struct gl_access *access = applies ? access_unit(step, unit, index) : NULL;
            if (access)
                access->flags |= GL_ACCESS_FRAGMENT;
            break;
        }
    }
}

static void access_shaders(const struct gl_step *step, GLbitfield stages)
{
    if (stages & GL_FRAGMENT_SHADER_BIT && !has_fragment_shader(step->context))
        access_fixed_function(step);
    const struct gl_pipeline *pipeline = step->context->pipeline;
    if (step->context->program || !pipeline) {
        access_program(step, step->context->program, stages);
        return;
    }
    while (stages) {
        const struct gl_program *program = pipeline->stages[__builtin_ctz(stages)];
        GLbitfield own = 0;
        for (size_t i = 0; i < GL_MODEL_STAGES; i++)
            own |= (GLbitfield)(pipeline->stages[i] == program) << i;
        access_program(step, program, stages & own);
        stages &= ~own;
    }
}

static void access_dispatch(const struct gl_step *step)
{
    const uint64_t *groups = step->call->args;
    if (groups[0] && groups[1] && groups[2])
        access_shaders(step, GL_COMPUTE_SHADER_BIT);
}

static void access_commands(const struct gl_step *step, GLenum target, uint64_t offset,
                            uint64_t size, unsigned flags)
{
    gl_access_buffer(step, gl_context_buffer(step->context, target), range_at(offset, size),
                     GL_PATH_COMMAND, GL_ACCESS_READS | flags);
}

static void access_indirect_dispatch(const struct gl_step *step)
{
    access_commands(step, GL_DISPATCH_INDIRECT_BUFFER, gl_arg(step, ARG_indirect),
                    3 * sizeof(GLuint), GL_ACCESS_WHOLE);
    access_shaders(step, GL_COMPUTE_SHADER_BIT);
}

/* The elements that a draw fetches from its arrays, as far as its arguments tell. */
struct fetch {
    struct range vertices;
    struct range instances;
    bool every_vertex;
};

static void access_attrib(const struct gl_step *step, const struct gl_attrib *attrib,
                          struct fetch fetch)
{
    const struct gl_vertex_binding *binding =
        &step->context->vertex_array->bindings[attrib->binding];
    struct range elements = binding->divisor ? fetch.instances : fetch.vertices;
    bool whole = !binding->divisor && fetch.every_vertex;
    if (binding->divisor && elements.end != UINT64_MAX)
        elements.end = elements.start + (elements.end - elements.start - 1) / binding->divisor + 1;

    uint64_t start = binding->offset + attrib->relative_offset;
    struct range range = {start + elements.start * binding->stride, UINT64_MAX};
    uint64_t size = binding->buffer ? binding->buffer->size : 0;
    if (elements.end > UINT32_MAX && binding->stride && size >= start + attrib->element_size)
        elements.end = (size - start - attrib->element_size) / binding->stride + 1;
    if (elements.end <= UINT32_MAX || !binding->stride)
        range.end = start + (elements.end - 1) * binding->stride + attrib->element_size;
    whole &= binding->stride == attrib->element_size;
    gl_access_buffer(step, binding->buffer, range, GL_PATH_VERTEX,
                     GL_ACCESS_READS | (whole ? GL_ACCESS_WHOLE : 0));
}

static uint64_t attribs_in_use(const struct gl_context *context)
{
    const struct gl_program *program = context->program;
    if (!program && context->pipeline)
        program = context->pipeline->stages[0];
    uint64_t fixed = UINT64_MAX << GL_MODEL_GENERIC_ATTRIBS;
    uint64_t generic = program && program->executable ? program->executable->inputs : 1;
    return context->vertex_array->enabled & (fixed | generic);
}

static void access_pipeline(const struct gl_step *step, struct fetch fetch)
{
    const struct gl_context *context = step->context;
    for (uint64_t attribs = attribs_in_use(context); attribs;)
        access_attrib(step, &context->vertex_array->attribs[gl_take_bit(&attribs)], fetch);
    bool discards = context->switches.rasterizer_discard;
    access_shaders(step, GRAPHICS_STAGES & ~(discards ? GL_FRAGMENT_SHADER_BIT : 0));
    gl_access_draw_buffers(step);
    if (!context->feedback->active || context->feedback->paused)
        return;
    for (size_t i = 0; i < GL_MODEL_FEEDBACKS; i++) {
        struct gl_buffer_range bound = context->feedback->buffers[i];
        gl_access_buffer(step, bound.buffer, range_at(bound.offset, bound.size), GL_PATH_FEEDBACK,
                         GL_ACCESS_WRITES);
    }
}

static void access_indices(const struct gl_step *step, struct range range, unsigned flags)
{
    if (call_has(step->call, ARG_type))
        gl_access_buffer(step, step->context->vertex_array->elements, range, GL_PATH_ELEMENT,
                         GL_ACCESS_READS | flags);
}

static struct range index_bytes(const struct gl_step *step, uint64_t offset, uint64_t count)
{
    return range_at(offset,
                    (uint32_t)count * (uint64_t)gl_attrib_size(1, (GLenum)gl_arg(step, ARG_type)));
}

static void access_draw(const struct gl_step *step)
{
    const struct call *call = step->call;
    uint32_t count = gl_extent(call, ARG_count);
    uint64_t base_instance = (uint32_t)call_arg(call, ARG_baseinstance);
    struct fetch fetch = {unbounded, range_at(base_instance, gl_extent(call, ARG_instancecount)),
                          call_has(call, ARG_first)};
    if (!count || range_is_empty(fetch.instances))
        return;
    if (fetch.every_vertex) {
        fetch.vertices = range_at((uint32_t)call_arg(call, ARG_first), count);
    } else {
        int64_t base = (int32_t)call_arg(call, ARG_basevertex);
        int64_t lowest = base + (uint32_t)call_arg(call, ARG_start);
        fetch.vertices.start = lowest > 0 ? (uint64_t)lowest : 0;
        if (call_has(call, ARG_end))
            fetch.vertices.end = (uint64_t)(base + (uint32_t)call_arg(call, ARG_end)) + 1;
        access_indices(step, index_bytes(step, call_arg(call, ARG_indices), count),
                       GL_ACCESS_WHOLE);
    }
    access_pipeline(step, fetch);
}

static void access_multi_draw(const struct gl_step *step)
{
    struct elements counts = call_elements(step->call, ARG_count);
    bool indexed = call_has(step->call, ARG_indices);
    struct elements starts = call_elements(step->call, indexed ? ARG_indices : ARG_first);
    struct range all = {UINT64_MAX, 0};
    for (size_t i = 0; i < counts.count; i++) {
        uint64_t start = elements_at(starts, i);
        uint64_t count = elements_at(counts, i);
        struct range one = indexed ? index_bytes(step, start, count) : range_at(start, count);
        if (!range_is_empty(one))
            all = (struct range){one.start < all.start ? one.start : all.start,
                                 one.end > all.end ? one.end : all.end};
    }
    if (range_is_empty(all))
        return;
    access_indices(step, all, 0);
    access_pipeline(step, (struct fetch){indexed ? unbounded : all, range_at(0, 1), false});
}

static void access_indirect_draw(const struct gl_step *step)
{
    const struct call *call = step->call;
    bool counted = call_has(call, ARG_maxdrawcount);
    uint64_t count = gl_extent(call, counted ? ARG_maxdrawcount : ARG_drawcount);
    uint64_t size = (call_has(call, ARG_type) ? 5 : 4) * sizeof(GLuint);
    uint64_t stride = call_arg(call, ARG_stride) ? gl_extent(call, ARG_stride) : size;
    if (!count)
        return;
    if (counted)
        access_commands(step, GL_PARAMETER_BUFFER, call_arg(call, ARG_drawcount), sizeof(GLuint),
                        GL_ACCESS_WHOLE);
    access_commands(step, GL_DRAW_INDIRECT_BUFFER, call_arg(call, ARG_indirect),
                    (count - 1) * stride + size, stride == size && !counted ? GL_ACCESS_WHOLE : 0);
    access_indices(step, unbounded, 0);
    access_pipeline(step, (struct fetch){unbounded, unbounded, false});
}

/* Between glBegin and glEnd the vertices come from the calls, so only the rest of a draw counts. */
static void access_immediate_draw(const struct gl_step *step)
{
    access_shaders(step, GRAPHICS_STAGES);
    gl_access_draw_buffers(step);
}

static void set_condition(const struct gl_step *step)
{
    step->context->renders_conditionally = call_id(step->call) == FN_glBeginConditionalRender;
}

const struct gl_handler gl_draw_handlers[] = {
    {GL_ON_SUCCESS, set_condition, {FN_glBeginConditionalRender, FN_glEndConditionalRender}},
    {GL_ON_ACCESS, access_dispatch, {FN_glDispatchCompute, FN_glDispatchComputeGroupSizeARB}},
    {GL_ON_ACCESS, access_indirect_dispatch, {FN_glDispatchComputeIndirect}},
    {GL_ON_ACCESS,
     access_draw,
     {FN_glDrawArrays, FN_glDrawArraysInstanced, FN_glDrawArraysInstancedBaseInstance,
      FN_glDrawElements, FN_glDrawElementsBaseVertex, FN_glDrawElementsInstanced,
      FN_glDrawElementsInstancedBaseInstance, FN_glDrawElementsInstancedBaseVertex,
      FN_glDrawElementsInstancedBaseVertexBaseInstance, FN_glDrawRangeElements,
      FN_glDrawRangeElementsBaseVertex, FN_glDrawTransformFeedback,
      FN_glDrawTransformFeedbackInstanced, FN_glDrawTransformFeedbackStream,
      FN_glDrawTransformFeedbackStreamInstanced}},
    {GL_ON_ACCESS,
     access_multi_draw,
     {FN_glMultiDrawArrays, FN_glMultiDrawElements, FN_glMultiDrawElementsBaseVertex}},
    {GL_ON_ACCESS,
     access_indirect_draw,
     {FN_glDrawArraysIndirect, FN_glDrawElementsIndirect, FN_glMultiDrawArraysIndirect,
      FN_glMultiDrawElementsIndirect, FN_glMultiDrawArraysIndirectCount,
      FN_glMultiDrawElementsIndirectCount}},
    {GL_ON_ACCESS, access_immediate_draw, {FN_glEnd}},
    {0},
};
