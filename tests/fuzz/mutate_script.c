/* Changes a script by whole calls, words and payloads. */
#include "generated/cl.pb-c.h"
#include "generated/gl.pb-c.h"
#include "proto/constant.h"
#include "proto/message.h"
#include "tests/fuzz/mutate.h"
#include "tests/fuzz/script.h"

enum { MAX_FITTED = 1 << 16, MAX_RUN = 8 };

struct editor {
    struct arena arena;
    Pb__Script *script;
    size_t index; /* of the call to change */
    Pb__ScriptCall *call;
    const struct function *function;
};

static uint64_t constant_of(enum constant_group group)
{
    uint32_t first = constant_group_starts[group];
    return constants[first + random_below(constant_group_starts[group + 1] - first)].value;
}

static bool is_akin(const struct param *wanted, const struct param *other)
{
    return wanted->object ? wanted->object == other->object : wanted->key == other->key;
}

/* What a call, for choice an earlier one, has for a like parameter. */
static bool borrow_word(const struct editor *editor, const struct param *wanted, uint64_t *word)
{
    size_t count = one_in(8) ? editor->script->n_calls : editor->index + 1;
    for (size_t i = 0, start = random_below(count); i < count; i++) {
        const Pb__ScriptCall *call = editor->script->calls[(start + i) % count];
        const struct function *function =
            call == editor->call ? NULL : function_find(call->function);
        for (size_t arg = 0; function && arg <= function->param_count; arg++) {
            if (is_akin(wanted, &function->params[arg]) &&
                function->params[arg].passing == wanted->passing) {
                *word = arg < call->n_args ? call->args[arg] : call->result;
                return true;
            }
        }
    }
    return false;
}

static uint64_t likely_word(const struct editor *editor, const struct param *param)
{
    uint64_t word;
    if (!one_in(param->object ? 16 : 2) && borrow_word(editor, param, &word))
        return word;
    if (param->passing != PASS_VALUE)
        return one_in(4) ? 0 : 0x1000 * random_below(16);
    if (param->group)
        return constant_of(param->group) | (param->bits ? constant_of(param->group) : 0);
    return one_in(4) ? 4 * random_below(32) : random_below(5);
}

static Pb__ScriptPayload *payload_for(struct editor *editor, enum payload_role role, size_t arg)
{
    Pb__ScriptCall *call = editor->call;
    for (size_t i = 0; i < call->n_payloads; i++) {
        if (call->payloads[i]->role == role && call->payloads[i]->arg == arg)
            return call->payloads[i];
    }
    Pb__ScriptPayload *payload = message_create(&editor->arena, &pb__script_payload__descriptor);
    const struct param *param = &editor->function->params[arg];
    struct param element = *param;
    element.passing = PASS_VALUE;
    uint64_t word = likely_word(editor, &element);
    payload->role = role;
    payload->arg = (uint32_t)arg;
    payload->origin = role == PAYLOAD_READBACK ? call->number : 0;
    payload->size = type_size(param->type) << random_below(9);
    payload->data.len = type_size(param->type);
    payload->data.data = arena_copy(&editor->arena, &word, sizeof word);
    payload->of_return = role == PAYLOAD_READBACK || param->passing == PASS_OUT;
    LIST_INSERT(&editor->arena, call, payloads, call->n_payloads, payload);
    return payload;
}

/* Gives each pointer the bytes that the other arguments promise. */
static void fit_payloads(struct editor *editor, bool with_uncounted)
{
    struct call call = {.function = editor->function};
    words_copy(call.args, editor->call->args, call.function->param_count);
    for (int arg = 0; arg < call.function->param_count; arg++) {
        enum passing passing = call.function->params[arg].passing;
        bool is_counted = passing >= PASS_IN && passing <= PASS_READBACK;
        if (!call.args[arg] || passing == PASS_VALUE || (!is_counted && !with_uncounted))
            continue;
        bool uploads = passing == PASS_UPLOAD || (passing == PASS_CUSTOM && one_in(2));
        enum payload_role role = uploads                    ? PAYLOAD_UPLOAD
                                 : passing == PASS_READBACK ? PAYLOAD_READBACK
                                                            : PAYLOAD_ARGUMENT;
        Pb__ScriptPayload *payload = payload_for(editor, role, (size_t)arg);
        if (is_counted && call_pointee_size(&call, arg) <= MAX_FITTED)
            payload->size = call_pointee_size(&call, arg);
    }
}

static void change_argument(struct editor *editor)
{
    size_t arg = random_below(editor->function->param_count + 1u);
    const struct param *param = &editor->function->params[arg];
    bool is_result = arg == editor->function->param_count;
    uint64_t *word = is_result ? &editor->call->result : &editor->call->args[arg];
    bool is_named = param->object || param->group;
    *word = one_in(4) != is_named ? likely_word(editor, param) : mutated_word(*word);
    enum type type = param_word_type(param);
    if (type != TYPE_VOID && !one_in(16))
        *word = type_load(type, word, 0);
    if (one_in(2))
        fit_payloads(editor, false);
}

static void change_payload(struct editor *editor)
{
    for (size_t i = 0; i < editor->script->n_calls && !editor->call->n_payloads; i++)
        editor->call = editor->script->calls[(editor->index + i) % editor->script->n_calls];
    if (!editor->call->n_payloads)
        return;
    Pb__ScriptPayload *payload = editor->call->payloads[random_below(editor->call->n_payloads)];
    bool is_whole = payload->size == payload->data.len;
    if (one_in(3)) {
        mutate_message(&editor->arena, &payload->base);
        return;
    }
    if (payload->role != PAYLOAD_NOTE)
        mutate_bytes(&editor->arena, &payload->data);
    else if (strncmp(editor->call->function, "cl", 2) == 0)
        mutate_packed(&editor->arena, &pb__cl_note__descriptor, &payload->data);
    else
        mutate_packed(&editor->arena, &pb__gl_note__descriptor, &payload->data);
    if (is_whole && payload->role < PAYLOAD_UPLOAD)
        payload->size = payload->data.len;
}

static void insert_call(struct editor *editor, size_t index, const Pb__ScriptCall *original)
{
    LIST_INSERT(&editor->arena, editor->script, calls, index,
                message_copy(&editor->arena, &original->base));
    editor->call = editor->script->calls[editor->index = index];
}

static size_t shared_parameters(const struct function *function, const struct function *other)
{
    size_t count = 0;
    for (size_t i = 0; i < function->param_count; i++)
        count += function_param_index(other, function->params[i].key) >= 0;
    return count;
}

/* Of a few functions of its API, the one that is most like it. */
static const struct function *relative_of(const struct function *function)
{
    const struct function *best = function;
    size_t most = 0;
    for (size_t tries = (size_t)1 << random_below(9); tries || best == function;) {
        const struct function *other = &functions[random_below(FUNCTION_COUNT)];
        if (other == function || (other->api == API_CL) != (function->api == API_CL) ||
            ((other->flags & FUNCTION_UNSUPPORTED || other->id != other->canonical) && !one_in(8)))
            continue;
        if (shared_parameters(other, function) >= most) {
            best = other;
            most = shared_parameters(other, function);
        }
        tries -= tries > 0;
    }
    return best;
}

/* Follows the call with one to another function, which takes what it can from it. */
static void add_relative(struct editor *editor)
{
    const struct function *old = editor->function;
    const uint64_t *old_args = editor->call->args;
    insert_call(editor, editor->index + 1, editor->call);
    Pb__ScriptCall *call = editor->call;
    const struct function *function = editor->function = relative_of(old);
    call->function = (char *)function->name;
    call->n_args = function->param_count;
    call->args = arena_alloc(&editor->arena, MAX_ARGS * sizeof *call->args);
    for (size_t i = 0; i < call->n_args; i++) {
        int same = function_param_index(old, function->params[i].key);
        call->args[i] = same >= 0 ? old_args[same] : likely_word(editor, &function->params[i]);
    }
    size_t kept = 0;
    for (size_t i = 0; i < call->n_payloads; i++) {
        uint32_t arg = call->payloads[i]->arg;
        int same =
            arg < old->param_count ? function_param_index(function, old->params[arg].key) : -1;
        call->payloads[i]->arg = (uint32_t)same;
        if (same >= 0)
            call->payloads[kept++] = call->payloads[i];
    }
    call->n_payloads = kept;
    if (function->flags & FUNCTION_CREATES)
        call->result = 1 + random_below(64);
    fit_payloads(editor, true);
}

static size_t run_length(const Pb__Script *script, size_t index)
{
    size_t length = 1 + random_below(one_in(2) ? 1 : MAX_RUN);
    return length < script->n_calls - index ? length : script->n_calls - index;
}

static void remove_calls(struct editor *editor)
{
    Pb__Script *script = editor->script;
    size_t length =
        one_in(16) ? script->n_calls - editor->index : run_length(script, editor->index);
    script->n_calls -= length;
    memmove(script->calls + editor->index, script->calls + editor->index + length,
            (script->n_calls - editor->index) * sizeof(void *));
}

static void copy_calls(struct editor *editor, const Pb__Script *from)
{
    size_t first = random_below(from->n_calls);
    size_t place = editor->index;
    Pb__ScriptCall **calls = from->calls;
    for (size_t i = 0, length = run_length(from, first); i < length; i++)
        insert_call(editor, place + i, calls[first + i]);
}

static void repeat_calls(struct editor *editor)
{
    copy_calls(editor, editor->script);
}

static void move_call(struct editor *editor)
{
    Pb__ScriptCall **calls = editor->script->calls;
    size_t other = (editor->index + 1 + random_below(MAX_RUN)) % editor->script->n_calls;
    calls[editor->index] = calls[other];
    calls[other] = editor->call;
}

/* Gives it to another thread, and has it return later. */
static void overlap_call(struct editor *editor)
{
    Pb__ScriptCall *entry = editor->call;
    entry->thread += 1 + (uint32_t)random_below(2);
    insert_call(editor, editor->index + run_length(editor->script, editor->index), entry);
    entry->lacks_return = editor->call->lacks_entry = true;
}

static void change_any_field(struct editor *editor)
{
    mutate_message(&editor->arena, one_in(2) ? &editor->script->base : &editor->call->base);
}

static void change_choice(struct editor *editor)
{
    editor->script->choice = random_word();
}

static void (*const changes[])(struct editor *) = {
    change_argument, change_argument,  change_argument, change_argument, change_argument,
    change_payload,  change_payload,   change_payload,  add_relative,    add_relative,
    add_relative,    remove_calls,     remove_calls,    repeat_calls,    move_call,
    overlap_call,    change_any_field, change_choice,
};

static bool pick_call(struct editor *editor)
{
    if (!editor->script->n_calls)
        return false;
    editor->index = random_below(editor->script->n_calls);
    editor->call = editor->script->calls[editor->index];
    editor->function = function_find(editor->call->function);
    return editor->function && editor->call->n_args >= editor->function->param_count;
}

static void finish(struct editor *editor, byte_array *input)
{
    if (!one_in(64))
        script_renumber(editor->script);
    input->count = 0;
    message_append(input, &editor->script->base);
    arena_clear(&editor->arena);
}

void mutate_script(byte_array *input)
{
    struct editor editor = {0};
    editor.script = script_unpack(&editor.arena, input->items, input->count);
    /* A run costs far more than a change. */
    for (size_t count = 1 + random_below(4); count; count--)
        (pick_call(&editor) ? changes[random_below(LENGTH_OF(changes))] : change_choice)(&editor);
    finish(&editor, input);
}

void cross_scripts(byte_array *input, const uint8_t *other, size_t size)
{
    struct editor editor = {0};
    editor.script = script_unpack(&editor.arena, input->items, input->count);
    if (pick_call(&editor))
        copy_calls(&editor, script_unpack(&editor.arena, other, size));
    finish(&editor, input);
}
