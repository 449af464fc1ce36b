#include "viewer/text/dump.h"

#include <fnmatch.h>
#include <inttypes.h>

#include "base/map.h"
#include "model/gl/frames.h"
#include "model/location/lines.h"
#include "viewer/contents/sources.h"
#include "viewer/contents/values.h"
#include "viewer/json.h"
#include "viewer/open_calls.h"
#include "viewer/text/call_text.h"

enum { WRITE_SIZE = 64 << 10 };

/* Names and frames need every call from the start, so a listing that begins later has none. */
enum { MAX_CALLS_READ_FOR_NAMES = 250000 };

struct dump {
    const struct dump_options *options;
    struct lines *lines;
    struct walk walk; /* without an inventory, it has a trace and an empty step */
    struct values values;
    struct map chosen_functions; /* by address */
    struct open_calls open;      /* of those listed */
    bool numbers_frames;
    uint64_t frames; /* that have ended */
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

static bool needs_inventory(const struct dump_options *options, const struct trace_summary *summary)
{
    bool has_names = false;
    for (size_t i = 0; i < summary->function_count; i++) {
        const struct function *function = summary->functions[i].function;
        has_names |= function->api == API_CL || function->canonical == FN_glObjectLabel;
    }
    return options->tracks.count || options->objects.count || options->facts ||
           (has_names && !options->json && options->first_call <= MAX_CALLS_READ_FOR_NAMES);
}

static bool is_on_track(const struct dump *dump)
{
    ARRAY_FOREACH (selector, &dump->options->tracks) {
        const struct timeline *timeline = dump->walk.step->timeline;
        if (timeline && selector_matches(selector, timeline->noun, timeline->number, NULL))
            return true;
    }
    return dump->options->tracks.count == 0;
}

static bool concerns_objects(const struct dump *dump)
{
    const struct walk *walk = &dump->walk;
    bool found = dump->options->objects.count == 0;
    ARRAY_FOREACH (selector, &dump->options->objects) {
        ARRAY_FOREACH (object, &walk->names)
            found |= selector_matches(selector, object->noun, object->number, object->label);
        ARRAY_FOREACH (access, &walk->step->accesses)
            found |= selector_matches_access(selector, access);
        ARRAY_FOREACH (transfer, &walk->step->transfers) {
            const struct storage *storage = transfer->item ? &transfer->item->storage : NULL;
            found |= storage &&
                     selector_matches(selector, storage->noun, storage->number, storage->label);
        }
    }
    return found;
}

static bool is_chosen(const struct dump *dump, const struct call *call)
{
    const struct dump_options *options = dump->options;
    if (call->number < options->first_call || call->number > options->last_call)
        return false;
    if (options->functions.count &&
        !map_get(&dump->chosen_functions, word_from_pointer(call->function)))
        return false;
    if (!is_on_track(dump) || !concerns_objects(dump))
        return false;
    ARRAY_FOREACH (thread, &options->threads) {
        if (*thread == call->thread)
            return true;
    }
    return options->threads.count == 0;
}

static void put_uses(struct dump *dump)
{
    text_buffer *text = &dump->text;
    ARRAY_FOREACH (access, &dump->walk.step->accesses) {
        put_format(text, "    %s ", access_verb(access));
        put_storage(text, &access->storage);
        put(text, ": ");
        put_access_place(text, access);
        put(text, "\n");
    }
    put_values(text, &dump->values, &dump->walk, "    with ", "\n");
    source_array sources = {0};
    if (dump->options->sources)
        sources_of_call(&sources, &dump->walk);
    put_sources(text, &sources);
    ARRAY_FREE(&sources);
}

static void put_access_json(text_buffer *text, const struct access *access)
{
    char *name = storage_name(&access->storage);
    put(text, "{\"object\":");
    put_json_text(text, name);
    free(name);
    put(text, ",\"reads\":");
    put_json_boolean(text, access->mode & ACCESS_READS);
    put(text, ",\"writes\":");
    put_json_boolean(text, access->mode & ACCESS_WRITES);
    put(text, ",\"start\":");
    put_json_unsigned(text, access->range.start);
    put(text, ",\"end\":");
    put_json_unsigned(text, access->range.end);
    put(text, ",\"path\":");
    put_json_text(text, access->path);
    put(text, ",\"name\":");
    put_json_text(text, access->name);
    put(text, "}");
}

static void put_line_of_json(struct dump *dump, const struct call *call, const char *location)
{
    text_buffer *text = &dump->text;
    put(text, "{");
    call_put_json(text, call, location);
    if (dump->numbers_frames && call_ends_frame(call))
        put_format(text, ",\"frame\":%" PRIu64, dump->frames);
    if (dump->options->facts) {
        put(text, ",\"accesses\":[");
        ARRAY_FOREACH (access, &dump->walk.step->accesses) {
            put_json_comma(text);
            put_access_json(text, access);
        }
        put(text, "]");
    }
    put(text, "}\n");
}

/* False once stdout has failed. */
static bool list_call(struct dump *dump, const struct call *call)
{
    const char *location = call->site ? lines_location(dump->lines, call->site) : NULL;
    if (dump->options->json) {
        put_line_of_json(dump, call, location);
    } else {
        call_put(&dump->text, call, &dump->walk.names, location, dump->options->colour);
        if (dump->numbers_frames && call_ends_frame(call))
            put_line(&dump->text, "    ends frame %" PRIu64, dump->frames);
        if (dump->options->facts)
            put_uses(dump);
    }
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

static const struct call *next_call(struct dump *dump)
{
    if (!dump->walk.inventory)
        return trace_next(dump->walk.trace);
    if (walk_next(&dump->walk) && dump->options->facts)
        values_follow(&dump->values, &dump->walk);
    return dump->walk.call;
}

uint64_t dump_calls(struct trace *trace, const struct dump_options *options)
{
    const struct trace_summary *summary = trace_summary(trace);
    struct dump dump = {.options = options, .lines = lines_open(summary->facts)};
    choose_functions(&dump, summary);
    dump.numbers_frames =
        frames_count_swaps(summary) && options->first_call <= MAX_CALLS_READ_FOR_NAMES;
    if (needs_inventory(options, summary)) {
        bool needs_accesses = options->facts || options->objects.count;
        dump.walk = walk_begin(trace, options->facts,
                               needs_accesses ? INVENTORY_LIVING : INVENTORY_TIMELINES);
    } else {
        static const struct step nothing;
        dump.walk = (struct walk){trace, .step = &nothing};
        trace_seek(trace, dump.numbers_frames ? 0 : options->first_call);
    }

    uint64_t listed = 0;
    const struct call *call;
    while ((call = next_call(&dump))) {
        if (call->number > options->last_call && call->phase & CALL_ENTERS &&
            !dump.open.calls.count)
            break;
        dump.frames += call_ends_frame(call);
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

    if (dump.walk.inventory)
        walk_end(&dump.walk);
    values_free(&dump.values);
    ARRAY_FREE(&dump.text);
    ARRAY_FREE(&dump.open.calls);
    map_free(&dump.chosen_functions, NULL);
    lines_close(dump.lines);
    return listed;
}
