#include "viewer/call_text.h"
#include "viewer/json.h"

static json_t *value_json(const struct call *call, const struct param *param, uint64_t word)
{
    text_buffer text = {0};
    return put_symbol(&text, call->function->api, param, word) ? json_take(&text)
                                                               : json_word(param->type, word);
}

static json_t *string_json(const struct payload *payload)
{
    return json_sized_text(payload->data, payload_text_size(payload));
}

static json_t *pointer_json(const struct call *call, int arg, uint64_t address)
{
    const struct param *param = &call->function->params[arg];
    const struct payload *pointee = call_payload(call, PAYLOAD_ARGUMENT, arg);
    if (!pointee)
        return json_word(TYPE_POINTER, address);
    if (param_is_text(param) && param->passing != PASS_STRINGS)
        return string_json(pointee);

    json_t *list = json_array();
    if (param->passing == PASS_STRINGS) {
        PAYLOAD_FOREACH (payload, call) {
            if (payload->role == PAYLOAD_ARGUMENT && payload->arg == arg)
                json_array_append_new(list, string_json(payload));
        }
        return list;
    }
    for (size_t i = 0; i < pointee->size / type_size(param->type); i++) {
        uint64_t word = type_load(param->type, pointee->data, i);
        json_array_append_new(list, param_names_element(param, i) ? value_json(call, param, word)
                                                                  : json_word(param->type, word));
    }
    return list;
}

/* The result is the argument after the last. */
static json_t *argument_json(const struct call *call, int arg, uint64_t word)
{
    const struct param *param = &call->function->params[arg];
    return param->passing == PASS_VALUE ? value_json(call, param, word)
                                        : pointer_json(call, arg, word);
}

static json_t *arguments_json(const struct call *call)
{
    const struct function *function = call->function;
    json_t *arguments = json_object();
    for (int i = 0; i < function->param_count; i++) {
        char position[16];
        const char *name = position;
        if (function->id == FUNCTION_COUNT)
            snprintf(position, sizeof position, "%d", i);
        else
            name = arg_names[function->params[i].name];
        json_object_set_new(arguments, name, argument_json(call, i, call->args[i]));
    }
    return arguments;
}

static json_t *payloads_json(const struct call *call)
{
    static const char *const roles[PAYLOAD_ROLE_COUNT] = {
        [PAYLOAD_TEXT] = "log",
        [PAYLOAD_UPLOAD] = "upload",
        [PAYLOAD_HOST_WRITE] = "host_write",
        [PAYLOAD_AMBIGUOUS_WRITE] = "ambiguous_write",
        [PAYLOAD_READBACK] = "readback",
        [PAYLOAD_CAPTURE] = "capture",
    };
    json_t *list = json_array();
    PAYLOAD_FOREACH (payload, call) {
        if (!roles[payload->role])
            continue;
        json_t *item = json_pack("{s:s, s:o}", "role", roles[payload->role], "size",
                                 json_unsigned(payload->size));
        if (payload->role == PAYLOAD_TEXT) {
            json_object_set_new(item, "text", string_json(payload));
        } else if (payload->role != PAYLOAD_UPLOAD) {
            json_object_set_new(item, "origin", json_unsigned(payload->origin));
            json_object_set_new(item, "offset", json_unsigned(payload->offset));
        }
        json_array_append_new(list, item);
    }
    return list;
}

json_t *call_json(const struct call *call, const char *location)
{
    static const char *const phases[] = {
        [CALL_ENTERS] = "entry", [CALL_RETURNS] = "return", [CALL_WHOLE] = "whole"};
    const struct function *function = call->function;
    json_t *result = json_null();
    json_t *error = json_null();
    if (call->phase & CALL_RETURNS && param_word_type(function_result(function)) != TYPE_VOID)
        result = argument_json(call, function->param_count, call->result);
    if (call->phase & CALL_RETURNS && call->error) {
        text_buffer text = {0};
        put_error(&text, function->api, call->error);
        error = json_take(&text);
    }
    json_t *object = json_object();
    json_object_set_new(object, "call",
                        call_is_numbered(call) ? json_unsigned(call->number) : json_null());
    json_object_set_new(object, "function", json_text(function->name));
    json_object_set_new(object, "thread", json_integer(call->thread));
    json_object_set_new(object, "phase", json_string(phases[call->phase]));
    json_object_set_new(object, "inserted", json_boolean(call->inserted));
    json_object_set_new(object, "arguments", arguments_json(call));
    json_object_set_new(object, "result", result);
    json_object_set_new(object, "error", error);
    json_object_set_new(object, "payloads", payloads_json(call));
    json_object_set_new(object, "location", json_text(location));
    return object;
}
