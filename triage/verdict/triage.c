#include <errno.h>

#include "base/temporary.h"
#include "triage/verdict/examine.h"
#include "triage/verdict/sources.h"
#include "triage/verdict/survey.h"
#include "triage/verdict/votes.h"

/* An error settles the matter, whatever any driver makes of it. */
static void take_findings(struct inquiry *inquiry)
{
    struct checker *checker = inquiry->options->report->checker;
    struct checker_totals totals = checker_totals(checker);
    char *counts = checker_totals_format(&totals);
    inquiry_add_row(inquiry, NULL, "check", 1, inquiry_text(inquiry, "%s", counts));
    free(counts);
    const struct finding *finding;
    for (size_t i = 0; (finding = checker_finding(checker, i)); i++) {
        if (finding->hazard.severity == SEVERITY_ERROR && !inquiry->result.conclusion.message)
            inquiry_conclude(inquiry, conclusion_of_finding(inquiry, finding));
        else if (finding->hazard.severity != SEVERITY_NOTE)
            INQUIRY_NOTE(inquiry, "%s", finding_describe(inquiry, finding));
    }
}

static bool is_decided(const struct inquiry *inquiry)
{
    return inquiry->result.conclusion.verdict >= VERDICT_DRIVER;
}

/* The run that shows a source to be in trouble, whoever may be right; or NULL. */
static const struct run *find_trouble(struct inquiry *inquiry, const struct source *source)
{
    const struct run *first = &source->first;
    if (run_broke(first))
        return first;
    if (!run_finished(first))
        return NULL;
    if (source_is_steady(source))
        return vote_on(inquiry, source, first).is_lost_on_data ? first : NULL;
    bool first_is_settled =
        !run_finished(&source->settled) ||
        inquiry_contrast(inquiry, &source->settled, first).likeness <= LIKENESS_CLOSE;
    return source->odd.path && first_is_settled ? &source->odd : first;
}

static void examine_troubled(struct inquiry *inquiry)
{
    ARRAY_FOREACH (source, &inquiry->sources) {
        if (!source->is_suspect || source->kind == SOURCE_RECORDING || is_decided(inquiry))
            continue;
        const struct run *run = find_trouble(inquiry, source);
        if (run)
            inquiry_conclude(inquiry, examine(inquiry, source, run));
    }
}

/* Where two differ and neither is outvoted. A mere witness cannot be blamed, so it counts only if
 * it shows something about the program. */
static void examine_disagreement(struct inquiry *inquiry)
{
    ARRAY_FOREACH (source, &inquiry->sources) {
        if (inquiry->result.conclusion.verdict >= VERDICT_INCONCLUSIVE)
            return;
        if (!source_is_steady(source) || source->kind == SOURCE_RECORDING)
            continue;
        struct vote vote = vote_on(inquiry, source, &source->first);
        if (!vote.opponent || !vote.opponent->is_suspect ||
            (source->is_suspect && vote.opponent > source))
            continue;
        struct conclusion conclusion = examine(inquiry, source, &source->first);
        if (source->is_suspect || conclusion.verdict == VERDICT_PRECISION ||
            conclusion.suspects_race)
            inquiry_conclude(inquiry, conclusion);
        else
            INQUIRY_NOTE(inquiry, "%s alone differs; --driver %s looks into that", source->name,
                         source->name);
    }
}

static void examine_recording(struct inquiry *inquiry, struct source *recording)
{
    struct call_mark in_flight = inquiry->flow.in_flight;
    if (in_flight.number) {
        recording->first = (struct run){OUTCOME_HUNG, in_flight.number, call_mark_name(in_flight),
                                        .path = recording->first.path};
    } else {
        ARRAY_FOREACH (source, &inquiry->sources) {
            if (source->kind != SOURCE_RECORDING && source->family == recording->family &&
                run_finished(&source->first) &&
                source->first.to_recording.likeness <= LIKENESS_CLOSE)
                return;
        }
        if (!vote_on(inquiry, recording, &recording->first).opponent)
            return;
    }
    inquiry_conclude(inquiry, examine(inquiry, recording, &recording->first));
}

static struct conclusion conclude_unreplayable(struct inquiry *inquiry)
{
    for (enum family family = 0; family < FAMILY_COUNT; family++) {
        bool is_missing =
            trace_uses_family(inquiry->summary, family) && !inquiry->options->driver_names.count;
        ARRAY_FOREACH (source, &inquiry->sources)
            is_missing &= source->kind != SOURCE_DEVICE || source->family != family;
        if (is_missing)
            return (struct conclusion){
                VERDICT_INCONCLUSIVE,
                .message = inquiry_text(inquiry, "No %s driver works here.", family_name(family)),
                .next_step = inquiry_text(inquiry, "install one, such as %s, which need no GPU",
                                          family_packages(family))};
    }
    return (struct conclusion){
        VERDICT_INCONCLUSIVE, .message = "No driver replayed the trace to its end.",
        .next_step =
            "see the table for why; a trace that holds binaries needs `gpusync run --sources`"};
}

/* With no failure to explain. */
static struct conclusion sum_up(struct inquiry *inquiry)
{
    const struct source *finished = NULL;
    const struct source *close = NULL;
    ARRAY_FOREACH (source, &inquiry->sources) {
        if (source->kind == SOURCE_RECORDING || !run_finished(&source->first))
            continue;
        finished = finished ? finished : source;
        if (!close && source->first.to_recording.likeness == LIKENESS_CLOSE)
            close = source;
    }
    inquiry->result.is_unreplayable = !finished;
    if (!finished)
        return conclude_unreplayable(inquiry);
    if (finished->kind == SOURCE_DEVICE && !finished->first.compared)
        return (struct conclusion){
            VERDICT_INCONCLUSIVE,
            .message = "The program reads nothing back, so there are no results to compare.",
            .next_step = "make it read the result that looks wrong, and record again"};
    if (!close)
        return (struct conclusion){
            VERDICT_CONSISTENT,
            .message = "No fault was found: the replays give what the program saw."};
    const struct difference *first = &close->first.to_recording.first;
    return (struct conclusion){
        VERDICT_PRECISION,
        .message =
            inquiry_text(inquiry, "%s differs from the recording only within the tolerance: %s.",
                         close->name, difference_describe(inquiry, first)),
        .call = call_mark_named(first->call, first->function, first->site),
    };
}

static void investigate(struct inquiry *inquiry)
{
    inquiry->flow = flow_read(inquiry->options->trace, inquiry->options->report->checker);
    survey(inquiry);
    examine_troubled(inquiry);
    examine_disagreement(inquiry);
    ARRAY_FOREACH (source, &inquiry->sources) {
        if (source->kind == SOURCE_RECORDING &&
            inquiry->result.conclusion.verdict < VERDICT_INCONCLUSIVE)
            examine_recording(inquiry, source);
    }
    if (!inquiry->result.conclusion.message)
        inquiry_conclude(inquiry, sum_up(inquiry));
}

struct triage triage_run(const struct triage_options *options)
{
    struct inquiry inquiry = {options, .summary = trace_summary(options->trace)};
    struct triage *result = &inquiry.result;
    take_findings(&inquiry);
    bool needs_runs = !result->conclusion.message;
    if (!temporary_file_path())
        result->error = inquiry_text(&inquiry, "cannot make a temporary folder: %s; set TMPDIR",
                                     strerror(errno));
    else if (needs_runs || options->driver_names.count || options->result_paths.count)
        sources_find(&inquiry);
    if (needs_runs && !result->error)
        investigate(&inquiry);
    if (result->conclusion.call.site)
        result->location = inquiry_text(
            &inquiry, "%s", locator_locate(options->report->locator, result->conclusion.call.site));
    flow_free(&inquiry.flow);
    ARRAY_FREE(&inquiry.sources);
    return *result;
}

void triage_free(struct triage *triage)
{
    ARRAY_FREE(&triage->notes);
    ARRAY_FREE(&triage->evidence);
    arena_clear(&triage->arena);
}
