/* Asks the drivers of this process what devices they have. That loads the drivers, so only a worker
 * may call this. */
#pragma once

#include "replay/replayer.h"
#include "replay/runner/drivers.h"

enum { DEVICE_TEXT_SIZE = 256 };

/* The same as struct found_device, without pointers. */
struct device {
    char name[DEVICE_TEXT_SIZE];
    char version[DEVICE_TEXT_SIZE];
    char platform[DEVICE_TEXT_SIZE];
    bool on_cpu;
};

/* Loads no driver. */
void device_set_names(struct device *device, const Pb__Driver *description);

enum device_state {
    DEVICE_READY,
    DEVICE_BROKEN, /* later devices may still work */
    DEVICE_NONE,
};

/* Describes device `index` of a driver, and sets the family's part of `selection` to it. */
enum device_state device_open(enum family family, bool software, unsigned index,
                              struct device *device, struct replay_devices *selection);

/* Once device_open() has given DEVICE_NONE for index 0: the reason, which the caller frees. */
char *device_explain_absence(enum family family);
