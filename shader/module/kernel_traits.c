#include "shader/module/kernel_traits.h"

/* What is known of one id. */
struct mark {
    bool holds_pointer;  /* a type that is or contains a pointer which may be global */
    bool finds_pointers; /* a function, or one of those that it calls */
    bool may_be_written; /* what a parameter points at */
    uint32_t parameter;  /* of a pointer: the parameter that it was derived from, or 0 */
    uint32_t last_call;  /* of a function: its latest entry in `calls`, counted from 1 */
};

struct function_call {
    uint32_t caller;
    uint32_t previous; /* to the same function, as in `last_call` */
};

struct scan {
    const struct module *module;
    struct mark *marks;
    ARRAY(struct function_call) calls;
    ARRAY(uint32_t) finders; /* the functions whose callers are still to be marked */
};

/* Ids beyond the bound share the entry of 0, which is no id. */
static struct mark *mark_of(const struct scan *scan, uint32_t id)
{
    return &scan->marks[id < scan->module->id_bound ? id : 0];
}

static bool may_be_global(SpvStorageClass space)
{
    return space != SpvStorageClassFunction && space != SpvStorageClassWorkgroup &&
           space != SpvStorageClassInput;
}

static void scan_declaration(struct scan *scan, const struct instruction *instruction)
{
    struct mark *subject = mark_of(scan, instruction_operand(instruction, 0));
    struct mark *result = mark_of(scan, instruction->result);
    switch (instruction->op) {
    case SpvOpTypeForwardPointer:
        subject->holds_pointer = true;
        break;
    case SpvOpTypePointer:
        result->holds_pointer = may_be_global(instruction_operand(instruction, 0));
        break;
    case SpvOpTypeArray:
    case SpvOpTypeVector:
        result->holds_pointer = subject->holds_pointer;
        break;
    case SpvOpTypeStruct:
        for (size_t i = 0; i < instruction->count; i++)
            result->holds_pointer |= mark_of(scan, instruction->operands[i])->holds_pointer;
        break;
    default:
        break;
    }
}

static bool is_by_value(const struct scan *scan, uint32_t parameter)
{
    return module_decoration(scan->module, parameter, NO_MEMBER, SpvDecorationFuncParamAttr, NULL);
}

static bool points_into_argument(const struct scan *scan, uint32_t pointer)
{
    return is_by_value(scan, mark_of(scan, pointer)->parameter);
}

/* Whether the result points into the same object as the first operand. */
static bool moves_pointer(const struct module *module, const struct instruction *instruction)
{
    switch (instruction->op) {
    case SpvOpBitcast:
        return module_type_of(module, instruction_operand(instruction, 0))->op == SpvOpTypePointer;
    case SpvOpAccessChain:
    case SpvOpInBoundsAccessChain:
    case SpvOpPtrAccessChain:
    case SpvOpInBoundsPtrAccessChain:
    case SpvOpPtrCastToGeneric:
    case SpvOpGenericCastToPtr:
    case SpvOpGenericCastToPtrExplicit:
    case SpvOpCopyObject:
        return true;
    default:
        return false;
    }
}

static bool loads_argument(const struct scan *scan, const struct instruction *instruction)
{
    return instruction->op == SpvOpLoad &&
           points_into_argument(scan, instruction_operand(instruction, 0));
}

/* NULL past the last. */
static const struct instruction *parameter_of(const struct module *module,
                                              const struct instruction *function, size_t index)
{
    if (function->op != SpvOpFunction ||
        index + 1 >= module->instructions.count - (size_t)(function - module->instructions.items))
        return NULL;
    return function[index + 1].op == SpvOpFunctionParameter ? &function[index + 1] : NULL;
}

/* The callee takes what it gets by value for an argument of the kernel. */
static bool passes_other_structure(const struct scan *scan, const struct instruction *call)
{
    const struct instruction *callee =
        module_definition(scan->module, instruction_operand(call, 0));
    for (size_t i = 1; i < call->count; i++) {
        const struct instruction *parameter = parameter_of(scan->module, callee, i - 1);
        if (!parameter || (is_by_value(scan, parameter->result) &&
                           !points_into_argument(scan, call->operands[i])))
            return true;
    }
    return false;
}

/* Whether the instruction may bring in a pointer from elsewhere than the arguments. Any that is not
 * known to be harmless counts, so a newer extension cannot hide an access. */
static bool finds_pointer(const struct scan *scan, const struct instruction *instruction)
{
    uint32_t first = instruction_operand(instruction, 0);
    switch (instruction->op) {
    case SpvOpFunctionCall:
        return passes_other_structure(scan, instruction);
    case SpvOpFunctionPointerCallINTEL:
        return true;
    case SpvOpStore:
    case SpvOpCopyMemory:
    case SpvOpCopyMemorySized:
        return points_into_argument(scan, first);
    case SpvOpConvertUToPtr:
        return !loads_argument(scan, module_definition(scan->module, first));
    case SpvOpFunction:
    case SpvOpFunctionParameter:
    case SpvOpCompositeExtract:
    case SpvOpCompositeInsert:
    case SpvOpSelect:
    case SpvOpPhi:
    case SpvOpUndef:
        return false;
    default:
        return instruction->type && mark_of(scan, instruction->type)->holds_pointer &&
               !moves_pointer(scan->module, instruction) && !loads_argument(scan, instruction);
    }
}

static void mark_finder(struct scan *scan, uint32_t function)
{
    struct mark *mark = mark_of(scan, function);
    if (!mark->finds_pointers)
        ARRAY_PUSH(&scan->finders, function);
    mark->finds_pointers = true;
}

static void scan_code(struct scan *scan, uint32_t function, const struct instruction *instruction)
{
    struct mark *first = mark_of(scan, instruction_operand(instruction, 0));
    if (instruction->op == SpvOpFunctionCall) {
        ARRAY_PUSH(&scan->calls, (struct function_call){function, first->last_call});
        first->last_call = (uint32_t)scan->calls.count;
    } else if (instruction->op == SpvOpFunctionParameter) {
        mark_of(scan, instruction->result)->parameter = instruction->result;
    } else if (moves_pointer(scan->module, instruction)) {
        mark_of(scan, instruction->result)->parameter = first->parameter;
    }
    if (finds_pointer(scan, instruction))
        mark_finder(scan, function);
}

static void scan_module(struct scan *scan)
{
    uint32_t function = 0;
    bool has_body = false;
    ARRAY_FOREACH (instruction, &scan->module->instructions) {
        if (instruction->op == SpvOpFunction) {
            function = instruction->result;
            has_body = false;
        }
        has_body |= instruction->op == SpvOpLabel;
        if (!function)
            scan_declaration(scan, instruction);
        else if (instruction->op == SpvOpFunctionEnd && !has_body)
            mark_finder(scan, function);
        else
            scan_code(scan, function, instruction);
    }
}

static void mark_callers(struct scan *scan)
{
    while (scan->finders.count) {
        uint32_t function = scan->finders.items[--scan->finders.count];
        for (uint32_t call = mark_of(scan, function)->last_call; call;
             call = scan->calls.items[call - 1].previous)
            mark_finder(scan, scan->calls.items[call - 1].caller);
    }
}

/* Any use of a pointer that is not known to read may write. A literal that equals its id counts
 * too. Compilers put a callee before its callers, so its parameters have their marks. */
static bool may_write_operand(const struct scan *scan, const struct instruction *function,
                              const struct instruction *instruction, size_t index)
{
    const struct module *module = scan->module;
    switch (instruction->op) {
    case SpvOpLoad:
    case SpvOpLine:
        return false;
    case SpvOpCopyMemory:
    case SpvOpCopyMemorySized:
        return index == 0;
    case SpvOpExtInst:
        return !instruction_set_is_debug(module_instruction_set(module, instruction));
    case SpvOpFunctionCall: {
        const struct instruction *callee = module_definition(module, instruction->operands[0]);
        const struct instruction *parameter =
            index ? parameter_of(module, callee, index - 1) : NULL;
        return !parameter || callee >= function || mark_of(scan, callee->result)->finds_pointers ||
               mark_of(scan, parameter->result)->may_be_written;
    }
    default:
        return !moves_pointer(module, instruction);
    }
}

static void mark_written(const struct scan *scan)
{
    const struct instruction *function = NULL;
    ARRAY_FOREACH (instruction, &scan->module->instructions) {
        function = instruction->op == SpvOpFunction ? instruction : function;
        for (size_t i = 0; function && i < instruction->count; i++) {
            uint32_t parameter = mark_of(scan, instruction->operands[i])->parameter;
            if (parameter && may_write_operand(scan, function, instruction, i))
                mark_of(scan, parameter)->may_be_written = true;
        }
    }
}

static uint64_t read_only_parameters(const struct scan *scan, const struct instruction *function)
{
    uint64_t found = 0;
    const struct instruction *parameter;
    for (size_t i = 0; i < 64 && (parameter = parameter_of(scan->module, function, i)); i++)
        found |= (uint64_t)!mark_of(scan, parameter->result)->may_be_written << i;
    return found;
}

kernel_traits_array module_kernel_traits(const struct module *module)
{
    struct scan scan = {module,
                        .marks = memory_zeroed((module->id_bound + 1) * sizeof *scan.marks)};
    scan_module(&scan);
    mark_callers(&scan);
    mark_written(&scan);
    kernel_traits_array kernels = {0};
    ARRAY_FOREACH (entry, &module->instructions) {
        const struct instruction *function =
            module_definition(module, instruction_operand(entry, 1));
        if (entry->op == SpvOpEntryPoint && function->op == SpvOpFunction)
            ARRAY_PUSH(&kernels,
                       (struct kernel_traits){instruction_string(entry, 2),
                                              !mark_of(&scan, function->result)->finds_pointers,
                                              read_only_parameters(&scan, function)});
    }
    free(scan.marks);
    ARRAY_FREE(&scan.calls);
    ARRAY_FREE(&scan.finders);
    return kernels;
}
