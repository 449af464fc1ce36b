/* Turns a lowered call into C. */
#include <CL/cl.h>

#include "base/hash.h"
#include "triage/export/exporter.h"

enum { MAX_LISTED = 16 }; /* elements of an array within a call */

void export_pass(struct exporter *exporter, enum arg_key key, const char *code)
{
    int arg = function_param_index(exporter->lowered->function, key);
    if (arg >= 0)
        exporter->args[arg] = code;
}

static const char *element_code(struct exporter *exporter, const struct param *param,
                                const struct argument *array, size_t index)
{
    uint64_t word = elements_at(argument_elements(array), index);
    if (array->object)
        return object_code(exporter, array->object, word);
    return literal_value(&exporter->script, exporter->lowered->function->api, param, word);
}

static const char *element_type(const struct exporter *exporter, const struct param *param,
                                const struct argument *array)
{
    if (array->object)
        return object_type(array->object);
    bool is_size = exporter->lowered->function->api == API_CL && array->type == TYPE_U64;
    return is_size && param->passing != PASS_LIST ? "size_t" : c_types[array->type].name;
}

static const char *listed(struct exporter *exporter, const struct param *param,
                          const struct argument *array)
{
    if (array->object && array->count == 1 && elements_at(argument_elements(array), 0)) {
        const char *object = element_code(exporter, param, array, 0);
        if (strcmp(object, "0") != 0)
            return TEXT("&%s", object);
    }
    text_buffer text = {0};
    put_printf(&text, "(%s[]){", element_type(exporter, param, array));
    for (size_t i = 0; i < array->count || i == 0; i++)
        put_printf(&text, i ? ", %s" : "%s", element_code(exporter, param, array, i));
    put(&text, "}");
    return script_take(&exporter->script, &text);
}

static const char *array_code(struct exporter *exporter, const struct param *param,
                              const struct argument *array)
{
    enum type type = array->type;
    if (array->object || type == TYPE_POINTER || param->passing == PASS_LIST ||
        (type != TYPE_VOID && array->count <= MAX_LISTED))
        return listed(exporter, param, array);
    struct data data = {array->data, array->count * type_size(type), type, .noun = "values"};
    struct pointer pointer = data_pointer(exporter, data);
    return type == TYPE_VOID || type == pointer.type ? pointer.code
                                                     : TEXT("(const void *)(%s)", pointer.code);
}

static const char *upload_code(struct exporter *exporter, enum arg_key key,
                               const struct upload *upload)
{
    struct pointer pointer = data_of_upload(exporter, upload, export_subject(exporter, key));
    bool must_be_plain = key == ARG_host_ptr && pointer.is_const;
    return must_be_plain ? TEXT("(void *)%s", pointer.code) : pointer.code;
}

const char *export_item(struct exporter *exporter, enum arg_key key, const struct argument *item)
{
    switch (item->kind) {
    case ARGUMENT_STRING:
        return literal_string(&exporter->script, item->data, item->count, NULL);
    case ARGUMENT_UPLOAD:
        return upload_code(exporter, key, item->upload);
    case ARGUMENT_HOST:
        return host_array_pointer(exporter, item->host, item->word);
    default:
        return "NULL";
    }
}

static const char *pointers_code(struct exporter *exporter, enum arg_key key,
                                 const struct argument *list)
{
    if (list->count == 0)
        return "NULL";
    bool is_freed = lowered_argument(exporter->lowered, ARG_pfn_free_func);
    const char *type = list->items[0].kind == ARGUMENT_STRING ? "const char"
                       : key == ARG_binaries                  ? "const unsigned char"
                       : is_freed                             ? "void"
                                                              : "const void";
    text_buffer text = {0};
    put_printf(&text, "(%s *[]){", type);
    for (size_t i = 0; i < list->count; i++)
        put_printf(&text, key == ARG_binaries ? "%s(void *)(%s)" : "%s%s", i ? ", " : "",
                   export_item(exporter, key, &list->items[i]));
    put(&text, "}");
    return script_take(&exporter->script, &text);
}

static const char *image_code(struct exporter *exporter, const cl_image_desc *image)
{
    const struct {
        const char *name;
        size_t value;
    } sizes[] = {
        {"width", image->image_width},         {"height", image->image_height},
        {"depth", image->image_depth},         {"array_size", image->image_array_size},
        {"row_pitch", image->image_row_pitch}, {"slice_pitch", image->image_slice_pitch},
    };
    const char *fields =
        TEXT(".image_type = %s", literal_argument(&exporter->script, FN_clCreateImage,
                                                  ARG_image_format, image->image_type));
    for (size_t i = 0; i < LENGTH_OF(sizes); i++) {
        if (sizes[i].value)
            fields = TEXT("%s, .image_%s = %s", fields, sizes[i].name, NUMBER(sizes[i].value));
    }
    if (image->buffer)
        fields = TEXT("%s, .buffer = %s", fields,
                      object_code(exporter, OBJECT_cl_mem, word_from_pointer(image->buffer)));
    return TEXT("&(cl_image_desc){%s}", fields);
}

static const char *output_code(struct exporter *exporter, int arg)
{
    const struct argument *output = &exporter->lowered->args[arg];
    if (!output->object)
        return data_array(exporter, output->count, output->type, NULL, "output")->ref;
    struct elements made = lowered_output_names(exporter->lowered, arg, exporter->call);
    /* A call that never returned has recorded no object. */
    if (made.count == 0)
        return TEXT("&(%s){0}", object_type(output->object));
    return TEXT("&%s",
                object_create(exporter, output->object, elements_at(made, 0), NULL)->variable->ref);
}

static const char *binary_code(struct exporter *exporter, const struct argument *argument)
{
    const struct variable *binary = map_get(&exporter->cl.binaries, argument->word);
    return TEXT(argument->kind == ARGUMENT_BINARY ? "&%s.bytes" : "&%s.size", binary->ref);
}

static const char *word_code(struct exporter *exporter, const struct param *param, uint64_t word)
{
    if (param_word_type(param) == TYPE_POINTER)
        return literal_number(&exporter->script, TYPE_POINTER, word, true);
    return literal_value(&exporter->script, exporter->lowered->function->api, param, word);
}

const char *export_relocated(struct exporter *exporter, const struct argument *data,
                             const char *code)
{
    if (!data->has_pointers)
        return code;
    exporter->first_pass->relocates = true;
    return TEXT("relocated(%s, %s)", code, NUMBER(argument_data_size(data)));
}

const char *export_argument(struct exporter *exporter, int arg)
{
    const struct param *param = &exporter->lowered->function->params[arg];
    const struct argument *argument = &exporter->lowered->args[arg];
    if (exporter->args[arg])
        return exporter->args[arg];
    switch ((enum argument_kind)argument->kind) {
    case ARGUMENT_WORD:
        break;
    case ARGUMENT_OBJECT:
        return object_code(exporter, argument->object, argument->word);
    case ARGUMENT_DISPLAY:
        return "display";
    case ARGUMENT_LINKED:
        return export_linked_number(exporter, argument->word)
                   ?: word_code(exporter, param, argument->word);
    case ARGUMENT_ELEMENTS:
        return export_relocated(exporter, argument, array_code(exporter, param, argument));
    case ARGUMENT_STRING:
        return literal_string(&exporter->script, argument->data, argument->count, "\n    ");
    case ARGUMENT_POINTERS:
        return pointers_code(exporter, param->key, argument);
    case ARGUMENT_IMAGE:
        return image_code(exporter, argument->data);
    case ARGUMENT_UPLOAD:
    case ARGUMENT_HOST:
        return export_relocated(exporter, argument, export_item(exporter, param->key, argument));
    case ARGUMENT_FILL:
        return data_zeros(exporter, argument->count, TYPE_U8)->ref;
    case ARGUMENT_OUTPUT:
        return output_code(exporter, arg);
    case ARGUMENT_STATUS:
        return TEXT("&%s", exporter->cl.status->ref);
    case ARGUMENT_BINARY:
    case ARGUMENT_BINARY_SIZE:
        return binary_code(exporter, argument);
    }
    return word_code(exporter, param, argument->word);
}

const char *export_plain_invocation(struct exporter *exporter)
{
    const struct function *function = exporter->lowered->function;
    text_buffer text = {0};
    put_printf(&text, "%s(", function->name);
    for (int arg = 0; arg < function->param_count; arg++)
        put_printf(&text, arg ? ", %s" : "%s", export_argument(exporter, arg));
    put(&text, ")");
    return script_take(&exporter->script, &text);
}

const char *export_invocation(struct exporter *exporter)
{
    if (exporter->call->function->flags & (FUNCTION_EXPANDED | FUNCTION_IMPLIED))
        return export_command_buffer_invocation(exporter);
    return export_plain_invocation(exporter);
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
    const struct param *param = &exporter->lowered->function->params[arg];
    struct elements names = lowered_output_names(exporter->lowered, arg, exporter->call);
    exporter->args[param->count_arg] = "1";
    for (size_t i = 0; i < names.count; i++) {
        struct object *object = object_create(exporter, param->object, elements_at(names, i), NULL);
        exporter->args[arg] = TEXT("&%s", object->variable->ref);
        EMIT("%s;", export_invocation(exporter));
    }
}

struct object *export_statement(struct exporter *exporter, const char *noun)
{
    const struct lowered_call *call = exporter->lowered;
    const struct param *result = function_result(call->function);
    int names = names_argument(call->function);
    if (names >= 0) {
        generate_one_by_one(exporter, names);
        return NULL;
    }
    const char *code = export_invocation(exporter);
    const char *why = call->why ? TEXT(" /* %s */", call->why) : "";
    struct object *made = NULL;
    if (result->object && (call->made || call->function->flags & FUNCTION_CREATES))
        made = object_create(exporter, result->object, call->made ?: exporter->call->result, noun);
    const struct variable *target = made         ? made->variable
                                    : call->maps ? ((struct host_array *)call->maps->user)->variable
                                                 : NULL;
    if (!target)
        EMIT(result->group == GROUP_cl_error && !call->may_fail ? "CHECK(%s);%s" : "%s;%s", code,
             why);
    else if (lowered_argument(call, ARG_errcode_ret))
        EMIT("%s = %s;%s\nCHECK(%s);", target->ref, code, why, exporter->cl.status->ref);
    else if (call->maps)
        EMIT("%s = %s;\nREQUIRE(%s);", target->ref, code, target->ref);
    else
        EMIT("%s = %s;", target->ref, code);
    return made;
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
    export_pass(exporter, ARG_length, "NULL");
    export_pass(exporter, ARG_lengths, "NULL");
    if (source->count && memchr(text, '\0', source->count)) {
        export_pass(exporter, ARG_length, TEXT("&(GLint){%zu}", source->count));
        export_pass(exporter, ARG_lengths, TEXT("&(size_t){%zu}", source->count));
    }
}
