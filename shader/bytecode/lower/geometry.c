/* Products of vectors and matrices, and the geometric functions. Each inherits its precision from
 * its formula, as the specifications say. */
#include <spirv/unified1/OpenCL.std.h>

#include "shader/bytecode/lower/library.h"

enum { MAX_SIDE = 4 };

static uint32_t times(struct lowering *lowering, uint32_t a, uint32_t b)
{
    return emit(lowering, OP_FLOAT_MULTIPLY, a, b);
}

static uint32_t minus(struct lowering *lowering, uint32_t a, uint32_t b)
{
    return emit(lowering, OP_FLOAT_SUBTRACT, a, b);
}

/* `sum` is zero before the first term. */
static uint32_t add_term(struct lowering *lowering, uint32_t sum, uint32_t term)
{
    return sum ? emit(lowering, OP_FLOAT_ADD, sum, term) : term;
}

static struct value argument(struct lowering *lowering, size_t index)
{
    return operand_value(lowering, FIRST_ARGUMENT + index);
}

/* A new vector of a[i] `code` b[i]. */
static struct value combine(struct lowering *lowering, struct value a, enum opcode code,
                            struct value b)
{
    struct value result = value_create(lowering, a.count);
    for (uint32_t i = 0; i < a.count; i++)
        result.registers[i] = emit(lowering, code, a.registers[i], value_scalar(lowering, b, i));
    return result;
}

static struct value scale(struct lowering *lowering, struct value a, uint32_t factor)
{
    return combine(lowering, a, OP_FLOAT_MULTIPLY, (struct value){&factor, .count = 1});
}

uint32_t emit_dot(struct lowering *lowering, struct value a, struct value b)
{
    uint32_t sum = times(lowering, value_scalar(lowering, a, 0), value_scalar(lowering, b, 0));
    for (uint32_t i = 1; i < a.count; i++)
        sum =
            add_term(lowering, sum, times(lowering, a.registers[i], value_scalar(lowering, b, i)));
    return sum;
}

/* OpenCL's fast_length() and its kin are as coarse as half_sqrt(). */
static uint32_t emit_root(struct lowering *lowering, enum math_function function, uint32_t square)
{
    bool is_fast = lowering->module->is_kernel &&
                   instruction_operand(lowering->instruction, 1) >= OpenCLstd_Fast_distance;
    return emit_operation(lowering,
                          (struct operation){OP_MATH, .variant = function, .operands = {square},
                                             .number = is_fast ? PRECISION_HALF : PRECISION_FULL});
}

static uint32_t emit_length(struct lowering *lowering, struct value a)
{
    return emit_root(lowering, MATH_SQRT_OF_SQUARES, emit_dot(lowering, a, a));
}

void lower_length(struct lowering *lowering)
{
    result_set_scalar(lowering, emit_length(lowering, argument(lowering, 0)));
}

void lower_distance(struct lowering *lowering)
{
    struct value apart =
        combine(lowering, argument(lowering, 0), OP_FLOAT_SUBTRACT, argument(lowering, 1));
    result_set_scalar(lowering, emit_length(lowering, apart));
}

void lower_normalize(struct lowering *lowering)
{
    struct value a = argument(lowering, 0);
    uint32_t square = emit_dot(lowering, a, a);
    uint32_t factor = emit_root(lowering, MATH_RSQRT, square);
    /* OpenCL leaves a vector of zeros as it is, and has rules of its own for an infinity. */
    if (lowering->module->is_kernel && !lowering->bytecode->has_fast_math &&
        !lowering->options->finite_math) {
        factor = emit_select(
            lowering, emit_compare(lowering, square, RELATION_EQUAL, float_constant(lowering, 0)),
            float_constant(lowering, 1), factor);
        factor = emit_select(
            lowering, emit_compare(lowering, factor, RELATION_EQUAL, float_constant(lowering, 0)),
            emit(lowering, OP_MARK_FREE, factor, 0), factor);
    }
    result_set(lowering, scale(lowering, a, factor));
}

void lower_cross(struct lowering *lowering)
{
    struct value a = argument(lowering, 0);
    struct value b = argument(lowering, 1);
    struct value result = value_create(lowering, a.count);
    for (uint32_t i = 0; i < result.count; i++) {
        uint32_t j = (i + 1) % 3;
        uint32_t k = (i + 2) % 3;
        result.registers[i] =
            i >= 3
                ? float_constant(lowering, 0)
                : minus(
                      lowering,
                      times(lowering, value_scalar(lowering, a, j), value_scalar(lowering, b, k)),
                      times(lowering, value_scalar(lowering, a, k), value_scalar(lowering, b, j)));
    }
    result_set(lowering, result);
}

static uint32_t emit_is_negative(struct lowering *lowering, uint32_t a)
{
    return emit_compare(lowering, a, RELATION_LESS, float_constant(lowering, 0));
}

void lower_face_forward(struct lowering *lowering)
{
    uint32_t faces = emit_is_negative(
        lowering, emit_dot(lowering, argument(lowering, 2), argument(lowering, 1)));
    uint32_t sign =
        emit_select(lowering, faces, float_constant(lowering, 1), float_constant(lowering, -1));
    result_set(lowering, scale(lowering, argument(lowering, 0), sign));
}

void lower_reflect(struct lowering *lowering)
{
    struct value incident = argument(lowering, 0);
    struct value normal = argument(lowering, 1);
    uint32_t twice =
        times(lowering, float_constant(lowering, 2), emit_dot(lowering, normal, incident));
    result_set(lowering,
               combine(lowering, incident, OP_FLOAT_SUBTRACT, scale(lowering, normal, twice)));
}

void lower_refract(struct lowering *lowering)
{
    struct value incident = argument(lowering, 0);
    struct value normal = argument(lowering, 1);
    uint32_t eta = emit_convert(
        lowering, OP_FLOAT_RESIZE, value_scalar(lowering, argument(lowering, 2), 0),
        operand_size(lowering, FIRST_ARGUMENT + 2), lowering->size, SpvFPRoundingModeRTE);
    uint32_t one = float_constant(lowering, 1);
    uint32_t cosine = emit_dot(lowering, normal, incident);
    uint32_t k = minus(lowering, one,
                       times(lowering, times(lowering, eta, eta),
                             minus(lowering, one, times(lowering, cosine, cosine))));
    uint32_t bend =
        add_term(lowering, times(lowering, eta, cosine), emit_math(lowering, MATH_SQRT, k, 0));
    struct value result = combine(lowering, scale(lowering, incident, eta), OP_FLOAT_SUBTRACT,
                                  scale(lowering, normal, bend));
    uint32_t reflects = emit_is_negative(lowering, k);
    for (uint32_t i = 0; i < result.count; i++)
        result.registers[i] =
            emit_select(lowering, reflects, float_constant(lowering, 0), result.registers[i]);
    result_set(lowering, result);
}

struct matrix {
    struct value value;
    uint32_t rows;
    uint32_t columns;
};

/* A vector is one column. */
static struct matrix operand_matrix(struct lowering *lowering, size_t index)
{
    const struct data_type *type =
        type_of_id(lowering, instruction_operand(lowering->instruction, index));
    if (type->op != SpvOpTypeMatrix && type->op != SpvOpTypeVector)
        lowering_fail_invalid(lowering);
    uint32_t columns = type->op == SpvOpTypeMatrix ? type->length : 1;
    return (struct matrix){operand_value(lowering, index), type->scalars / columns, columns};
}

static uint32_t entry(struct lowering *lowering, struct matrix matrix, uint32_t row,
                      uint32_t column)
{
    return value_scalar(lowering, matrix.value, column * matrix.rows + row);
}

static struct matrix transposed(struct lowering *lowering, struct matrix matrix)
{
    struct matrix result = {value_create(lowering, matrix.rows * matrix.columns), matrix.columns,
                            matrix.rows};
    for (uint32_t i = 0; i < result.value.count; i++)
        result.value.registers[i] = entry(lowering, matrix, i / result.rows, i % result.rows);
    return result;
}

static struct value product(struct lowering *lowering, struct matrix left, struct matrix right)
{
    struct value result = value_create(lowering, left.rows * right.columns);
    for (uint32_t i = 0; i < result.count; i++) {
        for (uint32_t k = 0; k < left.columns; k++)
            result.registers[i] = add_term(lowering, result.registers[i],
                                           times(lowering, entry(lowering, left, i % left.rows, k),
                                                 entry(lowering, right, k, i / left.rows)));
    }
    return result;
}

/* Of the rows and columns that have a bit. */
// NOLINTNEXTLINE(misc-no-recursion): one level for each row
static uint32_t minor_of(struct lowering *lowering, struct matrix matrix, unsigned rows,
                         unsigned columns)
{
    uint32_t row = __builtin_ctz(rows);
    uint32_t sum = 0;
    bool subtracts = false;
    for (unsigned left = columns; left; left &= left - 1, subtracts = !subtracts) {
        uint32_t column = __builtin_ctz(left);
        uint32_t term = entry(lowering, matrix, row, column);
        if (rows & (rows - 1))
            term = times(lowering, term,
                         minor_of(lowering, matrix, rows & (rows - 1), columns & ~(1U << column)));
        sum = subtracts ? minus(lowering, sum, term) : add_term(lowering, sum, term);
    }
    return sum;
}

static struct matrix square_argument(struct lowering *lowering)
{
    struct matrix matrix = operand_matrix(lowering, FIRST_ARGUMENT);
    if (matrix.rows != matrix.columns || matrix.rows > MAX_SIDE)
        lowering_fail_invalid(lowering);
    return matrix;
}

void lower_determinant(struct lowering *lowering)
{
    struct matrix matrix = square_argument(lowering);
    unsigned all = (1U << matrix.rows) - 1;
    result_set_scalar(lowering, minor_of(lowering, matrix, all, all));
}

void lower_inverse(struct lowering *lowering)
{
    struct matrix matrix = square_argument(lowering);
    unsigned all = (1U << matrix.rows) - 1;
    uint32_t determinant = minor_of(lowering, matrix, all, all);
    struct value result = value_create(lowering, matrix.rows * matrix.rows);
    for (uint32_t i = 0; i < result.count; i++) {
        uint32_t row = i % matrix.rows;
        uint32_t column = i / matrix.rows;
        uint32_t cofactor = minor_of(lowering, matrix, all & ~(1U << column), all & ~(1U << row));
        if ((row + column) % 2)
            cofactor = emit(lowering, OP_FLOAT_NEGATE, cofactor, 0);
        result.registers[i] = emit(lowering, OP_FLOAT_DIVIDE, cofactor, determinant);
    }
    result_set(lowering, result);
}

bool lower_matrix(struct lowering *lowering)
{
    SpvOp op = lowering->instruction->op;
    if (op != SpvOpTranspose && (op < SpvOpVectorTimesMatrix || op > SpvOpDot))
        return false;
    lowering->size = result_size(lowering);
    struct matrix left = operand_matrix(lowering, 0);
    if (op == SpvOpTranspose || op == SpvOpVectorTimesMatrix || op == SpvOpDot)
        left = transposed(lowering, left);
    if (op == SpvOpTranspose) {
        result_set(lowering, left.value);
        return true;
    }
    struct matrix right = operand_matrix(lowering, 1);
    size_t first = lowering->bytecode->operations.count;
    result_set(lowering, product(lowering, left,
                                 op == SpvOpOuterProduct ? transposed(lowering, right) : right));
    require_finite_results(lowering, first);
    return true;
}
