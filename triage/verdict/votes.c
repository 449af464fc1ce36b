#include "triage/verdict/votes.h"

static bool may_vote(const struct inquiry *inquiry, const struct source *voter,
                     const struct source *source)
{
    bool died = voter->kind == SOURCE_RECORDING && inquiry->flow.in_flight.number;
    return voter != source && voter->family == source->family && source_is_steady(voter) && !died;
}

static bool agree_until(struct inquiry *inquiry, const struct run *one, const struct run *other,
                        uint64_t call)
{
    struct contrast contrast = inquiry_contrast(inquiry, one, other);
    return contrast.likeness <= LIKENESS_CLOSE ||
           (contrast.likeness == LIKENESS_DIFFERENT && contrast.first.call > call);
}

static struct vote vote_against(struct inquiry *inquiry, const struct source *source,
                                const struct run *run, const struct source *opponent)
{
    struct vote vote = {.opponent = opponent};
    if (!run_broke(run)) {
        vote.contrast = inquiry_contrast(inquiry, &opponent->first, run);
        if (vote.contrast.likeness != LIKENESS_DIFFERENT)
            return (struct vote){0};
    }
    uint64_t call = run_broke(run) ? run->call : vote.contrast.first.call;
    ARRAY_FOREACH (voter, &inquiry->sources) {
        bool is_foreign = voter->compiler != source->compiler && voter->family == source->family;
        vote.has_ally |=
            is_foreign && voter->is_suspect && run_broke(run) && voter->first.kind == run->kind;
        if (voter == opponent || !may_vote(inquiry, voter, source))
            continue;
        if (agree_until(inquiry, &opponent->first, &voter->first, call)) {
            vote.is_lost |= voter->compiler != opponent->compiler;
            vote.is_lost_on_data |= strcmp(voter->device, opponent->device) != 0;
        } else if (is_foreign && !run_broke(run)) {
            vote.has_ally |= agree_until(inquiry, &voter->first, run, call);
        }
    }
    vote.is_lost &= !vote.has_ally;
    vote.is_lost_on_data &= !vote.has_ally;
    return vote;
}

struct vote vote_on(struct inquiry *inquiry, const struct source *source, const struct run *run)
{
    struct vote best = {0};
    ARRAY_FOREACH (opponent, &inquiry->sources) {
        if (!may_vote(inquiry, opponent, source) || opponent->kind == SOURCE_RECORDING)
            continue;
        struct vote vote = vote_against(inquiry, source, run, opponent);
        if (!best.opponent ||
            vote.is_lost + vote.is_lost_on_data > best.is_lost + best.is_lost_on_data)
            best = vote;
        if (best.is_lost)
            break;
    }
    return best;
}
