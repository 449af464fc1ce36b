#include "cli/options/probes.h"

#include <inttypes.h>
#include <math.h>
#include <sys/param.h>

#include "cli/options/input.h"
#include "model/inventory.h"

enum {
    OPTION_ULP = 0x200,
    OPTION_ABSOLUTE,
    OPTION_RELATIVE,
    OPTION_EXACT,
    OPTION_STOP,
    OPTION_CAPTURE,
    OPTION_FRAMES,
    OPTION_OBJECT,
    OPTION_LEVEL,
    OPTION_GUARD,
    OPTION_POISON,
    OPTION_SKIP_UNUSED,
    OPTION_NO_OPTIMISE,
};

static double parse_bound(const char *option, const char *text)
{
    char *end;
    double bound = strtod(text, &end);
    if (end == text || *end || !isfinite(bound) || bound < 0)
        refuse("%s takes a number that is not negative, such as 1e-5, not \"%s\"", option, text);
    return bound;
}

static error_t parse_tolerance(int key, char *arg, struct argp_state *state)
{
    struct tolerance *tolerance = state->input;
    switch (key) {
    case OPTION_ULP:
        tolerance->has_ulps = true;
        tolerance->ulps = parse_number("--ulp", arg, 0, INT64_MAX);
        return 0;
    case OPTION_ABSOLUTE:
        tolerance->absolute = parse_bound("--abs", arg);
        return 0;
    case OPTION_RELATIVE:
        tolerance->relative = parse_bound("--rel", arg);
        return 0;
    case OPTION_EXACT:
        tolerance->exact = true;
        return 0;
    case ARGP_KEY_END:
        if (tolerance->exact && (tolerance->has_ulps || tolerance->absolute || tolerance->relative))
            refuse("--exact allows no tolerance; leave out either it or --ulp, --abs and --rel");
        return 0;
    default:
        return ARGP_ERR_UNKNOWN;
    }
}

static const struct argp_option tolerance_options[] = {
    {.doc = "Two floats agree if any of these allows it:", .group = 2},
    {"ulp", OPTION_ULP, "N", .doc = "They are at most N floats apart; by default 32"},
    {"abs", OPTION_ABSOLUTE, "X", .doc = "They differ by at most X"},
    {"rel", OPTION_RELATIVE, "X", .doc = "They differ by at most X times the larger"},
    {"exact", OPTION_EXACT, .doc = "Only if their bits are the same"},
    {0},
};

const struct argp tolerance_argp = {.options = tolerance_options, .parser = parse_tolerance};

static void parse_calls(char *text, struct capture_plan *plan)
{
    char *last = text;
    const char *first = strsep(&last, "-");
    plan->first_call = parse_number("--capture", first, 1, INT64_MAX);
    plan->last_call = parse_number("--capture", last ? last : first, plan->first_call, INT64_MAX);
}

static error_t parse_probe(int key, char *arg, struct argp_state *state)
{
    struct probe_arguments *arguments = state->input;
    struct probes *probes = &arguments->probes;
    switch (key) {
    case ARGP_KEY_INIT:
        state->child_inputs[0] = &probes->tolerance;
        return 0;
    case OPTION_STOP:
        probes->last_call = parse_number("--stop", arg, 1, INT64_MAX);
        return 0;
    case OPTION_CAPTURE:
        parse_calls(arg, &probes->capture);
        return 0;
    case OPTION_FRAMES:
        arguments->frames = (struct range){1, UINT64_MAX};
        parse_range("--frames", arg, &arguments->frames.start, &arguments->frames.end);
        arguments->frames.end = range_at(arguments->frames.end, 1).end;
        return 0;
    case OPTION_OBJECT:
        arguments->object = arg;
        return 0;
    case OPTION_LEVEL:
        probes->capture.level = parse_number("--level", arg, 0, GL_MODEL_LEVELS - 1);
        return 0;
    case OPTION_GUARD:
        probes->guard = true;
        return 0;
    case OPTION_POISON:
        probes->poison = true;
        return 0;
    case OPTION_SKIP_UNUSED:
        probes->skips_unused_programs = true;
        return 0;
    case OPTION_NO_OPTIMISE:
        probes->is_unoptimised = true;
        return 0;
    default:
        return ARGP_ERR_UNKNOWN;
    }
}

static const struct argp_option probe_options[] = {
    {.doc = "Looking closer:", .group = 1},
    {"stop", OPTION_STOP, "CALL", .doc = "Stop after this call, once its work is done"},
    {"capture", OPTION_CAPTURE, "CALL[-LAST]",
     .doc = "After these calls, wait, and add what they may write to the output"},
    {"object", OPTION_OBJECT, "NAME", .doc = "Capture this instead, as in `buffer 3' or a label"},
    {"level", OPTION_LEVEL, "N", .doc = "That texture's level; by default 0"},
    {"frames", OPTION_FRAMES, "RANGE",
     .doc = "Capture what the window showed: 3, 3-9, or 1- for all"},
    {"guard", OPTION_GUARD, .doc = "Pad buffers, and name each call that writes out of bounds"},
    {"poison", OPTION_POISON, .doc = "Name the results that depend on storage that nothing wrote"},
    {"skip-unused", OPTION_SKIP_UNUSED, .doc = "Build no program that no launch or draw uses"},
    {"no-optimise", OPTION_NO_OPTIMISE, .doc = "Ask the driver's compiler not to optimise"},
    {0},
};

const struct argp probes_argp = {
    probe_options, parse_probe,
    .children = (const struct argp_child[]){{.argp = &tolerance_argp, .group = 2}, {0}}};

uint64_t resolve_frame(const struct frames *frames, uint64_t number, const char *path)
{
    if (!frames->list.count)
        refuse("%s has no frames, since the program swapped no window", path);
    if (!number || number > frames->list.count)
        refuse("%s has frames 1 to %zu; `gpusync show` lists them", path, frames->list.count);
    return frames->list.items[number - 1].swap;
}

static struct capture_plan plan_frames(struct range numbers, const char *path)
{
    struct trace *trace = input_open(path);
    struct frames frames = frames_read(trace);
    struct capture_plan plan = {resolve_frame(&frames, numbers.start, path),
                                .storage = FRAME_IDENTITY};
    plan.last_call = resolve_frame(&frames, MIN(numbers.end - 1, frames.list.count), path);
    frames_free(&frames);
    trace_close(trace);
    return plan;
}

struct probes resolve_probes(const struct probe_arguments *arguments, const char *path)
{
    struct probes probes = arguments->probes;
    struct capture_plan *capture = &probes.capture;
    if ((arguments->object && !capture->last_call) || (capture->level && !arguments->object))
        refuse("--level needs --object, and --object needs --capture CALL");
    if (arguments->frames.end && capture->last_call)
        refuse("give either --frames or --capture");
    if (arguments->frames.end)
        *capture = plan_frames(arguments->frames, path);
    if (probes.last_call && capture->first_call > probes.last_call)
        refuse("--%s comes after --stop; give it an earlier %s",
               arguments->frames.end ? "frames" : "capture",
               arguments->frames.end ? "frame" : "call");
    if (!probes.last_call && !capture->last_call)
        return probes;
    struct trace *trace = input_open(path);
    uint64_t calls = trace_summary(trace)->last_call;
    if (probes.last_call > calls || capture->first_call > calls)
        refuse("%s has only %" PRIu64 " calls; `gpusync dump` lists them", path, calls);
    if (arguments->object)
        capture->storage = probes_find_storage(trace, arguments->object, capture->last_call);
    if (arguments->object && !capture->storage)
        refuse("nothing called \"%s\" is used by call %" PRIu64 "; give a label, or a kind and a "
               "number, as in \"buffer 3\"",
               arguments->object, capture->last_call);
    trace_close(trace);
    return probes;
}
