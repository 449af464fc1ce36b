#include "base/lexer.h"

#include "base/text.h"

#define BYTE_ORDER_MARK "\xef\xbb\xbf"

/* An apostrophe with no partner this near is prose, as in the text of an #error. */
enum { LONGEST_CHARACTER = sizeof "'\\u00e9'" - 1 };

struct lexer lexer_of(const char *text, size_t size)
{
    struct lexer lexer = {0};
    lexer_continue(&lexer, text, size);
    return lexer;
}

struct lexer lexer_of_string(const char *text)
{
    return lexer_of(text, strlen(text));
}

void lexer_continue(struct lexer *lexer, const char *text, size_t size)
{
    lexer->at = text ? text : "";
    lexer->end = lexer->at + size;
}

/* The functions of <ctype.h> would depend on the traced program's locale. */
static bool is_digit(char c)
{
    return c >= '0' && c <= '9';
}

static bool is_word_character(char c)
{
    return c == '_' || is_digit(c) || (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z');
}

static size_t splice_length(const char *at, const char *end)
{
    return text_starts_with(at, end, "\\\n") ? 2 : text_starts_with(at, end, "\\\r\n") ? 3 : 0;
}

static const char *skip_blanks(const struct lexer *lexer)
{
    const char *at = lexer->at;
    const char *end = lexer->end;
    while (at != end) {
        if ((unsigned char)*at <= ' ' && *at != '\n')
            at++;
        else if (!lexer->keeps_all_marks && splice_length(at, end))
            at += splice_length(at, end);
        else if (text_starts_with(at, end, BYTE_ORDER_MARK))
            at += strlen(BYTE_ORDER_MARK);
        else
            break;
    }
    return at;
}

/* The first `closer` or unspliced newline, or else `end`. */
static const char *find_in_line(const char *at, const char *end, char closer, bool has_escapes)
{
    while (at < end && *at != closer && *at != '\n') {
        size_t splice = splice_length(at, end);
        bool is_escape = has_escapes && *at == '\\' && at + 1 < end && !splice_length(at + 1, end);
        at += splice ? splice : is_escape ? 2 : 1;
    }
    return at;
}

/* Reads a comment, string or header name from its body on. */
static void read_body(struct lexer *lexer, struct token *token, const char *body)
{
    const char *end = lexer->end;
    size_t closer_length = 2;
    token->body = body;
    if (token->kind == TOKEN_BLOCK_COMMENT) {
        const char *closer = memmem(body, (size_t)(end - body), "*/", 2);
        token->body_end = closer ? closer : end;
    } else {
        bool is_string = token->kind == TOKEN_STRING;
        const char *closer = is_string ? "\"" : token->kind == TOKEN_HEADER_NAME ? ">" : "\n";
        token->body_end = find_in_line(body, end, *closer, is_string);
        closer_length = !text_starts_with(token->body_end, end, "\n");
    }
    lexer->unclosed = token->body_end == end ? token->kind : TOKEN_END;
    lexer->at = lexer->unclosed ? end : token->body_end + closer_length;
}

static const char *number_end(const char *at, const char *end)
{
    bool is_hex = text_starts_with(at, end, "0x") || text_starts_with(at, end, "0X");
    for (at++; at < end; at++) {
        bool is_exponent_sign = (*at == '+' || *at == '-') &&
                                strchr(is_hex ? "pP" : "eE", at[-1]) && at + 1 < end &&
                                is_digit(at[1]);
        if (!is_word_character(*at) && *at != '.' && !is_exponent_sign)
            break;
    }
    return at;
}

/* NULL if the apostrophe at `at` starts no character constant. */
static const char *character_end(const char *at, const char *end)
{
    end = end - at > LONGEST_CHARACTER ? at + LONGEST_CHARACTER : end;
    const char *closer = find_in_line(at + 1, end, '\'', true);
    return closer > at + 1 && text_starts_with(closer, end, "'") ? closer + 1 : NULL;
}

/* There is at least one byte, and it is not blank. */
static void read_token(struct lexer *lexer, struct token *token)
{
    const char *at = lexer->at++;
    const char *end = lexer->end;
    bool has_literals = !lexer->keeps_all_marks;
    if (is_digit(*at) || (*at == '.' && at + 1 < end && is_digit(at[1]))) {
        token->kind = TOKEN_NUMBER;
        lexer->at = number_end(at, end);
    } else if (is_word_character(*at)) {
        token->kind = TOKEN_IDENTIFIER;
        while (lexer->at < end && is_word_character(*lexer->at))
            lexer->at++;
    } else if (text_starts_with(at, end, "//") || text_starts_with(at, end, "/*")) {
        token->kind = at[1] == '/' ? TOKEN_LINE_COMMENT : TOKEN_BLOCK_COMMENT;
        read_body(lexer, token, at + 2);
    } else if (has_literals && (*at == '"' || (*at == '<' && lexer->follows_include))) {
        token->kind = *at == '"' ? TOKEN_STRING : TOKEN_HEADER_NAME;
        read_body(lexer, token, at + 1);
    } else if (has_literals && *at == '\'' && character_end(at, end)) {
        token->kind = TOKEN_CHARACTER;
        lexer->at = character_end(at, end);
    } else if (*at == '\n') {
        token->kind = TOKEN_NEWLINE;
    } else {
        token->kind = *at == '#' && !lexer->is_mid_line ? TOKEN_DIRECTIVE : TOKEN_PUNCTUATOR;
    }
}

static bool is_comment(struct token token)
{
    return token.kind == TOKEN_LINE_COMMENT || token.kind == TOKEN_BLOCK_COMMENT;
}

struct token lexer_next_raw(struct lexer *lexer)
{
    if (!lexer->unclosed)
        lexer->at = skip_blanks(lexer);
    struct token token = {.text = lexer->at};
    if (lexer->at == lexer->end)
        return token;
    token.kind = lexer->unclosed;
    if (lexer->unclosed)
        read_body(lexer, &token, lexer->at);
    else
        read_token(lexer, &token);
    token.length = (size_t)(lexer->at - token.text);
    if (!is_comment(token)) {
        lexer->is_mid_line = token.kind != TOKEN_NEWLINE;
        lexer->in_directive =
            token.kind == TOKEN_DIRECTIVE || (lexer->in_directive && lexer->is_mid_line);
        lexer->follows_include = lexer->follows_hash && token_is(token, "include");
        lexer->follows_hash = !token.body && *token.text == '#';
    }
    token.in_directive = lexer->in_directive;
    return token;
}

static struct token next_in_line(struct lexer *lexer)
{
    struct token token = lexer_next_raw(lexer);
    while (is_comment(token))
        token = lexer_next_raw(lexer);
    return token;
}

struct token lexer_next(struct lexer *lexer)
{
    struct token token = next_in_line(lexer);
    while (token.kind == TOKEN_NEWLINE)
        token = next_in_line(lexer);
    return token;
}

const char *lexer_skip_line(struct lexer *lexer)
{
    struct token token = lexer_next_raw(lexer);
    while (token.kind != TOKEN_NEWLINE && token.kind != TOKEN_END)
        token = lexer_next_raw(lexer);
    return token.text;
}

bool lexer_find_directive(struct lexer *lexer, const char *name, struct directive *directive)
{
    for (struct token token; (token = lexer_next_raw(lexer)).kind != TOKEN_END;) {
        if (token.kind != TOKEN_DIRECTIVE || !token_is(next_in_line(lexer), name))
            continue;
        struct token operand = next_in_line(lexer);
        if (operand.in_directive) {
            *directive = (struct directive){token.text, operand, lexer_skip_line(lexer)};
            return true;
        }
    }
    return false;
}

bool token_is(struct token token, const char *text)
{
    return token.length == strlen(text) && token_starts_with(token, text);
}

bool token_starts_with(struct token token, const char *prefix)
{
    size_t length = strlen(prefix);
    return token.length >= length && (!length || memcmp(token.text, prefix, length) == 0);
}
