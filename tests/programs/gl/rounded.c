/* Each scene has a shader store VALUE as numbers of some type, and reads them back. */
#include "tests/programs/gl/scenes.h"

#define HEADING "layout(local_size_x = 1) in;\n#define VALUE 1.0\n"

static GLuint results[8];

static void run(const char *source)
{
    glUseProgram(compute_program(source));
    glDispatchCompute(1, 1, 1);
    glMemoryBarrier(GL_ALL_BARRIER_BITS);
}

static void store_pixel(GLenum format, GLenum type)
{
    GLuint texture;
    glGenTextures(1, &texture);
    glBindTexture(GL_TEXTURE_2D, texture);
    glTexStorage2D(GL_TEXTURE_2D, 1, format, 1, 1);
    glBindImageTexture(0, texture, 0, GL_FALSE, 0, GL_WRITE_ONLY, format);
    run(HEADING "layout(binding = 0) writeonly uniform image2D target;\n"
                "void main() { imageStore(target, ivec2(0), vec4(0, VALUE, 0, 1)); }\n");
    GLenum channels = type == GL_UNSIGNED_INT_5_9_9_9_REV ? GL_RGB : GL_RGBA;
    glGetTexImage(GL_TEXTURE_2D, 0, channels, type, results);
}

static void half(void)
{
    store_pixel(GL_RGBA16F, GL_HALF_FLOAT);
}

static void unorm8(void)
{
    store_pixel(GL_RGBA8, GL_UNSIGNED_BYTE);
}

static void packed(void)
{
    store_pixel(GL_RGB10_A2, GL_UNSIGNED_INT_2_10_10_10_REV);
}

static void shared_exponent(void)
{
    store_pixel(GL_RGBA32F, GL_UNSIGNED_INT_5_9_9_9_REV);
}

static GLuint store_in_buffer(const char *source)
{
    GLuint buffer = make_buffer(sizeof results, results);
    glBindBufferBase(GL_SHADER_STORAGE_BUFFER, 0, buffer);
    run(source);
    return buffer;
}

static void floats(void)
{
    read_buffer(store_in_buffer(HEADING "layout(std430, binding = 0) buffer All { float all[]; };\n"
                                        "void main() { all[3] = VALUE; }\n"),
                sizeof results, results);
}

static void staged_structure(void)
{
    GLuint staging = make_buffer(sizeof results, NULL);
    GLuint buffer =
        store_in_buffer(HEADING "struct Pair { uint key; float value; };\n"
                                "layout(std430, binding = 0) buffer All { Pair all[]; };\n"
                                "void main() { all[2] = Pair(7u, VALUE); }\n");
    glCopyNamedBufferSubData(buffer, staging, 0, 0, sizeof results);
    read_buffer(staging, sizeof results, results);
}

int main(int argc, char **argv)
{
    static const struct scene scenes[] = {
        {"half", half, CORE},     {"unorm8", unorm8, CORE},
        {"packed", packed, CORE}, {"shared_exponent", shared_exponent, CORE},
        {"floats", floats, CORE}, {"staged_structure", staged_structure, CORE},
    };
    return play(argc, argv, scenes, COUNT_OF(scenes));
}
