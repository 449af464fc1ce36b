/* A debug callback that throws, as many engines' do. */
#include <stdexcept>

#include <epoxy/gl.h>

static void APIENTRY raise_error(GLenum, GLenum type, GLuint, GLenum, GLsizei,
                                 const GLchar *message, const void *)
{
    if (type == GL_DEBUG_TYPE_ERROR)
        throw std::runtime_error(message);
}

extern "C" bool throws_for_an_error()
{
    glDebugMessageCallback(raise_error, nullptr);
    try {
        glLineWidth(-1);
    } catch (const std::runtime_error &) {
        return true;
    }
    return false;
}
