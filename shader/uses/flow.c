/* Values only ever become less known, so repeated sweeps over a function come to an end. A variable
 * has one value for a whole call: the merger of all that can be stored in it. */
#include "shader/uses/flow.h"

#include <spirv/unified1/OpenCL.std.h>
#include <sys/param.h>

#include "base/hash.h"
#include "proto/word.h"

enum {
    MAX_CALL_DEPTH = 64,
    MAX_STEPS = 1 << 26,
    /* After this many of its instructions, a function's constant arguments count as unknown. */
    MAX_SPECIALISED_INSTRUCTIONS = 1 << 15,
};

/* One call of a function. */
struct frame {
    struct flow *flow;
    const struct instruction *first, *end;
    uint32_t block;
    instruction_list live;
    struct abstract_value returned;
    bool has_changed;
};

static struct operand_range extended_operands(const struct module *module,
                                              const struct instruction *at)
{
    enum { FIRST_ARGUMENT = 2 };
    const char *set = module_instruction_set(module, at);
    if (instruction_set_is_debug(set))
        return (struct operand_range){0};
    uint32_t number = instruction_operand(at, 1);
    bool ends_in_literal =
        module->is_kernel &&
        (number == OpenCLstd_Vloadn || number == OpenCLstd_Vload_halfn ||
         number == OpenCLstd_Vloada_halfn || number == OpenCLstd_Vstore_half_r ||
         number == OpenCLstd_Vstore_halfn_r || number == OpenCLstd_Vstorea_halfn_r);
    return (struct operand_range){FIRST_ARGUMENT, at->count - ends_in_literal};
}

struct operand_range value_operands(const struct module *module, const struct instruction *at)
{
    switch (at->op) {
    case SpvOpLine:
    case SpvOpFunction:
    case SpvOpVariable:
    case SpvOpSelectionMerge:
    case SpvOpLoopMerge:
    case SpvOpLifetimeStart ... SpvOpLifetimeStop:
        return (struct operand_range){0};
    case SpvOpBranchConditional:
    case SpvOpSwitch:
    case SpvOpLoad:
    case SpvOpCompositeExtract:
    case SpvOpArrayLength:
    case SpvOpGenericCastToPtrExplicit:
        return (struct operand_range){0, 1};
    case SpvOpStore:
    case SpvOpCopyMemory:
    case SpvOpCompositeInsert:
    case SpvOpVectorShuffle:
    case SpvOpImageSampleImplicitLod ... SpvOpImageRead:
    case SpvOpImageSparseSampleImplicitLod ... SpvOpImageSparseDrefGather:
    case SpvOpImageSparseRead:
        return (struct operand_range){0, 2};
    case SpvOpCopyMemorySized:
    case SpvOpImageWrite:
        return (struct operand_range){0, 3};
    case SpvOpGroupIAdd ... SpvOpGroupSMax:
    case SpvOpGroupNonUniformIAdd ... SpvOpGroupNonUniformLogicalXor:
        return (struct operand_range){2, at->count};
    case SpvOpExtInst:
        return extended_operands(module, at);
    default:
        return (struct operand_range){0, at->count};
    }
}

/* Unoptimised code keeps each argument and local in a variable. With opaque pointers, llvm-spirv
 * casts the addresses of those that hold pointers. */
static void find_variables(struct flow *flow)
{
    bool is_code = false;
    ARRAY_FOREACH (at, &flow->module->instructions) {
        is_code |= at->op == SpvOpFunction;
        if (at->op == SpvOpVariable && is_code) {
            flow_id(flow, at->result)->variable = at->result;
        } else if (at->op == SpvOpBitcast) {
            flow_id(flow, at->result)->variable = flow_operand(flow, at, 0)->variable;
        }
    }
    is_code = false;
    ARRAY_FOREACH (at, &flow->module->instructions) {
        is_code |= at->op == SpvOpFunction;
        struct operand_range range = value_operands(flow->module, at);
        range.first += at->op == SpvOpLoad || at->op == SpvOpStore || at->op == SpvOpBitcast;
        for (uint32_t i = range.first; is_code && i < range.end; i++)
            flow_id(flow, flow_operand(flow, at, i)->variable)->is_exposed = true;
    }
    ARRAY_FOREACH (at, &flow->module->instructions) {
        struct id_state *id = flow_id(flow, at->result);
        id->variable = flow_id(flow, id->variable)->is_exposed ? 0 : id->variable;
    }
}

struct flow flow_create(const struct module *module)
{
    struct flow flow = {module, memory_zeroed(module->id_bound * sizeof *flow.ids),
                        .block_member = {.switches = BLOCK_SWITCH, .is_set = true}};
    ARRAY_FOREACH (at, &module->instructions) {
        uint64_t bits;
        unsigned width = type_width(module, at->type);
        if (at->op < SpvOpSpecConstantTrue && width && module_constant(module, at->result, &bits))
            flow.ids[at->result].value = known_value(bits & UINT64_MAX >> (64 - width));
    }
    find_variables(&flow);
    return flow;
}

void flow_release(struct flow *flow)
{
    map_free(&flow->summaries, NULL);
    map_free(&flow->spent, NULL);
    arena_release(&flow->arena);
    free(flow->ids);
}

static struct abstract_value operand(const struct frame *frame, const struct instruction *at,
                                     size_t index)
{
    struct abstract_value value = flow_operand(frame->flow, at, index)->value;
    value.is_set = true;
    return value;
}

/* Returns whether `value` changed. */
static bool widen(struct abstract_value *value, struct abstract_value other)
{
    struct abstract_value old = *value;
    if (!old.is_set || !other.is_set) {
        *value = old.is_set ? old : other;
        return !old.is_set && other.is_set;
    }
    value->is_known &= other.is_known && other.bits == old.bits;
    value->targets |= other.targets;
    value->switches |= other.switches;
    value->is_mixed |= other.is_mixed;
    return value->is_known != old.is_known || value->targets != old.targets ||
           value->switches != old.switches || value->is_mixed != old.is_mixed;
}

/* As widen(), for a value that may be either. A null pointer is no rival to a real one. */
static bool merge(struct abstract_value *value, struct abstract_value other)
{
    other.is_mixed |=
        value->is_set && !value->is_known && !other.is_known && value->targets != other.targets;
    return widen(value, other);
}

/* A variable's bits mean something else through a cast, unless they are a pointer's. */
static struct abstract_value as_accessed(const struct flow *flow, const struct instruction *access,
                                         uint32_t type, struct abstract_value value)
{
    bool is_cast = flow_operand(flow, access, 0)->variable != instruction_operand(access, 0);
    value.is_known &= !is_cast || module_definition(flow->module, type)->op == SpvOpTypePointer;
    value.is_set = true;
    return value;
}

static SpvStorageClass storage_of(const struct module *module, uint32_t pointer)
{
    return instruction_operand(module_type_of(module, pointer), 0);
}

bool flow_loads_handle(const struct flow *flow, const struct instruction *load)
{
    return !flow->module->is_kernel &&
           storage_of(flow->module, instruction_operand(load, 0)) == SpvStorageClassUniformConstant;
}

static bool loads_block_flag(const struct module *module, const struct instruction *load)
{
    const struct instruction *chain = module_definition(module, instruction_operand(load, 0));
    uint32_t base = instruction_operand(chain, 0);
    if (chain->op != SpvOpAccessChain || storage_of(module, base) != SpvStorageClassUniform ||
        module_definition(module, load->type)->op != SpvOpTypeInt)
        return false;
    uint32_t block = instruction_operand(module_type_of(module, base), 1);
    return module_definition(module, block)->op == SpvOpTypeStruct &&
           !module_decoration(module, block, NO_MEMBER, SpvDecorationBufferBlock, NULL);
}

static struct abstract_value load(const struct frame *frame, const struct instruction *at)
{
    const struct flow *flow = frame->flow;
    const struct id_state *pointer = flow_operand(flow, at, 0);
    if (pointer->variable)
        return as_accessed(flow, at, at->type, flow_id(flow, pointer->variable)->contents);
    if (pointer->contents.is_set)
        return pointer->contents;
    if (flow_loads_handle(flow, at))
        return operand(frame, at, 0);
    return loads_block_flag(flow->module, at) ? flow->block_member : unknown_value();
}

static void store(struct frame *frame, const struct instruction *at)
{
    const struct flow *flow = frame->flow;
    uint32_t variable = flow_operand(flow, at, 0)->variable;
    if (!variable)
        return;
    uint32_t type = module_definition(flow->module, instruction_operand(at, 1))->type;
    struct abstract_value value = as_accessed(flow, at, type, operand(frame, at, 1));
    /* A block's members are supposed to be flags. A loop's counter must not make them counts. */
    value.is_known &= !flow->block_member.is_known || value.switches & BLOCK_SWITCH;
    frame->has_changed |= merge(&flow_id(flow, variable)->contents, value);
}

static struct abstract_value point_into(const struct frame *frame, const struct instruction *at)
{
    struct abstract_value base = operand(frame, at, 0);
    struct abstract_value index = operand(frame, at, 1);
    uint32_t elements = flow_operand(frame->flow, at, 0)->elements;
    uint64_t whole = base.targets & -base.targets;
    if (elements && at->op == SpvOpAccessChain && index.is_known)
        base.targets = whole | (index.bits < elements ? whole << (index.bits + 1) : 0);
    return (struct abstract_value){
        .targets = base.targets, .is_set = true, .is_mixed = base.is_mixed};
}

static struct abstract_value phi(const struct frame *frame, const struct instruction *at)
{
    struct abstract_value value = {0};
    for (size_t i = 0; i + 1 < at->count; i += 2) {
        struct abstract_value taken = flow_operand(frame->flow, at, i + 1)->value;
        if (taken.is_set && (!taken.is_known || taken.bits == frame->block))
            merge(&value, operand(frame, at, i));
    }
    return value;
}

static struct abstract_value choose(const struct frame *frame, const struct instruction *at)
{
    struct abstract_value condition = operand(frame, at, 0);
    struct abstract_value value = operand(frame, at, condition.is_known && !condition.bits ? 2 : 1);
    if (!condition.is_known)
        merge(&value, operand(frame, at, 2));
    value.switches |= condition.switches;
    return value;
}

static void take(struct frame *frame, uint32_t label)
{
    frame->has_changed |= widen(&flow_id(frame->flow, frame->block)->value, known_value(label));
    flow_id(frame->flow, label)->is_reached = true;
}

/* The front ends keep the code under `if (DEBUG)`, which no driver runs. */
static void take_branches(struct frame *frame, const struct instruction *at)
{
    struct abstract_value condition = operand(frame, at, 0);
    if (!condition.is_known || condition.bits)
        take(frame, instruction_operand(at, 1));
    if (!condition.is_known || !condition.bits)
        take(frame, instruction_operand(at, 2));
}

static void take_cases(struct frame *frame, const struct instruction *at)
{
    const struct module *module = frame->flow->module;
    struct abstract_value selector = operand(frame, at, 0);
    unsigned width = type_width(module, module_type_of(module, instruction_operand(at, 0))->result);
    size_t words = width > 32 ? 2 : 1;
    uint64_t mask = UINT64_MAX >> (64 - MAX(width, 1));
    uint32_t chosen = instruction_operand(at, 1);
    for (size_t i = 2; i + words < at->count; i += words + 1) {
        uint64_t literal = ((uint64_t)at->operands[i + 1] << 32 | at->operands[i]) & mask;
        if (!selector.is_known)
            take(frame, at->operands[i + words]);
        else if (literal == selector.bits)
            chosen = at->operands[i + words];
    }
    take(frame, chosen);
}

static uint64_t call_key(uint32_t function, const struct abstract_value *arguments, size_t count)
{
    uint64_t key = function;
    for (const struct abstract_value *value = arguments; value < arguments + count; value++) {
        uint64_t fields[] = {value->is_known ? value->bits : 0, value->targets, value->switches,
                             value->is_known * 2U + value->is_mixed};
        key = hash_bytes(fields, sizeof fields, key).low;
    }
    return key;
}

// NOLINTBEGIN(misc-no-recursion): at most MAX_CALL_DEPTH deep

static const struct summary *follow(struct flow *flow, uint32_t function,
                                    const struct abstract_value *arguments, size_t count);

static struct abstract_value call(struct frame *frame, const struct instruction *at)
{
    struct flow *flow = frame->flow;
    uint32_t function = instruction_operand(at, 0);
    ARRAY(struct abstract_value) arguments = {0};
    ARRAY_RESERVE(&arguments, at->count);
    for (size_t i = 1; i < at->count; i++)
        ARRAY_PUSH(&arguments, operand(frame, at, i));
    if (word_from_pointer(map_get(&flow->spent, function)) > MAX_SPECIALISED_INSTRUCTIONS &&
        !map_get(&flow->summaries, call_key(function, arguments.items, arguments.count))) {
        ARRAY_FOREACH (argument, &arguments)
            argument->is_known = false;
    }
    const struct summary *callee = follow(flow, function, arguments.items, arguments.count);
    ARRAY_FREE(&arguments);
    flow_id(flow, at->result)->callee = callee;
    struct abstract_value returned = callee->returned;
    returned.is_set = true;
    return returned;
}

/* Returns the result, if it has one. */
static struct abstract_value step(struct frame *frame, const struct instruction *at)
{
    switch (at->op) {
    case SpvOpVariable:
        if (at->count > 1 && flow_id(frame->flow, at->result)->variable)
            merge(&flow_id(frame->flow, at->result)->contents, operand(frame, at, 1));
        break;
    case SpvOpLoad:
        return load(frame, at);
    case SpvOpStore:
        store(frame, at);
        break;
    case SpvOpAccessChain ... SpvOpPtrAccessChain:
    case SpvOpInBoundsPtrAccessChain:
    case SpvOpImageTexelPointer:
    case SpvOpSampledImage:
    case SpvOpImage:
        return point_into(frame, at);
    case SpvOpPhi:
        return phi(frame, at);
    case SpvOpSelect:
        return choose(frame, at);
    case SpvOpFunctionCall:
        return call(frame, at);
    case SpvOpBranch:
        take(frame, instruction_operand(at, 0));
        break;
    case SpvOpBranchConditional:
        take_branches(frame, at);
        break;
    case SpvOpSwitch:
        take_cases(frame, at);
        break;
    case SpvOpReturnValue:
        merge(&frame->returned, operand(frame, at, 0));
        break;
    default:
        if (is_computation(at->op))
            return fold(frame->flow, at);
    }
    return unknown_value();
}

static void sweep(struct frame *frame)
{
    struct flow *flow = frame->flow;
    bool is_live = false;
    frame->has_changed = false;
    frame->live.count = frame->block = 0;
    frame->returned = (struct abstract_value){0};
    flow->steps += (uint64_t)(frame->end - frame->first);
    for (const struct instruction *at = frame->first; at < frame->end; at++) {
        if (at->op == SpvOpLabel) {
            is_live = !frame->block || flow_id(flow, at->result)->is_reached;
            frame->block = at->result;
            if (is_live)
                ARRAY_PUSH(&frame->live, at);
        } else if (is_live && at->op != SpvOpLine) {
            ARRAY_PUSH(&frame->live, at);
            struct abstract_value value = step(frame, at);
            if (at->result)
                frame->has_changed |= widen(&flow_id(flow, at->result)->value, value);
        }
    }
}

/* Returns false if the function has no body, or takes too long. */
static bool follow_body(struct flow *flow, const struct instruction *function,
                        const struct abstract_value *arguments, size_t count,
                        struct summary *summary)
{
    struct frame frame = {flow, function + 1, .end = function + 1};
    for (size_t i = 0; frame.end->op != SpvOpFunctionEnd && frame.end->op != SpvOpFunction;
         frame.end++) {
        struct id_state *id = flow_id(flow, frame.end->result);
        *id = (struct id_state){.variable = id->variable};
        if (frame.end->op == SpvOpFunctionParameter)
            id->value = i < count ? arguments[i++] : unknown_value();
    }
    uint64_t spent = word_from_pointer(map_get(&flow->spent, function->result));
    map_put(&flow->spent, function->result, word_to_pointer(spent + (frame.end - function)));
    do
        sweep(&frame);
    while (frame.has_changed && flow->steps < MAX_STEPS);
    bool is_final = frame.block && !frame.has_changed;
    if (is_final) {
        summary->returned = frame.returned;
        summarise(flow, &frame.live, summary);
    }
    ARRAY_FREE(&frame.live);
    return is_final;
}

static const struct summary *follow(struct flow *flow, uint32_t function,
                                    const struct abstract_value *arguments, size_t count)
{
    uint64_t key = call_key(function, arguments, count);
    struct summary *summary = map_get(&flow->summaries, key);
    if (summary)
        return summary;
    summary = arena_copy(&flow->arena, &(struct summary){0}, sizeof *summary);
    const struct instruction *definition = module_definition(flow->module, function);
    struct id_state *id = flow_id(flow, function);
    bool is_followed = definition->op == SpvOpFunction && !id->is_reached &&
                       flow->depth < MAX_CALL_DEPTH && flow->steps < MAX_STEPS;
    if (is_followed) {
        id->is_reached = true;
        flow->depth++;
        is_followed = follow_body(flow, definition, arguments, count, summary);
        flow->depth--;
        id->is_reached = false;
    }
    if (!is_followed) {
        /* A shader's resources are global, and a kernel's can only be passed. */
        summary->lost = flow->module->is_kernel ? 0 : UINT64_MAX;
        summary->is_inexact = true;
        for (size_t i = 0; i < count; i++)
            summary->lost |= arguments[i].targets;
    }
    map_put(&flow->summaries, key, summary);
    return summary;
}

// NOLINTEND(misc-no-recursion)

const struct summary *flow_follow(struct flow *flow, uint32_t function,
                                  const struct abstract_value *arguments, size_t count)
{
    map_free(&flow->spent, NULL);
    return follow(flow, function, arguments, count);
}
