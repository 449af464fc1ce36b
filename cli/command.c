#include "cli/command.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/memory.h"
#include "base/text.h"

/* argp would give bad usage two lines, and once silenced it gives no help either. */
static error_t parse_common(int key, char *arg, struct argp_state *state)
{
    (void)arg;
    if (key == ARGP_KEY_ERROR) {
        /* Within a run of letters, argp has not yet passed the word. */
        char **word = &state->argv[state->next - 1];
        refuse("%s is no option here, or lacks its value; see `%s --help`",
               **word == '-' || !word[1] ? word[0] : word[1], state->name);
    }
    if (key == 'h') {
        argp_help(state->root_argp, stdout, ARGP_HELP_STD_HELP, state->name);
        exit(STATUS_OK);
    }
    if (key == ARGP_KEY_INIT)
        state->child_inputs[0] = state->input;
    return key == ARGP_KEY_INIT ? 0 : ARGP_ERR_UNKNOWN;
}

void parse_arguments(const struct argp *argp, int argc, char **argv, void *input)
{
    static const struct argp_option options[] = {{"help", 'h', .doc = "Show this", .group = -1},
                                                 {0}};
    static char name[64];
    snprintf(name, sizeof name, "gpusync %s", argv[0]);
    argv[0] = name;
    const struct argp whole = {options, parse_common,
                               .children = (struct argp_child[]){{.argp = argp}, {0}}};
    argp_parse(&whole, argc, argv, ARGP_IN_ORDER | ARGP_NO_ERRS | ARGP_NO_HELP, NULL, input);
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

void parse_range(const char *option, char *text, uint64_t *first, uint64_t *last)
{
    char *second = strchr(text, '-');
    if (second)
        *second++ = '\0';
    else
        second = text;
    if (*text || second == text)
        *first = parse_number(option, text, 0, UINT64_MAX);
    if (*second)
        *last = parse_number(option, second, 0, UINT64_MAX);
    if (*first > *last)
        refuse("%s takes the lower number first, as in %s-%s", option, second, text);
}

struct sync_plan parse_sync(const char *text)
{
    struct sync_plan plan;
    if (!sync_plan_parse(&plan, text))
        refuse("--sync takes " SYNC_PLAN_SYNTAX "; not \"%s\"", text);
    return plan;
}

bool colour_is_wanted(void)
{
    const char *refusal = getenv("NO_COLOR");
    const char *terminal = getenv("TERM");
    return isatty(STDOUT_FILENO) && !(refusal && *refusal) &&
           !(terminal && strcmp(terminal, "dumb") == 0);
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
