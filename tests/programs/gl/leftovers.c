/* Work after glFlush() that uses what the work before it left outside any buffer or image. */
#include "tests/programs/gl/scenes.h"

static const char fragment[] = "out uint pixel;\nvoid main() { pixel = 7u; }\n";

static void query(void)
{
    GLuint name;
    prepare_drawing();
    glUseProgram(cover_program(fragment));
    glGenQueries(1, &name);
    glBeginQuery(GL_SAMPLES_PASSED, name);
    glDrawArrays(GL_TRIANGLES, 0, 3);
    glEndQuery(GL_SAMPLES_PASSED);
    glFlush();
    glBeginConditionalRender(name, GL_QUERY_WAIT);
    glDrawArrays(GL_TRIANGLES, 0, 3);
    glEndConditionalRender();
}

static void feedback(void)
{
    prepare_drawing();
    GLuint program = cover_program(fragment);
    glTransformFeedbackVaryings(program, 1, (const char *[]){"gl_Position"},
                                GL_INTERLEAVED_ATTRIBS);
    glUseProgram(link_program(program));
    glBindBufferBase(GL_TRANSFORM_FEEDBACK_BUFFER, 0, make_buffer(ROW_BYTES, NULL));
    glBeginTransformFeedback(GL_TRIANGLES);
    glDrawArrays(GL_TRIANGLES, 0, 3);
    glFlush();
    glDrawArrays(GL_TRIANGLES, 0, 3);
    glEndTransformFeedback();
}

int main(int argc, char **argv)
{
    static const struct scene scenes[] = {{"query", query, CORE}, {"feedback", feedback, CORE}};
    return play(argc, argv, scenes, COUNT_OF(scenes));
}
