#include <errno.h>
#include <sys/param.h>
#include <unistd.h>

#include "base/temporary.h"
#include "check/options.h"
#include "triage/public/facts.h"
#include "triage/public/public.h"
#include "triage/ticket/piglit/piglit.h"
#include "triage/ticket/steps.h"
#include "viewer/json.h"
#include "viewer/page.h"

static char *cannot_write(const char *path, int error)
{
    return memory_printf("cannot write %s: %s; give -o another place", path, strerror(error));
}

/* Once this has succeeded, temporary_file_path() cannot fail. */
static bool name_members(struct bundle *bundle)
{
    static const char *const names[] = {TICKET_FILE, TRACE_FILE,   ACTUAL_FILE,  PROGRAM_FILE,
                                        DATA_FILE,   CL_TEST_FILE, GL_TEST_FILE, PAGE_FILE};
    const char *sibling = temporary_file_path();
    if (!sibling)
        return false;
    int directory_length = (int)(basename(sibling) - sibling);
    for (enum bundle_member member = 0; member < BUNDLE_MEMBER_COUNT; member++) {
        char *path = memory_printf("%.*s%s", directory_length, sibling, names[member]);
        bundle->members[member] = (struct zip_member){names[member], temporary_file_adopt(path)};
    }
    return true;
}

/* Frees the text. Returns 0 or an errno. */
static int write_member(const struct bundle *bundle, enum bundle_member member, text_buffer *text)
{
    FILE *stream = fopen(bundle->members[member].path, "we");
    if (stream)
        fwrite(text->items, 1, text->count, stream);
    int error = !stream || ferror(stream) | fclose(stream) ? errno ?: EIO : 0;
    ARRAY_FREE(text);
    return error;
}

/* A driver that cannot start or go on says why in its own words, with this machine's paths. */
static void cut_reasons(struct triage *triage)
{
    ARRAY_FOREACH (row, &triage->evidence) {
        const char *reason = strstr(row->result, "cannot ");
        if (reason)
            row->result = arena_copy(&triage->arena, row->result,
                                     (size_t)(strchrnul(reason, ':') - row->result));
    }
}

/* A verdict on the trace that is sent quotes only that, and has its call numbers. */
static void triage_again(struct bundle *bundle)
{
    struct ticket *ticket = &bundle->ticket;
    struct triage again = reduce_triage(bundle->setup, ticket->trace,
                                        bundle->members[BUNDLE_TRACE].path, &bundle->report);
    const struct conclusion *before = &ticket->verdict;
    if (!again.error && again.conclusion.verdict == before->verdict &&
        strcmp(again.conclusion.driver ?: "", before->driver ?: "") == 0) {
        cut_reasons(&again);
        ticket->triage = again;
        return;
    }
    ADD_SHORTFALL(bundle, "By itself, " TRACE_FILE " does not get the verdict of the recording.");
    triage_free(&again);
}

static void write_test(struct bundle *bundle)
{
    struct ticket *ticket = &bundle->ticket;
    enum bundle_member member = trace_uses_family(trace_summary(ticket->trace), FAMILY_CL)
                                    ? BUNDLE_CL_TEST
                                    : BUNDLE_GL_TEST;
    text_buffer text = {0};
    char *symptom = ticket_symptom(ticket);
    ticket->test_obstacle = put_piglit_test(
        &text, ticket->trace, bundle->setup->options.report->analysis, ticket->wrong, symptom);
    if (!ticket->test_obstacle && write_member(bundle, member, &text) == 0)
        ticket->test_file = bundle->members[member].name;
    ARRAY_FREE(&text);
    free(symptom);
}

static json_t *verdict_for_page(const struct ticket *ticket)
{
    if (ticket->triage.conclusion.message) {
        json_t *all = triage_json(&ticket->triage);
        json_t *verdict = json_object();
        static const char *const keys[] = {"verdict",     "message",   "call", "function",
                                           "details",     "evidence",  "rule", "shader_line",
                                           "wrong_value", "workaround"};
        for (size_t i = 0; i < LENGTH_OF(keys); i++)
            json_object_set(verdict, keys[i], json_object_get(all, keys[i]));
        json_decref(all);
        return verdict;
    }
    if (ticket->kind < TICKET_READBACK)
        return NULL;
    char *symptom = ticket_symptom(ticket);
    json_t *verdict = json_pack("{s:s, s:o}", "verdict", verdict_name(VERDICT_DRIVER), "message",
                                json_escaped(symptom));
    free(symptom);
    if (ticket->wrong) {
        struct verdict_value value = mismatch_value(&ticket->wrong->mismatch, &ticket->value);
        json_object_set_new(verdict, "wrong_value", verdict_value_json(&value) ?: json_null());
    }
    return verdict;
}

static void write_page(struct bundle *bundle)
{
    struct ticket *ticket = &bundle->ticket;
    struct page_options options = {
        .name = TRACE_FILE,
        .is_public = !ticket->keeps_paths,
        .other = trace_try_open(bundle->members[BUNDLE_ACTUAL].path),
        .tolerance = ticket->tolerance,
        .ticket = &(struct page_ticket){ticket->wrong ? "gpusync's interpreter" : NULL,
                                        ticket->verdict.driver},
        .verdict = verdict_for_page(ticket),
        .last_call = UINT64_MAX,
    };
    options.other_name = options.other ? ACTUAL_FILE : NULL;
    FILE *stream = fopen(bundle->members[BUNDLE_PAGE].path, "we");
    if (stream)
        page_write(stream, ticket->trace, &bundle->report, &options);
    ticket->has_page = stream && !(ferror(stream) | fclose(stream));
    if (!ticket->has_page) {
        ADD_SHORTFALL(bundle, "There is no page: %s.", strerror(errno));
        unlink(bundle->members[BUNDLE_PAGE].path);
    }
    json_decref(options.verdict);
    trace_close(options.other);
}

/* This and the steps that call it return an error, as bundle_write() does. */
static char *write_attachments(struct bundle *bundle)
{
    struct ticket *ticket = &bundle->ticket;
    struct checker_options options = {.lists_repeats = true};
    char *error = checker_options_load(&options, NULL);
    if (error)
        return error;
    bundle->report = report_create(ticket->trace, options);
    if (ticket->kind < TICKET_READBACK)
        triage_again(bundle);
    if (ticket->kind == TICKET_LAUNCH)
        write_test(bundle);
    write_page(bundle);
    report_release(&bundle->report);
    return NULL;
}

static char *write_members(struct bundle *bundle)
{
    if (!name_members(bundle))
        return memory_printf("cannot make a temporary directory: %s; set TMPDIR", strerror(errno));
    struct reduce_setup *setup = bundle->setup;
    struct ticket *ticket = &bundle->ticket;
    struct trace *recording = setup->options.trace;
    if (trace_includes_outer_file(recording, setup->options.report->analysis))
        return memory_printf(
            "a source in the trace includes a file of this machine's, which would get into "
            "the ticket; record the program again here");
    const Pb__Process *process = trace_summary(recording)->facts->process;
    *ticket = (struct ticket){
        trace_summary(recording),
        process && !bundle->keeps_paths ? public_process(process, &bundle->arena) : process,
        .keeps_paths = bundle->keeps_paths, .tolerance = setup->options.tolerance};
    setup->options.deadline = launch_clock() + bundle->seconds;
    setup->triage_seconds = MIN(MAX(bundle->seconds / 2, 1), DEFAULT_TRIAGE_SECONDS);
    bundle->triage = reduce_triage(setup, recording, setup->trace_path, setup->options.report);
    if (bundle->triage.error)
        return memory_printf("%s", bundle->triage.error);
    ticket->verdict = bundle->triage.conclusion;
    bundle_make_trace(bundle);
    bundle_make_program(bundle);
    char *error = ticket->trace ? write_attachments(bundle) : NULL;
    if (error)
        return error;
    text_buffer text = {0};
    put_ticket(&text, ticket);
    int failure = write_member(bundle, BUNDLE_TICKET, &text);
    return failure ? cannot_write(bundle->members[BUNDLE_TICKET].path, failure) : NULL;
}

char *bundle_write(struct bundle *bundle)
{
    /* A place that cannot be written should not come to light after minutes of work. */
    const char *staged = temporary_file_beside(bundle->path);
    int failure = zip_write(staged, NULL, 0);
    if (failure)
        return cannot_write(bundle->path, failure);
    unlink(staged);
    char *error = write_members(bundle);
    if (error)
        return error;
    failure = zip_write(staged, bundle->members, BUNDLE_MEMBER_COUNT);
    if (failure || rename(staged, bundle->path) != 0)
        return cannot_write(bundle->path, failure ? failure : errno);
    return NULL;
}

void bundle_free(struct bundle *bundle)
{
    struct ticket *ticket = &bundle->ticket;
    trace_close(ticket->trace);
    triage_free(&ticket->triage);
    arena_clear(&ticket->reduction.arena);
    isolation_free(&ticket->isolation);
    free(ticket->value.element);
    outcome_free(&ticket->actual.outcome);
    free(ticket->program);
    ARRAY_FREE(&ticket->on_others);
    string_list_free(&ticket->shortfalls);
    triage_free(&bundle->triage);
    arena_clear(&bundle->arena);
}
