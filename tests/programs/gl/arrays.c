/* Draws that read vertices, indices and commands from the program's own memory. */
#include <sys/mman.h>

#include "scenes.h"

struct vertex {
    GLfloat column;
    GLuint value;
};

static struct vertex vertices[WIDTH];

/* Vertex i draws 1000 + i, plus its instance's value, in column i of its instance's row. */
static void begin(void)
{
    prepare_drawing();
    glBindVertexArray(0);
    glViewport(0, 0, WIDTH, ROUNDS);
    glUseProgram(point_program(
        "layout(location = 0) in float column;\n"
        "layout(location = 1) in uint own;\n"
        "layout(location = 2) in uint shared_value;\n"
        "flat out uint value;\n"
        "void main() {\n"
        "    value = own + shared_value;\n"
        "    gl_PointSize = 1.0;\n"
        "    vec2 at = (vec2(column, gl_InstanceID) + 0.5) / vec2(128.0, 64.0) - 1.0;\n"
        "    gl_Position = vec4(at, 0.0, 1.0);\n"
        "}\n"));
    glVertexAttribPointer(0, 1, GL_FLOAT, GL_FALSE, sizeof *vertices, &vertices->column);
    glVertexAttribIPointer(1, 1, GL_UNSIGNED_INT, sizeof *vertices, &vertices->value);
    glVertexAttribI4ui(2, 0, 0, 0, 0);
    glEnableVertexAttribArray(0);
    glEnableVertexAttribArray(1);
    /* Only now, since it is the draw that reads them. */
    for (GLuint i = 0; i < WIDTH; i++)
        vertices[i] = (struct vertex){(GLfloat)i, 1000 + i};
}

static void vertices_and_indices(void)
{
    const GLubyte indices[] = {90, 255, 40};
    begin();
    glDrawArrays(GL_POINTS, 10, 3);
    vertices[40].value = 7;
    glEnable(GL_PRIMITIVE_RESTART_FIXED_INDEX);
    glDrawElements(GL_POINTS, 3, GL_UNSIGNED_BYTE, indices);
    glDrawRangeElements(GL_POINTS, 0, 200, 1, GL_UNSIGNED_SHORT, (const GLushort[]){150});
    EXPECT(pixel_at(12, 0) == 1012 && pixel_at(40, 0) == 7 && pixel_at(90, 0) == 1090);
    EXPECT(pixel_at(150, 0) == 1150 && pixel_at(255, 0) == 0);
}

static void indices_in_a_buffer(void)
{
    const GLuint indices[] = {1, 77, 5};
    begin();
    glBindBuffer(GL_ELEMENT_ARRAY_BUFFER, make_buffer(sizeof indices, indices));
    glDrawElements(GL_POINTS, 2, GL_UNSIGNED_INT, (void *)4);
    EXPECT(pixel_at(77, 0) == 1077 && pixel_at(5, 0) == 1005 && pixel_at(1, 0) == 0);
}

/* An array that no shader reads stays enabled while the middle of its memory is given back. */
static void free_unread_array(GLsizei stride)
{
    size_t size = (size_t)stride * WIDTH;
    char *memory = mmap(NULL, size, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    begin();
    glVertexAttribPointer(3, 1, GL_FLOAT, GL_FALSE, stride, memory);
    glEnableVertexAttribArray(3);
    glDrawArrays(GL_POINTS, 0, WIDTH);
    EXPECT(mprotect(memory + size / 2, 1, PROT_NONE) == 0);
    vertices[9].value = 7;
    glDrawArrays(GL_POINTS, 0, WIDTH);
    EXPECT(pixel_at(9, 0) == 7);
}

static void small_freed_array(void)
{
    free_unread_array(32);
}

static void large_freed_array(void)
{
    free_unread_array(1024);
}

static void many_draws(void)
{
    const void *indices[] = {(const GLushort[]){1, 2}, (const GLushort[]){3}};
    const GLsizei counts[] = {2, 1};
    begin();
    glMultiDrawArrays(GL_POINTS, (const GLint[]){20, 200}, counts, 2);
    glMultiDrawElementsBaseVertex(GL_POINTS, counts, GL_UNSIGNED_SHORT, indices, 2,
                                  (const GLint[]){50, 100});
    EXPECT(pixel_at(21, 0) == 1021 && pixel_at(200, 0) == 1200);
    EXPECT(pixel_at(52, 0) == 1052 && pixel_at(103, 0) == 1103);
}

static void instances(void)
{
    const GLuint extra[] = {0, 10000, 20000, 30000};
    begin();
    glVertexAttribIPointer(2, 1, GL_UNSIGNED_INT, 0, extra);
    glVertexAttribDivisor(2, 2);
    glEnableVertexAttribArray(2);
    glDrawArraysInstancedBaseInstance(GL_POINTS, 3, 1, 5, 1);
    EXPECT(pixel_at(3, 1) == 11003 && pixel_at(3, 4) == 31003);
}

static void indirect_commands(void)
{
    begin();
    glMultiDrawArraysIndirect(GL_POINTS, (const GLuint[]){1, 1, 8, 0, 1, 1, 99, 0}, 2, 0);
    EXPECT(pixel_at(8, 0) == 1008 && pixel_at(99, 0) == 1099);

    glBindBuffer(GL_ELEMENT_ARRAY_BUFFER, make_buffer(4, (const GLushort[]){1, 30}));
    glBindBuffer(GL_DRAW_INDIRECT_BUFFER, make_buffer(24, (const GLuint[]){0, 1, 1, 1, 200, 0}));
    glDrawElementsIndirect(GL_POINTS, GL_UNSIGNED_SHORT, (void *)4);
    EXPECT(pixel_at(230, 0) == 1230);
}

static GLuint color_at(GLint x)
{
    GLuint color = 0;
    glReadPixels(x, 0, 1, 1, GL_RGBA, GL_UNSIGNED_INT_8_8_8_8, &color);
    return color;
}

/* Also uses names that it never generated. */
static void fixed_function(void)
{
    const GLfloat positions[] = {0.5f, 0.5f, 1.5f, 0.5f};
    const GLubyte colors[] = {1, 2, 3, 4, 5, 6, 7, 8};
    const GLuint texels[] = {0, 0x11223344};
    glBindTexture(GL_TEXTURE_2D, 700);
    glTexImage2D(GL_TEXTURE_2D, 0, GL_RGBA8, 8, 1, 0, GL_RGBA, GL_UNSIGNED_BYTE, NULL);
    bind_new_framebuffer(700);
    glViewport(0, 0, 8, 1);
    glOrtho(0, 8, 0, 1, -1, 1);
    glVertexPointer(2, GL_FLOAT, 0, positions);
    glColorPointer(4, GL_UNSIGNED_BYTE, 0, colors);
    glEnableClientState(GL_VERTEX_ARRAY);
    glEnableClientState(GL_COLOR_ARRAY);
    glDrawArrays(GL_POINTS, 0, 2);
    EXPECT(color_at(1) == 0x05060708);

    GLuint list = glGenLists(1);
    glNewList(list, GL_COMPILE);
    glBegin(GL_POINTS);
    glColor4ubv(colors);
    glVertex2f(2.5f, 0.5f);
    glEnd();
    glEndList();
    glCallLists(1, GL_UNSIGNED_INT, &list);
    EXPECT(color_at(2) == 0x01020304);

    glWindowPos2i(3, 0);
    glDrawPixels(2, 1, GL_RGBA, GL_UNSIGNED_INT_8_8_8_8, texels);
    EXPECT(color_at(4) == 0x11223344);

    glActiveTexture(GL_TEXTURE1);
    glBindTexture(GL_TEXTURE_1D, 900);
    glTexImage1D(GL_TEXTURE_1D, 0, GL_RGBA8, 2, 0, GL_RGBA, GL_UNSIGNED_INT_8_8_8_8, texels);
    glTexParameteri(GL_TEXTURE_1D, GL_TEXTURE_MIN_FILTER, GL_NEAREST);
    glTexParameteri(GL_TEXTURE_1D, GL_TEXTURE_MAG_FILTER, GL_NEAREST);
    glTexEnvi(GL_TEXTURE_ENV, GL_TEXTURE_ENV_MODE, GL_REPLACE);
    glEnable(GL_TEXTURE_1D);
    glClientActiveTexture(GL_TEXTURE1);
    glInterleavedArrays(GL_T2F_V3F, 0, (const GLfloat[]){0.75f, 0, 6.5f, 0.5f, 0});
    glDrawArrays(GL_POINTS, 0, 1);
    EXPECT(color_at(6) == 0x11223344);
}

int main(int argc, char **argv)
{
    static const struct scene scenes[] = {
        {"vertices_and_indices", vertices_and_indices, COMPATIBILITY},
        {"vertices_and_indices_es", vertices_and_indices, ES},
        {"indices_in_a_buffer", indices_in_a_buffer, COMPATIBILITY},
        {"indices_in_a_buffer_es", indices_in_a_buffer, ES},
        {"small_freed_array", small_freed_array, COMPATIBILITY},
        {"large_freed_array", large_freed_array, COMPATIBILITY},
        {"many_draws", many_draws, COMPATIBILITY},
        {"instances", instances, COMPATIBILITY},
        {"indirect_commands", indirect_commands, COMPATIBILITY},
        {"fixed_function", fixed_function, COMPATIBILITY},
    };
    return play(argc, argv, scenes, COUNT_OF(scenes));
}
