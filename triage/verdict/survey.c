#include "triage/verdict/survey.h"

#include "triage/verdict/examine.h"
#include "triage/verdict/oclgrind.h"

enum { DEFAULT_REPEATS = 5, WITNESS_REPEATS = 2 };

/* Seconds for a call: until some driver has shown what is usual, then, and before blaming a hang.
 */
enum { FIRST_PATIENCE = 60, USUAL_PATIENCE = 3, LAST_PATIENCE = 10 };

static bool is_settled(const struct inquiry *inquiry)
{
    return inquiry->result.conclusion.verdict == VERDICT_APPLICATION;
}

static struct run replay_plainly(struct inquiry *inquiry, const struct source *source)
{
    return inquiry_replay(inquiry, source, "replay", (struct plan){0});
}

static void run_first(struct inquiry *inquiry, struct source *source)
{
    source->first = replay_plainly(inquiry, source);
    if (run_finished(&source->first) && inquiry->least_patience == FIRST_PATIENCE)
        inquiry->least_patience = USUAL_PATIENCE;
}

static bool are_alike(struct inquiry *inquiry, const struct run *one, const struct run *other)
{
    return one->kind == other->kind &&
           (!run_finished(one) || inquiry_contrast(inquiry, one, other).likeness <= LIKENESS_CLOSE);
}

static void count_run(struct inquiry *inquiry, struct source *source, const struct run *run)
{
    source->runs++;
    source->unsettled_runs +=
        run_finished(&source->settled) && !are_alike(inquiry, &source->settled, run);
}

static unsigned runs_wanted(const struct inquiry *inquiry, const struct source *source)
{
    enum outcome_kind kind = source->first.kind;
    /* Two cures will be tested, and a third short hang halves the runs that each one needs. */
    if (run_finished(&source->settled) && hang_has_order_warning(inquiry, source))
        return 3;
    if (kind == OUTCOME_FAILED || kind == OUTCOME_HUNG ||
        (kind == OUTCOME_CRASHED && !source->is_suspect))
        return 1;
    if (!source->is_suspect)
        return WITNESS_REPEATS;
    return inquiry->options->repeats ? inquiry->options->repeats : DEFAULT_REPEATS;
}

static void settle(struct inquiry *inquiry, struct source *source)
{
    if (source->is_suspect && source->first.kind != OUTCOME_FAILED)
        source->settled = inquiry_replay(inquiry, source, "--sync finish",
                                         plan_of_sync(SYNC_FINISH, 0, UINT64_MAX));
}

/* What will not be blamed on a driver needs no long wait: a hang that keeps Oclgrind busy too, or
 * that a warning may explain. */
static void settle_patiently(struct inquiry *inquiry, struct source *source, bool is_too_slow)
{
    bool may_be_blamed = source->first.kind == OUTCOME_HUNG && inquiry->is_guarded && !is_too_slow;
    inquiry->least_patience = USUAL_PATIENCE;
    if (!may_be_blamed || hang_has_order_warning(inquiry, source))
        settle(inquiry, source);
    /* That run may have found the call that hangs, and no warning that bears on it. */
    if (may_be_blamed && !hang_has_order_warning(inquiry, source)) {
        inquiry->least_patience = LAST_PATIENCE;
        settle(inquiry, source);
    }
}

static void repeat(struct inquiry *inquiry, struct source *source)
{
    /* A hang may have been slowness, as when a driver compiles a kernel at its first launch. */
    if (source->first.kind == OUTCOME_HUNG && run_finished(&source->settled)) {
        source->first = replay_plainly(inquiry, source);
        if (source->first.kind == OUTCOME_HUNG)
            count_run(inquiry, source, &source->first);
    }
    count_run(inquiry, source, &source->first);
    unsigned odd_runs = 0;
    while (source->runs < runs_wanted(inquiry, source)) {
        struct run run = replay_plainly(inquiry, source);
        count_run(inquiry, source, &run);
        if (!are_alike(inquiry, &source->first, &run) && odd_runs++ == 0)
            source->odd = run;
        else
            run_discard(&run);
    }
    const char *result = run_describe(inquiry, &source->first);
    if (odd_runs)
        result = inquiry_text(inquiry, "varies: %u unlike the first, which %s%s", odd_runs,
                              *result == 'a' ? "is " : "", result);
    inquiry_add_row(inquiry, source, "replay", source->runs, result);
    if (source->settled.path)
        inquiry_add_row(inquiry, source, "--sync finish", 1,
                        !run_finished(&source->settled) ? run_describe(inquiry, &source->settled)
                        : source->unsettled_runs
                            ? inquiry_text(inquiry, "changes the outcome: %s",
                                           run_describe(inquiry, &source->settled))
                            : "changes nothing");
}

static struct run run_probed(struct inquiry *inquiry, const struct source *source,
                             const char *experiment, struct probes probes)
{
    /* With a finish after all work, a fault of order cannot pass for one of these. */
    struct plan plan = {{SYNC_FINISH, 0, UINT64_MAX}, .probes = probes};
    struct run run = inquiry_replay(inquiry, source, experiment, plan);
    const char *result = run_finished(&run) ? "no fault" : run_describe(inquiry, &run);
    inquiry_add_row(inquiry, source, experiment, 1, run.fault.message ? run.fault.message : result);
    run_discard(&run);
    return run;
}

static void conclude_from_fault(struct inquiry *inquiry, const struct fault *fault)
{
    const char *message =
        inquiry_text(inquiry, "The program is at fault, at call %" PRIu64 " %s%s: %s.", fault->call,
                     fault->function, fault->kind == FAULT_OUT_OF_BOUNDS ? ", out of bounds" : "",
                     fault->message);
    inquiry_conclude(inquiry, (struct conclusion){VERDICT_APPLICATION, .message = message,
                                                  .call = call_mark_named(
                                                      fault->call, fault->function, fault->site)});
}

/* The instruments run on a driver, whose own fault could pass for the program's. So what one shows
 * stands unless the next finds nothing. */
static void guard_and_poison(struct inquiry *inquiry, enum outcome_kind kind)
{
    struct fault fault = {0};
    ARRAY_FOREACH (source, &inquiry->sources) {
        if (inquiry->is_guarded || is_settled(inquiry))
            return;
        if (source->kind != SOURCE_DEVICE || !source->first.path || source->first.kind != kind)
            continue;
        struct run run = run_probed(inquiry, source, "guards", (struct probes){.guard = true});
        inquiry->has_overrun |= run.fault.message != NULL;
        if (run_finished(&run) && !run.fault.message)
            run = run_probed(inquiry, source, "poison", (struct probes){.poison = true});
        inquiry->is_guarded = run_finished(&run) && !run.fault.message;
        if (fault.message && run.fault.message)
            break;
        fault = fault.message ? fault : run.fault;
    }
    if (fault.message && !inquiry->is_guarded)
        conclude_from_fault(inquiry, &fault);
}

static const struct source *find_broken(const struct inquiry *inquiry, enum outcome_kind kind)
{
    ARRAY_FOREACH (source, &inquiry->sources) {
        if (source->is_suspect && source->first.kind == kind)
            return source;
    }
    return NULL;
}

/* Why hardware is not to run the trace unasked, or NULL. */
static const char *find_danger(const struct inquiry *inquiry)
{
    if (inquiry->flow.in_flight.number)
        return "the program was stuck or crashed in a call";
    if (find_broken(inquiry, OUTCOME_HUNG) || find_broken(inquiry, OUTCOME_CRASHED))
        return "the trace hangs or crashes another driver";
    if (inquiry->has_overrun)
        return "the trace writes out of bounds on another driver";
    return inquiry->is_guarded ? NULL : "no software driver has shown the trace to be harmless";
}

static void survey_software(struct inquiry *inquiry)
{
    ARRAY_FOREACH (source, &inquiry->sources) {
        if (source->on_cpu && source->is_suspect)
            run_first(inquiry, source);
    }
    inquiry->least_patience = USUAL_PATIENCE;
    bool is_too_slow = false;
    ARRAY_FOREACH (source, &inquiry->sources) {
        if (source->is_oclgrind) {
            oclgrind_inspect(inquiry, source, !find_broken(inquiry, OUTCOME_HUNG));
            is_too_slow = source->first.kind == OUTCOME_HUNG;
        } else if (source->on_cpu && !source->is_suspect && !is_settled(inquiry)) {
            run_first(inquiry, source);
        }
    }
    guard_and_poison(inquiry, OUTCOME_FINISHED);
    guard_and_poison(inquiry, OUTCOME_CRASHED); /* guards may keep it from crashing */
    ARRAY_FOREACH (source, &inquiry->sources) {
        if (!source->on_cpu || source->is_oclgrind || !source->first.path)
            continue;
        if (is_settled(inquiry)) {
            inquiry_add_row(inquiry, source, "replay", 1, run_describe(inquiry, &source->first));
            continue;
        }
        settle_patiently(inquiry, source, is_too_slow);
        repeat(inquiry, source);
    }
}

void survey(struct inquiry *inquiry)
{
    inquiry->least_patience = inquiry->flow.in_flight.number ? USUAL_PATIENCE : FIRST_PATIENCE;
    survey_software(inquiry);
    inquiry->least_patience = inquiry->is_guarded ? LAST_PATIENCE : FIRST_PATIENCE;
    ARRAY_FOREACH (source, &inquiry->sources) {
        if (source->kind != SOURCE_DEVICE || source->on_cpu || is_settled(inquiry))
            continue;
        const char *danger = source->is_named ? NULL : find_danger(inquiry);
        if (danger) {
            inquiry_add_row(inquiry, source, "replay", 0,
                            inquiry_text(inquiry, "held back, since %s; --driver %s runs it anyway",
                                         danger, source->name));
            continue;
        }
        source->first = replay_plainly(inquiry, source);
        guard_and_poison(inquiry, OUTCOME_FINISHED);
        settle(inquiry, source);
        repeat(inquiry, source);
    }
    inquiry->least_patience = find_broken(inquiry, OUTCOME_HUNG) ? USUAL_PATIENCE : LAST_PATIENCE;
}
