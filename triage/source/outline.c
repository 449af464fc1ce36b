#include "triage/source/outline.h"

#include <sys/param.h>

/* Deeper statements stay as one. */
enum { MAX_DEPTH = 100, WRAP_COLUMN = 140 };

struct token outline_token(const struct outline *outline, size_t index)
{
    return index < outline->tokens.count ? outline->tokens.items[index].token
                                         : (struct token){.text = ""};
}

static bool is_among(struct token token, const char *words)
{
    for (size_t length; (length = strcspn(words, " ")); words += length + (words[length] == ' ')) {
        if (length == token.length && memcmp(words, token.text, length) == 0)
            return true;
    }
    return false;
}

bool outline_token_is(const struct outline *outline, size_t index, const char *words)
{
    return is_among(outline_token(outline, index), words);
}

bool outline_is_member_access(const struct outline *outline, size_t index)
{
    return outline_token_is(outline, index - 1, ".") ||
           (outline_token_is(outline, index - 1, ">") &&
            outline_token_is(outline, index - 2, "-") &&
            !outline_token_is(outline, index - 3, "-"));
}

size_t outline_skip(const struct outline *outline, size_t index)
{
    size_t depth = 0;
    do {
        depth += outline_token_is(outline, index, "( [ {");
        depth -= depth && outline_token_is(outline, index, ") ] }");
    } while (++index < outline->tokens.count && depth);
    return MIN(index, outline->tokens.count);
}

/* Any other pragma is a message, or is for some tool. */
static bool bears_on_code(struct lexer lexer)
{
    struct token name = lexer_next(&lexer);
    return is_among(name, "version extension") ||
           (token_is(name, "pragma") &&
            is_among(lexer_next(&lexer), "OPENCL STDC STDGL clang debug ivdep nounroll optimize "
                                         "optionNV pack unroll"));
}

/* The preprocessor leaves a macro in a hint for a loop, and takes its definition away. */
static bool may_be_macro(struct token before, struct token token)
{
    return token.kind == TOKEN_IDENTIFIER &&
           is_among(before, "unroll unroll_count vectorize_width interleave_count");
}

static void read_directive(struct outline *outline, struct lexer *lexer, struct token hash)
{
    struct lexer words = *lexer;
    bool is_kept = bears_on_code(words);
    words.end = lexer_skip_line(lexer);
    text_buffer text = {0};
    put(&text, "#");
    const char *last_end = NULL;
    struct token last_word = hash;
    for (struct token token; (token = lexer_next(&words)).length;) {
        is_kept &= token.kind != TOKEN_STRING;
        if (may_be_macro(last_word, token) && !is_among(token, "enable disable full")) {
            text.count = 0;
            put(&text, "#pragma unroll");
            break;
        }
        last_word = token.kind == TOKEN_IDENTIFIER ? token : last_word;
        put(&text, last_end && token.text != last_end ? " " : "");
        put_bytes(&text, token.text, token.length);
        last_end = token.text + token.length;
    }
    hash.text = arena_copy(&outline->arena, text.items, text.count);
    hash.length = text.count;
    if (is_kept)
        ARRAY_PUSH(&outline->tokens, (struct source_token){.token = hash});
    ARRAY_FREE(&text);
}

static void read_tokens(struct outline *outline, const char *text)
{
    struct lexer lexer = lexer_of_string(text);
    struct token last = {.text = text};
    for (struct token token; (token = lexer_next(&lexer)).length; last = token) {
        bool is_spaced = token.text != last.text + last.length && !is_among(last, "( [") &&
                         !is_among(token, ") ] , ;");
        if (token.kind == TOKEN_DIRECTIVE)
            read_directive(outline, &lexer, token);
        else
            ARRAY_PUSH(&outline->tokens, (struct source_token){token, .follows_space = is_spaced});
    }
}

struct parser {
    struct outline *outline;
    size_t at;
    size_t parent;
    unsigned depth;
    bool is_in_function;
};

static struct source_statement *parent_of(const struct parser *parser)
{
    return &parser->outline->statements.items[parser->parent];
}

static bool sees(const struct parser *parser, const char *words)
{
    return outline_token_is(parser->outline, parser->at, words);
}

static bool has_ended(const struct parser *parser)
{
    return parser->at >= parser->outline->tokens.count;
}

static void skip(struct parser *parser)
{
    parser->at = outline_skip(parser->outline, parser->at);
}

static void start_line(const struct parser *parser, unsigned depth)
{
    if (has_ended(parser))
        return;
    parser->outline->tokens.items[parser->at].starts_line = true;
    parser->outline->tokens.items[parser->at].indent = depth;
}

// NOLINTBEGIN(misc-no-recursion): MAX_DEPTH bounds it
static void parse_statement(struct parser *parser, bool is_bare_body);

/* Returns what lies between the braces. */
static struct range parse_braces(struct parser *parser)
{
    parser->outline->tokens.items[parser->at++].follows_space = true;
    struct range inside = {parser->at, 0};
    parser->depth++;
    while (!has_ended(parser) && !sees(parser, "}"))
        parse_statement(parser, false);
    parser->depth--;
    inside.end = parser->at;
    if (!range_is_empty(inside))
        start_line(parser, parser->depth);
    parser->at += !has_ended(parser);
    return inside;
}

static void parse_body(struct parser *parser, size_t which)
{
    struct range body = {parser->at, 0};
    if (sees(parser, "{")) {
        body = parse_braces(parser);
    } else if (!has_ended(parser) && !sees(parser, "}")) {
        bool continues_else = which && sees(parser, "if");
        parser->depth += !continues_else;
        parse_statement(parser, true);
        parser->depth -= !continues_else;
        parser->outline->tokens.items[body.start].starts_line = !continues_else;
        body.end = parser->at;
    }
    parent_of(parser)->bodies[which] = body;
}

static void continue_after_body(struct parser *parser)
{
    if (!outline_token_is(parser->outline, parser->at - 1, "}"))
        start_line(parser, parser->depth);
    parser->outline->tokens.items[parser->at++].follows_space = true;
}

static void parse_control(struct parser *parser)
{
    bool is_if = sees(parser, "if");
    bool is_do = sees(parser, "do");
    parser->at += !sees(parser, "{");
    if (sees(parser, "(") && !is_do)
        skip(parser);
    parse_body(parser, 0);
    if (is_if && sees(parser, "else")) {
        continue_after_body(parser);
        parse_body(parser, 1);
    } else if (is_do && sees(parser, "while")) {
        continue_after_body(parser);
        skip(parser);
        parser->at += sees(parser, ";");
    }
}

static bool starts_declaration(const struct parser *parser)
{
    const struct outline *outline = parser->outline;
    size_t next = parser->at + 1;
    if (!parser->is_in_function || sees(parser, "struct union enum __attribute__"))
        return true;
    while (outline_token_is(outline, next, "*"))
        next++;
    return outline_token(outline, parser->at).kind == TOKEN_IDENTIFIER &&
           outline_token(outline, next).kind == TOKEN_IDENTIFIER &&
           !sees(parser, "return goto case");
}

/* Up to a semicolon, the colon of a label, or the end of a function's body. */
static void parse_plain(struct parser *parser, bool is_member)
{
    const struct outline *outline = parser->outline;
    bool declares = is_member || starts_declaration(parser);
    bool is_label = parser->is_in_function &&
                    (sees(parser, "case") || outline_token_is(outline, parser->at + 1, ":"));
    bool is_enum = false;
    parent_of(parser)->kind = declares ? STATEMENT_DECLARATION : STATEMENT_SIMPLE;
    while (!has_ended(parser) && !sees(parser, is_label ? ": }" : "; }")) {
        struct source_statement *statement = parent_of(parser);
        bool is_head = declares && !statement->initialiser;
        is_enum |= sees(parser, "enum");
        if (sees(parser, "=") && !statement->initialiser)
            statement->initialiser = parser->at + 1;
        else if (is_head && !statement->name && outline_token_is(outline, parser->at + 1, "(") &&
                 outline_token(outline, parser->at).kind == TOKEN_IDENTIFIER &&
                 !sees(parser, "__attribute__ __attribute layout subroutine"))
            statement->name = parser->at;
        if (!is_head || !sees(parser, "{") || (is_enum && !statement->name) ||
            parser->depth >= MAX_DEPTH) {
            skip(parser);
        } else if (statement->name && !parser->is_in_function) {
            statement->kind = STATEMENT_FUNCTION;
            parser->is_in_function = true;
            parse_body(parser, 0);
            parser->is_in_function = false;
            return;
        } else {
            parse_body(parser, 0);
        }
    }
    parser->at += !has_ended(parser) && !sees(parser, "}");
}

static bool is_directive(const struct parser *parser)
{
    return outline_token(parser->outline, parser->at).kind == TOKEN_DIRECTIVE;
}

static void parse_statement(struct parser *parser, bool is_bare_body)
{
    struct outline *outline = parser->outline;
    size_t start = parser->at;
    size_t outer = parser->parent;
    size_t nesting = 0;
    for (size_t i = outer; i != NO_STATEMENT; i = outline->statements.items[i].parent)
        nesting++;
    /* A pragma in a function belongs to the statement after it. */
    while (parser->is_in_function && is_directive(parser))
        parser->at++;
    start_line(parser, parser->depth);
    bool is_member = outer != NO_STATEMENT && parent_of(parser)->kind == STATEMENT_DECLARATION;
    parser->parent = outline->statements.count;
    ARRAY_PUSH(&outline->statements, (struct source_statement){STATEMENT_CONTROL, .parent = outer,
                                                               .is_bare_body = is_bare_body});
    if (is_directive(parser)) {
        parent_of(parser)->kind = STATEMENT_DIRECTIVE;
        parser->at++;
    } else if (parser->is_in_function && sees(parser, "{ if for while switch do") &&
               nesting < MAX_DEPTH) {
        parse_control(parser);
    } else {
        parse_plain(parser, is_member);
    }
    parser->at = MAX(parser->at, start + 1);
    parent_of(parser)->tokens = (struct range){start, parser->at};
    parent_of(parser)->end = outline->statements.count;
    parser->parent = outer;
}
// NOLINTEND(misc-no-recursion)

struct outline outline_read(const char *text)
{
    struct outline outline = {0};
    read_tokens(&outline, text);
    for (struct parser parser = {&outline, .parent = NO_STATEMENT}; !has_ended(&parser);)
        parse_statement(&parser, false);
    return outline;
}

void outline_free(struct outline *outline)
{
    ARRAY_FREE(&outline->tokens);
    ARRAY_FREE(&outline->statements);
    arena_clear(&outline->arena);
}

void outline_replace(struct outline *outline, struct range tokens, const char *text)
{
    for (size_t i = tokens.start; i < tokens.end; i++)
        outline->tokens.items[i].replacement = i == tokens.start ? text : "";
}

char *outline_print(struct outline *outline)
{
    text_buffer text = {0};
    size_t line_start = 0;
    struct source_token last = {0};
    bool is_line_due = false;
    ARRAY_FOREACH (next, &outline->tokens) {
        const char *replacement = next->replacement;
        bool is_directive = next->token.kind == TOKEN_DIRECTIVE;
        next->replacement = NULL;
        is_line_due |= next->starts_line || is_directive;
        if (replacement && !*replacement)
            continue;
        bool wraps = token_is(last.token, ",") && text.count - line_start > WRAP_COLUMN;
        if (text.count && (is_line_due || wraps)) {
            put(&text, "\n");
            line_start = text.count;
            put_printf(&text, "%*s", 4 * (is_line_due ? next->indent : 2), "");
        } else if (text.count && next->follows_space && !is_among(last.token, "( [")) {
            put(&text, " ");
        }
        put_bytes(&text, replacement ? replacement : next->token.text,
                  replacement ? strlen(replacement) : next->token.length);
        is_line_due = is_directive;
        last = *next;
    }
    put_bytes(&text, "\n", sizeof "\n");
    return text.items;
}
