/* What needs no more of a trace's file than its header. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#define TRACE_EXTENSION ".gpusync"

/* Whether a new trace may take this name: not if that would destroy a program or other work. */
bool trace_file_may_replace(const char *path);

/* What a live check found in a whole run, of which the trace holds only the start. */
struct late_totals {
    uint32_t errors;
    uint32_t warnings;
};

/* Needs no room on the disk. Does nothing unless the file is still that run's. */
void trace_file_set_late_totals(const char *path, uint64_t run, struct late_totals totals);
/* Zero if the file has no late totals. */
struct late_totals trace_file_late_totals(const char *path);

#define TRACE_SIZE_SYNTAX "a size of 1M or more, such as 500M or 20G"

/* A limit on a trace's size, such as 500M or 1.5GiB. Zero if the text is none. */
uint64_t trace_size_parse(const char *text);
