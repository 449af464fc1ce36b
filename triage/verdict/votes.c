#include "triage/verdict/votes.h"

static bool may_vote(const struct triage_state *state, const struct participant *voter,
                     const struct participant *participant)
{
    bool died = voter->kind == PARTICIPANT_RECORDING && state->flow.in_flight.number;
    return voter != participant && voter->family == participant->family &&
           participant_is_steady(voter) && !died;
}

static bool agree_until(struct triage_state *state, const struct run *one, const struct run *other,
                        uint64_t call)
{
    struct run_comparison comparison = triage_compare_runs(state, one, other);
    return comparison.agreement <= AGREEMENT_CLOSE ||
           (comparison.agreement == AGREEMENT_DIFFERENT && comparison.first.call > call);
}

static struct vote vote_against(struct triage_state *state, const struct participant *participant,
                                const struct run *run, const struct participant *opponent)
{
    struct vote vote = {.opponent = opponent};
    if (!run_crashed_or_hung(run)) {
        vote.comparison = triage_compare_runs(state, &opponent->first, run);
        if (vote.comparison.agreement != AGREEMENT_DIFFERENT)
            return (struct vote){0};
    }
    uint64_t call = run_crashed_or_hung(run) ? run->call : vote.comparison.first.call;
    ARRAY_FOREACH (voter, &state->participants) {
        bool is_foreign =
            voter->compiler != participant->compiler && voter->family == participant->family;
        vote.is_shared |= is_foreign && voter->is_suspect && run_crashed_or_hung(run) &&
                          voter->first.kind == run->kind;
        if (voter == opponent || !may_vote(state, voter, participant))
            continue;
        if (agree_until(state, &opponent->first, &voter->first, call)) {
            vote.is_lost |= voter->compiler != opponent->compiler;
            vote.is_lost_on_data |= strcmp(voter->device, opponent->device) != 0;
        } else if (is_foreign && !run_crashed_or_hung(run)) {
            vote.is_shared |= agree_until(state, &voter->first, run, call);
        }
    }
    vote.is_lost &= !vote.is_shared;
    vote.is_lost_on_data &= !vote.is_shared;
    return vote;
}

struct vote vote_on(struct triage_state *state, const struct participant *participant,
                    const struct run *run)
{
    struct vote best = {0};
    ARRAY_FOREACH (opponent, &state->participants) {
        if (!may_vote(state, opponent, participant) || opponent->kind == PARTICIPANT_RECORDING)
            continue;
        struct vote vote = vote_against(state, participant, run, opponent);
        if (!best.opponent ||
            vote.is_lost + vote.is_lost_on_data > best.is_lost + best.is_lost_on_data)
            best = vote;
        if (best.is_lost)
            break;
    }
    return best;
}
