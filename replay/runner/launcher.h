/* Runs a job through a launcher such as ssh. The other side runs `gpusync remote` and shares no
 * files with us: the request and the trace travel on its stdin, and the results on its stdout. */
#pragma once

#include <stdio.h>

#include "replay/runner/child.h"

#define REMOTE_COMMAND "remote"

/* As child_work(), through the launcher of `driver`. */
void launcher_work(const struct driver *driver, struct job *job,
                   const struct child_options *options, FILE *journal);

/* The body of `gpusync remote`. Returns false if the request is malformed, is for another protocol,
 * or does not fit in TMPDIR. */
bool launcher_serve(void);
