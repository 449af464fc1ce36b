/* Functions, blocks and branches. */
#include "shader/bytecode/lower/lowering.h"

/* A call that is being inlined. */
struct frame {
    uint32_t number;
    uint32_t label; /* of the block at hand, or 0 between blocks */
    uint32_t return_block;
    struct value result;
    /* llvm-spirv may put a block before those that define its operands. So one is passed over until
     * a branch names it, and those that are named too late come last. */
    const struct instruction *passed;
    uint32_t late_label; /* the first of a list, or 0 */
};

static uint32_t add_block(struct lowering *lowering)
{
    lowering_spend(lowering, 1);
    ARRAY_PUSH(&lowering->bytecode->blocks, (struct block){.targets = {lowering->end_block}});
    return lowering->bytecode->blocks.count - 1;
}

static void begin_block(struct lowering *lowering, uint32_t index)
{
    lowering->block = index;
    lowering->bytecode->blocks.items[index].first = lowering->bytecode->operations.count;
    lowering->bytecode->blocks.items[index].end = lowering->bytecode->operations.count;
}

static void end_block(struct lowering *lowering, struct block ending)
{
    struct block *block = &lowering->bytecode->blocks.items[lowering->block];
    ending.first = block->first;
    ending.end = lowering->bytecode->operations.count;
    ending.line = lowering->line;
    *block = ending;
}

static void jump(struct lowering *lowering, uint32_t target)
{
    end_block(lowering, (struct block){.targets = {target}});
}

static void branch(struct lowering *lowering, uint32_t condition, uint32_t yes, uint32_t no)
{
    uint64_t known;
    if (registers_known(lowering->registers, condition, &known))
        jump(lowering, known ? yes : no);
    else
        end_block(lowering, (struct block){
                                .exit = EXIT_BRANCH, .condition = condition, .targets = {yes, no}});
}

void emit_barrier(struct lowering *lowering)
{
    uint32_t next = add_block(lowering);
    show_control(lowering, ENTRY_BARRIER, 0);
    end_block(lowering, (struct block){.exit = EXIT_BARRIER, .targets = {next}});
    begin_block(lowering, next);
}

static void set_line(struct lowering *lowering, const struct instruction *instruction)
{
    uint32_t file = instruction_operand(instruction, 0);
    uint32_t number = instruction_operand(instruction, 1);
    uint64_t key = (uint64_t)file << 32 | number;
    uint32_t index = (uintptr_t)map_get(&lowering->lines, key);
    if (!index && number) {
        const char *name = instruction_string(module_definition(lowering->module, file), 0);
        index = lowering->bytecode->lines.count;
        ARRAY_PUSH(&lowering->bytecode->lines, (struct code_line){name, number});
        map_put(&lowering->lines, key, (void *)(uintptr_t)index);
    }
    lowering->line = index ? index : lowering->line;
}

static const struct instruction *end_of_code(const struct lowering *lowering)
{
    return lowering->module->instructions.items + lowering->module->instructions.count;
}

static uint32_t block_of(struct lowering *lowering, struct frame *frame, uint32_t label)
{
    const struct instruction *definition = module_definition(lowering->module, label);
    if (definition->op != SpvOpLabel)
        lowering_fail_invalid(lowering);
    struct value *value = &lowering->values[label];
    if (value->call == frame->number)
        return value->block;
    *value = (struct value){.call = frame->number, .block = add_block(lowering)};
    if (definition < frame->passed) {
        value->next_late_label = frame->late_label;
        frame->late_label = label;
    }
    return value->block;
}

static struct value fresh_registers(struct lowering *lowering, uint64_t count)
{
    lowering_spend(lowering, count);
    struct value value = value_create(lowering, count);
    for (uint32_t i = 0; i < value.count; i++)
        value.registers[i] = registers_add(lowering->registers);
    return value;
}

static void move_value(struct lowering *lowering, struct value to, struct value from)
{
    for (uint32_t i = 0; i < to.count; i++)
        emit_move(lowering, to.registers[i], value_scalar(lowering, from, i));
}

/* An OpPhi has twice the registers: its result, then what its predecessors hand over. So all the
 * OpPhi of a block take their values at once. Returns the second half. */
static struct value phi_input(struct lowering *lowering, const struct frame *frame,
                              const struct instruction *phi)
{
    struct value *value = &lowering->values[phi->result];
    if (value->call != frame->number) {
        *value = fresh_registers(lowering, 2 * lowering_type(lowering, phi->type)->scalars);
        value->count /= 2;
        value->call = frame->number;
    }
    return (struct value){value->registers + value->count, .count = value->count};
}

static uint32_t edge_to(struct lowering *lowering, struct frame *frame, uint32_t label)
{
    uint32_t block = block_of(lowering, frame, label);
    for (const struct instruction *phi = module_definition(lowering->module, label) + 1;
         phi < end_of_code(lowering); phi++) {
        if (phi->op != SpvOpPhi && phi->op != SpvOpLine && phi->op != SpvOpNoLine &&
            phi->op != SpvOpExtInst)
            break;
        lowering_spend(lowering, 1 + phi->count / 16);
        for (uint32_t i = 0; phi->op == SpvOpPhi && i + 1 < phi->count; i += 2) {
            if (phi->operands[i + 1] == frame->label)
                move_value(lowering, phi_input(lowering, frame, phi),
                           value_of(lowering, phi->operands[i]));
        }
    }
    return block;
}

static void lower_switch(struct lowering *lowering, struct frame *frame)
{
    const struct instruction *instruction = lowering->instruction;
    uint32_t selector = operand_scalar(lowering, 0, 0);
    unsigned size = operand_size(lowering, 0);
    unsigned words = size > sizeof(uint32_t) ? 2 : 1;
    for (uint32_t i = 2; i + words < instruction->count; i += words + 1) {
        uint64_t literal = instruction->operands[i] | (uint64_t)instruction->operands[i + 1] << 32;
        uint32_t target = edge_to(lowering, frame, instruction->operands[i + words]);
        uint32_t next = add_block(lowering);
        lowering->size = size;
        branch(lowering, emit(lowering, OP_EQUAL, selector, integer_constant(lowering, literal)),
               target, next);
        begin_block(lowering, next);
    }
    jump(lowering, edge_to(lowering, frame, instruction_operand(instruction, 1)));
}

/* False for an instruction that ends no block. */
static bool lower_terminator(struct lowering *lowering, struct frame *frame)
{
    const struct instruction *instruction = lowering->instruction;
    switch (instruction->op) {
    case SpvOpBranch:
        jump(lowering, edge_to(lowering, frame, instruction_operand(instruction, 0)));
        return true;
    case SpvOpBranchConditional: {
        uint32_t yes = edge_to(lowering, frame, instruction_operand(instruction, 1));
        uint32_t no = edge_to(lowering, frame, instruction_operand(instruction, 2));
        show_control(lowering, ENTRY_CONDITION, operand_scalar(lowering, 0, 0));
        branch(lowering, operand_scalar(lowering, 0, 0), yes, no);
        return true;
    }
    case SpvOpSwitch:
        lower_switch(lowering, frame);
        return true;
    case SpvOpReturnValue:
        move_value(lowering, frame->result, operand_value(lowering, 0));
        jump(lowering, frame->return_block);
        return true;
    case SpvOpReturn:
        show_control(lowering, ENTRY_RETURN, 0);
        jump(lowering, frame->return_block);
        return true;
    case SpvOpUnreachable:
        jump(lowering, lowering->end_block);
        return true;
    default:
        return false;
    }
}

// NOLINTBEGIN(misc-no-recursion): at most MAX_CALL_DEPTH deep
static struct value inline_function(struct lowering *lowering, const struct instruction *function);

static void lower_call(struct lowering *lowering)
{
    const struct instruction *call = lowering->instruction;
    const struct instruction *function =
        module_definition(lowering->module, instruction_operand(call, 0));
    if (function->op != SpvOpFunction)
        lowering_fail_invalid(lowering);
    uint32_t stack_top = lowering->stack_top;
    uint32_t line = lowering->line;
    size_t operand = 1;
    for (const struct instruction *parameter = function + 1;
         parameter < end_of_code(lowering) && parameter->op == SpvOpFunctionParameter;
         parameter++) {
        struct value argument = operand_value(lowering, operand++);
        if (module_decoration(lowering->module, parameter->result, NO_MEMBER,
                              SpvDecorationFuncParamAttr, NULL))
            argument = copy_by_value(lowering, parameter, argument);
        lowering->values[parameter->result] = argument;
    }
    struct value result = inline_function(lowering, function);
    lowering->instruction = call;
    lowering->stack_top = stack_top;
    lowering->line = line;
    result_set(lowering, result);
}

static void lower_in_block(struct lowering *lowering, struct frame *frame)
{
    const struct instruction *instruction = lowering->instruction;
    switch (instruction->op) {
    case SpvOpPhi: {
        struct value input = phi_input(lowering, frame, instruction);
        move_value(lowering, lowering->values[instruction->result], input);
        break;
    }
    case SpvOpFunctionCall:
        lower_call(lowering);
        break;
    case SpvOpVariable:
        lowering->values[instruction->result] = lower_variable(lowering, instruction);
        break;
    case SpvOpAsmCallINTEL:
        lowering_fail(lowering, "it has inline assembly");
    case SpvOpLoopMerge:
    case SpvOpSelectionMerge:
    case SpvOpLifetimeStart:
    case SpvOpLifetimeStop:
    case SpvOpUndef:
    case SpvOpNop:
    case SpvOpNoLine:
        break;
    default:
        if (lower_terminator(lowering, frame))
            frame->label = 0;
        else
            lower_instruction(lowering, instruction);
    }
}

/* Returns the instruction after its last. */
static const struct instruction *lower_block(struct lowering *lowering, struct frame *frame,
                                             const struct instruction *label)
{
    const struct instruction *next = label + 1;
    begin_block(lowering, block_of(lowering, frame, label->result));
    for (frame->label = label->result; frame->label; next++) {
        if (next == end_of_code(lowering) || next->op == SpvOpLabel || next->op == SpvOpFunctionEnd)
            lowering_fail_invalid(lowering);
        lowering->instruction = next;
        lowering_spend(lowering, next->op != SpvOpLine);
        if (next->op == SpvOpLine)
            set_line(lowering, next);
        else
            lower_in_block(lowering, frame);
    }
    return next;
}

/* Its parameters must have their values. */
static struct value inline_function(struct lowering *lowering, const struct instruction *function)
{
    if (++lowering->call_depth > MAX_CALL_DEPTH)
        lowering_fail(lowering, "it is recursive, or its calls nest over %d deep", MAX_CALL_DEPTH);
    struct frame frame = {
        ++lowering->call_count, .return_block = add_block(lowering),
        fresh_registers(lowering, lowering_type(lowering, function->type)->scalars)};
    bool has_body = false;
    for (frame.passed = function + 1;
         frame.passed < end_of_code(lowering) && frame.passed->op != SpvOpFunctionEnd;) {
        const struct instruction *next = frame.passed++;
        bool is_label = next->op == SpvOpLabel;
        lowering_spend(lowering, next->op != SpvOpLine);
        if (is_label && !has_body) {
            frame.passed = next;
            jump(lowering, block_of(lowering, &frame, next->result));
        }
        has_body |= is_label;
        if (next->op == SpvOpLine)
            set_line(lowering, next);
        else if (is_label && lowering->values[next->result].call == frame.number)
            frame.passed = lower_block(lowering, &frame, next);
    }
    if (!has_body)
        lowering_fail(lowering, "it calls %s, which is not supported",
                      module_name(lowering->module, function->result, NO_MEMBER));
    while (frame.late_label) {
        uint32_t label = frame.late_label;
        frame.late_label = lowering->values[label].next_late_label;
        lower_block(lowering, &frame, module_definition(lowering->module, label));
    }
    begin_block(lowering, frame.return_block);
    lowering->call_depth--;
    return frame.result;
}
// NOLINTEND(misc-no-recursion)

/* The constant gl_WorkGroupSize overrules the execution mode, since it may be specialised. */
static void read_constant_group_size(struct lowering *lowering)
{
    const struct module *module = lowering->module;
    ARRAY_FOREACH (constant, &module->instructions) {
        uint32_t builtin = 0;
        uint64_t size;
        if (constant->op == SpvOpSpecConstantComposite || constant->op == SpvOpConstantComposite)
            module_decoration(module, constant->result, NO_MEMBER, SpvDecorationBuiltIn, &builtin);
        for (size_t i = 0; builtin == SpvBuiltInWorkgroupSize && i < 3; i++) {
            if (!module_constant(module, instruction_operand(constant, i), &size))
                lowering_fail(lowering, "the size of its work-groups is an expression");
            lowering->bytecode->group_size[i] = size;
        }
    }
}

static void read_execution_modes(struct lowering *lowering, uint32_t function)
{
    const struct module *module = lowering->module;
    const struct instruction *size =
        module_execution_mode(module, function, SpvExecutionModeLocalSize);
    const struct instruction *subgroup =
        module_execution_mode(module, function, SpvExecutionModeSubgroupSize);
    for (size_t i = 0; size && i < LENGTH_OF(lowering->bytecode->group_size); i++)
        lowering->bytecode->group_size[i] = instruction_operand(size, 2 + i);
    read_constant_group_size(lowering);
    if (subgroup)
        lowering->bytecode->subgroup_size = instruction_operand(subgroup, 2);
}

static void lower_entry_point(struct lowering *lowering)
{
    struct bytecode *bytecode = lowering->bytecode;
    const char *name = lowering->options->entry_point ? lowering->options->entry_point : "main";
    const struct instruction *entry = module_entry_point(lowering->module, name);
    const struct instruction *function =
        module_definition(lowering->module, entry ? instruction_operand(entry, 1) : 0);
    if (function->op != SpvOpFunction)
        lowering_fail(lowering, "its code lacks the entry point %s", name);
    lowering->instruction = entry;
    read_execution_modes(lowering, function->result);

    begin_block(lowering, add_block(lowering));
    lowering->end_block = add_block(lowering);
    bytecode->blocks.items[lowering->end_block].exit = EXIT_END;
    lower_early_variables(lowering);
    for (const struct instruction *parameter = function + 1;
         parameter < end_of_code(lowering) && parameter->op == SpvOpFunctionParameter;
         parameter++) {
        lowering->instruction = parameter;
        lowering->values[parameter->result] =
            lower_kernel_argument(lowering, parameter, (int32_t)(parameter - function - 1));
    }
    inline_function(lowering, function);
    jump(lowering, lowering->end_block);
}

char *lower_module(struct bytecode *bytecode, struct registers *registers,
                   const struct bytecode_options *options)
{
    struct lowering *lowering = memory_zeroed(sizeof *lowering);
    *lowering =
        (struct lowering){bytecode, registers, bytecode->module, options, .size = sizeof(uint32_t)};
    lowering->values = memory_zeroed(bytecode->module->id_bound * sizeof *lowering->values);
    ARRAY_PUSH(&bytecode->lines, (struct code_line){"", 0});
    ARRAY_PUSH(&bytecode->variables,
               (struct variable){"", .space = SPACE_CONSTANT, .argument = -1});
    registers_add(registers);
    if (!setjmp(lowering->on_failure))
        lower_entry_point(lowering);
    char *error = lowering->error;
    map_free(&lowering->lines, NULL);
    ARRAY_FREE(&lowering->opaque_members);
    arena_release(&lowering->arena);
    free(lowering->values);
    free(lowering);
    return error;
}
