/* What `gpusync sanitize` shares with `gpusync run`. */
#pragma once

#include "cli/check.h"
#include "viewer/json.h"

/* With the default options. The text goes to stderr, and the same as --json prints to `json`. */
enum status sanitize_after_run(const char *path, json_t **json);
