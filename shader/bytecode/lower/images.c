#include "shader/bytecode/lower/lowering.h"

enum {
    CHANNELS = 4,
    SCALAR_SIZE = sizeof(uint32_t),
    IMAGE_TYPE_DIM = 1,
    IMAGE_TYPE_ARRAYED = 3,
    IMAGE_TYPE_MULTISAMPLED = 4
};

/* The OpTypeImage of the first operand, which may be a sampled image or a pointer. */
static const struct instruction *image_type(struct lowering *lowering)
{
    const struct instruction *type =
        type_of_id(lowering, instruction_operand(lowering->instruction, 0))->definition;
    if (type->op != SpvOpTypeImage)
        type = module_definition(lowering->module,
                                 instruction_operand(type, type->op == SpvOpTypePointer));
    if (instruction_operand(type, IMAGE_TYPE_MULTISAMPLED))
        lowering_fail(lowering, "it uses a multisample image");
    return type;
}

/* To the width that the interpreter's images work in. */
static uint32_t widened(struct lowering *lowering, size_t operand, uint32_t component)
{
    const struct data_type *type = data_type_component(
        type_of_id(lowering, instruction_operand(lowering->instruction, operand)));
    uint32_t scalar = operand_scalar(lowering, operand, component);
    if (type->op == SpvOpTypeFloat && type->size != SCALAR_SIZE)
        return emit_convert(lowering, OP_FLOAT_RESIZE, scalar, type->size, SCALAR_SIZE,
                            SpvFPRoundingModeRTE);
    return emit_resize(lowering, scalar, operand_size(lowering, operand), SCALAR_SIZE, true);
}

static bool operand_is_float(struct lowering *lowering, size_t operand)
{
    uint32_t id = instruction_operand(lowering->instruction, operand);
    return data_type_component(type_of_id(lowering, id))->op == SpvOpTypeFloat;
}

/* Fills the rest with zeros. `divisor` may be zero for none. */
static void stage(struct lowering *lowering, enum staged first, uint32_t capacity, size_t operand,
                  uint32_t count, uint32_t divisor)
{
    lowering->size = SCALAR_SIZE;
    for (uint32_t i = 0; i < capacity; i++) {
        uint32_t scalar = i < count ? widened(lowering, operand, i) : integer_constant(lowering, 0);
        emit_move(lowering, first + i,
                  divisor && i < count ? emit(lowering, OP_FLOAT_DIVIDE, scalar, divisor) : scalar);
    }
}

/* Sampling takes fewer than it is given: a vector may be padded, or end in a reference. */
static uint32_t coordinate_count(struct lowering *lowering, bool samples)
{
    const struct instruction *type = image_type(lowering);
    bool is_arrayed = instruction_operand(type, IMAGE_TYPE_ARRAYED);
    switch (instruction_operand(type, IMAGE_TYPE_DIM)) {
    case SpvDim1D:
    case SpvDimBuffer:
        return 1 + is_arrayed;
    case SpvDimCube:
        return 3 + (samples && is_arrayed);
    case SpvDim3D:
        return 3;
    default:
        return 2 + is_arrayed;
    }
}

static uint32_t emit_query(struct lowering *lowering, enum image_query query, uint32_t level)
{
    return emit_operation(lowering,
                          (struct operation){OP_IMAGE_QUERY, SCALAR_SIZE, query,
                                             .operands = {operand_scalar(lowering, 0, 0), level}});
}

/* GL 4.6 equation 8.7, which a driver may approximate. */
static uint32_t level_from_gradients(struct lowering *lowering, size_t first)
{
    lowering->size = SCALAR_SIZE;
    uint32_t largest = float_constant(lowering, 0);
    for (size_t operand = first; operand < first + 2; operand++) {
        struct value scaled = value_create(lowering, operand_value(lowering, operand).count);
        for (uint32_t i = 0; i < scaled.count; i++) {
            uint32_t extent = emit_convert(lowering, OP_FLOAT_FROM_UNSIGNED,
                                           emit_query(lowering, QUERY_WIDTH + i % 3, 0),
                                           SCALAR_SIZE, SCALAR_SIZE, SpvFPRoundingModeRTE);
            scaled.registers[i] =
                emit(lowering, OP_FLOAT_MULTIPLY, widened(lowering, operand, i), extent);
        }
        largest = emit(lowering, OP_FLOAT_MAX, largest, emit_dot(lowering, scaled, scaled));
    }
    uint32_t level = emit(lowering, OP_FLOAT_MULTIPLY, emit_math(lowering, MATH_LOG2, largest, 0),
                          float_constant(lowering, 0.5));
    return emit(lowering, OP_MARK_FREE, level, 0);
}

/* Returns the enum image_flags that they add. */
static unsigned stage_image_operands(struct lowering *lowering, size_t position)
{
    uint32_t mask = instruction_operand(lowering->instruction, position++);
    uint32_t level = address_constant(lowering, 0);
    if (mask & (SpvImageOperandsSampleMask | SpvImageOperandsMinLodMask))
        lowering_fail(lowering, "it has an image operand that is not supported");
    if (mask & (SpvImageOperandsBiasMask | SpvImageOperandsLodMask))
        level = widened(lowering, position++, 0);
    if (mask & SpvImageOperandsGradMask) {
        level = level_from_gradients(lowering, position);
        position += 2;
    }
    emit_move(lowering, STAGED_LEVEL, level);
    if (!(mask & (SpvImageOperandsConstOffsetMask | SpvImageOperandsOffsetMask)))
        return 0;
    stage(lowering, STAGED_OFFSET, 3, position, operand_value(lowering, position).count, 0);
    return IMAGE_HAS_OFFSET;
}

static unsigned texel_flags(const struct data_type *texel)
{
    texel = data_type_component(texel);
    if (texel->op != SpvOpTypeInt)
        return 0;
    return IMAGE_INTEGER_TEXELS |
           (instruction_operand(texel->definition, 1) ? IMAGE_SIGNED_TEXELS : 0);
}

static void emit_read(struct lowering *lowering, enum opcode code, unsigned flags)
{
    struct value image = operand_value(lowering, 0);
    flags |= texel_flags(result_type(lowering)) |
             (operand_is_float(lowering, 1) ? IMAGE_FLOAT_COORDINATES : 0);
    emit_effect(lowering,
                (struct operation){code, SCALAR_SIZE, flags,
                                   .operands = {value_scalar(lowering, image, 0),
                                                image.count > 1 ? image.registers[1] : 0}});
    struct value result = result_create(lowering);
    unsigned size = result_size(lowering);
    for (uint32_t i = 0; i < result.count; i++) {
        lowering->size = SCALAR_SIZE;
        result.registers[i] = emit(lowering, OP_MOVE, STAGED_TEXEL + i % CHANNELS, 0);
        if (size != SCALAR_SIZE && flags & IMAGE_INTEGER_TEXELS)
            lowering_fail(lowering, "it reads an image of %u-bit integers", 8 * size);
        if (size != SCALAR_SIZE)
            result.registers[i] = emit_convert(lowering, OP_FLOAT_RESIZE, result.registers[i],
                                               SCALAR_SIZE, size, SpvFPRoundingModeRTE);
    }
}

/* textureGatherOffsets() takes the last texel of one gather at each offset. */
static void emit_gathers(struct lowering *lowering, unsigned flags)
{
    enum { OFFSETS = 4 };
    struct value result = value_create(lowering, CHANNELS);
    for (uint32_t i = 0; i < CHANNELS; i++) {
        for (uint32_t axis = 0; axis < 2; axis++)
            emit_move(lowering, STAGED_OFFSET + axis, widened(lowering, OFFSETS, 2 * i + axis));
        emit_read(lowering, OP_IMAGE_SAMPLE, flags | IMAGE_HAS_OFFSET);
        result.registers[i] =
            value_scalar(lowering, value_of(lowering, lowering->instruction->result), CHANNELS - 1);
    }
    result_set(lowering, result);
}

static void lower_sample(struct lowering *lowering)
{
    SpvOp op = lowering->instruction->op;
    bool gathers = op == SpvOpImageGather || op == SpvOpImageDrefGather;
    bool projects =
        op >= SpvOpImageSampleProjImplicitLod && op <= SpvOpImageSampleProjDrefExplicitLod;
    bool compares = op == SpvOpImageSampleDrefImplicitLod ||
                    op == SpvOpImageSampleDrefExplicitLod ||
                    op == SpvOpImageSampleProjDrefImplicitLod ||
                    op == SpvOpImageSampleProjDrefExplicitLod || op == SpvOpImageDrefGather;
    uint32_t count = coordinate_count(lowering, true);
    uint32_t divisor = projects ? widened(lowering, 1, count) : 0;
    stage(lowering, STAGED_COORDINATE, CHANNELS, 1, count, divisor);
    if (compares || gathers)
        stage(lowering, STAGED_REFERENCE, 1, 2, 1, divisor);
    unsigned flags = stage_image_operands(lowering, compares || gathers ? 3 : 2) |
                     (compares ? IMAGE_COMPARES : 0) | (gathers ? IMAGE_GATHERS : 0);
    if (gathers && instruction_operand(lowering->instruction, 3) & SpvImageOperandsConstOffsetsMask)
        emit_gathers(lowering, flags);
    else
        emit_read(lowering, OP_IMAGE_SAMPLE, flags);
}

static void stage_texel_coordinates(struct lowering *lowering)
{
    stage(lowering, STAGED_COORDINATE, 3, 1, coordinate_count(lowering, false), 0);
}

static void lower_write(struct lowering *lowering)
{
    const struct data_type *texel =
        type_of_id(lowering, instruction_operand(lowering->instruction, 2));
    stage_texel_coordinates(lowering);
    stage(lowering, STAGED_TEXEL, CHANNELS, 2, texel->scalars, 0);
    unsigned flags = stage_image_operands(lowering, 3) | texel_flags(texel);
    emit_effect(lowering, (struct operation){OP_IMAGE_WRITE, SCALAR_SIZE, flags,
                                             .operands = {operand_scalar(lowering, 0, 0)}});
}

static void lower_query(struct lowering *lowering, enum image_query first, uint32_t level)
{
    struct value result = result_create(lowering);
    if (first != QUERY_WIDTH && result.count != 1)
        lowering_fail_invalid(lowering);
    for (uint32_t i = 0; i < result.count; i++)
        result.registers[i] = emit_resize(lowering, emit_query(lowering, first + i % 3, level),
                                          SCALAR_SIZE, result_size(lowering), false);
}

bool lower_image(struct lowering *lowering)
{
    SpvOp op = lowering->instruction->op;
    switch (op) {
    case SpvOpImage:
        result_set_scalar(lowering, operand_scalar(lowering, 0, 0));
        return true;
    case SpvOpImageSampleImplicitLod ... SpvOpImageSampleProjDrefExplicitLod:
    case SpvOpImageGather:
    case SpvOpImageDrefGather:
        lower_sample(lowering);
        return true;
    case SpvOpImageFetch:
    case SpvOpImageRead:
        stage_texel_coordinates(lowering);
        emit_read(lowering, OP_IMAGE_READ,
                  stage_image_operands(lowering, 2) | (op == SpvOpImageFetch ? IMAGE_FETCHES : 0));
        return true;
    case SpvOpImageWrite:
        lower_write(lowering);
        return true;
    case SpvOpImageTexelPointer:
        stage_texel_coordinates(lowering);
        lowering->size = sizeof(uint64_t);
        result_set_scalar(lowering,
                          emit(lowering, OP_TEXEL_ADDRESS, operand_scalar(lowering, 0, 0), 0));
        return true;
    case SpvOpImageQuerySize:
    case SpvOpImageQuerySizeLod:
        lower_query(lowering, QUERY_WIDTH, op == SpvOpImageQuerySize ? 0 : widened(lowering, 1, 0));
        return true;
    case SpvOpImageQueryLevels:
        lower_query(lowering, QUERY_LEVELS, 0);
        return true;
    case SpvOpImageQueryOrder:
        lower_query(lowering, QUERY_CHANNEL_ORDER, 0);
        return true;
    case SpvOpImageQueryFormat:
        lower_query(lowering, QUERY_CHANNEL_TYPE, 0);
        return true;
    default:
        return false;
    }
}
