#include "triage/source/shrink.h"

#include "base/hash.h"
#include "triage/reduce/delta.h"

struct shrinker {
    const struct source_test *test;
    char *text; /* the smallest so far */
    struct outline outline;
    ARRAY(size_t) leaves;
    struct map tried; /* by the hash of a text */
    bool tidies;      /* each candidate loses what has become unused */
};

static void adopt(struct shrinker *shrinker, char *text)
{
    outline_free(&shrinker->outline);
    free(shrinker->text);
    shrinker->text = text;
    shrinker->outline = outline_read(text);
    outline_find_unused(&shrinker->outline, shrinker->test->roots);
    map_put(&shrinker->tried, hash_bytes(text, strlen(text), 0).low, shrinker);
}

/* Tries the outline with its replacements. */
static bool propose(struct shrinker *shrinker, int parameter)
{
    const struct source_test *test = shrinker->test;
    char *edited = outline_print(&shrinker->outline);
    if (test->must_stop(test->user)) {
        free(edited);
        return false;
    }
    struct outline again = outline_read(edited);
    char *text =
        shrinker->tidies ? source_without_unused(edited, test->roots, true) : outline_print(&again);
    outline_free(&again);
    free(edited);
    bool is_accepted =
        !map_put(&shrinker->tried, hash_bytes(text, strlen(text), 0).low, shrinker) &&
        test->accepts(test->user, text, parameter);
    if (is_accepted)
        adopt(shrinker, text);
    else
        free(text);
    return is_accepted;
}

static bool returns_value(const struct outline *outline, const struct source_statement *statement)
{
    return outline_token_is(outline, statement->tokens.start, "return") &&
           !outline_token_is(outline, statement->tokens.start + 1, ";");
}

/* Compilers accept a function that ends without its value, but a reader would not. */
static bool is_needed_return(const struct outline *outline, size_t index)
{
    const struct source_statement *statements = outline->statements.items;
    size_t function = index;
    while (statements[function].parent != NO_STATEMENT)
        function = statements[function].parent;
    size_t last = statements[function].end - 1;
    return returns_value(outline, &statements[index]) &&
           (index == last || statements[last].parent != function ||
            !returns_value(outline, &statements[last]));
}

/* A structure needs a member, so the first stays unless another is used. */
static bool is_needed_member(const struct outline *outline, size_t index)
{
    const struct source_statement *statements = outline->statements.items;
    if (!index || statements[index].parent != index - 1 ||
        statements[index - 1].kind != STATEMENT_DECLARATION)
        return false;
    for (size_t i = index; i < statements[index - 1].end; i = statements[i].end) {
        if (!statements[i].is_unused)
            return false;
    }
    return true;
}

static bool is_leaf(const struct shrinker *shrinker, size_t index)
{
    const struct outline *outline = &shrinker->outline;
    const struct source_statement *statement = &outline->statements.items[index];
    switch (statement->kind) {
    case STATEMENT_SIMPLE:
        return !is_needed_return(outline, index);
    case STATEMENT_CONTROL:
        return statement->end == index + 1;
    case STATEMENT_DIRECTIVE:
        return !token_starts_with(outline_token(outline, statement->tokens.start), "#version");
    default:
        return statement->is_unused && !is_needed_member(outline, index);
    }
}

static size_t list_leaves(void *user)
{
    struct shrinker *shrinker = user;
    shrinker->leaves.count = 0;
    for (size_t i = 0; i < shrinker->outline.statements.count; i++) {
        if (is_leaf(shrinker, i))
            ARRAY_PUSH(&shrinker->leaves, i);
    }
    return shrinker->leaves.count;
}

static void remove_statement(struct outline *outline, const struct source_statement *statement)
{
    outline_replace(outline, statement->tokens, statement->is_bare_body ? "{}" : "");
}

/* A branch or a loop goes with the last statement in it, unless that is a declaration. */
static bool try_without_leaves(void *user, struct range items)
{
    struct shrinker *shrinker = user;
    struct outline *outline = &shrinker->outline;
    const size_t *leaves = shrinker->leaves.items;
    size_t before = items.start ? leaves[items.start - 1] : NO_STATEMENT;
    size_t after = items.end < shrinker->leaves.count ? leaves[items.end] : NO_STATEMENT;
    for (size_t i = items.start; i < items.end; i++) {
        const struct source_statement *statement = &outline->statements.items[leaves[i]];
        while (statement->parent != NO_STATEMENT) {
            const struct source_statement *parent = &outline->statements.items[statement->parent];
            if (parent->kind != STATEMENT_CONTROL || after < parent->end ||
                (before != NO_STATEMENT && before > statement->parent))
                break;
            statement = parent;
        }
        remove_statement(outline, statement);
    }
    return propose(shrinker, NO_PARAMETER);
}

static bool remove_statements(struct shrinker *shrinker)
{
    return delta_remove((struct delta){shrinker, list_leaves, try_without_leaves});
}

/* Goes from the last statement to the first, so that an edit moves none that is still to come. */
static bool edit_each(struct shrinker *shrinker,
                      bool (*edit)(struct shrinker *shrinker, struct source_statement statement))
{
    bool progressed = false;
    for (size_t i = shrinker->outline.statements.count; i-- > 0;) {
        if (i < shrinker->outline.statements.count)
            progressed |= edit(shrinker, shrinker->outline.statements.items[i]);
    }
    return progressed;
}

static bool unwrap(struct shrinker *shrinker, struct source_statement statement)
{
    struct outline *outline = &shrinker->outline;
    struct range all = statement.tokens;
    for (size_t i = 0; statement.kind == STATEMENT_CONTROL && i < 2; i++) {
        struct range body = statement.bodies[i];
        if (range_is_empty(body))
            continue;
        outline_replace(outline, (struct range){all.start, body.start},
                        statement.is_bare_body ? "{" : "");
        outline_replace(outline, (struct range){body.end, all.end}, "");
        if (statement.is_bare_body) {
            struct token last = outline_token(outline, body.end - 1);
            outline_replace(outline, range_at(body.end - 1, 1), token_is(last, ";") ? ";}" : "}}");
        }
        if (propose(shrinker, NO_PARAMETER))
            return true;
    }
    size_t word = statement.bodies[1].start;
    if (!word)
        return false;
    word -= 1 + outline_token_is(outline, word - 1, "{");
    outline_replace(outline, (struct range){word, all.end}, "");
    return propose(shrinker, NO_PARAMETER);
}

static bool unwrap_statements(struct shrinker *shrinker)
{
    return edit_each(shrinker, unwrap);
}

/* A constant in place of a value is worth a run only if other lines go with the value. */
static bool make_constant(struct shrinker *shrinker, struct source_statement statement)
{
    struct outline *outline = &shrinker->outline;
    struct range value = {returns_value(outline, &statement) ? statement.tokens.start + 1
                                                             : statement.initialiser,
                          statement.tokens.end - 1};
    if (!value.start || !shrinker->tidies || range_is_empty(value) ||
        shrinker->test->must_stop(shrinker->test->user))
        return false;
    struct token type = outline_token(outline, value.start - 3);
    bool needs_type = shrinker->test->is_glsl && statement.kind == STATEMENT_DECLARATION;
    char *constant =
        needs_type ? memory_printf("%.*s(1)", (int)type.length, type.text) : memory_printf("1");
    outline_replace(outline, value, constant);
    char *edited = outline_print(outline);
    char *tidied = source_without_unused(edited, shrinker->test->roots, true);
    bool frees_lines = text_count_lines(tidied) < text_count_lines(shrinker->text);
    free(tidied);
    free(edited);
    if (frees_lines)
        outline_replace(outline, value, constant);
    bool is_accepted = frees_lines && propose(shrinker, NO_PARAMETER);
    free(constant);
    return is_accepted;
}

static bool make_constants(struct shrinker *shrinker)
{
    return edit_each(shrinker, make_constant);
}

/* Of the list in parentheses after the token `name`. Empty if it has too few. */
static struct range item_of_list(const struct outline *outline, size_t name, int position)
{
    size_t end = outline_skip(outline, name + 1) - 1;
    struct range item = {name + 2, name + 2};
    for (; item.end < end; item.end = outline_skip(outline, item.end)) {
        if (!outline_token_is(outline, item.end, ","))
            continue;
        if (position-- == 0)
            return item;
        item.start = item.end + 1;
    }
    return position == 0 ? item : (struct range){0};
}

static bool are_equal(struct token one, struct token other)
{
    return one.length == other.length && memcmp(one.text, other.text, one.length) == 0;
}

/* A variable that is set in parts loses no statement alone, since the rest would be read unwritten.
 * So it goes with all its assignments, and zero takes its place. */
static bool remove_variable(struct shrinker *shrinker, struct source_statement declaration)
{
    struct outline *outline = &shrinker->outline;
    const struct source_statement *statements = outline->statements.items;
    size_t at = (declaration.initialiser ? declaration.initialiser : declaration.tokens.end) - 2;
    struct token name = outline_token(outline, at), type = outline_token(outline, at - 1);
    if (declaration.kind != STATEMENT_DECLARATION || declaration.parent == NO_STATEMENT ||
        statements[declaration.parent].kind == STATEMENT_DECLARATION ||
        name.kind != TOKEN_IDENTIFIER || type.kind != TOKEN_IDENTIFIER)
        return false;
    const struct source_statement *scope = &statements[declaration.parent];
    char *zero = memory_printf(shrinker->test->is_glsl ? "%.*s(0)" : "((%.*s)0)", (int)type.length,
                               type.text);
    for (size_t i = declaration.tokens.end; i < scope->tokens.end; i++) {
        if (are_equal(outline_token(outline, i), name) && !outline_is_member_access(outline, i))
            outline_replace(outline, range_at(i, 1),
                            shrinker->test->is_glsl || outline_token_is(outline, i + 1, ".") ? zero
                                                                                             : "0");
    }
    for (size_t i = declaration.end; i < scope->end; i++) {
        if (statements[i].kind == STATEMENT_SIMPLE &&
            are_equal(outline_token(outline, statements[i].tokens.start), name))
            remove_statement(outline, &statements[i]);
    }
    remove_statement(outline, &declaration);
    bool is_accepted = propose(shrinker, NO_PARAMETER);
    free(zero);
    return is_accepted;
}

static bool remove_variables(struct shrinker *shrinker)
{
    return edit_each(shrinker, remove_variable);
}

static bool is_parameter_used(const struct outline *outline, struct source_statement function,
                              struct range parameter)
{
    size_t name = parameter.start;
    for (size_t i = name; i < parameter.end; i = outline_skip(outline, i))
        name = outline_token(outline, i).kind == TOKEN_IDENTIFIER ? i : name;
    for (size_t i = function.bodies[0].start; i < function.bodies[0].end; i++) {
        if (are_equal(outline_token(outline, i), outline_token(outline, name)))
            return true;
    }
    return name == parameter.start;
}

/* From the definition, the prototypes and the calls. */
static void remove_parameter(struct outline *outline, struct token function, int position)
{
    for (size_t i = 0; i < outline->tokens.count; i++) {
        if (!are_equal(outline_token(outline, i), function) ||
            !outline_token_is(outline, i + 1, "("))
            continue;
        struct range item = item_of_list(outline, i, position);
        if (range_is_empty(item))
            continue;
        item.start -= position > 0;
        item.end += position == 0 && outline_token_is(outline, item.end, ",");
        outline_replace(outline, item, "");
    }
}

static bool remove_a_parameter(struct shrinker *shrinker, struct source_statement statement)
{
    struct outline *outline = &shrinker->outline;
    struct token name = outline_token(outline, statement.name);
    for (int position = 0; statement.kind == STATEMENT_FUNCTION; position++) {
        struct range parameter = item_of_list(outline, statement.name, position);
        if (range_is_empty(parameter))
            break;
        if (is_parameter_used(outline, statement, parameter))
            continue;
        remove_parameter(outline, name, position);
        if (propose(shrinker,
                    source_roots_have(shrinker->test->roots, name) ? position : NO_PARAMETER))
            return true;
    }
    return false;
}

static bool remove_parameters(struct shrinker *shrinker)
{
    bool progressed = false;
    while (edit_each(shrinker, remove_a_parameter))
        progressed = true;
    return progressed;
}

bool source_shrink(const char *text, const struct source_test *test)
{
    static bool (*const passes[])(struct shrinker *) = {
        remove_statements, make_constants, remove_parameters, unwrap_statements, remove_variables};
    struct shrinker shrinker = {test, .tidies = true};
    adopt(&shrinker, memory_printf("%s", text));
    char *tidied = source_without_unused(text, test->roots, true);
    bool progressed = propose(&shrinker, NO_PARAMETER);
    shrinker.tidies = progressed || strcmp(tidied, text) == 0;
    free(tidied);
    for (size_t turn = 0, idle = 0; idle < LENGTH_OF(passes) && !test->must_stop(test->user);
         turn++) {
        bool has_helped = passes[turn % LENGTH_OF(passes)](&shrinker);
        idle = has_helped ? 1 : idle + 1;
        progressed |= has_helped;
    }
    outline_free(&shrinker.outline);
    free(shrinker.text);
    ARRAY_FREE(&shrinker.leaves);
    map_free(&shrinker.tried, NULL);
    return progressed;
}
