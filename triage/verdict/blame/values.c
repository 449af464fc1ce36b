#include "triage/verdict/blame/values.h"

#include <math.h>

#include "triage/verdict/blame/clearance.h"
#include "triage/verdict/causes.h"
#include "triage/verdict/experiments/snapshots.h"

/* The commands that may have made the wrong value, from inputs that are known. */
static command_list makers_of(const struct triage_state *state, const struct mismatch *mismatch)
{
    const struct compared_result *result = &mismatch->result;
    if (result->kind == RESULT_READBACK)
        return dependencies_slice(&state->dependencies, result->origin, result->call.number);
    if (result->kind == RESULT_INPUT)
        return dependencies_slice(&state->dependencies, result->last_write, result->last_write);
    command_list launch = {0};
    const struct command *command = dependencies_find(&state->dependencies, result->call.number);
    if (command)
        ARRAY_PUSH(&launch, command);
    return launch;
}

static bool is_other_value(const struct compared_result *one, const struct compared_result *other)
{
    const struct wrong_number *a = &one->bytes.first;
    const struct wrong_number *b = &other->bytes.first;
    return one->call.number == other->call.number && one->kind == other->kind &&
           !a->is_one_of_too_many && !b->is_one_of_too_many &&
           (a->offset != b->offset || fabs(a->actual - b->actual) > 2 * (a->bound + b->bound));
}

/* Whether the other participant goes wrong in the same code, and not plainly in another way. */
static bool is_wrong_alike(const struct triage_state *state, const struct judgement *other,
                           const struct mismatch *mismatch, const struct causes *causes)
{
    bool is_alike = false;
    ARRAY_FOREACH (theirs, &other->mismatches) {
        if (is_other_value(&theirs->result, &mismatch->result))
            return false;
        const struct launch_record *launch =
            judgement_launch(state->recording, theirs->result.call.number);
        is_alike |= theirs->result.kind == RESULT_OUTPUT
                        ? launch && map_get(&causes->kernels, (uintptr_t)launch->kernel)
                        : theirs->result.call.number == mismatch->result.call.number;
    }
    return is_alike;
}

/* The interpreter can be wrong too, and then every driver seems to be. */
static struct doubt ask_other_makes(struct triage_state *state,
                                    const struct participant *participant,
                                    const struct mismatch *mismatch, const struct causes *causes)
{
    bool is_read_back = mismatch->result.kind == RESULT_READBACK ||
                        map_get(&state->read_back, mismatch->result.call.number);
    ARRAY_FOREACH (other, &state->participants) {
        if (other->family != participant->family || strcmp(other->make, participant->make) == 0 ||
            !run_finished(&other->first))
            continue;
        if (is_wrong_alike(state, other->judgement, mismatch, causes) ||
            (is_read_back && runs_are_alike(state, &other->first, &participant->first)))
            return (struct doubt){triage_text(state,
                                              "But %s, which is of another make, agrees with it, "
                                              "so the interpreter may be wrong.",
                                              other->name),
                                  .next_step = "check that code against the specification, and "
                                               "tell gpusync's authors if the drivers are right"};
    }
    return (struct doubt){0};
}

static const char *try_without_optimising(struct triage_state *state,
                                          const struct participant *participant, uint64_t call)
{
    if (state->wrong_unoptimised == participant)
        return NULL;
    struct judgement *judgement = judgement_create(state);
    snapshots_judge_launch(state, participant, judgement, call,
                           (struct probes){.is_unoptimised = true});
    const struct launch_record *launch = judgement_launch(judgement, call);
    bool is_cured = launch && launch->is_judged && !judgement->mismatches.count;
    if (judgement->mismatches.count)
        state->wrong_unoptimised = participant;
    judgement_destroy(judgement);
    if (!is_cured)
        return NULL;
    return participant->family == FAMILY_CL
               ? "that launch is right if the program is built with -cl-opt-disable"
               : "that launch is right with `#pragma optimize(off)` in the shader";
}

/* Only what has been seen to work. */
static const char *find_workaround(struct triage_state *state,
                                   const struct participant *participant,
                                   const struct mismatch *mismatch)
{
    const char *unoptimised =
        mismatch->result.kind == RESULT_OUTPUT
            ? try_without_optimising(state, participant, mismatch->result.call.number)
            : NULL;
    ARRAY_FOREACH (other, &state->participants) {
        if (other == participant || other->kind != PARTICIPANT_DEVICE || !other->is_suspect ||
            other->family != participant->family || !device_is_cleared(state, other))
            continue;
        return unoptimised
                   ? triage_text(state, "%s; or use another driver: %s gets it right", unoptimised,
                                 other->name)
                   : triage_text(state, "use another driver: %s gets it right", other->name);
    }
    return unoptimised;
}

/* A snapshot has the launch's true inputs, and waits around it. So only what bears on the launch
 * itself, or on any memory, can explain its outputs. */
static struct doubt doubt_about_launch(struct triage_state *state,
                                       const struct participant *participant, struct causes *causes,
                                       uint64_t call)
{
    const struct launch_record *launch = judgement_launch(participant->judgement, call);
    causes->warning = NULL;
    ARRAY_FOREACH (known, &state->findings) {
        const struct hazard *hazard = &known->finding->hazard;
        if (!causes->warning && finding_can_explain(hazard) && !known->conclusion &&
            (!hazard->rule->repair || hazard->severity == SEVERITY_ERROR) &&
            causes_include(causes, known, false))
            causes->warning = known->finding;
    }
    if (launch->is_faulty)
        causes->doubtful_launch = causes->last_launch;
    bool is_spoilt = causes->has_error || causes->warning || causes->doubtful_launch ||
                     find_corrupting_launch(state, call) || state->guards == PROBE_FAULTY ||
                     has_doubtful_pointers(state);
    return is_spoilt ? causes_doubt(state, causes, call) : (struct doubt){0};
}

static struct verdict_value value_of(const struct triage_state *state,
                                     const struct mismatch *mismatch)
{
    struct named_value named =
        mismatch_name(mismatch, state->options->trace, state->options->report->facts);
    free(named.element);
    return mismatch_value(mismatch, &named);
}

static void blame_launch(struct triage_state *state, const struct participant *participant,
                         const struct mismatch *mismatch)
{
    struct call_mark call = mismatch->result.call;
    struct causes causes = causes_of(state, makers_of(state, mismatch));
    struct doubt doubt = doubt_about_launch(state, participant, &causes, call.number);
    if (!doubt.reason)
        doubt = ask_other_makes(state, participant, mismatch, &causes);
    const char *where = triage_text(state, "%s: %s.", call_describe(state, call),
                                    mismatch_describe(state, mismatch));
    const char *failure =
        triage_text(state, "%s differs from the interpreter at %s", participant->name, where);
    if (failure_is_drivers(state, &causes, call, failure, doubt))
        conclude_against(
            state, participant,
            (struct conclusion){
                .message = triage_text(state,
                                       "%s is wrong at %s The interpreter ran that launch on the "
                                       "very inputs that %s had, and finds it valid.",
                                       participant->name, where, participant->name),
                .call = call,
                .wrong_value = value_of(state, mismatch),
                .workaround = find_workaround(state, participant, mismatch),
            });
    causes_free(&causes);
}

static int compare_calls(const void *one, const void *other)
{
    uint64_t left = ((const struct mismatch *)one)->result.call.number;
    uint64_t right = ((const struct mismatch *)other)->result.call.number;
    return (left > right) - (left < right);
}

bool blame_launches(struct triage_state *state, const struct participant *participant)
{
    struct judgement *judgement = participant->judgement;
    struct map kernels = {0};
    if (judgement->mismatches.count)
        qsort(judgement->mismatches.items, judgement->mismatches.count, sizeof(struct mismatch),
              compare_calls);
    ARRAY_FOREACH (mismatch, &judgement->mismatches) {
        const struct launch_record *launch =
            judgement_launch(judgement, mismatch->result.call.number);
        if (mismatch->result.kind == RESULT_OUTPUT && launch && launch->is_judged &&
            family_of_call(launch->call) == participant->family &&
            !map_put(&kernels, (uintptr_t)launch->kernel, &kernels))
            blame_launch(state, participant, mismatch);
    }
    bool has_any = kernels.count;
    map_free(&kernels, NULL);
    return has_any;
}

/* The last launch among the causes that was not judged, or else the last command to write. */
static struct call_mark likeliest_maker(const struct triage_state *state,
                                        const struct judgement *judgement,
                                        const struct mismatch *mismatch,
                                        const struct causes *causes, bool *is_sure)
{
    const struct command *maker = NULL;
    unsigned unjudged = 0;
    ARRAY_FOREACH (command, &causes->commands) {
        const struct launch_record *launch = judgement_launch(judgement, (*command)->call.number);
        if (launch && !launch->is_judged) {
            maker = *command;
            unjudged++;
        }
    }
    *is_sure = unjudged <= 1;
    maker = maker ? maker : dependencies_find(&state->dependencies, mismatch->result.last_write);
    return maker ? maker->call : mismatch->result.call;
}

/* The recorded device if it is here. It `is_alone` if its replays are right. */
static const struct participant *answering_for(const struct triage_state *state,
                                               const struct participant *recording, bool *is_alone)
{
    const struct participant *device =
        recording->has_several_drivers ? NULL : triage_recorded_device(state, recording->family);
    *is_alone = device && run_finished(&device->first) && !device->outliers &&
                device_is_cleared(state, device) && !run_is_as_recorded(&device->first);
    return device ? device : recording;
}

static bool has_wrong_launch_of_other_api(const struct triage_state *state,
                                          const struct participant *participant,
                                          const struct causes *causes)
{
    ARRAY_FOREACH (other, &state->participants) {
        if (other->family == participant->family || !other->has_wrong_launch)
            continue;
        ARRAY_FOREACH (mismatch, &other->judgement->mismatches) {
            const struct launch_record *launch =
                judgement_launch(state->recording, mismatch->result.call.number);
            if (launch && map_get(&causes->kernels, (uintptr_t)launch->kernel))
                return true;
        }
    }
    return false;
}

/* Where neither of a recording's drivers is here to tell them apart, it answers for both. False for
 * any other participant. */
static bool name_both_drivers(struct triage_state *state, struct participant *blamed)
{
    const Pb__Driver *gl = trace_recorded_driver(state->summary, FAMILY_GL);
    const Pb__Driver *cl = trace_recorded_driver(state->summary, FAMILY_CL);
    if (blamed->kind != PARTICIPANT_RECORDING || !gl || !cl ||
        triage_recorded_device(state, FAMILY_GL) || triage_recorded_device(state, FAMILY_CL))
        return false;
    if (!state->both_drivers)
        state->both_drivers =
            triage_text(state, "%s (OpenCL) or %s (OpenGL)", cl->device, gl->device);
    blamed->name = state->both_drivers;
    return true;
}

static void blame_result(struct triage_state *state, const struct participant *participant,
                         const struct judgement *judgement, const struct mismatch *mismatch)
{
    bool is_alone = false;
    const struct participant *blamed = participant->kind == PARTICIPANT_RECORDING
                                           ? answering_for(state, participant, &is_alone)
                                           : participant;
    struct causes causes = causes_of(state, makers_of(state, mismatch));
    struct participant both = *blamed;
    bool spans_apis = causes_span_apis(&causes);
    if (spans_apis && name_both_drivers(state, &both))
        blamed = &both;
    if (triage_find(state, VERDICT_DRIVER, blamed) ||
        (spans_apis && has_wrong_launch_of_other_api(state, participant, &causes))) {
        causes_free(&causes);
        return;
    }
    bool is_sure;
    struct call_mark call = likeliest_maker(state, judgement, mismatch, &causes, &is_sure);
    struct doubt doubt = causes_doubt(state, &causes, mismatch->result.call.number);
    if (!doubt.reason)
        doubt = ask_other_makes(state, participant, mismatch, &causes);
    if (!doubt.reason && spans_apis && blamed != &both)
        doubt = DOUBT_ACROSS_APIS;
    if (!doubt.reason && is_alone)
        doubt = (struct doubt){"Yet each replay on that driver is right.",
                               .next_step = "raise --repeat; or record with GPUSYNC_CHECK=deep, "
                                            "which sees the host touch memory too early"};
    const char *where = triage_text(state, "%s%s: at %s, %s.", call_describe(state, call),
                                    is_sure ? "" : ", or a launch before it",
                                    call_describe(state, mismatch->result.call),
                                    mismatch_describe(state, mismatch));
    bool is_of_both = spans_apis && participant->kind == PARTICIPANT_RECORDING;
    const char *failure = triage_text(state, "%s differs from the interpreter after %s",
                                      is_of_both ? "The recording" : blamed->name, where);
    if (failure_is_drivers(state, &causes, call, failure, doubt))
        conclude_against(
            state, blamed,
            (struct conclusion){
                .message = triage_text(state,
                                       "%s is wrong at %s The interpreter ran all that this result "
                                       "depends on, and finds it valid.",
                                       blamed->name, where),
                .call = call,
                .wrong_value = value_of(state, mismatch),
                .workaround = find_workaround(state, blamed, mismatch),
            });
    causes_free(&causes);
}

void blame_results(struct triage_state *state, const struct participant *participant)
{
    enum { MAX_TOLD = 4 };
    const struct judgement *judgement =
        participant->plain && !participant->judgement->mismatches.count ? participant->plain
                                                                        : participant->judgement;
    unsigned told = 0;
    ARRAY_FOREACH (mismatch, &judgement->mismatches) {
        const struct compared_result *result = &mismatch->result;
        /* A driver may keep a texture in another format than that of its capture. */
        bool is_telling = result->kind == RESULT_READBACK ||
                          (result->kind == RESULT_INPUT && !mismatch->storage.image.width);
        if (is_telling && family_of_call(result->call) == participant->family && told++ < MAX_TOLD)
            blame_result(state, participant, judgement, mismatch);
    }
}
