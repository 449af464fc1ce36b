#include "triage/verdict/state.h"

const char *triage_text(struct triage_state *state, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    char *escaped = text_vprintf(format, args);
    va_end(args);
    const char *text = arena_copy(&state->result.arena, escaped, strlen(escaped));
    free(escaped);
    return text;
}

void triage_add_row(struct triage_state *state, const struct participant *participant,
                    const char *experiment, unsigned runs, const char *result)
{
    ARRAY_PUSH(&state->result.evidence,
               (struct evidence){participant ? participant->name : NULL, experiment, runs, result});
}

struct conclusion triage_locate(struct triage_state *state, struct conclusion conclusion)
{
    const struct command *command = dependencies_find(&state->dependencies, conclusion.call.number);
    if (command) {
        conclusion.call = command->call;
        conclusion.is_at_launch = command->is_launch;
        conclusion.kernel = command->kernel ? triage_text(state, "%s", command->kernel) : NULL;
    }
    if (conclusion.call.site)
        conclusion.location = triage_text(
            state, "%s", locator_locate(state->options->report->locator, conclusion.call.site));
    return conclusion;
}

void triage_conclude(struct triage_state *state, struct conclusion conclusion)
{
    ARRAY_PUSH(&state->conclusions, triage_locate(state, conclusion));
}

const struct conclusion *triage_find(const struct triage_state *state, enum verdict verdict,
                                     const struct participant *participant)
{
    ARRAY_FOREACH (conclusion, &state->conclusions) {
        if (conclusion->verdict == verdict &&
            (!participant || conclusion->driver == participant->name))
            return conclusion;
    }
    return NULL;
}

struct participant *triage_recorded_device(const struct triage_state *state, enum family family)
{
    ARRAY_FOREACH (participant, &state->participants) {
        if (participant->kind == PARTICIPANT_DEVICE && participant->is_recorded &&
            participant->family == family)
            return participant;
    }
    return NULL;
}

bool launch_is_examined(const struct triage_state *state, uint64_t call)
{
    const struct launch_record *launch = judgement_launch(state->recording, call);
    ARRAY_FOREACH (participant, &state->participants) {
        if (!launch || !launch->is_examined)
            launch = judgement_launch(participant->judgement, call);
    }
    return launch && launch->is_examined;
}

bool launches_are_examined(const struct triage_state *state, uint64_t last_call)
{
    MAP_FOREACH (entry, &state->recording->launches) {
        if (entry->key <= last_call && !launch_is_examined(state, entry->key))
            return false;
    }
    return true;
}

bool triage_must_stop(struct triage_state *state)
{
    const volatile sig_atomic_t *is_interrupted = state->options->is_interrupted;
    state->is_cut_short |= (is_interrupted && *is_interrupted) || launch_clock() > state->deadline;
    return state->is_cut_short;
}

void triage_tell_progress(const struct triage_state *state, const char *driver,
                          const char *experiment, const char *kernel)
{
    if (state->options->progress)
        state->options->progress(driver, experiment, kernel);
}

const char *call_describe(struct triage_state *state, struct call_mark call)
{
    const struct command *command = dependencies_find(&state->dependencies, call.number);
    bool has_kernel = command && command->kernel;
    return triage_text(state, "call %" PRIu64 " %s%s%s", call.number, call_mark_name(call),
                       has_kernel ? " of kernel " : "", has_kernel ? command->kernel : "");
}

struct call_mark call_mark_named(uint64_t number, const char *function, uint32_t site)
{
    const struct function *found = function_find(function);
    return found ? (struct call_mark){number, site, .function = found->id} : (struct call_mark){0};
}
