#include "shim/memory/cost.h"

#include <inttypes.h>
#include <stdbool.h>
#include <time.h>

#include "shim/session/say.h"
#include "shim/session/settings.h"

enum { SECOND = 1000000000 };

static uint64_t program_start;

uint64_t cost_clock(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (uint64_t)now.tv_sec * SECOND + (uint64_t)now.tv_nsec - program_start;
}

__attribute__((constructor)) static void note_program_start(void)
{
    program_start = cost_clock();
}

void cost_add(uint64_t start, uint64_t end)
{
    static uint64_t spent;
    static bool told;
    spent += end - start;
    if (told || spent < SECOND || spent <= end / 2)
        return;
    told = true;
    say("comparing mapped memory to find the host's writes has taken %" PRIu64
        "%% of the run so far; map or bind only the range in use, and declare inputs read-only%s",
        100 * spent / end,
        settings.watch != WATCH_AUTO
            ? ""
            : ". GPUSYNC_WATCH=shadow speeds up persistent, write-only OpenGL mappings, and "
              "GPUSYNC_WATCH=track host pointers");
}
