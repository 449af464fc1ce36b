/* The strings in an explanation's JSON are escaped already. */
#include <inttypes.h>

#include "viewer/explain/explain.h"

static const char *string_at(const json_t *object, const char *key)
{
    return json_string_value(json_object_get(object, key));
}

static uint64_t number_at(const json_t *object, const char *key)
{
    return (uint64_t)json_integer_value(json_object_get(object, key));
}

static bool flag_at(const json_t *object, const char *key)
{
    return json_is_true(json_object_get(object, key));
}

/* Leaves out the call if it is `own`. */
static void put_writer(text_buffer *text, const json_t *writer, uint64_t own)
{
    const json_t *id = json_object_get(writer, "invocation");
    bool has_call = number_at(writer, "call") != own || !json_is_array(id);
    put(text, flag_at(writer, "is_host") ? "the host, before " : "");
    if (has_call)
        put_format(text, "call %" PRIu64 " %s", number_at(writer, "call"),
                   string_at(writer, "function"));
    if (string_at(writer, "kernel"))
        put_format(text, ", %s", string_at(writer, "kernel"));
    if (json_is_array(id))
        put_format(text, "%sinvocation (%lld, %lld, %lld)", has_call ? ", " : "",
                   json_integer_value(json_array_get(id, 0)),
                   json_integer_value(json_array_get(id, 1)),
                   json_integer_value(json_array_get(id, 2)));
    if (number_at(writer, "shader_line"))
        put_format(text, " at line %" PRIu64, number_at(writer, "shader_line"));
}

static void put_field(text_buffer *text, const json_t *field, uint64_t actual_call)
{
    const char *state = string_at(field, "state");
    double bound = json_real_value(json_object_get(field, "bound"));
    put_format(text, "  %s = %s", string_at(field, "name"), string_at(field, "text") ?: state);
    if (bound != 0)
        put_format(text, " within %.2g", bound);
    if (strcmp(state, "free") == 0)
        put(text, ", among other allowed values");
    if (string_at(field, "actual_text"))
        put_format(text, "; the driver gave %s at call %" PRIu64 "%s",
                   string_at(field, "actual_text"), actual_call,
                   flag_at(field, "is_wrong") ? ", which is not allowed" : "");
    put(text, "\n");
}

static void put_value(text_buffer *text, const json_t *value, uint64_t call)
{
    const char *action = string_at(value, "action");
    const char *name = string_at(value, "name");
    if (!name)
        put_format(text, "%s", string_at(value, "value") ?: action);
    else if (string_at(value, "operand"))
        put_format(text, "%s was %s before an atomic with %s", name, string_at(value, "value"),
                   string_at(value, "operand"));
    else
        put_format(text, "%s %s %s", name, strcmp(action, "write") == 0 ? "<-" : "=",
                   string_at(value, "value"));
    if (flag_at(value, "is_outside"))
        put(text, ", out of bounds");
    if (json_object_get(value, "written_by")) {
        put(text, ", from ");
        put_writer(text, json_object_get(value, "written_by"), call);
    }
}

static void put_step(text_buffer *text, const json_t *step, uint64_t call)
{
    enum { WIDTH = 72 };
    if (number_at(step, "folded_rounds")) {
        put(text, "       ... ");
        put_count(text, number_at(step, "folded_rounds"), "more round");
        put(text, " ...\n");
    }
    if (flag_at(step, "follows_omission"))
        put(text, "       ... more lines ...\n");
    put_format(text, "%5" PRIu64 "  %s", number_at(step, "shader_line"), string_at(step, "text"));
    if (string_at(step, "file"))
        put_format(text, "  (%s)", string_at(step, "file"));
    const json_t *values = json_object_get(step, "values");
    size_t line_start = 0;
    bool is_full = true;
    for (size_t i = 0; i < json_array_size(values); i++) {
        const json_t *value = json_array_get(values, i);
        bool stands_alone = json_object_get(value, "written_by") || flag_at(value, "is_outside");
        if (!string_at(value, "value"))
            continue;
        put(text, is_full || stands_alone ? "\n           " : "; ");
        line_start = is_full || stands_alone ? text->count : line_start;
        put_value(text, value, call);
        is_full = stands_alone || text->count - line_start > WIDTH;
    }
    put(text, "\n");
}

void put_explanation(text_buffer *text, const json_t *explanation)
{
    uint64_t call = number_at(explanation, "call");
    const json_t *fields = json_object_get(explanation, "fields");
    const json_t *steps = json_object_get(explanation, "steps");
    const json_t *remarks = json_object_get(explanation, "remarks");
    bool is_unfollowed = strcmp(string_at(json_array_get(fields, 0), "state"), "unknown") == 0 &&
                         !json_is_array(json_object_get(explanation, "invocation"));
    put_format(text, "%s in %s ", string_at(explanation, "element"),
               string_at(explanation, "object"));
    put(text, !call           ? "was never written"
              : is_unfollowed ? "may have been written by "
                              : "was written by ");
    if (call)
        put_writer(text, explanation, 0);
    put(text, "\n");
    for (size_t i = 0; i < json_array_size(fields); i++)
        put_field(text, json_array_get(fields, i), number_at(explanation, "actual_call"));
    for (size_t i = 0; i < json_array_size(remarks); i++)
        put_line(text, "%s", json_string_value(json_array_get(remarks, i)));
    put(text, json_array_size(steps) ? "\n" : "");
    for (size_t i = 0; i < json_array_size(steps); i++)
        put_step(text, json_array_get(steps, i), call);
}
