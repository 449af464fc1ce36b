#include "triage/reduce/draft.h"

#include "generated/cl.pb-c.h"
#include "proto/note.h"
#include "proto/rewrite.h"

struct editor {
    const struct draft *draft;
    const struct outline *outline;
    struct trace *trace;
    uint64_t *numbers; /* for each node */
    size_t entries;
    size_t open_nodes[MAX_THREADS];
};

uint64_t draft_number(const struct draft *draft, const struct outline *outline, uint64_t number)
{
    uint64_t count = 0;
    for (size_t i = 0; i < outline->nodes.count; i++) {
        const struct node *node = &outline->nodes.items[i];
        count += draft->kept[i] && node->numbered && node->call.number <= number;
    }
    return count;
}

/* Zero for a call that goes. */
static uint64_t renumber(const struct editor *editor, uint64_t number)
{
    size_t node = outline_find(editor->outline, number);
    return node != NO_NODE && editor->draft->kept[node] ? editor->numbers[node] : 0;
}

static bool is_gone(const struct editor *editor, const struct node *node, uint64_t handle)
{
    ARRAY_FOREACH (use, &node->uses) {
        if (use->optional && use->handle == handle)
            return use->creator != NO_NODE && !editor->draft->kept[use->creator];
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
    struct range window = range_common(editor->draft->window, range_at(0, payload->size));
    size_t size = range_is_empty(window) ? 0 : window.end - window.start;
    const char *bytes = trace_load(editor->trace, call, payload);
    if (!bytes)
        return;
    if (payload->role != PAYLOAD_READBACK) {
        char *zeroed = arena_alloc(arena, payload->size);
        if (size)
            memcpy(zeroed + window.start, bytes + window.start, size);
        payload->data = zeroed;
    } else if (size) {
        payload->data = bytes + window.start;
        payload->offset += window.start;
        payload->size = size;
    } else {
        payload->role = PAYLOAD_REMOVED;
    }
}

static void renumber_cl_origins(const struct editor *editor, struct call *call, struct arena *arena)
{
    int origin = function_param_index(call->function, ARG_origin);
    if (call->function->flags & FUNCTION_OBSERVATION && origin >= 0)
        call->args[origin] = renumber(editor, call->args[origin]);
    if (call_id(call) != FN_clCreateProgramWithBinary)
        return;
    Pb__ClNote *note = note_unpack(call, &pb__cl_note__descriptor, arena);
    if (note) {
        note->binary_origin = renumber(editor, note->binary_origin);
        rewrite_note(call, &note->base, arena);
    }
}

static bool edit(void *user, struct call *call, struct arena *arena)
{
    struct editor *editor = user;
    const struct draft *draft = editor->draft;
    if (call->phase & CALL_ENTERS)
        editor->open_nodes[call->thread] = editor->entries++;
    size_t index = editor->open_nodes[call->thread];
    if (index >= editor->outline->nodes.count || !draft->kept[index])
        return false;
    call->number = editor->numbers[index];
    renumber_cl_origins(editor, call, arena);
    const struct cargo *trimmed = draft->trimmed;
    if (trimmed && trimmed->node == index && trimmed->payload < call->payload_count)
        trim(editor, call, &call->payloads[trimmed->payload], arena);

    PAYLOAD_FOREACH (payload, call) {
        if (payload->role == PAYLOAD_ARGUMENT && payload->arg < call->function->param_count)
            shorten_list(editor, &editor->outline->nodes.items[index], call, payload, arena);
        payload->origin = renumber(editor, payload->origin);
        if ((payload->role > PAYLOAD_UPLOAD && !payload->origin) ||
            (payload->role == PAYLOAD_READBACK && draft->without_results))
            payload->role = PAYLOAD_REMOVED;
    }
    return true;
}

int draft_write(const struct draft *draft, struct trace *trace, const struct outline *outline,
                const char *path)
{
    struct arena arena = {0};
    struct editor *editor = arena_alloc(&arena, sizeof *editor);
    editor->draft = draft;
    editor->outline = outline;
    editor->trace = trace;
    editor->numbers = arena_alloc(&arena, outline->nodes.count * sizeof *editor->numbers);
    for (size_t i = 0, number = 0; i < outline->nodes.count; i++)
        editor->numbers[i] = number += draft->kept[i] && outline->nodes.items[i].numbered;

    Pb__Facts facts = *trace_summary(trace)->facts;
    Pb__Gap **gaps = arena_alloc(&arena, facts.n_gaps * sizeof(Pb__Gap *));
    for (size_t i = 0; i < facts.n_gaps; i++) {
        gaps[i] = arena_copy(&arena, facts.gaps[i], sizeof(Pb__Gap));
        gaps[i]->call = draft_number(draft, outline, gaps[i]->call);
    }
    facts.gaps = gaps;
    facts.n_unwritten = 0;
    int error = trace_rewrite(trace, path, facts, edit, editor);
    arena_clear(&arena);
    return error;
}
