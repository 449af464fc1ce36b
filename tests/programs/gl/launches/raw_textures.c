/* Images and samplers of each format, target and mode. */
#include <ctype.h>

#include "tests/programs/gl/launches/results.h"

enum { SIDE = 8, LAYERS = 12, LEVELS = 3, MAX_WORDS = SIDE * SIDE * LAYERS * 4 };

static const struct target {
    GLenum target;
    const char *name;
    int dimensions;    /* with the layers */
    const char *place; /* for a sampler */
    const char *texel; /* for an image */
} targets[] = {
    {GL_TEXTURE_1D, "1D", 1, "a.x", "int(i)"},
    {GL_TEXTURE_2D, "2D", 2, "a.xy", "at.xy"},
    {GL_TEXTURE_3D, "3D", 3, "a.xyz", "at"},
    {GL_TEXTURE_1D_ARRAY, "1DArray", 2, "a.xy * vec2(1, 5)", "at.xy"},
    {GL_TEXTURE_2D_ARRAY, "2DArray", 3, "a.xyz * vec3(1, 1, 7)", "at"},
    {GL_TEXTURE_CUBE_MAP, "Cube", 2, "a.xyz", "at"},
    {GL_TEXTURE_CUBE_MAP_ARRAY, "CubeArray", 3, "a", "at"},
};

static const struct target *const plane = &targets[1];

static void set(GLuint texture, GLenum name, GLenum value)
{
    glTextureParameteri(texture, name, (GLint)value);
}

/* With random texels, on unit 0. */
static GLuint make_filled(const struct target *target, GLenum internal, GLenum format, GLenum type)
{
    GLuint texture;
    require_extension("GL_ARB_direct_state_access");
    glCreateTextures(target->target, 1, &texture);
    if (target->dimensions == 1)
        glTextureStorage1D(texture, LEVELS, internal, SIDE);
    else if (target->dimensions == 2)
        glTextureStorage2D(texture, LEVELS, internal, SIDE, SIDE);
    else
        glTextureStorage3D(texture, LEVELS, internal, SIDE, SIDE, LAYERS);
    for (int level = 0; level < LEVELS; level++) {
        union {
            float real;
            uint32_t word;
        } data[MAX_WORDS];
        for (size_t i = 0; i < MAX_WORDS; i++) {
            data[i].word = random_word();
            if (type == GL_FLOAT)
                data[i].real = random_real();
        }
        int side = SIDE >> level;
        int depth = target->target == GL_TEXTURE_CUBE_MAP ? 6
                    : target->target == GL_TEXTURE_3D     ? LAYERS >> level
                                                          : LAYERS;
        if (target->dimensions == 1)
            glTextureSubImage1D(texture, level, 0, side, format, type, data);
        else if (target->dimensions == 2 && depth != 6)
            glTextureSubImage2D(texture, level, 0, 0, side,
                                target->target == GL_TEXTURE_1D_ARRAY ? SIDE : side, format, type,
                                data);
        else
            glTextureSubImage3D(texture, level, 0, 0, 0, side, side, depth, format, type, data);
    }
    glBindTextureUnit(0, texture);
    return texture;
}

static GLuint make_plain(const struct target *target)
{
    return make_filled(target, GL_RGBA32F, GL_RGBA, GL_FLOAT);
}

static void read_texture(GLuint texture, int level, GLenum format, GLenum type)
{
    uint32_t texels[MAX_WORDS];
    glGetTextureImage(texture, level, format, type, sizeof texels, texels);
}

#define FORMAT(name)     \
    {                    \
        GL_##name, #name \
    }
#define EACH_WIDTH(suffix) FORMAT(R##suffix), FORMAT(RG##suffix), FORMAT(RGBA##suffix)

/* NVIDIA 580 gives a wrong GL_IMAGE_PIXEL_FORMAT for some formats. */
static GLenum channels_of(const char *name, bool is_integer)
{
    if (strchr(name, 'a'))
        return is_integer ? GL_RGBA_INTEGER : GL_RGBA;
    if (strchr(name, 'b'))
        return GL_RGB;
    if (strchr(name, 'g'))
        return is_integer ? GL_RG_INTEGER : GL_RG;
    return is_integer ? GL_RED_INTEGER : GL_RED;
}

static void image_formats(void)
{
    static const struct {
        GLenum format;
        char name[16];
    } formats[] = {
        EACH_WIDTH(32F),  EACH_WIDTH(16F),    EACH_WIDTH(32UI),       EACH_WIDTH(16UI),
        EACH_WIDTH(8UI),  EACH_WIDTH(32I),    EACH_WIDTH(16I),        EACH_WIDTH(8I),
        EACH_WIDTH(16),   EACH_WIDTH(8),      EACH_WIDTH(16_SNORM),   EACH_WIDTH(8_SNORM),
        FORMAT(RGB10_A2), FORMAT(RGB10_A2UI), FORMAT(R11F_G11F_B10F),
    };
    for (size_t i = 0; i < COUNT_OF(formats); i++) {
        GLenum internal = formats[i].format;
        GLint type;
        char name[16], declaration[128], body[256];
        for (size_t j = 0; j < sizeof name; j++)
            name[j] = (char)tolower(formats[i].name[j]);
        const char *kind = strstr(name, "ui") ? "u" : strchr(name, 'i') ? "i" : "";
        GLenum format = channels_of(name, *kind);
        glGetInternalformativ(GL_TEXTURE_2D, internal, GL_IMAGE_PIXEL_TYPE, 1, &type);
        GLuint texture = make_filled(plane, internal, format, type);
        glBindImageTexture(0, texture, 0, GL_FALSE, 0, GL_READ_WRITE, internal);
        snprintf(declaration, sizeof declaration, "layout(%s) coherent uniform %simage2D t;", name,
                 kind);
        snprintf(body, sizeof body,
                 "ivec2 at = ivec2(i %% 8u, i / 8u); put(imageLoad(t, at));\n"
                 "imageStore(t, at, %s); put(imageLoad(t, at));",
                 *kind == 'u'   ? "u >> uvec4(24, 25, 26, 30)"
                 : *kind == 'i' ? "ivec4(u) >> 24"
                                : "a * abs(b)");
        evaluate(declaration, body);
        read_texture(texture, 0, format, type);
    }
}

static void image_targets(void)
{
    for (const struct target *target = targets; target < targets + COUNT_OF(targets); target++) {
        char declaration[128], body[256];
        GLuint texture = make_plain(target);
        glBindImageTexture(0, texture, 1, GL_TRUE, 0, GL_READ_WRITE, GL_RGBA32F);
        snprintf(declaration, sizeof declaration, "layout(rgba32f) uniform image%s t;",
                 target->name);
        snprintf(
            body, sizeof body,
            "ivec3 at = ivec3(i %% 4u, i / 4u %s, i / 8u); put(vec4(imageLoad(t, %s).rgb, 0));\n"
            "imageStore(t, %s, a); put(ivec4(imageSize(t).x));",
            target->dimensions == 3 || target->target == GL_TEXTURE_CUBE_MAP ? "% 2u" : "",
            target->texel, target->texel);
        evaluate(declaration, body);
        read_texture(texture, 1, GL_RGBA, GL_FLOAT);
        bool is_row = target->name[0] == '1';
        glBindImageTexture(0, texture, 1, GL_FALSE, 2, GL_READ_WRITE, GL_RGBA32F);
        evaluate(is_row ? "layout(rgba32f) uniform image1D t;\n#define AT int(i)"
                        : "layout(rgba32f) uniform image2D t;\n#define AT ivec2(i % 8u, i / 8u)",
                 "put(vec4(imageLoad(t, AT).rgb, imageSize(t))); imageStore(t, AT, b);");
        read_texture(texture, 1, GL_RGBA, GL_FLOAT);
    }
}

static void image_atomics(void)
{
    GLuint texture = make_filled(plane, GL_RGBA8, GL_RGBA, GL_UNSIGNED_BYTE);
    glBindImageTexture(0, texture, 0, GL_FALSE, 0, GL_READ_WRITE, GL_R32UI);
    glBindImageTexture(1, texture, 0, GL_FALSE, 0, GL_READ_WRITE, GL_R32I);
    evaluate("layout(r32ui, binding = 0) uniform uimage2D t;\n"
             "layout(r32i, binding = 1) uniform iimage2D s;",
             "uint x = i % 8u; put(u);\n"
             "imageAtomicAdd(t, ivec2(x, 0), u.x); imageAtomicMin(t, ivec2(x, 1), u.x);\n"
             "imageAtomicMax(t, ivec2(x, 2), u.x); imageAtomicAnd(t, ivec2(x, 3), u.x | u.y);\n"
             "imageAtomicOr(t, ivec2(x, 4), u.x & u.y); imageAtomicXor(t, ivec2(x, 5), u.x);\n"
             "imageAtomicMin(s, ivec2(x, 6), int(u.x)); imageAtomicMax(s, ivec2(x, 7), int(u.x));");
    read_texture(texture, 0, GL_RGBA, GL_UNSIGNED_BYTE);
}

static void sampled_formats(void)
{
    static const GLenum formats[][3] = {
        {GL_RGB8, GL_RGB, GL_UNSIGNED_BYTE},
        {GL_RGBA8, GL_BGRA, GL_UNSIGNED_INT_8_8_8_8},
        {GL_RGBA8, GL_RG, GL_FLOAT},
        {GL_R8, GL_RGBA, GL_UNSIGNED_SHORT},
        {GL_SRGB8, GL_RGB, GL_UNSIGNED_BYTE},
        {GL_SRGB8_ALPHA8, GL_RGBA, GL_UNSIGNED_BYTE},
        {GL_RGB565, GL_RGB, GL_UNSIGNED_SHORT_5_6_5},
        {GL_RGB565, GL_RGB, GL_UNSIGNED_BYTE},
        {GL_RGBA4, GL_RGBA, GL_UNSIGNED_SHORT_4_4_4_4},
        {GL_RGB5_A1, GL_RGBA, GL_UNSIGNED_SHORT_5_5_5_1},
        {GL_R3_G3_B2, GL_RGB, GL_UNSIGNED_BYTE_3_3_2},
        {GL_RGB10_A2, GL_RGBA, GL_UNSIGNED_INT_2_10_10_10_REV},
        {GL_RGB9_E5, GL_RGB, GL_UNSIGNED_INT_5_9_9_9_REV},
        {GL_R11F_G11F_B10F, GL_RGB, GL_FLOAT},
        {GL_RGB16, GL_RGB, GL_UNSIGNED_SHORT},
        {GL_RGB8_SNORM, GL_RGB, GL_BYTE},
        {GL_RG16_SNORM, GL_RG, GL_SHORT},
        {GL_RGB16F, GL_RGB, GL_FLOAT},
        {GL_RGB32F, GL_RGB, GL_FLOAT},
        {GL_DEPTH_COMPONENT16, GL_DEPTH_COMPONENT, GL_UNSIGNED_SHORT},
        {GL_DEPTH_COMPONENT24, GL_DEPTH_COMPONENT, GL_UNSIGNED_INT},
        {GL_DEPTH_COMPONENT32F, GL_DEPTH_COMPONENT, GL_FLOAT},
        {GL_DEPTH24_STENCIL8, GL_DEPTH_STENCIL, GL_UNSIGNED_INT_24_8},
    };
    use_shader("uniform sampler2D t;",
               "put(texelFetch(t, ivec2(i % 8u, i / 8u), 0)); put(texture(t, a.xy));");
    for (size_t i = 0; i < COUNT_OF(formats); i++) {
        make_filled(plane, formats[i][0], formats[i][1], formats[i][2]);
        run_shader();
    }
}

static void use_sampler_of(const struct target *target)
{
    char declaration[64], body[128];
    snprintf(declaration, sizeof declaration, "uniform sampler%s t;", target->name);
    snprintf(body, sizeof body, "put(texture(t, %s)); put(textureLod(t, %s, b.x + 1));",
             target->place, target->place);
    use_shader(declaration, body);
}

static void filters(void)
{
    static const GLenum modes[] = {GL_NEAREST,
                                   GL_LINEAR,
                                   GL_NEAREST_MIPMAP_NEAREST,
                                   GL_LINEAR_MIPMAP_NEAREST,
                                   GL_NEAREST_MIPMAP_LINEAR,
                                   GL_LINEAR_MIPMAP_LINEAR};
    for (size_t i = 0; i < COUNT_OF(targets); i++) {
        GLuint texture = make_plain(&targets[i]);
        use_sampler_of(&targets[i]);
        for (size_t j = 0; j < COUNT_OF(modes); j++) {
            set(texture, GL_TEXTURE_MIN_FILTER, modes[j]);
            set(texture, GL_TEXTURE_MAG_FILTER, modes[(i + j) % 2]);
            run_shader();
        }
    }
}

static void wraps(void)
{
    static const GLenum modes[] = {GL_REPEAT, GL_MIRRORED_REPEAT, GL_CLAMP_TO_EDGE,
                                   GL_CLAMP_TO_BORDER, GL_MIRROR_CLAMP_TO_EDGE};
    GLuint sampler;
    glGenSamplers(1, &sampler);
    glBindSampler(0, sampler);
    glSamplerParameterfv(sampler, GL_TEXTURE_BORDER_COLOR, (float[]){0.25F, 1.5F, -1, 0.5F});
    glSamplerParameteri(sampler, GL_TEXTURE_MIN_FILTER, GL_NEAREST);
    use_sampler_of(&targets[2]);
    for (size_t i = 0; i < 2 * COUNT_OF(modes); i++) {
        make_filled(&targets[2], i % 2 ? GL_RGB8 : GL_RGBA32F, GL_RGBA, GL_FLOAT);
        glSamplerParameteri(sampler, GL_TEXTURE_WRAP_S, (GLint)modes[i / 2]);
        glSamplerParameteri(sampler, GL_TEXTURE_WRAP_T, (GLint)modes[(i / 2 + 1) % 5]);
        glSamplerParameteri(sampler, GL_TEXTURE_WRAP_R, (GLint)modes[(i / 2 + 2) % 5]);
        run_shader();
    }
}

static void lookups(void)
{
    GLuint texture = make_plain(plane);
    set(texture, GL_TEXTURE_MIN_FILTER, GL_LINEAR_MIPMAP_NEAREST);
    use_shader("uniform sampler2D t;",
               "put(textureOffset(t, a.xy, ivec2(3, -2))); put(textureProj(t, vec3(a.xy, 3)));\n"
               "put(textureProjLodOffset(t, vec4(a.xyz, 2.5), 1, ivec2(1)));\n"
               "put(textureGrad(t, a.xy, vec2(0), vec2(0)));\n"
               "put(textureGrad(t, a.xy, vec2(0.25, 0), vec2(0, 0.25)));\n"
               "put(texelFetchOffset(t, ivec2(u.xy % 2u + 1u), 1, ivec2(-1)));\n"
               "put(ivec4(textureSize(t, 1), textureQueryLevels(t), 0));\n"
               "put(textureGather(t, a.xy)); put(textureGather(t, a.xy, 3));\n"
               "put(textureGatherOffset(t, a.xy, ivec2(u.xy % 4u), 1));\n"
               "const ivec2 apart[] = {ivec2(1, 2), ivec2(-3, 0), ivec2(0), ivec2(5, -1)};\n"
               "put(textureGatherOffsets(t, a.xy, apart, 2));");
    run_shader();
    glTextureParameteriv(texture, GL_TEXTURE_SWIZZLE_RGBA,
                         (GLint[]){GL_BLUE, GL_ONE, GL_RED, GL_GREEN});
    set(texture, GL_TEXTURE_BASE_LEVEL, 1);
    run_shader();
    set(texture, GL_TEXTURE_BASE_LEVEL, 0);
    glTextureParameterf(texture, GL_TEXTURE_LOD_BIAS, 0.75F);
    glTextureParameterf(texture, GL_TEXTURE_MAX_LOD, 1.25F);
    run_shader();
}

static void shadows(void)
{
    GLuint texture = make_filled(&targets[4], GL_DEPTH_COMPONENT32F, GL_DEPTH_COMPONENT, GL_FLOAT);
    set(texture, GL_TEXTURE_COMPARE_MODE, GL_COMPARE_REF_TO_TEXTURE);
    use_shader("uniform sampler2DArrayShadow t;",
               "put(vec4(texture(t, vec4(a.xyz, b.x / 3 + 0.5))));\n"
               "put(textureGather(t, a.xyz, b.y / 3 + 0.5));");
    for (GLenum function = GL_NEVER; function <= GL_ALWAYS; function++) {
        set(texture, GL_TEXTURE_COMPARE_FUNC, function);
        run_shader();
    }
}

static void integer_samplers(void)
{
    GLuint texture = make_filled(plane, GL_RGBA32UI, GL_RGBA_INTEGER, GL_UNSIGNED_INT);
    set(texture, GL_TEXTURE_MIN_FILTER, GL_NEAREST_MIPMAP_NEAREST);
    set(texture, GL_TEXTURE_MAG_FILTER, GL_NEAREST);
    evaluate("uniform usampler2D t;",
             "put(textureLod(t, a.xy, b.x)); put(textureGather(t, a.xy));");
    GLuint view;
    glGenTextures(1, &view);
    glTextureView(view, GL_TEXTURE_2D_ARRAY, texture, GL_RGBA32I, 1, 2, 0, 1);
    set(view, GL_TEXTURE_MIN_FILTER, GL_NEAREST);
    set(view, GL_TEXTURE_MAG_FILTER, GL_NEAREST);
    glBindTextureUnit(0, view);
    evaluate("uniform isampler2DArray t;",
             "put(texture(t, a.xyz)); put(ivec4(textureSize(t, 0), 0));");
}

static void buffers_and_rectangles(void)
{
    GLuint textures[2];
    float texels[SIDE * SIDE];
    require_extension("GL_ARB_direct_state_access");
    GLuint buffer = bind_random_buffer(GL_SHADER_STORAGE_BUFFER, 4);
    glCreateTextures(GL_TEXTURE_BUFFER, 1, &textures[0]);
    glTextureBufferRange(textures[0], GL_RGBA32F, buffer, 256, 2048);
    glCreateTextures(GL_TEXTURE_RECTANGLE, 1, &textures[1]);
    glTextureStorage2D(textures[1], 1, GL_R32F, SIDE, SIDE);
    for (size_t i = 0; i < COUNT_OF(texels); i++)
        texels[i] = random_real();
    glTextureSubImage2D(textures[1], 0, 0, 0, SIDE, SIDE, GL_RED, GL_FLOAT, texels);
    glBindTextures(1, 2, textures);
    glBindImageTexture(0, textures[0], 0, GL_FALSE, 0, GL_WRITE_ONLY, GL_RGBA32F);
    evaluate("layout(binding = 1) uniform samplerBuffer t; writeonly uniform imageBuffer w;\n"
             "layout(binding = 2) uniform sampler2DRect r;",
             "put(texelFetch(t, int(i))); imageStore(w, int(i) + 64, a);\n"
             "put(ivec4(textureSize(t), imageSize(w), textureSize(r)));\n"
             "put(texture(r, a.xy * 3 + 4)); put(texelFetch(r, ivec2(u.xy % 8u)));");
    buffer_word(buffer, 1023);
}

int main(int argc, char **argv)
{
    static const struct scene scenes[] = {
        {"image_formats", image_formats, CORE},
        {"image_targets", image_targets, CORE},
        {"image_atomics", image_atomics, CORE},
        {"sampled_formats", sampled_formats, CORE},
        {"filters", filters, CORE},
        {"wraps", wraps, CORE},
        {"lookups", lookups, CORE},
        {"shadows", shadows, CORE},
        {"integer_samplers", integer_samplers, CORE},
        {"buffers_and_rectangles", buffers_and_rectangles, CORE},
    };
    return play(argc, argv, scenes, COUNT_OF(scenes));
}
