#include "viewer/perfetto.h"

#include <inttypes.h>
#include <sys/param.h>

#include "viewer/json.h"
#include "viewer/marks.h"
#include "viewer/text/call_text.h"

/* Times are nanoseconds. */
enum { CALL_TIME = 1000, LEAST_TIME = 2 };

/* A context or queue has a track. Slices must nest, so commands that overlap spread over several
 * rows, each of which is a thread to Perfetto. */
enum { ROWS_PER_TRACK = 1000 };

enum { WRITE_SIZE = 64 << 10 };

struct track_rows {
    uint64_t end;         /* of all the track's slices */
    ARRAY(uint64_t) ends; /* of each row's timed slices */
};

/* A call that has a place on the timeline. */
struct slice {
    struct range time;
    size_t row;
    bool is_timed;
    bool is_placed;
    bool is_cited; /* by a finding */
};

/* A command's time is recorded some calls after it, so a second reader goes ahead. */
struct times {
    struct trace *trace;         /* NULL if there are none */
    uint64_t reached;            /* the call that it has read last */
    uint64_t longest_delay;      /* in calls */
    uint64_t origins[API_COUNT]; /* the earliest time on each API's clock */
};

struct writer {
    FILE *stream;
    const struct report *report;
    struct times times;
    /* By call: those that findings cite or that may yet be awaited, and the times read ahead. */
    struct map slices;
    ARRAY(struct track_rows) tracks; /* 0 is the host's */
    uint64_t latest;                 /* the end of all slices so far */
    uint64_t flows;
    text_buffer text;
    text_buffer line; /* scratch */
};

static struct slice *slice_of(struct writer *writer, uint64_t call)
{
    struct slice *slice = map_get(&writer->slices, call);
    if (!slice) {
        slice = memory_zeroed(sizeof *slice);
        map_put(&writer->slices, call, slice);
    }
    return slice;
}

static void forget_slice(struct writer *writer, uint64_t call)
{
    const struct slice *slice = map_get(&writer->slices, call);
    if (slice && !slice->is_cited)
        free(map_remove(&writer->slices, call));
}

static bool tells_time(const struct call *call)
{
    return (call_id(call) == FN_glDeviceTime || call_id(call) == FN_clDeviceTime) &&
           call_arg(call, ARG_end) >= call_arg(call, ARG_start);
}

static bool may_have_times(const Pb__Facts *facts)
{
    bool found = false;
    for (size_t i = 0; i < facts->n_functions; i++) {
        const struct function *function = function_find(facts->functions[i]->name);
        found |= function && (function->id == FN_glDeviceTime || function->id == FN_clDeviceTime);
    }
    return found;
}

static struct times survey_times(struct trace *trace)
{
    struct times times = {0};
    if (!may_have_times(trace_summary(trace)->facts))
        return times;
    memset(times.origins, 0xff, sizeof times.origins);
    trace_seek(trace, 0);
    for (const struct call *call; (call = trace_next(trace));) {
        if (!tells_time(call))
            continue;
        uint64_t origin = call_arg(call, ARG_origin);
        uint64_t *earliest = &times.origins[call->function->api];
        *earliest = MIN(*earliest, call_arg(call, ARG_start));
        times.longest_delay = MAX(times.longest_delay, call->number - MIN(origin, call->number));
        times.trace = trace;
    }
    trace_seek(trace, 0);
    return times;
}

static void read_times_of(struct writer *writer, uint64_t number)
{
    struct times *times = &writer->times;
    const struct call *call;
    while (times->trace && times->reached <= range_at(number, times->longest_delay).end &&
           (call = trace_next(times->trace))) {
        times->reached = call->number;
        if (!tells_time(call) || call_arg(call, ARG_origin) < number)
            continue;
        struct slice *slice = slice_of(writer, call_arg(call, ARG_origin));
        slice->time = (struct range){call_arg(call, ARG_start), call_arg(call, ARG_end)};
        slice->is_timed = true;
    }
}

static void put_microseconds(text_buffer *text, uint64_t nanoseconds)
{
    put_decimal(text, nanoseconds / 1000);
    put(text, ".");
    put_digits(text, nanoseconds % 1000, 3);
    for (int i = 0; i < 2 && text->items[text->count - 1] == '0'; i++)
        text->count--;
}

static void flush(struct writer *writer)
{
    fwrite(writer->text.items, 1, writer->text.count, writer->stream);
    writer->text.count = 0;
}

/* The caller adds the event's other members, and then calls end_event(). */
static text_buffer *begin_event(struct writer *writer, const char *phase)
{
    put(&writer->text, ",\n{\"ph\":\"");
    put(&writer->text, phase);
    put(&writer->text, "\"");
    return &writer->text;
}

static void end_event(struct writer *writer, size_t row, uint64_t time)
{
    text_buffer *text = &writer->text;
    put(text, ",\"pid\":1,\"tid\":");
    put_decimal(text, row + 1);
    put(text, ",\"ts\":");
    put_microseconds(text, time);
    put(text, "}");
    if (text->count >= WRITE_SIZE)
        flush(writer);
}

static void write_flow(struct writer *writer, const char *name, uint64_t from, uint64_t to)
{
    const struct slice *ends[] = {map_get(&writer->slices, from), map_get(&writer->slices, to)};
    if (!ends[0] || !ends[1] || !ends[0]->is_placed || !ends[1]->is_placed || from == to)
        return;
    /* A flow only goes forwards, and in a race the later call may have run first. */
    bool is_reversed = ends[1]->time.start < ends[0]->time.start;
    writer->flows++;
    for (int i = 0; i < 2; i++) {
        const struct slice *slice = ends[i ^ is_reversed];
        text_buffer *text = begin_event(writer, i ? "f" : "s");
        put(text, ",\"bp\":\"e\",\"cat\":\"order\",\"name\":");
        put_json_text(text, name);
        put(text, ",\"id\":");
        put_decimal(text, writer->flows);
        end_event(writer, slice->row, slice->time.start + 1);
    }
}

static size_t take_free_row(struct track_rows *rows, struct range time)
{
    size_t row = 0;
    while (row < rows->ends.count && row + 1 < ROWS_PER_TRACK && rows->ends.items[row] > time.start)
        row++;
    if (row == rows->ends.count)
        ARRAY_PUSH(&rows->ends, 0);
    rows->ends.items[row] = time.end;
    return row;
}

/* A call without a time of its own gets a short slice after the previous slice. */
static void place(struct writer *writer, struct slice *slice, size_t track, const struct call *call)
{
    while (writer->tracks.count <= track)
        ARRAY_PUSH(&writer->tracks, (struct track_rows){0});
    struct track_rows *rows = &writer->tracks.items[track];
    uint64_t *track_end = &rows->end;
    if (slice->is_timed)
        slice->time = range_at(slice->time.start - writer->times.origins[call->function->api],
                               slice->time.end - slice->time.start);
    else if (writer->times.trace)
        slice->time = range_at(track && *track_end ? *track_end : writer->latest, LEAST_TIME);
    else
        slice->time = range_at(call->number * CALL_TIME, CALL_TIME);
    *track_end = *track_end > slice->time.end ? *track_end : slice->time.end;
    writer->latest = writer->latest > *track_end ? writer->latest : *track_end;
    slice->row = track * ROWS_PER_TRACK + (slice->is_timed ? take_free_row(rows, slice->time) : 0);
    slice->is_placed = true;
}

static void write_slice(struct writer *writer, const struct slice *slice, const struct walk *walk,
                        const struct marker *marker)
{
    static const char *const categories[] = {"call",    "work", "transfer",
                                             "barrier", "wait", "signal"};
    const struct call *call = walk->call;
    text_buffer *text = begin_event(writer, "X");
    put(text, ",\"name\":");
    if (marker->label.count)
        put_json_string(text, marker->label.items, marker->label.count);
    else
        put_json_text(text, call->function->name);
    put(text, ",\"cat\":\"");
    put(text, categories[marker->kind]);
    put(text, "\",\"dur\":");
    put_microseconds(text, slice->time.end - slice->time.start);
    put(text, ",\"args\":{\"call\":");
    put_json_unsigned(text, call->number);
    put(text, ",\"text\":");
    text_buffer *line = &writer->line;
    line->count = 0;
    call_put(line, call, &walk->names, NULL, false);
    put_json_string(text, line->items,
                    (char *)memchr(line->items, '\n', line->count) - line->items);
    put(text, ",\"location\":");
    put_json_text(text, locator_locate(writer->report->locator, call->site));
    put(text, ",\"timed\":");
    put_json_boolean(text, slice->is_timed);
    put(text, "}");
    end_event(writer, slice->row, slice->time.start);
}

static void write_call(struct writer *writer, const struct walk *walk, const struct marker *marker)
{
    const struct call *call = walk->call;
    struct slice *slice = slice_of(writer, call->number);
    place(writer, slice, walk->step->timeline ? walk->step->timeline->index + 1 : 0, call);
    write_slice(writer, slice, walk, marker);
    ARRAY_FOREACH (awaited, &marker->awaited)
        write_flow(writer, "waits for", *awaited, call->number);
}

static void follow_call(struct writer *writer, const struct walk *walk, const struct marker *marker,
                        uint64_t first_call)
{
    const struct call *call = walk->call;
    if (call->phase & CALL_ENTERS && call_is_numbered(call)) {
        read_times_of(writer, call->number);
        if (call->number >= first_call && (marker->kind || map_get(&writer->slices, call->number)))
            write_call(writer, walk, marker);
        if (!marker->may_be_awaited)
            forget_slice(writer, call->number);
    }
    if (marker->expired)
        forget_slice(writer, marker->expired);
}

static void write_findings(struct writer *writer)
{
    const struct finding *finding;
    for (size_t i = 0; (finding = checker_finding(writer->report->checker, i)); i++) {
        const struct hazard *hazard = &finding->hazard;
        const struct slice *slice = map_get(&writer->slices, hazard->call.number);
        if (!slice->is_placed)
            continue;
        char *message = finding_message(finding, writer->report->locator);
        text_buffer *text = begin_event(writer, "i");
        put_printf(text,
                   ",\"s\":\"t\",\"cat\":\"finding\",\"name\":\"%s: %s\",\"args\":{\"message\":",
                   severity_name(hazard->severity), hazard->rule->name);
        put_json_text(text, message);
        put(text, "}");
        end_event(writer, slice->row, slice->time.start);
        free(message);
        write_flow(writer, hazard->rule->name, hazard->earlier.number, hazard->call.number);
    }
}

/* `track` is NULL for the host. */
static void name_track(struct writer *writer, const struct timeline *track)
{
    size_t index = track ? track->index + 1 : 0;
    size_t count = index < writer->tracks.count ? writer->tracks.items[index].ends.count : 0;
    for (size_t i = 0; i == 0 || i < count; i++) {
        text_buffer *text = begin_event(writer, "M");
        put(text, ",\"name\":\"thread_name\",\"args\":{\"name\":\"");
        if (track)
            put_printf(text, "%s %" PRIu64 "\"}", track->noun, track->number);
        else
            put(text, "host\"}");
        end_event(writer, index * ROWS_PER_TRACK + i, 0);
    }
}

bool perfetto_write(FILE *stream, struct trace *trace, struct trace *same,
                    const struct report *report, uint64_t first_call, uint64_t last_call)
{
    struct writer writer = {stream, report, .times = survey_times(same)};
    const struct finding *finding;
    for (size_t i = 0; (finding = checker_finding(report->checker, i)); i++) {
        slice_of(&writer, finding->hazard.call.number)->is_cited = true;
        slice_of(&writer, finding->hazard.earlier.number)->is_cited = true;
    }
    put_printf(&writer.text,
               "{\"displayTimeUnit\":\"ns\",\"traceEvents\":[\n"
               "{\"ph\":\"M\",\"pid\":1,\"name\":\"process_name\",\"args\":{\"name\":\"%s\"}}",
               writer.times.trace ? "device times" : "order of calls, 1 us each");

    struct marker marker = {0};
    struct walk walk = walk_begin(trace, NULL, INVENTORY_LIVING);
    while (walk_next(&walk) && walk.call->number <= last_call && !ferror_unlocked(stream)) {
        marker_follow(&marker, &walk);
        follow_call(&writer, &walk, &marker, first_call);
    }
    write_findings(&writer);
    name_track(&writer, NULL);
    const struct timeline *track;
    for (size_t i = 0; (track = inventory_timeline(walk.inventory, i)); i++)
        name_track(&writer, track);
    put(&writer.text, "\n]}\n");
    flush(&writer);

    walk_end(&walk);
    marker_free(&marker);
    map_free(&writer.slices, free);
    ARRAY_FOREACH (rows, &writer.tracks)
        ARRAY_FREE(&rows->ends);
    ARRAY_FREE(&writer.tracks);
    ARRAY_FREE(&writer.text);
    ARRAY_FREE(&writer.line);
    return writer.times.trace;
}
