/* The options that set a tolerance and a replay's probes, as children of a subcommand's argp. */
#pragma once

#include "cli/command.h"
#include "replay/probes.h"

struct probe_arguments {
    struct probes probes;
    const char *object; /* NULL, or for resolve_probes() */
};

extern const struct argp tolerance_argp; /* its input is a struct tolerance */
extern const struct argp probes_argp;    /* a struct probe_arguments; tolerance_argp is its child */

/* Finds the named object in the trace, and refuses calls that the trace does not have. */
struct probes resolve_probes(const struct probe_arguments *arguments, const char *path);
