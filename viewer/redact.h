/* Takes user names, host names and absolute paths out of text that is to be shared. */
#pragma once

#include "base/lexer.h"
#include "base/text.h"
#include "generated/trace.pb-c.h"

struct alias {
    const char *real;
    const char *shown;
};

struct redactor {
    ARRAY(struct alias) names;
    ARRAY(struct alias) directories;
    const char
        *unredacted_name; /* NULL, or a name that is also a word of some shader's code, and stays */
    struct arena arena;   /* holds all results */
};

/* Starts with this machine's user and host. */
struct redactor redactor_create(void);
void redactor_free(struct redactor *redactor);

/* Adds the users in a trace's paths. */
void redactor_add_users(struct redactor *redactor, const Pb__Facts *facts);

/* For a directory of included files. Those must still find each other, so only its name changes.
 * The path must last as long as the redactor. */
void redactor_add_directory(struct redactor *redactor, const char *path);

/* Of any other absolute path, only the last part stays. */
void redact_put_prose(struct redactor *redactor, text_buffer *out, const char *text, size_t size);
const char *redact_text(struct redactor *redactor, const char *text);

enum reading {
    READ_CODE,
    READ_DIRECTIVE, /* may name a directory, but its words matter to the compiler */
    READ_MACRO,     /* the same, and may hold a path where it cannot be a division */
    READ_NOTICE,    /* a pragma or a message, which holds no division */
    READ_PROSE,
};

/* How far a source has been read, as a comment may go on in the next of its strings. Zero is its
 * start. */
struct source_scan {
    enum reading reading;
    struct lexer lexer;
};

/* Changes nothing that a shader or kernel computes with. */
void redact_put_source(struct redactor *redactor, text_buffer *out, const char *code, size_t size,
                       struct source_scan *scan);
