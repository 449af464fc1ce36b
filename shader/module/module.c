#define SPV_ENABLE_UTILITY_CODE
#include "shader/module/module.h"

/* The header's definition is inline only. */
extern void SpvHasResultAndType(SpvOp opcode, bool *hasResult, bool *hasResultType);

enum { HEADER_WORDS = 5, HEADER_ID_BOUND = 3, ANNOTATION_NAME = 0xffffff };

static uint64_t annotation_key(uint32_t id, uint32_t member, uint32_t kind)
{
    return (uint64_t)id << 40 | (uint64_t)(member & NO_MEMBER) << 24 | (kind & ANNOTATION_NAME);
}

static bool split_instructions(struct module *module, size_t word_count)
{
    for (size_t at = HEADER_WORDS, length; at < word_count; at += length) {
        const uint32_t *words = &module->words[at];
        struct instruction instruction = {.op = words[0] & SpvOpCodeMask};
        bool has_result;
        bool has_type;
        SpvHasResultAndType(instruction.op, &has_result, &has_type);
        /* The grammar in older headers gives it a type by mistake. */
        has_type &= instruction.op != SpvOpAsmTargetINTEL;
        size_t fixed = 1 + has_type + has_result;
        length = words[0] >> SpvWordCountShift;
        if (length < fixed || length > word_count - at)
            return false;
        instruction.type = has_type ? words[1] : 0;
        instruction.result = has_result ? words[fixed - 1] : 0;
        instruction.count = length - fixed;
        instruction.operands = words + fixed;
        ARRAY_PUSH(&module->instructions, instruction);
    }
    return true;
}

static void annotate(struct module *module, struct instruction *instruction)
{
    SpvOp op = instruction->op;
    bool of_member = op == SpvOpMemberName || op == SpvOpMemberDecorate;
    uint32_t member = of_member ? instruction_operand(instruction, 1) : NO_MEMBER;
    uint32_t kind = op == SpvOpName || op == SpvOpMemberName
                        ? ANNOTATION_NAME
                        : instruction_operand(instruction, 1 + of_member);
    /* A parameter may have several of these, and only one matters. */
    if (kind == SpvDecorationFuncParamAttr &&
        instruction_operand(instruction, 2) == SpvFunctionParameterAttributeNoAlias)
        kind = SpvDecorationRestrict;
    if (kind == SpvDecorationFuncParamAttr &&
        instruction_operand(instruction, 2) != SpvFunctionParameterAttributeByVal)
        return;
    map_put(&module->annotations, annotation_key(instruction_operand(instruction, 0), member, kind),
            instruction);
}

static bool index_instructions(struct module *module)
{
    module->definitions = memory_zeroed(module->id_bound * sizeof *module->definitions);
    ARRAY_FOREACH (instruction, &module->instructions) {
        SpvOp op = instruction->op;
        if (instruction->result >= module->id_bound || module->definitions[instruction->result])
            return false;
        if (instruction->result)
            module->definitions[instruction->result] = instruction;
        if (op == SpvOpName || op == SpvOpMemberName || op == SpvOpDecorate ||
            op == SpvOpMemberDecorate)
            annotate(module, instruction);
        if (op == SpvOpMemoryModel)
            module->is_kernel = instruction_operand(instruction, 1) == SpvMemoryModelOpenCL;
    }
    return true;
}

struct module *module_create(const void *bytes, size_t size)
{
    size_t word_count = size / sizeof(uint32_t);
    if (word_count < HEADER_WORDS)
        return NULL;
    struct module *module = memory_zeroed(sizeof *module);
    module->words = memory_copy(bytes, size);
    module->id_bound = module->words[HEADER_ID_BOUND];
    if (module->words[0] == SpvMagicNumber && module->id_bound &&
        module->id_bound <= MAX_MODULE_IDS && split_instructions(module, word_count) &&
        index_instructions(module))
        return module;
    module_destroy(module);
    return NULL;
}

void module_destroy(struct module *module)
{
    if (!module)
        return;
    map_free(&module->annotations, NULL);
    ARRAY_FREE(&module->instructions);
    free(module->definitions);
    free(module->words);
    free(module);
}

const char *instruction_string(const struct instruction *instruction, size_t index)
{
    if (index >= instruction->count)
        return "";
    const char *text = (const char *)&instruction->operands[index];
    return memchr(text, '\0', (instruction->count - index) * sizeof(uint32_t)) ? text : "";
}

const struct instruction *module_definition(const struct module *module, uint32_t id)
{
    static const struct instruction none = {.op = SpvOpNop};
    return id < module->id_bound && module->definitions[id] ? module->definitions[id] : &none;
}

const struct instruction *module_type_of(const struct module *module, uint32_t id)
{
    return module_definition(module, module_definition(module, id)->type);
}

const char *module_instruction_set(const struct module *module, const struct instruction *extended)
{
    return instruction_string(module_definition(module, instruction_operand(extended, 0)), 0);
}

bool instruction_set_is_debug(const char *set)
{
    return strstr(set, "DebugInfo") || strstr(set, "NonSemantic.") ||
           strcmp(set, "SPIRV.debug") == 0;
}

const char *module_name(const struct module *module, uint32_t id, uint32_t member)
{
    const struct instruction *name =
        map_get(&module->annotations, annotation_key(id, member, ANNOTATION_NAME));
    return name ? instruction_string(name, name->op == SpvOpName ? 1 : 2) : "";
}

bool module_decoration(const struct module *module, uint32_t id, uint32_t member,
                       SpvDecoration decoration, uint32_t *value)
{
    const struct instruction *found =
        map_get(&module->annotations, annotation_key(id, member, decoration));
    if (found && value)
        *value = instruction_operand(found, found->op == SpvOpDecorate ? 2 : 3);
    return found;
}

bool module_constant(const struct module *module, uint32_t id, uint64_t *value)
{
    const struct instruction *constant = module_definition(module, id);
    switch (constant->op) {
    case SpvOpConstant:
    case SpvOpSpecConstant:
        *value =
            (uint64_t)instruction_operand(constant, 1) << 32 | instruction_operand(constant, 0);
        return true;
    case SpvOpConstantTrue:
    case SpvOpSpecConstantTrue:
        *value = 1;
        return true;
    case SpvOpConstantFalse:
    case SpvOpSpecConstantFalse:
    case SpvOpConstantNull:
        *value = 0;
        return true;
    default:
        return false;
    }
}

const struct instruction *module_entry_point(const struct module *module, const char *name)
{
    SpvExecutionModel wanted =
        module->is_kernel ? SpvExecutionModelKernel : SpvExecutionModelGLCompute;
    ARRAY_FOREACH (entry, &module->instructions) {
        if (entry->op == SpvOpFunction)
            break;
        if (entry->op == SpvOpEntryPoint && instruction_operand(entry, 0) == wanted &&
            strcmp(instruction_string(entry, 2), name) == 0)
            return entry;
    }
    return NULL;
}

const struct instruction *module_execution_mode(const struct module *module, uint32_t function,
                                                SpvExecutionMode mode)
{
    ARRAY_FOREACH (found, &module->instructions) {
        if (found->op == SpvOpFunction)
            break;
        if (found->op == SpvOpExecutionMode && instruction_operand(found, 0) == function &&
            instruction_operand(found, 1) == mode)
            return found;
    }
    return NULL;
}
