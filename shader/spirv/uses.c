#include "shader/spirv/uses.h"

#include "shader/spirv/code.h"

enum {
    HEADER_WORDS = 5,
    BOUND_WORD = 3,
    MAX_IDS = 1 << 22,
    MAX_ARRAY_DEPTH = 16,
    MAX_ELEMENTS = 32
};

static size_t string_length(instruction at, uint32_t index)
{
    return index < length(at)
               ? strnlen((const char *)(at + index), sizeof *at * (length(at) - index))
               : 0;
}

static void decorate(struct id *id, SpvDecoration decoration, uint32_t value, bool member)
{
    if (decoration == SpvDecorationCoherent || decoration == SpvDecorationVolatile) {
        id->qualifiers |= QUALIFIER_COHERENT;
    } else if (decoration == SpvDecorationNonWritable) {
        id->readonly_members += member;
        id->qualifiers |= member ? 0 : QUALIFIER_READONLY;
    } else if (decoration == SpvDecorationNonReadable) {
        id->writeonly_members += member;
        id->qualifiers |= member ? 0 : QUALIFIER_WRITEONLY;
    } else if (decoration == SpvDecorationBufferBlock) {
        id->buffer_block = true;
    } else if (decoration == SpvDecorationBinding) {
        id->binding = (int32_t)value;
        id->has_binding = true;
    }
}

static void declare(struct module *module, instruction at, const char *entry_point)
{
    struct id *first = id_at(module, at, 1);
    switch (opcode(at)) {
    case SpvOpEntryPoint:
        if (!*entry_point || (string_length(at, 3) == strlen(entry_point) &&
                              memcmp(at + 3, entry_point, strlen(entry_point)) == 0))
            id_at(module, at, 2)->reached = true;
        break;
    case SpvOpCapability:
        module->has_wide_integers |= word(at, 1) == SpvCapabilityInt64;
        break;
    case SpvOpName:
        first->name_length = string_length(at, 2);
        first->name = first->name_length ? (const char *)(at + 2) : NULL;
        break;
    case SpvOpDecorate:
        decorate(first, word(at, 2), word(at, 3), false);
        break;
    case SpvOpMemberDecorate:
        decorate(first, word(at, 3), word(at, 4), true);
        break;
    case SpvOpTypeVoid ... SpvOpTypeFunction:
        first->definition = at;
        break;
    case SpvOpVariable:
        if (word(at, FIRST) != SpvStorageClassFunction)
            ARRAY_PUSH(&module->variables, at);
        id_at(module, at, RESULT)->definition = at;
        break;
    case SpvOpConstantTrue ... SpvOpSpecConstantOp:
    case SpvOpLoad:
    case SpvOpBitcast:
    case SpvOpIAdd ... SpvOpSMod:
    case SpvOpLogicalEqual ... SpvOpSLessThanEqual:
    case SpvOpBitwiseXor ... SpvOpBitwiseAnd:
    case SpvOpPhi:
    case SpvOpFunction:
        id_at(module, at, RESULT)->definition = at;
        break;
    case SpvOpStore:
        first->stores++;
        first->store = at;
        break;
    case SpvOpAccessChain:
        id_at(module, at, RESULT)->definition = at;
        id_at(module, at, FIRST)->stores += 2;
        break;
    case SpvOpFunctionCall:
    case SpvOpExtInst:
    case SpvOpCopyMemory:
        for (uint32_t i = 1; i < length(at); i++)
            id_at(module, at, i)->stores += 2;
        break;
    default:
        break;
    }
}

/* Literals look like ids, so the instructions that have them are listed. */
static bool is_value_operand(instruction at, uint32_t index)
{
    switch (opcode(at)) {
    case SpvOpLine:
    case SpvOpFunction:
    case SpvOpVariable:
    case SpvOpSelectionMerge:
    case SpvOpLoopMerge:
    case SpvOpStore: /* see find_used_values() */
        return false;
    case SpvOpBranchConditional:
    case SpvOpSwitch:
    case SpvOpReturnValue:
        return index == 1;
    case SpvOpAtomicStore:
    case SpvOpCopyMemory:
    case SpvOpImageWrite:
        return true;
    case SpvOpLoad:
    case SpvOpCompositeExtract:
    case SpvOpArrayLength:
        return index == FIRST;
    case SpvOpCompositeInsert:
    case SpvOpVectorShuffle:
        return index == FIRST || index == FIRST + 1;
    case SpvOpExtInst:
        return index > FIRST + 1;
    default:
        return index >= FIRST;
    }
}

/* A value that is only put in a local variable that nothing reads is not used. */
static void find_used_values(struct module *module)
{
    ARRAY_FOREACH (item, &module->code) {
        for (uint32_t i = 1; i < length(*item); i++)
            id_at(module, *item, i)->used |= is_value_operand(*item, i);
    }
    ARRAY_FOREACH (item, &module->code) {
        const struct id *target = id_at(module, *item, 1);
        bool local = opcode(target->definition) == SpvOpVariable &&
                     word(target->definition, FIRST) == SpvStorageClassFunction;
        if (opcode(*item) == SpvOpStore && (target->used || !local))
            id_at(module, *item, 2)->used = true;
    }
}

/* Follows the uses of one variable through the code. */
struct use_walk {
    struct module *module;
    uint32_t number;
    uint32_t variable;
    Pb__Resource *resource;
    const uint32_t *element; /* the only element of an array to follow; NULL for all */
    bool opaque;             /* loading it gives a handle, not contents */
    bool escapes;
    bool any_element; /* some use does not show which element it accesses */
};

static bool is_derived(const struct use_walk *walk, instruction at, uint32_t index)
{
    return id_at(walk->module, at, index)->derived_from == walk->number;
}

static void derive(struct use_walk *walk, instruction at, uint32_t index)
{
    struct id *id = id_at(walk->module, at, index);
    if (id == walk->module->ids || id->derived_from == walk->number)
        return;
    id->derived_from = walk->number;
    walk->module->changed = true;
}

static enum atomic_operation atomic_operation_of(SpvOp op)
{
    switch (op) {
    case SpvOpAtomicIIncrement ... SpvOpAtomicISub:
        return ATOMIC_ADD;
    case SpvOpAtomicSMin:
    case SpvOpAtomicUMin:
        return ATOMIC_MIN;
    case SpvOpAtomicSMax:
    case SpvOpAtomicUMax:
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

static void follow_call(struct use_walk *walk, instruction call, uint32_t index)
{
    instruction at = id_at(walk->module, call, FIRST)->definition;
    for (uint32_t argument = FIRST; at && argument < index && opcode(at) != SpvOpFunctionEnd;) {
        at += length(at);
        argument += opcode(at) == SpvOpFunctionParameter;
    }
    if (opcode(at) == SpvOpFunctionParameter)
        derive(walk, at, RESULT);
    else
        walk->escapes = true;
}

static bool picks_other_element(struct use_walk *walk, instruction at, uint32_t index)
{
    if (!walk->element || word(at, index) != walk->variable)
        return false;
    struct scalar picked = {0};
    if (opcode(at) == SpvOpAccessChain)
        picked = spirv_evaluate(walk->module, at, FIRST + 1);
    walk->any_element |= !picked.known;
    return picked.known && picked.value != *walk->element;
}

/* Operand `index` is the variable or comes from it. */
static void follow_operand(struct use_walk *walk, instruction at, uint32_t index)
{
    Pb__Resource *resource = walk->resource;
    switch (opcode(at)) {
    case SpvOpAccessChain ... SpvOpPtrAccessChain:
    case SpvOpImageTexelPointer:
    case SpvOpCopyObject:
    case SpvOpSampledImage:
    case SpvOpImage:
        derive(walk, at, RESULT);
        break;
    case SpvOpLoad:
        if (walk->opaque)
            derive(walk, at, RESULT);
        else
            resource->uses |= USE_READ;
        break;
    case SpvOpImageSampleImplicitLod ... SpvOpImageRead:
    case SpvOpImageSparseSampleImplicitLod ... SpvOpImageSparseDrefGather:
    case SpvOpImageSparseRead:
    case SpvOpAtomicLoad:
        resource->uses |= USE_READ;
        break;
    case SpvOpImageWrite:
    case SpvOpAtomicStore:
    case SpvOpExtInst: /* the output of modf or frexp */
        resource->uses |= USE_WRITE;
        break;
    case SpvOpCopyMemory:
        resource->uses |= index == 1 ? USE_WRITE : USE_READ;
        break;
    case SpvOpAtomicExchange ... SpvOpAtomicXor:
    case SpvOpAtomicFMinEXT:
    case SpvOpAtomicFMaxEXT:
    case SpvOpAtomicFAddEXT:
        resource->uses |= USE_ATOMIC;
        resource->uses |= id_at(walk->module, at, RESULT)->used ? USE_ATOMIC_RESULT : 0;
        resource->atomics |= atomic_operation_of(opcode(at));
        break;
    case SpvOpFunctionCall:
        follow_call(walk, at, index);
        break;
    case SpvOpArrayLength:
    case SpvOpImageQueryFormat ... SpvOpImageQuerySamples:
        break;
    default:
        walk->escapes = true;
    }
}

static void follow_instruction(struct use_walk *walk, instruction at)
{
    if (opcode(at) == SpvOpStore) {
        walk->resource->uses |= is_derived(walk, at, 1) ? USE_WRITE : 0;
        walk->escapes |= is_derived(walk, at, 2);
    }
    /* The operands after an image's coordinates include a literal mask. */
    bool is_image = opcode(at) >= SpvOpImageSampleImplicitLod && opcode(at) <= SpvOpImageWrite;
    for (uint32_t i = 1; i < length(at) && (i <= FIRST || !is_image); i++) {
        if (is_derived(walk, at, i) && is_value_operand(at, i) && !picks_other_element(walk, at, i))
            follow_operand(walk, at, i);
    }
}

/* Returns whether the result holds for that `element` alone, if one is given. */
static bool follow(struct module *module, instruction variable, Pb__Resource *resource,
                   const uint32_t *element)
{
    struct use_walk walk = {module,
                            ++module->walk_count,
                            word(variable, RESULT),
                            resource,
                            element,
                            .opaque = word(variable, FIRST) == SpvStorageClassUniformConstant};
    derive(&walk, variable, RESULT);
    do {
        module->changed = false;
        ARRAY_FOREACH (item, &module->code)
            follow_instruction(&walk, *item);
    } while (module->changed);
    if (walk.escapes)
        facts_assume_uses(resource);
    else
        resource->certain = !module->specialised || !resource->uses;
    return !walk.any_element;
}

/* One element of an array may be a shader's input, and another its output. */
static void add_elements(struct module *module, instruction variable, Pb__Resource *resource)
{
    instruction array = id_at(module, id_at(module, variable, TYPE)->definition, 3)->definition;
    if (opcode(array) != SpvOpTypeArray ||
        opcode(id_at(module, array, 2)->definition) == SpvOpTypeArray)
        return;
    struct scalar count = spirv_evaluate(module, array, 3);
    for (uint32_t i = 0; count.known && count.value <= MAX_ELEMENTS && i < count.value; i++) {
        Pb__Resource element = *resource;
        element.uses = element.atomics = 0;
        if (!follow(module, variable, &element, &i))
            return;
        facts_add_element(resource, &element);
    }
}

static const struct id *element_type(const struct module *module, instruction variable)
{
    const struct id *type = id_at(module, id_at(module, variable, TYPE)->definition, 3);
    for (int depth = 0; depth < MAX_ARRAY_DEPTH; depth++) {
        SpvOp kind = opcode(type->definition);
        if (kind == SpvOpTypeArray || kind == SpvOpTypeRuntimeArray)
            type = id_at(module, type->definition, 2);
    }
    return type;
}

static enum resource_kind kind_of(SpvStorageClass storage, const struct id *type)
{
    if (storage == SpvStorageClassStorageBuffer)
        return RESOURCE_STORAGE_BLOCK;
    if (storage == SpvStorageClassUniform)
        return type->buffer_block ? RESOURCE_STORAGE_BLOCK : RESOURCE_UNIFORM_BLOCK;
    if (storage == SpvStorageClassAtomicCounter)
        return RESOURCE_ATOMIC_COUNTER;
    if (storage == SpvStorageClassUniformConstant && opcode(type->definition) == SpvOpTypeImage)
        return RESOURCE_IMAGE;
    if (storage == SpvStorageClassUniformConstant &&
        opcode(type->definition) == SpvOpTypeSampledImage)
        return RESOURCE_SAMPLER;
    return RESOURCE_VALUE;
}

static void add_variable(Pb__SourceFacts *facts, struct module *module, instruction variable)
{
    enum { FORMAT_WORD = 8, FIRST_MEMBER_WORD = 2 };
    const struct id *self = id_at(module, variable, RESULT);
    const struct id *type = element_type(module, variable);
    enum resource_kind kind = kind_of(word(variable, FIRST), type);
    if (kind == RESOURCE_VALUE || self == module->ids)
        return;
    bool is_block = opcode(type->definition) == SpvOpTypeStruct;
    const struct id *named = is_block ? type : self;
    Pb__Resource *resource = facts_add_resource(facts, named->name, named->name_length);
    resource->kind = kind;
    resource->binding = self->has_binding ? self->binding : -1;
    resource->qualifiers = self->qualifiers | type->qualifiers;
    if (is_block && type->readonly_members == length(type->definition) - FIRST_MEMBER_WORD)
        resource->qualifiers |= QUALIFIER_READONLY;
    if (is_block && type->writeonly_members == length(type->definition) - FIRST_MEMBER_WORD)
        resource->qualifiers |= QUALIFIER_WRITEONLY;
    if (kind == RESOURCE_IMAGE)
        resource->image_format = facts_image_format_numbered(word(type->definition, FORMAT_WORD));
    follow(module, variable, resource, NULL);
    add_elements(module, variable, resource);
}

/* GLSL lets a driver choose how even a sum rounds, and fuse it with a product. */
static bool is_inexact(const struct module *module, instruction at)
{
    instruction type = id_at(module, at, TYPE)->definition;
    for (int depth = 0; depth < 2 && opcode(type) >= SpvOpTypeVector; depth++)
        type = id_at(module, type, 2)->definition;
    switch (opcode(at)) {
    case SpvOpImageSampleImplicitLod ... SpvOpImageSampleProjDrefExplicitLod:
    case SpvOpConvertSToF ... SpvOpFConvert:
    case SpvOpIAdd ... SpvOpDot:
    case SpvOpDPdx ... SpvOpFwidthCoarse:
    case SpvOpAtomicFAddEXT:
    case SpvOpExtInst:
        return opcode(type) == SpvOpTypeFloat;
    default:
        return false;
    }
}

static Pb__SourceFacts *read_module(const uint32_t *words, size_t count, const Pb__Source *source,
                                    struct scalar block_value, bool *consulted_block)
{
    if (count < HEADER_WORDS || words[0] != SpvMagicNumber || words[BOUND_WORD] > MAX_IDS)
        return NULL;
    struct module module = {.bound = words[BOUND_WORD],
                            .settings = source->settings,
                            .setting_count = source->n_settings,
                            .block_value = block_value};
    module.ids = memory_zeroed((module.bound + 1) * sizeof *module.ids);
    size_t at = HEADER_WORDS;
    for (; at < count && length(words + at) && length(words + at) <= count - at;
         at += length(words + at)) {
        declare(&module, words + at, source->options);
        ARRAY_PUSH(&module.code, words + at);
    }
    /* The last instruction also ends each search for a function's parameters. */
    bool whole = at == count && module.code.count &&
                 opcode(module.code.items[module.code.count - 1]) == SpvOpFunctionEnd;
    spirv_find_live_code(&module);
    Pb__SourceFacts *facts = whole && module.code.count ? facts_create() : NULL;
    if (facts) {
        facts->compiled = true;
        facts->exact = true;
        ARRAY_FOREACH (item, &module.code)
            facts->exact &= !is_inexact(&module, *item);
        find_used_values(&module);
        ARRAY_FOREACH (variable, &module.variables)
            add_variable(facts, &module, *variable);
        ARRAY_FOREACH (variable, &module.variables) {
            const struct id *uniform = id_at(&module, *variable, RESULT);
            if (uniform->consulted && uniform->name)
                facts_add_switch(facts, uniform->name, uniform->name_length);
        }
    }
    *consulted_block = module.consulted_block;
    ARRAY_FREE(&module.code);
    ARRAY_FREE(&module.variables);
    free(module.ids);
    return facts;
}

static void mark_uncertain_if_avoided(Pb__Resource *resource, const Pb__Resource *supposed)
{
    const uint32_t writes = USE_WRITE | USE_ATOMIC;
    uint32_t decisive = resource->uses & writes ? writes : USE_READ;
    if (!resource->uses || supposed->uses & decisive)
        return;
    resource->certain = false;
    for (size_t i = 0; i < resource->n_elements; i++)
        resource->elements[i]->certain = !resource->elements[i]->uses;
}

/* The contents of a uniform block are unknown, so a use that a flag there can turn off is
 * uncertain. */
Pb__SourceFacts *spirv_facts(const uint32_t *words, size_t count, const Pb__Source *source)
{
    bool has_flags = false;
    Pb__SourceFacts *facts = read_module(words, count, source, (struct scalar){0}, &has_flags);
    for (uint32_t flag = 0; facts && has_flags && flag <= 1; flag++) {
        Pb__SourceFacts *supposed =
            read_module(words, count, source, (struct scalar){true, flag}, &has_flags);
        for (size_t i = 0; supposed && i < facts->n_resources; i++)
            mark_uncertain_if_avoided(facts->resources[i], supposed->resources[i]);
        facts_destroy(supposed);
    }
    return facts;
}
