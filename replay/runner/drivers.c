#include "replay/runner/drivers.h"

#include <ctype.h>
#include <glob.h>
#include <jansson.h>
#include <limits.h>
#include <sys/stat.h>
#include <unistd.h>

#define EGL_VENDOR_DIRECTORIES "/etc/glvnd/egl_vendor.d:/usr/share/glvnd/egl_vendor.d"
#define CL_VENDOR_DIRECTORY "/etc/OpenCL/vendors"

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
    {"intelocl", "intel-cpu", NULL, {NULL}},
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

static const char *variable(const char *name)
{
    const char *value = getenv(name);
    return value && *value ? value : NULL;
}

static bool is_directory(const char *path)
{
    struct stat status;
    return stat(path, &status) == 0 && S_ISDIR(status.st_mode);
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
static void clear_selection(struct driver *driver)
{
    const char *selected = variable("GALLIUM_DRIVER");
    change(driver, "GALLIUM_DRIVER");
    if (driver->family == FAMILY_GL && selected && strcmp(selected, driver->name) != 0) {
        change(driver, "MESA_GL_VERSION_OVERRIDE");
        change(driver, "MESA_GLSL_VERSION_OVERRIDE");
    }
    change(driver, "MESA_LOADER_DRIVER_OVERRIDE");
    change(driver, "LIBGL_ALWAYS_SOFTWARE");
}

/* NULL if the family already has a driver of that name. */
static struct driver *add_driver(driver_list *drivers, enum family family,
                                 const struct known_driver *known)
{
    if (drivers_named(drivers, family, known->name))
        return NULL;
    struct driver driver = {memory_printf("%s", known->name), family,
                            .name_prefix = known->name_prefix};
    clear_selection(&driver);
    for (const char *const *setting = known->settings; *setting; setting++)
        change(&driver, *setting);
    ARRAY_PUSH(drivers, driver);
    return &drivers->items[drivers->count - 1];
}

/* An unknown library is named after `path`, so that 20_acme.json gives "acme". */
static struct driver *add_vendor(driver_list *drivers, enum family family, const char *path,
                                 const char *library)
{
    const struct known_driver *table = family == FAMILY_CL ? cl_vendors : egl_vendors;
    size_t count = family == FAMILY_CL ? LENGTH_OF(cl_vendors) : LENGTH_OF(egl_vendors);
    for (size_t i = 0; i < count; i++) {
        if (strstr(basename(library), table[i].library))
            return add_driver(drivers, family, &table[i]);
    }
    const char *stem = basename(path) + strspn(basename(path), "0123456789_-");
    char *name = memory_copy(stem, strcspn(stem, ".:"));
    struct driver *driver =
        add_driver(drivers, family, &(struct known_driver){.name = *name ? name : "other"});
    free(name);
    return driver;
}

static void select_egl_vendor(struct driver *driver, const char *path)
{
    ARRAY_PUSH(&driver->environment, memory_printf("__EGL_VENDOR_LIBRARY_FILENAMES=%s", path));
}

static void add_egl_vendor(driver_list *drivers, const char *path)
{
    json_t *root = json_load_file(path, 0, NULL);
    const char *library = NULL;
    json_unpack(root, "{s:{s:s}}", "ICD", "library_path", &library);
    struct driver *driver = library ? add_vendor(drivers, FAMILY_GL, path, library) : NULL;
    json_decref(root);
    if (!driver)
        return;
    select_egl_vendor(driver, path);
    if (strcmp(driver->name, "mesa") != 0)
        return;
    for (size_t i = 0; i < LENGTH_OF(mesa_software); i++) {
        if (!(driver = add_driver(drivers, FAMILY_GL, &mesa_software[i])))
            continue;
        driver->software = true;
        change(driver, "LIBGL_ALWAYS_SOFTWARE=1");
        select_egl_vendor(driver, path);
    }
}

static void add_cl_library(driver_list *drivers, const char *path, const char *library)
{
    struct driver *driver = add_vendor(drivers, FAMILY_CL, path, library);
    if (!driver)
        return;
    /* Debian's loader obeys the first and Khronos's the second. */
    ARRAY_PUSH(&driver->environment, memory_printf("OCL_ICD_VENDORS=%s", library));
    ARRAY_PUSH(&driver->environment, memory_printf("OCL_ICD_FILENAMES=%s", library));
    change(driver, "OCL_ICD_DEFAULT_PLATFORM");
}

/* `path` is an .icd file, which names a library, or the library itself. */
static void add_cl_vendor(driver_list *drivers, const char *path)
{
    const char *extension = strrchr(path, '.');
    if (!extension || strcmp(extension, ".icd") != 0) {
        add_cl_library(drivers, path, path);
        return;
    }
    char *installed = memory_printf(CL_VENDOR_DIRECTORY "/%s", path);
    FILE *file = fopen(!strchr(path, '/') && access(installed, R_OK) == 0 ? installed : path, "re");
    free(installed);
    if (!file)
        return;
    char library[PATH_MAX];
    if (fgets(library, sizeof library, file)) {
        library[strcspn(library, "\r\n")] = '\0';
        add_cl_library(drivers, path, library);
    }
    fclose(file);
}

/* Calls `add` for each entry of a list with colons, which may be NULL, or with `pattern` for each
 * file that matches it in each entry. */
static void add_each(driver_list *drivers, const char *list, const char *pattern,
                     void (*add)(driver_list *, const char *path))
{
    char *copy = memory_printf("%s", list ? list : "");
    char *rest;
    for (char *entry = strtok_r(copy, ":", &rest); entry; entry = strtok_r(NULL, ":", &rest)) {
        if (!pattern) {
            add(drivers, entry);
            continue;
        }
        char *wanted = memory_printf("%s/%s", entry, pattern);
        glob_t found;
        if (glob(wanted, 0, NULL, &found) == 0) {
            for (size_t i = 0; i < found.gl_pathc; i++)
                add(drivers, found.gl_pathv[i]);
        }
        globfree(&found);
        free(wanted);
    }
    free(copy);
}

/* Oclgrind registers nowhere, but installs a library for the loader near its program. */
static void add_oclgrind(driver_list *drivers, const char *program)
{
    char *directory = memory_copy(program, strrchr(program, '/') - program);
    add_each(drivers, directory, "../lib*/oclgrind/liboclgrind-rt-icd.so", add_cl_vendor);
    add_each(drivers, directory, "../lib*/liboclgrind-rt-icd.so", add_cl_vendor);
    free(directory);
}

static size_t cl_rank(const struct driver *driver)
{
    for (size_t i = 0; i < LENGTH_OF(cl_vendors); i++) {
        if (strcmp(driver->name, cl_vendors[i].name) == 0)
            return i + 1;
    }
    return 0;
}

static int compare_cl_rank(const void *left, const void *right)
{
    return (int)cl_rank(left) - (int)cl_rank(right);
}

/* A variable that names a directory replaces the system's, as it does for the loader. A variable
 * that names a driver puts that driver first, and leaves the others within reach of --driver. */
driver_list drivers_find(void)
{
    driver_list drivers = {0};
    const char *egl_directories = variable("__EGL_VENDOR_LIBRARY_DIRS");
    add_each(&drivers, variable("__EGL_VENDOR_LIBRARY_FILENAMES"), NULL, add_egl_vendor);
    add_each(&drivers, egl_directories ? egl_directories : EGL_VENDOR_DIRECTORIES, "*.json",
             add_egl_vendor);

    const char *cl_choice = variable("OCL_ICD_VENDORS");
    bool own_directory = cl_choice && is_directory(cl_choice);
    add_each(&drivers, variable("OCL_ICD_FILENAMES"), NULL, add_cl_vendor);
    add_each(&drivers, own_directory ? NULL : cl_choice, NULL, add_cl_vendor);
    size_t chosen = drivers.count;
    add_each(&drivers, own_directory ? cl_choice : CL_VENDOR_DIRECTORY, "*.icd", add_cl_vendor);
    add_each(&drivers, variable("PATH"), "oclgrind", add_oclgrind);
    if (drivers.count > chosen)
        qsort(drivers.items + chosen, drivers.count - chosen, sizeof *drivers.items,
              compare_cl_rank);
    return drivers;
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
