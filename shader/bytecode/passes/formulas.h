/* Values as formulas, for a pass that follows code without running it. Each value is a new register
 * that one operation gives, and equal formulas have the same register. Any other register stands
 * for what it held where the pass began. */
#pragma once

#include "shader/bytecode/registers.h"

enum { TEXEL_COORDINATES = 3 };

struct formula {
    struct operation operation;
    uint32_t coordinates[TEXEL_COORDINATES]; /* that OP_TEXEL_ADDRESS takes from staged registers */
    bool is_read;                            /* of memory that other invocations change */
    bool depends_on_read;
    bool is_emitted;
    uint32_t recomputed;
};

/* Zero, with the first two set, is an empty set. */
struct formulas {
    struct bytecode *bytecode;
    struct registers *registers;
    struct map by_register;
    struct map by_hash;
    struct arena arena;
};

void formulas_free(struct formulas *formulas);

/* One without an operation, for a register that has no formula. */
const struct formula *formula_of(const struct formulas *formulas, uint32_t value);
/* A value that equals no other. */
uint32_t formulas_add(struct formulas *formulas, struct formula formula);
/* The value of an operation whose result depends only on its operands. It may be a constant. */
uint32_t formulas_find(struct formulas *formulas, struct formula formula);

/* These append to the bytecode's operations. */

/* The operands must have been emitted. */
void formula_emit(struct formulas *formulas, uint32_t value);
/* Returns a register with what the value would be if each read had given `read`. */
uint32_t formula_recompute(struct formulas *formulas, uint32_t value, uint32_t read);
