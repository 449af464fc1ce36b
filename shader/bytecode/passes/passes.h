/* What turns lowered code into bytecode, in the order in which they run. */
#pragma once

#include "shader/bytecode/registers.h"

/* Drops the blocks that nothing reaches, and orders the rest so that each loop is contiguous and
 * ends in its only backward jump. Then running the earliest block at which any lane waits makes
 * lanes meet as soon as they can, and keeps them in the same round of each loop. */
void order_blocks(struct bytecode *bytecode);

/* Keeps private variables in registers where it can, and removes copies and unused results. */
void simplify(struct bytecode *bytecode, struct registers *registers);

/* Returns whether it replaced any loop of exchanges by one atomic. If so, the two passes above must
 * run again. */
bool replace_retry_loops(struct bytecode *bytecode, struct registers *registers);

/* Sets each variable's `use` and each block's `writes`. */
void find_memory_uses(struct bytecode *bytecode, const struct registers *registers);

/* Gives each sum its enum regrouping. */
void find_regroupings(struct bytecode *bytecode, const struct registers *registers);

void allocate_registers(struct bytecode *bytecode, const struct registers *registers);

/* Gives a bound to each constant that glslang computed, since a driver computes its own. */
void bound_folded_constants(struct bytecode *bytecode);

/* Gives private and shared variables their offsets. Returns NULL, or an error to free. */
char *place_variables(struct bytecode *bytecode);

/* `operand` points at each register that the operation reads. */
#define OPERAND_FOREACH(operand, operation)                                             \
    for (__typeof__((operation)->operands[0]) *operand = (operation)->operands;         \
         operand < (operation)->operands + LENGTH_OF((operation)->operands); operand++) \
        if (*operand)
