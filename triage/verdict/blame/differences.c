#include "triage/verdict/blame/differences.h"

#include <sys/param.h>

#include "triage/verdict/blame/clearance.h"
#include "triage/verdict/causes.h"

/* Each takes a pass over the commands. The last has all further storages. */
enum { MAX_GROUPS = 32 };

/* The differences in one storage. */
struct group {
    const struct difference *worst; /* the first that is gross, or else the first */
    ARRAY(uint64_t) origins;
    bool is_tolerated;
    double relative_error; /* the largest among floats */
};

static void add_to_groups(struct group *groups, struct map *positions, const difference_array *list,
                          bool is_tolerated)
{
    ARRAY_FOREACH (difference, list) {
        size_t number = (uintptr_t)map_get(positions, difference->storage);
        if (!number) {
            number = MIN(positions->count + 1, MAX_GROUPS);
            map_put(positions, difference->storage, (void *)(uintptr_t)number);
        }
        struct group *group = &groups[number - 1];
        if (is_tolerated && group->worst)
            continue;
        if (!group->worst ||
            (difference_is_slight(group->worst) && !difference_is_slight(difference)))
            group->worst = difference;
        group->is_tolerated = is_tolerated;
        if (difference->only_floats && type_size(scalar_type(difference->scalar)) > 2)
            group->relative_error = MAX(group->relative_error,
                                        difference->largest_error / difference->largest_magnitude);
        ARRAY_PUSH(&group->origins, difference->origin);
    }
}

/* Whether the interpreter has allowed the recorded results, with bounds that mean something, or a
 * run that gives the same. */
static bool recording_is_allowed(const struct triage_state *state,
                                 const struct participant *participant, const struct group *group,
                                 const struct causes *causes)
{
    ARRAY_FOREACH (device, &state->participants) {
        if (device->kind == PARTICIPANT_DEVICE && device->family == participant->family &&
            (run_is_as_recorded(&device->first) || (device->is_recorded && causes->atomic_order)) &&
            device_is_cleared(state, device))
            return true;
    }
    ARRAY_FOREACH (command, &causes->commands) {
        const struct launch_record *launch =
            judgement_launch(state->recording, (*command)->call.number);
        if (launch && !launch->is_examined)
            return false;
    }
    ARRAY_FOREACH (origin, &group->origins) {
        if (causes_leave_vague(causes, state->recording, *origin))
            return false;
    }
    return true;
}

static const struct kernel *find_unjudged(const struct participant *participant,
                                          const struct causes *causes)
{
    bool follows_chain = participant->kind == PARTICIPANT_FILE &&
                         coverage_is_complete(&participant->judgement->coverage) &&
                         !causes_leave_any_vague(causes, participant->judgement);
    MAP_FOREACH (entry, &causes->kernels) {
        if (!follows_chain && !judgement_has_kernel(participant->judgement, entry->value))
            return entry->value;
    }
    return NULL;
}

static bool has_other_code(const struct participant *participant, const struct causes *causes)
{
    ARRAY_FOREACH (command, &causes->commands) {
        const struct launch_record *launch =
            judgement_launch(participant->judgement, (*command)->call.number);
        if (launch && launch->has_other_code)
            return true;
    }
    return false;
}

static struct doubt doubt_about(struct triage_state *state, const struct participant *participant,
                                const struct group *group, const struct causes *causes)
{
    /* Without a judgement, only what one step of rounding could make passes for it. */
    static const double negligible_error = 0x1p-14;
    bool is_slight = difference_is_slight(group->worst);
    bool may_round =
        causes->loosest || causes->draw || group->worst->inexact || group->worst->only_floats;
    if (group->is_tolerated ||
        (is_slight && may_round && (causes->draw || group->relative_error <= negligible_error)))
        return (struct doubt){0};
    struct doubt doubt = causes_doubt(state, causes, group->worst->call);
    const struct kernel *unjudged = find_unjudged(participant, causes);
    if (doubt.reason && !(is_slight && causes->loosest && !causes->warning))
        return doubt;
    if (causes->draw)
        return (struct doubt){
            triage_text(state, "It depends on %s, and the shaders of a draw are not interpreted.",
                        call_describe(state, causes->draw->call)),
            .next_step = "`gpusync view FILE` shows both pictures; if only edges differ, that is "
                         "rasterisation, which is the driver's choice"};
    if (participant->outliers && !causes->atomic_order)
        return (struct doubt){"Its results vary from run to run, which rounding does not explain.",
                              .next_step = "raise --repeat, so that a bad run is judged too"};
    if (unjudged)
        return (struct doubt){triage_text(state, "The interpreter could not judge %s on it%s%s.",
                                          unjudged->name, unjudged->obstacle ? ": " : "",
                                          unjudged->obstacle ? unjudged->obstacle : ""),
                              .next_step = participant->kind == PARTICIPANT_DEVICE
                                               ? "remove that obstacle, or raise --seconds"
                                               : RUN_THERE};
    if (!recording_is_allowed(state, participant, group, causes))
        return (struct doubt){VAGUE_RECORDING, .next_step = RUN_THERE};
    if (!causes->loosest && has_other_code(participant, causes))
        return (struct doubt){
            "Each is right for its own code, but the source gives them other code, "
            "by their macros or by the type of a literal like 0.1.",
            .next_step = "make the source mean the same on both, and record again"};
    if (!causes->loosest)
        return (struct doubt){
            "Each launch that was judged is right, and none may round.",
            .next_step = "raise --seconds and --repeat, so that more launches and runs are judged"};
    return (struct doubt){0};
}

static bool is_blamed(const struct triage_state *state, const struct participant *participant,
                      const struct causes *causes)
{
    ARRAY_FOREACH (conclusion, &state->conclusions) {
        if (conclusion->verdict >= VERDICT_INCONCLUSIVE && !conclusion->rule &&
            (conclusion->driver == participant->name || conclusion->is_about_recorded_driver ||
             (!conclusion->driver && map_get(&causes->calls, conclusion->call.number))))
            return true;
    }
    return false;
}

/* In a trace with both APIs, a run has the other one's results too, from a device of that API. */
static bool belongs_to_other_api(const struct triage_state *state,
                                 const struct participant *participant, const struct causes *causes)
{
    bool has_other_suspect = false;
    ARRAY_FOREACH (other, &state->participants)
        has_other_suspect |= other->family != participant->family && other->is_suspect &&
                             other->kind == participant->kind && run_finished(&other->first);
    ARRAY_FOREACH (command, &causes->commands) {
        if (family_of_call((*command)->call) == participant->family)
            return false;
    }
    return has_other_suspect && causes->commands.count;
}

/* A difference that is small enough passes without a judgement, and then nothing is proven. */
static const char *describe_precision(struct triage_state *state,
                                      const struct participant *participant,
                                      const struct group *group, const struct causes *causes,
                                      const struct kernel_imprecision *cause)
{
    if (!cause)
        return "That is no more than rounding makes.";
    bool is_judged = !causes->draw && !find_unjudged(participant, causes) &&
                     recording_is_allowed(state, participant, group, causes);
    return triage_text(state, "%s, and most of it comes from %s.",
                       is_judged ? "The specification allows that"
                                 : "That is no more than rounding makes",
                       cause->text);
}

static void explain(struct triage_state *state, const struct participant *participant,
                    const struct group *group)
{
    const struct difference *worst = group->worst;
    struct causes causes =
        causes_of(state, dependencies_slice_of_all(&state->dependencies, group->origins.items,
                                                   group->origins.count));
    struct call_mark call = causes.last_launch
                                ? causes.last_launch->call
                                : call_mark_named(worst->call, worst->function, worst->site);
    bool is_explained =
        is_blamed(state, participant, &causes) || belongs_to_other_api(state, participant, &causes);
    if (!is_explained && !difference_is_slight(worst) && !group->is_tolerated)
        causes_mark_errors(state, &causes);
    if (!is_explained && !causes.has_error) {
        struct doubt doubt = doubt_about(state, participant, group, &causes);
        const struct kernel_imprecision *cause =
            causes.atomic_order && participant->outliers ? causes.atomic_order : causes.loosest;
        const char *text =
            triage_text(state, "%s differs from the recording%s: %s.", participant->name,
                        group->is_tolerated ? " only within the tolerance" : "",
                        difference_describe(state, worst));
        if (doubt.reason)
            conclude_in_doubt(state, call, text, doubt);
        else
            triage_conclude(
                state, (struct conclusion){
                           VERDICT_PRECISION,
                           .message = triage_text(
                               state, "%s %s", text,
                               describe_precision(state, participant, group, &causes, cause)),
                           .call = cause ? cause->call : call,
                           .shader_line = cause ? cause->shader_line : 0,
                           .reaches_failure = !difference_is_slight(worst) && !group->is_tolerated,
                       });
    }
    causes_free(&causes);
}

void explain_differences(struct triage_state *state, const struct participant *participant,
                         const struct run *run)
{
    if (!run_finished(run) || run->to_recording.agreement == AGREEMENT_EQUAL)
        return;
    struct results results = triage_diff(state, state->options->trace_path, run->path);
    struct group groups[MAX_GROUPS] = {0};
    struct map positions = {0};
    add_to_groups(groups, &positions, &results.differences, false);
    add_to_groups(groups, &positions, &results.tolerated, true);
    for (size_t i = 0; i < MAX_GROUPS && groups[i].worst; i++) {
        explain(state, participant, &groups[i]);
        ARRAY_FREE(&groups[i].origins);
    }
    if (!positions.count)
        conclude_in_doubt(state, (struct call_mark){0},
                          triage_text(state,
                                      "The results of %s cannot be compared with the recording.",
                                      participant->name),
                          (struct doubt){"Its file is damaged, or has other inputs.",
                                         .next_step = "make room in TMPDIR, or replay again"});
    map_free(&positions, NULL);
    results_free(&results);
}
