#include "replay/cl/driver.h"

#include <CL/cl_ext.h>
#include <dlfcn.h>
#include <stdio.h>

#include "driver/cl/description.h"
#include "proto/constant.h"

#define ENTRY(driver, name) ((__typeof__(&name))(driver)->entries[FN_##name])

enum { MAX_CHOICES = 256 };

static bool load(struct cl_driver *driver, struct replay *replay)
{
    void *library = dlopen("libOpenCL.so.1", RTLD_NOW);
    for (size_t id = 0; library && id < FUNCTION_COUNT; id++) {
        if (functions[id].api == API_CL)
            driver->entries[id] = dlsym(library, functions[id].name);
    }
    if (!driver->entries[FN_clEnqueueBarrierWithWaitList])
        replay_fail(replay, "the trace needs libOpenCL.so.1, for OpenCL 1.2 or later; install an "
                            "OpenCL driver and its loader");
    return driver->entries[FN_clEnqueueBarrierWithWaitList] != NULL;
}

static bool choose_device(struct cl_driver *driver, struct replay_devices wanted)
{
    cl_platform_id platforms[MAX_CHOICES] = {0};
    cl_device_id devices[MAX_CHOICES] = {0};
    cl_uint count;
    if (wanted.cl_platform >= MAX_CHOICES || wanted.cl_device >= MAX_CHOICES ||
        ENTRY(driver, clGetPlatformIDs)(MAX_CHOICES, platforms, &count) ||
        wanted.cl_platform >= count)
        return false;
    driver->platform = platforms[wanted.cl_platform];
    if (ENTRY(driver, clGetDeviceIDs)(driver->platform, CL_DEVICE_TYPE_ALL, MAX_CHOICES, devices,
                                      &count))
        return false;
    driver->device = devices[wanted.cl_device];
    return wanted.cl_device < count;
}

static char *device_text(const struct cl_driver *driver, cl_device_info name,
                         char text[CL_TEXT_SIZE])
{
    if (ENTRY(driver, clGetDeviceInfo)(driver->device, name, CL_TEXT_SIZE, text, NULL))
        *text = '\0';
    return text;
}

static unsigned parse_version(const char *text)
{
    char *end;
    unsigned long major = strtoul(text + strcspn(text, "0123456789"), &end, 10);
    return (unsigned)(100 * major + (*end == '.' ? 10 * strtoul(end + 1, NULL, 10) : 0));
}

static void describe(struct cl_driver *driver, struct replay *replay)
{
    struct arena arena = {0};
    struct cl_info_functions ask = {ENTRY(driver, clGetDeviceInfo),
                                    ENTRY(driver, clGetPlatformInfo)};
    Pb__Driver facts = cl_device_describe(&ask, driver->device, &arena);
    snprintf(driver->name, sizeof driver->name, "%s", facts.device);
    replay_report_driver(replay, &facts);

    const Pb__Facts *recorded = replay_facts(replay);
    for (size_t i = 0; i < recorded->n_drivers; i++) {
        if (strcmp(recorded->drivers[i]->platform, facts.platform) == 0)
            replay_note_recorded_cl_driver(replay);
    }
    arena_release(&arena);
}

unsigned cl_version_needed(enum function_id id)
{
    switch (id) {
    case FN_clCreateCommandQueueWithProperties:
    case FN_clCreateSamplerWithProperties:
    case FN_clCreatePipe:
    case FN_clSVMAlloc:
    case FN_clSetKernelArgSVMPointer:
    case FN_clSetKernelExecInfo:
    case FN_clEnqueueSVMMemcpy:
        return 200;
    case FN_clCloneKernel:
    case FN_clCreateProgramWithIL:
    case FN_clEnqueueSVMMigrateMem:
    case FN_clSetDefaultDeviceCommandQueue:
        return 210;
    case FN_clSetProgramSpecializationConstant:
        return 220;
    default:
        return 100;
    }
}

/* A loader has all functions, and jumps to nothing if the driver is too old for one. */
static void drop_newer_functions(struct cl_driver *driver, unsigned version)
{
    for (size_t id = 0; id < FUNCTION_COUNT; id++) {
        if (cl_version_needed(id) > version)
            driver->entries[id] = NULL;
    }
    if (!driver->entries[FN_clCreateProgramWithIL])
        driver->entries[FN_clCreateProgramWithIL] =
            ENTRY(driver, clGetExtensionFunctionAddressForPlatform)(driver->platform,
                                                                    "clCreateProgramWithILKHR");
}

static bool load_usm(struct cl_driver *driver)
{
    static const cl_device_info types[] = {CL_DEVICE_HOST_MEM_CAPABILITIES_INTEL,
                                           CL_DEVICE_DEVICE_MEM_CAPABILITIES_INTEL,
                                           CL_DEVICE_SINGLE_DEVICE_SHARED_MEM_CAPABILITIES_INTEL};
    static const enum function_id ids[] = {
        FN_clHostMemAllocINTEL,  FN_clDeviceMemAllocINTEL,  FN_clSharedMemAllocINTEL,
        FN_clMemFreeINTEL,       FN_clMemBlockingFreeINTEL, FN_clSetKernelArgMemPointerINTEL,
        FN_clEnqueueMemcpyINTEL, FN_clEnqueueMemFillINTEL};
    bool has_all = true;
    for (size_t i = 0; has_all && i < LENGTH_OF(types); i++)
        has_all = cl_driver_value(driver, types[i]) != 0;
    for (size_t i = 0; has_all && i < LENGTH_OF(ids); i++) {
        driver->entries[ids[i]] = ENTRY(driver, clGetExtensionFunctionAddressForPlatform)(
            driver->platform, functions[ids[i]].name);
        has_all = driver->entries[ids[i]] != NULL;
    }
    return has_all;
}

static enum address_support find_address_support(struct cl_driver *driver)
{
    uint64_t svm =
        driver->entries[FN_clSVMAlloc] ? cl_driver_value(driver, CL_DEVICE_SVM_CAPABILITIES) : 0;
    if (load_usm(driver))
        return ADDRESSES_USM;
    if (svm & CL_DEVICE_SVM_FINE_GRAIN_BUFFER)
        return ADDRESSES_FINE_SVM;
    return svm & CL_DEVICE_SVM_COARSE_GRAIN_BUFFER ? ADDRESSES_COARSE_SVM : ADDRESSES_BUFFERS;
}

bool cl_driver_open(struct cl_driver *driver, struct replay *replay)
{
    if (!load(driver, replay))
        return false;
    if (!choose_device(driver, replay_options(replay)->devices)) {
        replay_fail(replay,
                    "the OpenCL device is not there; `gpusync drivers` lists those that are");
        return false;
    }
    describe(driver, replay);
    char version[CL_TEXT_SIZE];
    drop_newer_functions(driver, parse_version(device_text(driver, CL_DEVICE_VERSION, version)));
    driver->addresses = find_address_support(driver);
    return true;
}

uint64_t cl_driver_value(const struct cl_driver *driver, cl_device_info name)
{
    uint64_t value = 0;
    size_t size = 0;
    if (ENTRY(driver, clGetDeviceInfo)(driver->device, name, 0, NULL, &size) ||
        size > sizeof value ||
        ENTRY(driver, clGetDeviceInfo)(driver->device, name, size, &value, NULL))
        return 0;
    return value;
}

const char *cl_error_name(int32_t error)
{
    const char *name = api_error_name(API_CL, error);
    return name ? name : "an unknown error";
}
