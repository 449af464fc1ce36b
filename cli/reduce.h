/* What `gpusync reduce` shares with `gpusync report`. */
#pragma once

#include "cli/command.h"
#include "triage/reduce/setup.h"

struct reduce_arguments {
    struct reduce_setup setup;
    const char *output;
    name_list reference_names;

    /* What the setup borrows. */
    driver_list drivers;
    struct report report;
};

/* FILE, -o and the options for replays. Its input is a zeroed struct reduce_arguments. */
extern const struct argp reduce_argp;

/* Opens and checks the trace, and has progress shown on stderr. Prints the reason and exits if the
 * trace cannot be read or a driver's name is unknown. */
void reduce_arguments_open(struct reduce_arguments *arguments);
/* As input_close(). */
enum status reduce_arguments_close(struct reduce_arguments *arguments, enum status status);
