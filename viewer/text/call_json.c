/* A tree of jansson's values for each call would be twenty times slower than this. */
#include "viewer/json.h"
#include "viewer/text/call_text.h"

/* Constants' names need no escapes. */
static void put_value(text_buffer *text, const struct call *call, const struct param *param,
                      uint64_t word)
{
    put(text, "\"");
    if (put_symbol(text, call->function->api, param, word)) {
        put(text, "\"");
        return;
    }
    text->count--;
    put_json_word(text, param->type, word);
}

static void put_string(text_buffer *text, const struct payload *payload)
{
    put_json_string(text, payload->data, payload_text_size(payload));
}

static void put_strings(text_buffer *text, const struct call *call, int arg)
{
    PAYLOAD_FOREACH (payload, call) {
        if (payload->role == PAYLOAD_ARGUMENT && payload->arg == arg) {
            put_json_comma(text);
            put_string(text, payload);
        }
    }
}

static void put_elements(text_buffer *text, const struct call *call, const struct param *param,
                         const struct payload *pointee)
{
    for (size_t i = 0, count = pointee->size / type_size(param->type); i < count; i++) {
        uint64_t word = type_load(param->type, pointee->data, i);
        put_json_comma(text);
        if (param_names_element(param, i))
            put_value(text, call, param, word);
        else
            put_json_word(text, param->type, word);
    }
}

static void put_pointer(text_buffer *text, const struct call *call, int arg, uint64_t address)
{
    const struct param *param = &call->function->params[arg];
    const struct payload *pointee = call_payload(call, PAYLOAD_ARGUMENT, arg);
    if (!pointee) {
        put_json_word(text, TYPE_POINTER, address);
    } else if (param_is_text(param) && param->passing != PASS_STRINGS) {
        put_string(text, pointee);
    } else {
        put(text, "[");
        if (param->passing == PASS_STRINGS)
            put_strings(text, call, arg);
        else
            put_elements(text, call, param, pointee);
        put(text, "]");
    }
}

/* The result is the argument after the last. */
static void put_argument(text_buffer *text, const struct call *call, int arg, uint64_t word)
{
    const struct param *param = &call->function->params[arg];
    if (param->passing == PASS_VALUE)
        put_value(text, call, param, word);
    else
        put_pointer(text, call, arg, word);
}

static void put_arguments(text_buffer *text, const struct call *call)
{
    const struct function *function = call->function;
    for (int i = 0; i < function->param_count; i++) {
        put_json_comma(text);
        put(text, "\"");
        if (function->id == FUNCTION_COUNT)
            put_decimal(text, (uint64_t)i);
        else
            put(text, arg_names[function->params[i].name]);
        put(text, "\":");
        put_argument(text, call, i, call->args[i]);
    }
}

static void put_payloads(text_buffer *text, const struct call *call)
{
    static const char *const roles[PAYLOAD_ROLE_COUNT] = {
        [PAYLOAD_TEXT] = "log",
        [PAYLOAD_UPLOAD] = "upload",
        [PAYLOAD_HOST_WRITE] = "host_write",
        [PAYLOAD_AMBIGUOUS_WRITE] = "ambiguous_write",
        [PAYLOAD_READBACK] = "readback",
        [PAYLOAD_CAPTURE] = "capture",
    };
    PAYLOAD_FOREACH (payload, call) {
        if (!roles[payload->role])
            continue;
        put_json_comma(text);
        put(text, "{\"role\":\"");
        put(text, roles[payload->role]);
        put(text, "\",\"size\":");
        put_json_unsigned(text, payload->size);
        if (payload->role == PAYLOAD_TEXT) {
            put(text, ",\"text\":");
            put_string(text, payload);
        } else if (payload->role != PAYLOAD_UPLOAD) {
            put(text, ",\"origin\":");
            put_json_unsigned(text, payload->origin);
            put(text, ",\"offset\":");
            put_json_unsigned(text, payload->offset);
        }
        put(text, "}");
    }
}

static void put_outcome(text_buffer *text, const struct call *call)
{
    const struct function *function = call->function;
    bool returns = call->phase & CALL_RETURNS;
    put(text, "\"result\":");
    if (returns && param_word_type(function_result(function)) != TYPE_VOID)
        put_argument(text, call, function->param_count, call->result);
    else
        put(text, "null");
    if (returns && call->error) {
        put(text, ",\"error\":\"");
        put_error(text, function->api, call->error);
        put(text, "\"");
    } else {
        put(text, ",\"error\":null");
    }
}

void call_put_json(text_buffer *text, const struct call *call, const char *location)
{
    static const char *const phases[] = {
        [CALL_ENTERS] = "entry", [CALL_RETURNS] = "return", [CALL_WHOLE] = "whole"};
    put(text, "\"call\":");
    if (call_is_numbered(call))
        put_json_unsigned(text, call->number);
    else
        put(text, "null");
    /* The reader takes only identifiers for functions' names. */
    put(text, ",\"function\":\"");
    put(text, call->function->name);
    put(text, "\",\"thread\":");
    put_decimal(text, call->thread);
    put(text, ",\"phase\":\"");
    put(text, phases[call->phase]);
    put(text, "\",\"inserted\":");
    put_json_boolean(text, call->inserted);
    put(text, ",\"arguments\":{");
    put_arguments(text, call);
    put(text, "},");
    put_outcome(text, call);
    put(text, ",\"payloads\":[");
    put_payloads(text, call);
    put(text, "],\"location\":");
    put_json_text(text, location);
}
