#include "viewer/dump.h"

#include <fnmatch.h>

#include "check/lines.h"
#include "proto/map.h"
#include "viewer/call_text.h"
#include "viewer/json.h"
#include "viewer/open_calls.h"

enum { WRITE_SIZE = 64 << 10 };

struct dump {
    const struct dump_options *options;
    struct lines *lines;
    struct map chosen_functions; /* by address */
    struct open_calls open;      /* of those listed */
    text_buffer text;
};

static void choose_functions(struct dump *dump, const struct trace_summary *summary)
{
    for (size_t i = 0; i < summary->function_count; i++) {
        const struct function *function = summary->functions[i].function;
        ARRAY_FOREACH (pattern, &dump->options->functions) {
            if (fnmatch(*pattern, function->name, 0) == 0)
                map_put(&dump->chosen_functions, word_from_pointer(function), dump);
        }
    }
}

static bool is_chosen(const struct dump *dump, const struct call *call)
{
    const struct dump_options *options = dump->options;
    if (call->number < options->first_call || call->number > options->last_call)
        return false;
    if (options->functions.count &&
        !map_get(&dump->chosen_functions, word_from_pointer(call->function)))
        return false;
    ARRAY_FOREACH (thread, &options->threads) {
        if (*thread == call->thread)
            return true;
    }
    return options->threads.count == 0;
}

/* False once stdout has failed. */
static bool list_call(struct dump *dump, const struct call *call)
{
    const char *location = call->site ? lines_location(dump->lines, call->site) : NULL;
    if (dump->options->json) {
        json_print_line(call_json(call, location));
        return !ferror(stdout);
    }
    call_put(&dump->text, call, location, dump->options->colour);
    return dump->text.count < WRITE_SIZE || put_out(&dump->text);
}

static void list_unfinished(struct dump *dump)
{
    ARRAY_FOREACH (open, &dump->open.calls) {
        put_decimal(&dump->text, open->number);
        put(&dump->text, " ... ");
        put_escaped(&dump->text, open->function, strlen(open->function));
        put(&dump->text, " had not returned when the trace ended\n");
    }
}

uint64_t dump_calls(struct trace *trace, const struct dump_options *options)
{
    const struct trace_summary *summary = trace_summary(trace);
    struct dump dump = {.options = options, .lines = lines_open(summary->facts)};
    choose_functions(&dump, summary);
    trace_seek(trace, options->first_call);

    uint64_t listed = 0;
    const struct call *call;
    while ((call = trace_next(trace))) {
        if (call->number > options->last_call && call->phase & CALL_ENTERS &&
            !dump.open.calls.count)
            break;
        if (!is_chosen(&dump, call))
            continue;
        listed++;
        open_calls_apply(&dump.open, call);
        if (!list_call(&dump, call))
            break;
    }
    if (!call && !options->json)
        list_unfinished(&dump);
    put_out(&dump.text);

    ARRAY_FREE(&dump.text);
    ARRAY_FREE(&dump.open.calls);
    map_free(&dump.chosen_functions, NULL);
    lines_close(dump.lines);
    return listed;
}
