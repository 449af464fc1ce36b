/* Names and declares the variables, and lays out the text. */
#include <inttypes.h>

#include "base/hash.h"
#include "triage/export/helpers.h"
#include "triage/export/literal.h"

enum {
    COLUMNS = 100,
    INDENT = 4,
    MAX_STATIC_SIZE = 1 << 20, /* all static storage must fit in 2 GiB */
};

struct printer {
    struct script *script;
    struct map names; /* by hash: how often it has been asked for */
    text_buffer constants;
    text_buffer body;
};

/* Where to end a line that has `room` columns: after a comma or a bar, and outside as many brackets
 * as it can be. Zero if there is no such place. */
static size_t find_break(const char *line, size_t room)
{
    size_t best = 0;
    int depth = 0, best_rank = 0;
    for (size_t at = 0; line[at] && (at < room || !best); at++) {
        if (line[at] == '"')
            at = (size_t)(string_end(line + at) - line);
        depth += !!strchr("({", line[at]) - !!strchr(")}", line[at]);
        int rank = depth + (line[at] == '|');
        if (strchr(",|", line[at]) && line[at + 1] == ' ' &&
            (rank <= best_rank || best < room / 3)) {
            best = at + 1;
            best_rank = rank;
        }
    }
    return best;
}

/* The column of what is in the innermost bracket that is open at `end`, or zero. */
static size_t open_column(const char *line, size_t end)
{
    size_t columns[COLUMNS], depth = 0;
    for (size_t at = 0; at < end && at < COLUMNS; at++) {
        if (line[at] == '"')
            at = (size_t)(string_end(line + at) - line);
        else if (strchr("({", line[at]))
            columns[depth++] = at + 1;
        else if (strchr(")}", line[at]) && depth)
            depth--;
    }
    return depth ? columns[depth - 1] : 0;
}

static void append_line(text_buffer *text, int indent, const char *line)
{
    int margin = indent + (int)strspn(line, " ");
    for (size_t end; indent + strnlen(line, COLUMNS + 1) > COLUMNS &&
                     (end = find_break(line, COLUMNS - indent));
         line += end + 1) {
        put_printf(text, "%*s%.*s\n", indent, "", (int)end, line);
        int column = (int)open_column(line, end);
        if (column)
            indent = indent + column < COLUMNS * 3 / 5 ? indent + column : margin + INDENT;
        else
            indent += (int)strspn(line, " ");
    }
    put_printf(text, "%*s%s\n", indent, "", line);
}

static void append_lines(struct script *script, text_buffer *text, int indent, const char *lines)
{
    for (char *rest = arena_copy(&script->scratch, lines, strlen(lines)); rest;)
        append_line(text, indent, strsep(&rest, "\n"));
}

static void name_variable(struct printer *printer, struct variable *variable)
{
    const char *name = variable->name;
    uint64_t key = hash_bytes(name, strlen(name), 0).low;
    uint64_t number = word_from_pointer(map_get(&printer->names, key)) + 1;
    map_put(&printer->names, key, word_to_pointer(number));
    if (number > 1 || helpers_define(name)) {
        name = script_text(printer->script, "%s%" PRIu64, name, number);
        variable->name = script_keep(printer->script, name);
    }
    variable->is_declared = true;
}

/* What comes before the name in a declaration. */
static const char *type_prefix(struct script *script, const struct variable *variable)
{
    return script_text(script, strchr(variable->type, '*') ? "%s" : "%s ", variable->type);
}

static void declare(struct printer *printer, const struct variable *variable)
{
    struct script *script = printer->script;
    const char *start = script_text(script, "%s%s", type_prefix(script, variable), variable->name);
    const char *line;
    if (variable->value) {
        line = script_text(script, "static const %s%s =%s;", start, variable->length ? "[]" : "",
                           variable->value);
        append_lines(script, &printer->constants, 0, line);
        put(&printer->constants, "\n");
        return;
    }
    if (variable->is_placed || variable->length * variable->unit > MAX_STATIC_SIZE)
        line =
            script_text(script, "%s *%s = allocate(%" PRIu64 " * sizeof *%s, %zu);", variable->type,
                        variable->name, variable->length, variable->name, variable->page_offset);
    else if (variable->length)
        line = script_text(script, "static %s[%" PRIu64 "];", start, variable->length);
    else
        line = script_text(script, "%s;", start);
    append_line(&printer->body, INDENT, line);
}

/* Returns the rest of the form. A zero is left out of a sum. */
static const char *append_number(text_buffer *code, int64_t number, const char *rest)
{
    bool is_added = code->count > 3 && memcmp(code->items + code->count - 3, " + ", 3) == 0;
    if (number == 0 && is_added)
        code->count -= 3;
    else if (number == 0 && strncmp(rest, " + ", 3) == 0)
        return rest + 3;
    else
        put_printf(code, "%" PRId64, number);
    return rest;
}

static const char *fill_form(struct script *script, const struct statement *statement)
{
    text_buffer code = {0};
    size_t next = statement->first;
    for (const char *form = statement->form; *form;) {
        if (*form++ != *HOLE) {
            ARRAY_PUSH(&code, form[-1]);
            continue;
        }
        const struct operand *operand = &script->operands.items[next++];
        if (!operand->variable)
            form = append_number(&code, operand->number, form);
        else if (operand->variable->is_read)
            put(&code, operand->variable->name);
        else
            form += strlen(" = ");
    }
    return script_take(script, &code);
}

static void print_statement(struct printer *printer, const struct statement *statement)
{
    struct script *script = printer->script;
    const char *type = "";
    for (size_t i = 0; i < statement->count; i++) {
        struct variable *variable = script->operands.items[statement->first + i].variable;
        if (!variable || variable->is_declared || !variable->is_read)
            continue;
        name_variable(printer, variable);
        if (i == 0 && statement_assigns(statement))
            type = type_prefix(script, variable);
        else
            declare(printer, variable);
        if (variable->setup.form)
            append_lines(script, &printer->body, INDENT, fill_form(script, &variable->setup));
    }
    append_lines(script, &printer->body, INDENT,
                 script_text(script, "%s%s", type, fill_form(script, statement)));
    arena_clear(&script->scratch);
}

void script_print(struct script *script, text_buffer *file)
{
    struct printer printer = {.script = script};
    ARRAY_FOREACH (statement, &script->statements) {
        if (printer.body.count && (statement->opens_paragraph || statement[-1].depth))
            put(&printer.body, "\n");
        print_statement(&printer, statement);
    }
    const char *body = script_take(script, &printer.body);
    helpers_append(file, body);
    put(file, script_take(script, &printer.constants));
    put_printf(file, "int main(int argc, char **argv)\n{\n%s}\n", body);
    map_free(&printer.names, NULL);
}
