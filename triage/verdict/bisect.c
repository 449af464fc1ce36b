#include "triage/verdict/bisect.h"

#include <math.h>
#include <sys/param.h>

enum { MAX_TRIES = 8, MAX_CONFIRMATIONS = 40, MAX_DESCENTS = 4 };

size_t bisect(size_t count, bool (*holds)(void *context, size_t index), void *context)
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
static bool ever_goes_wrong(struct inquiry *inquiry, const struct source *source,
                            const char *experiment, struct plan plan, const struct run *right)
{
    double hides = source->odd.path ? 1 - (double)source->unsettled_runs / (source->runs + 1) : 0;
    for (int tries = 1; !inquiry_goes_wrong(inquiry, source, experiment, plan, right); tries++) {
        if (tries == MAX_TRIES || pow(hides, tries) < 0.02)
            return false;
    }
    return true;
}

struct prefix_search {
    struct inquiry *inquiry;
    const struct source *wrong;
    const struct source *right;
    struct sync_plan sync;
    slice candidates;
    const struct operation *last_good;
    bool failed;
};

/* Reading after every call would add synchronisation, so each question takes a replay of its own.
 */
static bool is_bad(void *context, size_t index)
{
    struct prefix_search *search = context;
    const struct operation *operation = search->candidates.items[index];
    if (operation == search->last_good || search->failed)
        return false;
    const char *experiment =
        inquiry_text(search->inquiry, "stop after call %" PRIu64, operation->call.number);
    struct plan plan = {search->sync, .probes = probes_of_prefix(operation->call.number)};
    struct run right = inquiry_replay(search->inquiry, search->right, experiment, plan);
    plan.sync = (struct sync_plan){0};
    search->failed = !run_finished(&right);
    bool bad = !search->failed &&
               ever_goes_wrong(search->inquiry, search->wrong, experiment, plan, &right);
    run_discard(&right);
    search->last_good = bad ? search->last_good : operation;
    return bad;
}

/* Halving ends at a bad operation that follows a good one, but another of its inputs may be bad. */
static const struct operation *find_bad_input(struct prefix_search *search,
                                              const struct operation *operation, uint64_t last)
{
    ARRAY_FREE(&search->candidates);
    search->candidates = flow_last_writers(&search->inquiry->flow, operation, last);
    for (size_t i = 0; i < search->candidates.count; i++) {
        if (is_bad(search, i))
            return search->candidates.items[i];
    }
    return NULL;
}

const struct operation *bisect_first_bad(struct inquiry *inquiry, const struct source *wrong,
                                         const struct source *right, struct sync_plan sync,
                                         const struct difference *difference)
{
    const struct operation *suspect = flow_operation(&inquiry->flow, difference->origin);
    if (!suspect || wrong->kind != SOURCE_DEVICE || right->kind != SOURCE_DEVICE)
        return NULL;
    struct prefix_search search = {inquiry, wrong, right, .sync = sync};
    unsigned replays = inquiry->result.replays;
    uint64_t last = difference->call;
    for (int descents = 0; suspect; descents++) {
        const struct operation *input = find_bad_input(&search, suspect, last);
        if (!input)
            break;
        ARRAY_FREE(&search.candidates);
        search.candidates = flow_slice(&inquiry->flow, input->call.number, input->call.number);
        suspect = search.candidates.items[bisect(search.candidates.count - 1, is_bad, &search)];
        last = suspect->call.number;
        suspect = descents < MAX_DESCENTS ? suspect : NULL;
    }
    ARRAY_FREE(&search.candidates);
    suspect = search.failed ? NULL : suspect;
    inquiry_add_row(inquiry, wrong, "prefixes", inquiry->result.replays - replays,
                    !suspect ? "no first bad call found"
                             : inquiry_text(inquiry, "all is right before call %" PRIu64 " %s",
                                            suspect->call.number, call_mark_name(suspect->call)));
    return suspect;
}

/* That all the failures fell to the plain runs, if the cure did nothing: Fisher's exact test. */
static double chance(const struct source *source, unsigned cured_runs)
{
    double product = 1;
    for (unsigned i = 0; i < source->unsettled_runs; i++)
        product *= (double)(source->runs - i) / (source->runs + cured_runs - i);
    return product;
}

static const char *describe_sync(struct inquiry *inquiry, struct sync_plan sync)
{
    const char *mode = sync_mode_name(sync.mode);
    if (sync.last_call == UINT64_MAX && !sync.first_call)
        return inquiry_text(inquiry, "--sync %s", mode);
    return inquiry_text(inquiry, "--sync %s:%" PRIu64 "-%" PRIu64, mode, sync.first_call,
                        MIN(sync.last_call, inquiry->summary->calls));
}

bool cure_confirm(struct inquiry *inquiry, struct source *source, struct sync_plan sync)
{
    const char *experiment = describe_sync(inquiry, sync);
    bool hangs = source->first.kind == OUTCOME_HUNG; /* too slow to show again and again */
    unsigned cured = 0;
    for (; chance(source, cured) > (hangs ? 0.005 : 0.001); cured++) {
        if (cured == MAX_CONFIRMATIONS ||
            inquiry_goes_wrong(inquiry, source, experiment, (struct plan){.sync = sync},
                               &source->settled)) {
            inquiry_add_row(inquiry, source, experiment, MIN(cured + 1, MAX_CONFIRMATIONS),
                            "no sure cure");
            return false;
        }
        if (!hangs && source->runs <= cured) {
            source->unsettled_runs +=
                inquiry_goes_wrong(inquiry, source, "replay", (struct plan){0}, &source->settled);
            source->runs++;
        }
    }
    inquiry_add_row(inquiry, source, experiment, cured,
                    inquiry_text(inquiry, "cures it every time; without it %u of %u runs fail",
                                 source->unsettled_runs, source->runs));
    return true;
}

struct cure_search {
    struct inquiry *inquiry;
    const struct source *source;
    struct sync_plan sync;
    const uint64_t *calls;
};

static bool fails_under(const struct cure_search *search, uint64_t first_call, uint64_t last_call)
{
    struct plan plan = plan_of_sync(search->sync.mode, first_call, last_call);
    return ever_goes_wrong(search->inquiry, search->source,
                           describe_sync(search->inquiry, plan.sync), plan,
                           &search->source->settled);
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

static struct sync_plan narrow(struct inquiry *inquiry, struct source *source,
                               struct sync_plan wide)
{
    ARRAY(uint64_t) calls = {0};
    ARRAY_FOREACH (operation, &inquiry->flow.operations) {
        if (functions[operation->call.function].flags & FUNCTION_WORK)
            ARRAY_PUSH(&calls, operation->call.number);
    }
    if (!calls.count)
        return wide;
    unsigned replays = inquiry->result.replays;
    struct cure_search search = {inquiry, source, wide, calls.items};
    size_t first = bisect(calls.count - 1, is_last_needed_start, &search);
    search.calls += first;
    search.sync.first_call = search.calls[0];
    search.sync.last_call = search.calls[bisect(calls.count - first - 1, is_enough_end, &search)];
    ARRAY_FREE(&calls);
    inquiry_add_row(inquiry, source, "fewer calls", inquiry->result.replays - replays,
                    inquiry_text(inquiry, "calls %" PRIu64 " to %" PRIu64 " need it",
                                 search.sync.first_call, search.sync.last_call));
    return cure_confirm(inquiry, source, search.sync) ? search.sync : wide;
}

struct sync_plan cure_minimise(struct inquiry *inquiry, struct source *source)
{
    struct sync_plan sync = {SYNC_BARRIER, 0, UINT64_MAX};
    if (!cure_confirm(inquiry, source, sync)) {
        sync.mode = SYNC_FLUSH;
        if (!cure_confirm(inquiry, source, sync))
            sync.mode = SYNC_FINISH;
    }
    if (source->first.kind != OUTCOME_HUNG)
        sync = narrow(inquiry, source, sync);
    sync.last_call = MIN(sync.last_call, inquiry->summary->calls);
    return sync;
}
