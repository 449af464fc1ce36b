/* One entry point of a module, in the form that the interpreter runs: every call inlined, every
 * vector split into scalars, and the blocks in an order in which diverged lanes meet again. Nothing
 * in it is optimised in a way that adds an access or removes an undefined operation whose result is
 * used. It never changes once it is made, so any thread may read it. */
#pragma once

#include "generated/gl.pb-c.h"
#include "shader/bytecode/operations.h"
#include "shader/facts.h"
#include "shader/module/types.h"

enum {
    MAX_OPERATIONS = 1 << 23,
    MAX_VARIABLES = 1 << 19,
    MAX_CALL_DEPTH = 64,
    MAX_PRIVATE_SIZE = 1 << 20, /* for one invocation */
    MAX_SHARED_SIZE = 1 << 24,
};

enum space { SPACE_PRIVATE, SPACE_SHARED, SPACE_BUFFER, SPACE_IMAGE, SPACE_CONSTANT, SPACE_COUNT };

/* A pointer has its top bit set, then its variable, then an offset that is biased so that running
 * off either end stays in that variable. Any other value is an address of the host's, for SVM. */
enum { POINTER_OFFSET_BITS = 44 };
#define POINTER_TAG (UINT64_C(1) << 63)
#define POINTER_BIAS (UINT64_C(1) << (POINTER_OFFSET_BITS - 1))

static inline uint64_t pointer_to(uint32_t variable)
{
    return POINTER_TAG | (uint64_t)variable << POINTER_OFFSET_BITS | POINTER_BIAS;
}

/* At least MAX_VARIABLES for an address of the host's. */
static inline uint32_t pointer_variable(uint64_t pointer)
{
    return (uint32_t)((pointer ^ POINTER_TAG) >> POINTER_OFFSET_BITS);
}

/* Negative ones wrap around. */
static inline uint64_t pointer_offset(uint64_t pointer)
{
    return (pointer & (2 * POINTER_BIAS - 1)) - POINTER_BIAS;
}

/* A set of the variables that a pointer may reach. Several may share a bit. */
typedef uint64_t reach_set;
#define REACH_PRIVATE (UINT64_C(1) << 63)
#define REACH_SHARED (UINT64_C(1) << 62)
#define REACH_HOST (UINT64_C(1) << 61)
enum { REACH_RESOURCE_BITS = 61 };

/* What the code may do with some memory. */
struct memory_use {
    bool reads;
    bool writes;
    uint32_t atomics; /* enum atomic_operation */
    uint8_t granule;  /* of its accesses: 1, 2 or 4 bytes */
    bool has_float_atomics;
};

static inline void memory_use_add(struct memory_use *all, struct memory_use use)
{
    all->reads |= use.reads;
    all->writes |= use.writes;
    all->atomics |= use.atomics;
    all->has_float_atomics |= use.has_float_atomics;
    if (use.granule && (!all->granule || use.granule < all->granule))
        all->granule = use.granule;
}

/* A variable of the code, a kernel's argument, or one element of an array of blocks or images. */
struct variable {
    const char *name;             /* may be empty, as for a block without an instance name */
    const char *block_name;       /* NULL unless it is a block */
    const struct data_type *type; /* of the memory: for a kernel's pointer, of one element */
    uint32_t id;
    enum space space;

    /* The launch supplies a resource's memory. RESOURCE_VALUE is also a uniform outside any block.
     */
    bool is_resource;
    bool is_program_scope; /* of OpenCL: it lasts from launch to launch */
    enum resource_kind kind;
    int32_t argument;       /* a kernel's, or -1 */
    uint32_t element;       /* in its array of blocks or images, counted through all dimensions */
    const char *subscripts; /* the same as text, or "" */

    const uint8_t *initial; /* type->size bytes, or NULL */
    uint64_t offset;        /* in private or shared memory */
    bool is_in_registers;
    uint32_t below; /* the private variable that precedes it on the stack, or 0 */
    reach_set reach;
    reach_set written_with; /* all that the operations which may write it may write */
    struct memory_use use;
};

/* The type of all its memory. A kernel's pointer stands for an array, which is made in `array`. */
static inline const struct data_type *variable_layout(const struct variable *variable,
                                                      struct data_type *array)
{
    *array = (struct data_type){
        .op = SpvOpTypeRuntimeArray, .stride = variable->type->size, .element = variable->type};
    return variable->argument >= 0 && variable->kind != RESOURCE_VALUE ? array : variable->type;
}

/* Images, samplers and events count as pointers. */
static inline enum number_kind number_kind_of(const struct module *module,
                                              const struct data_type *scalar)
{
    if (scalar->op == SpvOpTypeInt)
        return module->is_kernel                            ? NUMBER_INTEGER
               : instruction_operand(scalar->definition, 1) ? NUMBER_SIGNED
                                                            : NUMBER_UNSIGNED;
    return scalar->op == SpvOpTypeFloat  ? NUMBER_FLOAT
           : scalar->op == SpvOpTypeBool ? NUMBER_BOOLEAN
                                         : NUMBER_POINTER;
}

/* Whether its value depends on the size of a work-group, and on that of a subgroup. */
static inline bool builtin_shows_groups(SpvBuiltIn builtin)
{
    return builtin < SpvBuiltInGlobalInvocationId || builtin == SpvBuiltInLocalInvocationIndex ||
           builtin == SpvBuiltInEnqueuedWorkgroupSize;
}

static inline bool builtin_shows_subgroups(SpvBuiltIn builtin)
{
    return builtin >= SpvBuiltInSubgroupSize;
}

enum block_exit {
    EXIT_JUMP,
    EXIT_BRANCH,  /* to the first target if `condition`, and otherwise to the second */
    EXIT_BARRIER, /* and then a jump */
    EXIT_END,     /* only the last block has this one */
};

struct block {
    uint32_t first; /* operation */
    uint32_t end;
    enum block_exit exit;
    uint32_t condition;
    uint32_t targets[2];
    uint32_t line;
    reach_set writes; /* the memory that its operations may write */
};

static inline unsigned block_target_count(const struct block *block)
{
    return block->exit == EXIT_END ? 0 : block->exit == EXIT_BRANCH ? 2 : 1;
}

struct code_line {
    const char *file; /* may be empty */
    uint32_t number;  /* from 1, or 0 if the module does not say */
};

struct constant_register {
    uint32_t number;
    uint64_t value;
    double bound;
};

/* A variable in registers that is stored as a float and loaded as an integer, or the reverse. */
struct type_pun {
    uint32_t variable;
    uint64_t offset;
    struct operation store;
    struct operation load;
};

struct bytecode {
    const struct module *module;
    ARRAY(struct operation) operations;
    ARRAY(struct block) blocks;
    ARRAY(struct variable) variables; /* the first is nothing */
    ARRAY(struct code_line) lines;
    ARRAY(struct constant_register) constants;
    ARRAY(struct type_pun) type_puns; /* the first few */
    uint32_t register_count;
    uint64_t private_size;
    uint64_t shared_size;       /* without a kernel's local arguments */
    struct memory_use host_use; /* through pointers that it finds in memory */

    uint32_t group_size[3]; /* zero if the launch chooses, and so is the next */
    uint32_t subgroup_size;
    bool has_floats;
    bool has_fast_math;
    bool has_finite_math;
    bool is_reducible; /* each loop has one entry */
    bool may_spin;     /* it may wait in a loop for another invocation */
    bool has_fences;
    bool uses_groups; /* it shows how invocations are divided into work-groups */
    bool uses_subgroups;

    struct data_types types;
    struct arena arena;
};

/* GLSL or fast math: sums may be regrouped, functions approximated, and a zero has no sign. */
static inline bool bytecode_has_loose_math(const struct bytecode *bytecode)
{
    return !bytecode->module->is_kernel || bytecode->has_fast_math;
}

/* Zero is the default for each. */
struct bytecode_options {
    const char *entry_point;         /* "main" */
    const Pb__GlProgram *reflection; /* for the blocks whose layout is the driver's choice */
    bool fast_math;                  /* -cl-unsafe-math-optimizations, -cl-no-signed-zeros */
    bool finite_math;                /* -cl-finite-math-only */
    uint32_t max_operations;         /* MAX_OPERATIONS */
    bool shows_values;               /* by OP_SHOW; variables and lines keep their numbers */
};

/* The module must outlive it. On failure returns NULL and sets *error, which the caller frees, to a
 * clause such as "it has inline assembly". */
struct bytecode *bytecode_create(const struct module *module,
                                 const struct bytecode_options *options, char **error);
void bytecode_destroy(struct bytecode *bytecode); /* accepts NULL */
