#include "triage/verdict/causes.h"

#include "base/hash.h"
#include "model/gaps.h"
#include "replay/steps/lowering.h"
#include "triage/verdict/blame/adaptation.h"

static const char *details_of(struct triage_state *state, const struct finding *finding)
{
    char *details = finding_format_briefly(finding, state->options->report->locator);
    const char *kept = arena_copy(&state->result.arena, details, strlen(details) - 1);
    free(details);
    return kept;
}

struct conclusion conclusion_of_finding(struct triage_state *state, const struct finding *finding)
{
    const struct rule *rule = finding->hazard.rule;
    const char *opening = rule->is_likely_cause
                              ? ""
                              : triage_text(state, "The program is at fault [%s]: ", rule->name);
    struct conclusion conclusion = {
        VERDICT_APPLICATION,
        .rule = rule->name,
        .message =
            triage_text(state, "%s%s%s%s.", opening, finding->summary,
                        finding->fix ? ". To fix it: " : "", finding->fix ? finding->fix : ""),
        .details = details_of(state, finding),
        .call = finding->hazard.call,
        .shader_line = finding->shader_line,
    };
    if (rule->about_layout)
        conclusion.next_step = triage_text(
            state, "`gpusync show %s --call %" PRIu64 "` shows the data by its real layout",
            state->options->trace_path, finding->hazard.call.number);
    return conclusion;
}

static void tell(struct triage_state *state, struct program_finding *known)
{
    const struct finding *finding = known->finding;
    struct locator locator = state->options->report->locator;
    known->is_told = true;
    if (finding->hazard.rule->is_likely_cause) {
        ARRAY_PUSH(&state->result.likely_causes,
                   triage_locate(state, conclusion_of_finding(state, finding)));
    } else if (finding->hazard.severity == SEVERITY_ERROR) {
        triage_conclude(state, conclusion_of_finding(state, finding));
        known->conclusion = state->conclusions.count;
    } else if (finding->hazard.severity == SEVERITY_WARNING) {
        char *message = finding_message(finding, locator);
        TRIAGE_NOTE(state, "%s: warning: %s [%s]",
                    locator_locate(locator, finding->hazard.call.site), message,
                    finding->hazard.rule->name);
        free(message);
    }
}

/* False if it is known already, from another driver's snapshots. */
static bool add_finding(struct triage_state *state, const struct finding *finding,
                        const struct kernel *kernel)
{
    const struct hazard *hazard = &finding->hazard;
    const char *name = finding->shader_name ? finding->shader_name : "";
    uint64_t words[] = {word_from_pointer(hazard->rule), hazard->severity, finding->shader_line,
                        hash_bytes(name, strlen(name), 0).low,
                        kernel ? word_from_pointer(kernel) : word_from_pointer(finding)};
    if (map_put(&state->finding_keys, hash_bytes(words, sizeof words, 0).low, state))
        return false;
    ARRAY_PUSH(&state->findings, (struct program_finding){finding, .kernel = kernel});
    return true;
}

static struct program_finding *newest(struct triage_state *state)
{
    return &state->findings.items[state->findings.count - 1];
}

void findings_take_checker(struct triage_state *state)
{
    struct report report = *state->options->report;
    struct checker_totals totals = checker_totals(report.checker);
    char *counts = checker_totals_format(&totals);
    triage_add_row(state, NULL, "check", 1, triage_text(state, "%s", counts));
    free(counts);
    const struct finding *finding;
    for (size_t i = 0; (finding = checker_finding(report.checker, i)); i++) {
        if (add_finding(state, finding, NULL))
            tell(state, newest(state));
    }
    if (!totals.suppressed)
        return;
    struct checker_options options = *checker_options(report.checker);
    options.suppressions = NULL;
    report.checker = state->unsuppressed = checker_create(&options);
    report_check(&report, state->options->trace);
    for (size_t i = 0; (finding = checker_finding(report.checker, i)); i++)
        add_finding(state, finding, NULL);
}

/* Only a note, if the launch was valid as the program ran it. */
static void tell_in_doubt(struct triage_state *state, const struct participant *device,
                          const struct finding *finding, const char *reason)
{
    struct call_mark call = finding->hazard.call;
    const char *text = triage_text(state, "On %s, %s [%s].", device->name, finding->summary,
                                   finding->hazard.rule->name);
    if (launch_is_valid(judgement_launch(state->recording, call.number)))
        TRIAGE_NOTE(state, "%s %s", text, reason);
    else
        conclude_in_doubt(state, call, text, (struct doubt){reason, RECORD_HERE, finding});
}

void findings_take_launches(struct triage_state *state, const struct participant *device,
                            uint64_t last_call)
{
    const struct judgement *judgement = device ? device->judgement : state->recording;
    const struct finding *finding;
    for (size_t i = 0; (finding = checker_finding(judgement->checker, i)); i++) {
        const struct launch_record *launch =
            judgement_launch(judgement, finding->hazard.call.number);
        if (!launch || launch->call.number > last_call ||
            !add_finding(state, finding, launch->kernel))
            continue;
        const char *doubt = device && finding->hazard.severity == SEVERITY_ERROR
                                ? adaptation_doubt(state, device, launch->call.number)
                                : NULL;
        if (doubt)
            tell_in_doubt(state, device, finding, doubt);
        else
            tell(state, newest(state));
    }
}

static uint64_t site_key(struct call_mark call)
{
    return (uint64_t)call.site << 16 | call.function;
}

bool causes_include(const struct causes *causes, const struct program_finding *known, bool surely)
{
    const struct hazard *hazard = &known->finding->hazard;
    if (map_get(&causes->calls, hazard->call.number) ||
        map_get(&causes->calls, hazard->earlier.number) || hazard->rule->affects_all_calls)
        return true;
    /* Likely causes are looked for in only a few launches of each kernel. */
    if (surely || (known->finding->count == 1 && !hazard->rule->is_likely_cause))
        return false;
    return known->kernel ? map_get(&causes->kernels, (uintptr_t)known->kernel)
                         : map_get(&causes->sites, site_key(hazard->call));
}

static bool is_doubtful(const struct triage_state *state, uint64_t call)
{
    ARRAY_FOREACH (participant, &state->participants) {
        const struct launch_record *launch = judgement_launch(participant->judgement, call);
        if (launch && launch->is_faulty && !participant->judgement->mismatches.count)
            return true;
    }
    return judgement_launch(state->recording, call)->is_faulty;
}

static void add_launch(const struct triage_state *state, struct causes *causes,
                       const struct command *command, const struct launch_record *launch)
{
    const struct kernel_imprecision *own = map_get(&state->imprecisions, (uintptr_t)launch->kernel);
    causes->last_launch = command;
    causes->rivalled_launch = launch->has_rival ? command : causes->rivalled_launch;
    causes->loses_bounds |= launch->loses_bounds;
    map_put(&causes->kernels, (uintptr_t)launch->kernel, (void *)launch->kernel);
    if (!causes->doubtful_launch && is_doubtful(state, command->call.number))
        causes->doubtful_launch = command;
    if (own && (!causes->loosest || own->imprecision.weight > causes->loosest->imprecision.weight))
        causes->loosest = own;
    if (own && own->has_atomic_order)
        causes->atomic_order = own;
}

/* A note about order is a hazard that the specification leaves unclear. */
bool finding_can_explain(const struct hazard *hazard)
{
    return !hazard->rule->advice && (hazard->severity > SEVERITY_NOTE || hazard->rule->repair ||
                                     hazard->rule->excuses_driver);
}

struct causes causes_of(const struct triage_state *state, command_list commands)
{
    struct causes causes = {.commands = commands};
    ARRAY_FOREACH (each, &commands) {
        const struct command *command = *each;
        const struct launch_record *launch =
            judgement_launch(state->recording, command->call.number);
        map_put(&causes.calls, command->call.number, (void *)command);
        map_put(&causes.sites, site_key(command->call), (void *)command);
        causes.families |= 1U << family_of_call(command->call);
        if (launch)
            add_launch(state, &causes, command, launch);
        else if (command->runs_code && !command->is_launch)
            causes.draw = command;
    }
    ARRAY_FOREACH (known, &state->findings) {
        if (!finding_can_explain(&known->finding->hazard) || !causes_include(&causes, known, false))
            continue;
        causes.has_error |= known->conclusion != 0;
        if (!known->conclusion && !causes.warning)
            causes.warning = known->finding;
    }
    return causes;
}

struct causes causes_of_readbacks(const struct triage_state *state)
{
    return causes_of(state, dependencies_slice_of_all(&state->dependencies, state->readbacks.items,
                                                      state->readbacks.count));
}

void causes_free(struct causes *causes)
{
    ARRAY_FREE(&causes->commands);
    map_free(&causes->calls, NULL);
    map_free(&causes->sites, NULL);
    map_free(&causes->kernels, NULL);
}

bool causes_leave_vague(const struct causes *causes, const struct judgement *judgement,
                        uint64_t origin)
{
    uintptr_t vagueness = (uintptr_t)map_get(&judgement->vague, origin);
    return vagueness & VAGUE_WIDE || (vagueness & VAGUE_OPEN && causes->loses_bounds) ||
           (vagueness & VAGUE_LOOSE && !causes->atomic_order);
}

bool causes_leave_any_vague(const struct causes *causes, const struct judgement *judgement)
{
    MAP_FOREACH (entry, &judgement->vague) {
        if (causes_leave_vague(causes, judgement, entry->key))
            return true;
    }
    return false;
}

void causes_mark_errors(struct triage_state *state, const struct causes *causes)
{
    ARRAY_FOREACH (known, &state->findings) {
        if (known->conclusion && causes_include(causes, known, false))
            state->conclusions.items[known->conclusion - 1].reaches_failure = true;
    }
}

static const struct launch_record *find_corrupting_in(const struct judgement *judgement,
                                                      uint64_t call)
{
    MAP_FOREACH (entry, &judgement->launches) {
        const struct launch_record *launch = entry->value;
        if (launch->may_corrupt && launch->call.number <= call)
            return launch;
    }
    return NULL;
}

const struct launch_record *find_corrupting_launch(const struct triage_state *state, uint64_t call)
{
    const struct launch_record *found = find_corrupting_in(state->recording, call);
    ARRAY_FOREACH (participant, &state->participants)
        found = found ? found : find_corrupting_in(participant->judgement, call);
    return found;
}

static bool has_gap_by(const struct triage_state *state, uint64_t call)
{
    const Pb__Facts *facts = state->summary->facts;
    for (size_t i = 0; i < facts->n_gaps; i++) {
        if (facts->gaps[i]->call <= call && gap_hides_inputs(facts->gaps[i]))
            return true;
    }
    return state->dependencies.first_ambiguity && state->dependencies.first_ambiguity <= call;
}

bool has_doubtful_pointers(struct triage_state *state)
{
    if (!state->has_sought_pointers) {
        struct trace *trace = trace_try_open(state->options->trace_path);
        state->has_doubtful_pointers = trace && trace_has_doubtful_pointers(trace);
        state->has_sought_pointers = true;
        trace_close(trace);
    }
    return state->has_doubtful_pointers;
}

struct doubt causes_doubt(struct triage_state *state, const struct causes *causes, uint64_t call)
{
    static const char fix_it[] = "fix that, and record again";
    const struct launch_record *corrupting = find_corrupting_launch(state, call);
    if (causes->has_error)
        return (struct doubt){"A fault of the program could be the cause.", .next_step = fix_it};
    if (has_gap_by(state, call))
        return (struct doubt){
            "The trace lacks something before that call, so it may not show what the program did.",
            .next_step = "see `gpusync info` for what is missing, and record again without it"};
    if (has_doubtful_pointers(state))
        return (struct doubt){"A replay may have taken a number for a pointer.",
                              .next_step = "link the program with -pie, which gives its "
                                           "allocations high addresses, and record again"};
    if (causes->warning)
        return (struct doubt){"What this finding names could be the cause.", fix_it,
                              causes->warning};
    if (causes->doubtful_launch)
        return (struct doubt){
            triage_text(state, "The interpreter cannot vouch for %s.",
                        call_describe(state, causes->doubtful_launch->call)),
            .next_step = triage_text(state, "`gpusync sanitize %s` says why, without suppressions",
                                     state->options->trace_path)};
    if (causes->rivalled_launch)
        return (struct doubt){
            triage_text(state,
                        "While %s was made, another thread enqueued a command for the same memory, "
                        "so either may have run first.",
                        call_describe(state, causes->rivalled_launch->call)),
            .next_step = "order the two threads, and record again"};
    if (corrupting || state->guards == PROBE_FAULTY)
        return (struct doubt){"An earlier launch may have written out of bounds.",
                              .next_step = fix_it};
    if (!launches_are_examined(state, call) && state->guards != PROBE_CLEAN)
        return (struct doubt){
            "Neither the interpreter nor guards have shown every launch to stay in bounds.",
            .next_step = "raise --seconds, or install a software driver that can replay the trace"};
    return (struct doubt){0};
}

void conclude_in_doubt(struct triage_state *state, struct call_mark call, const char *failure,
                       struct doubt doubt)
{
    triage_conclude(state, (struct conclusion){
                               VERDICT_INCONCLUSIVE,
                               .message = triage_text(state, "%s %s", failure, doubt.reason),
                               .details = doubt.finding ? details_of(state, doubt.finding) : NULL,
                               .call = call,
                               .next_step = doubt.next_step,
                           });
}

bool failure_is_drivers(struct triage_state *state, const struct causes *causes,
                        struct call_mark call, const char *failure, struct doubt doubt)
{
    causes_mark_errors(state, causes);
    if (doubt.reason && !causes->has_error)
        conclude_in_doubt(state, call, failure, doubt);
    return !doubt.reason;
}

void conclude_against(struct triage_state *state, const struct participant *participant,
                      struct conclusion conclusion)
{
    conclusion.verdict = VERDICT_DRIVER;
    conclusion.driver = participant->name;
    conclusion.is_about_recorded_driver = participant->is_recorded || participant->is_named ||
                                          participant->kind != PARTICIPANT_DEVICE;
    conclusion.next_step = triage_text(
        state,
        "%s`gpusync report %s -o ticket.zip` writes the ticket, with a small C file that shows it",
        participant->kind == PARTICIPANT_DEVICE ? "" : "on the machine with that driver, ",
        state->options->trace_path);
    triage_conclude(state, conclusion);
}
