/* Links to no GL or CL library, and finds functions in each way that programs do. */
#include <dlfcn.h>
#include <stdio.h>
#include <unistd.h>

typedef int (*one_handle)(void *);

int main(void)
{
    printf("absent: %d", dlsym(RTLD_DEFAULT, "eglGetProcAddress") == NULL);
    printf(" with an error: %d\n", dlerror() != NULL);
    printf("absent from the program: %d\n", dlsym(dlopen(NULL, RTLD_NOW), "clFlush") == NULL);

    void *opencl = dlopen("libOpenCL.so.1", RTLD_NOW | RTLD_LOCAL);
    one_handle flush = (one_handle)dlsym(opencl, "clFlush");
    printf("no error: %d\n", dlerror() == NULL);
    one_handle finish = (one_handle)dlvsym(opencl, "clFinish", "OPENCL_1.0");
    printf("%d %d\n", flush(NULL), finish(NULL));
    printf("not in this library: %d\n", dlsym(opencl, "glFinish") == NULL);
    dlclose(opencl);
    opencl = dlopen("libOpenCL.so.1", RTLD_NOW | RTLD_GLOBAL);
    printf("%d\n", ((one_handle)dlsym(RTLD_DEFAULT, "clRetainEvent"))(NULL));
    printf("%d\n", ((one_handle)dlsym(opencl, "clFlush"))(NULL));

    void *egl = dlopen("libEGL.so.1", RTLD_NOW);
    void *(*get)(const char *) = (void *(*)(const char *))dlsym(egl, "eglGetProcAddress");
    ((void (*)(void))get("glFinish"))();
    ((void (*)(void))get("glInventedForThisTest"))();
    (void)get("glNeverCalled");
    printf("user %u\n", getuid());
    return 0;
}
