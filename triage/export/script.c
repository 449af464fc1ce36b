#include "triage/export/script.h"

#include <inttypes.h>

#include "base/hash.h"

/* Each is followed by a number and a semicolon. No literal holds a control character. */
#define NUMBER_MARK "\2"
#define VARIABLE_MARK "\3"

void script_free(struct script *script)
{
    ARRAY_FREE(&script->statements);
    ARRAY_FREE(&script->operands);
    ARRAY_FREE(&script->variables);
    map_free(&script->forms, NULL);
    arena_clear(&script->arena);
    arena_clear(&script->scratch);
}

const char *script_take(struct script *script, text_buffer *text)
{
    const char *copy = text->count ? arena_copy(&script->scratch, text->items, text->count) : "";
    ARRAY_FREE(text);
    return copy;
}

const char *script_text(struct script *script, const char *format, ...)
{
    text_buffer text = {0};
    va_list args;
    va_start(args, format);
    put_vprintf(&text, format, args);
    va_end(args);
    return script_take(script, &text);
}

const char *script_number(struct script *script, int64_t number)
{
    bool may_step = number > -STEPPING_LIMIT && number < STEPPING_LIMIT;
    return script_text(script, may_step ? NUMBER_MARK "%" PRId64 ";" : "%" PRId64, number);
}

const char *script_keep(struct script *script, const char *text)
{
    return arena_copy(&script->arena, text, strlen(text));
}

struct variable *script_variable(struct script *script, struct variable wanted)
{
    const char *ref = script_text(script, VARIABLE_MARK "%zu;", script->variables.count);
    wanted.ref = script_keep(script, ref);
    return ARRAY_PUSH(&script->variables, arena_copy(&script->arena, &wanted, sizeof wanted));
}

const char *script_form(struct script *script, const text_buffer *form)
{
    uint64_t key = hash_bytes(form->items, form->count, 0).low;
    char *copy = map_get(&script->forms, key);
    if (!copy)
        map_put(&script->forms, key, copy = arena_copy(&script->arena, form->items, form->count));
    return copy;
}

static void add_operand(struct script *script, const char *mark)
{
    struct operand operand = {.number = strtoll(mark + 1, NULL, 10)};
    if (*mark == *VARIABLE_MARK) {
        operand = (struct operand){.variable = script->variables.items[operand.number]};
        if (operand.variable->last_use < script->statements.count)
            operand.variable->last_use = script->statements.count;
    }
    ARRAY_PUSH(&script->operands, operand);
}

void script_emit(struct script *script, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    char *code = memory_vprintf(format, args);
    va_end(args);

    struct statement statement = {.first = script->operands.count,
                                  .opens_paragraph = script->paragraph_is_due};
    text_buffer form = {0};
    const char *rest = code;
    for (const char *mark; (mark = strpbrk(rest, NUMBER_MARK VARIABLE_MARK)); statement.count++) {
        ARRAY_APPEND(&form, rest, (size_t)(mark - rest));
        put(&form, HOLE);
        add_operand(script, mark);
        rest = strchr(mark, ';') + 1;
    }
    put(&form, rest);
    statement.form = script_form(script, &form);
    ARRAY_PUSH(&script->statements, statement);
    script->paragraph_is_due = false;
    ARRAY_FREE(&form);
    free(code);
}

void script_hoist(struct script *script, struct variable *array)
{
    struct statement *operand = &script->statements.items[array->filled_at];
    if (!array->setup.form)
        array->setup = *operand;
    operand->form = NULL;
    array->last_use = SIZE_MAX;
}
