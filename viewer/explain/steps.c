/* Gathers a journal's scalars into named values, and those into runs of lines. */
#include <ctype.h>
#include <inttypes.h>
#include <sys/param.h>

#include "check/launch/description.h"
#include "shader/bytecode/floats.h"
#include "viewer/explain/explain.h"
#include "viewer/json.h"

enum { MAX_STEP_TEXT = 400 };

json_t *invocation_json(const uint64_t id[3])
{
    return json_pack("[o, o, o]", json_unsigned(id[0]), json_unsigned(id[1]), json_unsigned(id[2]));
}

json_t *writer_add_json(json_t *object, const struct explanations *explanations,
                        struct writer writer)
{
    const struct writing_call *call = map_get(&explanations->calls, writer.call);
    uint64_t id[3];
    uint32_t line = 0;
    if (call && writer.line) {
        writer_invocation(explanations, writer, id);
        line = kernel_line(call->kernel, writer.line - 1).number;
    }
    const struct json_field fields[] = {
        {"call", call ? json_unsigned(writer.call) : NULL},
        {"function", call ? json_string(call_mark_name(call->call)) : NULL},
        {"invocation", call && writer.line ? invocation_json(id) : NULL},
        {"shader_line", line ? json_integer(line) : NULL},
        {"is_host", json_boolean(!writer.line && writer.invocation == WRITER_HOST)},
    };
    return json_add_fields(object, fields, LENGTH_OF(fields));
}

static const struct variable *variable_of(const struct bytecode *bytecode, uint32_t index)
{
    return index && index < bytecode->variables.count ? &bytecode->variables.items[index] : NULL;
}

static bool line_has(struct source_line line, const char *name, size_t length)
{
    return line.text && memmem(line.text, line.length, name, length);
}

/* Clang tells the variables of one name apart by a number at the end. */
static char *name_in_line(const struct variable *variable, struct source_line line)
{
    char *name = variable_name(variable);
    size_t length = strlen(name);
    while (length > 1 && isdigit((unsigned char)name[length - 1]) && !line_has(line, name, length))
        length--;
    if (line_has(line, name, length))
        name[length] = '\0';
    return name;
}

static bool is_compilers_own(const struct variable *variable, struct source_line line)
{
    const char *name = variable->name;
    bool is_temporary = strcmp(name, "param") == 0 || strcmp(name, "retval") == 0;
    return starts_with(name, "__spirv") || starts_with(name, "__const") ||
           (variable->space == SPACE_PRIVATE &&
            (!*name || (is_temporary && !line_has(line, name, strlen(name)))));
}

static void put_texel_name(text_buffer *text, const char *name, const double at[3])
{
    put_format(text, "%s(%.9g, %.9g", name, at[0], at[1]);
    if (at[2] != 0)
        put_format(text, ", %.9g", at[2]);
    put(text, ")");
}

/* Returns how many of its components the variable has: clang loads four of a float3. */
static size_t put_place(text_buffer *text, const struct variable *variable,
                        const struct journal_entry *entry, struct source_line line)
{
    size_t count = entry->type.components;
    char *name = name_in_line(variable, line);
    if (variable && variable->space == SPACE_IMAGE && entry->kind != ENTRY_ATOMIC) {
        put_texel_name(text, name, entry->coordinates);
        free(name);
        return count;
    }
    char *element = element_of(variable && variable->space != SPACE_IMAGE ? variable : NULL, name,
                               &(struct fault){.offset = entry->offset});
    put_format(text, "%s", element);
    free(element);
    free(name);
    if (!variable)
        return count;
    struct data_type array;
    const struct data_type *layout = variable_layout(variable, &array);
    char *path = data_type_path(layout, entry->offset);
    struct subobject part = data_type_follow(layout, path);
    free(path);
    uint64_t offset = (uint64_t)entry->offset - part.offset;
    for (const struct data_type *type = part.type;
         type && type->element && type->stride && offset / type->stride < type->length;
         type = type->element) {
        uint64_t index = offset / type->stride;
        if (count >= type->scalars && type->element->size == entry->size)
            return type->scalars;
        if (count >= type->scalars)
            break;
        if (type->op == SpvOpTypeVector && type->length <= 4)
            put_format(text, ".%c", "xyzw"[index]);
        else
            put_format(text, "[%" PRIu64 "]", index);
        offset %= type->stride;
    }
    return count;
}

static void put_pointer(text_buffer *text, const struct bytecode *bytecode, uint64_t pointer)
{
    const struct variable *target = variable_of(bytecode, pointer_variable(pointer));
    if (!target) {
        put_hex(text, pointer);
        return;
    }
    char *name = variable_name(target);
    char *element =
        element_of(target, name, &(struct fault){.offset = (int64_t)pointer_offset(pointer)});
    put_format(text, target->space == SPACE_IMAGE ? "%s" : "&%s",
               target->space == SPACE_IMAGE ? name : element);
    free(element);
    free(name);
}

static void put_scalar(text_buffer *text, const struct bytecode *bytecode,
                       const struct journal_entry *entry, struct scalar_value value)
{
    enum number_kind number =
        value.bound != 0 && entry->size > 1 ? NUMBER_FLOAT : entry->type.number;
    int64_t as_signed = sign_extend(value.bits, entry->size);
    if (value.state & (STATE_UNDEFINED | STATE_UNKNOWN))
        put(text, value.state & STATE_UNDEFINED ? "undefined" : "unknown");
    else if (number == NUMBER_FLOAT)
        put(text,
            real_format(float_decode(value.bits, entry->size), entry->size < sizeof(double)).text);
    else if (number == NUMBER_BOOLEAN)
        put(text, value.bits ? "true" : "false");
    else if (number == NUMBER_POINTER)
        put_pointer(text, bytecode, value.bits);
    else if (number == NUMBER_SIGNED)
        put_format(text, "%" PRId64, as_signed);
    else if (number == NUMBER_INTEGER && as_signed < 0)
        put_format(text, "%" PRId64 " (unsigned %" PRIu64 ")", as_signed, value.bits);
    else
        put_decimal(text, value.bits);
}

/* Of the entries from this one on that make up a vector. NULL for one that tells nothing. */
static json_t *value_json(const struct explanations *explanations, const struct kernel *kernel,
                          const struct journal_entry *entry, size_t count, struct source_line line)
{
    static const char *const actions[] = {
        [ENTRY_READ] = "read",           [ENTRY_WRITE] = "write",     [ENTRY_ATOMIC] = "atomic",
        [ENTRY_CONDITION] = "condition", [ENTRY_BARRIER] = "barrier", [ENTRY_RETURN] = "return",
    };
    const struct bytecode *bytecode = kernel->bytecode;
    const struct variable *variable = variable_of(bytecode, entry->variable);
    bool is_access = entry->kind <= ENTRY_ATOMIC;
    if ((variable && is_compilers_own(variable, line)) ||
        (is_access && entry->kind == ENTRY_READ && entry->type.number == NUMBER_POINTER))
        return NULL;
    text_buffer name = {0};
    text_buffer value = {0};
    text_buffer operand = {0};
    size_t components = is_access ? put_place(&name, variable, entry, line) : 1;
    count = MIN(count, components);
    put(&value, count > 1 ? "(" : "");
    for (size_t i = 0; i < count; i++) {
        put(&value, i ? ", " : "");
        put_scalar(&value, bytecode, &entry[i], entry[i].value);
    }
    put(&value, count > 1 ? ")" : "");
    json_t *object = json_pack("{s:s}", "action", actions[entry->kind]);
    if (is_access)
        json_object_set_new(object, "name", json_take(&name));
    if (entry->kind <= ENTRY_CONDITION)
        json_object_set_new(object, "value", json_sized_text(value.items, value.count));
    ARRAY_FREE(&value);
    if (entry->kind == ENTRY_ATOMIC) {
        put_scalar(&operand, bytecode, entry, entry->operand);
        json_object_set_new(object, "operand", json_take(&operand));
    }
    if (entry->is_outside)
        json_object_set_new(object, "is_outside", json_true());
    if (entry->value.state & STATE_FREE)
        json_object_set_new(object, "is_free", json_true());
    if (entry->writer.call)
        json_object_set_new(object, "written_by",
                            writer_add_json(json_object(), explanations, entry->writer));
    return object;
}

/* A step tells a variable's value once, until it changes. */
static bool is_told(const json_t *values, const json_t *value)
{
    const json_t *name = json_object_get(value, "name");
    if (strcmp(json_string_value(json_object_get(value, "action")), "read") != 0)
        return false;
    for (size_t i = json_array_size(values); i-- > 0;) {
        const json_t *earlier = json_array_get(values, i);
        if (json_equal(json_object_get(earlier, "name"), name))
            return json_equal(json_object_get(earlier, "value"), json_object_get(value, "value"));
    }
    return false;
}

static json_t *step_create(struct source_line line, step_sources *sources)
{
    char *text = memory_copy(line.text, MIN(line.length, MAX_STEP_TEXT));
    json_t *step = json_pack("{s:I, s:o, s:[]}", "shader_line", (json_int_t)line.number, "text",
                             json_escaped(text), "values");
    free(text);
    if (line.file)
        json_object_set_new(step, "file", json_escaped(basename(line.file)));
    if (!sources || !line.source)
        return step;
    size_t index = 0;
    while (index < sources->count && sources->items[index] != line.source)
        index++;
    if (index == sources->count)
        ARRAY_PUSH(sources, line.source);
    json_object_set_new(step, "source", json_unsigned(index));
    return step;
}

json_t *steps_json(const struct explanations *explanations, const struct kernel *kernel,
                   const struct journal *journal, step_sources *sources)
{
    json_t *steps = json_array();
    json_t *step = NULL;
    struct source_line line = {0};
    uint32_t line_index = UINT32_MAX;
    bool has_lines = kernel->bytecode->lines.count > 1;
    bool has_decided = false;
    uint64_t folded_rounds = 0;
    bool follows_omission = false;
    const struct journal_entry *end = journal->entries.items + journal->entries.count;
    for (const struct journal_entry *entry = journal->entries.items, *next; entry < end;
         entry = next) {
        for (next = entry + 1; next < end && next->type.component;)
            next++;
        folded_rounds += entry->folded_rounds;
        follows_omission |= entry->follows_omission;
        if (entry->line != line_index)
            line = kernel_line(kernel, entry->line);
        if (entry->line != line_index || folded_rounds || follows_omission ||
            (entry->starts_round && has_decided))
            step = NULL;
        line_index = entry->line;
        json_t *value = line.number || !has_lines
                            ? value_json(explanations, kernel, entry, next - entry, line)
                            : NULL;
        if (!value)
            continue;
        if (!step) {
            step = step_create(line, sources);
            json_array_append_new(steps, step);
            if (folded_rounds)
                json_object_set_new(step, "folded_rounds", json_unsigned(folded_rounds));
            if (follows_omission)
                json_object_set_new(step, "follows_omission", json_true());
            folded_rounds = 0;
            has_decided = follows_omission = false;
        }
        has_decided |= entry->kind == ENTRY_CONDITION;
        json_t *values = json_object_get(step, "values");
        if (!is_told(values, value))
            json_array_append(values, value);
        json_decref(value);
    }
    return steps;
}
