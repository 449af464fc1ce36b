/* The process's start, forks and end. */
#pragma once

/* Adds the command line, the kernel and the drivers' variables to the trace. */
void process_describe(void);
