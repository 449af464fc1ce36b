/* Prints a report's findings, in the same way for `check` and `sanitize`. */
#pragma once

#include <stdio.h>

#include "check/report.h"
#include "viewer/json.h"

void findings_print(const struct report *report, FILE *stream);

/* An object with "findings" and "suppressed". */
json_t *findings_json(const struct report *report);
