#include <errno.h>

#include "base/temporary.h"
#include "triage/verdict/baseline.h"
#include "triage/verdict/examine.h"
#include "triage/verdict/participants.h"
#include "triage/verdict/votes.h"

/* An error-level finding decides the verdict, whatever any driver does. */
static void take_findings(struct triage_state *state)
{
    struct checker *checker = state->options->report->checker;
    struct checker_totals totals = checker_totals(checker);
    char *counts = checker_totals_format(&totals);
    triage_add_row(state, NULL, "check", 1, triage_text(state, "%s", counts));
    free(counts);
    const struct finding *finding;
    for (size_t i = 0; (finding = checker_finding(checker, i)); i++) {
        if (finding->hazard.severity == SEVERITY_ERROR && !state->result.conclusion.message)
            triage_conclude(state, conclusion_of_finding(state, finding));
        else if (finding->hazard.severity != SEVERITY_NOTE)
            TRIAGE_NOTE(state, "%s", finding_describe(state, finding));
    }
}

static bool is_decided(const struct triage_state *state)
{
    return state->result.conclusion.verdict >= VERDICT_DRIVER;
}

/* The run that shows a participant to fail, whichever driver is right; or NULL. */
static const struct run *find_failing_run(struct triage_state *state,
                                          const struct participant *participant)
{
    const struct run *first = &participant->first;
    if (run_crashed_or_hung(first))
        return first;
    if (!run_finished(first))
        return NULL;
    if (participant_is_steady(participant))
        return vote_on(state, participant, first).is_lost_on_data ? first : NULL;
    bool first_is_like_synced =
        !run_finished(&participant->synced) ||
        triage_compare_runs(state, &participant->synced, first).agreement <= AGREEMENT_CLOSE;
    return participant->outlier.path && first_is_like_synced ? &participant->outlier : first;
}

static void examine_failing(struct triage_state *state)
{
    ARRAY_FOREACH (participant, &state->participants) {
        if (!participant->is_suspect || participant->kind == PARTICIPANT_RECORDING ||
            is_decided(state))
            continue;
        const struct run *run = find_failing_run(state, participant);
        if (run)
            triage_conclude(state, examine(state, participant, run));
    }
}

/* Where two differ and neither is outvoted. A reference driver cannot be blamed, so it counts only
 * if it shows something about the program. */
static void examine_disagreement(struct triage_state *state)
{
    ARRAY_FOREACH (participant, &state->participants) {
        if (state->result.conclusion.verdict >= VERDICT_INCONCLUSIVE)
            return;
        if (!participant_is_steady(participant) || participant->kind == PARTICIPANT_RECORDING)
            continue;
        struct vote vote = vote_on(state, participant, &participant->first);
        if (!vote.opponent || !vote.opponent->is_suspect ||
            (participant->is_suspect && vote.opponent > participant))
            continue;
        struct conclusion conclusion = examine(state, participant, &participant->first);
        if (participant->is_suspect || conclusion.verdict == VERDICT_PRECISION ||
            conclusion.suspects_race)
            triage_conclude(state, conclusion);
        else
            TRIAGE_NOTE(state, "%s alone differs; --driver %s looks into that", participant->name,
                        participant->name);
    }
}

static void examine_recording(struct triage_state *state, struct participant *recording)
{
    struct call_mark in_flight = state->flow.in_flight;
    if (in_flight.number) {
        recording->first = (struct run){OUTCOME_HUNG, in_flight.number, call_mark_name(in_flight),
                                        .path = recording->first.path};
    } else {
        ARRAY_FOREACH (participant, &state->participants) {
            if (participant->kind != PARTICIPANT_RECORDING &&
                participant->family == recording->family && run_finished(&participant->first) &&
                participant->first.to_recording.agreement <= AGREEMENT_CLOSE)
                return;
        }
        if (!vote_on(state, recording, &recording->first).opponent)
            return;
    }
    triage_conclude(state, examine(state, recording, &recording->first));
}

static struct conclusion conclude_unreplayable(struct triage_state *state)
{
    for (enum family family = 0; family < FAMILY_COUNT; family++) {
        bool is_missing =
            trace_uses_family(state->summary, family) && !state->options->driver_names.count;
        ARRAY_FOREACH (participant, &state->participants)
            is_missing &= participant->kind != PARTICIPANT_DEVICE || participant->family != family;
        if (is_missing)
            return (struct conclusion){
                VERDICT_INCONCLUSIVE,
                .message = triage_text(state, "No %s driver works here.", family_name(family)),
                .next_step = triage_text(state, "install one, such as %s, which need no GPU",
                                         family_packages(family))};
    }
    return (struct conclusion){
        VERDICT_INCONCLUSIVE, .message = "No driver replayed the trace to its end.",
        .next_step =
            "see the table for why; a trace that holds binaries needs `gpusync run --sources`"};
}

/* With no failure to explain. */
static struct conclusion sum_up(struct triage_state *state)
{
    const struct participant *finished = NULL;
    const struct participant *close = NULL;
    ARRAY_FOREACH (participant, &state->participants) {
        if (participant->kind == PARTICIPANT_RECORDING || !run_finished(&participant->first))
            continue;
        finished = finished ? finished : participant;
        if (!close && participant->first.to_recording.agreement == AGREEMENT_CLOSE)
            close = participant;
    }
    state->result.is_unreplayable = !finished;
    if (!finished)
        return conclude_unreplayable(state);
    if (finished->kind == PARTICIPANT_DEVICE && !finished->first.compared)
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
            triage_text(state, "%s differs from the recording only within the tolerance: %s.",
                        close->name, difference_describe(state, first)),
        .call = call_mark_named(first->call, first->function, first->site),
    };
}

static void investigate(struct triage_state *state)
{
    state->flow = flow_read(state->options->trace, state->options->report->facts);
    baseline_run(state);
    examine_failing(state);
    examine_disagreement(state);
    ARRAY_FOREACH (participant, &state->participants) {
        if (participant->kind == PARTICIPANT_RECORDING &&
            state->result.conclusion.verdict < VERDICT_INCONCLUSIVE)
            examine_recording(state, participant);
    }
    if (!state->result.conclusion.message)
        triage_conclude(state, sum_up(state));
}

struct triage triage_run(const struct triage_options *options)
{
    struct triage_state state = {options, .summary = trace_summary(options->trace)};
    struct triage *result = &state.result;
    take_findings(&state);
    bool needs_runs = !result->conclusion.message;
    if (!temporary_file_path())
        result->error = triage_text(&state, "cannot make a temporary directory: %s; set TMPDIR",
                                    strerror(errno));
    else if (needs_runs || options->driver_names.count || options->result_paths.count)
        participants_find(&state);
    if (needs_runs && !result->error)
        investigate(&state);
    if (result->conclusion.call.site)
        result->location = triage_text(
            &state, "%s", locator_locate(options->report->locator, result->conclusion.call.site));
    flow_free(&state.flow);
    ARRAY_FREE(&state.participants);
    return *result;
}

void triage_free(struct triage *triage)
{
    ARRAY_FREE(&triage->notes);
    ARRAY_FREE(&triage->evidence);
    arena_clear(&triage->arena);
}
