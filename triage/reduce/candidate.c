#include "triage/reduce/candidate.h"

struct editor {
    const struct candidate *candidate;
    const struct dependency_graph *graph;
    struct trace *trace;
    uint64_t *numbers; /* for each node that has been written */
    uint64_t last_number;
    size_t entries;
    size_t open_nodes[MAX_THREADS];
};

uint64_t candidate_number(const struct candidate *candidate, const struct dependency_graph *graph,
                          uint64_t number)
{
    uint64_t count = 0;
    for (size_t i = 0; i < graph->nodes.count; i++) {
        const struct node *node = &graph->nodes.items[i];
        count += candidate->kept[i] && node->numbered && node->call.number <= number;
    }
    return count;
}

/* Zero for a dropped call. */
static uint64_t renumber(const void *user, uint64_t number)
{
    const struct editor *editor = user;
    size_t node = graph_find(editor->graph, number);
    return node != NO_NODE && editor->candidate->kept[node] ? editor->numbers[node] : 0;
}

static bool is_gone(const struct editor *editor, const struct node *node, uint64_t handle)
{
    ARRAY_FOREACH (use, &node->uses) {
        if (use->optional && use->handle == handle)
            return use->creator != NO_NODE && !editor->candidate->kept[use->creator];
    }
    return false;
}

/* Takes the objects that no longer exist out of a wait list, or a list of names to delete. */
static void shorten_list(const struct editor *editor, const struct node *node, struct call *call,
                         struct payload *payload, struct arena *arena)
{
    const struct param *param = &call->function->params[payload->arg];
    if (param->passing != PASS_IN || !param->object || param->count_arg == NO_ARG)
        return;
    struct elements list = call_elements(call, param->key);
    void *shorter = arena_alloc(arena, list.count * type_size(list.type));
    size_t count = 0;
    for (size_t i = 0; i < list.count; i++) {
        if (!is_gone(editor, node, elements_at(list, i)))
            type_store(list.type, shorter, count++, elements_at(list, i));
    }
    if (count == list.count)
        return;
    call->args[param->count_arg] = count;
    payload->data = shorter;
    payload->size = count * type_size(list.type);
    if (!count) {
        call->args[payload->arg] = 0;
        payload->role = PAYLOAD_REMOVED;
    }
}

static void trim(const struct editor *editor, const struct call *call, struct payload *payload,
                 struct arena *arena)
{
    struct range kept_bytes =
        range_common(editor->candidate->kept_bytes, range_at(0, payload->size));
    size_t size = range_is_empty(kept_bytes) ? 0 : kept_bytes.end - kept_bytes.start;
    const char *bytes = trace_load(editor->trace, call, payload);
    if (!bytes)
        return;
    if (payload->role != PAYLOAD_READBACK) {
        char *zeroed = arena_alloc(arena, payload->size);
        if (size)
            memcpy(zeroed + kept_bytes.start, bytes + kept_bytes.start, size);
        payload->data = zeroed;
    } else if (size) {
        payload->data = bytes + kept_bytes.start;
        payload->offset += kept_bytes.start;
        payload->size = size;
    } else {
        payload->role = PAYLOAD_REMOVED;
    }
}

static bool edit(void *user, struct call *call, struct rewrite *rewrite)
{
    struct editor *editor = user;
    struct arena *arena = &rewrite->arena;
    const struct candidate *candidate = editor->candidate;
    if (call->phase & CALL_ENTERS)
        editor->open_nodes[call->thread] = editor->entries++;
    size_t index = editor->open_nodes[call->thread];
    if (index >= editor->graph->nodes.count || !candidate->kept[index])
        return false;
    if (call->phase & CALL_ENTERS)
        editor->numbers[index] = editor->last_number += call_is_numbered(call);
    call->number = editor->numbers[index];
    const struct data_payload *trimmed = candidate->trimmed;
    if (trimmed && trimmed->node == index && trimmed->payload < call->payload_count)
        trim(editor, call, &call->payloads[trimmed->payload], arena);

    PAYLOAD_FOREACH (payload, call) {
        if (payload->role == PAYLOAD_ARGUMENT && payload->arg < call->function->param_count)
            shorten_list(editor, &editor->graph->nodes.items[index], call, payload, arena);
        if (payload->role == PAYLOAD_READBACK && candidate->without_results)
            payload->role = PAYLOAD_REMOVED;
    }
    rewrite_origins(call, renumber, editor, arena);
    if (candidate->amend)
        candidate->amend(candidate->user, editor->graph->nodes.items[index].call.number, call,
                         rewrite);
    ARRAY_FOREACH (added, &rewrite->added)
        added->number = ++editor->last_number;
    return true;
}

int candidate_write(const struct candidate *candidate, struct trace *trace,
                    const struct dependency_graph *graph, const char *path)
{
    struct arena arena = {0};
    struct editor *editor = arena_alloc(&arena, sizeof *editor);
    editor->candidate = candidate;
    editor->graph = graph;
    editor->trace = trace;
    editor->numbers = arena_alloc(&arena, graph->nodes.count * sizeof *editor->numbers);

    Pb__Facts facts = candidate->facts ? *candidate->facts : *trace_summary(trace)->facts;
    Pb__Gap **gaps = arena_alloc(&arena, facts.n_gaps * sizeof(Pb__Gap *));
    for (size_t i = 0; i < facts.n_gaps; i++) {
        gaps[i] = arena_copy(&arena, facts.gaps[i], sizeof(Pb__Gap));
        gaps[i]->call = candidate_number(candidate, graph, gaps[i]->call);
    }
    facts.gaps = gaps;
    facts.excerpt = NULL;
    int error = trace_rewrite(trace, path, facts, edit, editor);
    arena_clear(&arena);
    return error;
}
