/* Takes user names, host names and absolute paths out of text that is to be shared. */
#pragma once

#include "base/lexer.h"
#include "base/text.h"
#include "generated/trace.pb-c.h"

struct alias {
    const char *real;
    const char *shown;
};

struct disguise {
    ARRAY(struct alias) names;
    ARRAY(struct alias) folders;
    const char *stuck_name; /* NULL, or one that is also a word of some shader's code, and stays */
    struct arena arena;     /* holds all results */
};

/* Knows this machine's user and host. */
struct disguise disguise_create(void);
void disguise_free(struct disguise *disguise);

/* Adds the users in a trace's paths. */
void disguise_learn_users(struct disguise *disguise, const Pb__Facts *facts);

/* For a folder of included files. Those must still find each other, so only its name changes. The
 * path must last as long as the disguise. */
void disguise_learn_folder(struct disguise *disguise, const char *path);

/* Of any other absolute path, only the last part stays. */
void disguise_put_prose(struct disguise *disguise, text_buffer *out, const char *text, size_t size);
const char *disguise_text(struct disguise *disguise, const char *text);

enum reading {
    READ_CODE,
    READ_DIRECTIVE, /* may name a folder, but its words matter to the compiler */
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
void disguise_put_source(struct disguise *disguise, text_buffer *out, const char *code, size_t size,
                         struct source_scan *scan);
