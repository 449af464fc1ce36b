/* Runs a program under the shim, and finds the traces that it left. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "cli/run/children.h"

typedef ARRAY(char *) path_list;

/* A NULL string leaves the matter to the environment. */
struct recording_options {
    char **command; /* ends with NULL */
    const char *output;
    const char *check;
    const char *sync;
    const char *last;
    bool sources;
    bool portable;
    bool times;
    bool output_to_stderr; /* the program's stdout */
};

struct recording {
    int wait_status;
    ended_children ended;
    path_list traces; /* by name */
};

/* Changes this process's environment. Signals go to the program until it ends. If the program
 * cannot start, returns one line that says what to do, which the caller frees. */
char *recording_run(const struct recording_options *options, struct recording *recording);

void recording_free(struct recording *recording);

/* Adds source lines to a finished trace, and the signal that ended it. Returns 0 or an errno. */
int recording_seal(const struct recording *recording, const char *path);
