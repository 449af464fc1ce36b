/* Threads that end, that leave a call half way, or that get a name which another has just freed. */
#include <setjmp.h>

#include "scenes.h"

static void compute_something(void)
{
    GLuint buffer = make_state_buffer();
    glUseProgram(step_program());
    glDispatchCompute(GROUPS, 1, 1);
    EXPECT(buffer_word(buffer, 3) == WIDTH + 3);
}

static void run_threads(size_t count, void *(*body)(void *))
{
    pthread_t threads[8];
    for (size_t i = 0; i < count; i++)
        EXPECT(pthread_create(&threads[i], NULL, body, NULL) == 0);
    for (size_t i = 0; i < count; i++)
        pthread_join(threads[i], NULL);
}

static void *choose_desktop(void *unused)
{
    eglBindAPI(EGL_OPENGL_API);
    return unused;
}

/* A new thread's API is OpenGL ES, and only that has luminance textures in its version 3.2. */
static void *use_default_api(void *unused)
{
    const EGLint version[] = {EGL_CONTEXT_MAJOR_VERSION, 3, EGL_CONTEXT_MINOR_VERSION, 2, EGL_NONE};
    EGLContext context = eglCreateContext(display, EGL_NO_CONFIG_KHR, EGL_NO_CONTEXT, version);
    EXPECT(eglMakeCurrent(display, EGL_NO_SURFACE, EGL_NO_SURFACE, context));
    glTexImage2D(GL_TEXTURE_2D, 0, GL_LUMINANCE, 1, 1, 0, GL_LUMINANCE, GL_UNSIGNED_BYTE, "abc");
    check_gl_error();
    return unused;
}

static void api_of_an_ended_thread(void)
{
    run_threads(1, choose_desktop);
    run_threads(1, use_default_api);
    compute_something();
}

static void *bind_and_end(void *buffer)
{
    open_context(main_context);
    glBindBuffer(GL_COPY_WRITE_BUFFER, *(GLuint *)buffer);
    return NULL;
}

static void *write_without_context(void *unused)
{
    glBufferSubData(GL_COPY_WRITE_BUFFER, 0, sizeof(GLuint), &(GLuint){99});
    glFinish();
    return unused;
}

static void context_of_an_ended_thread(void)
{
    pthread_t thread;
    GLuint buffer = make_state_buffer();
    glBufferSubData(GL_SHADER_STORAGE_BUFFER, 0, sizeof(GLuint), &(GLuint){7});
    glFinish();
    pthread_create(&thread, NULL, bind_and_end, &buffer);
    pthread_join(thread, NULL);
    run_threads(1, write_without_context);
    EXPECT(buffer_word(buffer, 0) == 7);
}

static pthread_mutex_t creation = PTHREAD_MUTEX_INITIALIZER;

static void *churn_names(void *unused)
{
    pthread_mutex_lock(&creation);
    open_context(main_context);
    pthread_mutex_unlock(&creation);
    for (GLuint round = 0; round < 1500; round++) {
        GLsync fence = glFenceSync(GL_SYNC_GPU_COMMANDS_COMPLETE, 0);
        GLuint buffer = make_buffer(sizeof round, &round), word;
        read_buffer(buffer, sizeof word, &word);
        EXPECT(word == round);
        glClientWaitSync(fence, 0, 0);
        glDeleteBuffers(1, &buffer);
        glDeleteSync(fence);
    }
    return unused;
}

static void reused_names(void)
{
    run_threads(6, churn_names);
}

static void *churn_contexts(void *unused)
{
    for (GLuint round = 0; round < 40; round++) {
        EGLContext context = open_context(EGL_NO_CONTEXT);
        GLuint word;
        read_buffer(make_buffer(sizeof round, &round), sizeof word, &word);
        EXPECT(word == round);
        eglMakeCurrent(display, EGL_NO_SURFACE, EGL_NO_SURFACE, EGL_NO_CONTEXT);
        eglDestroyContext(display, context);
    }
    return unused;
}

static void reused_contexts(void)
{
    run_threads(4, churn_contexts);
}

static jmp_buf way_out;

static void APIENTRY jump_out(GLenum source, GLenum type, GLuint id, GLenum severity,
                              GLsizei length, const GLchar *message, const void *user)
{
    (void)source, (void)id, (void)severity, (void)length, (void)message, (void)user;
    if (type == GL_DEBUG_TYPE_ERROR)
        longjmp(way_out, 1);
}

static void jump_from_a_callback(void)
{
    glEnable(GL_DEBUG_OUTPUT);
    glEnable(GL_DEBUG_OUTPUT_SYNCHRONOUS);
    glDebugMessageCallback(jump_out, NULL);
    if (!setjmp(way_out))
        glLineWidth(-1);
    glGetError();
    compute_something();
}

bool throws_for_an_error(void);

static void throw_from_a_callback(void)
{
    glEnable(GL_DEBUG_OUTPUT);
    glEnable(GL_DEBUG_OUTPUT_SYNCHRONOUS);
    EXPECT(throws_for_an_error() && throws_for_an_error());
    jump_from_a_callback();
}

int main(int argc, char **argv)
{
    static const struct scene scenes[] = {
        {"api_of_an_ended_thread", api_of_an_ended_thread, CORE},
        {"context_of_an_ended_thread", context_of_an_ended_thread, CORE},
        {"reused_names", reused_names, CORE},
        {"reused_contexts", reused_contexts, CORE},
        {"jump_from_a_callback", jump_from_a_callback, CORE},
        {"throw_from_a_callback", throw_from_a_callback, CORE},
    };
    return play(argc, argv, scenes, COUNT_OF(scenes));
}
