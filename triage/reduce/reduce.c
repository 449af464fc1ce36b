/* The passes, each of which proposes drafts to the judge. */
#include "triage/reduce/reduce.h"

#include <sys/param.h>

#include "base/hash.h"
#include "triage/reduce/judge.h"
#include "triage/reduce/slice.h"

/* Data is cut down only where that is worth the replays. */
enum { LARGE_PAYLOAD = 4096, WINDOW_SIZE = 256 };

struct reducer {
    struct judge judge;
    const struct outline *outline;
    const char *stage;
    ARRAY(bool) kept;
    struct map rejected; /* by their looks: drafts of the best trace that were no good */
    bool slices_hold;    /* the outline knows all that the failure needs */
};

typedef ARRAY(size_t) node_list;

static bool *keep_all(struct reducer *reducer, bool value)
{
    ARRAY_RESERVE(&reducer->kept, reducer->outline->nodes.count);
    return memset(reducer->kept.items, value, reducer->outline->nodes.count);
}

static bool is_root(const struct reducer *reducer, const struct node *node)
{
    const struct failure *failure = &reducer->judge.failure;
    uint64_t number = node->call.number;
    /* A result may arrive with a callback, which has the number of the call before it. */
    if (!node->numbered)
        return node->brings_results && number == failure->call.number;
    return number == failure->call.number || number == failure->earlier_call;
}

static bool propose(struct reducer *reducer, struct draft draft, enum leeway leeway)
{
    bool accepted = judge_try(&reducer->judge, draft, leeway);
    if (accepted)
        map_free(&reducer->rejected, NULL);
    const struct reduce_options *options = reducer->judge.options;
    if (options->progress)
        options->progress(reducer->judge.reduction, reducer->stage);
    return accepted;
}

/* Leaving out one stretch of a loop is like leaving out any other, so it is tried once. */
static bool propose_calls(struct reducer *reducer, enum leeway leeway)
{
    const bool *kept = reducer->kept.items;
    uint64_t looks = leeway;
    size_t count = 0;
    for (size_t i = 0; i < reducer->outline->nodes.count; i++) {
        const struct node *node = &reducer->outline->nodes.items[i];
        if (!kept[i] && is_root(reducer, node))
            return false;
        if (kept[i])
            looks = hash_bytes(&node->looks, sizeof node->looks, looks).low;
        count += kept[i];
    }
    if (!count || count == reducer->outline->nodes.count ||
        map_put(&reducer->rejected, looks, reducer))
        return false;
    return propose(reducer, (struct draft){.kept = kept}, leeway);
}

/* Keeps the calls where the failure shows, and returns the node after the last of them. */
static size_t keep_roots(struct reducer *reducer)
{
    size_t end = 0;
    for (size_t i = 0; i < reducer->outline->nodes.count; i++) {
        const struct node *node = &reducer->outline->nodes.items[i];
        if (!is_root(reducer, node))
            continue;
        reducer->kept.items[i] = true;
        end = i + 1;
        ARRAY_FOREACH (use, &node->uses) {
            if (node->part == PART_FOLLOWER && use->creator != NO_NODE)
                reducer->kept.items[use->creator] = true;
        }
    }
    return end ? end : reducer->outline->nodes.count;
}

static void keep_actions(struct reducer *reducer, size_t end)
{
    for (size_t i = 0; i < end; i++)
        reducer->kept.items[i] |= reducer->outline->nodes.items[i].part == PART_ACTION;
}

/* Without a reference, nothing can tell the right result of another computation. */
static bool may_change_results(const struct judge *judge)
{
    return judge->has_reference || judge->failure.kind != FAILURE_DIFFERENCE;
}

/* Most failures come from the last few actions that lead to them. Trying those first spares the
 * replays of nearly the whole trace. */
static bool slice_tail(struct reducer *reducer)
{
    enum { GROWTH = 4 };
    const struct outline *outline = reducer->outline;
    bool *kept = keep_all(reducer, false);
    size_t end = keep_roots(reducer);
    const struct failure *failure = &reducer->judge.failure;
    if (failure->kind != FAILURE_DIFFERENCE)
        keep_actions(reducer, end);
    slice_grow(outline, kept, SLICE_DATA, end);
    node_list actions = {0};
    for (size_t i = end; i-- > 0;) {
        if (kept[i] && outline->nodes.items[i].part == PART_ACTION)
            ARRAY_PUSH(&actions, i);
    }
    bool found = false;
    for (size_t count = 2; !found && count <= actions.count / GROWTH; count *= GROWTH) {
        keep_all(reducer, false);
        for (size_t i = 0; i < count; i++)
            kept[actions.items[i]] = true;
        slice_grow(outline, kept, SLICE_UPLOADS, keep_roots(reducer));
        found = propose_calls(reducer, LEEWAY_ANY);
    }
    ARRAY_FREE(&actions);
    return found;
}

/* From the boldest to the most careful. */
static bool slice(struct reducer *reducer)
{
    enum { ROOTS, EARLIER_ACTIONS, ALL_ACTIONS, PREFIX };
    const struct outline *outline = reducer->outline;
    reducer->slices_hold = true;
    if (may_change_results(&reducer->judge) && slice_tail(reducer))
        return true;
    for (int seeds = ROOTS; seeds <= PREFIX; seeds++) {
        bool *kept = keep_all(reducer, false);
        size_t end = keep_roots(reducer);
        end = seeds == ALL_ACTIONS ? outline->nodes.count : end;
        if (seeds == PREFIX) {
            reducer->slices_hold = false;
            memset(kept, true, end);
        } else if (seeds != ROOTS) {
            keep_actions(reducer, end);
        }
        slice_grow(outline, kept, SLICE_DATA, end);
        if (!memchr(kept, false, outline->nodes.count))
            return false;
        if (propose_calls(reducer, LEEWAY_SLICE))
            return true;
    }
    return false;
}

struct removal {
    bool (*may_go)(const struct reducer *reducer, const struct node *node);
    bool (*try_without)(struct reducer *reducer, const size_t *nodes, size_t count);
};

static void list_nodes(const struct reducer *reducer, struct removal removal, node_list *list)
{
    list->count = 0;
    for (size_t i = 0; i < reducer->outline->nodes.count; i++) {
        const struct node *node = &reducer->outline->nodes.items[i];
        if (node->numbered && !is_root(reducer, node) && removal.may_go(reducer, node))
            ARRAY_PUSH(list, i);
    }
}

/* Delta debugging: leaves out ever shorter stretches, from the end backwards. */
static bool remove_stretches(struct reducer *reducer, struct removal removal)
{
    node_list list = {0};
    bool progressed = false;
    list_nodes(reducer, removal, &list);
    for (size_t length = list.count; length; length = length > 1 ? (length + 1) / 2 : 0) {
        for (size_t end = list.count; end && !reducer->judge.reduction->error;) {
            size_t start = end - MIN(end, length);
            if (removal.try_without(reducer, list.items + start, end - start)) {
                progressed = true;
                list_nodes(reducer, removal, &list);
            }
            end = MIN(start, list.count);
        }
    }
    ARRAY_FREE(&list);
    return progressed;
}

static void keep_all_but(struct reducer *reducer, const size_t *nodes, size_t count)
{
    bool *kept = keep_all(reducer, true);
    for (size_t i = 0; i < count; i++)
        kept[nodes[i]] = false;
    slice_prune(reducer->outline, kept);
}

static bool is_action(const struct reducer *reducer, const struct node *node)
{
    (void)reducer;
    return node->part == PART_ACTION;
}

/* An action takes with it the state, barriers and objects that only it needed. */
static bool try_without_actions(struct reducer *reducer, const size_t *nodes, size_t count)
{
    const struct outline *outline = reducer->outline;
    keep_all_but(reducer, nodes, count);
    if (reducer->slices_hold) {
        for (size_t i = 0; i < outline->nodes.count; i++)
            reducer->kept.items[i] &= outline->nodes.items[i].part == PART_ACTION;
        keep_roots(reducer);
        slice_grow(outline, reducer->kept.items, SLICE_UPLOADS, outline->nodes.count);
    }
    return propose_calls(reducer, LEEWAY_ANY);
}

static bool remove_actions(struct reducer *reducer)
{
    return may_change_results(&reducer->judge) &&
           remove_stretches(reducer, (struct removal){is_action, try_without_actions});
}

static bool may_be_idle(const struct reducer *reducer, const struct node *node)
{
    enum function_id id = node->call.function;
    /* A replay can do without these, though a program cannot. */
    if (id == FN_eglInitialize || id == FN_eglBindAPI || node->retains)
        return false;
    /* Without results to compare, nothing shows what a kernel does with another argument. */
    return !(reducer->judge.failure.kind == FAILURE_STOP && node->part == PART_SETTER &&
             node->subject);
}

static bool try_without_calls(struct reducer *reducer, const size_t *nodes, size_t count)
{
    keep_all_but(reducer, nodes, count);
    return propose_calls(reducer, LEEWAY_NONE);
}

static bool remove_calls(struct reducer *reducer)
{
    const struct judge *judge = &reducer->judge;
    return (judge->has_reference || judge->failure.kind == FAILURE_TEST) &&
           remove_stretches(reducer, (struct removal){may_be_idle, try_without_calls});
}

static bool try_window(struct reducer *reducer, size_t cargo, struct range window)
{
    struct draft draft = {keep_all(reducer, true), false, &reducer->outline->cargoes.items[cargo],
                          window};
    return propose(reducer, draft, LEEWAY_ELSEWHERE);
}

/* None of the payload, or the part where the wrong element lies, or else ever smaller halves. */
static void narrow_cargo(struct reducer *reducer, size_t index)
{
    const struct cargo cargo = reducer->outline->cargoes.items[index];
    struct range window = {0, cargo.range.end - cargo.range.start};
    uint64_t wrong = reducer->judge.failure.difference.offset - cargo.range.start;
    if (window.end <= LARGE_PAYLOAD || try_window(reducer, index, (struct range){0}) ||
        (wrong < window.end &&
         try_window(reducer, index, range_at(wrong - wrong % WINDOW_SIZE, WINDOW_SIZE))))
        return;
    while (window.end - window.start > LARGE_PAYLOAD) {
        uint64_t half = (window.end - window.start) / 2 / WINDOW_SIZE * WINDOW_SIZE;
        if (try_window(reducer, index, range_at(window.start, half)))
            window.end = window.start + half;
        else if (try_window(reducer, index, (struct range){window.start + half, window.end}))
            window.start += half;
        else
            return;
        /* A result is cut to the window, while an upload keeps its size. */
        if (cargo.read_back)
            window = range_at(0, window.end - window.start);
    }
}

static void shrink_data(struct reducer *reducer)
{
    const struct judge *judge = &reducer->judge;
    for (size_t i = reducer->outline->cargoes.count; i-- > 0 && !judge->reduction->error;) {
        if (i < reducer->outline->cargoes.count &&
            (reducer->outline->cargoes.items[i].read_back || judge->has_reference ||
             judge->failure.kind == FAILURE_FINDING))
            narrow_cargo(reducer, i);
    }
}

/* Goes round the passes until none of them finds anything more. */
static void remove_all(struct reducer *reducer)
{
    static const struct {
        const char *name;
        bool (*run)(struct reducer *reducer);
    } passes[] = {
        {"slicing", slice},
        {"removing work", remove_actions},
        {"removing single calls", remove_calls},
    };
    for (size_t turn = 0, idle = 0; idle < LENGTH_OF(passes); turn++) {
        size_t pass = turn % LENGTH_OF(passes);
        reducer->stage = passes[pass].name;
        idle = passes[pass].run(reducer) ? 1 : idle + 1;
        if (reducer->judge.reduction->error)
            return;
        /* Only now are runs short. What was rejected before may have been bad luck. */
        if (turn == 0) {
            judge_measure(&reducer->judge);
            idle = reducer->judge.is_flaky ? 0 : idle;
            if (reducer->judge.is_flaky)
                map_free(&reducer->rejected, NULL);
        }
    }
}

struct reduction reduce_run(const struct reduce_options *options)
{
    struct reduction reduction = {0};
    struct reducer reducer = {.judge = {.options = options, .reduction = &reduction},
                              .outline = &reducer.judge.outline};
    if (judge_open(&reducer.judge)) {
        if (options->progress)
            options->progress(&reduction, "slicing");
        remove_all(&reducer);
        reducer.stage = "shrinking data";
        shrink_data(&reducer);
        if (reducer.judge.is_flaky)
            judge_measure(&reducer.judge);
    }
    judge_close(&reducer.judge);
    ARRAY_FREE(&reducer.kept);
    map_free(&reducer.rejected, NULL);
    return reduction;
}
