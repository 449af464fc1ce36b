/* A library that keeps a function pointer under the function's name, and asks whether EGL is
 * there with a weak import. */
#include <stddef.h>

int (*glGetError)(void);
int eglGetError(void) __attribute__((weak));
int plugin_run(void);

static int answer(void)
{
    return 42;
}

int plugin_run(void)
{
    glGetError = answer;
    return eglGetError != NULL ? -1 : glGetError();
}
