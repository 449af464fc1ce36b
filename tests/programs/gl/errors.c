/* Errors and debug messages, which must reach the program as if nothing were recording. */
#include "scenes.h"

/* So that each scene has a result to compare. */
static void compute_something(void)
{
    GLuint buffer = make_state_buffer();
    glUseProgram(step_program());
    glDispatchCompute(GROUPS, 1, 1);
    EXPECT(buffer_word(buffer, 3) == WIDTH + 3);
}

static void first_error_stays(void)
{
    glEnable(0x1234);
    glLineWidth(-1);
    compute_something();
    EXPECT(glGetError() == GL_INVALID_ENUM);
    while (glGetError() != GL_NO_ERROR)
        continue;
}

static void errors_by_context(void)
{
    glLineWidth(-1);
    open_context(main_context);
    EXPECT(glGetError() == GL_NO_ERROR);
    compute_something();
    eglMakeCurrent(display, EGL_NO_SURFACE, EGL_NO_SURFACE, main_context);
    EXPECT(glGetError() == GL_INVALID_VALUE);
}

static void wild_pointers(void)
{
    const void *wild = (void *)16;
    glBufferData(0x1234, 1 << 20, wild, GL_STATIC_DRAW);
    EXPECT(glGetError() == GL_INVALID_ENUM);
    glTexImage2D(GL_TEXTURE_2D, -1, GL_RGBA8, 64, 64, 0, GL_RGBA, GL_UNSIGNED_BYTE, wild);
    EXPECT(glGetError() == GL_INVALID_VALUE);
    glDrawElements(0x1234, 100, GL_UNSIGNED_INT, wild);
    EXPECT(glGetError() != GL_NO_ERROR);
    compute_something();
}

static void primitives(void)
{
    prepare_drawing();
    glUseProgram(cover_program("out uint pixel; void main() { pixel = 1u; }"));
    glLineWidth(-1);
    glBegin(GL_POINTS);
    glEnd();
    EXPECT(glGetError() == GL_INVALID_VALUE);
    glBegin(0x1234);
    EXPECT(glGetError() == GL_INVALID_ENUM);
    glBegin(GL_POINTS);
    EXPECT(glGetError() == GL_NO_ERROR);
    glEnd();
    EXPECT(glGetError() == GL_INVALID_OPERATION);
    compute_something();
}

/* The failed call still binds the first buffer. */
static void partial_failure(void)
{
    GLuint buffers[] = {make_buffer(ROW_BYTES, NULL), 5000};
    require_gl(44);
    glBindBuffersBase(GL_SHADER_STORAGE_BUFFER, 0, 2, buffers);
    EXPECT(glGetError() == GL_INVALID_OPERATION);
    glUseProgram(step_program());
    glDispatchCompute(GROUPS, 1, 1);
    EXPECT(buffer_word(buffers[0], 0) == WIDTH);
}

static void egl_errors(void)
{
    PFNEGLGETERRORPROC get_error = (PFNEGLGETERRORPROC)eglGetProcAddress("eglGetError");
    EXPECT(!eglBindAPI(0x1234));
    EXPECT(get_error() == EGL_BAD_PARAMETER);
    EXPECT(get_error() == EGL_SUCCESS);
    EXPECT(!eglBindAPI(0x1234) && eglBindAPI(EGL_OPENGL_API));
    EXPECT(get_error() == EGL_SUCCESS);
    compute_something();
}

static void APIENTRY count_errors(GLenum source, GLenum type, GLuint id, GLenum severity,
                                  GLsizei length, const GLchar *message, const void *count)
{
    (void)source, (void)id, (void)severity, (void)length, (void)message;
    *(int *)count += type == GL_DEBUG_TYPE_ERROR;
}

static void debug_callback(void)
{
    static int count;
    void *function, *parameter;
    glEnable(GL_DEBUG_OUTPUT);
    glEnable(GL_DEBUG_OUTPUT_SYNCHRONOUS);
    glDebugMessageCallback(count_errors, &count);
    glGetPointerv(GL_DEBUG_CALLBACK_FUNCTION, &function);
    glGetPointerv(GL_DEBUG_CALLBACK_USER_PARAM, &parameter);
    EXPECT(function == (void *)count_errors && parameter == &count);
    compute_something();
    cover_program("out vec4 color; uniform sampler2D t[2];\n"
                  "void main() { color = texture(t[1], vec2(0)); }\n");
    EXPECT(count == 0);
    glDebugMessageInsert(GL_DEBUG_SOURCE_APPLICATION, GL_DEBUG_TYPE_ERROR, 1,
                         GL_DEBUG_SEVERITY_HIGH, -1, "a message");
    glLineWidth(-1);
    EXPECT(count == 2 && glGetError() == GL_INVALID_VALUE);
}

static void failed_builds(void)
{
    const char *source = "#version 430\nthis is no shader\n";
    GLuint shader = glCreateShader(GL_COMPUTE_SHADER);
    GLuint program = glCreateProgram();
    glShaderSource(shader, 1, &source, NULL);
    glCompileShader(shader);
    glAttachShader(program, shader);
    glLinkProgram(program);
    glUseProgram(program);
    EXPECT(glGetError() == GL_INVALID_OPERATION);
    compute_something();
}

int main(int argc, char **argv)
{
    static const struct scene scenes[] = {
        {"first_error_stays", first_error_stays, CORE},
        {"errors_by_context", errors_by_context, CORE},
        {"wild_pointers", wild_pointers, CORE},
        {"primitives", primitives, COMPATIBILITY},
        {"partial_failure", partial_failure, CORE},
        {"egl_errors", egl_errors, CORE},
        {"debug_callback", debug_callback, CORE},
        {"failed_builds", failed_builds, CORE},
    };
    return play(argc, argv, scenes, COUNT_OF(scenes));
}
