/* The registers of bytecode that is being made: there are as many as it wants, until
 * allocate_registers() folds them into few. Zero is an empty set. */
#pragma once

#include "shader/bytecode/bytecode.h"

struct virtual_register {
    bool is_constant;
    uint64_t value;
};

struct registers {
    ARRAY(struct virtual_register) all; /* starts with enum staged */
    struct map constants;               /* by value */
};

void registers_free(struct registers *registers);

uint32_t registers_add(struct registers *registers);
/* The one register that holds this value. */
uint32_t registers_constant(struct registers *registers, uint64_t value);

static inline bool registers_known(const struct registers *registers, uint32_t number,
                                   uint64_t *value)
{
    *value = registers->all.items[number].value;
    return registers->all.items[number].is_constant;
}

/* Rewrites an operation on constants as a simpler one, or as an OP_MOVE. It knows only the
 * arithmetic of addresses, which decides the variables that can live in registers. */
void registers_fold(struct registers *registers, struct operation *operation);
