#include "triage/cut/cut.h"

#include "triage/cut/hidden_state.h"
#include "triage/cut/uploads.h"
#include "triage/reduce/candidate.h"
#include "triage/reduce/slice.h"

#define LACKING_REASON "the trace was cut, and starts without its contents"

static bool maps(const struct node *node)
{
    for (size_t i = 0; node->command && i < node->command->uses.count; i++) {
        if (node->command->uses.items[i].mode & ACCESS_MAPS)
            return true;
    }
    return false;
}

/* Whether the snapshot stands for all that a call before it did. */
static bool is_superseded(const struct node *node)
{
    bool synchronises = node->call.function < FUNCTION_COUNT &&
                        functions[node->call.function].effect == EFFECT_SYNCHRONISES;
    return synchronises || (node->purpose == PURPOSE_ACTION && !maps(node));
}

/* What cannot be captured, such as a compressed texture, keeps its uploads. Whatever else wrote it
 * goes into `lacking`. */
static bool uploads_lacking(const struct snapshot *snapshot, const struct node *node,
                            struct map *lacking)
{
    bool uploads = false;
    for (size_t i = 0; node->command && i < node->command->uses.count; i++) {
        const struct data_use *use = &node->command->uses.items[i];
        struct initial_contents *contents = map_get(&snapshot->contents, use->storage);
        if (!contents || !contents->is_lacking || !(use->mode & ACCESS_WRITES))
            continue;
        if (use->uploads && use->time == USE_DURING && !node->command->unordered_since)
            uploads = true;
        else
            map_put(lacking, contents->level.storage.root, contents);
    }
    return uploads;
}

/* The calls of a display list do nothing yet, so all of them stay. Those from glBegin to glEnd are
 * one draw, which stays or goes as a whole. */
static void join_brackets(const struct dependency_graph *graph, size_t count, bool *allowed,
                          bool *kept)
{
    size_t opening = NO_NODE;
    for (size_t i = 0; i < count; i++) {
        enum function_id id = graph->nodes.items[i].call.function;
        bool is_in_list =
            opening != NO_NODE && graph->nodes.items[opening].call.function == FN_glNewList;
        if (opening == NO_NODE && (id == FN_glNewList || id == FN_glBegin))
            opening = i;
        if (opening == NO_NODE || id != (is_in_list ? FN_glEndList : FN_glEnd))
            continue;
        for (; opening <= i; opening++) {
            if (graph->nodes.items[opening].call.thread == graph->nodes.items[i].call.thread)
                allowed[opening] = kept[opening] = is_in_list || kept[i];
        }
        opening = NO_NODE;
    }
}

/* A release that only undid a retain goes if that retain has gone, or it would delete the object.
 */
static void balance_references(const struct dependency_graph *graph, size_t count, bool *kept)
{
    size_t *retained = memory_zeroed((graph->object_count + 1) * sizeof *retained);
    for (size_t i = 0; i < count; i++) {
        const struct node *node = &graph->nodes.items[i];
        if (!kept[i] || node->purpose != PURPOSE_NONE || !node->uses.count ||
            node->call.function >= FUNCTION_COUNT)
            continue;
        size_t *references = &retained[node->uses.items[0].object];
        if (node->retains)
            ++*references;
        else if (functions[node->call.function].flags & FUNCTION_RELEASES)
            *references -= kept[i] = *references > 0;
    }
    free(retained);
}

/* Returns a flag for each node. */
static bool *choose_calls(const struct dependency_graph *graph, const struct snapshot *snapshot,
                          struct range calls, struct map *lacking)
{
    size_t count = 0;
    while (count < graph->nodes.count && graph->nodes.items[count].call.number < calls.end)
        count++;
    bool *allowed = memory_zeroed(graph->nodes.count + 1);
    bool *kept = memory_zeroed(graph->nodes.count + 1);
    for (size_t i = 0; i < count; i++) {
        const struct node *node = &graph->nodes.items[i];
        kept[i] = node->call.number >= calls.start || node->call.function == FN_eglThreadEnded ||
                  uploads_lacking(snapshot, node, lacking);
        allowed[i] = kept[i] || !is_superseded(node);
    }
    join_brackets(graph, count, allowed, kept);
    slice_prune(graph, allowed);
    for (size_t i = 0; i < count; i++)
        kept[i] &= allowed[i];
    slice_grow(graph, kept, SLICE_STATE, count);
    for (size_t i = 0; i < count; i++)
        kept[i] &= allowed[i];
    slice_prune(graph, kept);
    balance_references(graph, count, kept);
    slice_settle_command_buffers(graph, kept);
    free(allowed);
    return kept;
}

/* With the gaps up to the last call, and one for each storage that lacks its contents. */
static Pb__Facts facts_of_cut(const struct cut_options *options, const struct snapshot *snapshot,
                              const string_list *lacking, struct arena *arena)
{
    Pb__Facts facts = *trace_summary(options->trace)->facts;
    Pb__Gap **gaps = arena_alloc(arena, (facts.n_gaps + lacking->count) * sizeof(Pb__Gap *));
    size_t count = 0;
    for (size_t i = 0; i < facts.n_gaps; i++) {
        if (facts.gaps[i]->call < options->calls.end)
            gaps[count++] = facts.gaps[i];
    }
    ARRAY_FOREACH (name, lacking) {
        Pb__Gap *gap = gaps[count++] = arena_alloc(arena, sizeof *gap);
        pb__gap__init(gap);
        gap->subject = *name;
        gap->reason = LACKING_REASON;
        gap->call = options->calls.start;
    }
    facts.gaps = gaps;
    facts.n_gaps = count;
    facts.ending_signal = 0;
    if (options->stands_alone && snapshot->replayed) {
        facts.drivers = trace_summary(snapshot->replayed)->facts->drivers;
        facts.n_drivers = trace_summary(snapshot->replayed)->facts->n_drivers;
    }
    return facts;
}

static uint64_t last_allocation(const struct dependency_graph *graph, const bool *kept,
                                uint64_t end)
{
    uint64_t last = 0;
    for (size_t i = 0; i < graph->nodes.count && graph->nodes.items[i].call.number < end; i++) {
        struct call_mark call = graph->nodes.items[i].call;
        if (kept[i] && cl_function_allocates(call.function))
            last = call.number;
    }
    return last;
}

static void write_calls(const struct cut_options *options, const struct dependency_graph *graph,
                        const struct snapshot *snapshot, struct cut_result *result)
{
    struct map lacking = {0};
    bool *kept = choose_calls(graph, snapshot, options->calls, &lacking);
    MAP_FOREACH (entry, &lacking)
        string_list_add(&result->lacking, ((const struct initial_contents *)entry->value)->name);
    map_free(&lacking, NULL);
    if (!options->stands_alone)
        find_hidden_state(options, &graph->data, &result->lacking);

    struct arena arena = {0};
    Pb__Facts facts = facts_of_cut(options, snapshot, &result->lacking, &arena);
    struct uploader uploader = {snapshot, .graph = graph, .options = options};
    uploader.last_allocation = last_allocation(graph, kept, options->calls.start);
    for (size_t i = 0; i < graph->nodes.count; i++) {
        const struct node *node = &graph->nodes.items[i];
        if (kept[i] && node->numbered && node->call.number < options->calls.start)
            uploader.last_before = node->call.number;
    }
    model_init(&uploader.model);
    struct candidate candidate = {kept, .facts = &facts, uploader_amend, &uploader};
    int error = candidate_write(&candidate, options->trace, graph, options->output_path);
    if (error)
        result->error = memory_printf("cannot write the trace: %s", strerror(error));
    result->first = uploader.first;
    model_free(&uploader.model);
    ARRAY_FREE(&uploader.allocations);
    ARRAY_FREE(&uploader.acquired);
    arena_clear(&arena);
    free(kept);
}

struct cut_result cut_write(const struct cut_options *options)
{
    struct dependency_graph graph = graph_read(options->trace, options->checker);
    struct snapshot snapshot = {0};
    struct cut_result result = {.error = snapshot_take(&snapshot, options, &graph.data)};
    result.is_unreplayed = result.error;
    if (!result.error)
        write_calls(options, &graph, &snapshot, &result);
    result.driver = snapshot.driver ? memory_printf("%s", snapshot.driver) : NULL;
    snapshot_free(&snapshot);
    graph_free(&graph);
    return result;
}

void cut_result_free(struct cut_result *result)
{
    free(result->error);
    free(result->driver);
    string_list_free(&result->lacking);
}
