#include "viewer/values.h"

#include "check/facts.h"

enum { MAX_ARGUMENTS = 64 };

/* As text, which is empty for an object or an argument that is not set. */
struct kernel_values {
    uint64_t number;
    text_buffer arguments[MAX_ARGUMENTS];
};

static void kernel_values_destroy(void *kernel)
{
    for (size_t i = 0; kernel && i < MAX_ARGUMENTS; i++)
        ARRAY_FREE(&((struct kernel_values *)kernel)->arguments[i]);
    free(kernel);
}

void values_free(struct values *values)
{
    map_free(&values->kernels, kernel_values_destroy);
}

static void put_value(text_buffer *text, const char *type, struct elements bytes)
{
    enum { MAX_SHOWN = 16 };
    struct layout *layout = layout_of_type("", type, NULL);
    const struct table *table = layout ? layout->tables.items : NULL;
    if (table && table->stride == bytes.count && table->fields.count <= MAX_SHOWN) {
        bool several = table->fields.count > 1;
        ARRAY_FOREACH (field, &table->fields) {
            put(text, field != table->fields.items ? ", " : several ? "(" : "");
            put(text, scalar_format(field->scalar, (const char *)bytes.data + field->offset).text);
        }
        put(text, several ? ")" : "");
    } else {
        put_format(text, "<%zu bytes>", bytes.count);
    }
    layout_destroy(layout);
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
    const Pb__Resource *facts =
        kernel_argument_facts(inventory_model(walk->inventory), walk->checker, call, index);
    text_buffer *text = &own->arguments[index];
    text->count = 0;
    if (facts && facts->kind == RESOURCE_LOCAL_POINTER) {
        put_format(text, "%s = ", facts->name);
        put_count(text, call_arg(call, ARG_arg_size), "local byte");
    } else if (facts && facts->kind == RESOURCE_VALUE) {
        put_format(text, "%s = ", facts->name);
        put_value(text, facts->type, call_elements(call, ARG_arg_value));
    }
}

void put_values(text_buffer *text, const struct values *values, const struct walk *walk,
                const char *before, const char *after)
{
    const struct named *kernel =
        named_find(&walk->names, OBJECT_cl_kernel, call_arg(walk->call, ARG_kernel));
    const struct kernel_values *own = kernel ? map_get(&values->kernels, kernel->word) : NULL;
    if (!own || own->number != kernel->number || !(walk->call->function->flags & FUNCTION_WORK))
        return;
    size_t start = text->count;
    for (size_t i = 0; i < MAX_ARGUMENTS; i++) {
        if (!own->arguments[i].count)
            continue;
        put(text, text->count == start ? before : ", ");
        put_bytes(text, own->arguments[i].items, own->arguments[i].count);
    }
    put(text, text->count == start ? "" : after);
}
