/* Reads source lines from the debug information of this machine's files, with libdw. It never asks
 * a debuginfod server, and never runs in the traced program. */
#pragma once

#include <time.h>

#include "base/map.h"
#include "generated/trace.pb-c.h"

/* Keeps files open between questions. Zero is empty. */
struct debug_info {
    struct map modules;
    /* A file without a build id is taken for the module unless it was changed after this. */
    time_t run_time;
};

/* Facts with only the lines of the call that returns to `address`, or NULL. Free them with
 * pb__facts__free_unpacked. */
Pb__Facts *debug_info_lines(struct debug_info *info, const Pb__Module *module, uint64_t address);

void debug_info_release(struct debug_info *info);
