/* How OpenGL names objects and numbers the parts of a program. */
#pragma once

#include "proto/call.h"
#include "proto/gl/khronos.h"

/* How the names of a kind of object come and go. Outside the core profile a program may bind a name
 * that it never generated, so whoever takes the steps generates one at its first use. */
struct gl_naming {
    enum function_id generate;
    enum function_id delete;
    bool has_functions;
    bool per_context;
};

extern const struct gl_naming gl_namings[OBJECT_KIND_COUNT];

/* The kind of the names that a call ends. The list is empty for any other call. */
enum object_kind gl_call_deletes(const struct call *call, struct elements *names);

/* The kinds of number that a linker chooses. */
enum gl_numbering {
    NUMBERING_UNIFORM_LOCATION,
    NUMBERING_UNIFORM_BLOCK,
    NUMBERING_STORAGE_BLOCK,
};

/* The kind of number in argument *key, if the call has that argument. */
enum gl_numbering gl_call_numbering(const struct call *call, enum arg_key *key);
