/* A source as a ticket shows it: without comments, macros and included files. */
#pragma once

#include "model/analysis/analysis.h"

struct preprocessed {
    char *text;           /* NULL on failure; the caller frees it */
    bool reaches_outside; /* as in Pb__Preprocessed */
};

/* `driver`, which may be NULL, gives its macros. Of GLSL, only the first file counts. */
struct preprocessed source_preprocessed(struct analysis *analysis, const Pb__Source *source,
                                        const Pb__Driver *driver);
