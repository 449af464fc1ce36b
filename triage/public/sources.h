/* The sources and build options of a public trace. */
#pragma once

#include "model/analysis/analysis.h"
#include "proto/rewrite/rewrite.h"
#include "triage/source/unused.h"

/* Zero is an empty one. */
struct public_sources {
    struct map omitted_calls;    /* by number; the caller may fill it first */
    struct map by_call;          /* struct public_source, by the call that gives it or builds it */
    struct source_roots members; /* the names that follow a `.` or `->` in any of them */
    struct source_roots copied;  /* those that end an assignment */
    char *lost;                  /* as `lost_source` in struct public_result */
    bool reaches_outside;
    struct arena arena;
};

void public_sources_read(struct public_sources *sources, struct trace *trace,
                         struct analysis *analysis, bool keeps_unused_code);
void public_sources_free(struct public_sources *sources);

bool public_sources_omit(const struct public_sources *sources, const struct call *call);

/* Gives the call its public source or options, if it has any. */
void public_sources_edit(const struct public_sources *sources, struct call *call,
                         struct arena *arena);

/* Adds the entry points that a call makes. */
void source_roots_add_made(struct source_roots *roots, const struct call *call);
