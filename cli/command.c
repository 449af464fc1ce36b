#include "cli/command.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "proto/memory.h"
#include "proto/text.h"

void parse_arguments(const struct argp *argp, int argc, char **argv, void *input)
{
    static char name[64];
    snprintf(name, sizeof name, "gpusync %s", argv[0]);
    argv[0] = name;
    argp_err_exit_status = STATUS_BAD_INPUT;
    if (argp_parse(argp, argc, argv, ARGP_IN_ORDER, NULL, input) != 0)
        refuse("cannot read the arguments; see `%s --help`", name);
}

error_t parse_trace_path(int key, char *arg, const struct argp_state *state, const char **path)
{
    if (key == ARGP_KEY_NO_ARGS)
        refuse("name a trace, as in `%s FILE`; `gpusync run -- PROGRAM` records one", state->name);
    if (key != ARGP_KEY_ARG)
        return ARGP_ERR_UNKNOWN;
    if (*path)
        refuse("`%s` reads one trace; run it again for %s", state->name, arg);
    *path = arg;
    return 0;
}

uint64_t parse_number(const char *option, const char *text, uint64_t least, uint64_t most)
{
    char *end;
    errno = 0;
    uint64_t number = strtoull(text, &end, 10);
    if (!isdigit((unsigned char)*text) || *end || errno || number < least || number > most)
        refuse("%s takes a number from %" PRIu64 " to %" PRIu64 ", not \"%s\"", option, least, most,
               text);
    return number;
}

struct sync_plan parse_sync(const char *text)
{
    struct sync_plan plan;
    if (!sync_plan_parse(&plan, text))
        refuse("--sync takes " SYNC_PLAN_SYNTAX "; not \"%s\"", text);
    return plan;
}

static void tell_list(const char *format, va_list args)
{
    char *raw = memory_vprintf(format, args);
    char *line = text_escape(raw, strlen(raw));
    fflush(stdout);
    fprintf(stderr, "gpusync: %s\n", line);
    free(line);
    free(raw);
}

void tell(const char *format, ...)
{
    va_list args;
    va_start(args, format);
    tell_list(format, args);
    va_end(args);
}

void refuse(const char *format, ...)
{
    va_list args;
    va_start(args, format);
    tell_list(format, args);
    va_end(args);
    exit(STATUS_BAD_INPUT);
}
