#include "viewer/text/summary.h"

#include <inttypes.h>
#include <time.h>

#include "model/gl/frames.h"
#include "model/location/lines.h"
#include "viewer/json.h"
#include "viewer/text/unfinished.h"

#define HEADING "%-12s "

enum { MAX_FUNCTIONS_SHOWN = 15, TIME_SIZE = 40 };

struct ending {
    const char *key;
    const char *words; /* NULL if they depend on the signal */
};

static struct ending ending_of(const struct trace *trace)
{
    static const struct ending endings[] = {
        [TRACE_COMPLETE] = {"complete", "the program ended by itself"},
        [TRACE_KILLED] = {"killed", NULL},
        [TRACE_STOPPED] = {"stopped", "the recording stopped before the program did"},
        [TRACE_RECORDING] = {"recording", "none yet: the program is still running"},
    };
    if (trace_damage(trace))
        return (struct ending){"damaged", "unknown: the file is damaged"};
    return endings[trace_summary(trace)->ending];
}

static struct unfinished find_unfinished(struct trace *trace)
{
    enum trace_ending ending = trace_summary(trace)->ending;
    if (trace_damage(trace) || (ending != TRACE_KILLED && ending != TRACE_RECORDING))
        return (struct unfinished){0};
    return unfinished_find(trace);
}

static bool format_time(char text[TIME_SIZE], int64_t seconds)
{
    struct tm parts;
    return gmtime_r(&(time_t){seconds}, &parts) && strftime(text, TIME_SIZE, "%FT%TZ", &parts);
}

void put_file_size(text_buffer *text, uint64_t size)
{
    static const char *const units[] = {"kB", "MB", "GB", "TB"};
    double scaled = (double)size / 1000;
    size_t unit = 0;
    for (; scaled >= 1000 && unit + 1 < LENGTH_OF(units); unit++)
        scaled /= 1000;
    put_format(text, "%.1f %s", scaled, units[unit]);
}

static void put_process(text_buffer *text, const Pb__Process *process)
{
    put_format(text, HEADING, "program");
    for (size_t i = 0; i < process->n_command; i++)
        put_format(text, "%s ", process->command[i]);
    put_line(text, "(process %" PRIu32 ")", process->id);
    char started[TIME_SIZE];
    put_line(text, HEADING "%s on %s, by gpusync %s", "recorded",
             format_time(started, process->start_time) ? started : "once", process->kernel,
             process->recorder);
    for (size_t i = 0; i < process->n_environment; i++)
        put_line(text, HEADING "%s", i ? "" : "environment", process->environment[i]);
}

static void put_facts(text_buffer *text, const Pb__Facts *facts)
{
    if (facts->process)
        put_process(text, facts->process);
    for (size_t i = 0; i < facts->n_drivers; i++) {
        const Pb__Driver *driver = facts->drivers[i];
        put_line(text, HEADING "%s: %s; %s; %s", "driver", driver->api, driver->device,
                 *driver->platform ? driver->platform : driver->vendor, driver->version);
    }
    for (size_t i = 0; i < facts->n_gaps; i++)
        put_line(text, HEADING "%s, from call %" PRIu64 ": %s", "unsupported",
                 facts->gaps[i]->subject, facts->gaps[i]->call, facts->gaps[i]->reason);
}

static void put_call(text_buffer *text, const char *heading, const struct call_note *call,
                     struct lines *lines)
{
    put_format(text, HEADING "call %" PRIu64 " %s (%s)", heading, call->number, call->function,
               lines_location(lines, call->site));
    if (call->kernel)
        put_format(text, ", kernel %s", call->kernel);
    put(text, "\n");
}

static void put_unfinished(text_buffer *text, const struct unfinished *unfinished,
                           struct lines *lines)
{
    ARRAY_FOREACH (call, &unfinished->in_flight.calls)
        put_call(text, "in flight", call, lines);
    if (!unfinished->in_flight.calls.count && unfinished->last.function)
        put_call(text, "last call", &unfinished->last, lines);
    ARRAY_FOREACH (work, &unfinished->pending)
        put_call(text, work == unfinished->pending.items ? "not awaited" : "", work, lines);
}

static int compare_counts(const void *left_item, const void *right_item)
{
    const struct function_calls *left = left_item;
    const struct function_calls *right = right_item;
    if (left->calls != right->calls)
        return left->calls > right->calls ? -1 : 1;
    return strcmp(left->function->name, right->function->name);
}

static void put_functions(text_buffer *text, const struct trace_summary *summary)
{
    size_t count = summary->function_count;
    if (!count)
        return;
    struct function_calls *sorted = memory_copy(summary->functions, count * sizeof *sorted);
    qsort(sorted, count, sizeof *sorted, compare_counts);
    put(text, "\n");
    for (size_t i = 0; i < count && i < MAX_FUNCTIONS_SHOWN; i++)
        put_line(text, "%12" PRIu64 " %s", sorted[i].calls, sorted[i].function->name);
    if (count > MAX_FUNCTIONS_SHOWN)
        put_line(text, HEADING "and %zu more; --json lists them", "", count - MAX_FUNCTIONS_SHOWN);
    free(sorted);
}

void summary_put(text_buffer *text, struct trace *trace)
{
    const struct trace_summary *summary = trace_summary(trace);
    struct unfinished unfinished = find_unfinished(trace);
    struct lines *lines = lines_open(summary->facts);
    put_facts(text, summary->facts);
    put_line(text, HEADING "%" PRIu64, "calls", summary->calls);
    if (summary->facts->excerpt)
        put_line(text, HEADING "from a snapshot, at call %" PRIu64 " of the run's %" PRIu64,
                 "start", summary->facts->excerpt->first_call, summary->last_call);
    if (frames_count_swaps(summary))
        put_line(text, HEADING "%" PRIu64, "frames", frames_count_swaps(summary));
    put_format(text, HEADING, "size");
    put_file_size(text, summary->file_size);
    put(text, "\n");
    if (ending_of(trace).words)
        put_line(text, HEADING "%s", "ending", ending_of(trace).words);
    else
        put_line(text, HEADING "the program %s; all its calls are here", "ending",
                 trace_describe_kill(trace_summary(trace)));
    put_unfinished(text, &unfinished, lines);
    put_functions(text, summary);
    lines_close(lines);
    unfinished_free(&unfinished);
}

static json_t *strings_json(char **strings, size_t count)
{
    json_t *list = json_array();
    for (size_t i = 0; i < count; i++)
        json_array_append_new(list, json_text(strings[i]));
    return list;
}

static json_t *process_json(const Pb__Process *process)
{
    if (!process)
        return json_null();
    char started[TIME_SIZE];
    return json_pack("{s:o, s:o, s:o, s:o, s:o, s:o}", "command",
                     strings_json(process->command, process->n_command), "id",
                     json_integer(process->id), "started",
                     json_text(format_time(started, process->start_time) ? started : NULL),
                     "kernel", json_text(process->kernel), "environment",
                     strings_json(process->environment, process->n_environment), "recorder",
                     json_text(process->recorder));
}

static json_t *drivers_json(const Pb__Facts *facts)
{
    json_t *list = json_array();
    for (size_t i = 0; i < facts->n_drivers; i++) {
        const Pb__Driver *driver = facts->drivers[i];
        json_array_append_new(
            list,
            json_pack("{s:o, s:o, s:o, s:o, s:o}", "api", json_text(driver->api), "vendor",
                      json_text(driver->vendor), "platform", json_text(driver->platform), "device",
                      json_text(driver->device), "version", json_text(driver->version)));
    }
    return list;
}

static json_t *gaps_json(const Pb__Facts *facts)
{
    json_t *list = json_array();
    for (size_t i = 0; i < facts->n_gaps; i++) {
        const Pb__Gap *gap = facts->gaps[i];
        json_array_append_new(list, json_pack("{s:o, s:o, s:o}", "subject", json_text(gap->subject),
                                              "reason", json_text(gap->reason), "call",
                                              json_unsigned(gap->call)));
    }
    return list;
}

static json_t *functions_json(const struct trace_summary *summary)
{
    json_t *counts = json_object();
    for (size_t i = 0; i < summary->function_count; i++) {
        json_t *name = json_text(summary->functions[i].function->name);
        json_object_set_new(counts, json_string_value(name),
                            json_unsigned(summary->functions[i].calls));
        json_decref(name);
    }
    return counts;
}

static json_t *note_json(const struct call_note *work, struct lines *lines)
{
    return json_pack("{s:o, s:o, s:o, s:o}", "call", json_unsigned(work->number), "function",
                     json_text(work->function), "location",
                     json_text(lines_location(lines, work->site)), "kernel",
                     json_text(work->kernel));
}

static void add_unfinished(json_t *object, struct trace *trace)
{
    struct unfinished unfinished = find_unfinished(trace);
    struct lines *lines = lines_open(trace_summary(trace)->facts);
    json_t *in_flight = json_array();
    json_t *pending = json_array();
    ARRAY_FOREACH (call, &unfinished.in_flight.calls)
        json_array_append_new(in_flight, note_json(call, lines));
    ARRAY_FOREACH (work, &unfinished.pending)
        json_array_append_new(pending, note_json(work, lines));
    json_object_set_new(object, "in_flight", in_flight);
    json_object_set_new(object, "not_awaited", pending);
    lines_close(lines);
    unfinished_free(&unfinished);
}

json_t *summary_json(struct trace *trace)
{
    const struct trace_summary *summary = trace_summary(trace);
    json_t *object = json_object();
    json_object_set_new(object, "process", process_json(summary->facts->process));
    json_object_set_new(object, "drivers", drivers_json(summary->facts));
    json_object_set_new(object, "calls", json_unsigned(summary->calls));
    json_object_set_new(object, "frames", json_unsigned(frames_count_swaps(summary)));
    const Pb__Excerpt *excerpt = summary->facts->excerpt;
    json_object_set_new(object, "first_call", json_unsigned(excerpt ? excerpt->first_call : 1));
    json_object_set_new(object, "last_call", json_unsigned(summary->last_call));
    json_object_set_new(object, "size", json_unsigned(summary->file_size));
    add_unfinished(object, trace);
    json_object_set_new(object, "complete",
                        json_boolean(summary->ending == TRACE_COMPLETE && !trace_damage(trace)));
    json_object_set_new(object, "ending", json_string(ending_of(trace).key));
    uint32_t signal = summary->ending == TRACE_KILLED ? summary->facts->ending_signal : 0;
    json_object_set_new(object, "signal", signal ? json_integer(signal) : json_null());
    json_object_set_new(object, "unsupported", gaps_json(summary->facts));
    json_object_set_new(object, "functions", functions_json(summary));
    return object;
}
