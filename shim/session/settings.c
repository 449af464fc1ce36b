#include "shim/session/settings.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/memory.h"
#include "proto/file/trace_file.h"
#include "shim/session/say.h"

#define PREFIX "GPUSYNC_"

struct settings settings;

static const char *const known_names[] = {
    "TRACE",  "CHECK",    "SYNC",  "SOURCES", "TIMES",    "WATCH",    "ADVICE",
    "STRICT", "SUPPRESS", "CLANG", "RUN",     "MAX_SIZE", "PORTABLE", "LAST",
};

static void reject(const char *name, const char *expected)
{
    say("%s=%s is not understood and is ignored; use %s", name, getenv(name), expected);
}

/* The position of the variable's value in `choices`, which ends with NULL; 0 if it has none. */
static int read_choice(const char *name, const char *const *choices, const char *expected)
{
    const char *value = getenv(name);
    if (!value || !*value)
        return 0;
    for (int i = 0; choices[i]; i++) {
        if (strcmp(value, choices[i]) == 0)
            return i;
    }
    reject(name, expected);
    return 0;
}

static bool read_switch(const char *name)
{
    return read_choice(name, (const char *[]){"0", "1", NULL}, "1 or 0");
}

static uint64_t read_size(const char *name)
{
    const char *value = getenv(name);
    uint64_t size = value && *value ? trace_size_parse(value) : 0;
    if (value && *value && !size)
        reject(name, TRACE_SIZE_SYNTAX);
    return size;
}

/* A name that begins as one of ours is likely a typo. Others may be the user's own. */
static void warn_if_mistyped(const char *name, size_t length)
{
    const char *meant = NULL;
    for (size_t i = 0; i < LENGTH_OF(known_names); i++) {
        if (strlen(known_names[i]) == length && strncmp(name, known_names[i], length) == 0)
            return;
        if (strncasecmp(name, known_names[i], 3) == 0 && length <= strlen(known_names[i]) + 3)
            meant = known_names[i];
    }
    if (meant)
        say(PREFIX "%.*s is not a setting; did you mean " PREFIX "%s?", (int)length, name, meant);
}

void settings_load(void)
{
    const char *trace = getenv("GPUSYNC_TRACE");
    settings = (struct settings){
        .tracing = !trace || strcmp(trace, "off") != 0,
        .trace_path = trace && *trace ? memory_printf("%s", trace) : NULL,
        .check = read_choice("GPUSYNC_CHECK", (const char *[]){"0", "1", "abort", "deep", NULL},
                             "1, abort, deep or 0"),
        .sources = read_switch("GPUSYNC_SOURCES"),
        .portable = read_switch("GPUSYNC_PORTABLE"),
        .max_size = read_size("GPUSYNC_MAX_SIZE"),
        .times = read_switch("GPUSYNC_TIMES"),
        .watch = read_choice("GPUSYNC_WATCH",
                             (const char *[]){"auto", "compare", "shadow", "track", NULL},
                             "auto, compare, shadow or track"),
    };
    settings.last = settings.tracing ? read_size("GPUSYNC_LAST") : 0;
    /* Another vendor cannot load a binary either. */
    settings.sources |= settings.portable && !getenv("GPUSYNC_SOURCES");
    const char *sync = getenv("GPUSYNC_SYNC");
    if (sync && *sync && !sync_plan_parse(&settings.sync, sync))
        reject("GPUSYNC_SYNC", SYNC_PLAN_SYNTAX);
    for (char **variable = environ; variable && *variable; variable++) {
        if (strncmp(*variable, PREFIX, strlen(PREFIX)) == 0)
            warn_if_mistyped(*variable + strlen(PREFIX), strcspn(*variable, "=") - strlen(PREFIX));
    }
}
