/* The parameters of textures and samplers. */
#include "model/gl/objects/objects.h"

enum { TEXTURE_SRGB_DECODE = 0x8a48 };

/* A gl*Parameter* function takes its values as its last argument. */
static const struct param *values_of(const struct call *call)
{
    return function_result(call->function) - 1;
}

static double parameter_real(const struct call *call, size_t index)
{
    const struct param *param = values_of(call);
    uint64_t word = param->passing == PASS_VALUE
                        ? call->args[call->function->param_count - 1]
                        : elements_at(call_elements(call, param->key), index);
    return param->type == TYPE_F32 ? word_to_float(word) : (double)(int64_t)word;
}

static uint32_t parameter_value(const struct call *call, size_t index)
{
    double value = parameter_real(call, index);
    return value >= 0 && value < UINT32_MAX ? (uint32_t)(value + 0.5) : UINT32_MAX;
}

static void set_sampling(struct gl_sampling *sampling, const struct call *call)
{
    uint64_t name = call_arg(call, ARG_pname);
    uint32_t value = parameter_value(call, 0);
    switch (name) {
    case GL_TEXTURE_MIN_FILTER:
        sampling->min_filter = value;
        break;
    case GL_TEXTURE_MAG_FILTER:
        sampling->mag_filter = value;
        break;
    case GL_TEXTURE_WRAP_S:
    case GL_TEXTURE_WRAP_T:
    case GL_TEXTURE_WRAP_R:
        sampling->wraps[name == GL_TEXTURE_WRAP_R ? 2 : name - GL_TEXTURE_WRAP_S] = value;
        sampling->has_other_parameters |= value == GL_CLAMP;
        break;
    case GL_TEXTURE_COMPARE_MODE:
        sampling->compares = value != GL_NONE;
        break;
    case GL_TEXTURE_COMPARE_FUNC:
        sampling->compare_function = value;
        break;
    case GL_TEXTURE_MIN_LOD:
        sampling->min_lod = (float)parameter_real(call, 0);
        break;
    case GL_TEXTURE_MAX_LOD:
        sampling->max_lod = (float)parameter_real(call, 0);
        break;
    case GL_TEXTURE_LOD_BIAS:
        sampling->lod_bias = (float)parameter_real(call, 0);
        break;
    case GL_TEXTURE_BORDER_COLOR:
        for (size_t i = 0; i < LENGTH_OF(sampling->border); i++) {
            sampling->border[i] = (float)parameter_real(call, i);
            sampling->has_other_parameters |=
                values_of(call)->type != TYPE_F32 && sampling->border[i] != 0;
        }
        break;
    case GL_TEXTURE_MAX_ANISOTROPY:
        sampling->has_other_parameters |= parameter_real(call, 0) > 1;
        break;
    case GL_DEPTH_STENCIL_TEXTURE_MODE:
    case GL_DEPTH_TEXTURE_MODE:
    case GL_TEXTURE_REDUCTION_MODE_ARB:
    case TEXTURE_SRGB_DECODE:
        sampling->has_other_parameters = true;
        break;
    default:
        break;
    }
}

static void set_texture_parameter(const struct gl_step *step)
{
    struct gl_texture *texture = gl_call_texture(step->context, step->call);
    uint64_t name = gl_arg(step, ARG_pname);
    if (!texture)
        return;
    texture->has_unknown_levels |= name == GL_GENERATE_MIPMAP;
    if (name == GL_TEXTURE_BASE_LEVEL)
        texture->base_level = parameter_value(step->call, 0);
    if (name == GL_TEXTURE_MAX_LEVEL)
        texture->max_level = parameter_value(step->call, 0);
    for (size_t i = 0; i < LENGTH_OF(texture->swizzle); i++) {
        if (name == GL_TEXTURE_SWIZZLE_R + i || name == GL_TEXTURE_SWIZZLE_RGBA)
            texture->swizzle[i] =
                parameter_value(step->call, name == GL_TEXTURE_SWIZZLE_RGBA ? i : 0);
    }
    set_sampling(&texture->sampling, step->call);
}

static void set_sampler_parameter(const struct gl_step *step)
{
    struct gl_sampler *sampler = gl_obtain(step, GL_KIND_SAMPLER, gl_arg(step, ARG_sampler));
    if (sampler)
        set_sampling(&sampler->sampling, step->call);
}

const struct gl_handler gl_parameter_handlers[] = {
    {GL_ON_SUCCESS,
     set_texture_parameter,
     {FN_glTexParameteri, FN_glTexParameterf, FN_glTexParameteriv, FN_glTexParameterfv,
      FN_glTexParameterIiv, FN_glTexParameterIuiv, FN_glTextureParameteri, FN_glTextureParameterf,
      FN_glTextureParameteriv, FN_glTextureParameterfv, FN_glTextureParameterIiv,
      FN_glTextureParameterIuiv}},
    {GL_ON_SUCCESS,
     set_sampler_parameter,
     {FN_glSamplerParameteri, FN_glSamplerParameterf, FN_glSamplerParameteriv,
      FN_glSamplerParameterfv, FN_glSamplerParameterIiv, FN_glSamplerParameterIuiv}},
    {0},
};
