/* Sets a row length where the driver refuses it unseen, and then reads rows of the earlier one. */
#include "scenes.h"

int main(void)
{
    static GLuint pixels[TOTAL];
    open_profile(COMPATIBILITY);
    prepare_drawing();
    glUseProgram(cover_program("out uint pixel; void main() { pixel = 1u; }"));
    glPixelStorei(GL_PACK_ROW_LENGTH, WIDTH);
    glBegin(GL_POINTS);
    glPixelStorei(GL_PACK_ROW_LENGTH, 1);
    glEnd();
    glReadPixels(0, 0, 1, ROUNDS, GL_RED_INTEGER, GL_UNSIGNED_INT, pixels);
    return STATUS_RIGHT;
}
