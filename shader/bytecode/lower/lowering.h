/* Turns SPIR-V instructions into operations. The module is not trusted to be valid: whatever makes
 * no sense ends the lowering, through lowering_fail(). */
#pragma once

#include <setjmp.h>

#include "shader/bytecode/registers.h"

/* Returns NULL, or a clause that says why it could not, which the caller frees. */
char *lower_module(struct bytecode *bytecode, struct registers *registers,
                   const struct bytecode_options *options);

/* The rest is for the files of this directory. */

/* What an id stands for in the call that is being inlined. */
struct value {
    uint32_t *registers; /* one for each scalar */
    uint32_t count;
    const struct data_type *pointee; /* of a GLSL pointer, whose type does not give the layout */
    bool is_volatile;
    uint32_t call;  /* of a label or an OpPhi: the inlined call that the rest belongs to */
    uint32_t block; /* of a label, with the next */
    uint32_t next_late_label;
};

struct opaque_member {
    uint64_t address; /* in its structure */
    uint64_t handle;
};

struct lowering {
    struct bytecode *bytecode;
    struct registers *registers;
    const struct module *module;
    const struct bytecode_options *options;
    struct arena arena;
    struct value *values; /* by id */
    struct map lines;
    unsigned resource_count;
    ARRAY(struct opaque_member) opaque_members;

    const struct instruction *instruction; /* the one at hand */
    unsigned size;                         /* of the scalars that emit() works on */
    uint32_t line;
    uint32_t block;
    uint32_t end_block;
    uint32_t stack_top; /* the last private variable that is alive */
    unsigned call_depth;
    uint32_t call_count;
    uint64_t work; /* so far, against MAX_OPERATIONS */

    jmp_buf on_failure;
    char *error;
};

/* lowering.c */

_Noreturn void lowering_fail(struct lowering *lowering, const char *format, ...)
    __attribute__((format(printf, 2, 3)));
/* For the instruction at hand. */
_Noreturn void lowering_fail_invalid(struct lowering *lowering);
/* Counts towards the limit on the size of the code. */
void lowering_spend(struct lowering *lowering, uint64_t work);

/* With the natural packing. */
const struct data_type *lowering_type(struct lowering *lowering, uint32_t id);
const struct data_type *type_of_id(struct lowering *lowering, uint32_t id);
const struct data_type *result_type(struct lowering *lowering);
/* Of the components of an operand, and of the result. */
unsigned operand_size(struct lowering *lowering, size_t index);
unsigned result_size(struct lowering *lowering);

/* Its registers are still to be set. */
struct value value_create(struct lowering *lowering, uint64_t count);
struct value value_of(struct lowering *lowering, uint32_t id);
struct value operand_value(struct lowering *lowering, size_t index);
/* A scalar stands for each component of a vector. */
uint32_t value_scalar(struct lowering *lowering, struct value value, uint64_t index);
uint32_t operand_scalar(struct lowering *lowering, size_t operand, uint64_t index);
/* Makes the value of the instruction's result, whose registers the caller sets. */
struct value result_create(struct lowering *lowering);
void result_set(struct lowering *lowering, struct value value);
void result_set_scalar(struct lowering *lowering, uint32_t number);

/* Adds an operation that has no result, or whose result register the caller has chosen. */
void emit_effect(struct lowering *lowering, struct operation operation);
/* Returns the register of the result. A size of zero means lowering->size. */
uint32_t emit_operation(struct lowering *lowering, struct operation operation);
uint32_t emit(struct lowering *lowering, enum opcode code, uint32_t a, uint32_t b);
void emit_move(struct lowering *lowering, uint32_t to, uint32_t from);
uint32_t emit_select(struct lowering *lowering, uint32_t condition, uint32_t yes, uint32_t no);
uint32_t emit_not(struct lowering *lowering, uint32_t condition);
uint32_t emit_both(struct lowering *lowering, uint32_t first, uint32_t second);
uint32_t emit_resize(struct lowering *lowering, uint32_t number, unsigned from, unsigned to,
                     bool is_signed);
uint32_t emit_compare(struct lowering *lowering, uint32_t a, unsigned relations, uint32_t b);
uint32_t emit_math(struct lowering *lowering, enum math_function function, uint32_t a, uint32_t b);
/* `shown` has lowering->size, and `flags` say how to show it. */
uint32_t emit_require(struct lowering *lowering, uint32_t result, uint32_t condition,
                      enum undefined_operation reason, uint32_t shown, unsigned flags);
/* Both of lowering->size. */
uint32_t integer_constant(struct lowering *lowering, uint64_t value);
uint32_t float_constant(struct lowering *lowering, double value);
uint32_t address_constant(struct lowering *lowering, uint64_t value);

/* control.c */

/* Ends the block with a barrier, and goes on in a new one. */
void emit_barrier(struct lowering *lowering);

/* constants.c */

/* Of a constant or a global variable. */
struct value lower_global(struct lowering *lowering, uint32_t id);
/* Writes a constant's bytes into zeroed memory of the type's size. */
void write_constant(struct lowering *lowering, uint32_t id, const struct data_type *type,
                    uint8_t *bytes);

/* variables.c */

/* Those that must exist before the entry point starts. */
void lower_early_variables(struct lowering *lowering);
/* Its pointer. */
struct value lower_variable(struct lowering *lowering, const struct instruction *variable);
/* The pointer to a GLSL image is its handle, unless the image is in a structure. */
uint32_t emit_image_handle(struct lowering *lowering, uint32_t address);
struct value lower_kernel_argument(struct lowering *lowering, const struct instruction *parameter,
                                   int32_t position);
/* A pointer to a new private copy of what an argument that is passed by value points at. */
struct value copy_by_value(struct lowering *lowering, const struct instruction *parameter,
                           struct value pointer);

/* memory.c */

struct memory_access {
    uint32_t address;
    const struct data_type *type;
    unsigned alignment; /* zero for that of each scalar */
    bool is_volatile;
    unsigned typed; /* OP_TYPED_FLOAT, OP_TYPED_INTEGER or zero */
};

struct value emit_load(struct lowering *lowering, struct memory_access access);
void emit_store(struct lowering *lowering, struct memory_access access, struct value value);
void emit_copy(struct lowering *lowering, struct memory_access target, uint32_t source);
/* The type that the operand points at. */
const struct data_type *operand_pointee(struct lowering *lowering, size_t index);
/* address + index * stride */
uint32_t emit_index(struct lowering *lowering, uint32_t address, uint32_t index, uint64_t stride);

/* shown.c: these do nothing without the option `shows_values`. */

void show_access(struct lowering *lowering, enum entry_kind kind, struct memory_access access,
                 struct value value);
/* For an OP_LOAD or OP_STORE of one scalar. */
void show_scalar_access(struct lowering *lowering, struct operation access,
                        const struct data_type *type, uint32_t value);
/* `condition` may be zero. */
void show_control(struct lowering *lowering, enum entry_kind kind, uint32_t condition);

/* arithmetic.c */

uint32_t emit_convert(struct lowering *lowering, enum opcode code, uint32_t number, unsigned from,
                      unsigned to, SpvFPRoundingMode rounding);
/* Of an integer of lowering->size. */
uint32_t emit_clamp(struct lowering *lowering, uint32_t x, uint32_t low, uint32_t high,
                    bool is_signed);
/* Under finite math, makes a NaN or an infinity undefined in the arithmetic from operation `first`
 * on, which is that of the instruction at hand. */
void require_finite_results(struct lowering *lowering, size_t first);
bool result_is_mediump(const struct lowering *lowering);
void relax_result(struct lowering *lowering);

/* composites.c */

/* The same bits as scalars of another size. */
struct value emit_bitcast(struct lowering *lowering, struct value value, unsigned from,
                          unsigned to);
/* Component `index`, which has lowering->size, or `otherwise`. */
uint32_t emit_pick(struct lowering *lowering, struct value vector, uint32_t index,
                   uint32_t otherwise);

/* geometry.c: each works on scalars of lowering->size. */

uint32_t emit_dot(struct lowering *lowering, struct value a, struct value b);
void lower_length(struct lowering *lowering);
void lower_distance(struct lowering *lowering);
void lower_normalize(struct lowering *lowering);
void lower_cross(struct lowering *lowering);
void lower_face_forward(struct lowering *lowering);
void lower_reflect(struct lowering *lowering);
void lower_refract(struct lowering *lowering);
void lower_determinant(struct lowering *lowering);
void lower_inverse(struct lowering *lowering);

/* Each of these returns false for an instruction that is not its own. */

bool lower_arithmetic(struct lowering *lowering);
bool lower_composite(struct lowering *lowering);
bool lower_matrix(struct lowering *lowering);
bool lower_memory(struct lowering *lowering);
bool lower_synchronisation(struct lowering *lowering);
bool lower_collective(struct lowering *lowering);
bool lower_image(struct lowering *lowering);
bool lower_extended(struct lowering *lowering);
/* Whichever of those it takes. */
void lower_instruction(struct lowering *lowering, const struct instruction *instruction);
