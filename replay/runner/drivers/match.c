/* Compares what a device calls itself with what a trace holds. */
#include <ctype.h>

#include "replay/runner/drivers.h"

#define DIGITS_AND_DOTS "0123456789."

/* Without what a new release changes: PoCL's name for its CPU back end, the version of Vulkan
 * beneath zink, and the versions of LLVM and the kernel that end Mesa's names. The caller frees it.
 */
static char *lasting_name(const char *name)
{
    static const char *const pocl_back_ends[] = {"pthread-", "cpu-"};
    for (size_t i = 0; i < LENGTH_OF(pocl_back_ends); i++)
        name += starts_with(name, pocl_back_ends[i]) ? strlen(pocl_back_ends[i]) : 0;
    char *lasting = memory_printf("%s", name);
    if (starts_with(name, "zink Vulkan ")) {
        const char *rest = name + strlen("zink Vulkan ");
        rest += strspn(rest, DIGITS_AND_DOTS);
        memmove(lasting + strlen("zink "), rest, strlen(rest) + 1);
    }
    static const char *const versions[] = {"LLVM ", "DRM "};
    for (size_t i = 0; i < LENGTH_OF(versions); i++) {
        char *version = strstr(lasting, versions[i]);
        if (version)
            *version = '\0';
    }
    return lasting;
}

/* GL_VERSION starts with the version and profile of the context, as in "4.5 (Core Profile) Mesa
 * 22.3.6", "OpenGL ES 3.2 NVIDIA 550.54" and "4.6.0 Core Profile Context 23.10". */
static const char *gl_release(const char *version)
{
    static const char *const profile_ends[] = {"Profile)", " Context"};
    for (size_t i = 0; i < LENGTH_OF(profile_ends); i++) {
        const char *end = strstr(version, profile_ends[i]);
        if (end)
            return end + strlen(profile_ends[i]);
    }
    while (*version && !isdigit((unsigned char)*version))
        version++;
    return version + strspn(version, DIGITS_AND_DOTS);
}

enum device_match device_match(const struct found_device *device, const Pb__Driver *recorded)
{
    if (!recorded || strcmp(device->platform, recorded->platform) != 0)
        return MATCH_OTHER_DEVICE;
    bool is_gl = device->family == FAMILY_GL;
    if (strcmp(device->name, recorded->device) == 0 &&
        strcmp(is_gl ? gl_release(device->version) : device->version,
               is_gl ? gl_release(recorded->version) : recorded->version) == 0)
        return MATCH_RECORDED;
    char *own = lasting_name(device->name);
    char *other = lasting_name(recorded->device);
    bool is_same = strcmp(own, other) == 0;
    free(own);
    free(other);
    return is_same ? MATCH_OTHER_VERSION : MATCH_OTHER_DEVICE;
}
