#include "proto/rewrite/edit.h"

struct call call_make(const struct call *like, enum function_id id, const uint64_t args[MAX_ARGS])
{
    struct call call = {&functions[id], .thread = like->thread, .phase = CALL_WHOLE};
    memcpy(call.args, args, sizeof call.args);
    return call;
}

void call_set(struct call *call, enum arg_key key, uint64_t value)
{
    int arg = function_param_index(call->function, key);
    if (arg >= 0)
        call->args[arg] = value;
}

static bool is_pointee(const struct payload *payload, int arg)
{
    return payload->arg == arg &&
           (payload->role == PAYLOAD_ARGUMENT || payload->role == PAYLOAD_UPLOAD);
}

void call_drop_pointee(struct call *call, enum arg_key key)
{
    int arg = function_param_index(call->function, key);
    size_t from_entry = call->entry_payload_count;
    size_t kept = 0;
    for (size_t i = 0; i < call->payload_count; i++) {
        if (is_pointee(&call->payloads[i], arg))
            call->entry_payload_count -= i < from_entry;
        else
            call->payloads[kept++] = call->payloads[i];
    }
    call->payload_count = kept;
    call_set(call, key, 0);
}

void call_set_pointee(struct call *call, enum arg_key key, enum payload_role role, const void *data,
                      uint64_t size, struct arena *arena)
{
    int arg = function_param_index(call->function, key);
    uint64_t address = call->args[arg];
    call_drop_pointee(call, key);
    call->args[arg] = address ? address : SOME_ADDRESS;

    bool is_readback = role == PAYLOAD_READBACK;
    bool is_output = is_readback || call->function->params[arg].passing == PASS_OUT;
    size_t position = is_output ? call->payload_count : call->entry_payload_count++;
    struct payload *payloads = arena_alloc(arena, (call->payload_count + 1) * sizeof *payloads);
    for (size_t i = 0; i < call->payload_count; i++)
        payloads[i + (i >= position)] = call->payloads[i];
    payloads[position] = (struct payload){role,
                                          is_readback && call->function->api == API_CL ? 0 : arg,
                                          is_readback ? call->number : 0,
                                          0,
                                          size,
                                          .data = data};
    call->payloads = payloads;
    call->payload_count++;
}

text_buffer call_joined_strings(const struct call *call, enum arg_key key)
{
    text_buffer joined = {0};
    text_room(&joined, 0);
    PAYLOAD_FOREACH (payload, call) {
        if (is_pointee(payload, function_param_index(call->function, key)) && payload->size)
            put_bytes(&joined, payload->data, payload->size);
    }
    return joined;
}

static enum arg_key source_key(const struct call *call)
{
    return call_id(call) == FN_glShaderSource ? ARG_string : ARG_strings;
}

bool call_gives_source(const struct call *call)
{
    enum function_id id = call_id(call);
    return id == FN_glShaderSource || id == FN_glCreateShaderProgramv ||
           id == FN_clCreateProgramWithSource;
}

char *call_source(const struct call *call, struct arena *arena)
{
    if (!call_gives_source(call))
        return NULL;
    text_buffer joined = call_joined_strings(call, source_key(call));
    char *text = arena_copy(arena, joined.items, joined.count);
    ARRAY_FREE(&joined);
    return text;
}

void call_set_source(struct call *call, const char *text, struct arena *arena)
{
    size_t length = strlen(text);
    call_set_pointee(call, source_key(call), PAYLOAD_ARGUMENT, arena_copy(arena, text, length),
                     length, arena);
    call_set(call, ARG_count, 1);
    call_set(call, ARG_length, 0);
    call_set(call, ARG_lengths, 0);
}
