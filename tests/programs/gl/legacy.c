/* Display lists and the attribute stack, which change state at other times than the calls do. */
#include "scenes.h"

static void expect_state_texture(void)
{
    GLuint row[WIDTH];
    glGetTexImage(GL_TEXTURE_2D, 0, GL_RED_INTEGER, GL_UNSIGNED_INT, row);
    EXPECT(row[WIDTH - 1] == WIDTH - 1);
}

static void define_empty(GLsizei width)
{
    glTexImage2D(GL_TEXTURE_2D, 0, GL_R32UI, width, 1, 0, GL_RED_INTEGER, GL_UNSIGNED_INT, NULL);
}

static GLuint make_small_texture(void)
{
    GLuint texture;
    glGenTextures(1, &texture);
    glBindTexture(GL_TEXTURE_2D, texture);
    define_empty(2);
    return texture;
}

static void compiled_binding(void)
{
    GLuint small = make_small_texture();
    GLuint large = make_state_texture();
    glNewList(1, GL_COMPILE);
    glBindTexture(GL_TEXTURE_2D, small);
    glEndList();
    expect_state_texture();
    glNewList(2, GL_COMPILE);
    glBindTexture(GL_TEXTURE_2D, large);
    glEndList();
    glNewList(3, GL_COMPILE_AND_EXECUTE);
    glCallList(2);
    glEndList();
    glCallList(1);
    define_empty(4);
    glCallList(3);
    expect_state_texture();
    glCallList(1);
    glListBase(1);
    glCallLists(2, GL_UNSIGNED_BYTE, (GLubyte[]){0, 2});
    expect_state_texture();
}

static void compiled_definition(void)
{
    GLuint row[WIDTH];
    count_from(0, row);
    make_small_texture();
    glTexImage2D(GL_TEXTURE_2D, 0, GL_R32UI, WIDTH, 1, 0, GL_RED_INTEGER, GL_UNSIGNED_INT, row);
    glNewList(1, GL_COMPILE);
    define_empty(2);
    glEndList();
    expect_state_texture();
}

static void pushed_binding(void)
{
    GLuint small = make_small_texture();
    make_state_texture();
    glPushAttrib(GL_TEXTURE_BIT);
    glBindTexture(GL_TEXTURE_2D, small);
    glActiveTexture(GL_TEXTURE1);
    glPopAttrib();
    expect_state_texture();
}

static void mapping_read_by_a_list(void)
{
    const GLbitfield access = GL_MAP_WRITE_BIT | GL_MAP_PERSISTENT_BIT | GL_MAP_COHERENT_BIT;
    prepare_drawing();
    glBindVertexArray(0);
    glViewport(0, 0, 1, 1);
    make_storage_buffer(ROW_BYTES, NULL, access);
    GLuint *mapped = map_buffer(GL_SHADER_STORAGE_BUFFER, ROW_BYTES, access);
    GLuint program =
        draw_program("layout(location = 0) in vec4 at; void main() { gl_Position = at; }",
                     "layout(binding = 0) readonly buffer In { uint word; };\n"
                     "out uint pixel; void main() { pixel = word; }");
    glNewList(1, GL_COMPILE);
    glUseProgram(program);
    glBegin(GL_TRIANGLES);
    glVertex2i(-1, -1);
    glVertex2i(3, -1);
    glVertex2i(-1, 3);
    glEnd();
    glUseProgram(0);
    glEndList();
    for (GLuint round = 5; round < 8; round++) {
        *mapped = round;
        glCallList(1);
        EXPECT(pixel_at(0, 0) == round);
    }
}

static void draw_and_read(void (*begin)(void))
{
    prepare_drawing();
    glUseProgram(cover_program("out uint pixel; void main() { pixel = 1u; }"));
    begin();
    glEnd();
    EXPECT(pixel_at(0, 0) == 0);
}

static void begin_twice(void)
{
    glBegin(0x1234);
    EXPECT(glGetError() == GL_INVALID_ENUM);
    glBegin(GL_POINTS);
}

static void failed_primitive(void)
{
    draw_and_read(begin_twice);
}

static void begin_in_a_list(void)
{
    glNewList(1, GL_COMPILE);
    glBegin(GL_POINTS);
    glEndList();
    glCallList(1);
}

static void primitive_begun_by_a_list(void)
{
    draw_and_read(begin_in_a_list);
}

int main(int argc, char **argv)
{
    static const struct scene scenes[] = {
        {"compiled_binding", compiled_binding, COMPATIBILITY},
        {"compiled_definition", compiled_definition, COMPATIBILITY},
        {"failed_primitive", failed_primitive, COMPATIBILITY},
        {"primitive_begun_by_a_list", primitive_begun_by_a_list, COMPATIBILITY},
        {"pushed_binding", pushed_binding, COMPATIBILITY},
        {"mapping_read_by_a_list", mapping_read_by_a_list, COMPATIBILITY},
    };
    return play(argc, argv, scenes, COUNT_OF(scenes));
}
