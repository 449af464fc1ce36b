/* Recognises the formulas that an atomic could compute. */
#pragma once

#include "shader/bytecode/passes/formulas.h"

/* A value combined with a term by an operation that commutes. Without a term, it is none. */
struct update {
    uint8_t code;
    uint32_t term;
    uint8_t flags;
};

/* What a comparison has shown. Zero is nothing. */
struct ranking {
    uint32_t lesser; /* or equal */
    uint32_t greater;
    uint8_t minimum; /* the opcodes for their type */
    uint8_t maximum;
};

/* The update that makes `stored` from `base`, both of `size` bytes. Its term may be a new value. */
struct update update_of(struct formulas *formulas, uint32_t stored, uint32_t base, unsigned size);

/* It leaves out the case of a NaN, which makes an atomic's result free. */
struct ranking ranking_of(const struct operation *test, bool holds);
/* The update that replaces `base` by `stored`, which is `base` or what it was compared with. */
struct update ranked_update(struct ranking ranking, uint32_t stored, uint32_t base);
