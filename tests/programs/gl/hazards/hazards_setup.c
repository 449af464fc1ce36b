/* Calls that fail, and resources that lack what the shader needs. */
#include "tests/programs/gl/hazards/hazards.h"

#define SAMPLER "layout(binding = 2) uniform usampler2D source;"
#define FETCH "sink = texelFetch(source, ivec2(0), 0).x;"

static void discard_errors(void)
{
    while (glGetError() != GL_NO_ERROR)
        continue;
}

static void failed_writes(void)
{
    GLuint count = kernel(DATA_BLOCK, "atomicAdd(data[gl_WorkGroupID.x], 1u);");
    GLuint buffer = bound_buffer();
    /* expect error gl-failed-call needs a format such as GL_RED_INTEGER */
    glClearNamedBufferData(buffer, GL_R32UI, bug ? GL_RED : GL_RED_INTEGER, GL_UNSIGNED_INT, NULL);
    run(count);

    buffer = bound_buffer();
    /* expect error gl-failed-call its range ends at byte 1028 */
    glNamedBufferSubData(buffer, bug ? 4 : 0, BYTES, scratch);
    glGetNamedBufferSubData(buffer, 0, 16, scratch);

    buffer = bound_buffer();
    /* expect error gl-failed-call glDispatchCompute reads what it should have written */
    glClearNamedBufferData(buffer, GL_R32UI, bug ? GL_RED : GL_RED_INTEGER, GL_UNSIGNED_INT, NULL);
    glNamedBufferSubData(buffer, BYTES - 4, 4, scratch);
    run(count);

    buffer = bound_buffer();
    /* expect warning gl-failed-call whether the driver was right */
    glClearNamedBufferData(buffer, GL_R32UI, GL_RED_INTEGER, bug ? GL_RGBA : GL_UNSIGNED_INT, NULL);
    run(count);
    discard_errors();
}

static void failed_dispatches(void)
{
    GLuint buffer = bound_buffer();
    use(writer());
    /* expect error gl-failed-call 2147483647 work-groups along y */
    glDispatchCompute(1, bug ? INT32_MAX : 1, 1);
    glMemoryBarrier(GL_BUFFER_UPDATE_BARRIER_BIT);
    glGetNamedBufferSubData(buffer, 0, 4, scratch);
    discard_errors();

    GLuint step = kernel(DATA_BLOCK, "data[0]++;");
    bound_buffer();
    use(writer());
    /* expect error gl-failed-call glDispatchCompute reads what it should have written */
    glDispatchCompute(bug ? INT32_MAX : 1, 1, 1);
    glMemoryBarrier(GL_SHADER_STORAGE_BARRIER_BIT);
    run(step);
    discard_errors();

    glUseProgram(cover_program("out uint p; void main() { p = 1u; }"));
    /* expect warning gl-failed-call GL_INVALID_ENUM */
    glDrawArrays(bug ? GL_RGBA : GL_TRIANGLES, 0, 3);
    glDrawArrays(GL_TRIANGLES, 0, 3);
    discard_errors();

    bound_buffer();
    use(bug ? 0 : writer());
    /* expect warning gl-failed-call GL_INVALID_OPERATION */
    glDispatchCompute(1, 1, 1);
    glFinish();
    discard_errors();
}

static void failed_uniforms_and_links(void)
{
    GLuint sized = kernel("layout(location = 0) uniform uint size;", "sink = size;");
    glUseProgram(bug ? 0 : sized);
    /* expect error gl-failed-call no program is in use */
    glUniform1ui(0, 5);
    run(sized);

    use(sized);
    if (bug)
        /* expect error gl-failed-call needs glUniform1ui */
        glUniform1i(0, 5);
    glDispatchCompute(1, 1, 1);

    const char *source = bug ? "#version 430\nvoid main() {}"
                             : "#version 430\nlayout(local_size_x = 1) in; void main() {}";
    GLuint program = glCreateProgram();
    GLuint shader = glCreateShader(GL_COMPUTE_SHADER);
    glShaderSource(shader, 1, &source, NULL);
    glCompileShader(shader);
    glAttachShader(program, shader);
    /* expect warning gl-failed-call driver says */
    glLinkProgram(program);
    use(program);
    glDispatchCompute(1, 1, 1);
    discard_errors();
}

/* Both forms make these calls, which fail to no harm. */
static void probes(void)
{
    GLuint buffer = bound_buffer();
    glClearNamedBufferData(buffer, GL_R32UI, GL_RED, GL_UNSIGNED_INT, NULL);
    glNamedBufferSubData(buffer, 0, BYTES, scratch);
    run(reader());
    discard_errors();

    for (GLintptr offset = 4; offset < 400; offset += 4) {
        glNamedBufferSubData(buffer, offset, BYTES, scratch);
        discard_errors();
        glGetNamedBufferSubData(buffer, 0, BYTES, scratch);
    }

    use(kernel("layout(location = 0) uniform uint size;", "sink = size;"));
    glUniform1i(0, 5);
    glUniform1ui(0, 5);
    glBindBufferRange(GL_SHADER_STORAGE_BUFFER, 7, buffer, 1, 16);
    glBindBufferBase(GL_SHADER_STORAGE_BUFFER, 7, make_buffer(16, NULL));
    glDispatchCompute(1, 1, 1);
    glEnable(GL_RGBA);
    discard_errors();

    bound_buffer();
    use(kernel(DATA_BLOCK, "data[0]++;"));
    glDispatchCompute(1, INT32_MAX, 1);
    glDispatchCompute(1, 1, 1);
    discard_errors();
}

static void unbound_resources(void)
{
    const char *block = "layout(location = 0) uniform uint size;"
                        "layout(std430, binding = 5) buffer Log { uint log[]; };";
    use(kernel(block, "if (size > 50u) log[0] = 1u;"));
    glUniform1ui(0, bug ? 60 : 40);
    /* expect error gl-unbound no buffer bound for block Log */
    glDispatchCompute(1, 1, 1);

    use(kernel(SAMPLER, FETCH));
    glBindTextureUnit(2, bug ? 0 : make_state_texture());
    /* expect warning gl-unbound no GL_TEXTURE_2D bound */
    glDispatchCompute(1, 1, 1);
}

static GLuint mutable_texture(GLenum internal_format, GLenum format)
{
    GLuint texture;
    glGenTextures(1, &texture);
    glBindTexture(GL_TEXTURE_2D, texture);
    glTexImage2D(GL_TEXTURE_2D, 0, (GLint)internal_format, 4, 4, 0, format, GL_UNSIGNED_BYTE,
                 scratch);
    glBindTextureUnit(2, texture);
    return texture;
}

static void unsuitable_textures(void)
{
    GLuint floats = kernel("layout(binding = 2) uniform sampler2D source;",
                           "sink = uint(texelFetch(source, ivec2(0), 0).x);");
    GLuint integers = kernel(SAMPLER, FETCH);
    mutable_texture(GL_RGBA8, GL_RGBA);
    if (!bug)
        glGenerateMipmap(GL_TEXTURE_2D);
    use(floats);
    /* expect error gl-incomplete-texture needs mipmaps */
    glDispatchCompute(1, 1, 1);

    GLuint texture = mutable_texture(GL_R8UI, GL_RED_INTEGER);
    glTextureParameteri(texture, GL_TEXTURE_MIN_FILTER, GL_NEAREST);
    glTextureParameteri(texture, GL_TEXTURE_MAG_FILTER, bug ? GL_LINEAR : GL_NEAREST);
    use(integers);
    /* expect error gl-incomplete-texture integers cannot be filtered */
    glDispatchCompute(1, 1, 1);

    glTextureParameteri(texture, GL_TEXTURE_MAG_FILTER, GL_NEAREST);
    use(bug ? floats : integers);
    /* expect error gl-texture-type needs floats */
    glDispatchCompute(1, 1, 1);
}

static void one_layer_for_an_array(void)
{
    GLuint texture;
    glCreateTextures(GL_TEXTURE_2D_ARRAY, 1, &texture);
    glTextureStorage3D(texture, 1, GL_R32UI, 4, 4, 4);
    glBindImageTexture(0, texture, 0, !bug, 0, GL_WRITE_ONLY, GL_R32UI);
    use(kernel("layout(r32ui) uniform uimage2DArray all;", "imageStore(all, ivec3(0), uvec4(1));"));
    /* expect error gl-texture-type layered set to GL_TRUE */
    glDispatchCompute(1, 1, 1);
}

static void packed_structures(void)
{
    use(kernel("struct S { uint a; uvec2 b; }; layout(std430, binding = 0) buffer B { S s[]; };",
               "s[0].a = 1u;"));
    glBindBufferBase(GL_SHADER_STORAGE_BUFFER, 0, make_buffer(7 * (bug ? 12 : 16), NULL));
    /* expect warning gl-array-stride 7 structures of 12 bytes */
    glDispatchCompute(7, 1, 1);
}

int main(int argc, char **argv)
{
    static void (*const scenes[])(void) = {
        failed_writes,
        failed_dispatches,
        failed_uniforms_and_links,
        probes,
        unbound_resources,
        unsuitable_textures,
        one_layer_for_an_array,
        packed_structures,
        NULL,
    };
    return run_scenes(argc, argv, scenes);
}
