#include "triage/ticket/ticket.h"

#include <inttypes.h>

#include "proto/version.h"
#include "viewer/text/markdown.h"
#include "viewer/text/summary.h"

/* A longer program is only attached. */
enum { MAX_QUOTED_PROGRAM = 16 << 10 };

struct writer {
    text_buffer *text;
    const struct ticket *ticket;
};

static const char *redacted(struct writer writer, const char *words)
{
    struct redactor *redactor = writer.ticket->redactor;
    return redactor && words ? redact_text(redactor, words) : words;
}

/* `before` and `after` are Markdown, and the rest is prose that may come from the trace. */
__attribute__((format(printf, 4, 5))) static void
put_prose(struct writer writer, const char *before, const char *after, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    char *prose = memory_vprintf(format, args);
    va_end(args);
    put(writer.text, before);
    put_markdown(writer.text, redacted(writer, prose));
    put(writer.text, after);
    free(prose);
}

#define PARAGRAPH(writer, ...) put_prose(writer, "", "\n\n", __VA_ARGS__)
#define ITEM(writer, ...) put_prose(writer, "- ", "\n", __VA_ARGS__)

static void put_row(struct writer writer, const char *a, const char *b, const char *c,
                    const char *d)
{
    const char *cells[] = {redacted(writer, a), redacted(writer, b), redacted(writer, c),
                           redacted(writer, d)};
    put_markdown_row(writer.text, cells, LENGTH_OF(cells));
}

static void put_verdict(struct writer writer)
{
    static const char *const titles[] = {
        [VERDICT_CONSISTENT] = "No failure",
        [VERDICT_PRECISION] = "Results that differ by rounding",
        [VERDICT_INCONCLUSIVE] = "A failure of unknown cause",
        [VERDICT_DRIVER] = "A valid program goes wrong",
        [VERDICT_APPLICATION] = "A fault in the program",
    };
    const struct triage *triage = &writer.ticket->triage;
    const struct conclusion *conclusion = &triage->conclusion;
    put_prose(writer, "# ", "", "%s", titles[conclusion->verdict]);
    if (conclusion->driver)
        put_prose(writer, " on ", "", "%s", conclusion->driver);
    if (conclusion->call.number)
        put_prose(writer, ", at ", "", "%s", call_mark_name(conclusion->call));
    put(writer.text, "\n\n");
    put_format(writer.text, "**Verdict: %s.** ", verdict_name(conclusion->verdict));
    PARAGRAPH(writer, "%s", conclusion->message);
    if (conclusion->location)
        PARAGRAPH(writer, "The program makes that call at %s.", conclusion->location);
    if (conclusion->details)
        put_markdown_block(writer.text, "", redacted(writer, conclusion->details));
    for (size_t i = 1; i < triage->faults.count; i++)
        PARAGRAPH(writer, "Also: %s", triage->faults.items[i].message);
    ARRAY_FOREACH (note, &triage->notes)
        PARAGRAPH(writer, "Also: %s", *note);
    if (writer.ticket->is_about_recording)
        PARAGRAPH(writer,
                  "Call numbers in the verdict, the runs and the workaround are those of the "
                  "whole recording, not of " TRACE_FILE ".");
}

static void put_difference(struct writer writer, const struct difference *difference)
{
    text_buffer values[2] = {0};
    for (size_t i = 0; i < LENGTH_OF(values); i++) {
        put_number(&values[i], scalar_type(difference->scalar),
                   i ? difference->actual : difference->expected);
        ARRAY_PUSH(&values[i], '\0');
    }
    const char *reference = writer.ticket->reduction.reference;
    PARAGRAPH(writer,
              "Call %" PRIu64 " %s reads back %s, and %" PRIu64 " of %" PRIu64
              " elements differ from what %s gives. The first is:",
              difference->call, difference->function, difference->object, difference->differing,
              difference->elements, reference ? reference : "the recording");
    char *offset = memory_printf("%" PRIu64, difference->offset);
    put(writer.text, "| Element | At byte | Expected | Actual |\n|---|---|---|---|\n");
    put_row(writer, difference->element, offset, values[0].items, values[1].items);
    put(writer.text, "\n");
    free(offset);
    ARRAY_FREE(&values[0]);
    ARRAY_FREE(&values[1]);
}

static void put_outcome(struct writer writer)
{
    const struct reduction *reduction = &writer.ticket->reduction;
    if (!reduction->calls)
        return;
    put(writer.text, "## Expected and actual\n\n");
    if (reduction->difference.call)
        put_difference(writer, &reduction->difference);
    else if (reduction->suspect)
        PARAGRAPH(writer, "The trace should run to its end, but %s.", reduction->failure);
    else
        PARAGRAPH(writer, "The trace should pass `gpusync check`, but %s.", reduction->failure);
    if (reduction->failing_runs < reduction->runs)
        PARAGRAPH(writer, "It showed in %u of %u runs.", reduction->failing_runs, reduction->runs);
}

static void put_recorded_drivers(struct writer writer, const char *role, const Pb__Facts *facts)
{
    for (size_t i = 0; i < facts->n_drivers; i++) {
        const Pb__Driver *driver = facts->drivers[i];
        put_row(writer, role, *driver->platform ? driver->platform : driver->vendor, driver->device,
                driver->version);
    }
}

static void put_drivers(struct writer writer)
{
    const struct ticket *ticket = writer.ticket;
    put(writer.text, "## Drivers\n\n| Role | Driver | Device | Version |\n|---|---|---|---|\n");
    ARRAY_FOREACH (device, &ticket->actual.outcome.devices)
        put_row(writer, ticket->triage.conclusion.driver ? "fails" : "replayed",
                ticket->reduction.suspect, device->name, device->version);
    if (ticket->reduction.reference && ticket->trace)
        put_recorded_drivers(writer, "reference", trace_summary(ticket->trace)->facts);
    put_recorded_drivers(writer, "recorded", ticket->recording->facts);
    put(writer.text, "\n");
    const Pb__Process *process = ticket->recording->facts->process;
    if (!process)
        return;
    ITEM(writer, "Recorded under %s", process->kernel);
    for (size_t i = 0; i < process->n_environment; i++)
        ITEM(writer, "with %s", process->environment[i]);
    put(writer.text, "\n");
}

static void put_runs(struct writer writer)
{
    const struct triage *triage = &writer.ticket->triage;
    put(writer.text, "## Runs\n\n| Driver | Experiment | Runs | Result |\n|---|---|---|---|\n");
    ARRAY_FOREACH (row, &triage->evidence) {
        char *runs = memory_printf("%u", row->runs);
        put_row(writer, row->driver, row->experiment, runs, row->result);
        free(runs);
    }
    put(writer.text, "\n## Workaround\n\n");
    const char *workaround = triage->conclusion.workaround;
    PARAGRAPH(writer, "%s", workaround ? workaround : "None is known.");
}

static void put_steps(struct writer writer)
{
    const struct ticket *ticket = writer.ticket;
    if (!ticket->trace)
        return;
    const struct trace_summary *summary = trace_summary(ticket->trace);
    put(writer.text, "## How to reproduce\n\n");
    if (ticket->program) {
        char *build = memory_printf("cc " PROGRAM_FILE " -o repro%s%s && ./repro",
                                    trace_uses_family(summary, FAMILY_GL) ? " -lepoxy" : "",
                                    trace_uses_family(summary, FAMILY_CL) ? " -lOpenCL" : "");
        const char *wrong = ticket->expects_right
                                ? "exits 1 if a result is not the reference's"
                                : "exits 1 if a result is not the recorded one, right or wrong";
        PARAGRAPH(writer, "The attached " PROGRAM_FILE " needs nothing of gpusync. It %s.",
                  ticket->compares ? wrong : "makes the calls, and has no result to compare");
        put_markdown_block(writer.text, "sh", build);
        free(build);
    }
    PARAGRAPH(writer, "%s holds %" PRIu64 " of the %" PRIu64 " recorded calls%s. With gpusync %s:",
              TRACE_FILE, summary->calls, ticket->recording->calls,
              ticket->has_page ? ", and " PAGE_FILE " shows them in a browser" : "",
              GPUSYNC_VERSION);
    put_markdown_block(writer.text, "sh",
                       ticket->reduction.suspect ? "gpusync replay " TRACE_FILE " --driver NAME"
                                                 : "gpusync triage " TRACE_FILE);
    if (ticket->program && strlen(ticket->program) <= MAX_QUOTED_PROGRAM) {
        put(writer.text, "<details><summary>" PROGRAM_FILE "</summary>\n\n");
        put_markdown_block(writer.text, "c", ticket->program);
        put(writer.text, "</details>\n\n");
    }
}

static void put_list(struct writer writer, const char *heading, const string_list *items)
{
    if (!items->count)
        return;
    put_line(writer.text, "## %s", heading);
    put(writer.text, "\n");
    ARRAY_FOREACH (item, items)
        ITEM(writer, "%s", *item);
    put(writer.text, "\n");
}

void put_ticket(text_buffer *text, const struct ticket *ticket)
{
    struct writer writer = {text, ticket};
    put_verdict(writer);
    put_list(writer, "What could not be done", &ticket->shortfalls);
    put_outcome(writer);
    put_drivers(writer);
    put_runs(writer);
    put_steps(writer);
    string_list disclosures = ticket_disclosures(ticket);
    put_list(writer, "What the bundle discloses", &disclosures);
    string_list_free(&disclosures);
}

enum payload_content { HOLDS_SOURCE, HOLDS_BINARY, HOLDS_INPUT, HOLDS_RESULT, HOLDS_NOTHING };

static enum payload_content content_of(const struct call *call, const struct payload *payload)
{
    enum function_id id = call_id(call);
    bool is_binary = id == FN_clCreateProgramWithBinary || id == FN_clCreateProgramWithIL ||
                     id == FN_glProgramBinary || id == FN_glShaderBinary;
    bool is_included = payload->role == PAYLOAD_NOTE && call_has(call, ARG_options);
    if (is_included || payload_is_source(call, payload))
        return HOLDS_SOURCE;
    if (is_binary && payload->size > sizeof(uint64_t) && payload->role != PAYLOAD_NOTE)
        return HOLDS_BINARY;
    if (payload->role < PAYLOAD_UPLOAD)
        return HOLDS_NOTHING;
    return payload->role >= PAYLOAD_READBACK ? HOLDS_RESULT : HOLDS_INPUT;
}

static void disclose_contents(string_list *list, struct trace *trace)
{
    static const char *const descriptions[] = {
        [HOLDS_SOURCE] = "of shader and kernel source, with comments and included files",
        [HOLDS_BINARY] = "of program binaries, unchanged, which may hold names and paths",
        [HOLDS_INPUT] = "of data that the program gave to the driver",
        [HOLDS_RESULT] = "of results",
    };
    uint64_t sizes[HOLDS_NOTHING + 1] = {0};
    trace_seek(trace, 0);
    for (const struct call *call; (call = trace_next(trace));) {
        size_t first = call->phase & CALL_ENTERS ? 0 : call->entry_payload_count;
        for (size_t i = first; i < call->payload_count; i++)
            sizes[content_of(call, &call->payloads[i])] += call->payloads[i].size;
    }
    ARRAY_PUSH(list, memory_printf("%" PRIu64 " calls with their arguments, build options, labels "
                                   "and logs",
                                   trace_summary(trace)->calls));
    for (size_t i = 0; i < HOLDS_NOTHING; i++) {
        if (!sizes[i])
            continue;
        text_buffer line = {0};
        put_file_size(&line, sizes[i]);
        put_format(&line, " %s", descriptions[i]);
        ARRAY_PUSH(&line, '\0');
        ARRAY_PUSH(list, line.items);
    }
}

string_list ticket_disclosures(const struct ticket *ticket)
{
    string_list list = {0};
    if (ticket->trace)
        disclose_contents(&list, ticket->trace);
    string_list_add(&list, "the names of the program, its libraries, source files and functions");
    string_list_add(&list, "the drivers, their settings, the kernel's version and the time");
    if (!ticket->redactor)
        string_list_add(&list, "the command line and absolute paths, with any names in them");
    else if (ticket->redactor->unredacted_name)
        string_list_add(&list, "a name in a shader's code that is also a user's or the host's");
    return list;
}
