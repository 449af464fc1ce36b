/* A SPIR-V module, indexed by id. It may come from a stranger's trace, so every accessor takes any
 * id and any operand position. It never changes, so any thread may read it. */
#pragma once

#include <spirv/unified1/spirv.h>

#include "base/array.h"
#include "base/map.h"

enum { MAX_MODULE_IDS = 1 << 22, NO_MEMBER = 0xffff };

/* On a floating-point constant that our compiler computed from the source's literals. Its
 * argument is whether that may have taken an approximated function. SPIR-V has this decoration only
 * for operations. */
#define DECORATION_FOLDED SpvDecorationFPFastMathMode

/* An entry point that our compiler may add to OpenCL C. It is not one of the program's kernels. */
#define WORKAROUND_KERNEL "__gpusync_sampler"

struct instruction {
    SpvOp op;
    uint32_t type; /* zero if it has none, and so is `result` */
    uint32_t result;
    uint32_t count;
    const uint32_t *operands; /* those after the type and the result */
};

struct module {
    uint32_t *words;
    uint32_t id_bound;
    bool is_kernel; /* OpenCL's, with physical pointers */
    ARRAY(struct instruction) instructions;
    const struct instruction **definitions;
    struct map annotations;
};

/* Copies the bytes. NULL unless they are whole instructions after a header, with each id defined
 * at most once. */
struct module *module_create(const void *bytes, size_t size);
void module_destroy(struct module *module); /* accepts NULL */

/* Zero past the last. */
static inline uint32_t instruction_operand(const struct instruction *instruction, size_t index)
{
    return index < instruction->count ? instruction->operands[index] : 0;
}

/* The literal that starts at an operand, or "". */
const char *instruction_string(const struct instruction *instruction, size_t index);

/* An OpNop if nothing defines the id. */
const struct instruction *module_definition(const struct module *module, uint32_t id);

/* The definition of a value's type. */
const struct instruction *module_type_of(const struct module *module, uint32_t id);

/* The name of the set that an OpExtInst is from, such as "OpenCL.std". */
const char *module_instruction_set(const struct module *module, const struct instruction *extended);
/* Whether a set's instructions only describe the code. */
bool instruction_set_is_debug(const char *set);

/* Of an id with NO_MEMBER, or of a member of a structure. "" if it has none. */
const char *module_name(const struct module *module, uint32_t id, uint32_t member);

/* Whether it has the decoration. If so, `value`, which may be NULL, gets the first argument. */
bool module_decoration(const struct module *module, uint32_t id, uint32_t member,
                       SpvDecoration decoration, uint32_t *value);

/* The bits of a scalar constant, or of a specialisation constant's default. */
bool module_constant(const struct module *module, uint32_t id, uint64_t *value);

/* The OpEntryPoint of a compute shader or kernel, or NULL. */
const struct instruction *module_entry_point(const struct module *module, const char *name);

/* The OpExecutionMode of an entry point's function, or NULL. */
const struct instruction *module_execution_mode(const struct module *module, uint32_t function,
                                                SpvExecutionMode mode);
