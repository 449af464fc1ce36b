/* Asks the analysis process, which holds the compilers and libdw so that their size, crashes and
 * hangs stay out of ours. It starts at the first question, and again after it has died. One thread
 * at a time may use it. */
#pragma once

#include <stdbool.h>

#include "generated/analysis.pb-c.h"
#include "generated/trace.pb-c.h"

#define ANALYSIS_PROGRAM "gpusync-analyse"

/* For one question. The process enforces it. */
enum { ANALYSIS_SECONDS = 20 };

struct analysis;

/* `program` is the path of ANALYSIS_PROGRAM, and is copied. NULL to look beside this program.
 */
struct analysis *analysis_create(const char *program);
/* One that starts no process. `answer` returns what the process would. */
struct analysis *analysis_create_local(ProtobufCMessage *(*answer)(const Pb__Question *question));
/* Another client, with a process of its own, for another thread. */
struct analysis *analysis_duplicate(const struct analysis *analysis);
void analysis_destroy(struct analysis *analysis); /* accepts NULL */

/* Each returns NULL if there is no answer. The caller frees the result. */
Pb__SourceFacts *analysis_facts(struct analysis *analysis, const Pb__Source *source);
Pb__Compiled *analysis_compile(struct analysis *analysis, const Pb__Source *source);
Pb__Preprocessed *analysis_preprocess(struct analysis *analysis, const Pb__Source *source);
Pb__Overlap *analysis_overlap(struct analysis *analysis, const Pb__OverlapQuestion *question);
Pb__Facts *analysis_lines(struct analysis *analysis, const Pb__Module *module, uint64_t address);

/* A new number for an OverlapQuestion's `reading`. */
uint64_t analysis_begin_reading(struct analysis *analysis);

/* Has the process close its trace, whose file keeps its room on the disk until then. */
void analysis_end_readings(struct analysis *analysis);

/* The macros of a driver, which may be NULL. It borrows their names. */
Pb__Target analysis_target(const Pb__Driver *driver);

/* Whether the client has given up, since the process does not start. */
bool analysis_failed(const struct analysis *analysis);
