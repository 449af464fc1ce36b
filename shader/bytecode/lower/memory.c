/* Pointers, loads and stores. */
#include <sys/param.h>

#include "proto/word.h"
#include "shader/bytecode/lower/lowering.h"

enum { ADDRESS_SIZE = sizeof(uint64_t), MAX_ALIGNMENT = 128, MAX_SCALARS_IN_SPLIT_COPY = 64 };

static const struct data_type *pointee_of_id(struct lowering *lowering, uint32_t id)
{
    const struct data_type *pointee = value_of(lowering, id).pointee;
    const struct data_type *pointer = type_of_id(lowering, id);
    if (pointer->op != SpvOpTypePointer)
        lowering_fail_invalid(lowering);
    return pointee && !lowering->module->is_kernel
               ? pointee
               : lowering_type(lowering, instruction_operand(pointer->definition, 1));
}

const struct data_type *operand_pointee(struct lowering *lowering, size_t index)
{
    return pointee_of_id(lowering, instruction_operand(lowering->instruction, index));
}

static struct operation scalar_access(struct lowering *lowering, enum opcode code,
                                      struct memory_access access, uint64_t index)
{
    struct subobject scalar = data_type_scalar(access.type, index);
    unsigned alignment = access.alignment ? MIN(access.alignment, MAX_ALIGNMENT) : 1;
    if (scalar.offset > UINT32_MAX || alignment & (alignment - 1))
        lowering_fail_invalid(lowering);
    if (!access.alignment)
        alignment = MIN(scalar.type->size, access.type->alignment);
    return (struct operation){code,
                              scalar.type->size,
                              alignment,
                              access.is_volatile ? OP_VOLATILE : access.typed,
                              .operands = {access.address},
                              .number = scalar.offset};
}

/* Clang initialises arrays and structures from constants of its own. */
static bool fold_load(struct lowering *lowering, const struct operation *load, uint64_t *value)
{
    uint64_t pointer;
    if (!registers_known(lowering->registers, load->operands[0], &pointer) ||
        pointer_variable(pointer) >= lowering->bytecode->variables.count)
        return false;
    const struct variable *variable =
        &lowering->bytecode->variables.items[pointer_variable(pointer)];
    uint64_t offset = pointer_offset(pointer);
    if (!variable->initial || variable->is_resource || offset > variable->type->size ||
        offset + load->number + load->size > variable->type->size)
        return false;
    *value = word_load(variable->initial + offset + load->number, load->size);
    return true;
}

struct value emit_load(struct lowering *lowering, struct memory_access access)
{
    struct value value = value_create(lowering, access.type->scalars);
    for (uint32_t i = 0; i < value.count; i++) {
        struct operation load = scalar_access(lowering, OP_LOAD, access, i);
        uint64_t known;
        value.registers[i] = fold_load(lowering, &load, &known) ? address_constant(lowering, known)
                                                                : emit_operation(lowering, load);
    }
    return value;
}

void emit_store(struct lowering *lowering, struct memory_access access, struct value value)
{
    if (value.count != access.type->scalars)
        lowering_fail_invalid(lowering);
    for (uint32_t i = 0; i < value.count; i++) {
        struct operation store = scalar_access(lowering, OP_STORE, access, i);
        store.operands[1] = value.registers[i];
        emit_effect(lowering, store);
    }
}

static void emit_byte_copy(struct lowering *lowering, uint32_t target, uint32_t source,
                           uint32_t size, unsigned alignment)
{
    uint64_t known;
    bool is_in_words = registers_known(lowering->registers, size, &known) &&
                       known % sizeof(uint32_t) == 0 && alignment >= sizeof(uint32_t);
    emit_effect(lowering, (struct operation){OP_COPY, is_in_words ? sizeof(uint32_t) : 1,
                                             .operands = {target, source, size}});
}

/* A union's other members may lie in what looks like padding, so that is copied too. */
void emit_copy(struct lowering *lowering, struct memory_access target, uint32_t source)
{
    const struct data_type *type = target.type;
    uint64_t covered = 0;
    for (uint64_t i = 0; i < type->scalars && type->scalars <= MAX_SCALARS_IN_SPLIT_COPY; i++)
        covered += data_type_scalar(type, i).type->size;
    if (covered != type->size) {
        emit_byte_copy(lowering, target.address, source, address_constant(lowering, type->size),
                       target.alignment ? target.alignment : type->alignment);
        return;
    }
    target.alignment = MIN(target.alignment, sizeof(uint32_t));
    struct memory_access from = target;
    from.address = source;
    struct value value = emit_load(lowering, from);
    show_access(lowering, ENTRY_READ, from, value);
    emit_store(lowering, target, value);
    show_access(lowering, ENTRY_WRITE, target, value);
}

/* `mask` is the position of the memory operands. */
static struct memory_access operand_access(struct lowering *lowering, size_t pointer, size_t mask)
{
    uint32_t bits = instruction_operand(lowering->instruction, mask);
    struct value value = operand_value(lowering, pointer);
    return (struct memory_access){
        value_scalar(lowering, value, 0),
        operand_pointee(lowering, pointer),
        bits & SpvMemoryAccessAlignedMask ? instruction_operand(lowering->instruction, mask + 1)
                                          : 0,
        .is_volatile = value.is_volatile || bits & SpvMemoryAccessVolatileMask,
    };
}

/* Clang reaches a member of a union by a cast of the pointer to the whole. */
static bool may_be_in_union(const struct module *module, uint32_t pointer)
{
    enum { MAX_STEPS = 16 };
    const struct instruction *step = module_definition(module, pointer);
    for (int i = 0; i < MAX_STEPS &&
                    (step->op == SpvOpBitcast || step->op == SpvOpPtrCastToGeneric ||
                     step->op == SpvOpPtrAccessChain || step->op == SpvOpInBoundsPtrAccessChain);
         i++) {
        uint32_t base = instruction_operand(step, 0);
        uint32_t pointee = instruction_operand(module_type_of(module, base), 1);
        if (step->op == SpvOpBitcast && module_definition(module, pointee)->op == SpvOpTypeStruct)
            return true;
        step = module_definition(module, base);
    }
    return false;
}

/* Of a load or store. Compilers let characters, vectors and the members of unions alias all. */
static struct memory_access typed_access(struct lowering *lowering, size_t mask)
{
    struct memory_access access = operand_access(lowering, 0, mask);
    SpvOp op = access.type->op;
    if (lowering->module->is_kernel && access.type->size > 1 &&
        !may_be_in_union(lowering->module, instruction_operand(lowering->instruction, 0)))
        access.typed = op == SpvOpTypeFloat ? OP_TYPED_FLOAT
                       : op == SpvOpTypeInt ? OP_TYPED_INTEGER
                                            : 0;
    return access;
}

static SpvStorageClass operand_storage(struct lowering *lowering, size_t index)
{
    uint32_t id = instruction_operand(lowering->instruction, index);
    return instruction_operand(type_of_id(lowering, id)->definition, 0);
}

static void lower_load(struct lowering *lowering)
{
    struct memory_access access = typed_access(lowering, 1);
    SpvStorageClass storage = operand_storage(lowering, 0);
    bool is_own = lowering->module->is_kernel || storage == SpvStorageClassFunction ||
                  storage == SpvStorageClassPrivate || storage == SpvStorageClassWorkgroup;
    if (!is_own &&
        (access.type->op == SpvOpTypeImage || access.type->op == SpvOpTypeSampledImage)) {
        struct value handle = result_create(lowering);
        for (uint32_t i = 0; i < handle.count; i++)
            handle.registers[i] =
                i ? address_constant(lowering, 0) : emit_image_handle(lowering, access.address);
        return;
    }
    struct value value = emit_load(lowering, access);
    for (uint32_t i = 0; i < value.count && !is_own; i++) {
        lowering->size = sizeof(uint32_t);
        if (data_type_scalar(access.type, i).type->op == SpvOpTypeBool)
            value.registers[i] =
                emit(lowering, OP_NOT_EQUAL, value.registers[i], integer_constant(lowering, 0));
    }
    result_set(lowering, value);
    show_access(lowering, ENTRY_READ, access, value);
}

static void lower_store(struct lowering *lowering)
{
    struct memory_access access = typed_access(lowering, 2);
    struct value value = operand_value(lowering, 1);
    emit_store(lowering, access, value);
    show_access(lowering, ENTRY_WRITE, access, value);
}

static void lower_sized_copy(struct lowering *lowering)
{
    const struct instruction *instruction = lowering->instruction;
    struct memory_access target = operand_access(lowering, 0, 3);
    uint32_t source = operand_scalar(lowering, 1, 0);
    uint32_t size = operand_scalar(lowering, 2, 0);
    uint64_t known;
    target.alignment = MAX(target.alignment, 1);
    for (size_t i = 0; i < 2 && registers_known(lowering->registers, size, &known); i++) {
        const struct instruction *cast =
            module_definition(lowering->module, instruction_operand(instruction, i));
        target.type = pointee_of_id(
            lowering, cast->op == SpvOpBitcast ? instruction_operand(cast, 0) : cast->result);
        if (target.type->size == known) {
            emit_copy(lowering, target, source);
            return;
        }
    }
    emit_byte_copy(lowering, target.address, source, size, target.alignment);
}

uint32_t emit_index(struct lowering *lowering, uint32_t address, uint32_t index, uint64_t stride)
{
    unsigned size = lowering->size;
    lowering->size = ADDRESS_SIZE;
    address = emit(lowering, OP_ADD, address,
                   emit(lowering, OP_MULTIPLY, index, address_constant(lowering, stride)));
    lowering->size = size;
    return address;
}

static uint32_t index_operand(struct lowering *lowering, size_t operand)
{
    const struct data_type *type =
        type_of_id(lowering, instruction_operand(lowering->instruction, operand));
    bool is_signed = lowering->module->is_kernel || instruction_operand(type->definition, 1);
    return emit_resize(lowering, operand_scalar(lowering, operand, 0),
                       operand_size(lowering, operand), ADDRESS_SIZE, is_signed);
}

static void lower_access_chain(struct lowering *lowering, bool has_element)
{
    struct value base = operand_value(lowering, 0);
    const struct data_type *type = operand_pointee(lowering, 0);
    uint32_t address = value_scalar(lowering, base, 0);
    if (has_element)
        address = emit_index(lowering, address, index_operand(lowering, 1), type->size);
    for (size_t i = 1 + has_element; i < lowering->instruction->count; i++) {
        uint32_t index = index_operand(lowering, i);
        uint64_t member;
        if (type->members && registers_known(lowering->registers, index, &member) &&
            member < type->length) {
            base.is_volatile |= module_decoration(lowering->module, type->definition->result,
                                                  member, SpvDecorationVolatile, NULL);
            address = emit_index(lowering, address,
                                 address_constant(lowering, type->members[member].offset), 1);
            type = type->members[member].type;
            continue;
        }
        if (!type->element)
            lowering_fail_invalid(lowering);
        /* In C a pointer may leave an inner array, as long as it stays in the object. */
        if (!lowering->module->is_kernel && type->length)
            index = emit_operation(
                lowering,
                (struct operation){
                    OP_CHECK_INDEX, ADDRESS_SIZE,
                    .operands = {address, index, address_constant(lowering, type->length)}});
        address = emit_index(lowering, address, index, type->stride);
        type = type->element;
    }
    result_set_scalar(lowering, address);
    lowering->values[lowering->instruction->result].pointee = type;
    lowering->values[lowering->instruction->result].is_volatile = base.is_volatile;
}

static void lower_array_length(struct lowering *lowering)
{
    struct subobject array = data_type_child(operand_pointee(lowering, 0),
                                             instruction_operand(lowering->instruction, 1));
    if (!array.type || !array.type->stride)
        lowering_fail_invalid(lowering);
    lowering->size = ADDRESS_SIZE;
    uint32_t start = emit_index(lowering, operand_scalar(lowering, 0, 0),
                                address_constant(lowering, array.offset), 1);
    uint32_t length = emit(lowering, OP_DIVIDE, emit(lowering, OP_BYTES_LEFT, start, 0),
                           address_constant(lowering, array.type->stride));
    result_set_scalar(lowering,
                      emit_resize(lowering, length, ADDRESS_SIZE, result_size(lowering), false));
}

static uint32_t emit_points_into(struct lowering *lowering, uint32_t pointer, enum space space)
{
    lowering->size = ADDRESS_SIZE;
    return emit(lowering, OP_EQUAL, emit(lowering, OP_SPACE_OF, pointer, 0),
                address_constant(lowering, space));
}

static void lower_checked_cast(struct lowering *lowering)
{
    SpvStorageClass storage = instruction_operand(lowering->instruction, 1);
    enum space space = storage == SpvStorageClassWorkgroup  ? SPACE_SHARED
                       : storage == SpvStorageClassFunction ? SPACE_PRIVATE
                                                            : SPACE_BUFFER;
    uint32_t pointer = operand_scalar(lowering, 0, 0);
    result_set_scalar(lowering, emit_select(lowering, emit_points_into(lowering, pointer, space),
                                            pointer, address_constant(lowering, 0)));
}

static void lower_pointer_semantics(struct lowering *lowering)
{
    uint32_t is_shared = emit_points_into(lowering, operand_scalar(lowering, 0, 0), SPACE_SHARED);
    lowering->size = result_size(lowering);
    result_set_scalar(
        lowering,
        emit_select(lowering, is_shared,
                    integer_constant(lowering, SpvMemorySemanticsWorkgroupMemoryMask),
                    integer_constant(lowering, SpvMemorySemanticsCrossWorkgroupMemoryMask)));
}

bool lower_memory(struct lowering *lowering)
{
    switch (lowering->instruction->op) {
    case SpvOpLoad:
        lower_load(lowering);
        return true;
    case SpvOpStore:
        lower_store(lowering);
        return true;
    case SpvOpCopyMemory:
        emit_store(lowering, operand_access(lowering, 0, 2),
                   emit_load(lowering, operand_access(lowering, 1, 2)));
        return true;
    case SpvOpCopyMemorySized:
        lower_sized_copy(lowering);
        return true;
    case SpvOpAccessChain:
    case SpvOpInBoundsAccessChain:
        lower_access_chain(lowering, false);
        return true;
    case SpvOpPtrAccessChain:
    case SpvOpInBoundsPtrAccessChain:
        lower_access_chain(lowering, true);
        return true;
    case SpvOpArrayLength:
        lower_array_length(lowering);
        return true;
    case SpvOpPtrCastToGeneric:
    case SpvOpGenericCastToPtr:
        result_set(lowering, operand_value(lowering, 0));
        return true;
    case SpvOpGenericCastToPtrExplicit:
        lower_checked_cast(lowering);
        return true;
    case SpvOpGenericPtrMemSemantics:
        lower_pointer_semantics(lowering);
        return true;
    default:
        return false;
    }
}
