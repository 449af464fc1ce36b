/* Values and text from a trace as C. The results are in the script's scratch arena. */
#pragma once

#include "triage/export/script.h"

struct c_type {
    const char *name;   /* $T in a helper */
    const char *word;   /* $N: for the names of helpers */
    const char *format; /* $F: for printf */
    /* These are NULL except for floats. */
    const char *bits;  /* $B: an integer of its size */
    const char *least; /* $M: the least normal number */
};

extern const struct c_type c_types[TYPE_COUNT];

/* A whole number may step in a loop, unless it is to be `fixed`, as outside main(). */
const char *literal_number(struct script *script, enum type type, uint64_t word, bool fixed);

/* The same, but by name where `param` has one for it. */
const char *literal_value(struct script *script, enum api api, const struct param *param,
                          uint64_t word);

/* A value of the function's parameter `key`. */
const char *literal_argument(struct script *script, enum function_id function, enum arg_key key,
                             uint64_t word);

/* In ASCII, with `separator` between the literals of its lines. */
const char *literal_string(struct script *script, const char *bytes, size_t size,
                           const char *separator);

/* The closing quote of the literal that starts here. */
const char *string_end(const char *quote);

/* Text that is safe within a comment. */
const char *literal_comment(struct script *script, const char *text);

/* "particle_data_buffer" for "ParticleData" and "buffer", or the noun if `label` is NULL or of no
 * use. It lasts as long as the script. A noun must be no word of C's, and must end in a letter. */
const char *literal_name(struct script *script, const char *label, const char *noun);
