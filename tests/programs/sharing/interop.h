/* An OpenCL context that shares with the OpenGL harness's. Exit statuses are those of a case. */
#pragma once

#include <CL/cl_gl.h>
#include <dlfcn.h>

#include "tests/programs/gl/scenes.h"

#define CHECK(call) check_status((call), #call)

static cl_platform_id platform;
static cl_device_id device;
static cl_context context;
static cl_command_queue queue;
static cl_int status;

static inline void check_status(cl_int error, const char *what)
{
    if (error != CL_SUCCESS) {
        fprintf(stderr, "%s: error %d\n", what, error);
        exit(STATUS_ERROR);
    }
}

static inline bool device_has(const char *extension)
{
    char names[8192] = "";
    clGetDeviceInfo(device, CL_DEVICE_EXTENSIONS, sizeof names, names, NULL);
    return strstr(names, extension);
}

/* With the first platform that can share. */
static inline void open_opencl(void)
{
    cl_platform_id platforms[16];
    cl_uint count = 0;
    clGetPlatformIDs(COUNT_OF(platforms), platforms, &count);
    for (cl_uint i = 0; i < count && i < COUNT_OF(platforms) && !context; i++) {
        platform = platforms[i];
        const cl_context_properties properties[] = {CL_CONTEXT_PLATFORM,
                                                    (cl_context_properties)platform,
                                                    CL_GL_CONTEXT_KHR,
                                                    (cl_context_properties)main_context,
                                                    CL_EGL_DISPLAY_KHR,
                                                    (cl_context_properties)display,
                                                    0};
        if (clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL) == CL_SUCCESS &&
            device_has("cl_khr_gl_sharing"))
            context = clCreateContext(properties, 1, &device, NULL, NULL, &status);
    }
    if (!context)
        die(STATUS_SKIP, "no OpenCL device shares with this EGL context");
    queue = clCreateCommandQueue(context, device, 0, &status);
    CHECK(status);
}

static inline cl_mem checked(cl_mem memory)
{
    CHECK(status);
    return memory;
}

static inline cl_kernel make_kernel(const char *source, const char *name)
{
    cl_program program = clCreateProgramWithSource(context, 1, &source, NULL, &status);
    CHECK(status);
    CHECK(clBuildProgram(program, 1, &device, NULL, NULL, NULL));
    cl_kernel kernel = clCreateKernel(program, name, &status);
    CHECK(status);
    return kernel;
}

static inline void set_memory(cl_kernel kernel, cl_uint index, cl_mem memory)
{
    CHECK(clSetKernelArg(kernel, index, sizeof(cl_mem), &memory));
}

static inline cl_event event_from_fence(GLsync fence)
{
    __typeof__(&clCreateEventFromGLsyncKHR) create =
        clGetExtensionFunctionAddressForPlatform(platform, "clCreateEventFromGLsyncKHR");
    if (!create || !device_has("cl_khr_gl_event"))
        die(STATUS_SKIP, "cl_khr_gl_event");
    cl_event event = create(context, fence, &status);
    CHECK(status);
    return event;
}

static inline GLsync fence_from_event(cl_event event)
{
    PFNGLCREATESYNCFROMCLEVENTARBPROC layers = dlsym(RTLD_DEFAULT, "glCreateSyncFromCLeventARB");
    if (getenv("SHARING_EVENTS"))
        return layers(context, event, 0);
    require_extension("GL_ARB_cl_event");
    return glCreateSyncFromCLeventARB(context, event, 0);
}
