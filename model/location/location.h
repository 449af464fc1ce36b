/* How a call site is named to a person, live and offline. */
#pragma once

#include "generated/trace.pb-c.h"

/* NULL if the facts have no such site, or it is in no module. */
const Pb__Module *location_module(const Pb__Facts *facts, uint32_t site);

/* "blur.c:88" or, if `line` is NULL, "libblur.so+0x11a4" or "unknown". Escaped; the caller frees
 * it. */
char *location_format(const Pb__Facts *facts, uint32_t site, const Pb__Line *line);
