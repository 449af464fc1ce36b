/* Chooses the trace's file and starts it. */
#pragma once

#include "proto/file/trace_file.h"
#include "proto/writer.h"

/* At load time. A trace with a given name is replaced once a run, so the first process of such a
 * run tells its descendants, through GPUSYNC_RUN, which run they belong to and where it began. */
void output_join_run(void);

/* NULL after a line that tells the user why. */
struct writer *output_create(void);

/* A small trace without a name, from which a live check under GPUSYNC_TRACE=off gets the inputs of
 * launches. NULL if it cannot be made. */
struct writer *output_create_scratch(void);

/* Where another process can read the writer's file, or NULL. The caller frees it. */
char *output_path_for_reading(struct writer *writer);

/* The path of the latest trace. */
const char *output_path(void);

/* For the latest trace, once its writer has been closed early. */
void output_note_late_totals(struct late_totals totals);

/* For an errno or another failure of the writer: what it is, and what the user can do. */
const char *output_explain(int failure);
const char *output_advice(int failure);
