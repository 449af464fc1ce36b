/* Correct programs whose dispatches get their inputs, or are launched, in ways that are easy to
 * lose track of. */
#include "tests/programs/gl/scenes.h"

enum { SIDE = 4 };

static const char *const reads_texture =
    "layout(binding = 0) uniform sampler2D t;\n"
    "void main() { o[0] = uint(texelFetch(t, ivec2(0), textureQueryLevels(t) - 1).r * 9.0); }";

static GLuint output;

/* The shader has one invocation, and the four words of `o`. */
static void use(const char *text)
{
    char source[1024];
    require_gl(45);
    snprintf(source, sizeof source,
             "layout(local_size_x = 1) in;\n"
             "layout(std430, binding = 0) buffer O { uint o[]; };\n%s",
             text);
    glUseProgram(compute_program(source));
    output = make_buffer(sizeof(GLuint[4]), (GLuint[4]){0});
    glBindBufferBase(GL_SHADER_STORAGE_BUFFER, 0, output);
}

static void expect_first_word(const char *text, GLuint word)
{
    use(text);
    glDispatchCompute(1, 1, 1);
    EXPECT(buffer_word(output, 0) == word);
}

static GLuint bind_texture(void)
{
    GLuint texture;
    glGenTextures(1, &texture);
    glBindTexture(GL_TEXTURE_2D, texture);
    return texture;
}

static const void *white(void)
{
    static uint32_t texels[SIDE * SIDE];
    return memset(texels, UINT8_MAX, sizeof texels);
}

static void generated_mipmaps(void)
{
    bind_texture();
    glTexImage2D(GL_TEXTURE_2D, 0, GL_RGBA8, SIDE, SIDE, 0, GL_RGBA, GL_UNSIGNED_BYTE, white());
    glGenerateMipmap(GL_TEXTURE_2D);
    expect_first_word(reads_texture, 9);
}

static void draw_into_new_texture(void)
{
    GLuint texture = bind_texture();
    glTexStorage2D(GL_TEXTURE_2D, 1, GL_RGBA8, SIDE, SIDE);
    bind_new_framebuffer(texture);
    glViewport(0, 0, SIDE, SIDE);
}

static void listed_draw(void)
{
    draw_into_new_texture();
    glNewList(1, GL_COMPILE);
    glBegin(GL_TRIANGLES);
    glVertex2i(-1, -1);
    glVertex2i(3, -1);
    glVertex2i(-1, 3);
    glEnd();
    glEndList();
    glCallList(1);
    expect_first_word(reads_texture, 9);
}

static void drawn_pixels(void)
{
    draw_into_new_texture();
    glWindowPos2i(0, 0);
    glDrawPixels(SIDE, SIDE, GL_RGBA, GL_UNSIGNED_BYTE, white());
    expect_first_word(reads_texture, 9);
}

static void rectangle(void)
{
    draw_into_new_texture();
    glRecti(-1, -1, 1, 1);
    expect_first_word(reads_texture, 9);
}

static void swapped_bytes(void)
{
    bind_texture();
    glTexStorage2D(GL_TEXTURE_2D, 1, GL_R32UI, 1, 1);
    glTexParameteri(GL_TEXTURE_2D, GL_TEXTURE_MIN_FILTER, GL_NEAREST);
    glTexParameteri(GL_TEXTURE_2D, GL_TEXTURE_MAG_FILTER, GL_NEAREST);
    glPixelStorei(GL_UNPACK_SWAP_BYTES, GL_TRUE);
    glTexSubImage2D(GL_TEXTURE_2D, 0, 0, 0, 1, 1, GL_RED_INTEGER, GL_UNSIGNED_INT,
                    &(GLuint){__builtin_bswap32(2)});
    expect_first_word("layout(binding = 0) uniform usampler2D t;\n"
                      "void main() { o[texelFetch(t, ivec2(0), 0).r - 2u] = 5u; }",
                      5);
}

static void invalidated_while_mapped(void)
{
    GLbitfield access = GL_MAP_WRITE_BIT | GL_MAP_PERSISTENT_BIT | GL_MAP_COHERENT_BIT;
    GLuint input = make_storage_buffer(sizeof(GLuint), NULL, access);
    glBindBufferBase(GL_SHADER_STORAGE_BUFFER, 1, input);
    GLuint *mapped = map_buffer(GL_SHADER_STORAGE_BUFFER, sizeof *mapped, access);
    for (int round = 0; round < 2; round++) {
        *mapped = 3;
        expect_first_word("layout(std430, binding = 1) readonly buffer I { uint i; };\n"
                          "void main() { o[0] = i + 1u; }",
                          4);
        glFinish();
        glInvalidateBufferData(input);
    }
}

static void conditional_dispatch(void)
{
    GLuint query;
    glGenQueries(1, &query);
    glBeginQuery(GL_SAMPLES_PASSED, query);
    glEndQuery(GL_SAMPLES_PASSED);
    use("uniform uint n; void main() { o[0] = 100u / n; }");
    glBeginConditionalRender(query, GL_QUERY_WAIT);
    glDispatchCompute(1, 1, 1);
    glEndConditionalRender();
}

static void listed_dispatch(void)
{
    use("void main() { o[0] = 1u; }");
    glNewList(1, GL_COMPILE);
    glDispatchCompute(1, 1, 1);
    glEndList();
    use("void main() { o[0] = 2u; }");
    glCallList(1);
}

int main(int argc, char **argv)
{
    static const struct scene scenes[] = {
        {"generated_mipmaps", generated_mipmaps, CORE},
        {"listed_draw", listed_draw, COMPATIBILITY},
        {"drawn_pixels", drawn_pixels, COMPATIBILITY},
        {"rectangle", rectangle, COMPATIBILITY},
        {"swapped_bytes", swapped_bytes, CORE},
        {"invalidated_while_mapped", invalidated_while_mapped, CORE},
        {"conditional_dispatch", conditional_dispatch, CORE},
        {"listed_dispatch", listed_dispatch, COMPATIBILITY},
    };
    return play(argc, argv, scenes, COUNT_OF(scenes));
}
