#include "triage/reduce/slice.h"

/* One pass from the last call to the first. Positions are nodes, and NO_NODE is never. */
struct sweep {
    bool *kept;
    enum slice_depth depth;
    bool *alive;     /* for each object: whether some kept call uses it */
    size_t *used_at; /* for each object: the next kept call that depends on its state */
    size_t read_at[PURPOSE_COUNT]; /* the same for all state of a kind */
    struct map replaced_at;        /* by slot: one more than the next call that replaces it */
    struct demand demand;
    bool grew;
};

static void set_flag(struct sweep *sweep, bool *flag)
{
    sweep->grew |= !*flag;
    *flag = true;
}

static bool supplies_data(const struct sweep *sweep, const struct node *node)
{
    return node->command && sweep->depth != SLICE_STATE &&
           demand_needs(&sweep->demand, node->command, sweep->depth == SLICE_UPLOADS);
}

static bool supplies_state(const struct sweep *sweep, const struct node *node)
{
    if (node->purpose < PURPOSE_STATE_CHANGE || (node->subject && !sweep->alive[node->subject]))
        return false;
    bool is_own = node->purpose == PURPOSE_SETTER && node->subject;
    size_t read_at = is_own ? sweep->used_at[node->subject] : sweep->read_at[node->purpose];
    size_t replaced_at = word_from_pointer(map_get(&sweep->replaced_at, node->slot)) - 1;
    return read_at < replaced_at;
}

static void keep_dependencies(struct sweep *sweep, const struct node *node, size_t index)
{
    ARRAY_FOREACH (use, &node->uses) {
        if (use->optional)
            continue;
        if (use->creator != NO_NODE)
            set_flag(sweep, &sweep->kept[use->creator]);
        set_flag(sweep, &sweep->alive[use->object]);
        bool only_sets = node->purpose > PURPOSE_STATE_CHANGE && use->object == node->subject;
        if (!only_sets && node->purpose != PURPOSE_FINALISER)
            sweep->used_at[use->object] = index;
    }
    bool acts = node->purpose == PURPOSE_ACTION || node->command;
    for (enum purpose purpose = PURPOSE_STATE_CHANGE; purpose < PURPOSE_COUNT; purpose++) {
        if (acts || (node->purpose >= PURPOSE_STATE_CHANGE && purpose > node->purpose))
            sweep->read_at[purpose] = index;
    }
    if (node->command)
        demand_take(&sweep->demand, node->command);
}

static void sweep_back(struct sweep *sweep, const struct dependency_graph *graph, size_t end)
{
    memset(sweep->used_at, 0xff, (graph->object_count + 1) * sizeof *sweep->used_at);
    memset(sweep->read_at, 0xff, sizeof sweep->read_at);
    for (size_t i = end; i-- > 0;) {
        const struct node *node = &graph->nodes.items[i];
        if (!sweep->kept[i] && (supplies_data(sweep, node) || supplies_state(sweep, node)))
            set_flag(sweep, &sweep->kept[i]);
        if (sweep->kept[i])
            keep_dependencies(sweep, node, i);
        /* The last call of all may be a wait or a link, which needs what came before it too. */
        for (enum purpose purpose = PURPOSE_STATE_CHANGE;
             i == end - 1 && sweep->kept[i] && purpose < PURPOSE_COUNT; purpose++)
            sweep->read_at[purpose] = i;
        if (node->slot && node->purpose != PURPOSE_NONE)
            map_put(&sweep->replaced_at, node->slot, word_to_pointer(i + 1));
    }
    map_free(&sweep->replaced_at, NULL);
    demand_free(&sweep->demand);
}

static bool has_dependencies(const struct node *node, const bool *kept)
{
    bool lists_any = false;
    bool lists_kept = false;
    ARRAY_FOREACH (use, &node->uses) {
        bool exists = use->creator == NO_NODE || kept[use->creator];
        if (!exists && !use->optional)
            return false;
        lists_any |= use->optional;
        lists_kept |= use->optional && exists;
    }
    return node->purpose != PURPOSE_FINALISER || node->command || lists_kept || !lists_any;
}

void slice_grow(const struct dependency_graph *graph, bool *kept, enum slice_depth depth,
                size_t end)
{
    struct sweep sweep = {
        .kept = kept,
        .depth = depth,
        .alive = memory_zeroed((graph->object_count + 1) * sizeof *sweep.alive),
        .used_at = memory_zeroed((graph->object_count + 1) * sizeof *sweep.used_at),
    };
    do {
        sweep.grew = false;
        sweep_back(&sweep, graph, end);
        for (size_t i = 0; i < end; i++) {
            const struct node *node = &graph->nodes.items[i];
            if (node->purpose == PURPOSE_FINALISER && node->uses.count &&
                has_dependencies(node, kept))
                set_flag(&sweep, &kept[i]);
        }
    } while (sweep.grew);
    free(sweep.alive);
    free(sweep.used_at);
}

void slice_prune(const struct dependency_graph *graph, bool *kept)
{
    for (size_t i = 0; i < graph->nodes.count; i++)
        kept[i] = kept[i] && has_dependencies(&graph->nodes.items[i], kept);
}

static uint32_t flags_of(const struct node *node)
{
    return node->call.function < FUNCTION_COUNT ? functions[node->call.function].flags : 0;
}

/* The trace may hold only the end of a run. */
static bool lacks_creator(const struct node *node)
{
    ARRAY_FOREACH (use, &node->uses) {
        if (use->creator == NO_NODE)
            return true;
    }
    return false;
}

/* True if the kept ones are a prefix, releases aside, in which no command lacks its enqueue. */
static bool command_buffers_agree(const struct dependency_graph *graph, const bool *kept)
{
    bool has_dropped = false, ends_with_enqueue = false;
    ARRAY_FOREACH (node, &graph->nodes) {
        uint32_t flags = flags_of(node);
        if (!(flags & (FUNCTION_EXPANDED | FUNCTION_IMPLIED)) || flags & FUNCTION_QUERY ||
            node->purpose == PURPOSE_FINALISER)
            continue;
        if (!kept[node - graph->nodes.items])
            has_dropped = true;
        else if (has_dropped || lacks_creator(node))
            return false;
        else if (flags & FUNCTION_WORK || node->call.function == FN_clEnqueueCommandBufferKHR)
            ends_with_enqueue = flags & FUNCTION_EXPANDED;
    }
    return ends_with_enqueue;
}

void slice_settle_command_buffers(const struct dependency_graph *graph, bool *kept)
{
    if (command_buffers_agree(graph, kept))
        return;
    for (size_t i = 0; i < graph->nodes.count; i++)
        kept[i] &= !(flags_of(&graph->nodes.items[i]) & FUNCTION_EXPANDED);
}
