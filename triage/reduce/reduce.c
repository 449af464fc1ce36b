/* The passes, each of which proposes candidates to the evaluator. */
#include "triage/reduce/reduce.h"

#include <sys/param.h>

#include "base/hash.h"
#include "triage/reduce/delta.h"
#include "triage/reduce/evaluator.h"
#include "triage/reduce/slice.h"

/* Data is cut down only where that is worth the replays. */
enum { LARGE_PAYLOAD = 4096, KEPT_SIZE = 256 };

struct reducer {
    struct evaluator evaluator;
    const struct dependency_graph *graph;
    const char *stage;
    ARRAY(bool) kept;
    struct map rejected; /* signatures that failed since the last success */
    bool slices_hold;    /* the graph knows all that the failure needs */
};

typedef ARRAY(size_t) node_list;

static bool *keep_all(struct reducer *reducer, bool value)
{
    ARRAY_RESERVE(&reducer->kept, reducer->graph->nodes.count);
    return memset(reducer->kept.items, value, reducer->graph->nodes.count);
}

static bool is_root(const struct reducer *reducer, const struct node *node)
{
    const struct failure *failure = &reducer->evaluator.failure;
    uint64_t number = node->call.number;
    /* A result may arrive with a callback, which has the number of the call before it. */
    if (!node->numbered)
        return node->brings_results && number == failure->call.number;
    return number == failure->call.number || number == failure->earlier_call;
}

static bool propose(struct reducer *reducer, struct candidate candidate,
                    enum allowed_change allowed)
{
    bool accepted = evaluator_try(&reducer->evaluator, candidate, allowed);
    if (accepted)
        map_free(&reducer->rejected, NULL);
    const struct reduce_options *options = reducer->evaluator.options;
    if (options->progress)
        options->progress(reducer->evaluator.reduction, reducer->stage);
    return accepted;
}

/* Leaving out some iterations of a loop is like leaving out any others, so it is tried once. */
static bool propose_calls(struct reducer *reducer, enum allowed_change allowed)
{
    slice_settle_command_buffers(reducer->graph, reducer->kept.items);
    const bool *kept = reducer->kept.items;
    uint64_t signature = allowed;
    size_t count = 0;
    for (size_t i = 0; i < reducer->graph->nodes.count; i++) {
        const struct node *node = &reducer->graph->nodes.items[i];
        if (!kept[i] && is_root(reducer, node))
            return false;
        if (kept[i])
            signature = hash_bytes(&node->signature, sizeof node->signature, signature).low;
        count += kept[i];
    }
    if (!count || count == reducer->graph->nodes.count ||
        map_put(&reducer->rejected, signature, reducer))
        return false;
    return propose(reducer, (struct candidate){.kept = kept}, allowed);
}

/* Keeps the calls where the failure shows, and returns the node after the last of them. */
static size_t keep_roots(struct reducer *reducer)
{
    size_t end = 0;
    for (size_t i = 0; i < reducer->graph->nodes.count; i++) {
        const struct node *node = &reducer->graph->nodes.items[i];
        if (!is_root(reducer, node))
            continue;
        reducer->kept.items[i] = true;
        end = i + 1;
        ARRAY_FOREACH (use, &node->uses) {
            if (node->purpose == PURPOSE_FINALISER && use->creator != NO_NODE)
                reducer->kept.items[use->creator] = true;
        }
    }
    return end ? end : reducer->graph->nodes.count;
}

static void keep_actions(struct reducer *reducer, size_t end)
{
    for (size_t i = 0; i < end; i++)
        reducer->kept.items[i] |= reducer->graph->nodes.items[i].purpose == PURPOSE_ACTION;
}

/* Without a reference, nothing can tell the right result of another computation. */
static bool may_change_results(const struct evaluator *evaluator)
{
    return evaluator->has_reference || evaluator->failure.kind != FAILURE_DIFFERENCE;
}

/* Most failures come from the last few actions that lead to them. Trying those first spares the
 * replays of nearly the whole trace. */
static bool slice_tail(struct reducer *reducer)
{
    enum { GROWTH = 4 };
    const struct dependency_graph *graph = reducer->graph;
    bool *kept = keep_all(reducer, false);
    size_t end = keep_roots(reducer);
    const struct failure *failure = &reducer->evaluator.failure;
    if (failure->kind != FAILURE_DIFFERENCE)
        keep_actions(reducer, end);
    slice_grow(graph, kept, SLICE_DATA, end);
    node_list actions = {0};
    for (size_t i = end; i-- > 0;) {
        if (kept[i] && graph->nodes.items[i].purpose == PURPOSE_ACTION)
            ARRAY_PUSH(&actions, i);
    }
    bool found = false;
    for (size_t count = 2; !found && count <= actions.count / GROWTH; count *= GROWTH) {
        keep_all(reducer, false);
        for (size_t i = 0; i < count; i++)
            kept[actions.items[i]] = true;
        slice_grow(graph, kept, SLICE_UPLOADS, keep_roots(reducer));
        found = propose_calls(reducer, CHANGE_ANY);
    }
    ARRAY_FREE(&actions);
    return found;
}

/* From the smallest slice to the largest. */
static bool slice(struct reducer *reducer)
{
    enum { ROOTS, EARLIER_ACTIONS, ALL_ACTIONS, PREFIX };
    const struct dependency_graph *graph = reducer->graph;
    reducer->slices_hold = true;
    if (may_change_results(&reducer->evaluator) && slice_tail(reducer))
        return true;
    for (int seeds = ROOTS; seeds <= PREFIX; seeds++) {
        bool *kept = keep_all(reducer, false);
        size_t end = keep_roots(reducer);
        end = seeds == ALL_ACTIONS ? graph->nodes.count : end;
        if (seeds == PREFIX) {
            reducer->slices_hold = false;
            memset(kept, true, end);
        } else if (seeds != ROOTS) {
            keep_actions(reducer, end);
        }
        slice_grow(graph, kept, SLICE_DATA, end);
        if (!memchr(kept, false, graph->nodes.count))
            return false;
        if (propose_calls(reducer, CHANGE_SLICE))
            return true;
    }
    return false;
}

struct removal {
    struct reducer *reducer;
    bool (*is_removable)(const struct reducer *reducer, const struct node *node);
    bool (*try_without)(struct reducer *reducer, const size_t *nodes, size_t count);
    node_list list;
};

static size_t list_nodes(void *user)
{
    struct removal *removal = user;
    const struct reducer *reducer = removal->reducer;
    removal->list.count = 0;
    for (size_t i = 0; i < reducer->graph->nodes.count; i++) {
        const struct node *node = &reducer->graph->nodes.items[i];
        if (node->numbered && !is_root(reducer, node) && removal->is_removable(reducer, node))
            ARRAY_PUSH(&removal->list, i);
    }
    return removal->list.count;
}

static bool try_without_nodes(void *user, struct range items)
{
    const struct removal *removal = user;
    return !removal->reducer->evaluator.reduction->error &&
           removal->try_without(removal->reducer, removal->list.items + items.start,
                                items.end - items.start);
}

static bool remove_ranges(struct removal removal)
{
    bool progressed = delta_remove((struct delta){&removal, list_nodes, try_without_nodes});
    ARRAY_FREE(&removal.list);
    return progressed;
}

static void keep_all_but(struct reducer *reducer, const size_t *nodes, size_t count)
{
    bool *kept = keep_all(reducer, true);
    for (size_t i = 0; i < count; i++)
        kept[nodes[i]] = false;
    slice_prune(reducer->graph, kept);
}

static bool is_action(const struct reducer *reducer, const struct node *node)
{
    (void)reducer;
    return node->purpose == PURPOSE_ACTION;
}

/* An action takes with it the state, barriers and objects that only it needed. */
static bool try_without_actions(struct reducer *reducer, const size_t *nodes, size_t count)
{
    const struct dependency_graph *graph = reducer->graph;
    keep_all_but(reducer, nodes, count);
    if (reducer->slices_hold) {
        for (size_t i = 0; i < graph->nodes.count; i++)
            reducer->kept.items[i] &= graph->nodes.items[i].purpose == PURPOSE_ACTION;
        keep_roots(reducer);
        slice_grow(graph, reducer->kept.items, SLICE_UPLOADS, graph->nodes.count);
    }
    return propose_calls(reducer, CHANGE_ANY);
}

static bool remove_actions(struct reducer *reducer)
{
    return may_change_results(&reducer->evaluator) &&
           remove_ranges((struct removal){reducer, is_action, .try_without = try_without_actions});
}

static bool may_be_redundant(const struct reducer *reducer, const struct node *node)
{
    enum function_id id = node->call.function;
    /* A replay can do without these, though a program cannot. */
    if (id == FN_eglInitialize || id == FN_eglBindAPI || node->retains)
        return false;
    /* Without results to compare, nothing shows what a kernel does with another argument. */
    return !(reducer->evaluator.failure.kind == FAILURE_STOP && node->purpose == PURPOSE_SETTER &&
             node->subject);
}

static bool try_without_calls(struct reducer *reducer, const size_t *nodes, size_t count)
{
    keep_all_but(reducer, nodes, count);
    return propose_calls(reducer, CHANGE_NONE);
}

static bool remove_calls(struct reducer *reducer)
{
    const struct evaluator *evaluator = &reducer->evaluator;
    return (evaluator->has_reference || evaluator->failure.kind == FAILURE_TEST) &&
           remove_ranges(
               (struct removal){reducer, may_be_redundant, .try_without = try_without_calls});
}

static bool try_keeping_bytes(struct reducer *reducer, size_t payload, struct range kept_bytes)
{
    struct candidate candidate = {keep_all(reducer, true),
                                  .trimmed = &reducer->graph->data_payloads.items[payload],
                                  kept_bytes};
    return propose(reducer, candidate, CHANGE_ELSEWHERE);
}

/* None of the payload, or the part where the wrong element lies, or else ever smaller halves. */
static void narrow_payload(struct reducer *reducer, size_t index)
{
    const struct data_payload payload = reducer->graph->data_payloads.items[index];
    struct range kept_bytes = {0, payload.range.end - payload.range.start};
    uint64_t wrong = reducer->evaluator.failure.difference.offset - payload.range.start;
    if (kept_bytes.end <= LARGE_PAYLOAD || try_keeping_bytes(reducer, index, (struct range){0}) ||
        (wrong < kept_bytes.end &&
         try_keeping_bytes(reducer, index, range_at(wrong - wrong % KEPT_SIZE, KEPT_SIZE))))
        return;
    while (kept_bytes.end - kept_bytes.start > LARGE_PAYLOAD) {
        uint64_t half = (kept_bytes.end - kept_bytes.start) / 2 / KEPT_SIZE * KEPT_SIZE;
        if (try_keeping_bytes(reducer, index, range_at(kept_bytes.start, half)))
            kept_bytes.end = kept_bytes.start + half;
        else if (try_keeping_bytes(reducer, index,
                                   (struct range){kept_bytes.start + half, kept_bytes.end}))
            kept_bytes.start += half;
        else
            return;
        /* A result is cut to the kept bytes, while an upload keeps its size. */
        if (payload.read_back)
            kept_bytes = range_at(0, kept_bytes.end - kept_bytes.start);
    }
}

static void shrink_data(struct reducer *reducer)
{
    const struct evaluator *evaluator = &reducer->evaluator;
    for (size_t i = reducer->graph->data_payloads.count; i-- > 0 && !evaluator->reduction->error;) {
        if (i < reducer->graph->data_payloads.count &&
            (reducer->graph->data_payloads.items[i].read_back || evaluator->has_reference ||
             evaluator->failure.kind == FAILURE_FINDING))
            narrow_payload(reducer, i);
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
        if (reducer->evaluator.reduction->error)
            return;
        /* Only now are runs short. What was rejected before may have been bad luck. */
        if (turn == 0) {
            evaluator_measure(&reducer->evaluator);
            idle = reducer->evaluator.is_flaky ? 0 : idle;
            if (reducer->evaluator.is_flaky)
                map_free(&reducer->rejected, NULL);
        }
    }
}

struct reduction reduce_run(const struct reduce_options *options)
{
    struct reduction reduction = {0};
    struct reducer reducer = {.evaluator = {.options = options, .reduction = &reduction},
                              .graph = &reducer.evaluator.graph};
    if (evaluator_open(&reducer.evaluator)) {
        if (options->progress)
            options->progress(&reduction, "slicing");
        remove_all(&reducer);
        reducer.stage = "shrinking data";
        shrink_data(&reducer);
        if (reducer.evaluator.is_flaky)
            evaluator_measure(&reducer.evaluator);
    }
    evaluator_close(&reducer.evaluator);
    ARRAY_FREE(&reducer.kept);
    map_free(&reducer.rejected, NULL);
    return reduction;
}
