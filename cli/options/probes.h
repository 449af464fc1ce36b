/* The options that set a tolerance and a replay's probes, as children of a subcommand's argp. */
#pragma once

#include "base/range.h"
#include "cli/command.h"
#include "model/gl/frames.h"
#include "replay/probes.h"

struct probe_arguments {
    struct probes probes;
    const char *object;  /* NULL, or for resolve_probes() */
    struct range frames; /* the same, or empty */
};

extern const struct argp tolerance_argp; /* its input is a struct tolerance */
extern const struct argp probes_argp;    /* a struct probe_arguments; tolerance_argp is its child */

/* The swap that ends a frame, or a usage error. */
uint64_t resolve_frame(const struct frames *frames, uint64_t number, const char *path);

/* Finds the named object and frames in the trace, and refuses calls that the trace does not have.
 */
struct probes resolve_probes(const struct probe_arguments *arguments, const char *path);
