/* The statements of preprocessed GLSL or OpenCL C. It knows no types and accepts any text, so what
 * it calls a declaration is a guess: only a compiler can tell whether an edit is valid. */
#pragma once

#include "base/lexer.h"
#include "base/range.h"
#include "base/text.h"

#define NO_STATEMENT SIZE_MAX

/* A whole directive is one token. */
struct source_token {
    struct token token;
    bool follows_space;
    bool starts_line;
    uint8_t indent;
    const char *replacement; /* NULL to keep it, and "" to leave it out */
};

enum statement_kind {
    STATEMENT_SIMPLE, /* or a label */
    STATEMENT_DECLARATION,
    STATEMENT_FUNCTION, /* with its body */
    STATEMENT_CONTROL,  /* a branch, a loop or a block */
    STATEMENT_DIRECTIVE,
};

struct source_statement {
    enum statement_kind kind;
    struct range tokens;
    size_t parent;
    size_t end;             /* the first statement after it that is not inside it */
    struct range bodies[2]; /* without their braces; the second is that of an `else` */
    size_t name;            /* the token that names a function or prototype, or 0 */
    size_t initialiser;     /* the first token after its first `=`, or 0 */
    bool is_bare_body;      /* it has no braces, so something must stand in its place */
    bool is_unused;         /* see unused.h */
    bool has_effects;       /* of an unused one: it may change what the code computes */
};

/* It borrows the text. The statements are in the order in which they start. */
struct outline {
    ARRAY(struct source_token) tokens;
    ARRAY(struct source_statement) statements;
    struct arena arena;
};

/* Leaves out comments, and the directives that do not bear on the code. */
struct outline outline_read(const char *text);
void outline_free(struct outline *outline);

/* An empty one past the end. */
struct token outline_token(const struct outline *outline, size_t index);
/* Whether it is any of the words, which have spaces between them. */
bool outline_token_is(const struct outline *outline, size_t index, const char *words);
/* Whether it follows `.` or `->`. */
bool outline_is_member_access(const struct outline *outline, size_t index);
/* The token after this one, or after the bracket that closes it. */
size_t outline_skip(const struct outline *outline, size_t index);

/* The first token gets the text, and the others go. */
void outline_replace(struct outline *outline, struct range tokens, const char *text);

/* With a statement on each line. Undoes the replacements. The caller frees the text. */
char *outline_print(struct outline *outline);
