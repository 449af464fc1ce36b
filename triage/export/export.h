/* Writes a trace as a C program that stands alone. It needs no driver. */
#pragma once

#include "proto/reader.h"
#include "replay/probes.h"

/* In the opening comment of every exported program. */
#define EXPORT_MARK "and 2 if it cannot set up.\n"

/* With only the paths set, the program names no path, user or host beyond what the recorded shaders
 * and their -D options hold. */
struct export_options {
    const char *path; /* the C file */
    const char *trace_path;
    struct trace *expected; /* a replay's output, whose results count instead; may be NULL */
    struct tolerance tolerance;
    enum type result_type;  /* of all results from buffers; TYPE_VOID for what shaders declare */
    bool names_no_driver;   /* the trace has been made over, and is no recording */
    bool with_command_line; /* the opening comment quotes the recorded one */
};

/* How a program may differ from the recorded one. Its opening comment says so too. */
enum export_caveat {
    CAVEAT_THREADS,
    CAVEAT_SHARED_WRITES,
    CAVEAT_DEPARTS,
    CAVEAT_ZEROS,
    CAVEAT_COUNT
};

extern const char *const export_caveats[CAVEAT_COUNT];

/* Release it with export_result_free(). */
struct export_result {
    char *error;     /* NULL, or one line on why nothing was written */
    char *data_path; /* NULL if the program needs no data file */
    uint64_t checks; /* how many results the program compares */
    bool caveats[CAVEAT_COUNT];
};

/* Rewinds both traces. Replaces the files only if it succeeds. */
struct export_result export_program(struct trace *trace, const struct export_options *options);

void export_result_free(struct export_result *result);
