/* What a check has left out. A check with any omission is incomplete, and so is no pass. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum omission {
    OMITTED_ACCESSES,
    OMITTED_FOOTPRINTS,
    OMITTED_FAILURES,
    OMITTED_SOURCES,
    OMITTED_BINDINGS,
    OMITTED_GAPS,
    OMITTED_ENDING,
    OMITTED_BEGINNING,
    OMISSION_COUNT
};

struct omissions {
    uint64_t counts[OMISSION_COUNT];
    const char *source_error; /* why the first source was not compiled; may be NULL */
    const char *own_failure;  /* NULL, or what went wrong with gpusync itself */
};

bool omissions_exist(const struct omissions *omissions);

/* Its key in JSON. */
const char *omission_key(enum omission kind);

/* One line, which the caller frees, or NULL if nothing of the kind was left out. */
char *omission_format(const struct omissions *omissions, enum omission kind);
