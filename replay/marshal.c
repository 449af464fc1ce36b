/* Turns a recorded call's arguments into the driver's, by its descriptor. */
#include <inttypes.h>

#include "replay/state.h"

/* Room for a driver that looks at an element or two of an array that the call says is empty. */
enum { SLACK = 64 };

/* NULL if `size` does not fit. AddressSanitizer would not see the end of such memory. */
static void *take_scratch(struct invocation *invocation, uint64_t size)
{
#ifdef __SANITIZE_ADDRESS__
    size = UINT64_MAX;
#endif
    const size_t unit = sizeof *invocation->scratch;
    size_t count = size / unit + 1 + SLACK / unit;
    if (count > LENGTH_OF(invocation->scratch) - invocation->scratch_used)
        return NULL;
    invocation->scratch_used += count;
    return memset(&invocation->scratch[invocation->scratch_used - count], 0, count * unit);
}

void *invocation_alloc(struct invocation *invocation, uint64_t size)
{
    void *memory = take_scratch(invocation, size);
    if (!memory && size < SIZE_MAX - SLACK)
        memory = arena_try_alloc(&invocation->arena, size + SLACK);
    if (!memory)
        replay_fail(invocation->replay,
                    "the call needs %" PRIu64 " bytes, more than this machine has", size);
    return memory;
}

static const void *find_upload(struct invocation *invocation, int arg, uint64_t size)
{
    if (size == 0)
        return invocation_alloc(invocation, 0);
    struct payload *payload = call_payload(invocation->call, PAYLOAD_UPLOAD, arg);
    if (!payload || payload->size != size)
        return NULL;
    return replay_load(invocation->replay, invocation->call, payload);
}

const void *invocation_upload(struct invocation *invocation, enum arg_key key, uint64_t size)
{
    int arg = function_param_index(invocation->call->function, key);
    const void *data = find_upload(invocation, arg, size);
    if (!data)
        replay_fail(invocation->replay, "the trace lacks the %" PRIu64 " bytes of `%s`", size,
                    arg_names[key]);
    return data;
}

/* A copy of the argument's payload, which must have at least `size` bytes, with zeros after it. */
static void *copy_argument(struct invocation *invocation, int arg, uint64_t size)
{
    const struct payload *payload = call_payload(invocation->call, PAYLOAD_ARGUMENT, arg);
    if (!payload)
        return size == 0 ? invocation_alloc(invocation, 0) : NULL;
    void *copy = payload->size >= size ? invocation_alloc(invocation, payload->size) : NULL;
    return copy ? memcpy(copy, payload->data, payload->size) : NULL;
}

static void *marshal_array(struct invocation *invocation, const struct backend_instance *api,
                           int arg)
{
    const struct param *param = &invocation->call->function->params[arg];
    uint64_t size = call_pointee_size(invocation->call, arg);
    void *array = copy_argument(invocation, arg, size);
    for (size_t i = 0; array && param->object && i < size / type_size(param->type); i++) {
        uint64_t actual;
        if (!api->backend->translate(api->self, invocation, param->object,
                                     type_load(param->type, array, i), &actual))
            return NULL;
        type_store(param->type, array, i, actual);
    }
    return array;
}

static void *marshal_list(struct invocation *invocation, int arg)
{
    const struct function *function = invocation->call->function;
    struct elements list = call_elements(invocation->call, function->params[arg].key);
    void *copy = list.count ? copy_argument(invocation, arg, 0) : NULL;
    /* One of these two falls on a key, whatever the trace holds. */
    for (size_t i = 0; copy && i < 2; i++)
        type_store(list.type, copy, list.count + i, function_list_end(function));
    return copy;
}

static void *marshal_strings(struct invocation *invocation, int arg)
{
    const struct call *call = invocation->call;
    uint64_t count = call_pointee_size(call, arg) / sizeof(char *);
    if (count > call->payload_count)
        return NULL;
    char **strings = arena_alloc(&invocation->arena, (count + 1) * sizeof *strings);
    void *lengths = arena_alloc(&invocation->arena, (count + 1) * sizeof(uint64_t));
    int lengths_arg = call->function->params[arg].lengths_arg;
    bool has_lengths = lengths_arg != NO_ARG && call->args[lengths_arg];
    size_t found = 0;
    PAYLOAD_FOREACH (payload, call) {
        if (payload->role != PAYLOAD_ARGUMENT || payload->arg != arg || found == count)
            continue;
        if (has_lengths)
            type_store(call->function->params[lengths_arg].type, lengths, found, payload->size);
        strings[found++] = arena_copy(&invocation->arena, payload->data, payload->size);
    }
    if (has_lengths)
        invocation->args[lengths_arg] = word_from_pointer(lengths);
    return found == count ? strings : NULL;
}

static void *marshal_readback(struct invocation *invocation, int arg)
{
    const struct call *call = invocation->call;
    uint64_t size = call_pointee_size(call, arg);
    void *memory = invocation_alloc(invocation, size);
    if (memory) {
        struct host_region *host = replay_open_host_region(invocation->replay, call->number);
        invocation->has_own_host_region = true;
        host->base = memory;
        host->region = region_linear(size);
    }
    return memory;
}

/* NULL if the trace does not explain the argument. */
static const void *marshal_pointer(struct invocation *invocation,
                                   const struct backend_instance *api, int arg)
{
    const struct call *call = invocation->call;
    switch (call->function->params[arg].passing) {
    case PASS_IN:
        return marshal_array(invocation, api, arg);
    case PASS_OUT:
        return invocation_alloc(invocation, call_pointee_size(call, arg));
    case PASS_UPLOAD:
        return find_upload(invocation, arg, call_pointee_size(call, arg));
    case PASS_READBACK:
        return marshal_readback(invocation, arg);
    case PASS_STRING:
        if (!call_payload(call, PAYLOAD_ARGUMENT, arg))
            return NULL;
        return copy_argument(invocation, arg, call_pointee_size(call, arg));
    case PASS_STRINGS:
        return marshal_strings(invocation, arg);
    default:
        return marshal_list(invocation, arg);
    }
}

/* Out of line, so that a call with only values needs few registers. */
__attribute__((noinline)) static const char *
marshal_pointers(struct invocation *invocation, const struct backend_instance *api, uint32_t args)
{
    for (; args; args &= args - 1) {
        int arg = __builtin_ctz(args);
        /* The argument is set already if it holds the lengths of some strings. */
        if (!invocation->args[arg])
            invocation->args[arg] = word_from_pointer(marshal_pointer(invocation, api, arg));
        if (!invocation->args[arg])
            return arg_names[invocation->call->function->params[arg].name];
    }
    return NULL;
}

const char *marshal_arguments(struct invocation *invocation, const struct backend_instance *api)
{
    _Static_assert(MAX_ARGS <= 32, "each argument has a bit");
    const struct call *call = invocation->call;
    const struct param *params = call->function->params;
    uint32_t pointers = 0;
    for (int arg = 0, count = call->function->param_count; arg < count; arg++) {
        const struct param *param = &params[arg];
        uint64_t recorded = call->args[arg];
        uint64_t *actual = &invocation->args[arg];
        *actual = 0;
        if (param->passing != PASS_VALUE) {
            if (recorded && param->passing != PASS_OPAQUE && param->passing != PASS_CUSTOM)
                pointers |= 1U << arg;
            /* The model would go by the contents, and the driver by the null pointer. */
            else if (param->passing == PASS_IN && call_payload(call, PAYLOAD_ARGUMENT, arg))
                return arg_names[param->name];
        } else if (param->object) {
            if (!api->backend->translate(api->self, invocation, param->object, recorded, actual))
                return arg_names[param->name];
        } else if (param->type != TYPE_POINTER) {
            *actual = recorded;
        }
    }
    return pointers ? marshal_pointers(invocation, api, pointers) : NULL;
}

void marshal_bind_created(struct invocation *invocation, const struct backend_instance *api)
{
    const struct call *call = invocation->call;
    enum object_kind kind = function_result(call->function)->object;
    if (kind && call->result)
        api->backend->bind(api->self, invocation, kind, call->result, invocation->result);
    for (int arg = 0; arg < call->function->param_count; arg++) {
        const struct param *param = &call->function->params[arg];
        if (param->passing != PASS_OUT || !param->object || !invocation->args[arg])
            continue;
        struct elements recorded = call_elements(call, param->key);
        uint64_t room = call_pointee_size(call, arg) / type_size(param->type);
        for (size_t i = 0; i < recorded.count && i < room; i++) {
            uint64_t actual = type_load(param->type, word_to_pointer(invocation->args[arg]), i);
            api->backend->bind(api->self, invocation, param->object, elements_at(recorded, i),
                               actual);
        }
    }
}
