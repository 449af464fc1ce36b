#include "driver/cl/description.h"

#include "base/text.h"

/* Zeros follow the answer. */
static void *device_info(const struct cl_info_functions *ask, cl_device_id device,
                         cl_device_info name, size_t *size, struct arena *arena)
{
    if (ask->device(device, name, 0, NULL, size) != CL_SUCCESS)
        *size = 0;
    void *value = arena_alloc(arena, *size + sizeof(uint64_t));
    if (*size && ask->device(device, name, *size, value, NULL) != CL_SUCCESS)
        *size = 0;
    return value;
}

static char *device_text(const struct cl_info_functions *ask, cl_device_id device,
                         cl_device_info name, struct arena *arena)
{
    return device_info(ask, device, name, &(size_t){0}, arena);
}

static char *platform_name(const struct cl_info_functions *ask, cl_device_id device,
                           struct arena *arena)
{
    size_t size = 0;
    const cl_platform_id *platform = device_info(ask, device, CL_DEVICE_PLATFORM, &size, arena);
    if (ask->platform(*platform, CL_PLATFORM_NAME, 0, NULL, &size) != CL_SUCCESS)
        size = 0;
    char *name = arena_alloc(arena, size + 1);
    if (size)
        ask->platform(*platform, CL_PLATFORM_NAME, size, name, NULL);
    return name;
}

/* The macros that the device's compiler defines. */
static void list_extensions(const struct cl_info_functions *ask, cl_device_id device,
                            Pb__Driver *driver, struct arena *arena)
{
    size_t size = 0;
    char *names = device_text(ask, device, CL_DEVICE_EXTENSIONS, arena);
    cl_name_version *features =
        starts_with(driver->version, "OpenCL 3")
            ? device_info(ask, device, CL_DEVICE_OPENCL_C_FEATURES, &size, arena)
            : NULL;
    size_t count = size / sizeof *features;
    driver->extensions = arena_alloc(arena, (strlen(names) + count + 1) * sizeof(char *));
    for (char *name; (name = strsep(&names, " "));) {
        if (*name)
            driver->extensions[driver->n_extensions++] = name;
    }
    for (size_t i = 0; i < count; i++) {
        features[i].name[sizeof features[i].name - 1] = '\0';
        driver->extensions[driver->n_extensions++] = features[i].name;
    }
}

Pb__Driver cl_device_describe(const struct cl_info_functions *ask, cl_device_id device,
                              struct arena *arena)
{
    Pb__Driver driver = PB__DRIVER__INIT;
    char *version =
        memory_printf("%s, driver %s", device_text(ask, device, CL_DEVICE_VERSION, arena),
                      device_text(ask, device, CL_DRIVER_VERSION, arena));
    driver.api = "OpenCL";
    driver.vendor = device_text(ask, device, CL_DEVICE_VENDOR, arena);
    driver.device = device_text(ask, device, CL_DEVICE_NAME, arena);
    driver.platform = platform_name(ask, device, arena);
    driver.version = arena_copy(arena, version, strlen(version));
    free(version);
    list_extensions(ask, device, &driver, arena);
    return driver;
}
