/* Splits C-like text (GLSL, OpenCL C, C) into tokens. It expands no macro, allocates nothing, and
 * takes linear time on any bytes. A line splice continues a directive, comment or string; elsewhere
 * it is white space, so it does not join two halves of a word. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

enum token_kind {
    TOKEN_END,
    TOKEN_IDENTIFIER,
    TOKEN_NUMBER,
    TOKEN_CHARACTER,
    TOKEN_STRING,      /* ends with its line if the closing quote is missing */
    TOKEN_HEADER_NAME, /* <...> after #include; the same */
    TOKEN_PUNCTUATOR,  /* any other single byte */
    TOKEN_DIRECTIVE,   /* the # that starts a directive */
    /* Only from lexer_next_raw(). */
    TOKEN_LINE_COMMENT,
    TOKEN_BLOCK_COMMENT,
    TOKEN_NEWLINE, /* not one that is spliced or in a block comment */
};

/* Points into the text. */
struct token {
    const char *text;
    size_t length;
    enum token_kind kind;
    bool in_directive;
    /* Of a comment, string or header name, without its delimiters. NULL for other kinds. */
    const char *body, *body_end;
};

/* Zero is the start of an empty text. Copy a lexer to look ahead. */
struct lexer {
    const char *at, *end;
    bool keeps_all_marks; /* option: quotes, < and the backslash of a splice are punctuators */
    bool is_mid_line;
    bool in_directive;
    bool follows_hash;
    bool follows_include;
    enum token_kind unclosed; /* the comment or literal in which the text ended, or TOKEN_END */
};

/* The text must outlive the lexer and its tokens. */
struct lexer lexer_of(const char *text, size_t size);
struct lexer lexer_of_string(const char *text);

/* Goes on with the next piece of the same source, in the comment, string or directive that the
 * previous piece left open. */
void lexer_continue(struct lexer *lexer, const char *text, size_t size);

/* Both return an empty TOKEN_END at the end, as often as they are called. */
struct token lexer_next(struct lexer *lexer);
struct token lexer_next_raw(struct lexer *lexer);

/* Skips the rest of the logical line, and returns where its newline or the text's end is. */
const char *lexer_skip_line(struct lexer *lexer);

struct directive {
    const char *start;    /* its # */
    struct token operand; /* the first token after its name */
    const char *end;      /* as from lexer_skip_line() */
};

/* Skips past the next directive called `name` that has an operand. False if there is none. */
bool lexer_find_directive(struct lexer *lexer, const char *name, struct directive *directive);

bool token_is(struct token token, const char *text);
bool token_starts_with(struct token token, const char *prefix);

static inline bool token_is_word(struct token token)
{
    return token.kind == TOKEN_IDENTIFIER || token.kind == TOKEN_NUMBER;
}
