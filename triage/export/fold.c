/* Turns repeated statements back into loops, innermost first. */
#include <inttypes.h>

#include "base/hash.h"
#include "triage/export/script.h"

enum {
    MAX_BODY = 256,  /* statements, of which a loop is one */
    MIN_ROUNDS = 3,  /* any two numbers step evenly */
    MIN_SAVING = 3,  /* statements */
    MAX_SHARED = 16, /* variables of one kind that take turns */
};

/* By a loop's depth. Data is filled with k. */
static const char counters[] = "ijmn";

static uint64_t kind_of(const struct variable *variable)
{
    uint64_t hash = hash_bytes(variable->name, strlen(variable->name), variable->site).low;
    return hash_bytes(variable->type, strlen(variable->type), hash + variable->length).low;
}

/* The first variable of the same kind that is no longer needed at `position`, or itself. */
static struct variable *find_replacement(struct map *kinds, struct variable *variable,
                                         size_t position)
{
    if (variable->value || variable->last_use == SIZE_MAX)
        return variable;
    struct variable **shared = map_get(kinds, kind_of(variable));
    if (!shared)
        map_put(kinds, kind_of(variable), shared = memory_zeroed(MAX_SHARED * sizeof(void *)));
    for (size_t i = 0; i < MAX_SHARED; i++) {
        if (!shared[i])
            return shared[i] = variable;
        if (shared[i]->last_use < position) {
            shared[i]->last_use = variable->last_use;
            return shared[i];
        }
    }
    return variable;
}

static bool is_needed(const struct script *script, size_t position)
{
    const struct statement *statement = &script->statements.items[position];
    if (!statement->is_optional)
        return statement->form;
    return script->operands.items[statement->first].variable->last_use > position;
}

/* Also drops the statements that are not needed. */
static void share_variables(struct script *script)
{
    struct map kinds = {0};
    size_t kept = 0;
    bool opens_paragraph = false;
    for (size_t position = 0; position < script->statements.count; position++) {
        struct statement statement = script->statements.items[position];
        statement.opens_paragraph |= opens_paragraph;
        opens_paragraph = statement.opens_paragraph && !is_needed(script, position);
        if (!is_needed(script, position))
            continue;
        script->statements.items[kept++] = statement;
        for (size_t i = 0; i < statement.count; i++) {
            struct operand *operand = &script->operands.items[statement.first + i];
            struct variable *variable = operand->variable;
            if (!variable)
                continue;
            if (!variable->replacement)
                variable->replacement = find_replacement(&kinds, variable, position);
            operand->variable = variable->replacement;
            operand->variable->is_read |= i > 0 || !statement_assigns(&statement);
        }
    }
    script->statements.count = kept;
    map_free(&kinds, free);
}

static int64_t step_of(const struct script *script, const struct statement *first, size_t period,
                       size_t hole)
{
    const struct operand *operands = script->operands.items + hole;
    return operands[first[period].first].number - operands[first->first].number;
}

/* Whether the statement that many rounds after `first` is what a loop would make of it. */
static bool continues(const struct script *script, const struct statement *first, size_t period,
                      size_t round)
{
    const struct statement *later = first + round * period;
    if (later->form != first->form)
        return false;
    for (size_t i = 0; i < first->count; i++) {
        const struct operand *start = &script->operands.items[first->first + i];
        const struct operand *now = &script->operands.items[later->first + i];
        if (now->variable != start->variable ||
            now->number != start->number + (int64_t)round * step_of(script, first, period, i))
            return false;
    }
    return true;
}

/* The first place from `body` on where a loop of this period might start. A statement that does
 * not repeat rules out each body that holds it, so the search starts with the last. */
static size_t first_possible_start(const struct script *script, const struct statement *body,
                                   size_t period)
{
    size_t end = period;
    while (end && body[end - 1].depth < strlen(counters) &&
           continues(script, &body[end - 1], period, 1) &&
           continues(script, &body[end - 1], period, 2))
        end--;
    return end;
}

/* How often a body that repeats comes, among the `left` statements that there are. */
static size_t count_rounds(const struct script *script, const struct statement *body, size_t period,
                           size_t left)
{
    size_t at = MIN_ROUNDS * period;
    while (at < left && continues(script, &body[at % period], period, at / period))
        at++;
    return at / period;
}

static void append_stepping(struct script *script, text_buffer *form, const struct statement *first,
                            size_t period, char counter)
{
    size_t hole = 0;
    put(form, "\n    ");
    for (const char *next = first->form; *next; next++) {
        ARRAY_PUSH(form, *next);
        if (*next == '\n')
            put(form, "    ");
        if (*next != *HOLE)
            continue;
        struct operand start = script->operands.items[first->first + hole];
        ARRAY_PUSH(&script->operands, start);
        int64_t step = step_of(script, first, period, hole++);
        if (step != 0)
            put(form, step > 0 ? " + " : " - ");
        if (imaxabs(step) > 1)
            put_printf(form, "%jd * ", imaxabs(step));
        if (step != 0)
            ARRAY_PUSH(form, counter);
    }
}

static struct statement make_loop(struct script *script, const struct statement *body,
                                  size_t period, size_t rounds)
{
    struct statement loop = {.first = script->operands.count, .opens_paragraph = true};
    for (size_t i = 0; i < period; i++) {
        loop.count += body[i].count;
        loop.depth = body[i].depth > loop.depth ? body[i].depth : loop.depth;
    }
    // NOLINTNEXTLINE(clang-analyzer-core.uninitialized.Assign): first_possible_start() bounds the
    // depth
    char counter = counters[loop.depth++];
    bool has_braces = period > 1 || strchr(body->form, '\n');
    text_buffer form = {0};
    put_printf(&form, "for (int %c = 0; %c < %zu; %c++)%s", counter, counter, rounds, counter,
               has_braces ? " {" : "");
    for (size_t i = 0; i < period; i++)
        append_stepping(script, &form, &body[i], period, counter);
    put(&form, has_braces ? "\n}" : "");
    loop.form = script_form(script, &form);
    ARRAY_FREE(&form);
    return loop;
}

/* Returns whether it made a loop. */
static bool fold_period(struct script *script, size_t period)
{
    struct statement *statements = script->statements.items;
    size_t count = script->statements.count;
    size_t kept = 0;
    for (size_t at = 0; at < count;) {
        size_t left = count - at;
        size_t plain = left < MIN_ROUNDS * period
                           ? left
                           : first_possible_start(script, &statements[at], period);
        size_t rounds = plain ? 1 : count_rounds(script, &statements[at], period, left);
        if ((rounds - 1) * period >= MIN_SAVING) {
            statements[kept++] = make_loop(script, &statements[at], period, rounds);
            at += rounds * period;
            continue;
        }
        plain += !plain;
        if (kept < at)
            memmove(&statements[kept], &statements[at], plain * sizeof *statements);
        kept += plain;
        at += plain;
    }
    script->statements.count = kept;
    return kept < count;
}

void script_fold(struct script *script)
{
    share_variables(script);
    for (size_t period = 1; period <= MAX_BODY;)
        period = fold_period(script, period) ? 1 : period + 1;
}
