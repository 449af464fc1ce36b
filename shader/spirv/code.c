#include "shader/spirv/code.h"

enum { MAX_EXPRESSION_DEPTH = 8 };

static const struct scalar unknown;

static struct scalar known(uint32_t value)
{
    return (struct scalar){true, value};
}

static struct scalar combine(SpvOp op, uint32_t a, uint32_t b)
{
    switch (op) {
    case SpvOpLogicalEqual:
    case SpvOpIEqual:
        return known(a == b);
    case SpvOpLogicalNotEqual:
    case SpvOpINotEqual:
        return known(a != b);
    case SpvOpIAdd:
        return known(a + b);
    case SpvOpISub:
        return known(a - b);
    case SpvOpBitwiseAnd:
        return known(a & b);
    case SpvOpBitwiseXor:
        return known(a ^ b);
    default:
        break;
    }
    /* Below this, signed and unsigned operations agree. */
    if (a > INT32_MAX || b > INT32_MAX)
        return unknown;
    switch (op) {
    case SpvOpUGreaterThan ... SpvOpSGreaterThan:
        return known(a > b);
    case SpvOpUGreaterThanEqual ... SpvOpSGreaterThanEqual:
        return known(a >= b);
    case SpvOpULessThan ... SpvOpSLessThan:
        return known(a < b);
    case SpvOpULessThanEqual ... SpvOpSLessThanEqual:
        return known(a <= b);
    case SpvOpUMod ... SpvOpSMod:
        return b ? known(a % b) : unknown;
    default:
        return unknown;
    }
}

static const Pb__Setting *find_setting(const struct module *module, const struct id *uniform)
{
    for (size_t i = 0; uniform->name && i < module->setting_count; i++) {
        const char *name = module->settings[i]->name;
        if (strlen(name) == uniform->name_length && !memcmp(name, uniform->name, strlen(name)))
            return module->settings[i];
    }
    return NULL;
}

static bool is_uniform_block(const struct module *module, instruction variable)
{
    const struct id *type = id_at(module, id_at(module, variable, TYPE)->definition, 3);
    return opcode(variable) == SpvOpVariable && word(variable, FIRST) == SpvStorageClassUniform &&
           opcode(type->definition) == SpvOpTypeStruct && !type->buffer_block;
}

// NOLINTBEGIN(misc-no-recursion): the depth is bounded

static struct scalar evaluate(struct module *module, instruction user, uint32_t index, int depth);

static struct scalar evaluate_variable(struct module *module, struct id *id, int depth)
{
    enum { STORED = 2, INITIALISER = FIRST + 1 };
    instruction variable = id->definition;
    if (opcode(variable) == SpvOpAccessChain &&
        is_uniform_block(module, id_at(module, variable, FIRST)->definition)) {
        module->consulted_block = true;
        return module->block_value;
    }
    if (opcode(variable) != SpvOpVariable)
        return unknown;
    bool is_initialised = length(variable) > INITIALISER;
    if (word(variable, FIRST) == SpvStorageClassFunction && id->stores == 1 && !is_initialised)
        return evaluate(module, id->store, STORED, depth);
    if (word(variable, FIRST) != SpvStorageClassUniformConstant)
        return unknown;
    id->consulted = true;
    const Pb__Setting *setting = find_setting(module, id);
    if (!setting)
        return unknown;
    return setting->is_initial && is_initialised ? evaluate(module, variable, INITIALISER, depth)
                                                 : known(setting->value);
}

/* One operand is enough if it has the `decisive` value. */
static struct scalar evaluate_junction(struct module *module, instruction at, bool decisive,
                                       int depth)
{
    struct scalar a = evaluate(module, at, FIRST, depth);
    struct scalar b = evaluate(module, at, FIRST + 1, depth);
    if ((a.known && a.value == decisive) || (b.known && b.value == decisive))
        return known(decisive);
    return a.known && b.known ? known(!decisive) : unknown;
}

/* glslang makes phi instructions only for && and ||, with two inputs. */
static struct scalar evaluate_phi(struct module *module, instruction at, int depth)
{
    if (length(at) != FIRST + 4 || !id_at(module, at, FIRST + 1)->reached)
        return unknown;
    struct scalar first = evaluate(module, at, FIRST, depth);
    if (!first.known || !id_at(module, at, FIRST + 3)->reached)
        return first;
    struct scalar second = evaluate(module, at, FIRST + 2, depth);
    return first.value == second.value ? second : unknown;
}

static struct scalar evaluate(struct module *module, instruction user, uint32_t index, int depth)
{
    instruction at = depth++ < MAX_EXPRESSION_DEPTH ? id_at(module, user, index)->definition : NULL;
    switch (opcode(at)) {
    case SpvOpConstantTrue ... SpvOpConstantFalse:
        return known(opcode(at) == SpvOpConstantTrue);
    case SpvOpConstant:
        return length(at) == FIRST + 1 ? known(word(at, FIRST)) : unknown;
    case SpvOpLoad:
        return evaluate_variable(module, id_at(module, at, FIRST), depth);
    case SpvOpBitcast:
        return evaluate(module, at, FIRST, depth);
    case SpvOpLogicalOr ... SpvOpLogicalAnd:
        return evaluate_junction(module, at, opcode(at) == SpvOpLogicalOr, depth);
    case SpvOpPhi:
        return evaluate_phi(module, at, depth);
    case SpvOpLogicalNot: {
        struct scalar a = evaluate(module, at, FIRST, depth);
        return (struct scalar){a.known, !a.value};
    }
    case SpvOpIAdd ... SpvOpSMod:
    case SpvOpLogicalEqual ... SpvOpLogicalNotEqual:
    case SpvOpIEqual ... SpvOpSLessThanEqual:
    case SpvOpBitwiseXor ... SpvOpBitwiseAnd: {
        struct scalar a = evaluate(module, at, FIRST, depth);
        struct scalar b = evaluate(module, at, FIRST + 1, depth);
        return a.known && b.known ? combine(opcode(at), a.value, b.value) : unknown;
    }
    default:
        return unknown;
    }
}

// NOLINTEND(misc-no-recursion)

struct scalar spirv_evaluate(struct module *module, instruction at, uint32_t index)
{
    return evaluate(module, at, index, 0);
}

static void reach(struct module *module, struct id *id)
{
    module->changed |= !id->reached;
    id->reached = true;
}

/* glslang keeps the code under `if (DEBUG)`, which no driver runs. */
static void reach_branches(struct module *module, instruction at)
{
    SpvOp kind = opcode(id_at(module, at, 1)->definition);
    module->specialised |= kind >= SpvOpSpecConstantTrue && kind <= SpvOpSpecConstantOp;
    struct scalar condition = spirv_evaluate(module, at, 1);
    if (!condition.known || condition.value)
        reach(module, id_at(module, at, 2));
    if (!condition.known || !condition.value)
        reach(module, id_at(module, at, 3));
}

/* Literals lie between a switch's labels. Where their width is in doubt, take every word. */
static void reach_cases(struct module *module, instruction at)
{
    enum { DEFAULT = 2 };
    struct scalar selector = module->has_wide_integers ? unknown : spirv_evaluate(module, at, 1);
    uint32_t chosen = DEFAULT;
    for (uint32_t i = DEFAULT; i < length(at); i += module->has_wide_integers ? 1 : 2) {
        if (!selector.known)
            reach(module, id_at(module, at, i));
        else if (i > DEFAULT && word(at, i - 1) == selector.value)
            chosen = i;
    }
    reach(module, id_at(module, at, chosen));
}

static void reach_successors(struct module *module, instruction at)
{
    if (opcode(at) == SpvOpBranch)
        reach(module, id_at(module, at, 1));
    else if (opcode(at) == SpvOpBranchConditional)
        reach_branches(module, at);
    else if (opcode(at) == SpvOpSwitch)
        reach_cases(module, at);
    else if (opcode(at) == SpvOpFunctionCall)
        reach(module, id_at(module, at, FIRST));
}

/* Returns the number of live instructions, and with `compact` puts them first. */
static size_t sweep(struct module *module, bool compact)
{
    size_t count = 0;
    bool live = false;
    bool in_first_block = false;
    ARRAY_FOREACH (item, &module->code) {
        if (opcode(*item) == SpvOpFunction) {
            live = id_at(module, *item, RESULT)->reached;
            in_first_block = true;
        } else if (opcode(*item) == SpvOpLabel) {
            struct id *label = id_at(module, *item, 1);
            live = label->reached |= in_first_block && live;
            in_first_block = false;
        }
        if (!live)
            continue;
        reach_successors(module, *item);
        if (compact)
            module->code.items[count] = *item;
        count++;
    }
    return count;
}

void spirv_find_live_code(struct module *module)
{
    do {
        module->changed = false;
        sweep(module, false);
    } while (module->changed);
    module->code.count = sweep(module, true);
}
