/* The drivers that this machine's files promise, and the environment that selects each. Nothing
 * here loads one: only a worker learns whether a driver has a device. */
#pragma once

#include "base/text.h"
#include "generated/trace.pb-c.h"
#include "proto/function.h"

enum family { FAMILY_GL, FAMILY_CL, FAMILY_COUNT };

/* Its first device goes by the driver's name, and the others by NAME:1, NAME:2 and so on. Further
 * libraries that would have one name are called NAME@2, NAME@3 and so on. */
struct driver {
    char *name;
    enum family family;
    bool software;           /* for GL: uses EGL's software device instead of the others */
    const char *name_prefix; /* what its device's or platform's name starts with; NULL if unknown */
    bool is_configured;      /* by the user, and not found installed */
    string_list environment; /* NAME=VALUE sets a variable, and NAME alone removes it */
    /* For a driver on another machine: the command that starts gpusync there, and the driver there
     * that `environment` adds to, or "" for none. */
    string_list launcher;
    char *remote_name;
};

/* In order of preference. One name may serve both families. */
typedef ARRAY(struct driver) driver_list;

driver_list drivers_find(void);
void drivers_free(driver_list *drivers);

/* NULL if there is none. */
const struct driver *drivers_named(const driver_list *drivers, enum family family,
                                   const char *name);

/* Whether `name` is the driver's own or one of its devices', whose index then goes to `device`. */
bool driver_is_named(const struct driver *driver, const char *name, unsigned *device);

/* The caller frees it. */
char *driver_device_name(const struct driver *driver, unsigned device);

/* As a worker describes it. The strings are those that a trace would hold, and are never NULL. */
struct found_device {
    enum family family;
    unsigned index;
    const char *name;
    const char *version;
    const char *platform; /* empty for OpenGL */
    bool on_cpu;          /* so that a fault on the device cannot take a desktop down */
    /* As the API counts them under the driver's variables. The first is for OpenCL. */
    unsigned platform_number;
    unsigned number;
};

/* From the least alike to the most. */
enum device_match {
    MATCH_OTHER_DEVICE,
    MATCH_OTHER_VERSION, /* the same device and driver, in another release or build */
    MATCH_RECORDED,
};

/* Whether this is the device that a trace describes. `recorded` may be NULL. */
enum device_match device_match(const struct found_device *device, const Pb__Driver *recorded);

/* Whether the names show that `driver` is the driver that a trace describes, in some version. */
bool driver_matches(const struct driver *driver, const Pb__Driver *recorded);

/* "OpenGL" or "OpenCL". */
const char *family_name(enum family family);

/* The Debian packages that give a loader, and a driver that needs no GPU. */
const char *family_packages(enum family family);

static inline enum family family_of(enum api api)
{
    return api == API_CL ? FAMILY_CL : FAMILY_GL;
}
