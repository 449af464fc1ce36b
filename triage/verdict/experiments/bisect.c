#include "triage/verdict/experiments/bisect.h"

#include <math.h>
#include <sys/param.h>

enum { MAX_TRIES = 8, MAX_CONFIRMATIONS = 40, MAX_DESCENTS = 4, MAX_INPUTS = 8 };

/* The first index at which `holds` is true, given that it stays true; or else `count`. */
static size_t bisect(size_t count, bool (*holds)(void *context, size_t index), void *context)
{
    size_t low = 0;
    while (low < count) {
        size_t middle = low + (count - low) / 2;
        if (holds(context, middle))
            count = middle;
        else
            low = middle + 1;
    }
    return low;
}

/* Tries often enough that a failure which shows only in some runs slips by once in fifty times. */
static bool ever_goes_wrong(struct triage_state *state, const struct participant *participant,
                            const char *experiment, const struct plan *plan,
                            const struct run *right)
{
    double pass_rate = participant->outlier.path
                           ? 1 - (double)participant->runs_unlike_synced / (participant->runs + 1)
                           : 0;
    for (int tries = 1; !triage_replay_is_wrong(state, participant, experiment, plan, right);
         tries++) {
        if (tries == MAX_TRIES || pow(pass_rate, tries) < 0.02)
            return false;
    }
    return true;
}

struct prefix_search {
    struct triage_state *state;
    const struct participant *participant;
    command_list candidates;
    const struct command *last_good;
    bool failed;
};

/* Reading after every call would add synchronisation, so each prefix has its own replay. */
static bool is_bad(void *context, size_t index)
{
    struct prefix_search *search = context;
    const struct command *command = search->candidates.items[index];
    if (command == search->last_good || search->failed)
        return false;
    const char *experiment =
        triage_text(search->state, "stop after call %" PRIu64, command->call.number);
    struct plan plan = {SYNC_EVERYWHERE(SYNC_FINISH),
                        .probes = probes_of_prefix(command->call.number)};
    struct run right = triage_replay(search->state, search->participant, experiment, &plan);
    plan.sync = (struct sync_plan){0};
    search->failed = !run_finished(&right);
    bool bad = !search->failed &&
               ever_goes_wrong(search->state, search->participant, experiment, &plan, &right);
    run_discard(&right);
    search->last_good = bad ? search->last_good : command;
    return bad;
}

/* Halving ends at a bad command that follows a good one, but another of its inputs may be bad. */
static const struct command *find_bad_input(struct prefix_search *search,
                                            const struct command *command, uint64_t last)
{
    ARRAY_FREE(&search->candidates);
    search->candidates = dependencies_last_writers(&search->state->dependencies, command, last);
    for (size_t i = 0; i < MIN(search->candidates.count, MAX_INPUTS); i++) {
        if (is_bad(search, i))
            return search->candidates.items[i];
    }
    return NULL;
}

const struct command *bisect_first_bad(struct triage_state *state,
                                       const struct participant *participant,
                                       const struct difference *difference)
{
    const struct command *suspect = dependencies_find(&state->dependencies, difference->origin);
    if (!suspect)
        return NULL;
    struct prefix_search search = {state, .participant = participant};
    unsigned replays = state->result.replays;
    uint64_t last = difference->call;
    for (int descents = 0; suspect; descents++) {
        const struct command *input = find_bad_input(&search, suspect, last);
        if (!input)
            break;
        ARRAY_FREE(&search.candidates);
        search.candidates =
            dependencies_slice(&state->dependencies, input->call.number, input->call.number);
        suspect = search.candidates.items[bisect(search.candidates.count - 1, is_bad, &search)];
        last = suspect->call.number;
        suspect = descents < MAX_DESCENTS ? suspect : NULL;
    }
    ARRAY_FREE(&search.candidates);
    suspect = search.failed ? NULL : suspect;
    triage_add_row(state, participant, "prefixes", state->result.replays - replays,
                   !suspect ? "no first bad call found"
                            : triage_text(state, "all is right before call %" PRIu64 " %s",
                                          suspect->call.number, call_mark_name(suspect->call)));
    return suspect;
}

/* That all the failures fell to the plain runs, if the cure did nothing: Fisher's exact test. */
static double chance(const struct participant *participant, unsigned cured_runs)
{
    double product = 1;
    for (unsigned i = 0; i < participant->runs_unlike_synced; i++)
        product *= (double)(participant->runs - i) / (participant->runs + cured_runs - i);
    return product;
}

static const char *describe_sync(struct triage_state *state, struct sync_plan sync)
{
    const char *mode = sync_mode_name(sync.mode);
    if (sync.last_call == UINT64_MAX && !sync.first_call)
        return triage_text(state, "--sync %s", mode);
    return triage_text(state, "--sync %s:%" PRIu64 "-%" PRIu64, mode, sync.first_call,
                       MIN(sync.last_call, state->summary->last_call));
}

bool cure_confirm(struct triage_state *state, struct participant *participant,
                  struct sync_plan sync)
{
    const char *experiment = describe_sync(state, sync);
    bool hangs = participant->first.kind == OUTCOME_HUNG; /* too slow to show again and again */
    unsigned cured = 0;
    for (; chance(participant, cured) > (hangs ? 0.005 : 0.001); cured++) {
        if (cured == MAX_CONFIRMATIONS ||
            triage_replay_is_wrong(state, participant, experiment, &(struct plan){.sync = sync},
                                   &participant->synced)) {
            triage_add_row(state, participant, experiment, MIN(cured + 1, MAX_CONFIRMATIONS),
                           "no sure cure");
            return false;
        }
        if (!hangs && participant->runs <= cured) {
            participant->runs_unlike_synced += triage_replay_is_wrong(
                state, participant, "replay", &(struct plan){0}, &participant->synced);
            participant->runs++;
        }
    }
    if (state->is_cut_short)
        return false;
    triage_add_row(state, participant, experiment, cured,
                   triage_text(state, "cures it every time; without it %u of %u runs fail",
                               participant->runs_unlike_synced, participant->runs));
    return true;
}

struct cure_search {
    struct triage_state *state;
    const struct participant *participant;
    struct sync_plan sync;
    const uint64_t *calls;
};

static bool fails_under(const struct cure_search *search, uint64_t first_call, uint64_t last_call)
{
    struct plan plan = {.sync = {search->sync.mode, first_call, last_call}};
    return ever_goes_wrong(search->state, search->participant,
                           describe_sync(search->state, plan.sync), &plan,
                           &search->participant->synced);
}

static bool is_last_needed_start(void *context, size_t index)
{
    const struct cure_search *search = context;
    return fails_under(search, search->calls[index + 1], search->sync.last_call);
}

static bool is_enough_end(void *context, size_t index)
{
    const struct cure_search *search = context;
    return !fails_under(search, search->sync.first_call, search->calls[index]);
}

static struct sync_plan narrow(struct triage_state *state, struct participant *participant,
                               struct sync_plan wide)
{
    ARRAY(uint64_t) calls = {0};
    ARRAY_FOREACH (command, &state->dependencies.commands) {
        if (functions[command->call.function].flags & FUNCTION_WORK)
            ARRAY_PUSH(&calls, command->call.number);
    }
    if (!calls.count)
        return wide;
    unsigned replays = state->result.replays;
    struct cure_search search = {state, participant, wide, calls.items};
    size_t first = bisect(calls.count - 1, is_last_needed_start, &search);
    search.calls += first;
    search.sync.first_call = search.calls[0];
    search.sync.last_call = search.calls[bisect(calls.count - first - 1, is_enough_end, &search)];
    ARRAY_FREE(&calls);
    triage_add_row(state, participant, "fewer calls", state->result.replays - replays,
                   triage_text(state, "calls %" PRIu64 " to %" PRIu64 " need it",
                               search.sync.first_call, search.sync.last_call));
    return cure_confirm(state, participant, search.sync) ? search.sync : wide;
}

struct sync_plan cure_minimise(struct triage_state *state, struct participant *participant)
{
    struct sync_plan sync = SYNC_EVERYWHERE(SYNC_BARRIER);
    if (!cure_confirm(state, participant, sync)) {
        sync.mode = SYNC_FLUSH;
        if (!cure_confirm(state, participant, sync))
            sync.mode = SYNC_FINISH;
    }
    if (participant->first.kind != OUTCOME_HUNG)
        sync = narrow(state, participant, sync);
    sync.last_call = MIN(sync.last_call, state->summary->last_call);
    return sync;
}
