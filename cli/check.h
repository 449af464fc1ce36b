/* What `gpusync check` shares with `gpusync run` and `gpusync sanitize`. */
#pragma once

#include "check/report.h"
#include "cli/command.h"
#include "viewer/json.h"

/* A command that takes these too numbers its own from OPTION_PAST_CHECK. */
enum { OPTION_STRICT = OPTION_OWN, OPTION_SUPPRESS, OPTION_SARIF, OPTION_PAST_CHECK };

#define SARIF_OPTION                                                                              \
    {                                                                                             \
        "sarif", OPTION_SARIF, .doc = "Print the findings as SARIF, for a code host or an editor" \
    }

struct check_arguments {
    const char *path;
    const char *suppressions_path;
    bool json;
    bool sarif;
    struct checker_options options;
};

/* For FILE, --json, --sarif, --strict and --suppress. */
error_t check_parse_option(int key, char *arg, const struct argp_state *state,
                           struct check_arguments *arguments);

/* `given`, after checker_options_load(). Prints the reason and exits if that fails. */
struct checker_options check_options(struct checker_options given, const char *suppressions_path);

/* STATUS_FOUND if there is an error or, in strict mode, a warning. */
enum status check_status(const struct report *report);
/* The same for findings that were counted elsewhere. */
enum status check_status_of(const struct report *report, size_t errors, size_t warnings);

void check_tell_omissions(const struct report *report);
/* What `status` becomes for an incomplete check. Prints the reason if the check itself failed. */
enum status check_status_with_omissions(const struct report *report, enum status status);
json_t *check_omissions_json(const struct report *report);
