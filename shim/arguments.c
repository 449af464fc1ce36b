#include "shim/arguments.h"

enum { MAX_LIST_LENGTH = 4096 };

INLINE void attach(struct frame *frame, struct payload payload, const void *data, uint64_t size)
{
    payload.size = size;
    payload.data = data;
    if ((payload.role < PAYLOAD_UPLOAD && size > MAX_EAGER_PAYLOAD) ||
        !memory_is_readable(data, size))
        frame->lacks_memory = true;
    else
        frame_attach(frame, payload);
}

static struct payload argument(int arg)
{
    return (struct payload){.role = PAYLOAD_ARGUMENT, .arg = (uint8_t)arg};
}

/* Element `index` of the array behind argument `arg`, or `otherwise` if there is none to read. */
static uint64_t peek(const struct call *call, int arg, size_t index, uint64_t otherwise)
{
    if (arg == NO_ARG || !call->args[arg])
        return otherwise;
    enum type type = call->function->params[arg].type;
    const void *element = word_to_pointer(call->args[arg] + index * type_size(type));
    return memory_is_readable(element, type_size(type)) ? type_load(type, element, 0) : otherwise;
}

/* "Up to the NUL" is a negative length in OpenGL, and zero in OpenCL. */
static uint64_t string_size(const struct call *call, const char *text, uint64_t length)
{
    bool is_given = call->function->api == API_CL ? (int64_t)length > 0 : (int64_t)length >= 0;
    return is_given ? length : readable_string_length(text);
}

static void attach_string(struct frame *frame, int arg)
{
    const struct call *call = &frame->call;
    const struct param *param = &call->function->params[arg];
    const char *text = word_to_pointer(call->args[arg]);
    uint64_t length = param->count_arg == NO_ARG ? UINT64_MAX : call->args[param->count_arg];
    attach(frame, argument(arg), text, string_size(call, text, length));
}

static void attach_strings(struct frame *frame, int arg)
{
    const struct call *call = &frame->call;
    uint64_t count = call_pointee_size(call, arg) / sizeof(char *);
    struct payload payload = argument(arg);
    for (; payload.offset < count && !frame->lacks_memory; payload.offset++) {
        const char *text = word_to_pointer(peek(call, arg, payload.offset, 0));
        int lengths_arg = call->function->params[arg].lengths_arg;
        uint64_t length = peek(call, lengths_arg, payload.offset, UINT64_MAX);
        attach(frame, payload, text, string_size(call, text, length));
    }
}

static void attach_list(struct frame *frame, int arg)
{
    const struct call *call = &frame->call;
    uint64_t end = function_list_end(call->function);
    size_t count = 0;
    while (count < MAX_LIST_LENGTH && peek(call, arg, count, end) != end)
        count += 2;
    size_t size = (count + 1) * type_size(call->function->params[arg].type);
    attach(frame, argument(arg), word_to_pointer(call->args[arg]), size);
}

/* Not inlined, so that the usual inputs do not pay for its registers. */
__attribute__((noinline)) static void attach_sequence(struct frame *frame, int arg)
{
    enum passing passing = frame->call.function->params[arg].passing;
    if (passing == PASS_STRING)
        attach_string(frame, arg);
    else if (passing == PASS_STRINGS)
        attach_strings(frame, arg);
    else
        attach_list(frame, arg);
}

void arguments_attach_inputs(struct frame *frame)
{
    const struct call *call = &frame->call;
    for (uint32_t inputs = call->function->inputs; inputs; inputs &= inputs - 1) {
        int arg = __builtin_ctz(inputs);
        enum passing passing = call->function->params[arg].passing;
        if (!call->args[arg])
            continue;
        if (passing == PASS_IN || passing == PASS_UPLOAD) {
            struct payload payload = argument(arg);
            payload.role = passing == PASS_IN ? PAYLOAD_ARGUMENT : PAYLOAD_UPLOAD;
            attach(frame, payload, word_to_pointer(call->args[arg]), call_pointee_size(call, arg));
        } else {
            attach_sequence(frame, arg);
        }
    }
}

/* Leaves out what the driver did not write, where the call tells. */
static void attach_output(struct frame *frame, int arg)
{
    const struct call *call = &frame->call;
    const struct param *param = &call->function->params[arg];
    const char *data = word_to_pointer(call->args[arg]);
    uint64_t size = call_pointee_size(call, arg);
    uint64_t written = peek(call, param->lengths_arg, 0, UINT64_MAX);
    if (written < size / type_size(param->type))
        size = written * type_size(param->type);
    /* A program may overstate the room that it gives, since the driver writes only its answer. */
    if (size == 0 || !memory_is_readable(data, param->type == TYPE_CHAR ? 1 : size))
        return;
    attach(frame, argument(arg), data, param->type == TYPE_CHAR ? strnlen(data, size) : size);
}

void arguments_attach_outputs(struct frame *frame)
{
    const struct call *call = &frame->call;
    for (int arg = 0; arg < call->function->param_count; arg++) {
        enum passing passing = call->function->params[arg].passing;
        if (passing == PASS_OUT && call->args[arg]) {
            attach_output(frame, arg);
        } else if (passing == PASS_READBACK && call->args[arg]) {
            struct payload payload = {PAYLOAD_READBACK, (uint8_t)arg, .origin = call->number};
            attach(frame, payload, word_to_pointer(call->args[arg]), call_pointee_size(call, arg));
        }
    }
}
