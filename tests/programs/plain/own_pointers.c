/* A library that keeps a function pointer under the function's name from its start, and asks
 * whether EGL is there with a weak import. */
#include <stddef.h>

int (*glGetError)(void);
int eglGetError(void) __attribute__((weak));
int plugin_run(void);

static int answer(void)
{
    return 42;
}

__attribute__((constructor)) static void load_functions(void)
{
    glGetError = answer;
}

int plugin_run(void)
{
    return eglGetError != NULL ? -1 : glGetError();
}
