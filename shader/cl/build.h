/* Makes a build from a trace, which is untrusted, fit to run on this machine. The compiler must run
 * in the directory from cl_build_directory_create(), since the paths that it gets are relative to
 * it. */
#pragma once

#include <stdbool.h>

#include "base/array.h"
#include "base/temporary.h"
#include "generated/cl.pb-c.h"

/* The strings live in the arena. */
struct cl_build_options {
    const char *kept;
    const char *dropped;
    const char *refused; /* NULL, or a needed option that a compiler might read as several */
};

/* Keeps the options of the specification, and with `same_vendor` that vendor's options for its
 * code generator. None that is kept can name a plug-in or an output. `note` may be NULL. */
struct cl_build_options cl_build_options(struct arena *arena, const char *options,
                                         const Pb__ClNote *note, bool same_vendor);

/* The source with its absolute #include paths redirected into the directory; `source` itself if it
 * has none. It must end in a NUL. */
const char *cl_build_source(struct arena *arena, const char *source);

/* Whether a path stays below the directory that it starts from. */
bool cl_path_is_inner(const char *path);

/* Where a recorded path lies in that directory. */
const char *cl_build_path(struct arena *arena, const char *recorded);

/* A new private directory with the note's included files, for temporary_directory_remove(). NULL,
 * with errno set, on failure. */
char *cl_build_directory_create(const Pb__ClNote *note);
