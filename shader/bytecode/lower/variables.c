/* Variables, resources and a kernel's arguments. */
#include "shader/bytecode/lower/lowering.h"

#include <inttypes.h>
#include <sys/param.h>

#include "shader/module/packing.h"

enum { MAX_RESOURCE_ARRAY = 4096, MAX_INITIALISED_SIZE = 1 << 26 };

static const struct data_type *pointee_of(struct lowering *lowering, uint32_t pointer_type)
{
    const struct instruction *pointer = module_definition(lowering->module, pointer_type);
    if (pointer->op != SpvOpTypePointer)
        lowering_fail_invalid(lowering);
    return lowering_type(lowering, instruction_operand(pointer, 1));
}

/* Clang calls a kernel's local array "kernel.array", and a parameter's copy "name.addr". */
static const char *source_name(struct lowering *lowering, uint32_t id)
{
    const char *name = module_name(lowering->module, id, NO_MEMBER);
    const char *dot = strchr(name, '.');
    if (!dot)
        return name;
    if (strcmp(dot, ".addr") == 0)
        return arena_copy(&lowering->bytecode->arena, name, dot - name);
    return dot == name || !strcmp(dot, ".tmp") ? "" : dot + 1;
}

static struct variable variable_for(struct lowering *lowering, uint32_t id,
                                    const struct data_type *type, enum space space)
{
    return (struct variable){
        source_name(lowering, id), .type = type, .id = id, .space = space, .argument = -1,
        .subscripts = ""};
}

static uint32_t add_variable(struct lowering *lowering, struct variable variable)
{
    if (lowering->bytecode->variables.count == MAX_VARIABLES)
        lowering_fail(lowering, "it has over %d variables", MAX_VARIABLES);
    if (variable.space == SPACE_PRIVATE)
        variable.reach = REACH_PRIVATE;
    else if (variable.space == SPACE_SHARED)
        variable.reach = REACH_SHARED;
    else
        variable.reach = UINT64_C(1) << lowering->resource_count++ % REACH_RESOURCE_BITS;
    ARRAY_PUSH(&lowering->bytecode->variables, variable);
    return lowering->bytecode->variables.count - 1;
}

static struct value pointer_value(struct lowering *lowering, uint32_t variable,
                                  const struct data_type *pointee)
{
    struct value pointer = value_create(lowering, 1);
    pointer.registers[0] = address_constant(lowering, pointer_to(variable));
    pointer.pointee = pointee;
    return pointer;
}

static struct value add_private(struct lowering *lowering, uint32_t id,
                                const struct data_type *type)
{
    struct variable variable = variable_for(lowering, id, type, SPACE_PRIVATE);
    variable.below = lowering->stack_top;
    lowering->stack_top = add_variable(lowering, variable);
    emit_effect(lowering, (struct operation){OP_FORGET, .number = lowering->stack_top});
    return pointer_value(lowering, lowering->stack_top, type);
}

struct value copy_by_value(struct lowering *lowering, const struct instruction *parameter,
                           struct value pointer)
{
    const struct data_type *type = pointee_of(lowering, parameter->type);
    struct value copy = add_private(lowering, parameter->result, type);
    emit_copy(lowering, (struct memory_access){copy.registers[0], .type = type},
              value_scalar(lowering, pointer, 0));
    return copy;
}

static bool is_known_builtin(SpvBuiltIn builtin)
{
    return (builtin >= SpvBuiltInNumWorkgroups && builtin <= SpvBuiltInGlobalLinearId) ||
           (builtin >= SpvBuiltInSubgroupSize && builtin <= SpvBuiltInSubgroupLocalInvocationId) ||
           (builtin >= SpvBuiltInSubgroupEqMask && builtin <= SpvBuiltInSubgroupLtMask);
}

static struct value lower_builtin(struct lowering *lowering, const struct instruction *variable)
{
    const struct data_type *type = pointee_of(lowering, variable->type);
    uint32_t builtin = 0;
    module_decoration(lowering->module, variable->result, NO_MEMBER, SpvDecorationBuiltIn,
                      &builtin);
    if (!is_known_builtin(builtin) || type->scalars > 4 || !type->scalars)
        lowering_fail(lowering, "it reads %s, which is not supported",
                      module_name(lowering->module, variable->result, NO_MEMBER));
    struct value pointer = add_private(lowering, variable->result, type);
    struct value value = value_create(lowering, type->scalars);
    for (uint32_t i = 0; i < value.count; i++)
        value.registers[i] = emit_operation(
            lowering, (struct operation){OP_BUILTIN, data_type_scalar(type, i).type->size, i,
                                         .number = builtin});
    emit_store(lowering, (struct memory_access){pointer.registers[0], .type = type}, value);
    return pointer;
}

static const uint8_t *initial_bytes(struct lowering *lowering, const struct instruction *variable,
                                    const struct data_type *type)
{
    if (type->size > MAX_INITIALISED_SIZE)
        lowering_fail(lowering, "it has a variable of over %d bytes", MAX_INITIALISED_SIZE);
    lowering_spend(lowering, type->size / 64);
    uint8_t *bytes = arena_alloc(&lowering->bytecode->arena, type->size + 1);
    if (variable->count > 1)
        write_constant(lowering, variable->operands[1], type, bytes);
    return bytes;
}

/* An OpenCL program's own, which may point at each other. */
static struct value lower_program_variable(struct lowering *lowering,
                                           const struct instruction *instruction, bool is_constant)
{
    const struct data_type *type = pointee_of(lowering, instruction->type);
    struct variable variable = variable_for(lowering, instruction->result, type,
                                            is_constant ? SPACE_CONSTANT : SPACE_BUFFER);
    variable.is_resource = variable.is_program_scope = !is_constant;
    variable.kind = RESOURCE_GLOBAL_POINTER;
    uint32_t index = add_variable(lowering, variable);
    lowering->values[instruction->result] = pointer_value(lowering, index, type);
    const uint8_t *initial = initial_bytes(lowering, instruction, type);
    lowering->bytecode->variables.items[index].initial = initial;
    return lowering->values[instruction->result];
}

static bool is_opaque(const struct data_type *type)
{
    return type->op == SpvOpTypeImage || type->op == SpvOpTypeSampledImage;
}

static const char *subscripts_of(struct lowering *lowering, const struct data_type *type,
                                 uint64_t element, uint64_t count)
{
    char *text = memory_copy("", 0);
    for (; data_type_is_array(type); type = type->element) {
        count /= type->length;
        char *longer = memory_printf("%s[%" PRIu64 "]", text, element / count % type->length);
        free(text);
        text = longer;
    }
    const char *kept = arena_copy(&lowering->bytecode->arena, text, strlen(text));
    free(text);
    return kept;
}

/* Each element of an array of blocks or images is a variable, so an index steps through those. */
static const struct data_type *with_variable_strides(struct lowering *lowering,
                                                     const struct data_type *type, uint64_t count,
                                                     const struct data_type *element)
{
    const struct data_type *outermost = element;
    for (const struct data_type **link = &outermost; data_type_is_array(type);
         type = type->element) {
        struct data_type *copy = arena_copy(&lowering->bytecode->arena, type, sizeof *type);
        count /= type->length;
        copy->stride = count << POINTER_OFFSET_BITS;
        copy->element = element;
        *link = copy;
        link = &copy->element;
    }
    return outermost;
}

static void describe_block(struct lowering *lowering, struct variable *variable,
                           SpvStorageClass storage)
{
    uint32_t id = variable->type->definition->result;
    bool is_storage =
        storage == SpvStorageClassStorageBuffer ||
        module_decoration(lowering->module, id, NO_MEMBER, SpvDecorationBufferBlock, NULL);
    variable->kind = is_storage ? RESOURCE_STORAGE_BLOCK : RESOURCE_UNIFORM_BLOCK;
    variable->space = is_storage ? SPACE_BUFFER : SPACE_CONSTANT;
    variable->block_name = module_name(lowering->module, id, NO_MEMBER);
    variable->type = block_type_as_reflected(&lowering->bytecode->types, id, is_storage,
                                             lowering->options->reflection);
    if (!variable->type)
        lowering_fail(lowering, "the driver lays out block %s in a way that is not supported",
                      variable->block_name);
}

static void describe_opaque(struct variable *variable)
{
    variable->kind = variable->type->op == SpvOpTypeImage ? RESOURCE_IMAGE : RESOURCE_SAMPLER;
    variable->space = SPACE_IMAGE;
}

/* Each sampler or image in a structure is a variable of its own, under the driver's name for it. */
static void add_opaque_members(struct lowering *lowering, uint32_t index)
{
    struct variable whole = lowering->bytecode->variables.items[index];
    struct arena *arena = &lowering->bytecode->arena;
    lowering_spend(lowering, whole.type->scalars);
    for (uint64_t i = 0; i < whole.type->scalars;) {
        struct subobject leaf = data_type_leaf(whole.type, i);
        i += leaf.type && leaf.type->scalars ? leaf.type->scalars : 1;
        if (!leaf.type || !is_opaque(leaf.type))
            continue;
        char *path = data_type_path(whole.type, (int64_t)leaf.offset);
        const char *subscripts = strchrnul(strrchr(path, '.') ?: path, '[');
        char *name = memory_printf("%s%.*s", whole.name, (int)(subscripts - path), path);
        struct variable member = whole;
        member.name = arena_copy(arena, name, strlen(name));
        member.subscripts = arena_copy(arena, subscripts, strlen(subscripts));
        member.element = *subscripts ? strtoul(strrchr(subscripts, '[') + 1, NULL, 10) : 0;
        member.type = leaf.type;
        member.initial = NULL;
        free(name);
        free(path);
        describe_opaque(&member);
        struct opaque_member known = {pointer_to(index) + leaf.offset,
                                      pointer_to(add_variable(lowering, member))};
        ARRAY_PUSH(&lowering->opaque_members, known);
    }
}

uint32_t emit_image_handle(struct lowering *lowering, uint32_t address)
{
    uint32_t handle = address;
    lowering->size = sizeof(uint64_t);
    ARRAY_FOREACH (member, &lowering->opaque_members)
        handle = emit_select(
            lowering,
            emit(lowering, OP_EQUAL, address, address_constant(lowering, member->address)),
            address_constant(lowering, member->handle), handle);
    return handle;
}

static struct value lower_resource(struct lowering *lowering, const struct instruction *instruction,
                                   SpvStorageClass storage)
{
    const struct data_type *type = pointee_of(lowering, instruction->type);
    const struct data_type *element = type;
    uint64_t count = 1;
    for (; data_type_is_array(element); element = element->element)
        count = MIN(count * MIN(element->length, UINT32_MAX), UINT32_MAX);
    struct variable variable = variable_for(lowering, instruction->result, element, SPACE_CONSTANT);
    variable.is_resource = true;
    if (storage == SpvStorageClassUniform || storage == SpvStorageClassStorageBuffer) {
        describe_block(lowering, &variable, storage);
    } else if (is_opaque(element)) {
        describe_opaque(&variable);
    } else {
        bool is_counter = storage == SpvStorageClassAtomicCounter;
        variable.kind = is_counter ? RESOURCE_ATOMIC_COUNTER : RESOURCE_VALUE;
        variable.space = is_counter ? SPACE_BUFFER : SPACE_CONSTANT;
        variable.type = type;
        variable.initial = is_counter ? NULL : initial_bytes(lowering, instruction, type);
        uint32_t index = add_variable(lowering, variable);
        if (element->op == SpvOpTypeStruct)
            add_opaque_members(lowering, index);
        return pointer_value(lowering, index, type);
    }
    if (!count || count > MAX_RESOURCE_ARRAY)
        lowering_fail(lowering, "%s has over %d elements", variable.name, MAX_RESOURCE_ARRAY);
    uint32_t first = lowering->bytecode->variables.count;
    for (; variable.element < count; variable.element++) {
        variable.subscripts = subscripts_of(lowering, type, variable.element, count);
        uint32_t index = add_variable(lowering, variable);
        /* An index that is not constant starts from the first. */
        struct variable *variables = lowering->bytecode->variables.items;
        variables[index].reach = variables[first].reach;
    }
    return pointer_value(lowering, first,
                         with_variable_strides(lowering, type, count, variable.type));
}

struct value lower_variable(struct lowering *lowering, const struct instruction *variable)
{
    SpvStorageClass storage = instruction_operand(variable, 0);
    const struct data_type *type = pointee_of(lowering, variable->type);
    struct value pointer;
    /* glslang makes gl_SubGroupSizeARB a uniform. */
    if (storage == SpvStorageClassInput || module_decoration(lowering->module, variable->result,
                                                             NO_MEMBER, SpvDecorationBuiltIn, NULL))
        return lower_builtin(lowering, variable);
    switch (storage) {
    case SpvStorageClassFunction:
    case SpvStorageClassPrivate:
        pointer = add_private(lowering, variable->result, type);
        if (variable->count > 1 &&
            module_definition(lowering->module, variable->operands[1])->op != SpvOpVariable)
            emit_store(lowering, (struct memory_access){pointer.registers[0], .type = type},
                       value_of(lowering, variable->operands[1]));
        return pointer;
    case SpvStorageClassWorkgroup:
        pointer = pointer_value(
            lowering,
            add_variable(lowering, variable_for(lowering, variable->result, type, SPACE_SHARED)),
            type);
        break;
    case SpvStorageClassCrossWorkgroup:
    case SpvStorageClassUniformConstant:
    case SpvStorageClassUniform:
    case SpvStorageClassStorageBuffer:
    case SpvStorageClassAtomicCounter:
        if (++lowering->call_depth > 2 * MAX_CALL_DEPTH)
            lowering_fail_invalid(lowering);
        pointer = lowering->module->is_kernel
                      ? lower_program_variable(lowering, variable,
                                               storage == SpvStorageClassUniformConstant)
                      : lower_resource(lowering, variable, storage);
        lowering->call_depth--;
        break;
    default:
        lowering_fail(lowering, "it has a variable of SPIR-V storage class %u", storage);
    }
    pointer.is_volatile = module_decoration(lowering->module, variable->result, NO_MEMBER,
                                            SpvDecorationVolatile, NULL);
    return pointer;
}

/* A program's variables get the same numbers in each of its kernels, since pointers to them may
 * stay in memory. */
void lower_early_variables(struct lowering *lowering)
{
    ARRAY_FOREACH (variable, &lowering->module->instructions) {
        SpvStorageClass storage = instruction_operand(variable, 0);
        uint32_t builtin = 0;
        if (variable->op == SpvOpFunction)
            break;
        if (variable->op == SpvOpDecorationGroup)
            lowering_fail(lowering, "it has groups of decorations");
        if (variable->op != SpvOpVariable || lowering->values[variable->result].registers)
            continue;
        module_decoration(lowering->module, variable->result, NO_MEMBER, SpvDecorationBuiltIn,
                          &builtin);
        lowering->instruction = variable;
        if (storage == SpvStorageClassPrivate || is_known_builtin(builtin) ||
            (lowering->module->is_kernel && (storage == SpvStorageClassCrossWorkgroup ||
                                             storage == SpvStorageClassUniformConstant)))
            lowering->values[variable->result] = lower_variable(lowering, variable);
    }
}

static void describe_pointer_argument(struct lowering *lowering, struct variable *variable,
                                      const struct instruction *pointer)
{
    SpvStorageClass storage = instruction_operand(pointer, 0);
    variable->type = pointee_of(lowering, pointer->result);
    if (storage == SpvStorageClassWorkgroup) {
        variable->space = SPACE_SHARED;
        variable->kind = RESOURCE_LOCAL_POINTER;
    } else if (storage != SpvStorageClassFunction) {
        variable->space = SPACE_BUFFER;
        variable->kind = storage == SpvStorageClassUniformConstant ? RESOURCE_CONSTANT_POINTER
                                                                   : RESOURCE_GLOBAL_POINTER;
    }
}

struct value lower_kernel_argument(struct lowering *lowering, const struct instruction *parameter,
                                   int32_t position)
{
    const struct data_type *type = lowering_type(lowering, parameter->type);
    struct variable variable = variable_for(lowering, parameter->result, type, SPACE_CONSTANT);
    variable.is_resource = true;
    variable.argument = position;
    if (type->op == SpvOpTypePointer)
        describe_pointer_argument(lowering, &variable, type->definition);
    if (type->op == SpvOpTypeSampler)
        variable.kind = RESOURCE_SAMPLER;
    if (type->op == SpvOpTypeImage) {
        variable.kind = RESOURCE_IMAGE;
        variable.space = SPACE_IMAGE;
    }
    uint32_t index = add_variable(lowering, variable);
    struct value value = pointer_value(lowering, index, NULL);
    if (variable.kind == RESOURCE_VALUE && type->op == SpvOpTypePointer)
        return copy_by_value(lowering, parameter, value);
    if (variable.kind == RESOURCE_VALUE)
        return emit_load(lowering, (struct memory_access){value.registers[0], .type = type});
    if (variable.space != SPACE_SHARED)
        value.registers[0] = emit_operation(
            lowering, (struct operation){OP_ARGUMENT, sizeof(uint64_t), .number = index});
    return value;
}
