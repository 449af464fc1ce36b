/* What the subcommands share: their entry points, exit statuses, arguments and messages. */
#pragma once

#include <argp.h>

#include "proto/sync.h"

enum status {
    STATUS_OK,
    STATUS_FOUND,      /* an error-level finding, or different results */
    STATUS_BAD_INPUT,  /* bad usage or an unreadable file */
    STATUS_UNFINISHED, /* the driver could not finish */
};

/* Each takes the words from its own name on, and returns the exit status. */
int command_run(int argc, char **argv);
int command_info(int argc, char **argv);
int command_check(int argc, char **argv);
int command_sanitize(int argc, char **argv);
int command_dump(int argc, char **argv);
int command_show(int argc, char **argv);
int command_explain(int argc, char **argv);
int command_view(int argc, char **argv);
int command_drivers(int argc, char **argv);
int command_replay(int argc, char **argv);
int command_diff(int argc, char **argv);
int command_reduce(int argc, char **argv);
int command_cut(int argc, char **argv);
int command_triage(int argc, char **argv);
int command_export(int argc, char **argv);
int command_report(int argc, char **argv);
int command_worker(int argc, char **argv);
int command_remote(int argc, char **argv);

/* Keys of options without a letter. A subcommand numbers its own from OPTION_OWN. */
enum { OPTION_JSON = 0x100, OPTION_OWN };

#define JSON_OPTION                                         \
    {                                                       \
        "json", OPTION_JSON, .doc = "Print one JSON object" \
    }

/* Exits after --help and after bad usage. `input` becomes the parser's state->input. */
void parse_arguments(const struct argp *argp, int argc, char **argv, void *input);

/* For the keys that a parser does not know: takes the one FILE, and insists on it. */
error_t parse_trace_path(int key, char *arg, const struct argp_state *state, const char **path);

/* The value of `option`, or a usage error. */
uint64_t parse_number(const char *option, const char *text, uint64_t least, uint64_t most);

/* "40", "40-60", "40-" or "-60", or a usage error. An open end stays as it is. Changes `text`. */
void parse_range(const char *option, char *text, uint64_t *first, uint64_t *last);

/* The value of --sync, or a usage error. */
struct sync_plan parse_sync(const char *text);

/* Whether stdout is a terminal whose user wants it. */
bool colour_is_wanted(void);

/* One line on stderr, after "gpusync: ". The arguments may hold text from a trace. */
void tell(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* The same, then exits with STATUS_BAD_INPUT. */
_Noreturn void refuse(const char *format, ...) __attribute__((format(printf, 1, 2)));
