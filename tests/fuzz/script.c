#include "tests/fuzz/script.h"

#include <unistd.h>

#include "base/hash.h"
#include "base/map.h"
#include "proto/writer.h"
#include "tests/fuzz/mutate.h"

enum {
    MAX_ARGUMENT = 1 << 14,
    MAX_CONTENTS = 1 << 20,
    KEPT_CONTENTS = 256,
    KEPT_REPEATS = 8,
    KEPT_CALLS = 1000,
    KEPT_PAYLOADS = 32,
};

Pb__Script *script_unpack(struct arena *arena, const uint8_t *data, size_t size)
{
    return message_or_empty(arena, &pb__script__descriptor, data, size);
}

static Pb__ScriptPayload *describe_payload(struct arena *arena, struct trace *trace,
                                           const struct call *call, struct payload *payload)
{
    Pb__ScriptPayload *kept = message_create(arena, &pb__script_payload__descriptor);
    kept->role = payload->role;
    kept->arg = payload->arg;
    kept->origin = payload->origin;
    kept->offset = payload->offset;
    kept->size = payload->size;
    kept->of_return = (size_t)(payload - call->payloads) >= call->entry_payload_count;
    bool is_cut = payload->role >= PAYLOAD_UPLOAD && payload->size > KEPT_CONTENTS;
    kept->data.len = !trace_load(trace, call, payload) ? 0 : is_cut ? KEPT_CONTENTS : payload->size;
    kept->data.data = arena_copy(arena, payload->data, kept->data.len);
    return kept;
}

static Pb__ScriptCall *describe_call(struct arena *arena, struct trace *trace,
                                     const struct call *call)
{
    Pb__ScriptCall *kept = message_create(arena, &pb__script_call__descriptor);
    kept->function = arena_copy(arena, call->function->name, strlen(call->function->name));
    kept->number = call->number;
    kept->thread = call->thread;
    kept->site = call->site % 4;
    kept->lacks_entry = !(call->phase & CALL_ENTERS);
    kept->lacks_return = !(call->phase & CALL_RETURNS);
    kept->inserted = call->inserted;
    kept->error = call->error;
    kept->result = call->result;
    kept->n_args = call->function->param_count;
    kept->args = arena_copy(arena, call->args, kept->n_args * sizeof *kept->args);
    for (size_t i = 0; i < call->payload_count && i < KEPT_PAYLOADS; i++)
        LIST_INSERT(arena, kept, payloads, i,
                    describe_payload(arena, trace, call, &call->payloads[i]));
    return kept;
}

/* Most calls of a small OpenGL program are its loader's queries. */
static bool is_worn_out(struct map *repeats, const struct call *call)
{
    const struct function *function = call->function;
    bool is_query = function->flags & FUNCTION_QUERY && function->api != API_CL;
    size_t size = is_query ? 0 : function->param_count * sizeof *call->args;
    uint64_t key = hash_bytes(call->args, size, function->id).low;
    uint64_t count = word_from_pointer(map_get(repeats, key)) + 1;
    map_put(repeats, key, word_to_pointer(count));
    if (is_query && call->phase == CALL_WHOLE)
        return count > (function->api == API_GL);
    return count > KEPT_REPEATS && call->phase == CALL_WHOLE && !call->payload_count &&
           !(function->flags & FUNCTION_CREATES);
}

Pb__Script *script_of_trace(struct arena *arena, struct trace *trace)
{
    const struct trace_summary *summary = trace_summary(trace);
    Pb__Script *script = message_create(arena, &pb__script__descriptor);
    script->facts = arena_copy(arena, summary->facts, sizeof *script->facts);
    script->facts->n_functions = script->facts->n_modules = 0;
    script->facts->n_sites = script->facts->n_sites < 3 ? script->facts->n_sites : 3;
    script->killed = summary->ending == TRACE_KILLED;
    script->choice = hash_bytes(&summary->calls, sizeof summary->calls, 0).low;
    struct map repeats = {0};
    for (const struct call *call; script->n_calls < KEPT_CALLS && (call = trace_next(trace));) {
        if (!is_worn_out(&repeats, call))
            LIST_INSERT(arena, script, calls, script->n_calls, describe_call(arena, trace, call));
    }
    map_free(&repeats, NULL);
    script_renumber(script);
    return script;
}

void script_renumber(Pb__Script *script)
{
    struct map numbers = {0};
    uint64_t last = 0;
    for (size_t i = 0; i < script->n_calls; i++) {
        Pb__ScriptCall *call = script->calls[i];
        const struct function *function = function_find(call->function);
        bool is_numbered = function && !(function->flags & FUNCTION_OBSERVATION) && !call->inserted;
        if (is_numbered && !call->lacks_entry)
            map_put(&numbers, call->number, word_to_pointer(++last));
        call->number = is_numbered ? word_from_pointer(map_get(&numbers, call->number)) : last;
        for (size_t j = 0; j < call->n_payloads; j++) {
            Pb__ScriptPayload *payload = call->payloads[j];
            if (payload->origin && map_get(&numbers, payload->origin))
                payload->origin = word_from_pointer(map_get(&numbers, payload->origin));
        }
    }
    map_free(&numbers, NULL);
}

static struct payload expand_payload(struct arena *arena, const Pb__ScriptPayload *kept,
                                     uint8_t skew)
{
    enum payload_role role = kept->role % PAYLOAD_ROLE_COUNT;
    size_t size = kept->size % (1 + (role < PAYLOAD_UPLOAD ? MAX_ARGUMENT : MAX_CONTENTS));
    uint8_t *data = arena_alloc(arena, size + 1);
    size_t done = kept->data.len < size ? kept->data.len : size;
    if (done)
        memcpy(data, kept->data.data, done);
    for (; done && done < size; done *= 2)
        memcpy(data + done, data, done < size - done ? done : size - done);
    if (role >= PAYLOAD_READBACK)
        data[size / 2] += skew;
    return (struct payload){role, (uint8_t)kept->arg, kept->origin, kept->offset,
                            size, .data = data};
}

static void write_call(struct writer *writer, const Pb__ScriptCall *kept, uint8_t skew)
{
    struct arena arena = {0};
    struct call call = {
        .function = function_find(kept->function),
        .number = kept->number,
        .thread = kept->thread % MAX_THREADS,
        .site = kept->site,
        .inserted = kept->inserted,
        .error = kept->error,
        .result = kept->result,
    };
    if (!call.function)
        return;
    call.payloads = arena_alloc(&arena, kept->n_payloads * sizeof *call.payloads);
    for (size_t i = 0; i < kept->n_args && i < MAX_ARGS; i++)
        call.args[i] = kept->args[i];
    for (int of_return = 0; of_return <= 1; of_return++) {
        call.entry_payload_count = call.payload_count;
        for (size_t i = 0; i < kept->n_payloads; i++) {
            if (!!kept->payloads[i]->of_return == of_return)
                call.payloads[call.payload_count++] =
                    expand_payload(&arena, kept->payloads[i], skew);
        }
        if (!of_return && !kept->lacks_entry)
            writer_enter(writer, &call);
    }
    if (!kept->lacks_return)
        writer_return(writer, &call);
    arena_clear(&arena);
}

void script_write(const Pb__Script *script, const char *path, uint8_t skew)
{
    unlink(path);
    struct writer *writer = writer_create(path, 1);
    if (!writer)
        fuzz_fail("cannot write %s", path);
    if (script->facts)
        writer_add_facts(writer, script->facts);
    for (size_t i = 0; i < script->n_calls; i++)
        write_call(writer, script->calls[i], skew);
    byte_array unfinished = script->killed ? fuzz_read_file(path) : (byte_array){0};
    writer_close(writer, false);
    if (script->killed)
        fuzz_write_file(path, unfinished.items, unfinished.count);
    ARRAY_FREE(&unfinished);
}

uint64_t script_play(const uint8_t *data, size_t size)
{
    struct arena arena = {0};
    Pb__Script *script = script_unpack(&arena, data, size);
    script_write(script, TRACE, 0);
    uint64_t choice = script->choice;
    arena_clear(&arena);
    return choice;
}
