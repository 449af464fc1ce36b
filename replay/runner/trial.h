/* One replay as a user means it: on a named driver or the most suitable driver, and with storage
 * that nothing wrote left out of the comparison. That may take several workers. */
#pragma once

#include "replay/runner/child.h"

struct device_choice {
    const struct driver *driver; /* NULL to have one chosen */
    unsigned index;
};

struct trial_options {
    const driver_list *drivers;
    const char *trace_path;
    const struct trace_summary *summary;
    struct device_choice choices[FAMILY_COUNT];
    struct sync_plan sync;
    struct probes probes;
    const char *output_path; /* may be NULL; must not exist */
    struct time_limits limits;
    bool expose_unwritten; /* fills such storage with another byte, and compares it too */
    const char *log_path;  /* these two as in struct child_options */
    bool silent;
    struct pending_job *begun; /* NULL, or from trial_begin() with the same options but `limits` */
};

struct trial {
    /* What ran; no driver for a family that the trace does not use. */
    struct device_choice choices[FAMILY_COUNT];
    enum family missing; /* what had no working device, so that nothing ran; or FAMILY_COUNT */
    struct outcome outcome;
};

bool trace_uses_family(const struct trace_summary *summary, enum family family);

/* The first driver of that family that the program used, or NULL. */
const Pb__Driver *trace_recorded_driver(const struct trace_summary *summary, enum family family);

/* Lets the worker of a trial that has an output path start early. NULL unless each of its devices
 * is chosen, and on this machine. trial_run() or child_cancel() must follow. */
struct pending_job *trial_begin(const struct trial_options *options);

/* The caller frees the outcome. */
struct trial trial_run(const struct trial_options *options);
