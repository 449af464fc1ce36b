#include "viewer/explain/explain.h"

#include "check/launch/description.h"
#include "viewer/json.h"

static json_t *bindings_json(const struct explanations *explanations,
                             const struct explanation *explanation, const struct bytecode *bytecode)
{
    json_t *list = json_array();
    ARRAY_FOREACH (binding, &explanation->bindings) {
        const struct variable *variable = &bytecode->variables.items[binding->variable];
        struct memory_use use = variable->use;
        char *name = variable_name(variable);
        text_buffer object = {0};
        put_storage(&object, &binding->storage);
        put(&object, ", ");
        if (binding->storage.image.width)
            put_storage_shape(&object, &binding->storage);
        else
            put_count(&object, binding->size, "byte");
        const struct json_field fields[] = {
            {"name", json_escaped(name)},
            {"object", json_take(&object)},
            {"reads", json_boolean(use.reads || use.atomics)},
            {"writes", json_boolean(use.writes || use.atomics)},
            {"written_by", binding->last_write
                               ? writer_add_json(json_object(), explanations,
                                                 (struct writer){.call = binding->last_write})
                               : NULL},
        };
        json_array_append_new(list, json_add_fields(json_object(), fields, LENGTH_OF(fields)));
        free(name);
    }
    return list;
}

static json_t *remarks_json(const struct explanation *explanation, bool has_launch)
{
    json_t *list = json_array();
    const struct {
        bool applies;
        const char *text;
        const char *clause;
    } remarks[] = {
        {has_launch && explanation->obstacle,
         "The launch could not be followed: ", explanation->obstacle},
        {has_launch && explanation->doubt,
         "The driver may have run something else: ", explanation->doubt},
        {explanation->has_other_writer,
         "Another line or invocation wrote a part of it; name that part to see which", ""},
        {explanation->is_faulty && !explanation->fault,
         "A launch that this depends on has a fault: see `gpusync sanitize`", ""},
        {explanation->has_gap && !explanation->fault && !explanation->is_late,
         "The interpreter could not follow all invocations, so another may have written it", ""},
        {explanation->is_late, "The time ran out, so what earlier launches wrote is unknown", ""},
    };
    for (size_t i = 0; i < LENGTH_OF(remarks); i++) {
        text_buffer text = {0};
        if (!remarks[i].applies)
            continue;
        put_format(&text, "%s%s.", remarks[i].text, remarks[i].clause);
        json_array_append_new(list, json_take(&text));
    }
    return list;
}

static json_t *journal_add_json(json_t *object, const struct explanations *explanations,
                                const struct explanation *explanation, size_t index,
                                step_sources *sources)
{
    const struct journal *journal = &explanation->journals[index];
    json_object_set_new(object, "invocation", invocation_json(journal->invocation));
    json_object_set_new(object, "steps",
                        steps_json(explanations, explanation->kernel, journal, sources));
    return object;
}

json_t *explanation_json(const struct explanations *explanations,
                         const struct explanation *explanation,
                         const struct chosen_element *element, step_sources *sources)
{
    const struct fault *fault = explanation->fault;
    struct writer writer = fault ? (struct writer){.call = explanation->call} : explanation->writer;
    const struct writing_call *call = map_get(&explanations->calls, writer.call);
    bool has_launch = explanation->kernel && writer.call == explanation->likely_writer;
    const struct bytecode *bytecode = has_launch ? explanation->kernel->bytecode : NULL;
    json_t *object = writer_add_json(json_object(), explanations, writer);
    if (element)
        element_add_json(object, element, explanation);
    if (fault && bytecode)
        json_object_set_new(
            object, "shader_line",
            json_integer(kernel_line(explanation->kernel, fault->event.line).number));
    const struct json_field fields[] = {
        {"kernel", call && call->kernel ? json_escaped(call->kernel->name) : NULL},
        {"bindings", bytecode ? bindings_json(explanations, explanation, bytecode) : json_array()},
        {"remarks", remarks_json(explanation, has_launch)},
        {"steps", json_array()},
    };
    json_add_fields(object, fields, LENGTH_OF(fields));
    if (has_launch && explanation->journal_count)
        journal_add_json(object, explanations, explanation, 0, sources);
    if (has_launch && explanation->journal_count > 1)
        json_object_set_new(object, "other",
                            journal_add_json(json_object(), explanations, explanation, 1, sources));
    return object;
}
