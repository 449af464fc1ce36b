#include "viewer/explain/explain.h"

#include <inttypes.h>

#include "check/launch/sanitizer.h"
#include "cli/check.h"
#include "cli/options/input.h"
#include "cli/replay.h"

enum { OPTION_SECONDS = OPTION_OWN, MAX_SECONDS = 1000000 };

struct arguments {
    const char *path;
    const char *element;
    uint64_t call;
    uint64_t seconds;
    char *driver;
    bool json;
};

static error_t parse_option(int key, char *arg, struct argp_state *state)
{
    struct arguments *arguments = state->input;
    switch (key) {
    case 'c':
        arguments->call = parse_number("--call", arg, 1, UINT64_MAX);
        return 0;
    case 'd':
        arguments->driver = arg;
        return 0;
    case OPTION_SECONDS:
        arguments->seconds = parse_number("--seconds", arg, 1, MAX_SECONDS);
        return 0;
    case OPTION_JSON:
        arguments->json = true;
        return 0;
    default:
        if (key != ARGP_KEY_ARG || !arguments->path)
            return parse_trace_path(key, arg, state, &arguments->path);
        if (arguments->element)
            refuse("`gpusync explain` takes one element; run it again for %s", arg);
        arguments->element = arg;
        return 0;
    }
}

static enum status status_of(const json_t *answer)
{
    const json_t *fields = json_object_get(answer, "fields");
    enum status status = STATUS_OK;
    for (size_t i = 0; i < json_array_size(fields); i++) {
        const json_t *field = json_array_get(fields, i);
        if (strcmp(json_string_value(json_object_get(field, "state")), "unknown") == 0 &&
            !json_array_size(json_object_get(answer, "steps")))
            status = STATUS_UNFINISHED;
    }
    return status;
}

static enum status explain(const struct arguments *arguments, struct trace *trace,
                           struct facts_cache *facts, const struct chosen_element *element)
{
    struct code_cache code = {.analysis = facts_cache_analysis(facts)};
    struct explanations explanations = {&code, facts, .seconds = (double)arguments->seconds};
    ARRAY_PUSH(&explanations.list, element_question(element, arguments->call));
    explanations_find(&explanations, trace);
    json_t *answer = explanation_json(&explanations, explanations.list.items, element, NULL);
    enum status status = status_of(answer);
    if (arguments->json) {
        json_print(answer);
    } else {
        text_buffer text = {0};
        put_explanation(&text, answer);
        put_out(&text);
        ARRAY_FREE(&text);
        json_decref(answer);
    }
    explanations_free(&explanations);
    code_cache_free(&code);
    return status;
}

static enum status explain_replay(const struct arguments *arguments, const struct trace *trace,
                                  struct facts_cache *facts, const struct chosen_element *element)
{
    char *driver = arguments->driver;
    uint64_t call = arguments->call < element->object.call ? arguments->call : element->object.call;
    struct trace *output = replay_capture(arguments->path, trace_summary(trace),
                                          &element->object.storage, call, &driver);
    enum status status = output ? explain(arguments, output, facts, element) : STATUS_UNFINISHED;
    trace_close(output);
    free(driver);
    return status;
}

int command_explain(int argc, char **argv)
{
    static const struct argp_option options[] = {
        {"call", 'c', "N", .doc = "The element as it was after this call; by default at the end"},
        {"driver", 'd', "NAME", .doc = "Take the driver's value from a replay on this driver"},
        {"seconds", OPTION_SECONDS, "N",
         .doc = "Spend about this long on earlier launches; the default is 30"},
        JSON_OPTION,
        {0},
    };
    static const struct argp argp = {
        options, parse_option, "FILE OBJECT[INDEX]",
        .doc = "Name the launch and the invocation that last wrote an element or a pixel, and show "
               "the lines that it ran with their values. It needs no driver.\v"
               "OBJECT is as for `gpusync show`, or an array in a block: 'sums[5]', "
               "'buffer:2[5].x', 'texture:1[3,4]'.\n\n"
               "Exit status: 0 explained; 2 bad usage or an unreadable file; 3 the interpreter "
               "cannot follow the call that wrote it."};
    struct arguments arguments = {.seconds = DEFAULT_SANITIZER_SECONDS};
    parse_arguments(&argp, argc, argv, &arguments);
    if (!arguments.element)
        refuse("name an element too, such as 'buffer:1[5]'; `gpusync show %s` lists the objects",
               arguments.path);

    struct trace *trace = input_open(arguments.path);
    uint64_t last_call = trace_summary(trace)->last_call;
    if (arguments.call > last_call)
        refuse("%s has only %" PRIu64 " calls", arguments.path, last_call);
    arguments.call = arguments.call ? arguments.call : last_call;
    struct report report = report_prepare(trace, check_options((struct checker_options){0}, NULL));
    struct chosen_element element;
    char *error = element_choose(&element, trace, report.facts, arguments.element, arguments.call);
    if (error)
        refuse("%s", error);
    enum status status = arguments.driver
                             ? explain_replay(&arguments, trace, report.facts, &element)
                             : explain(&arguments, trace, report.facts, &element);
    element_free(&element);
    report_release(&report);
    input_tell_limits(trace, arguments.path);
    return input_close(trace, arguments.path, status);
}
