/* A SPIR-V module, and which of its code can run. Only for the files of the SPIR-V front end. */
#pragma once

#include <spirv/unified1/spirv.h>
#include <stdbool.h>

#include "base/array.h"
#include "shader/facts.h"

/* Where the operands of an instruction with a type and a result are. */
enum { TYPE = 1, RESULT = 2, FIRST = 3 };

typedef const uint32_t *instruction;

struct scalar {
    bool known;
    uint32_t value;
};

struct id {
    instruction
        definition; /* of types, constants, variables, functions and what conditions are made of */
    const char *name;
    size_t name_length;
    uint32_t qualifiers;
    uint32_t readonly_members;
    uint32_t writeonly_members;
    int32_t binding;
    bool has_binding;
    bool buffer_block;
    bool reached; /* a function or a block that can run */
    bool used;
    bool consulted;  /* a uniform on which a branch or an array's index depends */
    uint32_t stores; /* to a variable, counting as two whatever else may change it */
    instruction store;
    uint32_t derived_from; /* the number of the last use_walk that reached this id */
};

struct module {
    ARRAY(instruction) code; /* after spirv_find_live_code(), only what can run */
    ARRAY(instruction) variables;
    struct id *ids;
    uint32_t bound;
    uint32_t walk_count;
    Pb__Setting *const *settings;
    size_t setting_count;
    struct scalar block_value; /* supposed for each member of a uniform block */
    bool consulted_block;
    bool specialised; /* which code runs depends on constants that the program sets */
    bool has_wide_integers;
    bool changed;
};

static inline SpvOp opcode(instruction at)
{
    return at ? *at & SpvOpCodeMask : SpvOpNop;
}

static inline uint32_t length(instruction at)
{
    return at ? *at >> SpvWordCountShift : 0;
}

static inline uint32_t word(instruction at, uint32_t index)
{
    return at && index < length(at) ? at[index] : 0;
}

/* Id 0 is never valid, so it stands for every invalid id. */
static inline struct id *id_at(const struct module *module, instruction at, uint32_t index)
{
    return &module->ids[word(at, index) < module->bound ? word(at, index) : 0];
}

/* Operand `index`, as far as constants and the module's settings decide it. */
struct scalar spirv_evaluate(struct module *module, instruction at, uint32_t index);

void spirv_find_live_code(struct module *module);
