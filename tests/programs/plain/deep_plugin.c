/* For a program that opens it with RTLD_DEEPBIND or dlmopen. It finds functions by linking and by
 * dlsym. */
#include <dlfcn.h>

int clFlush(void *queue);
int clRetainEvent(void *event);
int plugin_run(void);

__attribute__((constructor)) static void start(void)
{
    clRetainEvent(0);
}

int plugin_run(void)
{
    int (*finish)(void *) = (int (*)(void *))dlsym(dlopen("libOpenCL.so.1", RTLD_NOW), "clFinish");
    return clFlush(0) + finish(0);
}
