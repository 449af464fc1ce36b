/* Programs that invite triage to blame the wrong party. Each is correct unless its comment says
 * otherwise. tests/sweeps/wrong_blame_sweep.py has their verdicts. */
#include "tests/programs/gl/scenes.h"

#define ROW_SHADER(declarations, statements)                                                     \
    "layout(local_size_x = 64) in;\n"                                                            \
    "layout(std430, binding = 0) buffer Row { uint row[]; };\n" declarations "\nvoid main() {\n" \
    "    uint i = gl_GlobalInvocationID.x;\n" statements "\n}\n"

static void dispatch(const char *source)
{
    glUseProgram(compute_program(source));
    glDispatchCompute(GROUPS, 1, 1);
    glMemoryBarrier(GL_ALL_BARRIER_BITS);
}

/* No readback shows this launch, so triage takes snapshots on each driver. */
static void dispatch_unread(void)
{
    make_state_buffer();
    dispatch(ROW_SHADER("", "row[i] ^= 21u;"));
}

static void dispatch_and_read(const char *source)
{
    GLuint row = make_state_buffer();
    dispatch(source);
    buffer_word(row, WIDTH - 1);
    dispatch_unread();
}

static const void *noise(void)
{
    static GLuint words[TOTAL];
    for (GLuint i = 0; i < TOTAL; i++)
        words[i] = (i + 1) * 2654435761U;
    return words;
}

static GLuint new_texture(GLenum target, GLint filter)
{
    GLuint texture;
    glGenTextures(1, &texture);
    glBindTexture(target, texture);
    glTexParameteri(target, GL_TEXTURE_MIN_FILTER, filter);
    glTexParameteri(target, GL_TEXTURE_MAG_FILTER, GL_NEAREST);
    return texture;
}

#define FETCH_SHADER                                          \
    ROW_SHADER("layout(binding = 0) uniform sampler2D from;", \
               "row[i] = floatBitsToUint(texelFetch(from, ivec2(i / 4u, 0), 0)[i % 4u]);")

/* Textures */

static void view_of_layer_and_level(void)
{
    GLuint array = new_texture(GL_TEXTURE_2D_ARRAY, GL_NEAREST), view;
    glTexStorage3D(GL_TEXTURE_2D_ARRAY, 2, GL_RGBA8, 32, 32, 8);
    for (int level = 0; level < 2; level++)
        glTexSubImage3D(GL_TEXTURE_2D_ARRAY, level, 0, 0, 0, 32 >> level, 32 >> level, 8, GL_RGBA,
                        GL_UNSIGNED_BYTE, noise());
    glGenTextures(1, &view);
    glTextureView(view, GL_TEXTURE_CUBE_MAP, array, GL_R32UI, 1, 1, 2, 6);
    glBindImageTexture(0, view, 0, GL_FALSE, 3, GL_READ_WRITE, GL_R32UI);
    glBindImageTexture(1, array, 0, GL_TRUE, 0, GL_READ_WRITE, GL_RGBA8UI);
    dispatch_and_read(ROW_SHADER(
        "layout(r32ui, binding = 0) uniform uimage2D face;\n"
        "layout(rgba8ui, binding = 1) uniform uimage2DArray layers;",
        "ivec2 at = ivec2(i % 16u, i / 16u);\n"
        "row[i] = imageAtomicAdd(face, at, i) * 0u + imageLoad(layers, ivec3(at, 5)).y;\n"
        "imageStore(layers, ivec3(at, 6), uvec4(i));"));
    static GLuint texels[TOTAL];
    glGetTexImage(GL_TEXTURE_2D_ARRAY, 1, GL_RGBA, GL_UNSIGNED_BYTE, texels);
}

/* A driver may keep each of these with more bits than it was asked for. */
static void narrow_formats(void)
{
    static const GLenum formats[] = {
        GL_RGBA4,  GL_R3_G3_B2, GL_RGB5,    GL_RGB565,   GL_RGB5_A1, GL_RGBA2,  GL_RGB10,
        GL_RGBA12, GL_RGB8,     GL_RGB9_E5, GL_R8_SNORM, GL_SRGB8,   GL_RGB16F, GL_R11F_G11F_B10F};
    GLuint program = compute_program(FETCH_SHADER), row = make_state_buffer();
    glUseProgram(program);
    for (size_t i = 0; i < COUNT_OF(formats); i++) {
        new_texture(GL_TEXTURE_2D, GL_NEAREST);
        glTexImage2D(GL_TEXTURE_2D, 0, (GLint)formats[i], 64, 1, 0, GL_RGBA, GL_UNSIGNED_BYTE,
                     noise());
        glDispatchCompute(GROUPS, 1, 1);
        glMemoryBarrier(GL_ALL_BARRIER_BITS);
        buffer_word(row, WIDTH - 1);
    }
    dispatch_unread();
}

/* Reading a signed byte of -128 as a number, as a snapshot might, gives -127. */
static void snorm_as_integers(void)
{
    GLuint texture = new_texture(GL_TEXTURE_2D, GL_NEAREST);
    glTexStorage2D(GL_TEXTURE_2D, 1, GL_RGBA8_SNORM, WIDTH, 1);
    glBindImageTexture(0, texture, 0, GL_FALSE, 0, GL_READ_WRITE, GL_R32UI);
    make_state_buffer();
    dispatch(ROW_SHADER("layout(r32ui, binding = 0) uniform uimage2D bits;",
                        "imageStore(bits, ivec2(i, 0), uvec4(0x80808000u + i));"));
    dispatch_and_read(ROW_SHADER("layout(r32ui, binding = 0) uniform uimage2D bits;",
                                 "row[i] = imageLoad(bits, ivec2(i, 0)).x;"));
}

/* The scale applies to the upload, and would again to a snapshot. */
static void scaled_pixel_transfer(void)
{
    new_texture(GL_TEXTURE_2D, GL_NEAREST);
    glPixelTransferf(GL_RED_SCALE, 0.5F);
    glTexImage2D(GL_TEXTURE_2D, 0, GL_RGBA8, 64, 1, 0, GL_RGBA, GL_UNSIGNED_BYTE, noise());
    dispatch_and_read(FETCH_SHADER);
}

/* Faulty: its second level has another format, so it is incomplete, and gives (0, 0, 0, 1). */
static void mismatched_levels(void)
{
    new_texture(GL_TEXTURE_2D, GL_NEAREST_MIPMAP_NEAREST);
    glTexParameteri(GL_TEXTURE_2D, GL_TEXTURE_MAX_LEVEL, 1);
    glTexImage2D(GL_TEXTURE_2D, 0, GL_RGBA8, 64, 1, 0, GL_RGBA, GL_UNSIGNED_BYTE, noise());
    glTexImage2D(GL_TEXTURE_2D, 1, GL_RGBA16, 32, 1, 0, GL_RGBA, GL_UNSIGNED_BYTE, noise());
    dispatch_and_read(FETCH_SHADER);
}

/* Faulty: it leaves the default filters on a texture of integers, which is then incomplete. */
static void filtered_integers(void)
{
    make_state_texture();
    glTexParameteri(GL_TEXTURE_2D, GL_TEXTURE_MAG_FILTER, GL_LINEAR);
    dispatch_and_read(ROW_SHADER("layout(binding = 0) uniform usampler2D from;",
                                 "row[i] = texelFetch(from, ivec2(i, 0), 0).x;"));
}

/* Faulty: it reads floats through a sampler of integers. */
static void sampler_of_other_type(void)
{
    new_texture(GL_TEXTURE_2D, GL_NEAREST);
    glTexImage2D(GL_TEXTURE_2D, 0, GL_RGBA8, WIDTH, 1, 0, GL_RGBA, GL_UNSIGNED_BYTE, noise());
    dispatch_and_read(ROW_SHADER("layout(binding = 0) uniform usampler2D from;",
                                 "row[i] = texelFetch(from, ivec2(i, 0), 0).x;"));
}

/* Faulty: it binds an array for an image that it declares as a volume. */
static void array_for_volume(void)
{
    GLuint array = new_texture(GL_TEXTURE_2D_ARRAY, GL_NEAREST);
    glTexStorage3D(GL_TEXTURE_2D_ARRAY, 1, GL_R32UI, WIDTH, 2, 4);
    glTexSubImage3D(GL_TEXTURE_2D_ARRAY, 0, 0, 0, 0, WIDTH, 2, 4, GL_RED_INTEGER, GL_UNSIGNED_INT,
                    noise());
    glBindImageTexture(0, array, 0, GL_TRUE, 0, GL_READ_WRITE, GL_R32UI);
    dispatch_and_read(ROW_SHADER("layout(r32ui, binding = 0) uniform uimage3D volume;",
                                 "row[i] = imageLoad(volume, ivec3(i, 1, 2)).x;"));
}

#define SAMPLE_SHADER(level)                                        \
    ROW_SHADER("layout(binding = 0) uniform sampler2D from;",       \
               "vec2 at = (vec2(i % 16u, i / 16u) + 0.3) / 16.0;\n" \
               "row[i] = floatBitsToUint(textureLod(from, at, " level ").x);")

static void sample_levels(const char *shader)
{
    glTexStorage2D(GL_TEXTURE_2D, 3, GL_RGBA8, 64, 64);
    for (int level = 0; level < 3; level++)
        glTexSubImage2D(GL_TEXTURE_2D, level, 0, 0, 64 >> level, 64 >> level, GL_RGBA,
                        GL_UNSIGNED_BYTE, noise());
    dispatch_and_read(shader);
}

static void anisotropic_filter(void)
{
    require_extension("GL_EXT_texture_filter_anisotropic");
    new_texture(GL_TEXTURE_2D, GL_NEAREST_MIPMAP_NEAREST);
    glTexParameterf(GL_TEXTURE_2D, GL_TEXTURE_MAX_ANISOTROPY, 8);
    sample_levels(SAMPLE_SHADER("1.0"));
}

/* In the compatibility profile, a texture unit has a bias of its own. */
static void bias_of_texture_unit(void)
{
    new_texture(GL_TEXTURE_2D, GL_NEAREST_MIPMAP_NEAREST);
    glTexEnvf(GL_TEXTURE_FILTER_CONTROL, GL_TEXTURE_LOD_BIAS, 1);
    sample_levels(SAMPLE_SHADER("1.0"));
}

static void bias_of_level_zero(void)
{
    new_texture(GL_TEXTURE_2D, GL_NEAREST_MIPMAP_NEAREST);
    glTexParameterf(GL_TEXTURE_2D, GL_TEXTURE_LOD_BIAS, 1);
    sample_levels(SAMPLE_SHADER("0.0"));
}

static void denormal_texels(void)
{
    GLushort halves[WIDTH];
    for (size_t i = 0; i < WIDTH; i++)
        halves[i] = (GLushort)(i + 1);
    new_texture(GL_TEXTURE_2D, GL_NEAREST);
    glTexImage2D(GL_TEXTURE_2D, 0, GL_RGBA16F, WIDTH / 4, 1, 0, GL_RGBA, GL_HALF_FLOAT, halves);
    dispatch_and_read(FETCH_SHADER);
}

static void compressed_and_old_formats(void)
{
    static const GLenum formats[] = {
        GL_COMPRESSED_RED_RGTC1, GL_COMPRESSED_RGBA, GL_LUMINANCE8, GL_ALPHA8,
        GL_INTENSITY8,           GL_LUMINANCE_ALPHA, GL_SLUMINANCE8};
    GLuint row = make_state_buffer();
    glUseProgram(compute_program(FETCH_SHADER));
    for (size_t i = 0; i < COUNT_OF(formats); i++) {
        new_texture(GL_TEXTURE_2D, GL_NEAREST);
        glTexImage2D(GL_TEXTURE_2D, 0, (GLint)formats[i], 64, 4, 0, GL_RGBA, GL_UNSIGNED_BYTE,
                     noise());
        glDispatchCompute(GROUPS, 1, 1);
        glMemoryBarrier(GL_ALL_BARRIER_BITS);
        buffer_word(row, WIDTH - 1);
    }
    dispatch_unread();
}

/* Faulty: it defines only one face of a cube map, which is then incomplete. */
static void cube_with_one_face(void)
{
    new_texture(GL_TEXTURE_CUBE_MAP, GL_NEAREST);
    glTexImage2D(GL_TEXTURE_CUBE_MAP_POSITIVE_X, 0, GL_RGBA8, 16, 16, 0, GL_RGBA, GL_UNSIGNED_BYTE,
                 noise());
    dispatch_and_read(
        ROW_SHADER("layout(binding = 0) uniform samplerCube from;",
                   "row[i] = floatBitsToUint(textureLod(from, vec3(1, 0.1, 0.2), 0.0).x);"));
}

static void depth_from_draw(void)
{
    GLuint depth = new_texture(GL_TEXTURE_2D, GL_NEAREST), framebuffer;
    glTexStorage2D(GL_TEXTURE_2D, 1, GL_DEPTH24_STENCIL8, 64, 1);
    prepare_drawing();
    glGenFramebuffers(1, &framebuffer);
    glBindFramebuffer(GL_FRAMEBUFFER, framebuffer);
    glFramebufferTexture2D(GL_FRAMEBUFFER, GL_DEPTH_STENCIL_ATTACHMENT, GL_TEXTURE_2D, depth, 0);
    glClearBufferfi(GL_DEPTH_STENCIL, 0, 1, 77);
    glEnable(GL_DEPTH_TEST);
    glUseProgram(cover_program("void main() { gl_FragDepth = gl_FragCoord.x / 67.0; }"));
    glDrawArrays(GL_TRIANGLES, 0, 3);
    glBindTexture(GL_TEXTURE_2D, depth);
    dispatch_and_read(FETCH_SHADER);
}

/* Buffers */

/* Two launches fill the halves of a mapped buffer, and the host waits for only the first. */
static void ring_with_launch_in_flight(void)
{
    GLbitfield flags = GL_MAP_READ_BIT | GL_MAP_PERSISTENT_BIT | GL_MAP_COHERENT_BIT;
    make_storage_buffer(2 * ROW_BYTES, noise(), flags);
    const GLuint *ring = map_buffer(GL_SHADER_STORAGE_BUFFER, 2 * ROW_BYTES, flags);
    GLsync fences[2];
    glUseProgram(compute_program(ROW_SHADER("layout(location = 0) uniform uint first;" GLSL_DELAYED,
                                            "row[first + i] = delayed(first + i);")));
    for (GLuint half = 0; half < 2; half++) {
        glUniform1ui(0, half * WIDTH);
        glDispatchCompute(GROUPS, 1, 1);
        glMemoryBarrier(GL_ALL_BARRIER_BITS);
        fences[half] = glFenceSync(GL_SYNC_GPU_COMMANDS_COMPLETE, 0);
    }
    for (GLuint half = 0; half < 2; half++) {
        glClientWaitSync(fences[half], GL_SYNC_FLUSH_COMMANDS_BIT, 10000000000U);
        EXPECT(ring[half * WIDTH + 5] == half * WIDTH + 5);
    }
}

/* Transform feedback makes the indices that a launch writes to. */
static void indices_from_feedback(void)
{
    GLuint program = glCreateProgram(), indices = make_buffer(ROW_BYTES, NULL);
    attach_shader(program, GL_VERTEX_SHADER,
                  "out uint index;\nvoid main() { index = 255u - uint(gl_VertexID); }");
    glTransformFeedbackVaryings(program, 1, (const char *[]){"index"}, GL_INTERLEAVED_ATTRIBS);
    prepare_drawing();
    glUseProgram(link_program(program));
    glBindBufferBase(GL_TRANSFORM_FEEDBACK_BUFFER, 0, indices);
    glEnable(GL_RASTERIZER_DISCARD);
    glBeginTransformFeedback(GL_POINTS);
    glDrawArrays(GL_POINTS, 0, WIDTH);
    glEndTransformFeedback();
    glBindBufferBase(GL_SHADER_STORAGE_BUFFER, 1, indices);
    dispatch_and_read(ROW_SHADER("layout(std430, binding = 1) buffer Indices { uint indices[]; };",
                                 "row[indices[i]] = i;"));
}

/* One launch appends to a list and counts work-groups for the next. */
static void indirect_count_from_atomics(void)
{
    GLuint list = make_buffer(2 * ROW_BYTES, NULL);
    glBufferSubData(GL_COPY_WRITE_BUFFER, 0, 3 * sizeof(GLuint), (GLuint[]){0, 1, 1});
    glBindBufferBase(GL_SHADER_STORAGE_BUFFER, 1, list);
    glBindBuffer(GL_DISPATCH_INDIRECT_BUFFER, list);
#define LIST "layout(std430, binding = 1) buffer List { uint groups[3], count, items[]; };"
    GLuint row = make_state_buffer();
    dispatch(ROW_SHADER(LIST, "if (sin(float(i)) < 0.0) return;\n"
                              "uint slot = atomicAdd(count, 1u);\n"
                              "items[slot] = i;\n"
                              "atomicMax(groups[0], slot / 64u + 1u);"));
    glUseProgram(compute_program(ROW_SHADER(LIST, "if (i < count) row[items[i]] += 1000u;")));
    glDispatchComputeIndirect(0);
    buffer_word(row, WIDTH - 1);
}

/* Any word but zero is true, and a copy need not keep the word. */
static void copied_booleans(void)
{
    GLuint flags = make_buffer(2 * ROW_BYTES, noise());
    glBindBufferBase(GL_SHADER_STORAGE_BUFFER, 1, flags);
    dispatch_and_read(ROW_SHADER("layout(std430, binding = 1) buffer Flags { bool flags[]; };",
                                 "flags[256u + i] = flags[i]; row[i] = uint(flags[i]);"));
    buffer_word(flags, 2 * WIDTH - 1);
}

static void limits_of_the_driver(void)
{
    dispatch_and_read(ROW_SHADER("", "row[i] = uint(i < 64u ? gl_MaxComputeWorkGroupSize.z\n"
                                     "    : i < 128u ? gl_MaxCombinedTextureImageUnits\n"
                                     "    : gl_MaxComputeImageUniforms);"));
}

/* Faulty: it binds one buffer to two blocks, of which one is `restrict`. */
static void aliased_blocks(void)
{
    GLuint row = make_state_buffer();
    glBindBufferBase(GL_SHADER_STORAGE_BUFFER, 1, row);
    dispatch(ROW_SHADER("layout(std430, binding = 1) restrict buffer Same { uint same[]; };",
                        "same[i] = 7u; row[i] = 9u; row[i] += same[i];"));
    buffer_word(row, WIDTH - 1);
}

int main(int argc, char **argv)
{
    static const struct scene scenes[] = {
        {"view_of_layer_and_level", view_of_layer_and_level, CORE},
        {"narrow_formats", narrow_formats, CORE},
        {"snorm_as_integers", snorm_as_integers, CORE},
        {"scaled_pixel_transfer", scaled_pixel_transfer, COMPATIBILITY},
        {"mismatched_levels", mismatched_levels, CORE},
        {"filtered_integers", filtered_integers, CORE},
        {"sampler_of_other_type", sampler_of_other_type, CORE},
        {"array_for_volume", array_for_volume, CORE},
        {"anisotropic_filter", anisotropic_filter, CORE},
        {"denormal_texels", denormal_texels, CORE},
        {"bias_of_level_zero", bias_of_level_zero, CORE},
        {"bias_of_texture_unit", bias_of_texture_unit, COMPATIBILITY},
        {"compressed_and_old_formats", compressed_and_old_formats, COMPATIBILITY},
        {"cube_with_one_face", cube_with_one_face, CORE},
        {"depth_from_draw", depth_from_draw, CORE},
        {"ring_with_launch_in_flight", ring_with_launch_in_flight, CORE},
        {"indices_from_feedback", indices_from_feedback, CORE},
        {"indirect_count_from_atomics", indirect_count_from_atomics, CORE},
        {"copied_booleans", copied_booleans, CORE},
        {"limits_of_the_driver", limits_of_the_driver, CORE},
        {"aliased_blocks", aliased_blocks, CORE},
    };
    return play(argc, argv, scenes, COUNT_OF(scenes));
}
