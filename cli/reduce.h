/* What `gpusync reduce` shares with `gpusync report`. */
#pragma once

#include "cli/command.h"
#include "triage/reduce/reduce.h"
#include "triage/verdict/triage.h"

struct reduce_setup {
    /* From the command line. */
    const char *path;
    const char *output;
    name_list driver_names;
    name_list reference_names;

    driver_list drivers;
    struct report report;
    struct reduce_options options;
};

/* FILE, -o and the options for replays. Its input is a zeroed struct reduce_setup. */
extern const struct argp reduce_argp;

/* Opens and checks the trace. Says why and exits if it or a driver's name is no good. */
void reduce_setup_open(struct reduce_setup *setup);
/* As input_close(). */
enum status reduce_setup_close(struct reduce_setup *setup, enum status status);

/* Of the setup's trace or another, with the setup's drivers. */
struct triage reduce_triage(const struct reduce_setup *setup, struct trace *trace, const char *path,
                            const struct report *report);

/* Sets the suspect by the verdict, which may be NULL, or else by the names. Returns NULL, or a
 * clause on why the failure cannot be looked for here. */
const char *reduce_choose_drivers(struct reduce_setup *setup, const struct conclusion *conclusion);

/* Shows its progress on stderr. */
struct reduction reduce_aloud(struct reduce_options options);
