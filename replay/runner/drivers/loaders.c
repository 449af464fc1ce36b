/* The two loaders of OpenCL read their variables differently:
 *
 *                         ocl-icd                              Khronos
 *     OCL_ICD_VENDORS     a directory, .icd file or library    a directory, and otherwise no vendor
 *     OCL_ICD_FILENAMES   ignored                              libraries, besides that directory's
 *     OPENCL_VENDOR_PATH  replaces the system's directory      ignored
 *
 * gpusync obeys whatever either obeys, and sets the variables so that both do the same. */
#include "replay/runner/drivers/loaders.h"

#include <dirent.h>
#include <dlfcn.h>
#include <jansson.h>
#include <limits.h>
#include <sys/stat.h>
#include <unistd.h>

#include "replay/runner/environment.h"

#define EGL_FILES "__EGL_VENDOR_LIBRARY_FILENAMES"
#define EGL_DIRECTORIES "__EGL_VENDOR_LIBRARY_DIRS"
#define CL_VENDORS "OCL_ICD_VENDORS"
#define CL_LIBRARIES "OCL_ICD_FILENAMES"
#define CL_DIRECTORY "OPENCL_VENDOR_PATH"

#define SYSTEM_EGL_DIRECTORIES "/etc/glvnd/egl_vendor.d:/usr/share/glvnd/egl_vendor.d"
#define SYSTEM_CL_DIRECTORY "/etc/OpenCL/vendors"

static bool is_directory(const char *path)
{
    struct stat status;
    return path && stat(path, &status) == 0 && S_ISDIR(status.st_mode);
}

static bool has_extension(const char *path, const char *extension)
{
    const char *dot = strrchr(path, '.');
    return dot && strcmp(dot, extension) == 0;
}

/* A relative path with a slash starts from the directory of the file that holds it. */
static char *read_egl_library(const char *path)
{
    json_t *root = json_load_file(path, 0, NULL);
    const char *library = NULL;
    json_unpack(root, "{s:{s:s}}", "ICD", "library_path", &library);
    char *file = library && *library != '/' && strchr(library, '/') ? realpath(path, NULL) : NULL;
    int length = file ? (int)(basename(file) - file) : 0;
    char *found = library ? memory_printf("%.*s%s", length, file ? file : "", library) : NULL;
    free(file);
    json_decref(root);
    return found;
}

static char *read_cl_library(const char *path)
{
    char line[PATH_MAX];
    FILE *file = fopen(path, "re");
    size_t length = file && fgets(line, sizeof line, file) ? strcspn(line, "\r\n") : 0;
    if (file)
        fclose(file);
    return length ? memory_copy(line, length) : NULL;
}

/* Takes over the path. */
static void add_file(vendor_list *vendors, enum family family, char *path)
{
    char *library = family == FAMILY_CL ? read_cl_library(path) : read_egl_library(path);
    ARRAY_PUSH(vendors, (struct vendor){path, library});
}

static void add_directory(vendor_list *vendors, enum family family, const char *directory)
{
    struct dirent **entries = NULL;
    int count = scandir(directory, &entries, NULL, alphasort);
    for (int i = 0; i < count; i++) {
        if (has_extension(entries[i]->d_name, family == FAMILY_CL ? ".icd" : ".json"))
            add_file(vendors, family, memory_printf("%s/%s", directory, entries[i]->d_name));
        free(entries[i]);
    }
    free(entries);
}

static const char *default_cl_directory(const string_list *changes)
{
    const char *directory = variable_after(changes, CL_DIRECTORY);
    return directory ? directory : SYSTEM_CL_DIRECTORY;
}

static const char *cl_directory(const string_list *changes)
{
    const char *choice = variable_after(changes, CL_VENDORS);
    return is_directory(choice) ? choice : default_cl_directory(changes);
}

/* `name` is an .icd file or a library. */
static void add_named_cl(vendor_list *vendors, const char *name, const string_list *changes)
{
    if (!has_extension(name, ".icd")) {
        ARRAY_PUSH(vendors, (struct vendor){memory_printf("%s", name), memory_printf("%s", name)});
        return;
    }
    char *registered = memory_printf("%s/%s", default_cl_directory(changes), name);
    bool is_registered = !strchr(name, '/') && access(registered, R_OK) == 0;
    add_file(vendors, FAMILY_CL, memory_printf("%s", is_registered ? registered : name));
    free(registered);
}

vendor_list vendors_named(enum family family, const string_list *changes)
{
    vendor_list vendors = {0};
    string_list names =
        path_list_split(variable_after(changes, family == FAMILY_CL ? CL_LIBRARIES : EGL_FILES));
    const char *choice = variable_after(changes, CL_VENDORS);
    if (family == FAMILY_CL && choice && !is_directory(choice))
        string_list_add(&names, choice);
    ARRAY_FOREACH (name, &names) {
        if (family == FAMILY_CL)
            add_named_cl(&vendors, *name, changes);
        else
            add_file(&vendors, family, memory_printf("%s", *name));
    }
    string_list_free(&names);
    return vendors;
}

vendor_list vendors_registered(enum family family, const string_list *changes)
{
    vendor_list vendors = {0};
    if (family == FAMILY_CL) {
        add_directory(&vendors, family, cl_directory(changes));
        return vendors;
    }
    const char *list = variable_after(changes, EGL_DIRECTORIES);
    string_list directories = path_list_split(list ? list : SYSTEM_EGL_DIRECTORIES);
    ARRAY_FOREACH (directory, &directories)
        add_directory(&vendors, family, *directory);
    string_list_free(&directories);
    return vendors;
}

vendor_list vendors_selected(enum family family, const string_list *changes)
{
    vendor_list named = vendors_named(family, changes);
    return named.count ? named : vendors_registered(family, changes);
}

void vendors_free(vendor_list *vendors)
{
    ARRAY_FOREACH (vendor, vendors) {
        free(vendor->path);
        free(vendor->library);
    }
    ARRAY_FREE(vendors);
}

/* ocl-icd can take only the first. A file that names no library stands for itself, so that no other
 * vendor runs in its place. */
static void select_cl_vendors(const struct vendor *vendors, size_t count, string_list *changes)
{
    text_buffer list = {0};
    for (size_t i = 0; i < count; i++) {
        const char *library = vendors[i].library ? vendors[i].library : vendors[i].path;
        put_printf(&list, i ? ":%s" : "%s", library);
        if (i == 0)
            ARRAY_PUSH(changes, memory_printf(CL_VENDORS "=%s", library));
    }
    ARRAY_PUSH(changes, memory_printf(CL_LIBRARIES "=%.*s", (int)list.count, list.items));
    ARRAY_FREE(&list);
}

void vendor_select(enum family family, const struct vendor *vendor, string_list *changes)
{
    if (family == FAMILY_GL) {
        ARRAY_PUSH(changes, memory_printf(EGL_FILES "=%s", vendor->path));
        return;
    }
    select_cl_vendors(vendor, 1, changes);
    string_list_add(changes, "OCL_ICD_DEFAULT_PLATFORM");
}

void loaders_apply(string_list *changes, char *const *settings, size_t count)
{
    bool chooses_cl = false;
    for (size_t i = 0; i < count; i++) {
        if (variable_is_changed_by(EGL_DIRECTORIES, settings[i]))
            string_list_add(changes, EGL_FILES);
        chooses_cl |= variable_is_changed_by(CL_VENDORS, settings[i]) ||
                      variable_is_changed_by(CL_LIBRARIES, settings[i]) ||
                      variable_is_changed_by(CL_DIRECTORY, settings[i]);
    }
    if (chooses_cl) {
        string_list_add(changes, CL_VENDORS);
        string_list_add(changes, CL_LIBRARIES);
    }
    for (size_t i = 0; i < count; i++)
        string_list_add(changes, settings[i]);
    if (!chooses_cl)
        return;
    vendor_list named = vendors_named(FAMILY_CL, changes);
    if (named.count) {
        select_cl_vendors(named.items, named.count, changes);
    } else {
        char *setting = memory_printf(CL_VENDORS "=%s", cl_directory(changes));
        ARRAY_PUSH(changes, setting);
    }
    vendors_free(&named);
}

/* The dynamic linker's own, after those of this process's LD_LIBRARY_PATH. */
static void add_linker_directories(string_list *directories)
{
    void *program = dlopen(NULL, RTLD_LAZY);
    Dl_serinfo size;
    if (!program || dlinfo(program, RTLD_DI_SERINFOSIZE, &size) != 0)
        return;
    Dl_serinfo *found = memory_zeroed(size.dls_size + sizeof size);
    *found = size;
    bool is_known = dlinfo(program, RTLD_DI_SERINFO, found) == 0;
    for (unsigned i = 0; is_known && i < found->dls_cnt; i++)
        string_list_add(directories, found->dls_serpath[i].dls_name);
    free(found);
}

char *library_locate(const char *library, const string_list *changes)
{
    if (strchr(library, '/'))
        return realpath(library, NULL);
    string_list directories = path_list_split(variable_after(changes, "LD_LIBRARY_PATH"));
    add_linker_directories(&directories);
    char *found = NULL;
    for (size_t i = 0; !found && i < directories.count; i++) {
        char *path = memory_printf("%s/%s", directories.items[i], library);
        found = access(path, F_OK) == 0 ? realpath(path, NULL) : NULL;
        free(path);
    }
    string_list_free(&directories);
    return found;
}
