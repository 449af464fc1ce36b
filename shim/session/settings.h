/* The GPUSYNC_* variables. They are read at the first GL or CL call and never change after it. */
#pragma once

#include "proto/sync.h"

enum check_mode { CHECK_OFF, CHECK_ON, CHECK_ABORT, CHECK_DEEP };

enum watch_method { WATCH_AUTO, WATCH_COMPARE, WATCH_SHADOW, WATCH_TRACK };

struct settings {
    bool tracing;
    const char *trace_path; /* NULL for the default name */
    enum check_mode check;
    struct sync_plan sync;
    bool sources;
    bool portable;
    uint64_t max_size; /* of the trace, or 0 */
    uint64_t last;     /* how much of the end of the run to keep, or 0 for all of the run */
    bool times;
    enum watch_method watch;
};

extern struct settings settings;

/* A bad value gets one line on stderr and leaves the default. */
void settings_load(void);
