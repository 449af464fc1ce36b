/* A report's findings as SARIF 2.1.0, which code hosts and editors show beside the source. */
#pragma once

#include "check/report.h"
#include "cli/command.h"

/* Prints one log on stdout, for a command that ends with `status`. */
void sarif_print(const struct report *report, const struct trace *trace, enum status status);
