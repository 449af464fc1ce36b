/* Which of OpenGL's commands move bytes unchanged, and what its clears leave there. */
#include "model/execution/gl/gl.h"
#include "model/gl/rendering.h"

static bool converts(const struct execution *execution, const struct call *call,
                     const struct access *access)
{
    if (access->gl->buffer)
        return access->gl->path == GL_PATH_PIXEL_BUFFER && access->mode & ACCESS_WRITES;
    return access->gl->path != GL_PATH_COPY_IMAGE &&
           (access->gl->path != GL_PATH_TEXTURE_UPDATE || execution->may_swap_bytes ||
            execution->may_change_pixels ||
            call_arg(call, ARG_format) != access->storage.image.channels ||
            call_arg(call, ARG_type) != access->storage.image.type);
}

void gl_describe_effect(struct execution *execution, const struct call *call,
                        const struct access *access, struct effect *effect)
{
    effect->is_exact &= region_size(&effect->region) && !converts(execution, call, access);
    if (access->levels)
        return;
    /* The model gives a persistent map no access of its own. */
    if (access->mode & ACCESS_MAPS && call_arg(call, ARG_access) & GL_MAP_PERSISTENT_BIT &&
        call_arg(call, ARG_access) & GL_MAP_WRITE_BIT)
        effect->mode |= ACCESS_WRITES;
    /* The trace lacks a host's write that left a byte as it was. */
    if (access->mode & ACCESS_DISCARDS && access->gl->buffer && access->gl->buffer->mapping)
        effect->mode |= ACCESS_WRITES;
    /* New storage has a new size. */
    if (access->mode & ACCESS_DISCARDS && call_has(call, ARG_data))
        effect->region = region_linear(UINT64_MAX - 1);
}

static bool clear(struct execution *execution, const struct call *call, const struct effect *effect)
{
    struct image stored = effect->storage.image.width
                              ? effect->storage.image
                              : image_of_gl_format(call_arg(call, ARG_internalformat));
    struct texel_format format = texel_format_of(&stored, false);
    struct texel_format given = texel_format_of(
        &(struct image){API_GL, call_arg(call, ARG_format), .type = call_arg(call, ARG_type)},
        false);
    struct elements data = call_elements(call, ARG_data);
    uint8_t bytes[MAX_TEXEL_SIZE] = {0};
    uint8_t states[MAX_TEXEL_SIZE] = {0};
    uint32_t bounds[MAX_TEXEL_SIZE] = {0};
    if (!format.size || (call_arg(call, ARG_data) && (!given.size || data.count < given.size)))
        return false;
    if (data.count)
        texel_write(&(struct device_memory){sizeof bytes, bytes, states, .bounds = bounds}, 0,
                    &format, data.data, &given);
    effect_fill(execution, effect, bytes, format.size);
    contents_root(&execution->contents, effect->storage.root)->last_write = call->number;
    struct device_memory *memory =
        *states & ~BYTE_DEFINED ? effect_memory(execution, effect) : NULL;
    REGION_RUN_FOREACH (run, &effect->region, range_at(0, memory ? memory->size : 0))
        device_memory_taint(memory, range_at(run.at, run.length), BYTE_FREE);
    return true;
}

static bool writes_anything(const effect_array *effects)
{
    ARRAY_FOREACH (effect, effects) {
        if (effect->mode & (ACCESS_WRITES | ACCESS_DISCARDS))
            return true;
    }
    return false;
}

/* Display lists, and the old ways to draw, may write where the model sees no access. glEnd has the
 * accesses of glBegin. */
static void follow_legacy(struct execution *execution, const struct gl_context *context,
                          const struct call *call, const effect_array *effects)
{
    execution->contents.losses += gl_call_may_write_anything(call);
    if (context->listing.open &&
        (call->function->flags & FUNCTION_SETS_UNIFORM || writes_anything(effects)))
        execution_doubt(execution, API_GL, "a display list holds %s", call->function->name);
}

static bool is_default_transfer(const struct call *call)
{
    uint64_t name = call_arg(call, ARG_pname);
    uint64_t word = call_arg(call, ARG_param);
    bool is_scale = name == GL_RED_SCALE || name == GL_GREEN_SCALE || name == GL_BLUE_SCALE ||
                    name == GL_ALPHA_SCALE || name == GL_DEPTH_SCALE;
    return (call_id(call) == FN_glPixelTransferf ? word_to_float(word) : (double)word) == is_scale;
}

bool gl_follow(struct execution *execution, const struct call *call, const effect_array *effects)
{
    const struct gl_context *context = gl_model_current(execution->model.gl, call->thread);
    if (execution->options.only_lists || !context)
        return false;
    follow_legacy(execution, context, call, effects);
    switch (call_id(call)) {
    case FN_glPixelStorei:
    case FN_glPixelStoref:
        execution->may_swap_bytes |=
            call_arg(call, ARG_param) && (call_arg(call, ARG_pname) == GL_UNPACK_SWAP_BYTES ||
                                          call_arg(call, ARG_pname) == GL_PACK_SWAP_BYTES);
        break;
    case FN_glPixelTransferf:
    case FN_glPixelTransferi:
        execution->may_change_pixels |= !is_default_transfer(call);
        break;
    case FN_glTexEnvf:
    case FN_glTexEnvi:
    case FN_glTexEnvfv:
    case FN_glTexEnviv:
        if (call_arg(call, ARG_pname) == GL_TEXTURE_LOD_BIAS && call_arg_or(call, ARG_param, 1))
            execution_doubt(execution, API_GL, "a texture unit's own LOD bias is not followed");
        break;
    case FN_glFramebufferTextureMultiviewOVR:
        execution_doubt(execution, API_GL, "draws to several views are not followed");
        break;
    default:
        break;
    }
    if (call->function->flags & FUNCTION_SETS_UNIFORM)
        uniforms_set(execution, call);
    return call->function->flags & FUNCTION_FILLS && effects->count == 1 &&
           clear(execution, call, effects->items);
}
