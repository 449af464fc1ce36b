/* The variables that mean the same to the live checker and to `gpusync check`. */
#pragma once

#include "check/checker.h"

/* Adds GPUSYNC_ADVICE, GPUSYNC_STRICT and the suppressions in `suppressions_path` or, if that is
 * NULL, in GPUSYNC_SUPPRESS; the caller owns those. Skips what is wrong, and returns one line about
 * the problem, which the caller frees, or NULL. */
char *checker_options_load(struct checker_options *options, const char *suppressions_path);
