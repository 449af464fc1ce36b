/* What each instruction does to the targets of its operands. */
#include <spirv/unified1/OpenCL.std.h>

#include "shader/uses/flow.h"

/* Besides those of enum resource_use. */
enum { EFFECT_NONE = 0, EFFECT_MIXES = 1 << 6, EFFECT_LOSES = 1 << 7 };

static enum atomic_operation atomic_operation_of(SpvOp op)
{
    switch (op) {
    case SpvOpAtomicIIncrement ... SpvOpAtomicISub:
        return ATOMIC_ADD;
    case SpvOpAtomicSMin ... SpvOpAtomicUMin:
        return ATOMIC_MIN;
    case SpvOpAtomicSMax ... SpvOpAtomicUMax:
        return ATOMIC_MAX;
    case SpvOpAtomicAnd:
        return ATOMIC_AND;
    case SpvOpAtomicOr:
        return ATOMIC_OR;
    case SpvOpAtomicXor:
        return ATOMIC_XOR;
    default:
        return ATOMIC_OTHER;
    }
}

/* A value that is only put in a variable that nothing reads is not needed. */
static void count_readers(struct flow *flow, const instruction_list *live)
{
    ARRAY_FOREACH (item, live) {
        struct operand_range range = value_operands(flow->module, *item);
        if ((*item)->op == SpvOpLoad)
            flow_id(flow, flow_operand(flow, *item, 0)->variable)->readers++;
        for (uint32_t i = range.first; (*item)->op != SpvOpStore && i < range.end; i++)
            flow_operand(flow, *item, i)->readers++;
    }
    ARRAY_FOREACH (item, live) {
        uint32_t variable = flow_operand(flow, *item, 0)->variable;
        if ((*item)->op == SpvOpStore && (!variable || flow_id(flow, variable)->readers))
            flow_operand(flow, *item, 1)->readers++;
    }
}

static uint32_t uncast(const struct module *module, uint32_t pointer)
{
    const struct instruction *cast = module_definition(module, pointer);
    return cast->op == SpvOpBitcast ? instruction_operand(cast, 0) : pointer;
}

/* Clang assigns to some components of a vector by loading it, changing it and storing it. The
 * source has no such load. */
static void discount_load(struct flow *flow, const struct instruction *store)
{
    const struct module *module = flow->module;
    const struct instruction *change = module_definition(module, instruction_operand(store, 1));
    if (change->op != SpvOpCompositeInsert && change->op != SpvOpVectorInsertDynamic &&
        change->op != SpvOpVectorShuffle)
        return;
    const struct instruction *load =
        module_definition(module, instruction_operand(change, change->op == SpvOpCompositeInsert));
    /* `p->xy = p->yx` has a shuffle too, but of one vector. */
    bool is_swizzle = change->op == SpvOpVectorShuffle &&
                      module_definition(module, instruction_operand(change, 1))->op == SpvOpUndef;
    struct id_state *loaded = flow_id(flow, load->result);
    if (load->op == SpvOpLoad && loaded->readers == 1 && !is_swizzle &&
        uncast(module, instruction_operand(load, 0)) ==
            uncast(module, instruction_operand(store, 0)))
        loaded->readers = 0;
}

/* A kernel's load whose value nothing needs. */
static bool is_dropped(const struct flow *flow, const struct instruction *load)
{
    return flow->module->is_kernel && !flow_id(flow, load->result)->readers &&
           !(instruction_operand(load, 1) & SpvMemoryAccessVolatileMask);
}

static unsigned extended_effect(const struct module *module, const struct instruction *at,
                                uint32_t index)
{
    if (module_type_of(module, instruction_operand(at, index))->op != SpvOpTypePointer)
        return EFFECT_LOSES;
    if (strcmp(module_instruction_set(module, at), "OpenCL.std") != 0)
        return USE_WRITE; /* the output of modf or frexp */
    switch (instruction_operand(at, 1)) {
    case OpenCLstd_Vloadn:
    case OpenCLstd_Vload_half:
    case OpenCLstd_Vload_halfn:
    case OpenCLstd_Vloada_halfn:
        return USE_READ;
    case OpenCLstd_Printf:
    case OpenCLstd_Prefetch:
        return EFFECT_NONE;
    default:
        return USE_WRITE; /* vstore, or the second result of a function such as sincos */
    }
}

static unsigned effect_on(const struct flow *flow, const struct instruction *at, uint32_t index)
{
    const struct id_state *result = flow_id(flow, at->result);
    switch (at->op) {
    case SpvOpLoad:
        if (flow_loads_handle(flow, at) || is_dropped(flow, at))
            return EFFECT_NONE;
        /* A pointer in an allocation may lead back into it, as a list's does. */
        return module_definition(flow->module, at->type)->op == SpvOpTypePointer ? EFFECT_LOSES
                                                                                 : USE_READ;
    case SpvOpStore:
        return index == 0                            ? USE_WRITE
               : flow_operand(flow, at, 0)->variable ? EFFECT_NONE
                                                     : EFFECT_LOSES;
    case SpvOpCopyMemory ... SpvOpCopyMemorySized:
        return index == 0 ? USE_WRITE : index == 1 ? USE_READ : EFFECT_NONE;
    case SpvOpGroupAsyncCopy:
        return index == 1 ? USE_WRITE : index == 2 ? USE_READ : EFFECT_NONE;
    case SpvOpImageSampleImplicitLod ... SpvOpImageRead:
    case SpvOpImageSparseSampleImplicitLod ... SpvOpImageSparseDrefGather:
    case SpvOpImageSparseRead:
    case SpvOpAtomicLoad:
    case SpvOpSubgroupBlockReadINTEL:
    case SpvOpSubgroupImageBlockReadINTEL:
        return index == 0 ? USE_READ : EFFECT_NONE;
    case SpvOpImageWrite:
    case SpvOpAtomicStore:
    case SpvOpAtomicFlagClear:
    case SpvOpSubgroupBlockWriteINTEL:
    case SpvOpSubgroupImageBlockWriteINTEL:
        return index == 0 ? USE_WRITE : EFFECT_LOSES;
    case SpvOpAtomicExchange ... SpvOpAtomicXor:
    case SpvOpAtomicFlagTestAndSet:
    case SpvOpAtomicFMinEXT ... SpvOpAtomicFMaxEXT:
    case SpvOpAtomicFAddEXT:
        return index ? EFFECT_LOSES : USE_ATOMIC | (result->readers ? USE_ATOMIC_RESULT : 0);
    case SpvOpExtInst:
        return extended_effect(flow->module, at, index);
    /* As a number, a pointer may become an offset from another. */
    case SpvOpSNegate ... SpvOpSMod:
    case SpvOpShiftRightLogical ... SpvOpNot:
    case SpvOpPtrDiff:
        return EFFECT_MIXES;
    /* The flow follows these. */
    case SpvOpAccessChain ... SpvOpPtrAccessChain:
    case SpvOpInBoundsPtrAccessChain:
    case SpvOpImageTexelPointer:
    case SpvOpSampledImage:
    case SpvOpImage:
    case SpvOpPhi:
    case SpvOpFunctionCall:
    case SpvOpReturnValue:
    /* These touch no contents. */
    case SpvOpArrayLength ... SpvOpGenericPtrMemSemantics:
    case SpvOpImageQueryFormat ... SpvOpImageQuerySamples:
    case SpvOpSwitch:
        return EFFECT_NONE;
    default:
        return is_computation(at->op) ? EFFECT_NONE : EFFECT_LOSES;
    }
}

static void add_effect(const struct flow *flow, const struct instruction *at, uint32_t index,
                       bool always_runs, struct summary *summary)
{
    const struct id_state *operand = flow_operand(flow, at, index);
    uint64_t targets = operand->value.targets;
    if (operand->elements) {
        struct abstract_value element =
            at->op == SpvOpAccessChain ? flow_operand(flow, at, 1)->value : unknown_value();
        summary->unpicked |= element.is_known ? 0 : targets;
        summary->switches |= element.switches;
    }
    unsigned effect = effect_on(flow, at, index);
    if (effect == EFFECT_LOSES)
        summary->lost |= targets;
    if (effect == EFFECT_MIXES || (effect && operand->value.is_mixed))
        summary->mixed |= targets;
    for (; targets; targets &= targets - 1) {
        summary->uses[__builtin_ctzll(targets)] |= effect & USE_ANY;
        if (always_runs && !operand->value.is_mixed)
            summary->always[__builtin_ctzll(targets)] |= effect & USE_ANY;
        if (effect & USE_ATOMIC)
            summary->atomics[__builtin_ctzll(targets)] |= atomic_operation_of(at->op);
    }
}

static void add_choice(const struct flow *flow, const struct instruction *at,
                       struct summary *summary)
{
    if (at->op == SpvOpSelect && !flow_id(flow, at->result)->value.targets)
        return;
    SpvOp condition = module_definition(flow->module, instruction_operand(at, 0))->op;
    summary->is_specialised |=
        condition >= SpvOpSpecConstantTrue && condition <= SpvOpSpecConstantOp;
    summary->switches |= flow_operand(flow, at, 0)->value.switches;
}

/* Where a walk over a function's live instructions is. A shader's control flow is structured. */
struct position {
    uint32_t merge;     /* the block at which the branch or loop that it is in ends, or 0 */
    bool may_have_left; /* the function, by a return inside such a construct */
};

/* Returns whether the instruction runs whenever its function does. */
static bool advance(const struct flow *flow, const struct instruction *at,
                    struct position *position, struct summary *summary)
{
    if (at->op == SpvOpLabel && at->result == position->merge)
        position->merge = 0;
    bool always_runs = !position->merge && !position->may_have_left && !summary->may_discard;
    bool chooses = at->op == SpvOpSelectionMerge && !flow_operand(flow, at + 1, 0)->value.is_known;
    if (!position->merge && (chooses || at->op == SpvOpLoopMerge))
        position->merge = instruction_operand(at, 0);
    position->may_have_left |= at->op == SpvOpReturn || at->op == SpvOpReturnValue;
    summary->may_discard |= at->op == SpvOpKill || at->op == SpvOpTerminateInvocation ||
                            at->op == SpvOpDemoteToHelperInvocationEXT;
    return always_runs && !flow->module->is_kernel;
}

void summarise(struct flow *flow, const instruction_list *live, struct summary *summary)
{
    count_readers(flow, live);
    ARRAY_FOREACH (item, live) {
        if ((*item)->op == SpvOpStore && flow->module->is_kernel)
            discount_load(flow, *item);
    }
    struct position position = {0};
    ARRAY_FOREACH (item, live) {
        const struct instruction *at = *item;
        bool always_runs = advance(flow, at, &position, summary);
        const struct summary *callee = flow_id(flow, at->result)->callee;
        if (at->op == SpvOpFunctionCall && callee)
            summary_add(summary, callee, always_runs);
        if (at->op == SpvOpBranchConditional || at->op == SpvOpSwitch || at->op == SpvOpSelect)
            add_choice(flow, at, summary);
        summary->is_inexact = summary->is_inexact || is_inexact(flow, at);
        struct operand_range range = value_operands(flow->module, at);
        for (uint32_t i = range.first; i < range.end; i++) {
            if (flow_operand(flow, at, i)->value.targets)
                add_effect(flow, at, i, always_runs, summary);
        }
    }
}

void summary_add(struct summary *summary, const struct summary *part, bool always_runs)
{
    for (size_t i = 0; i < MAX_TARGETS; i++) {
        summary->uses[i] |= part->uses[i];
        summary->always[i] |= always_runs ? part->always[i] : 0;
        summary->atomics[i] |= part->atomics[i];
    }
    summary->mixed |= part->mixed;
    summary->lost |= part->lost;
    summary->unpicked |= part->unpicked;
    summary->switches |= part->switches;
    summary->is_inexact |= part->is_inexact;
    summary->may_discard |= part->may_discard;
    summary->is_specialised |= part->is_specialised;
}

void summary_describe(const struct summary *summary, unsigned target, Pb__Resource *resource)
{
    facts_assume_uses(resource);
    resource->always = 0;
    if (summary->lost >> target & 1)
        return;
    /* Where a pointer is one of several, it is taken at its word: `const` means that the writes
     * are another's. */
    bool is_mixed = summary->mixed >> target & 1;
    resource->uses = summary->uses[target] & (is_mixed ? resource->uses : USE_ANY);
    resource->always = summary->always[target];
    resource->atomics = resource->uses & USE_ATOMIC ? summary->atomics[target] : 0;
    resource->certain = !(is_mixed || summary->is_specialised) || !resource->uses;
}
