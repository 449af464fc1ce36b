#include "replay/runner/drivers.h"

#include <ctype.h>
#include <glob.h>
#include <limits.h>
#include <unistd.h>

#include "replay/runner/drivers/loaders.h"
#include "replay/runner/environment.h"

struct known_driver {
    const char *library; /* part of its file name */
    const char *name;
    const char *name_prefix;
    const char *settings[4];
};

static const struct known_driver egl_vendors[] = {
    {"EGL_nvidia", "nvidia", "NVIDIA", {NULL}},
    {"EGL_mesa", "mesa", NULL, {NULL}},
};

static const struct known_driver mesa_software[] = {
    {NULL, "llvmpipe", "llvmpipe", {"GALLIUM_DRIVER=llvmpipe"}},
    {NULL, "zink", "zink", {"GALLIUM_DRIVER=zink"}},
    /* It runs compute shaders, but lacks other parts of the version that has them. */
    {NULL,
     "softpipe",
     "softpipe",
     {"GALLIUM_DRIVER=softpipe", "MESA_GL_VERSION_OVERRIDE=4.3", "MESA_GLSL_VERSION_OVERRIDE=430"}},
};

/* In order of preference; unknown drivers come before them all. */
static const struct known_driver cl_vendors[] = {
    {"nvidia", "nvidia", "NVIDIA", {NULL}},
    {"amdocl", "amd", "AMD Accelerated", {NULL}},
    {"igdrcl", "intel", NULL, {NULL}},
    {"intelocl.", "intel-cpu", NULL, {NULL}},
    {"intelocl_emu", "intel-fpga-emu", NULL, {NULL}},
    {"pocl", "pocl", "Portable Computing Language", {NULL}},
    {"RusticlOpenCL", "rusticl", "rusticl", {"RUSTICL_ENABLE=llvmpipe,iris,radeonsi,nouveau"}},
    {"MesaOpenCL", "clover", "Clover", {"LP_CL=1"}},
    /* Without these its compiler refuses all of OpenCL C 3.0. */
    {"oclgrind",
     "oclgrind",
     "Oclgrind",
     {"OCLGRIND_BUILD_OPTIONS=-cl-ext=+__opencl_c_fp64,+__opencl_c_images,"
      "+__opencl_c_3d_image_writes,+__opencl_c_read_write_images"}},
};

const char *family_name(enum family family)
{
    return family == FAMILY_CL ? "OpenCL" : "OpenGL";
}

const char *family_packages(enum family family)
{
    return family == FAMILY_CL ? "ocl-icd-libopencl1 and pocl-opencl-icd"
                               : "libegl1 and libgl1-mesa-dri";
}

const struct driver *drivers_named(const driver_list *drivers, enum family family, const char *name)
{
    ARRAY_FOREACH (driver, drivers) {
        if (driver->family == family && strcmp(driver->name, name) == 0)
            return driver;
    }
    return NULL;
}

static void change(struct driver *driver, const char *setting)
{
    string_list_add(&driver->environment, setting);
}

/* Drops what a shell may still hold from selecting one of Mesa's drivers. */
static void clear_selection(struct driver *driver, const struct known_driver *known)
{
    const char *selected = variable_after(NULL, "GALLIUM_DRIVER");
    change(driver, "GALLIUM_DRIVER");
    if (driver->family == FAMILY_GL && selected && strcmp(selected, known->name) != 0) {
        change(driver, "MESA_GL_VERSION_OVERRIDE");
        change(driver, "MESA_GLSL_VERSION_OVERRIDE");
    }
    change(driver, "MESA_LOADER_DRIVER_OVERRIDE");
    change(driver, "LIBGL_ALWAYS_SOFTWARE");
}

static struct driver *add_driver(driver_list *drivers, enum family family,
                                 const struct vendor *vendor, const struct known_driver *known)
{
    struct driver driver = {memory_printf("%s", known->name), family,
                            .name_prefix = known->name_prefix};
    for (unsigned number = 2; drivers_named(drivers, family, driver.name); number++) {
        free(driver.name);
        driver.name = memory_printf("%s@%u", known->name, number);
    }
    clear_selection(&driver, known);
    for (const char *const *setting = known->settings; *setting; setting++)
        change(&driver, *setting);
    vendor_select(family, vendor, &driver.environment);
    ARRAY_PUSH(drivers, driver);
    return &drivers->items[drivers->count - 1];
}

/* NULL for an unknown library. */
static const struct known_driver *find_known(enum family family, const struct vendor *vendor)
{
    const struct known_driver *table = family == FAMILY_CL ? cl_vendors : egl_vendors;
    size_t count = family == FAMILY_CL ? LENGTH_OF(cl_vendors) : LENGTH_OF(egl_vendors);
    for (size_t i = 0; vendor->library && i < count; i++) {
        if (strstr(basename(vendor->library), table[i].library))
            return &table[i];
    }
    return NULL;
}

/* It is named after its file, so that 20_acme.json gives "acme". */
static void add_unknown(driver_list *drivers, enum family family, const struct vendor *vendor)
{
    const char *stem = basename(vendor->path) + strspn(basename(vendor->path), "0123456789_-");
    char *name = memory_copy(stem, strcspn(stem, ".:"));
    add_driver(drivers, family, vendor, &(struct known_driver){.name = *name ? name : "other"});
    free(name);
}

struct search {
    driver_list drivers;
    string_list libraries; /* of those drivers */
};

/* A loader opens a library once, however many names lead to it. */
static bool note_library(struct search *search, const char *library)
{
    char *path = library_locate(library, NULL);
    bool is_new = true;
    ARRAY_FOREACH (seen, &search->libraries)
        is_new &= strcmp(*seen, path ? path : library) != 0;
    if (is_new)
        string_list_add(&search->libraries, path ? path : library);
    free(path);
    return is_new;
}

static void add_vendor(struct search *search, enum family family, const struct vendor *vendor)
{
    if (!vendor->library || !note_library(search, vendor->library))
        return;
    const struct known_driver *known = find_known(family, vendor);
    if (known)
        add_driver(&search->drivers, family, vendor, known);
    else
        add_unknown(&search->drivers, family, vendor);
    bool is_mesa = known && strcmp(known->name, "mesa") == 0;
    for (size_t i = 0; is_mesa && i < LENGTH_OF(mesa_software); i++) {
        struct driver *driver = add_driver(&search->drivers, family, vendor, &mesa_software[i]);
        driver->software = true;
        change(driver, "LIBGL_ALWAYS_SOFTWARE=1");
    }
}

/* These two free the list. */

static void add_in_order(struct search *search, enum family family, vendor_list vendors)
{
    ARRAY_FOREACH (vendor, &vendors)
        add_vendor(search, family, vendor);
    vendors_free(&vendors);
}

static void add_by_preference(struct search *search, vendor_list vendors)
{
    for (size_t rank = 0; rank <= LENGTH_OF(cl_vendors); rank++) {
        ARRAY_FOREACH (vendor, &vendors) {
            if (find_known(FAMILY_CL, vendor) == (rank ? &cl_vendors[rank - 1] : NULL))
                add_vendor(search, FAMILY_CL, vendor);
        }
    }
    vendors_free(&vendors);
}

/* Oclgrind registers nowhere, but installs a library for the loader near its program. */
static void add_oclgrind(struct search *search)
{
    static const char *const places[] = {"lib*/oclgrind", "lib*"};
    string_list directories = path_list_split(getenv("PATH"));
    ARRAY_FOREACH (directory, &directories) {
        char *program = memory_printf("%s/oclgrind", *directory);
        bool is_here = access(program, F_OK) == 0;
        free(program);
        for (size_t i = 0; is_here && i < LENGTH_OF(places); i++) {
            char *pattern = memory_printf("%s/../%s/liboclgrind-rt-icd.so", *directory, places[i]);
            glob_t found;
            if (glob(pattern, 0, NULL, &found) == 0)
                add_vendor(search, FAMILY_CL,
                           &(struct vendor){found.gl_pathv[0], found.gl_pathv[0]});
            globfree(&found);
            free(pattern);
        }
    }
    string_list_free(&directories);
}

/* A variable that names a directory replaces the system's, as it does for the loader. A variable
 * that names a driver puts that driver first, and leaves the others within reach of --driver. */
driver_list drivers_find(void)
{
    struct search search = {0};
    add_in_order(&search, FAMILY_GL, vendors_named(FAMILY_GL, NULL));
    add_in_order(&search, FAMILY_GL, vendors_registered(FAMILY_GL, NULL));
    add_in_order(&search, FAMILY_CL, vendors_named(FAMILY_CL, NULL));
    add_by_preference(&search, vendors_registered(FAMILY_CL, NULL));
    add_oclgrind(&search);
    string_list_free(&search.libraries);
    return search.drivers;
}

void drivers_free(driver_list *drivers)
{
    ARRAY_FOREACH (driver, drivers) {
        string_list_free(&driver->environment);
        string_list_free(&driver->launcher);
        free(driver->remote_name);
        free(driver->name);
    }
    ARRAY_FREE(drivers);
}

bool driver_is_named(const struct driver *driver, const char *name, unsigned *device)
{
    size_t length = strlen(driver->name);
    if (strncmp(name, driver->name, length) != 0)
        return false;
    const char *rest = name + length;
    unsigned long index = 0;
    if (rest[0] == ':' && isdigit((unsigned char)rest[1])) {
        char *end;
        index = strtoul(rest + 1, &end, 10);
        rest = end;
    }
    if (*rest || index > UINT_MAX)
        return false;
    *device = index;
    return true;
}

char *driver_device_name(const struct driver *driver, unsigned device)
{
    return memory_printf(device ? "%s:%u" : "%s", driver->name, device);
}

bool driver_matches(const struct driver *driver, const Pb__Driver *recorded)
{
    const char *name = driver->family == FAMILY_CL ? recorded->platform
                       : driver->software          ? recorded->device
                                                   : recorded->vendor;
    return driver->name_prefix &&
           strncmp(name, driver->name_prefix, strlen(driver->name_prefix)) == 0;
}
