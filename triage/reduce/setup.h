/* From the drivers that the user named, through a verdict, to the options of a reduction. */
#pragma once

#include "triage/reduce/reduce.h"
#include "triage/verdict/triage.h"

struct reduce_setup {
    struct reduce_options options; /* without a suspect at first */
    const char *trace_path;
    name_list driver_names;  /* each of which reduce_find_device() finds */
    bool fails_check;        /* the trace has a finding that fails `gpusync check` */
    unsigned triage_seconds; /* 0 for the default */
    /* triage_run(), or a wrapper that shows its progress. */
    struct triage (*run_triage)(const struct triage_options *options);
};

/* The choice has no driver if the trace can use none of that name. */
struct device_choice reduce_find_device(const struct reduce_options *options, const char *name);

/* Triages the setup's trace or another, with the setup's drivers. */
struct triage reduce_triage(const struct reduce_setup *setup, struct trace *trace, const char *path,
                            const struct report *report);

/* Whether only a verdict can tell which failure to keep. */
bool reduce_needs_verdict(const struct reduce_setup *setup);

/* Sets the suspect by the verdict, which may be NULL, or else by the names. Returns NULL, or a
 * clause on why the failure cannot be looked for here. */
const char *reduce_choose_drivers(struct reduce_setup *setup, const struct conclusion *conclusion);

/* As reduce_run(), but keeps the checker's finding if nothing fails on the suspect. */
struct reduction reduce_setup_run(const struct reduce_setup *setup);
