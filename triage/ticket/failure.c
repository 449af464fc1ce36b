/* Makes the smallest public trace that shows the failure. */
#include <errno.h>
#include <unistd.h>

#include "base/temporary.h"
#include "proto/rewrite/rewrite.h"
#include "triage/isolate/narrow.h"
#include "triage/public/public.h"
#include "triage/reduce/references.h"
#include "triage/ticket/steps.h"

enum { MOST_RUNS = 40, INTERPRETER_SECONDS = 10 };

static void open_trace(struct bundle *bundle)
{
    trace_close(bundle->ticket.trace);
    bundle->ticket.trace = trace_try_open(bundle->members[BUNDLE_TRACE].path);
}

static void expect_interpreter(struct bundle *bundle, struct trace *trace)
{
    struct ticket *ticket = &bundle->ticket;
    const struct wrong_value *wrong = ticket->wrong = &ticket->isolation.wrong;
    ticket->value = mismatch_name(&wrong->mismatch, trace, bundle->setup->options.report->facts);
    ticket->tolerance =
        (struct tolerance){.has_ulps = true, .absolute = wrong->expectation.tolerance};
}

/* Runs the very trace that is sent. */
static bool fails_on_suspect(struct bundle *bundle, enum outcome_kind ending, unsigned hang_seconds,
                             unsigned runs)
{
    struct ticket *ticket = &bundle->ticket;
    struct trial_options options = references_common(&bundle->setup->options);
    struct device_choice suspect = bundle->setup->options.suspect;
    options.choices[suspect.driver->family] = suspect;
    options.trace_path = bundle->members[BUNDLE_TRACE].path;
    options.summary = trace_summary(ticket->trace);
    options.output_path = ending == OUTCOME_FINISHED ? bundle->members[BUNDLE_ACTUAL].path : NULL;
    options.limits.work = hang_seconds;
    options.probes.tolerance = ticket->tolerance;
    const struct outcome *outcome = &ticket->actual.outcome;
    bool fails = false;
    while (!fails && runs--) {
        unlink(bundle->members[BUNDLE_ACTUAL].path);
        outcome_free(&ticket->actual.outcome);
        ticket->actual = trial_run(&options);
        fails = outcome->kind == ending &&
                (ending != OUTCOME_FINISHED || outcome->results.differences.count);
    }
    return fails;
}

/* A failure that synchronisation cures needs its other calls. A GPU is not hung again unasked. */
static bool may_isolate(const struct bundle *bundle)
{
    const struct conclusion *verdict = &bundle->ticket.verdict;
    const struct reduce_options *options = &bundle->setup->options;
    return verdict->verdict == VERDICT_DRIVER && verdict->cure.mode == SYNC_NONE &&
           verdict->is_at_launch && trace_summary(options->trace)->path &&
           (verdict->ending == OUTCOME_FINISHED || options->suspect_is_named ||
            runs_on_cpu(options->suspect));
}

static bool isolate(struct bundle *bundle)
{
    struct ticket *ticket = &bundle->ticket;
    struct isolation *isolation = &ticket->isolation;
    bundle->setup->options.output_path = bundle->members[BUNDLE_TRACE].path;
    *isolation = isolate_launch(&(struct isolation_options){&bundle->setup->options,
                                                            ticket->verdict.call.number,
                                                            bundle->keeps_paths, bundle->progress});
    if (!isolation->obstacle)
        open_trace(bundle);
    if (!ticket->trace)
        return false;
    ticket->kind = TICKET_LAUNCH;
    ticket->has_unfollowed_reads = isolation->has_unfollowed_reads;
    if (wrong_value_exists(&isolation->wrong)) {
        expect_interpreter(bundle, ticket->trace);
        fails_on_suspect(bundle, OUTCOME_FINISHED, isolation->hang_seconds, 1);
    }
    return true;
}

/* Returns whether there is a trace. */
static bool make_public(struct bundle *bundle, const char *path, bool keeps_more)
{
    struct ticket *ticket = &bundle->ticket;
    const struct report *report = bundle->setup->options.report;
    const char *output = bundle->members[BUNDLE_TRACE].path;
    struct code_cache code = {.analysis = report->analysis};
    struct public_result result = {.error = EIO};
    struct trace *original = trace_try_open(path);
    if (original && bundle->keeps_paths)
        result.error = trace_rewrite(original, output, *trace_summary(original)->facts, NULL, NULL);
    else if (original)
        result =
            public_write(original, output,
                         &(struct public_options){&code, report->facts, .keeps_more = keeps_more,
                                                  .omits_unused_programs =
                                                      ticket->kind == TICKET_WHOLE && !keeps_more});
    trace_close(original);
    code_cache_free(&code);
    if (result.lost_source)
        ADD_SHORTFALL(
            bundle, "There is no trace, program or page, since %s; --keep-paths sends it as it is.",
            result.lost_source);
    else if (result.error)
        ADD_SHORTFALL(bundle, "There is no trace, program or page: %s.", strerror(result.error));
    if (result.lost_source || result.error)
        unlink(output);
    open_trace(bundle);
    ticket->has_unfollowed_reads = result.has_unfollowed_reads;
    ticket->keeps_more = keeps_more;
    free(result.lost_source);
    return ticket->trace;
}

bool interpreter_rejects_results(const struct bundle *bundle, const char *path)
{
    struct code_cache code = {.analysis = bundle->setup->options.report->analysis};
    struct examination examination =
        examine(path, &(struct examination_options){
                          &code, {.seconds = INTERPRETER_SECONDS}, .compared = RESULT_READBACK});
    ARRAY_FREE(&examination.wrong.expectation.values);
    code_cache_free(&code);
    return examination.wrong.mismatch.result.bytes.wrong;
}

/* With no driver to try the copy on, the interpreter says whether it computes the same. */
static void make_public_unaided(struct bundle *bundle, const char *path)
{
    const char *copy = bundle->members[BUNDLE_TRACE].path;
    if (!make_public(bundle, path, false) || !interpreter_rejects_results(bundle, copy) ||
        interpreter_rejects_results(bundle, path))
        return;
    if (make_public(bundle, path, true) && interpreter_rejects_results(bundle, copy))
        ADD_SHORTFALL(bundle,
                      "Without what is private the calls give other results, so " PROGRAM_FILE
                      " may fail on a right driver; --keep-paths sends them as they are.");
}

static bool narrow(struct bundle *bundle)
{
    struct ticket *ticket = &bundle->ticket;
    struct reduce_options *options = &bundle->setup->options;
    options->output_path = temporary_file_path();
    if (trace_summary(options->trace)->path)
        ticket->isolation.wrong = narrow_to_wrong_readback(options, ticket->verdict.call.number);
    if (!wrong_value_exists(&ticket->isolation.wrong))
        return false;
    ticket->kind = TICKET_READBACK;
    expect_interpreter(bundle, options->trace);
    make_public_unaided(bundle, options->output_path);
    return true;
}

/* Whether the suspect is neither the recorded driver nor named by the user. A reduction on such a
 * driver may leave out just what the failure needs. */
static bool is_other_than_recorded(const struct reduce_options *options)
{
    const struct driver *driver = options->suspect.driver;
    if (!driver || options->suspect_is_named)
        return false;
    const Pb__Driver *recorded =
        trace_recorded_driver(trace_summary(options->trace), driver->family);
    return !recorded || !driver_matches(driver, recorded);
}

/* A reduction's own error may name a path or quote a driver. */
static void reduce_calls(struct bundle *bundle, const char *obstacle)
{
    struct ticket *ticket = &bundle->ticket;
    struct reduce_setup *setup = bundle->setup;
    const struct reduction *reduction = &ticket->reduction;
    setup->options.output_path = temporary_file_path();
    if (!obstacle && !ticket->verdict.driver && is_other_than_recorded(&setup->options))
        obstacle = "the driver that it was recorded on cannot be tried here, or needs --driver";
    if (!obstacle)
        ticket->reduction = reduce_setup_run(setup);
    if (reduction->calls && reduction->error)
        ADD_SHORTFALL(bundle, "The reduction ended early; `gpusync reduce` says why, or goes on.");
    else if (!reduction->calls)
        ADD_SHORTFALL(bundle, "The trace was not reduced, so all of its calls are here: %s.",
                      obstacle ? obstacle : "`gpusync reduce` says why");
    ticket->kind = reduction->calls ? TICKET_CALLS : TICKET_WHOLE;

    const char *path = reduction->calls ? setup->options.output_path : setup->trace_path;
    unsigned runs = reduction->failing_runs < reduction->runs ? MOST_RUNS : 1;
    if (!reduction->calls || !reduction->suspect) {
        make_public_unaided(bundle, path);
        return;
    }
    for (int attempt = 0; attempt < 2; attempt++) {
        if (!make_public(bundle, path, attempt) ||
            fails_on_suspect(bundle, reduction->ending, reduction->hang_seconds, runs))
            return;
    }
    if (make_public(bundle, path, false))
        ADD_SHORTFALL(bundle, "The failure did not show in a last run of " TRACE_FILE "%s.",
                      bundle->keeps_paths ? ""
                                          : "; if it needs the source as it was, use --keep-paths");
    unlink(bundle->members[BUNDLE_ACTUAL].path);
}

void bundle_make_trace(struct bundle *bundle)
{
    const struct conclusion *verdict = &bundle->ticket.verdict;
    const char *obstacle = verdict->verdict > VERDICT_PRECISION
                               ? reduce_choose_drivers(bundle->setup, verdict)
                               : "no failure shows here";
    bool is_absent = obstacle && verdict->verdict == VERDICT_DRIVER;
    if (is_absent ? !narrow(bundle) : obstacle || !may_isolate(bundle) || !isolate(bundle))
        reduce_calls(bundle, obstacle);
}
