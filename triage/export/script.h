/* The body of an exported program while it is being written. Its code is plain text, except that
 * variables and whole numbers are marks in it. So variables can be shared and named at the end, and
 * statements that differ only in their numbers can become a loop. */
#pragma once

#include "base/map.h"
#include "base/text.h"
#include "proto/function.h"

struct statement {
    const char *form; /* equal forms are one pointer; NULL once it has been moved */
    size_t first;     /* among the script's operands */
    uint32_t count;
    uint8_t depth; /* of the loops in it */
    bool opens_paragraph;
    bool is_optional; /* it goes unless a later one uses its first variable */
};

/* Its strings must last as long as the script. */
struct variable {
    const char *ref;   /* stands for it in code */
    const char *name;  /* gets a number if it is taken */
    const char *type;  /* "GLuint" or "float *"; of an element for an array */
    const char *value; /* makes it a constant outside main() */
    uint64_t length;   /* of an array */
    size_t unit;       /* the size of what it holds or points at */
    bool is_placed;    /* an array that must start at `page_offset` in a page */
    size_t page_offset;
    size_t open_regions; /* how many host regions lie in it */
    /* Like variables from one site in the program are one, unless their lives overlap. */
    uint32_t site;
    size_t last_use;        /* a statement's position; SIZE_MAX to keep it apart */
    size_t filled_at;       /* the position of the statement that fills an array */
    struct statement setup; /* that statement, if it is to follow the declaration */
    /* The rest is for folding and printing. */
    struct variable *replacement;
    bool is_read;
    bool is_declared;
};

/* What a statement has at each HOLE of its form: a variable, or else a number. */
struct operand {
    struct variable *variable;
    int64_t number;
};

#define HOLE "\1"

/* Whether the statement starts by giving its first variable a value. */
static inline bool statement_assigns(const struct statement *statement)
{
    return starts_with(statement->form, HOLE " = ");
}

/* Zero is an empty script. */
struct script {
    ARRAY(struct statement) statements;
    ARRAY(struct operand) operands;
    ARRAY(struct variable *) variables;
    struct map forms; /* by hash */
    struct arena arena;
    struct arena scratch; /* its user clears it */
    bool paragraph_is_due;
};

void script_free(struct script *script);

/* Below this, no step of a loop's arithmetic overflows an int. */
enum { STEPPING_LIMIT = 1 << 30 };

/* These two return code that lasts until the scratch arena is cleared. */
const char *script_text(struct script *script, const char *format, ...)
    __attribute__((format(printf, 2, 3)));
const char *script_number(struct script *script, int64_t number);

/* A copy that lasts as long as the script. */
const char *script_keep(struct script *script, const char *text);

struct variable *script_variable(struct script *script, struct variable wanted);

/* Adds a statement, which may have several lines. */
void script_emit(struct script *script, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

/* Has an array filled just once, where it is declared. */
void script_hoist(struct script *script, struct variable *array);

/* The script's own copy of a form. */
const char *script_form(struct script *script, const text_buffer *form);

/* Once, after the last statement: shares variables and makes loops. */
void script_fold(struct script *script);

/* Then appends the helpers that it needs, its constants and main(). */
void script_print(struct script *script, text_buffer *file);

/* Frees the array, and returns its text in the scratch arena. */
const char *script_take(struct script *script, text_buffer *text);
