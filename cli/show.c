#include "viewer/text/show.h"

#include <inttypes.h>

#include "cli/check.h"
#include "cli/options/input.h"
#include "cli/options/probes.h"
#include "cli/output/show_file.h"
#include "cli/replay.h"
#include "viewer/json.h"
#include "viewer/text/dump.h"

enum {
    OPTION_AS = OPTION_OWN,
    OPTION_OFFSET,
    OPTION_LEVEL,
    OPTION_MEMBER,
    OPTION_FORMAT,
    OPTION_RANGE,
    OPTION_WIDTH,
    OPTION_HISTORY,
    OPTION_NO_REPLAY,
};

struct arguments {
    const char *path;
    const char *object;
    uint64_t call; /* 0 for the last */
    uint32_t level;
    const char *type;
    uint64_t offset;
    struct range rows; /* empty for the usual */
    const char *member;
    struct show_file file;
    char *driver;
    bool no_replay;
    bool history;
    bool json;
};

static error_t parse_option(int key, char *arg, struct argp_state *state)
{
    struct arguments *arguments = state->input;
    switch (key) {
    case 'c':
        arguments->call = parse_number("--call", arg, 1, UINT64_MAX);
        return 0;
    case 'r':
        arguments->rows = (struct range){0, UINT64_MAX};
        parse_range("--rows", arg, &arguments->rows.start, &arguments->rows.end);
        arguments->rows.end = range_at(arguments->rows.end, 1).end;
        return 0;
    case 'o':
        arguments->file.path = arg;
        return 0;
    case OPTION_AS:
        arguments->type = arg;
        return 0;
    case OPTION_OFFSET:
        arguments->offset = parse_number("--offset", arg, 0, INT64_MAX);
        return 0;
    case OPTION_LEVEL:
        arguments->level = parse_number("--level", arg, 0, GL_MODEL_LEVELS - 1);
        return 0;
    case OPTION_MEMBER:
        arguments->member = arg;
        return 0;
    case OPTION_FORMAT:
        arguments->file.format = arg;
        return 0;
    case OPTION_RANGE:
        arguments->file.levels = parse_levels(arg);
        return 0;
    case OPTION_WIDTH:
        arguments->file.width = parse_number("--width", arg, 1, INT32_MAX);
        return 0;
    case 'd':
        arguments->driver = arg;
        return 0;
    case OPTION_NO_REPLAY:
        arguments->no_replay = true;
        return 0;
    case OPTION_HISTORY:
        arguments->history = true;
        return 0;
    case OPTION_JSON:
        arguments->json = true;
        return 0;
    default:
        if (key != ARGP_KEY_ARG || !arguments->path)
            return parse_trace_path(key, arg, state, &arguments->path);
        if (arguments->object)
            refuse("`gpusync show` takes one object; quote \"%s %s\", or join them with a colon",
                   arguments->object, arg);
        arguments->object = arg;
        return 0;
    }
}

static void check_arguments(const struct arguments *arguments)
{
    if (!arguments->object && (arguments->file.path || arguments->history || arguments->type ||
                               (arguments->json && !arguments->call)))
        refuse("name an object too; `gpusync show %s` lists them", arguments->path);
    if (arguments->driver && arguments->no_replay)
        refuse("--driver asks for a replay; leave out it or --no-replay");
    if (arguments->offset && !arguments->type)
        refuse("--offset says where the type of --as starts; give both");
    if (arguments->file.format && !arguments->file.path)
        refuse("--format needs -o FILE, or -o - for stdout");
    if (arguments->file.path && (arguments->json || arguments->history))
        refuse("-o writes contents; redirect stdout to keep --json or --history");
    if (arguments->file.path)
        show_file_check(&arguments->file);
}

/* One call, or all that concern an object. */
static void show_calls(struct trace *trace, const struct arguments *arguments,
                       struct facts_cache *facts)
{
    struct dump_options options = {
        .first_call = arguments->history ? 0 : arguments->call,
        .last_call = arguments->call ? arguments->call : UINT64_MAX,
        .facts = facts,
        .sources = !arguments->history,
        .json = arguments->json,
        .colour = colour_is_wanted(),
    };
    if (arguments->history)
        ARRAY_PUSH(&options.objects, selector_parse(arguments->object));
    if (!dump_calls(trace, &options) && arguments->history && !trace_damage(trace))
        refuse("no call concerns \"%s\"; `gpusync show %s` lists the objects", arguments->object,
               arguments->path);
    ARRAY_FREE(&options.objects);
}

static struct typed_list lay_out(const struct arguments *arguments, const struct showing *showing,
                                 const struct inventory *inventory)
{
    const struct contents *contents = showing->contents;
    const struct storage *storage = &showing->object->storage;
    struct bytes bytes = {contents->data, contents->range, &contents->known, contents->range.start};
    struct typed_list typed_list;
    if (arguments->type) {
        struct layout *layout = layout_of_type("element", arguments->type);
        if (!layout)
            refuse("--as takes a type such as float, uvec3, half4, 'uint[3]' or "
                   "'vec3 position; float mass'; not \"%s\"",
                   arguments->type);
        layout->origin = "--as";
        typed_list = typed_list_create_as(bytes, layout, bytes.origin + arguments->offset);
    } else {
        typed_list =
            typed_list_create(bytes, &storage->image, inventory, storage->root, showing->call);
    }
    if (arguments->member)
        typed_list_keep_member(&typed_list, arguments->member);
    if (!typed_list.list.count)
        refuse("the object has nothing at that --%s", arguments->member ? "member" : "offset");
    return typed_list;
}

/* Returns the name of the driver, which the caller frees, or NULL if the replay failed. */
static char *complete_by_replay(struct contents *contents, const struct trace *trace,
                                const struct arguments *arguments, const struct showing *showing)
{
    const struct storage *storage = &showing->object->storage;
    char *driver = arguments->driver;
    struct trace *output =
        replay_capture(arguments->path, trace_summary(trace), storage, showing->call, &driver);
    if (!output)
        return NULL;
    struct walk walk = walk_begin(output, showing->report->facts, INVENTORY_LIVING);
    struct contents replayed = contents_read(&walk, storage, showing->call);
    contents_complete(contents, &replayed, arguments->driver);
    contents_free(&replayed);
    walk_end(&walk);
    trace_close(output);
    return driver;
}

/* `inventory` may be NULL. */
static void present(const struct arguments *arguments, struct showing showing,
                    const struct inventory *inventory)
{
    struct typed_list typed_list = lay_out(arguments, &showing, inventory);
    showing.typed_list = &typed_list;
    if (arguments->file.path)
        show_file_write(&arguments->file, &showing);
    else
        (arguments->json ? show_print_json : show_print)(&showing);
    typed_list_free(&typed_list);
}

static enum status show_contents(struct trace *trace, const struct arguments *arguments,
                                 struct showing showing)
{
    const struct found *object = showing.object;
    struct walk walk = walk_begin(trace, showing.report->facts, INVENTORY_LIVING);
    struct contents contents = contents_read(&walk, &object->storage, showing.call);
    if (!contents.data)
        refuse("%.*s is empty, too large, or in a format that cannot be shown; try --history",
               (int)object->name.count, object->name.items);
    bool replays = arguments->driver || (spans_count(&contents.missing) && !arguments->no_replay);
    char *driver = replays ? complete_by_replay(&contents, trace, arguments, &showing) : NULL;
    showing.driver = driver;
    showing.is_replay = trace_summary(trace)->facts->replayed;
    showing.contents = &contents;
    if (arguments->file.path && replays && !driver)
        tell("%s is not written; --no-replay writes what the trace holds", arguments->file.path);
    else
        present(arguments, showing, walk.inventory);
    contents_free(&contents);
    walk_end(&walk);
    enum status status = replays && !driver ? STATUS_UNFINISHED : STATUS_OK;
    free(driver);
    return status;
}

/* A replay's output may have the frame already. */
static enum status show_frame(struct trace *trace, struct arguments arguments, uint64_t number,
                              const struct report *report)
{
    if (arguments.call || arguments.level != UINT32_MAX)
        refuse("a frame has one call and no levels; leave out --call and --level");
    struct frames frames = frames_read(trace);
    struct found frame = {.storage = {FRAME_IDENTITY, .noun = "frame", number},
                          .call = resolve_frame(&frames, number, arguments.path)};
    frames_free(&frames);
    struct contents contents = {0};
    char *driver = NULL;
    if (!arguments.driver)
        contents = contents_of_frame(trace, frame.call, &frame.storage.image);
    if (!contents.data && arguments.no_replay)
        refuse("only a replay has the pixels of a frame; leave out --no-replay");
    if (!contents.data) {
        driver = arguments.driver;
        struct trace *output = replay_capture(arguments.path, trace_summary(trace), &frame.storage,
                                              frame.call, &driver);
        if (!output)
            return STATUS_UNFINISHED;
        contents = contents_of_frame(output, frame.call, &frame.storage.image);
        if (contents.data)
            spans_put(&contents.known, (struct span){.range = contents.range});
        trace_close(output);
    }
    enum status status = contents.data ? STATUS_OK : STATUS_UNFINISHED;
    put_storage(&frame.name, &frame.storage);
    if (arguments.file.levels.low == arguments.file.levels.high)
        arguments.file.levels = (struct levels){0, 1};
    if (status == STATUS_OK)
        present(&arguments,
                (struct showing){&frame, frame.call, &contents, driver, .rows = arguments.rows,
                                 report, .is_replay = true},
                NULL);
    else
        tell("the replay could not read the frame; `gpusync replay --frames` says why");
    contents_free(&contents);
    found_free(&frame);
    free(driver);
    return status;
}

static void show_sources(const struct arguments *arguments, struct found *object)
{
    if (arguments->file.path)
        refuse("-o is for buffers and images; redirect stdout to keep a source");
    if (arguments->json) {
        json_print(json_pack("{s:o, s:o}", "object", json_take(&object->name), "source",
                             json_take(&object->sources)));
        return;
    }
    put(&object->name, "\n");
    put_out(&object->name);
    put_out(&object->sources);
}

static enum status show_object(struct trace *trace, const struct arguments *arguments,
                               const struct report *report)
{
    uint64_t call = arguments->call ? arguments->call : trace_summary(trace)->last_call;
    struct selector selector = selector_parse(arguments->object);
    if (selector_matches(&selector, "frame", selector.number, NULL) &&
        frames_count_swaps(trace_summary(trace)))
        return show_frame(trace, *arguments, selector.number, report);
    struct walk walk = walk_begin(trace, report->facts, INVENTORY_LIVING);
    struct found object = object_choose(&walk, &selector, call, arguments->level);
    walk_end(&walk);
    if (!object.name.count)
        refuse("there is no buffer, image, shader or kernel \"%s\"%s; `gpusync show %s` lists them",
               arguments->object, arguments->level == UINT32_MAX ? "" : " with that level",
               arguments->path);
    enum status status = STATUS_OK;
    /* By the end of a run it may be gone, and no replay could then read it. */
    if (object.storage.id)
        status = show_contents(trace, arguments,
                               (struct showing){&object, arguments->call ? call : object.call,
                                                .rows = arguments->rows, .report = report});
    else
        show_sources(arguments, &object);
    found_free(&object);
    return status;
}

/* A few rows of each, so that the layouts show. */
static void show_buffers_of_call(struct trace *trace, struct arguments arguments,
                                 const struct report *report)
{
    enum { ROWS = 4 };
    arguments.no_replay = !arguments.driver;
    struct walk walk = walk_begin(trace, NULL, INVENTORY_LIVING);
    found_array buffers = buffers_of_call(&walk, arguments.call);
    walk_end(&walk);
    struct range rows = range_is_empty(arguments.rows) ? range_at(0, ROWS) : arguments.rows;
    ARRAY_FOREACH (buffer, &buffers) {
        putchar('\n');
        show_contents(trace, &arguments,
                      (struct showing){buffer, arguments.call, .rows = rows, .report = report});
        found_free(buffer);
    }
    ARRAY_FREE(&buffers);
}

static void list_objects(struct trace *trace, struct facts_cache *facts)
{
    text_buffer text = {0};
    struct walk walk = walk_begin(trace, facts, INVENTORY_ALL);
    put_objects(&text, &walk);
    put_out(&text);
    walk_end(&walk);
    ARRAY_FREE(&text);
}

int command_show(int argc, char **argv)
{
    static const struct argp_option options[] = {
        {"call", 'c', "N",
         .doc = "Show the object as it was after this call; by default after its last use"},
        {"history", OPTION_HISTORY, .doc = "List the calls that name or touch the object"},
        {"driver", 'd', "NAME", .doc = "Take the contents from a replay on this driver"},
        {"no-replay", OPTION_NO_REPLAY, .doc = "Show only what the trace itself holds"},
        {"as", OPTION_AS, "TYPE", .doc = "An array of: float, uvec3, 'uint[3]', 'vec2 a; int b'"},
        {"offset", OPTION_OFFSET, "BYTE", .doc = "Where that array starts"},
        {"level", OPTION_LEVEL, "N", .doc = "A texture's mipmap level"},
        {"member", OPTION_MEMBER, "NAME", .doc = "Only this array of a block"},
        {"rows", 'r', "RANGE", .doc = "These elements: 40, 40-60, or 0- for all"},
        {"output", 'o', "FILE", .doc = "Write FILE.raw, FILE.csv, FILE.npy or FILE.png"},
        {"format", OPTION_FORMAT, "KIND", .doc = "raw, csv, npy or png, whatever the name"},
        {"range", OPTION_RANGE, "LOW:HIGH", .doc = "The values that are black and white in a PNG"},
        {"width", OPTION_WIDTH, "PIXELS", .doc = "Draw a buffer as a PNG this wide"},
        JSON_OPTION,
        {0},
    };
    static const struct argp argp = {
        options, parse_option, "FILE [OBJECT]",
        .doc = "Show a buffer or image by its layout, a frame, or a shader or kernel.\v"
               "OBJECT is such as buffer:3, texture:1, frame:9 or program:2, a label, a kernel's "
               "name, or "
               "the name of a block or argument. Without OBJECT it lists the objects or, with "
               "--call, shows "
               "what that call touches and runs."};
    struct arguments arguments = {.level = UINT32_MAX};
    parse_arguments(&argp, argc, argv, &arguments);
    check_arguments(&arguments);

    struct trace *trace = input_open(arguments.path);
    if (arguments.call > trace_summary(trace)->last_call)
        refuse("%s has only %" PRIu64 " calls", arguments.path, trace_summary(trace)->last_call);
    struct report report = report_prepare(trace, check_options((struct checker_options){0}, NULL));
    bool shows_findings = !arguments.history && !arguments.json && !arguments.file.path &&
                          (arguments.object || arguments.call);
    if (shows_findings)
        report_check(&report, trace);
    enum status status = STATUS_OK;
    if (arguments.history || (arguments.call && !arguments.object))
        show_calls(trace, &arguments, report.facts);
    else if (arguments.object)
        status = show_object(trace, &arguments, &report);
    else
        list_objects(trace, report.facts);
    if (arguments.call && !arguments.object && !arguments.json)
        show_buffers_of_call(trace, arguments, &report);
    report_release(&report);
    input_tell_limits(trace, arguments.path);
    return input_close(trace, arguments.path, status);
}
