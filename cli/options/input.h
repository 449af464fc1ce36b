/* The trace that a subcommand reads, and the file that it writes. */
#pragma once

#include <stdio.h>

#include "cli/command.h"
#include "proto/reader.h"

/* Prints the reason and exits if the trace cannot be read. From then on, new files are as private
 * as the trace. */
struct trace *input_open(const char *path);

/* Opens a file for what a command makes of a trace, or stdout for "-". Both print the reason and
 * exit if they fail, and the first refuses to replace a trace. One is open at a time. */
FILE *output_open(const char *path);
void output_close(FILE *stream, const char *path);

/* Says on stderr if the trace has gaps or ends before its program did. */
void input_tell_limits(const struct trace *trace, const char *path);

/* Says what was damaged, unless that is NULL, and returns the exit status: damage turns STATUS_OK
 * into STATUS_BAD_INPUT. */
enum status input_tell_damage(const char *damage, const char *path, enum status status);

/* The same for the trace's own damage, and closes the trace. */
enum status input_close(struct trace *trace, const char *path, enum status status);

/* Prints the reason and exits if `output` must not be replaced by something made from the trace at
 * `path`.  */
void output_refuse_if_in_use(const char *path, const char *output);

/* Refuses to write anything but a trace in a trace's place. */
void output_refuse_if_trace(const char *path);
/* Refuses to write a trace in the place of anything else. */
void output_refuse_unless_trace(const char *path);
/* False if the file exists and lacks, near its start, this mark of an earlier output. */
bool output_may_replace(const char *path, const char *mark);

/* False if either does not exist. */
bool paths_are_one_file(const char *path, const char *other);
