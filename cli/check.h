/* What `gpusync check` shares with `gpusync run`. */
#pragma once

#include "check/report.h"
#include "cli/command.h"

/* `given`, after checker_options_load(). Prints the reason and exits if that fails. */
struct checker_options check_options(struct checker_options given, const char *suppressions_path);

/* STATUS_FOUND if there is an error or, in strict mode, a warning. */
enum status check_status(const struct report *report);
/* The same for findings that were counted elsewhere. */
enum status check_status_of(const struct report *report, size_t errors, size_t warnings);
