#include "viewer/text/call_text.h"

#include <ctype.h>
#include <stdio.h>

#include "proto/constant.h"

enum { MAX_INLINE_TEXT = 100, MAX_INLINE_ELEMENTS = 16 };

#define BOLD "\033[1m"
#define FAINT "\033[2m"
#define RED "\033[31m"
#define PLAIN "\033[m"
#define INDENT "    "

struct printer {
    text_buffer *text;
    const struct call *call;
    const named_array *names;
    bool colour;
};

static inline void put_style(const struct printer *printer, const char *style)
{
    if (printer->colour)
        put(printer->text, style);
}

/* An OpenGL object's number is its name already. */
static void put_object(const struct printer *printer, const struct named *object)
{
    put_name(printer->text, printer->call->function->api == API_CL ? object->noun : NULL,
             object->number, object->label);
}

static inline void put_value(const struct printer *printer, const struct param *param,
                             uint64_t word)
{
    const struct named *object =
        param->object ? named_find(printer->names, param->object, word) : NULL;
    if (object)
        put_object(printer, object);
    else if (!param_may_be_symbol(param) ||
             !put_symbol(printer->text, printer->call->function->api, param, word))
        put_number(printer->text, param->type, word);
}

static bool fits_inline(const struct payload *payload)
{
    return payload->size <= MAX_INLINE_TEXT &&
           !(payload->size && memchr(payload->data, '\n', payload->size));
}

static void put_size(text_buffer *text, uint64_t size)
{
    put(text, "<");
    put_count(text, size, "byte");
    put(text, ">");
}

static void put_string(text_buffer *text, const struct payload *payload)
{
    if (!fits_inline(payload)) {
        put_size(text, payload->size);
        return;
    }
    put(text, "\"");
    put_escaped(text, payload->data, payload_text_size(payload));
    put(text, "\"");
}

static void put_strings(const struct printer *printer, int arg)
{
    const char *separator = "{";
    PAYLOAD_FOREACH (payload, printer->call) {
        if (payload->role == PAYLOAD_ARGUMENT && payload->arg == arg) {
            put(printer->text, separator);
            put_string(printer->text, payload);
            separator = ", ";
        }
    }
    put(printer->text, "}");
}

/* Untyped bytes are usually handles or 32-bit values, so they are shown as such words. */
static enum type untyped_unit(uint64_t size)
{
    return size == 8 ? TYPE_U64 : size % 4 == 0 ? TYPE_U32 : TYPE_U8;
}

static void put_elements(const struct printer *printer, const struct param *param,
                         const struct payload *payload)
{
    text_buffer *text = printer->text;
    enum type type = param->type == TYPE_VOID ? untyped_unit(payload->size) : param->type;
    size_t count = payload->size / type_size(type);
    put(text, "{");
    for (size_t i = 0; i < count && i < MAX_INLINE_ELEMENTS; i++) {
        uint64_t word = type_load(type, payload->data, i);
        if (i)
            put(text, ", ");
        const struct named *memory =
            param->type == TYPE_VOID ? named_find(printer->names, OBJECT_cl_mem, word) : NULL;
        if (memory)
            put_object(printer, memory);
        else if (param->type == TYPE_VOID)
            put_hex(text, word);
        else if (param_names_element(param, i))
            put_value(printer, param, word);
        else
            put_number(text, type, word);
    }
    if (count > MAX_INLINE_ELEMENTS) {
        put(text, ", ... ");
        put_decimal(text, count - MAX_INLINE_ELEMENTS);
        put(text, " more");
    }
    put(text, "}");
}

/* As the answer to a query may be. Up to a word's size, it could be a number. */
static bool looks_like_text(const struct param *param, const struct payload *payload)
{
    const char *bytes = payload->data;
    size_t size = payload_text_size(payload);
    if (param->type != TYPE_VOID || size < sizeof(uint64_t) || size == payload->size)
        return false;
    for (size_t i = 0; i < size; i++) {
        if (!isprint((unsigned char)bytes[i]) && !isspace((unsigned char)bytes[i]))
            return false;
    }
    return true;
}

static bool is_text(const struct param *param, const struct payload *payload)
{
    return param_is_text(param) || looks_like_text(param, payload);
}

static void put_pointer(const struct printer *printer, int arg, uint64_t address)
{
    const struct call *call = printer->call;
    const struct param *param = &call->function->params[arg];
    const struct payload *pointee = call_payload(call, PAYLOAD_ARGUMENT, arg);
    const struct payload *upload = call_payload(call, PAYLOAD_UPLOAD, arg);
    if (upload)
        put_size(printer->text, upload->size);
    else if (!pointee)
        put_number(printer->text, TYPE_POINTER, address);
    else if (param->passing == PASS_STRINGS)
        put_strings(printer, arg);
    else if (is_text(param, pointee))
        put_string(printer->text, pointee);
    else
        put_elements(printer, param, pointee);
}

/* ", size = ". Names are much of a dump, and a copy of a fixed size needs no call. */
struct heading {
    char text[50];
    uint8_t size; /* zero until it is first needed */
};

static void put_heading(text_buffer *text, enum arg_key name, bool is_first)
{
    static struct heading headings[ARG_KEY_COUNT];
    struct heading *heading = &headings[name];
    if (!heading->size) {
        snprintf(heading->text, sizeof heading->text, ", %s = ", arg_names[name]);
        heading->size = (uint8_t)strlen(heading->text);
    }
    size_t skipped = is_first ? strlen(", ") : 0;
    size_t copied = sizeof heading->text - strlen(", ");
    memcpy(text_room(text, copied), heading->text + skipped, copied);
    text->count += heading->size - skipped;
}

static void put_arguments(const struct printer *printer)
{
    const struct call *call = printer->call;
    text_buffer *text = printer->text;
    put(text, "(");
    for (int i = 0; i < call->function->param_count; i++) {
        const struct param *param = &call->function->params[i];
        if (call->function->id != FUNCTION_COUNT)
            put_heading(text, param->name, i == 0);
        else if (i)
            put(text, ", ");
        if (param->passing == PASS_VALUE)
            put_value(printer, param, call->args[i]);
        else
            put_pointer(printer, i, call->args[i]);
    }
    put(text, ")");
}

static void put_outcome(const struct printer *printer)
{
    const struct call *call = printer->call;
    const struct param *result = function_result(call->function);
    text_buffer *text = printer->text;
    bool result_is_error = call->error && result->group == GROUP_cl_error;
    if (param_word_type(result) != TYPE_VOID && !result_is_error) {
        put(text, " = ");
        if (result->passing == PASS_VALUE)
            put_value(printer, result, call->result);
        else
            put_pointer(printer, call->function->param_count, call->result);
    }
    if (call->error) {
        put_style(printer, RED);
        put(text, " failed with ");
        put_error(text, call->function->api, call->error);
        put_style(printer, PLAIN);
    }
}

/* Sums up the run of like payloads that starts at `first`, and returns the last of them. */
static struct payload *put_transfer(const struct printer *printer, struct payload *first)
{
    static const char *const verbs[PAYLOAD_ROLE_COUNT] = {
        [PAYLOAD_HOST_WRITE] = INDENT "the host had written ",
        [PAYLOAD_AMBIGUOUS_WRITE] = INDENT "the host or the device had written ",
        [PAYLOAD_READBACK] = INDENT "read back ",
        [PAYLOAD_CAPTURE] = INDENT "a replay captured ",
    };
    const struct call *call = printer->call;
    text_buffer *text = printer->text;
    struct payload *last = first;
    uint64_t size = first->size;
    while (last + 1 < call->payloads + call->payload_count && last[1].role == first->role &&
           last[1].origin == first->origin)
        size += (++last)->size;

    put(text, verbs[first->role]);
    put_count(text, size, "byte");
    if (last != first) {
        put(text, " in ");
        put_count(text, last - first + 1, "range");
    } else if (first->offset) {
        put(text, " at offset ");
        put_decimal(text, first->offset);
    }
    if (first->origin != call->number && first->role != PAYLOAD_CAPTURE) {
        put(text, " of the memory of call ");
        put_decimal(text, first->origin);
    }
    put(text, "\n");
    return last;
}

static bool is_long_string(const struct call *call, const struct payload *payload)
{
    return payload->role == PAYLOAD_ARGUMENT && payload->arg <= call->function->param_count &&
           !fits_inline(payload) && is_text(&call->function->params[payload->arg], payload);
}

static void put_attachments(const struct printer *printer)
{
    const struct call *call = printer->call;
    size_t shown_with_entry = call->phase == CALL_RETURNS ? call->entry_payload_count : 0;
    PAYLOAD_FOREACH (payload, call) {
        if ((size_t)(payload - call->payloads) < shown_with_entry)
            continue;
        if (payload->role == PAYLOAD_TEXT || is_long_string(call, payload))
            put_quotation(printer->text, payload->data, payload_text_size(payload));
        else if (payload->role > PAYLOAD_UPLOAD)
            payload = put_transfer(printer, payload);
    }
}

void call_put(text_buffer *text, const struct call *call, const named_array *names,
              const char *location, bool colour)
{
    const struct printer printer = {text, call, names, colour};
    const struct function *function = call->function;
    if (call_is_numbered(call))
        put_decimal(text, call->number);
    else
        put(text, call->inserted ? "+ inserted" : "+ observed");
    if (call->thread) {
        put(text, " @");
        put_decimal(text, call->thread);
    }
    put(text, " ");
    if (call->phase == CALL_RETURNS)
        put(text, "... ");
    put_style(&printer, BOLD);
    if (function->id == FUNCTION_COUNT)
        put_escaped(text, function->name, strlen(function->name));
    else
        put(text, function->name);
    put_style(&printer, PLAIN);
    put_arguments(&printer);
    if (call->phase & CALL_RETURNS)
        put_outcome(&printer);
    else
        put(text, " ...");
    if (function->flags & FUNCTION_UNSUPPORTED)
        put(text, " [unsupported]");
    if (location) {
        put_style(&printer, FAINT);
        put(text, "  // ");
        put(text, location);
        put_style(&printer, PLAIN);
    }
    put(text, "\n");
    put_attachments(&printer);
}
