#include "viewer/contents/values.h"

#include "shader/facts.h"

enum { MAX_ARGUMENTS = 64, MAX_SHOWN_FIELDS = 16 };

struct argument {
    const Pb__Resource *facts; /* NULL for an object, or if it is not set */
    struct layout *layout;     /* of a value; may be NULL */
    uint64_t size;
    byte_array bytes;
};

struct kernel_values {
    uint64_t number;
    ARRAY(struct argument) arguments;
};

static void kernel_values_destroy(void *value)
{
    struct kernel_values *kernel = value;
    if (!kernel)
        return;
    ARRAY_FOREACH (argument, &kernel->arguments) {
        layout_destroy(argument->layout);
        ARRAY_FREE(&argument->bytes);
    }
    ARRAY_FREE(&kernel->arguments);
    free(kernel);
}

void values_free(struct values *values)
{
    map_free(&values->kernels, kernel_values_destroy);
}

static void put_value(text_buffer *text, const struct argument *argument)
{
    const struct table *table = argument->layout ? argument->layout->tables.items : NULL;
    put_escaped(text, argument->facts->name, strlen(argument->facts->name));
    put(text, " = ");
    if (argument->facts->kind == RESOURCE_LOCAL_POINTER) {
        put_count(text, argument->size, "local byte");
    } else if (table && table->stride == argument->bytes.count &&
               table->fields.count <= MAX_SHOWN_FIELDS) {
        bool several = table->fields.count > 1;
        ARRAY_FOREACH (field, &table->fields) {
            put(text, field != table->fields.items ? ", " : several ? "(" : "");
            put(text, scalar_format(field->scalar, argument->bytes.items + field->offset).text);
        }
        put(text, several ? ")" : "");
    } else {
        put_format(text, "<%zu bytes>", argument->bytes.count);
    }
}

static void set_argument(struct argument *argument, const Pb__Resource *facts,
                         const struct call *call)
{
    if (facts && facts->kind != RESOURCE_LOCAL_POINTER && facts->kind != RESOURCE_VALUE)
        facts = NULL;
    if (facts != argument->facts) {
        layout_destroy(argument->layout);
        argument->layout = facts ? layout_of_type("", facts->type) : NULL;
        argument->facts = facts;
    }
    struct elements bytes = call_elements(call, ARG_arg_value);
    argument->size = call_arg(call, ARG_arg_size);
    argument->bytes.count = 0;
    if (facts && bytes.count)
        ARRAY_APPEND(&argument->bytes, bytes.data, bytes.count);
}

void values_follow(struct values *values, const struct walk *walk)
{
    const struct call *call = walk->call;
    if (call_id(call) != FN_clSetKernelArg || call->error)
        return;
    uint64_t index = call_arg(call, ARG_arg_index);
    const struct named *kernel =
        named_find(&walk->names, OBJECT_cl_kernel, call_arg(call, ARG_kernel));
    if (!kernel || index >= MAX_ARGUMENTS)
        return;
    struct kernel_values *own = map_get(&values->kernels, kernel->word);
    if (!own || own->number != kernel->number) {
        own = memory_zeroed(sizeof *own);
        own->number = kernel->number;
        kernel_values_destroy(map_put(&values->kernels, kernel->word, own));
    }
    while (own->arguments.count <= index)
        ARRAY_PUSH(&own->arguments, (struct argument){0});
    set_argument(&own->arguments.items[index],
                 kernel_argument_facts(inventory_model(walk->inventory), walk->facts, call, index),
                 call);
}

void put_values(text_buffer *text, const struct values *values, const struct walk *walk,
                const char *before, const char *after)
{
    if (!(walk->call->function->flags & FUNCTION_WORK))
        return;
    const struct named *kernel =
        named_find(&walk->names, OBJECT_cl_kernel, call_arg(walk->call, ARG_kernel));
    const struct kernel_values *own = kernel ? map_get(&values->kernels, kernel->word) : NULL;
    if (!own || own->number != kernel->number)
        return;
    size_t start = text->count;
    ARRAY_FOREACH (argument, &own->arguments) {
        if (!argument->facts)
            continue;
        put(text, text->count == start ? before : ", ");
        put_value(text, argument);
    }
    put(text, text->count == start ? "" : after);
}
