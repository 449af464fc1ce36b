/* The process's start, forks and end. */
#pragma once

#include "proto/writer.h"

/* Adds the command line, the kernel and the drivers' variables to the trace. */
void process_describe(struct writer *writer);
