/* The ticket's C program, and the runs that check it. */
#include <sys/param.h>

#include "base/temporary.h"
#include "triage/export/export.h"
#include "triage/reduce/references.h"
#include "triage/ticket/steps.h"

enum { MOST_RUNS = 40, USUAL_SECONDS = 60, START_SECONDS = 6 };

static char *read_text(const char *path)
{
    char *text = NULL;
    size_t capacity = 0;
    FILE *file = fopen(path, "re");
    bool has_text = file && getdelim(&text, &capacity, '\0', file) > 0;
    if (file)
        fclose(file);
    if (has_text)
        return text;
    free(text);
    return NULL;
}

/* A whole recording holds the failing driver's results. Returns a reference's instead, or NULL. */
static struct trace *replay_on_reference(struct bundle *bundle)
{
    const struct reduce_options *options = &bundle->setup->options;
    struct references references = {options, .common = references_common(options)};
    struct trace *results = NULL;
    for (struct trial_options run; !results && references_next(&references, &run);) {
        run.trace_path = bundle->members[BUNDLE_TRACE].path;
        run.summary = trace_summary(bundle->ticket.trace);
        run.output_path = temporary_file_path();
        struct trial trial = trial_run(&run);
        if (trial.missing == FAMILY_COUNT && trial.outcome.kind == OUTCOME_FINISHED)
            results = trace_try_open(run.output_path);
        outcome_free(&trial.outcome);
    }
    return results;
}

static void export(struct bundle *bundle)
{
    static const enum type floats[] = {[sizeof(float)] = TYPE_F32, [sizeof(double)] = TYPE_F64};
    struct ticket *ticket = &bundle->ticket;
    struct export_options options = {
        bundle->members[BUNDLE_PROGRAM].path,
        bundle->members[BUNDLE_TRACE].path,
        .tolerance = ticket->tolerance,
        .result_type = ticket->wrong ? floats[ticket->wrong->expectation.float_size] : TYPE_VOID,
        .with_command_line = bundle->keeps_paths,
        .names_no_driver = ticket->kind != TICKET_WHOLE};
    enum verdict verdict = ticket->verdict.verdict;
    if (ticket->kind == TICKET_WHOLE &&
        (verdict == VERDICT_DRIVER || verdict == VERDICT_INCONCLUSIVE))
        options.expected = replay_on_reference(bundle);
    ticket->expects_right = options.expected || ticket->reduction.reference || ticket->wrong;
    struct export_result result = export_program(ticket->trace, &options);
    ticket->compares = result.checks > 0;
    ticket->has_data = result.data_path != NULL;
    if (result.error)
        ADD_SHORTFALL(bundle, "There is no C program; `gpusync export " TRACE_FILE "` says why.");
    else
        ticket->program = read_text(options.path);
    if (ticket->program && ticket->expects_right && verdict == VERDICT_DRIVER &&
        interpreter_rejects_results(bundle, trace_summary(options.expected ?: ticket->trace)->path))
        ADD_SHORTFALL(bundle,
                      "The interpreter does not allow the values that " PROGRAM_FILE " expects.");
    for (size_t i = 0; i < CAVEAT_COUNT; i++) {
        if (result.caveats[i])
            ADD_SHORTFALL(bundle, PROGRAM_FILE " is not exact: %s.", export_caveats[i]);
    }
    trace_close(options.expected);
    export_result_free(&result);
}

static unsigned seconds_for_a_run(const struct ticket *ticket)
{
    unsigned hang = MAX(ticket->isolation.hang_seconds, ticket->reduction.hang_seconds);
    return hang ? START_SECONDS + hang : USUAL_SECONDS;
}

/* Only where a replay has run the same calls. */
static void run_on_suspect(struct bundle *bundle, bool is_built)
{
    static const enum repro_ending wanted[] = {[OUTCOME_FINISHED] = REPRO_FAILS,
                                               [OUTCOME_FAILED] = REPRO_CANNOT_SET_UP,
                                               [OUTCOME_CRASHED] = REPRO_CRASHES,
                                               [OUTCOME_HUNG] = REPRO_HANGS};
    struct ticket *ticket = &bundle->ticket;
    const struct reduce_options *options = &bundle->setup->options;
    const struct reduction *reduction = &ticket->reduction;
    unsigned runs = !is_built || ticket->kind == TICKET_WHOLE   ? 0
                    : reduction->failing_runs < reduction->runs ? MOST_RUNS
                                                                : 1;
    if (options->suspect.driver) {
        struct trial_options drivers = references_common(options);
        drivers.choices[options->suspect.driver->family] = options->suspect;
        ticket->on_suspect =
            repro_run(bundle->members[BUNDLE_PROGRAM].path, &drivers,
                      options->suspect.driver->family, runs, seconds_for_a_run(ticket));
    }
    if (!is_built || ticket->on_suspect.ending == wanted[ticket_ending(ticket)])
        return;
    ADD_SHORTFALL(bundle, PROGRAM_FILE " was not seen to fail in that way on the driver%s.",
                  options->suspect.driver
                      ? ""
                      : ", which is not on this machine; run `gpusync report` where it is");
}

static bool passes_on(struct bundle *bundle, const struct trial_options *drivers,
                      enum family family)
{
    struct ticket *ticket = &bundle->ticket;
    struct repro_run run = repro_run(bundle->members[BUNDLE_PROGRAM].path, drivers, family, 1,
                                     seconds_for_a_run(ticket));
    ARRAY_PUSH(&ticket->on_others, run);
    return run.ending == REPRO_PASSES;
}

static void run_on_others(struct bundle *bundle)
{
    const struct reduce_options *options = &bundle->setup->options;
    struct references references = {options, .common = references_common(options)};
    struct device_choice known = bundle->ticket.isolation.reference;
    struct trial_options drivers = references.common;
    if (known.driver) {
        drivers.choices[known.driver->family] = known;
        if (passes_on(bundle, &drivers, known.driver->family))
            return;
    }
    while (references_next(&references, &drivers)) {
        if (drivers.choices[references.family].driver != known.driver &&
            passes_on(bundle, &drivers, references.family))
            return;
    }
    ADD_SHORTFALL(bundle, PROGRAM_FILE " was not seen to pass on any other driver.");
}

void bundle_make_program(struct bundle *bundle)
{
    struct ticket *ticket = &bundle->ticket;
    if (ticket->trace)
        export(bundle);
    if (ticket->verdict.verdict != VERDICT_DRIVER)
        return;
    bool is_built = ticket->program &&
                    repro_build(bundle->members[BUNDLE_PROGRAM].path, trace_summary(ticket->trace));
    if (ticket->program && !is_built)
        ADD_SHORTFALL(bundle,
                      PROGRAM_FILE " was not checked, since it does not build here: that takes cc, "
                                   "and the headers of libepoxy or OpenCL.");
    run_on_suspect(bundle, is_built);
    if (is_built)
        run_on_others(bundle);
}
