/* cl_khr_command_buffer in whichever revision the driver has, whatever the headers say. */
#pragma once

#include <stdint.h>

#include "tests/programs/cl/scenario.h"

enum { MOST_WORDS = 16, SIMULTANEOUS = 1 << 0, MUTABLE = 1 << 1 };

typedef uintptr_t word;

struct words {
    size_t count;
    word items[MOST_WORDS];
};

#define W(value) ((word)(value))
#define WORDS(...) ((struct words){sizeof((word[]){__VA_ARGS__}) / sizeof(word), {__VA_ARGS__}})
#define NONE ((struct words){0})

static inline cl_version revision_of(const char *extension)
{
    static cl_name_version list[256];
    clGetDeviceInfo(env.device, CL_DEVICE_EXTENSIONS_WITH_VERSION, sizeof list, list, NULL);
    for (const cl_name_version *item = list; item->version; item++) {
        if (strcmp(item->name, extension) == 0)
            return item->version;
    }
    return 0;
}

/* Every argument and result of the extension fits in a word. */
static inline word invoke(const char *name, struct words args)
{
    cl_platform_id platform;
    CHECK(clGetDeviceInfo(env.device, CL_DEVICE_PLATFORM, sizeof platform, &platform, NULL));
    word (*function)(word, word, word, word, word, word, word, word, word, word, word, word, word,
                     word, word, word) = clGetExtensionFunctionAddressForPlatform(platform, name);
    require(function, name);
    const word *a = args.items;
    return function(a[0], a[1], a[2], a[3], a[4], a[5], a[6], a[7], a[8], a[9], a[10], a[11], a[12],
                    a[13], a[14], a[15]);
}

static inline word create_buffer(cl_uint count, const cl_command_queue *queues, cl_ulong flags)
{
    const cl_ulong properties[] = {0x1293, flags, 0};
    cl_int status;
    word buffer = invoke("clCreateCommandBufferKHR",
                         WORDS(count, W(queues), flags ? W(properties) : 0, W(&status)));
    require(status == CL_SUCCESS, "that kind of command buffer");
    return buffer;
}

/* Where commands go, and the handle of the last one if that was asked for. */
static struct {
    word buffer;
    cl_command_queue queue;
    const cl_ulong *properties;
    word *handle;
} recording;

/* Returns the command's sync point. */
static inline cl_uint record(const char *name, struct words own, struct words after)
{
    struct words args = WORDS(recording.buffer, W(recording.queue));
    cl_uint awaited[MOST_WORDS], sync_point;
    if (revision_of("cl_khr_command_buffer") >= CL_MAKE_VERSION(0, 9, 5) || strstr(name, "NDRange"))
        args.items[args.count++] = W(recording.properties);
    for (size_t i = 0; i < own.count; i++)
        args.items[args.count++] = own.items[i];
    for (size_t i = 0; i < after.count; i++)
        awaited[i] = (cl_uint)after.items[i];
    args.items[args.count++] = after.count;
    args.items[args.count++] = after.count ? W(awaited) : 0;
    args.items[args.count++] = W(&sync_point);
    args.items[args.count++] = W(recording.handle);
    CHECK((cl_int)invoke(name, args));
    return sync_point;
}

static inline void finalise(void)
{
    CHECK((cl_int)invoke("clFinalizeCommandBufferKHR", WORDS(recording.buffer)));
}

/* All three may be NULL. */
static inline cl_int submit(const cl_command_queue *substitute, const cl_event *after,
                            cl_event *done)
{
    return (cl_int)invoke("clEnqueueCommandBufferKHR",
                          WORDS(substitute != NULL, W(substitute), recording.buffer, after != NULL,
                                W(after), W(done)));
}

static inline void release_buffer(void)
{
    CHECK((cl_int)invoke("clReleaseCommandBufferKHR", WORDS(recording.buffer)));
}
