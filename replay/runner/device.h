/* Asks the drivers of this process what devices they have. That loads the drivers, so only a worker
 * may call this. */
#pragma once

#include "replay/replayer.h"
#include "replay/runner/drivers.h"

enum { DEVICE_TEXT_SIZE = 256 };

/* As a trace's facts describe a driver. */
struct device {
    char name[DEVICE_TEXT_SIZE];
    char version[DEVICE_TEXT_SIZE];
    bool on_cpu; /* so that a fault on the device cannot take a desktop down */
};

enum device_state {
    DEVICE_READY,
    DEVICE_BROKEN, /* later devices may still work */
    DEVICE_NONE,
};

/* Describes device `index` of a driver, and sets the family's part of `selection` to it. */
enum device_state device_open(enum family family, bool software, unsigned index,
                              struct device *device, struct replay_devices *selection);
