/* The findings that a user has chosen not to see. docs/checking.md describes the file. */
#pragma once

#include "check/finding.h"

struct suppressions;

enum suppressed {
    SUPPRESSED_NOT,
    SUPPRESSED_FOR_OBJECT, /* the same hazard on another object may not be */
    SUPPRESSED_ALWAYS,
};

/* On failure returns NULL and sets *error, which the caller frees, to one line that names the file
 * and says what to do. */
struct suppressions *suppressions_load(const char *path, char **error);
void suppressions_destroy(struct suppressions *suppressions); /* accepts NULL */

/* `suppressions` may be NULL. */
enum suppressed suppressions_match(const struct suppressions *suppressions,
                                   const struct finding *finding, struct locator locator);
