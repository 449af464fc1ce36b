#include "triage/source/unused.h"

#include "base/hash.h"

#define INTERFACE_WORDS "in out uniform buffer attribute varying"

typedef ARRAY(size_t) index_list;

static uint64_t key_of(struct token token)
{
    return hash_bytes(token.text, token.length, 0).low;
}

void source_roots_add(struct source_roots *roots, const char *name, size_t length)
{
    map_put(&roots->names, key_of((struct token){name, .length = length}), roots);
}

bool source_roots_have(const struct source_roots *roots, struct token name)
{
    return map_get(&roots->names, key_of(name));
}

static bool is_identifier(const struct outline *outline, size_t index)
{
    return outline_token(outline, index).kind == TOKEN_IDENTIFIER;
}

/* Outside its brackets. */
static bool has_word(const struct outline *outline, const struct source_statement *statement,
                     const char *words)
{
    size_t end = statement->initialiser ? statement->initialiser : statement->tokens.end;
    for (size_t i = statement->tokens.start; i < end; i = outline_skip(outline, i)) {
        if (outline_token_is(outline, i, words))
            return true;
    }
    return false;
}

/* Its declarators and its tag. Between braces: enumerators, and the members of a block. */
static void find_names(const struct outline *outline, const struct source_statement *statement,
                       index_list *names)
{
    bool hides_members = has_word(outline, statement, "struct union");
    bool is_initialiser = false;
    names->count = 0;
    if (statement->name) {
        ARRAY_PUSH(names, statement->name);
        return;
    }
    for (size_t i = statement->tokens.start; i < statement->tokens.end;) {
        if (outline_token_is(outline, i, "= , ; }"))
            is_initialiser = outline_token_is(outline, i, "=");
        if (!is_initialiser && is_identifier(outline, i) &&
            outline_token_is(outline, i + 1, "= [ , ; : { } __attribute__") &&
            !outline_token_is(outline, i, "struct union enum"))
            ARRAY_PUSH(names, i);
        bool enters = !is_initialiser && !hides_members && outline_token_is(outline, i, "{");
        i = enters ? i + 1 : outline_skip(outline, i);
    }
}

#define TOP_LEVEL_FOREACH(statement, outline)                                             \
    for (struct source_statement *statement = (outline)->statements.items;                \
         (size_t)(statement - (outline)->statements.items) < (outline)->statements.count; \
         statement = (outline)->statements.items + statement->end)

void source_roots_add_imports(struct source_roots *roots, const char *text)
{
    struct outline outline = outline_read(text);
    struct map defined = {0};
    index_list names = {0};
    TOP_LEVEL_FOREACH(statement, &outline)
    {
        if (statement->kind == STATEMENT_FUNCTION)
            map_put(&defined, key_of(outline_token(&outline, statement->name)), &defined);
    }
    TOP_LEVEL_FOREACH(statement, &outline)
    {
        if (statement->kind != STATEMENT_DECLARATION ||
            !(statement->name || has_word(&outline, statement, "extern")))
            continue;
        find_names(&outline, statement, &names);
        ARRAY_FOREACH (name, &names) {
            struct token token = outline_token(&outline, *name);
            if (!map_get(&defined, key_of(token)))
                source_roots_add(roots, token.text, token.length);
        }
    }
    ARRAY_FREE(&names);
    map_free(&defined, NULL);
    outline_free(&outline);
}

struct search {
    struct outline *outline;
    const struct source_roots *roots;
    struct map declarations; /* an index_list of statements at the top level, by name */
    struct map functions;    /* by name */
    index_list pending;      /* statements that are used, and whose own uses are still to be seen */
    index_list names;
};

static bool is_root(struct search *search, const struct source_statement *statement)
{
    const struct outline *outline = search->outline;
    bool is_interface = !statement->name && has_word(outline, statement, INTERFACE_WORDS);
    bool is_root = statement->kind == STATEMENT_DIRECTIVE || !search->names.count ||
                   (is_interface && search->roots->has_interface) ||
                   has_word(outline, statement, "precision invariant subroutine");
    ARRAY_FOREACH (name, &search->names) {
        struct token token = outline_token(outline, *name);
        is_root |= source_roots_have(search->roots, token) || token_starts_with(token, "gl_") ||
                   (outline_token_is(outline, *name, INTERFACE_WORDS) &&
                    outline_token_is(outline, *name - 1, ")"));
    }
    return is_root;
}

static void list_declarations(struct search *search)
{
    struct outline *outline = search->outline;
    TOP_LEVEL_FOREACH(statement, outline)
    {
        size_t index = (size_t)(statement - outline->statements.items);
        find_names(outline, statement, &search->names);
        statement->is_unused = !is_root(search, statement);
        if (!statement->is_unused)
            ARRAY_PUSH(&search->pending, index);
        ARRAY_FOREACH (name, &search->names) {
            uint64_t key = key_of(outline_token(outline, *name));
            index_list *list = map_get(&search->declarations, key);
            if (!list)
                map_put(&search->declarations, key, list = memory_zeroed(sizeof *list));
            ARRAY_PUSH(list, index);
            if (statement->name)
                map_put(&search->functions, key, search);
        }
    }
}

static bool is_left_out(const struct outline *outline, size_t index)
{
    return outline->tokens.items[index].replacement != NULL;
}

static void index_list_destroy(void *list)
{
    if (list)
        ARRAY_FREE((index_list *)list);
    free(list);
}

static void follow_uses(struct search *search)
{
    struct outline *outline = search->outline;
    while (search->pending.count) {
        struct range tokens =
            outline->statements.items[search->pending.items[--search->pending.count]].tokens;
        for (size_t i = tokens.start; i < tokens.end; i++) {
            if (!is_identifier(outline, i) || outline_is_member_access(outline, i) ||
                is_left_out(outline, i))
                continue;
            index_list *used = map_remove(&search->declarations, key_of(outline_token(outline, i)));
            for (size_t k = 0; used && k < used->count; k++) {
                if (outline->statements.items[used->items[k]].is_unused)
                    ARRAY_PUSH(&search->pending, used->items[k]);
                outline->statements.items[used->items[k]].is_unused = false;
            }
            index_list_destroy(used);
        }
    }
}

static bool may_have_effects(const struct search *search, const struct source_statement *statement)
{
    const struct outline *outline = search->outline;
    for (size_t i = statement->initialiser; i && i < statement->tokens.end; i++) {
        struct token token = outline_token(outline, i);
        bool steps = outline_token_is(outline, i, "+ -") && token.text[1] == token.text[0];
        if (steps || map_get(&search->functions, key_of(token)) ||
            token_starts_with(token, "atom") || token_starts_with(token, "imageAtomic") ||
            token_starts_with(token, "async_"))
            return true;
    }
    return false;
}

/* From the last token to the first, with the next use of each name. */
static void find_unused_locals(struct search *search)
{
    struct outline *outline = search->outline;
    struct map next_uses = {0};
    struct map accessed_members = {0};
    for (size_t i = 0; i < outline->tokens.count; i++) {
        if (outline_is_member_access(outline, i))
            map_put(&accessed_members, key_of(outline_token(outline, i)), search);
    }
    size_t seen = outline->tokens.count;
    for (size_t index = outline->statements.count; index-- > 0;) {
        struct source_statement *statement = &outline->statements.items[index];
        if (statement->kind != STATEMENT_DECLARATION || statement->parent == NO_STATEMENT)
            continue;
        for (; seen > statement->tokens.end; seen--) {
            if (!is_left_out(outline, seen - 1) && !outline_is_member_access(outline, seen - 1))
                map_put(&next_uses, key_of(outline_token(outline, seen - 1)),
                        (void *)(uintptr_t)seen);
        }
        const struct source_statement *parent = &outline->statements.items[statement->parent];
        bool is_member = parent->kind == STATEMENT_DECLARATION;
        find_names(outline, statement, &search->names);
        statement->is_unused = search->names.count && !statement->is_bare_body;
        ARRAY_FOREACH (name, &search->names) {
            uint64_t key = key_of(outline_token(outline, *name));
            size_t use = (uintptr_t)map_get(&next_uses, key);
            statement->is_unused &= is_member ? !use && !map_get(&accessed_members, key)
                                              : !use || use > parent->tokens.end;
        }
        /* A member moves those after it. */
        statement->has_effects = is_member || may_have_effects(search, statement);
        if (statement->is_unused && !statement->has_effects)
            outline_replace(outline, statement->tokens, "");
    }
    map_free(&next_uses, NULL);
    map_free(&accessed_members, NULL);
}

static void find_unused(struct outline *outline, const struct source_roots *roots, bool is_thorough)
{
    struct search search = {outline, .roots = roots};
    list_declarations(&search);
    if (is_thorough)
        find_unused_locals(&search);
    follow_uses(&search);
    ARRAY_FOREACH (token, &outline->tokens)
        token->replacement = NULL;
    map_free(&search.declarations, index_list_destroy);
    map_free(&search.functions, NULL);
    ARRAY_FREE(&search.pending);
    ARRAY_FREE(&search.names);
}

void outline_find_unused(struct outline *outline, const struct source_roots *roots)
{
    find_unused(outline, roots, true);
}

char *source_without_unused(const char *text, const struct source_roots *roots, bool is_thorough)
{
    struct outline outline = outline_read(text);
    find_unused(&outline, roots, is_thorough);
    ARRAY_FOREACH (statement, &outline.statements) {
        if (statement->is_unused && !statement->has_effects)
            outline_replace(&outline, statement->tokens, "");
    }
    char *result = outline_print(&outline);
    outline_free(&outline);
    return result;
}
