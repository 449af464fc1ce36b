#include "proto/call.h"

struct payload *call_payload(const struct call *call, enum payload_role role, int arg)
{
    PAYLOAD_FOREACH (payload, call) {
        if (payload->role == role && payload->arg == arg)
            return payload;
    }
    return NULL;
}

struct elements call_elements(const struct call *call, enum arg_key key)
{
    int arg = call->payload_count ? function_param_index(call->function, key) : -1;
    const struct payload *payload = call_payload(call, PAYLOAD_ARGUMENT, arg);
    if (!payload)
        return (struct elements){0};
    enum type type = call->function->params[arg].type;
    return (struct elements){payload->data, payload->size >> __builtin_ctzl(type_size(type)), type};
}

uint64_t call_pointee_size(const struct call *call, int arg)
{
    const struct param *param = &call->function->params[arg];
    uint64_t unit = type_size(param->type);
    uint64_t count = param->scale;
    if (param->rule != RULE_none) {
        count = call_count_by_rule(call, param->rule);
    } else if (param->count_arg != NO_ARG) {
        count = call->args[param->count_arg];
        unit *= param->scale;
    }
    uint64_t size = 0;
    if ((int64_t)count > 0 && __builtin_mul_overflow(count, unit, &size))
        return UINT64_MAX;
    return size;
}
