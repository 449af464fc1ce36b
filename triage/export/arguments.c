/* Turns a recorded call into C, by its descriptor. */
#include "base/hash.h"
#include "triage/export/exporter.h"

enum { MAX_LISTED = 16 }; /* elements of an array within a call */

void export_pass(struct exporter *exporter, enum arg_key key, const char *code)
{
    int arg = function_param_index(exporter->call->function, key);
    if (arg >= 0)
        exporter->args[arg] = code;
}

static const char *refuse_missing(struct exporter *exporter, const struct param *param)
{
    export_refuse(exporter, "the trace lacks its argument `%s`", arg_names[param->name]);
    return "NULL";
}

static const char *value_code(struct exporter *exporter, const struct param *param, uint64_t word)
{
    if (param->object)
        return object_code(exporter, param->object, word);
    return literal_value(&exporter->script, exporter->call->function->api, param, word);
}

static const char *element_type(const struct exporter *exporter, const struct param *param)
{
    if (param->object)
        return object_type(param->object);
    bool is_size = exporter->call->function->api == API_CL && param->type == TYPE_U64;
    return is_size && param->passing != PASS_LIST ? "size_t" : c_types[param->type].name;
}

static const char *listed(struct exporter *exporter, const struct param *param,
                          struct elements elements)
{
    if (param->object && elements.count == 1 && elements_at(elements, 0)) {
        const char *object = value_code(exporter, param, elements_at(elements, 0));
        if (strcmp(object, "0") != 0)
            return TEXT("&%s", object);
    }
    text_buffer text = {0};
    put_printf(&text, "(%s[]){", element_type(exporter, param));
    for (size_t i = 0; i < elements.count || i == 0; i++)
        put_printf(&text, i ? ", %s" : "%s", value_code(exporter, param, elements_at(elements, i)));
    put(&text, "}");
    return script_take(&exporter->script, &text);
}

static const char *array_code(struct exporter *exporter, int arg)
{
    const struct param *param = &exporter->call->function->params[arg];
    struct elements elements = call_elements(exporter->call, param->key);
    uint64_t size = call_pointee_size(exporter->call, arg);
    if (size > elements.count * type_size(param->type))
        return refuse_missing(exporter, param);
    elements.count = size / type_size(param->type);
    if (param->object || param->type == TYPE_POINTER ||
        (param->type != TYPE_VOID && elements.count <= MAX_LISTED))
        return listed(exporter, param, elements);
    struct data data = {elements.data, size, param->type, .noun = "values"};
    struct pointer pointer = data_pointer(exporter, data);
    bool fits = param->type == TYPE_VOID || param->type == pointer.type;
    return fits ? pointer.code : TEXT("(const void *)(%s)", pointer.code);
}

static const char *list_code(struct exporter *exporter, const struct param *param)
{
    struct elements list = call_elements(exporter->call, param->key);
    list.count |= 1;
    return listed(exporter, param, list);
}

static const char *string_code(struct exporter *exporter, int arg)
{
    const struct payload *payload = call_payload(exporter->call, PAYLOAD_ARGUMENT, arg);
    if (!payload || payload->size < call_pointee_size(exporter->call, arg))
        return refuse_missing(exporter, &exporter->call->function->params[arg]);
    return literal_string(&exporter->script, payload->data, payload->size, "\n    ");
}

static const char *strings_code(struct exporter *exporter, int arg)
{
    const struct call *call = exporter->call;
    text_buffer text = {0};
    uint64_t count = 0;
    PAYLOAD_FOREACH (payload, call) {
        if (payload->role == PAYLOAD_ARGUMENT && payload->arg == arg)
            put_printf(&text, count++ ? ", %s" : "%s",
                       literal_string(&exporter->script, payload->data, payload->size, NULL));
    }
    const char *strings = script_take(&exporter->script, &text);
    if (count < call_pointee_size(call, arg) / sizeof(char *))
        return refuse_missing(exporter, &call->function->params[arg]);
    return count ? TEXT("(const char *[]){%s}", strings) : "NULL";
}

static const char *output_code(struct exporter *exporter, int arg)
{
    const struct call *call = exporter->call;
    const struct param *param = &call->function->params[arg];
    struct elements made = call_elements(call, param->key);
    if (!param->object)
        return data_array(exporter, call_pointee_size(call, arg), param->type, NULL, "output")->ref;
    /* A call that never returned has recorded no object. */
    if (made.count == 0)
        return TEXT("&(%s){0}", object_type(param->object));
    return TEXT("&%s",
                object_create(exporter, param->object, elements_at(made, 0), NULL)->variable->ref);
}

const char *export_argument(struct exporter *exporter, int arg)
{
    const struct call *call = exporter->call;
    const struct param *param = &call->function->params[arg];
    if (exporter->args[arg])
        return exporter->args[arg];
    if (param->passing == PASS_VALUE && (param->object || param->type != TYPE_POINTER))
        return value_code(exporter, param, call->args[arg]);
    switch (call->args[arg] ? param->passing : PASS_OPAQUE) {
    case PASS_IN:
        return array_code(exporter, arg);
    case PASS_OUT:
        return output_code(exporter, arg);
    case PASS_UPLOAD:
        export_pass_upload(exporter, param->key, region_linear(call_pointee_size(call, arg)),
                           (struct data){.noun = "data"});
        return exporter->args[arg];
    case PASS_STRING:
        return string_code(exporter, arg);
    case PASS_STRINGS:
        return strings_code(exporter, arg);
    case PASS_LIST:
        return list_code(exporter, param);
    default:
        return "NULL";
    }
}

const char *export_invocation(struct exporter *exporter)
{
    const struct function *function = exporter->call->function;
    /* OpenCL's loader has only the core's names. */
    if (function->api == API_CL)
        function = &functions[function->canonical];
    text_buffer text = {0};
    put_printf(&text, "%s(", function->name);
    for (int arg = 0; arg < function->param_count; arg++)
        put_printf(&text, arg ? ", %s" : "%s", export_argument(exporter, arg));
    put(&text, ")");
    return script_take(&exporter->script, &text);
}

void export_with_status(struct exporter *exporter, const struct variable *target, const char *code)
{
    EMIT("%s = %s;\nCHECK(%s);", target->ref, code, exporter->cl.status->ref);
}

/* The position of the array of objects that a call fills, if it is counted, or -1. */
static int names_argument(const struct function *function)
{
    for (int arg = 0; arg < function->param_count; arg++) {
        const struct param *param = &function->params[arg];
        if (param->passing == PASS_OUT && param->object && param->count_arg != NO_ARG)
            return arg;
    }
    return -1;
}

static void generate_one_by_one(struct exporter *exporter, int arg)
{
    const struct param *param = &exporter->call->function->params[arg];
    struct elements names = call_elements(exporter->call, param->key);
    exporter->args[param->count_arg] = "1";
    for (size_t i = 0; i < names.count; i++) {
        struct object *object = object_create(exporter, param->object, elements_at(names, i), NULL);
        exporter->args[arg] = TEXT("&%s", object->variable->ref);
        EMIT("%s;", export_invocation(exporter));
    }
}

void export_by_descriptor(struct exporter *exporter, const char *noun)
{
    const struct call *call = exporter->call;
    const struct param *result = function_result(call->function);
    int names = names_argument(call->function);
    if (names >= 0) {
        generate_one_by_one(exporter, names);
        return;
    }
    const char *code = export_invocation(exporter);
    if (!result->object || !(call->function->flags & FUNCTION_CREATES)) {
        EMIT(result->group == GROUP_cl_error ? "CHECK(%s);" : "%s;", code);
        return;
    }
    const struct variable *made =
        object_create(exporter, result->object, call->result, noun)->variable;
    if (call_has(call, ARG_errcode_ret))
        export_with_status(exporter, made, code);
    else
        EMIT("%s = %s;", made->ref, code);
}

void export_pass_source(struct exporter *exporter, enum arg_key key, const text_buffer *source,
                        const char *label)
{
    struct script *script = &exporter->script;
    const char *text = source->items;
    uint64_t hash = hash_bytes(text, source->count, TYPE_COUNT).low;
    struct variable *variable = map_get(&exporter->reusable, hash);
    if (!variable) {
        map_put(&exporter->reusable, hash,
                variable = export_variable(exporter, "char *", label, "source"));
        variable->value = script_keep(
            script, TEXT("\n    %s", literal_string(script, text, source->count, "\n    ")));
    }
    export_pass(exporter, ARG_count, "1");
    export_pass(exporter, key, TEXT("&%s", variable->ref));
    if (source->count && memchr(text, '\0', source->count)) {
        export_pass(exporter, ARG_length, TEXT("&(GLint){%zu}", source->count));
        export_pass(exporter, ARG_lengths, TEXT("&(size_t){%zu}", source->count));
    }
}
