/* Propagates constants and pointers through a module, to find which code can run and what that
 * code touches. A function is followed once for each set of arguments. Only for this directory. */
#pragma once

#include "shader/facts.h"
#include "shader/module/module.h"

/* A target is a resource, an element of one, or a kernel's argument. Each has a bit, so a module
 * with more is followed several times. */
enum { MAX_TARGETS = 64 };

/* What is known of a value. Zero is one that nothing has computed yet. */
struct abstract_value {
    uint64_t bits;     /* of a scalar that `is_known` */
    uint64_t targets;  /* that it points into, or is the handle or address of */
    uint64_t switches; /* a bit for each input that could make it known */
    bool is_set;
    bool is_known;
    bool is_mixed; /* it is one of several pointers */
};

/* The switch that stands for every member of every uniform block. */
#define BLOCK_SWITCH (UINT64_C(1) << 63)

/* What a function and its callees do. */
struct summary {
    uint8_t uses[MAX_TARGETS];
    uint8_t always[MAX_TARGETS]; /* of a shader: the uses that no branch can avoid */
    uint8_t atomics[MAX_TARGETS];
    uint64_t mixed;    /* targets whose `uses` may be another's */
    uint64_t lost;     /* targets that went where they cannot be followed */
    uint64_t unpicked; /* arrays with a use that does not show which element it is of */
    uint64_t switches; /* on which a branch or the choice of an element depends */
    bool is_inexact;
    bool may_discard;
    bool is_specialised; /* which code runs depends on constants that the program sets */
    struct abstract_value returned;
};

/* The state of an id. No function runs twice at once, so each id needs only one. */
struct id_state {
    struct abstract_value value;    /* of a block: the successor that it takes */
    struct abstract_value contents; /* of a variable */
    const struct summary *callee;   /* of a call */
    uint32_t variable; /* the one that it points at, if only loads and stores get its address */
    uint32_t readers;  /* instructions that can run and need its value */
    uint32_t elements; /* of an array whose targets are its own and then one for each element */
    bool is_reached;   /* a block that can run, or a function that is being followed */
    bool is_exposed;   /* a variable that more than loads and stores may change */
};

struct flow {
    const struct module *module;
    struct id_state *ids;
    struct abstract_value block_member; /* supposed for each integer in a uniform block */
    bool has_relaxed_math;
    struct map summaries; /* by function and arguments */
    struct map spent;     /* by function: instructions followed for the current entry point */
    struct arena arena;
    uint64_t steps;
    unsigned depth;
};

typedef ARRAY(const struct instruction *) instruction_list;

static inline struct abstract_value unknown_value(void)
{
    return (struct abstract_value){.is_set = true};
}

static inline struct abstract_value known_value(uint64_t bits)
{
    return (struct abstract_value){bits, .is_set = true, .is_known = true};
}

/* Id 0 is never valid, so it stands for every invalid id. */
static inline struct id_state *flow_id(const struct flow *flow, uint32_t id)
{
    return &flow->ids[id < flow->module->id_bound ? id : 0];
}

static inline struct id_state *flow_operand(const struct flow *flow, const struct instruction *at,
                                            size_t index)
{
    return flow_id(flow, instruction_operand(at, index));
}

/* flow.c */

/* The caller then sets the values and contents of the variables outside functions. */
struct flow flow_create(const struct module *module);
void flow_release(struct flow *flow);

/* Never NULL. It lasts as long as the flow. Code that takes too long loses every target. */
const struct summary *flow_follow(struct flow *flow, uint32_t function,
                                  const struct abstract_value *arguments, size_t count);

/* Whether the instruction loads the handle of a shader's image or sampler, and not contents. */
bool flow_loads_handle(const struct flow *flow, const struct instruction *load);

/* Literals look like ids. The operands that are values lie from `first` up to `end`. */
struct operand_range {
    uint32_t first, end;
};
struct operand_range value_operands(const struct module *module, const struct instruction *at);

/* folding.c */

/* 1 for a boolean, 64 for a pointer, and 0 for what is no scalar. */
unsigned type_width(const struct module *module, uint32_t type);

/* Whether the instruction computes its result from its operands alone, and so passes on their
 * targets. */
bool is_computation(SpvOp op);
struct abstract_value fold(const struct flow *flow, const struct instruction *computation);

/* effects.c */

/* Adds what a function's instructions that can run do, once their values are final. */
void summarise(struct flow *flow, const instruction_list *live, struct summary *summary);
void summary_add(struct summary *summary, const struct summary *part, bool always_runs);

/* Sets the uses of a resource that has its kind and qualifiers. */
void summary_describe(const struct summary *summary, unsigned target, Pb__Resource *resource);

/* exactness.c */

/* Whether drivers may round the instruction's result differently. */
bool is_inexact(const struct flow *flow, const struct instruction *at);

/* shaders.c and kernels.c; as module_facts() */

Pb__SourceFacts *shader_describe(const struct module *module, const Pb__Source *source);
Pb__SourceFacts *kernels_describe(const struct module *module, const Pb__Source *source);
