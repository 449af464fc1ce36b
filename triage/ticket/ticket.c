#include "triage/ticket/ticket.h"

#include <inttypes.h>

#include "proto/rewrite/edit.h"
#include "proto/version.h"
#include "viewer/text/markdown.h"

/* Anything longer is only attached. */
enum { MAX_QUOTED_TEXT = 16 << 10 };

/* `before` and `after` are Markdown, and the rest is prose that may come from the trace. */
__attribute__((format(printf, 4, 5))) static void
put_prose(text_buffer *text, const char *before, const char *after, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    char *prose = memory_vprintf(format, args);
    va_end(args);
    put(text, before);
    put_markdown(text, prose);
    put(text, after);
    free(prose);
}

#define PARAGRAPH(text, ...) put_prose(text, "", "\n\n", __VA_ARGS__)
#define ITEM(text, ...) put_prose(text, "- ", "\n", __VA_ARGS__)
#define ROW(text, ...)                                    \
    put_markdown_row(text, (const char *[]){__VA_ARGS__}, \
                     LENGTH_OF(((const char *[]){__VA_ARGS__})))

static void put_list(text_buffer *text, const char *heading, const string_list *items)
{
    if (!items->count)
        return;
    put_printf(text, "## %s\n\n", heading);
    ARRAY_FOREACH (item, items)
        ITEM(text, "%s", *item);
    put(text, "\n");
}

static enum family family_of_ticket(const struct ticket *ticket)
{
    struct call_mark call = ticket->verdict.call;
    if (call.number && call.function < FUNCTION_COUNT)
        return family_of(functions[call.function].api);
    return trace_uses_family(ticket->recording, FAMILY_CL) ? FAMILY_CL : FAMILY_GL;
}

enum outcome_kind ticket_ending(const struct ticket *ticket)
{
    return ticket->kind == TICKET_LAUNCH  ? ticket->isolation.ending
           : ticket->kind == TICKET_CALLS ? ticket->reduction.ending
                                          : ticket->verdict.ending;
}

char *ticket_symptom(const struct ticket *ticket)
{
    static const char *const verbs[] = {[OUTCOME_FINISHED] = "gives a wrong value",
                                        [OUTCOME_FAILED] = "fails",
                                        [OUTCOME_CRASHED] = "crashes",
                                        [OUTCOME_HUNG] = "hangs"};
    const struct conclusion *verdict = &ticket->verdict;
    const char *verb = verbs[ticket_ending(ticket)];
    const char *subject = verdict->kernel ?: call_mark_name(verdict->call);
    const char *noun = verdict->kernel ? "kernel " : "";
    if (verdict->cure.mode != SYNC_NONE)
        return memory_printf("%s%s %s without a %s after it", noun, subject, verb,
                             sync_mode_name(verdict->cure.mode));
    return memory_printf("%s%s %s", noun, verdict->call.number ? subject : "a valid program", verb);
}

/* The device that fails: as it describes itself here, or else as it was recorded. */
static struct device suspect_of(const struct ticket *ticket)
{
    struct device device = ticket->on_suspect.device;
    const Pb__Driver *recorded = trace_recorded_driver(ticket->recording, family_of_ticket(ticket));
    if (!*device.name && recorded && !*ticket->on_suspect.name)
        device_set_names(&device, recorded);
    return device;
}

static void put_title(text_buffer *text, const struct ticket *ticket)
{
    static const char *const titles[] = {
        [VERDICT_CONSISTENT] = "No failure",
        [VERDICT_PRECISION] = "Results that differ by rounding",
        [VERDICT_INCONCLUSIVE] = "A failure of unknown cause",
        [VERDICT_APPLICATION] = "A fault in the program",
    };
    static const char driver_version[] = ", driver ";
    const struct conclusion *verdict = &ticket->verdict;
    if (verdict->verdict != VERDICT_DRIVER) {
        put_prose(text, "# ", "\n\n", "%s%s%s", titles[verdict->verdict],
                  verdict->call.number ? ", at " : "",
                  verdict->call.number ? call_mark_name(verdict->call) : "");
        return;
    }
    struct device device = suspect_of(ticket);
    const char *version = strstr(device.version, driver_version);
    char *symptom = ticket_symptom(ticket);
    put_prose(text, "# ", "\n\n", "%s %s: %s",
              *device.platform ? device.platform
              : *device.name   ? device.name
                               : verdict->driver,
              version ? version + strlen(driver_version) : device.version, symptom);
    free(symptom);
}

static void put_sizes(text_buffer *text, const char *before, uint32_t dimensions,
                      const uint64_t sizes[3])
{
    for (uint32_t i = 0; i < dimensions; i++)
        put_printf(text, "%s%" PRIu64, i ? " × " : before, sizes[i]);
}

static void put_launch(text_buffer *text, const struct ticket *ticket)
{
    const struct launch *grid = &ticket->isolation.grid;
    const uint32_t *group = grid->group_size;
    bool is_cl = family_of_ticket(ticket) == FAMILY_CL;
    uint32_t dimensions = grid->dimensions;
    while (dimensions > 1 && grid->global_size[dimensions - 1] == 1)
        dimensions--;
    put_sizes(text, "One launch shows it, with a global size of ", dimensions, grid->global_size);
    if (group[0])
        put_sizes(text, " and work-groups of ", dimensions,
                  (uint64_t[]){group[0], group[1], group[2]});
    put(text, ".\n\n");
    struct arena arena = {0};
    trace_seek(ticket->trace, 0);
    for (const struct call *call; (call = trace_next(ticket->trace));) {
        const char *source = call_source(call, &arena);
        struct elements options = call_elements(call, ARG_options);
        if (source && strlen(source) <= MAX_QUOTED_TEXT)
            put_markdown_block(text, is_cl ? "c" : "glsl", source);
        if (options.count)
            PARAGRAPH(text, "It is built with %.*s.", (int)options.count,
                      (const char *)options.data);
    }
    arena_clear(&arena);
}

static void put_triage(text_buffer *text, const struct triage *triage)
{
    const struct conclusion *conclusion = &triage->conclusion;
    PARAGRAPH(text, "%s", conclusion->message);
    if (conclusion->location)
        PARAGRAPH(text, "The program makes that call at %s.", conclusion->location);
    if (conclusion->details)
        put_markdown_block(text, "", conclusion->details);
    for (size_t i = 1; i < triage->faults.count; i++)
        PARAGRAPH(text, "Also: %s", triage->faults.items[i].message);
}

static void put_verdict(text_buffer *text, const struct ticket *ticket)
{
    const struct conclusion *verdict = &ticket->verdict;
    put_printf(text, "## What happens\n\n**Verdict: %s.** ", verdict_name(verdict->verdict));
    if (ticket->triage.conclusion.message) {
        put_triage(text, &ticket->triage);
    } else if (verdict->verdict == VERDICT_DRIVER) {
        char *symptom = ticket_symptom(ticket);
        PARAGRAPH(text, "On %s, %s.",
                  *suspect_of(ticket).name ? suspect_of(ticket).name : verdict->driver, symptom);
        free(symptom);
    } else {
        PARAGRAPH(text, "%s%s", verdict->rule ? "The program breaks the rule " : "",
                  verdict->rule ? verdict->rule : "");
    }
    if (ticket->kind == TICKET_LAUNCH && ticket->trace)
        put_launch(text, ticket);
    else if (ticket->isolation.obstacle)
        PARAGRAPH(text, "The launch was tried alone, but %s.", ticket->isolation.obstacle);
}

static void put_difference(text_buffer *text, const struct ticket *ticket)
{
    const struct difference *difference = ticket->actual.outcome.results.differences.items;
    const char *reference = ticket->reduction.reference;
    text_buffer values[2] = {0};
    for (size_t i = 0; i < LENGTH_OF(values); i++) {
        put_number(&values[i], scalar_type(difference->scalar),
                   i ? difference->actual : difference->expected);
        ARRAY_PUSH(&values[i], '\0');
    }
    PARAGRAPH(text,
              "Call %" PRIu64 " %s reads back %s, and %" PRIu64 " of %" PRIu64
              " elements differ from what %s gives. The first is:",
              difference->call, difference->function, difference->object, difference->differing,
              difference->elements, reference ? reference : "the recording");
    put(text, "| Element | Expected | Actual |\n|---|---|---|\n");
    ROW(text, difference->element, values[0].items, values[1].items);
    put(text, "\n");
    ARRAY_FREE(&values[0]);
    ARRAY_FREE(&values[1]);
}

static void put_wrong_value(text_buffer *text, const struct ticket *ticket)
{
    double bound = ticket->wrong->mismatch.result.bytes.first.bound;
    char *expected = memory_printf(bound > BOUND_NEGLIGIBLE ? "%s within %.2g" : "%s",
                                   ticket->value.expected.text, bound);
    put(text, "| Element | Expected | Actual |\n|---|---|---|\n");
    ROW(text, ticket->value.element, expected, ticket->value.actual.text);
    put(text, "\n");
    free(expected);
    PARAGRAPH(text,
              "The expected value is that of gpusync's interpreter, with all the rounding that the "
              "specification allows.");
}

static void put_outcome(text_buffer *text, const struct ticket *ticket)
{
    const struct reduction *reduction = &ticket->reduction;
    bool differs = ticket->actual.outcome.results.differences.count;
    if (!ticket->wrong && !differs && ticket->verdict.ending == OUTCOME_FINISHED)
        return;
    put(text, "## Expected and actual\n\n");
    if (ticket->wrong) {
        put_wrong_value(text, ticket);
    } else if (differs) {
        put_difference(text, ticket);
    } else {
        char *symptom = ticket_symptom(ticket);
        PARAGRAPH(text, "The program should run to its end, but %s.", symptom);
        free(symptom);
    }
    if (reduction->failing_runs < reduction->runs)
        PARAGRAPH(text, "It showed in %u of %u runs.", reduction->failing_runs, reduction->runs);
}

static void put_validity(text_buffer *text, const struct ticket *ticket)
{
    bool is_of_calls = ticket->triage.conclusion.verdict == VERDICT_DRIVER;
    if (ticket->kind < TICKET_READBACK && !is_of_calls)
        return;
    put(text, "## Why the program is valid\n\n");
    ITEM(text,
         "The checker finds no missing barrier, event or wait, and no other misuse of the API%s.",
         ticket->kind == TICKET_LAUNCH ? "" : ", that bears on the failure");
    ITEM(text,
         "The interpreter ran %s, and found no data race, out-of-bounds access, uninitialised "
         "value, "
         "divergent barrier or undefined operation%s.",
         ticket->kind == TICKET_LAUNCH     ? "every invocation of this launch, on these inputs"
         : ticket->kind == TICKET_READBACK ? "all the launches that the result depends on"
                                           : "the launches as the table of runs says",
         is_of_calls ? " that bears on it" : "");
    put(text, "\n");
}

static void put_run(text_buffer *text, const struct repro_run *run)
{
    static const char *const endings[] = {
        [REPRO_NOT_RUN] = "not run", [REPRO_PASSES] = "passes",
        [REPRO_FAILS] = "fails",     [REPRO_CRASHES] = "crashes",
        [REPRO_HANGS] = "times out", [REPRO_CANNOT_SET_UP] = "cannot set up"};
    const struct device *device = &run->device;
    bool is_other = *device->platform && strcasecmp(device->platform, run->name) != 0;
    char *name = memory_printf(is_other ? "%s (%s)" : "%s", run->name, device->platform);
    if (*run->name)
        ROW(text, name, device->name, device->version, endings[run->ending]);
    free(name);
}

static void put_drivers(text_buffer *text, const struct ticket *ticket)
{
    const Pb__Facts *facts = ticket->recording->facts;
    put(text, "## Drivers\n\n");
    if (*ticket->on_suspect.name || ticket->on_others.count) {
        put(text, "| Driver | Device | Version | " PROGRAM_FILE " |\n|---|---|---|---|\n");
        put_run(text, &ticket->on_suspect);
        ARRAY_FOREACH (run, &ticket->on_others)
            put_run(text, run);
        put(text, "\n");
    }
    for (size_t i = 0; i < facts->n_drivers; i++)
        ITEM(text, "The original program was recorded on %s, %s", facts->drivers[i]->device,
             facts->drivers[i]->version);
    if (ticket->process)
        ITEM(text, "under %s", ticket->process->kernel);
    for (size_t i = 0; ticket->process && i < ticket->process->n_environment; i++)
        ITEM(text, "with %s", ticket->process->environment[i]);
    put(text, "\n");
}

static void put_experiments(text_buffer *text, const struct ticket *ticket)
{
    if (!ticket->triage.evidence.count)
        return;
    put(text, "## Runs\n\n");
    if (ticket->reduction.reference)
        PARAGRAPH(text,
                  "The recording in this table is " TRACE_FILE ", which holds the results of %s.",
                  ticket->reduction.reference);
    put(text, "| Driver | Experiment | Runs | Result |\n|---|---|---|---|\n");
    ARRAY_FOREACH (row, &ticket->triage.evidence) {
        char *runs = memory_printf("%u", row->runs);
        ROW(text, row->driver, row->experiment, runs, row->result);
        free(runs);
    }
    put(text, "\n");
}

static void put_workaround(text_buffer *text, const struct ticket *ticket)
{
    const char *workaround = ticket->kind >= TICKET_READBACK ? ticket->verdict.workaround
                                                             : ticket->triage.conclusion.workaround;
    if (!workaround)
        return;
    put(text, "## Workaround\n\n");
    PARAGRAPH(text, "%s", workaround);
}

static void put_program_steps(text_buffer *text, const struct ticket *ticket)
{
    const char *wrong = ticket->expects_right
                            ? "exits 1 if a result is wrong"
                            : "exits 1 if a result is not the recorded one, right or wrong";
    PARAGRAPH(text,
              "The attached " PROGRAM_FILE " needs %s. It %s. Its arguments choose the device.",
              ticket->has_data ? DATA_FILE " in the same directory, and nothing of gpusync"
                               : "nothing of gpusync",
              ticket->compares ? wrong : "makes the calls, and has no result to compare");
    string_list words = repro_build_command(PROGRAM_FILE, trace_summary(ticket->trace));
    text_buffer command = {0};
    ARRAY_FOREACH (word, &words)
        put_printf(&command, "%s ", *word);
    put_bytes(&command, "&& ./repro", sizeof "&& ./repro");
    put_markdown_block(text, "sh", command.items);
    ARRAY_FREE(&command);
    string_list_free(&words);
}

static void put_test_steps(text_buffer *text, const struct ticket *ticket)
{
    if (ticket->test_obstacle)
        PARAGRAPH(text, "There is no piglit test, since %s.", ticket->test_obstacle);
    if (!ticket->test_file)
        return;
    PARAGRAPH(text, "%s is the same launch as a piglit test:", ticket->test_file);
    const Pb__Driver *gl = trace_recorded_driver(ticket->recording, FAMILY_GL);
    put_markdown_block(text, "sh",
                       family_of_ticket(ticket) == FAMILY_CL ? "bin/cl-program-tester " CL_TEST_FILE
                       : gl && strstr(gl->api, " ES")
                           ? "bin/shader_runner_gles3 " GL_TEST_FILE " -auto -fbo"
                           : "bin/shader_runner " GL_TEST_FILE " -auto -fbo");
}

static void put_steps(text_buffer *text, const struct ticket *ticket)
{
    if (!ticket->trace)
        return;
    put(text, "## How to reproduce\n\n");
    if (ticket->program)
        put_program_steps(text, ticket);
    put_test_steps(text, ticket);
    PARAGRAPH(
        text, "%s holds %" PRIu64 " calls, where the recording had %" PRIu64 "%s. With gpusync %s:",
        TRACE_FILE, trace_summary(ticket->trace)->calls, ticket->recording->calls,
        ticket->has_page ? ", and " PAGE_FILE " shows them in a browser" : "", GPUSYNC_VERSION);
    bool replays = ticket->reduction.suspect && ticket->kind == TICKET_CALLS;
    put_markdown_block(text, "sh",
                       replays ? "gpusync replay " TRACE_FILE " --driver NAME"
                               : "gpusync triage " TRACE_FILE);
    if (ticket->program && strlen(ticket->program) <= MAX_QUOTED_TEXT) {
        put(text, "<details><summary>" PROGRAM_FILE "</summary>\n\n");
        put_markdown_block(text, "c", ticket->program);
        put(text, "</details>\n\n");
    }
}

void put_ticket(text_buffer *text, const struct ticket *ticket)
{
    put_title(text, ticket);
    put_list(text, "What could not be done", &ticket->shortfalls);
    put_verdict(text, ticket);
    put_outcome(text, ticket);
    put_validity(text, ticket);
    put_drivers(text, ticket);
    put_experiments(text, ticket);
    put_workaround(text, ticket);
    put_steps(text, ticket);
    string_list disclosures = ticket_disclosures(ticket);
    put_list(text, "What the bundle discloses", &disclosures);
    string_list_free(&disclosures);
}
