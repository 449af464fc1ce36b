#include "viewer/perfetto.h"

#include <inttypes.h>

#include "viewer/call_text.h"
#include "viewer/json.h"
#include "viewer/marks.h"

/* Times are nanoseconds. */
enum { CALL_TIME = 1000, LEAST_TIME = 2 };

/* The slices of a track must nest, so commands that overlap spread over several tracks. */
enum { TRACKS_PER_LANE = 1000 };

struct tracks {
    uint64_t end;         /* of all the lane's slices */
    ARRAY(uint64_t) ends; /* of each track's timed slices */
};

/* A call that has a place on the timeline. */
struct slice {
    struct range time;
    size_t track;
    bool is_timed;
    bool is_placed;
};

struct writer {
    FILE *stream;
    const struct report *report;
    struct map slices;           /* by call; also for those that findings cite */
    uint64_t origins[API_COUNT]; /* the earliest time on each API's clock */
    bool has_times;
    ARRAY(struct tracks) lanes; /* 0 is the host's */
    uint64_t latest;            /* the end of all slices so far */
    uint64_t flows;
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

static void read_times(struct writer *writer, struct trace *trace)
{
    memset(writer->origins, 0xff, sizeof writer->origins);
    trace_seek(trace, 0);
    for (const struct call *call; (call = trace_next(trace));) {
        struct range time = {call_arg(call, ARG_start), call_arg(call, ARG_end)};
        if ((call_id(call) != FN_glDeviceTime && call_id(call) != FN_clDeviceTime) ||
            time.end < time.start)
            continue;
        *slice_of(writer, call_arg(call, ARG_origin)) = (struct slice){time, .is_timed = true};
        if (time.start < writer->origins[call->function->api])
            writer->origins[call->function->api] = time.start;
        writer->has_times = true;
    }
}

/* Takes over `event`. */
static void write_event(const struct writer *writer, json_t *event, size_t track, uint64_t time)
{
    json_object_update_new(event, json_pack("{s:i, s:I, s:f}", "pid", 1, "tid",
                                            (json_int_t)track + 1, "ts", (double)time / 1000));
    fputs(",\n", writer->stream);
    json_dumpf(event, writer->stream, JSON_COMPACT | JSON_ENSURE_ASCII | JSON_REAL_PRECISION(15));
    json_decref(event);
}

static void write_flow(struct writer *writer, const char *name, uint64_t from, uint64_t to)
{
    const struct slice *ends[] = {map_get(&writer->slices, from), map_get(&writer->slices, to)};
    if (!ends[0] || !ends[1] || !ends[0]->is_placed || !ends[1]->is_placed || from == to)
        return;
    /* A flow only goes forwards, and in a race the later call may have run first. */
    bool is_reversed = ends[1]->time.start < ends[0]->time.start;
    json_int_t id = (json_int_t)++writer->flows;
    for (int i = 0; i < 2; i++) {
        const struct slice *slice = ends[i ^ is_reversed];
        write_event(writer,
                    json_pack("{s:s, s:s, s:s, s:s, s:I}", "ph", i ? "f" : "s", "bp", "e", "cat",
                              "order", "name", name, "id", id),
                    slice->track, slice->time.start + 1);
    }
}

static size_t take_free_track(struct tracks *tracks, struct range time)
{
    size_t track = 0;
    while (track < tracks->ends.count && track + 1 < TRACKS_PER_LANE &&
           tracks->ends.items[track] > time.start)
        track++;
    if (track == tracks->ends.count)
        ARRAY_PUSH(&tracks->ends, 0);
    tracks->ends.items[track] = time.end;
    return track;
}

/* A call without a time of its own is a sliver after what came before it. */
static void place(struct writer *writer, struct slice *slice, size_t lane, const struct call *call)
{
    while (writer->lanes.count <= lane)
        ARRAY_PUSH(&writer->lanes, (struct tracks){0});
    struct tracks *tracks = &writer->lanes.items[lane];
    uint64_t *lane_end = &tracks->end;
    if (slice->is_timed)
        slice->time = range_at(slice->time.start - writer->origins[call->function->api],
                               slice->time.end - slice->time.start);
    else if (writer->has_times)
        slice->time = range_at(lane && *lane_end ? *lane_end : writer->latest, LEAST_TIME);
    else
        slice->time = range_at(call->number * CALL_TIME, CALL_TIME);
    *lane_end = *lane_end > slice->time.end ? *lane_end : slice->time.end;
    writer->latest = writer->latest > *lane_end ? writer->latest : *lane_end;
    slice->track =
        lane * TRACKS_PER_LANE + (slice->is_timed ? take_free_track(tracks, slice->time) : 0);
    slice->is_placed = true;
}

static void write_call(struct writer *writer, const struct walk *walk, const struct marker *marker)
{
    static const char *const categories[] = {"call",    "work", "transfer",
                                             "barrier", "wait", "signal"};
    const struct call *call = walk->call;
    struct slice *slice = slice_of(writer, call->number);
    place(writer, slice, walk->step->lane ? walk->step->lane->index + 1 : 0, call);
    text_buffer text = {0};
    call_put(&text, call, &walk->names, NULL, false);
    text.count = (char *)memchr(text.items, '\n', text.count) - text.items;
    json_t *name = marker->label.count ? json_sized_text(marker->label.items, marker->label.count)
                                       : json_escaped(call->function->name);
    write_event(writer,
                json_pack("{s:s, s:o, s:s, s:f, s:{s:o, s:o, s:o, s:b}}", "ph", "X", "name", name,
                          "cat", categories[marker->kind], "dur",
                          (double)(slice->time.end - slice->time.start) / 1000, "args", "call",
                          json_unsigned(call->number), "text", json_take(&text), "location",
                          json_text(locator_locate(writer->report->locator, call->site)), "timed",
                          slice->is_timed),
                slice->track, slice->time.start);
    ARRAY_FOREACH (awaited, &marker->awaited)
        write_flow(writer, "waits for", *awaited, call->number);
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
        write_event(
            writer,
            json_pack("{s:s, s:s, s:s, s:o, s:{s:o}}", "ph", "i", "s", "t", "cat", "finding",
                      "name",
                      json_sprintf("%s: %s", severity_name(hazard->severity), hazard->rule->name),
                      "args", "message", json_text(message)),
            slice->track, slice->time.start);
        free(message);
        write_flow(writer, hazard->rule->name, hazard->earlier.number, hazard->call.number);
    }
}

static void name_lane(const struct writer *writer, size_t lane, json_t *name)
{
    size_t count = lane < writer->lanes.count ? writer->lanes.items[lane].ends.count : 0;
    for (size_t i = 0; i == 0 || i < count; i++)
        write_event(writer,
                    json_pack("{s:s, s:s, s:{s:O}}", "ph", "M", "name", "thread_name", "args",
                              "name", name),
                    lane * TRACKS_PER_LANE + i, 0);
    json_decref(name);
}

bool perfetto_write(FILE *stream, struct trace *trace, const struct report *report,
                    uint64_t first_call, uint64_t last_call)
{
    struct writer writer = {stream, .report = report};
    read_times(&writer, trace);
    const struct finding *finding;
    for (size_t i = 0; (finding = checker_finding(report->checker, i)); i++) {
        slice_of(&writer, finding->hazard.call.number);
        slice_of(&writer, finding->hazard.earlier.number);
    }
    fprintf(stream,
            "{\"displayTimeUnit\":\"ns\",\"traceEvents\":[\n"
            "{\"ph\":\"M\",\"pid\":1,\"name\":\"process_name\",\"args\":{\"name\":\"%s\"}}",
            writer.has_times ? "device times" : "order of calls, 1 us each");

    struct marker marker = {0};
    struct walk walk = walk_begin(trace, NULL);
    while (walk_next(&walk) && walk.call->number <= last_call && !ferror(stream)) {
        const struct call *call = walk.call;
        marker_follow(&marker, &walk);
        if (call->number >= first_call && call->phase & CALL_ENTERS && call_is_numbered(call) &&
            (marker.kind || map_get(&writer.slices, call->number)))
            write_call(&writer, &walk, &marker);
    }
    write_findings(&writer);
    name_lane(&writer, 0, json_string("host"));
    const struct lane *lane;
    for (size_t i = 0; (lane = inventory_lane(walk.inventory, i)); i++)
        name_lane(&writer, i + 1, json_sprintf("%s %" PRIu64, lane->noun, lane->number));
    fputs("\n]}\n", stream);

    walk_end(&walk);
    marker_free(&marker);
    map_free(&writer.slices, free);
    ARRAY_FOREACH (tracks, &writer.lanes)
        ARRAY_FREE(&tracks->ends);
    ARRAY_FREE(&writer.lanes);
    return writer.has_times;
}
