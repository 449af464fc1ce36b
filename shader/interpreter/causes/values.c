/* The likely causes that lie in single values: a new NaN, and a mediump value past 16 bits. */
#include "shader/interpreter/bounds.h"
#include "shader/interpreter/causes/inspector.h"

static bool is_real(value_state state)
{
    return !(state & (STATE_UNDEFINED | STATE_UNKNOWN));
}

/* Each NaN has a bound, which tells it from an integer with the same bits. */
static bool is_nan(struct scalar_value value, unsigned size)
{
    return value.bound != 0 && is_real(value.state) && isnan(float_decode(value.bits, size));
}

/* Adding one less than the lowest normal number to a NaN carries into the sign. */
VECTOR_CLONES static bool may_have_nan(const struct worker *worker, const uint64_t *values,
                                       unsigned size)
{
    uint64_t magnitude = size_mask(size) / 2;
    uint64_t fraction = (UINT64_C(1) << float_format_of(size).fraction_bits) - 1;
    uint64_t all = 0;
    for (size_t i = worker->first, end = worker->end; i < end; i++)
        all |= (values[i] & magnitude) + fraction;
    return all > magnitude;
}

static bool has_nan_operand(const struct worker *worker, const struct operation *operation,
                            uint32_t lane)
{
    for (size_t i = 0; i < LENGTH_OF(operation->operands) && operation->operands[i]; i++) {
        if (isnan(float_decode(operand_row(worker, operation, i)->values[lane], operation->size)))
            return true;
    }
    return false;
}

void check_for_nan(struct worker *worker, const struct operation *operation)
{
    struct nan_sources *nans = &worker->inspector->nans;
    const struct row *result = &worker->rows[operation->result];
    if (!result->has_bounds || nans->is_found ||
        !may_have_nan(worker, result->values, operation->size))
        return;
    ACTIVE_FOREACH (lane, worker) {
        if (!is_nan(row_get(result, lane), operation->size) ||
            has_nan_operand(worker, operation, lane))
            continue;
        size_t size = worker->run->width * sizeof *nans->of_lanes;
        if (!nans->of_lanes)
            nans->of_lanes = memory_zeroed(size);
        else if (!nans->has_any)
            memset(nans->of_lanes, 0, size);
        nans->of_lanes[lane] =
            (struct nan_source){operation,
                                {operand_row(worker, operation, 0)->values[lane],
                                 operand_row(worker, operation, 1)->values[lane]}};
        nans->last_lane = lane;
        nans->has_any = true;
        inspect_opcodes(worker, OP_STORE, OP_IMAGE_WRITE);
    }
}

void check_stored_nan(struct worker *worker, const struct lane_write *write)
{
    struct nan_sources *nans = &worker->inspector->nans;
    const struct lane_access *access = &write->access;
    if (nans->is_found || !place_is_output(access->place) || !is_nan(write->value, access->size))
        return;
    /* It may have come through shared memory. */
    uint32_t lane = nans->of_lanes[access->lane].operation ? access->lane : nans->last_lane;
    const struct nan_source *source = &nans->of_lanes[lane];
    struct likely_cause *cause =
        cause_add(worker, CAUSE_NAN, access->place,
                  lane_event(worker, lane, ACTION_READ, source->operation->line));
    nans->is_found = true;
    nans->has_any = false;
    if (!cause)
        return;
    cause->site.other = lane_event(worker, access->lane, ACTION_WRITE, access->operation->line);
    cause->site.offset = (int64_t)(access->at - access->place->start);
    cause->site.operation = *source->operation;
    memcpy(cause->site.operands, source->operands, sizeof source->operands);
}

/* A fraction that loses digits is the point of mediump, but a whole number that does is not. */
static bool fits_in_half(struct scalar_value value, unsigned size)
{
    double number = float_decode(value.bits, size);
    if (!isfinite(number))
        return true;
    if (value.bound == 0 && number == rint(number))
        return half_decode(half_encode(number)) == number;
    return fabs(number) <= float_format_of(2).max;
}

static bool fits_in_16_bits(const struct operation *operation, struct scalar_value value)
{
    if (operation->code == OP_FLOAT_RELAX)
        return fits_in_half(value, operation->size);
    int64_t number = sign_extend(value.bits, operation->size);
    return operation->number == FREE_MEDIUMP_SIGNED ? number == (int16_t)number
                                                    : value.bits <= UINT16_MAX;
}

void check_mediump(struct worker *worker, const struct operation *operation)
{
    if (worker->inspector->has_found_mediump ||
        (operation->code == OP_MARK_FREE && operation->number == FREE_BY_CHOICE))
        return;
    ACTIVE_FOREACH (lane, worker) {
        struct scalar_value value = row_get(operand_row(worker, operation, 0), lane);
        if (!is_real(value.state) || fits_in_16_bits(operation, value))
            continue;
        struct likely_cause *cause = cause_add(
            worker, CAUSE_MEDIUMP, NULL, lane_event(worker, lane, ACTION_READ, operation->line));
        if (cause) {
            cause->site.operation = *operation;
            cause->site.operands[0] = value.bits;
        }
        worker->inspector->has_found_mediump = true;
        return;
    }
}
