/* The arguments of lowered calls. */
#include <inttypes.h>
#include <sys/param.h>

#include "replay/steps/state.h"

struct argument argument_array(struct call_lowering *lowering, enum type type, const void *elements,
                               size_t count)
{
    return (struct argument){ARGUMENT_ELEMENTS, type, .count = count,
                             .data =
                                 arena_copy(lowering->arena, elements, count * type_size(type))};
}

struct argument argument_one_object(struct call_lowering *lowering, enum object_kind kind,
                                    uint64_t name)
{
    struct argument argument = argument_array(lowering, TYPE_POINTER, &name, 1);
    argument.object = kind;
    return argument;
}

struct argument argument_pointers(struct call_lowering *lowering, const struct argument *items,
                                  size_t count)
{
    return (struct argument){ARGUMENT_POINTERS, .count = count,
                             .items = arena_copy(lowering->arena, items, count * sizeof *items)};
}

struct argument argument_slice(struct call_lowering *lowering, struct upload upload)
{
    if (!upload.payload || region_size(&upload.region) == 0)
        return (struct argument){ARGUMENT_ELEMENTS, .data = ""};
    return (struct argument){ARGUMENT_UPLOAD,
                             .upload = arena_copy(lowering->arena, &upload, sizeof upload)};
}

static struct payload *upload_of(const struct call *call, int arg, uint64_t size)
{
    struct payload *payload = size ? call_payload(call, PAYLOAD_UPLOAD, arg) : NULL;
    return payload && payload->size == size ? payload : NULL;
}

struct payload *lower_find_upload(struct call_lowering *lowering, enum arg_key key, uint64_t size)
{
    const struct call *call = lowering->call;
    struct payload *payload = upload_of(call, function_param_index(call->function, key), size);
    if (size && !payload)
        lower_refuse(lowering, "the trace lacks the %" PRIu64 " bytes of `%s`", size,
                     arg_names[key]);
    return payload;
}

struct argument argument_upload(struct call_lowering *lowering, enum arg_key key,
                                struct region region)
{
    struct payload *payload = lower_find_upload(lowering, key, region_size(&region));
    return argument_slice(lowering, (struct upload){payload, 0, region});
}

static bool describe_array(const struct call *call, int arg, struct argument *argument)
{
    const struct param *param = &call->function->params[arg];
    const struct payload *payload = call_payload(call, PAYLOAD_ARGUMENT, arg);
    uint64_t size = call_pointee_size(call, arg);
    *argument = (struct argument){ARGUMENT_ELEMENTS, param->type, param->object,
                                  .count = size / type_size(param->type),
                                  .data = payload ? payload->data : ""};
    return size <= (payload ? payload->size : 0);
}

static bool describe_string(const struct call *call, int arg, struct argument *argument)
{
    const struct payload *payload = call_payload(call, PAYLOAD_ARGUMENT, arg);
    if (payload)
        *argument =
            (struct argument){ARGUMENT_STRING, .count = payload->size, .data = payload->data};
    return payload && payload->size >= call_pointee_size(call, arg);
}

static bool describe_list(struct call_lowering *lowering, int arg, struct argument *argument)
{
    const struct function *function = lowering->call->function;
    struct elements list = call_elements(lowering->call, function->params[arg].key);
    /* Whatever the trace holds, the last element is a key, and ends the list. */
    size_t count = list.count | 1;
    void *copy = arena_alloc(lowering->arena, count * type_size(list.type));
    if (list.count)
        memcpy(copy, list.data, list.count * type_size(list.type));
    type_store(list.type, copy, count - 1, function_list_end(function));
    *argument = (struct argument){ARGUMENT_ELEMENTS, list.type, .count = count, .data = copy};
    return list.count > 0;
}

static bool describe_strings(struct call_lowering *lowering, int arg, struct argument *argument)
{
    const struct call *call = lowering->call;
    uint64_t count = call_pointee_size(call, arg) / sizeof(char *);
    if (count > call->payload_count)
        return false;
    struct argument *strings = arena_alloc(lowering->arena, count * sizeof *strings);
    size_t found = 0;
    PAYLOAD_FOREACH (payload, call) {
        if (payload->role == PAYLOAD_ARGUMENT && payload->arg == arg && found < count)
            strings[found++] =
                (struct argument){ARGUMENT_STRING, .count = payload->size, .data = payload->data};
    }
    *argument = (struct argument){ARGUMENT_POINTERS, .count = count, .items = strings};
    return found == count;
}

static void describe_lengths(struct call_lowering *lowering, int arg, int strings_arg)
{
    const struct argument *strings = &lowering->own.args[strings_arg];
    enum type type = lowering->call->function->params[arg].type;
    void *lengths = arena_alloc(lowering->arena, strings->count * type_size(type));
    for (size_t i = 0; i < strings->count; i++)
        type_store(type, lengths, i, strings->items[i].count);
    lowering->own.args[arg] =
        (struct argument){ARGUMENT_ELEMENTS, type, .count = strings->count, .data = lengths};
}

/* False if the trace does not explain the argument. */
static bool describe_pointer(struct call_lowering *lowering, int arg)
{
    const struct call *call = lowering->call;
    const struct param *param = &call->function->params[arg];
    struct argument *argument = &lowering->own.args[arg];
    struct region region;
    switch (param->passing) {
    case PASS_IN:
        return describe_array(call, arg, argument);
    case PASS_OUT:
        *argument = (struct argument){ARGUMENT_OUTPUT, param->type, param->object,
                                      .count = call_pointee_size(call, arg)};
        return true;
    case PASS_UPLOAD: {
        region = region_linear(call_pointee_size(call, arg));
        struct payload *payload = upload_of(call, arg, region.row_size);
        *argument = argument_slice(lowering, (struct upload){payload, 0, region});
        return payload || region.row_size == 0;
    }
    case PASS_READBACK:
        region = region_linear(call_pointee_size(call, arg));
        *argument =
            argument_host(lower_open_host(lowering, (struct host_region){.region = region}), 0);
        return true;
    case PASS_STRING:
        return describe_string(call, arg, argument);
    case PASS_STRINGS:
        if (!describe_strings(lowering, arg, argument))
            return false;
        if (param->lengths_arg != NO_ARG && call->args[param->lengths_arg])
            describe_lengths(lowering, param->lengths_arg, arg);
        return true;
    default:
        return describe_list(lowering, arg, argument);
    }
}

static bool lack(struct call_lowering *lowering, int arg)
{
    lowering->lacking = arg_names[lowering->call->function->params[arg].name];
    return lowering->has_own = false;
}

/* Out of line, so that a call with only values needs few registers. */
__attribute__((noinline)) static bool describe_pointers(struct call_lowering *lowering,
                                                        uint32_t args)
{
    const struct call *call = lowering->call;
    for (; args; args &= args - 1) {
        int arg = __builtin_ctz(args);
        const struct param *param = &call->function->params[arg];
        if (param->key == ARG_errcode_ret) {
            lowering->own.args[arg].kind = ARGUMENT_STATUS;
        } else if (!call->args[arg]) {
            /* The model would go by the contents, and the driver by the null pointer. */
            if (param->passing == PASS_IN && call_payload(call, PAYLOAD_ARGUMENT, arg))
                return lack(lowering, arg);
        } else if (param->passing != PASS_OPAQUE && param->passing != PASS_CUSTOM &&
                   lowering->own.args[arg].kind == ARGUMENT_WORD && /* or it has strings' lengths */
                   !describe_pointer(lowering, arg)) {
            return lack(lowering, arg);
        }
    }
    return true;
}

bool lower_by_descriptor(struct call_lowering *lowering)
{
    _Static_assert(MAX_ARGS <= 32, "each argument has a bit");
    const struct call *call = lowering->call;
    const struct function *function = call->function;
    struct lowered_call *own = &lowering->own;
    memset(own, 0, offsetof(struct lowered_call, args));
    /* OpenCL's loader has only the core's names. */
    own->function = function->api == API_CL ? &functions[function->canonical] : function;
    uint32_t pointers = 0;
    for (int arg = 0; arg < function->param_count; arg++) {
        const struct param *param = &function->params[arg];
        struct argument *argument = &own->args[arg];
        *argument = argument_word(0);
        if (param->passing != PASS_VALUE)
            pointers |= 1U << arg;
        else if (param->object)
            *argument = (struct argument){ARGUMENT_OBJECT, .object = param->object,
                                          .word = call->args[arg]};
        else if (param->type != TYPE_POINTER)
            argument->word = call->args[arg];
    }
    lowering->has_own = true;
    return !pointers || describe_pointers(lowering, pointers);
}

void lower_as(struct call_lowering *lowering, enum function_id function)
{
    struct lowered_call before = lowering->own;
    struct lowered_call *own = &lowering->own;
    own->function = &functions[function];
    for (int arg = 0; arg < own->function->param_count; arg++) {
        const struct argument *same = lowered_argument(&before, own->function->params[arg].key);
        own->args[arg] = same ? *same : argument_word(0);
    }
}

void lower_pass(struct call_lowering *lowering, enum arg_key key, struct argument argument)
{
    int arg = function_param_index(lowering->own.function, key);
    if (arg >= 0)
        lowering->own.args[arg] = argument;
}

struct elements lowered_output_names(const struct lowered_call *call, int arg,
                                     const struct call *recorded)
{
    if (call->made)
        return (struct elements){&call->made, 1, TYPE_POINTER};
    struct elements names = call_elements(recorded, call->function->params[arg].key);
    names.count = MIN(names.count, call->args[arg].count / type_size(call->args[arg].type));
    return names;
}
