/* Finds the operation that does most to loosen the outputs. Each inexact value takes its source
 * from the operand that gives it most of its bound, unless its own operation makes the relative
 * bound grow by more. A free value keeps the source that first made it so. A worker follows a group
 * from its first inexact or free value on, and only a few groups. */
#include <sys/param.h>

#include "shader/interpreter/bounds.h"
#include "shader/interpreter/causes/inspector.h"

enum {
    MAX_FOLLOWED_GROUPS = 4,         /* for each of the two reasons */
    MAX_FOLLOWED_WORK = 1 << 14,     /* values, after which no other group starts for a bound */
    MAX_WORK_IN_ALL_LANES = 1 << 16, /* after which a long group goes on with a few */
    FEW_LANES = 4,
    MAX_STORED_SOURCES = 1 << 18,
    NOTABLE_GROWTH = 16,
    PLAIN_GROWTH = 4, /* what a few roundings come to */
};

/* An output that depends on the order of atomics says more than the values that led to it. */
#define WEIGHT_OF_FREE 1.0
#define WEIGHT_OF_UNORDERED_ATOMIC 2.0

static struct error_source *source_of(const struct worker *worker, uint32_t number, uint32_t lane)
{
    return &worker->inspector->errors.sources[(size_t)number * worker->run->width + lane];
}

static bool is_loose(struct scalar_value value)
{
    return value.bound != 0 || value.state & STATE_FREE;
}

static bool is_followed(const struct worker *worker, uint32_t lane, struct scalar_value value)
{
    return lane < worker->inspector->errors.lanes || value.state & STATE_FREE;
}

/* From 0 to 1. Next to a denormal, a flush to zero counts as a rounding. */
static double relative_bound(struct scalar_value value, unsigned size)
{
    struct float_format format = float_format_of(size);
    double magnitude = fabs(float_decode(value.bits, size));
    return value.bound < INFINITY && !isnan(magnitude)
               ? value.bound / (magnitude + value.bound + format.min_normal / format.epsilon)
               : value.bound != 0;
}

static struct error_source freed(struct error_source source)
{
    source.makes_free = source.kind != IMPRECISION_NONE;
    source.residual = 0;
    return source;
}

static struct error_source freed_here(const struct operation *operation, enum imprecision_kind kind)
{
    return (struct error_source){operation->line, kind, .makes_free = true};
}

/* What a branch or an address in doubt has made free carries no source of its own. */
static struct error_source with_decision(const struct worker *worker, struct error_source source,
                                         value_state state)
{
    return state & STATE_FREE && !source.makes_free ? worker->inspector->errors.decision : source;
}

static struct error_source register_source(const struct worker *worker, uint32_t number,
                                           uint32_t lane)
{
    struct scalar_value value = row_get(&worker->rows[number], lane);
    return is_loose(value) ? with_decision(worker, *source_of(worker, number, lane), value.state)
                           : (struct error_source){0};
}

static struct error_source stored_source(const struct worker *worker, const uint8_t *bytes,
                                         value_state state)
{
    const struct error_source *source =
        map_get(&worker->inspector->errors.stored, (uintptr_t)bytes);
    return with_decision(worker, source ? *source : (struct error_source){0}, state);
}

/* The operand that does most to loosen a result. */
struct loosest {
    struct error_source source;
    double relative_bound;
    bool is_free;
};

static struct loosest loosest_operand(const struct worker *worker,
                                      const struct operation *operation, uint32_t lane)
{
    bool adds = operation->code == OP_FLOAT_ADD || operation->code == OP_FLOAT_SUBTRACT;
    bool converts = operation->code >= OP_FLOAT_RESIZE && operation->code <= OP_FLOAT_TO_SIGNED;
    struct loosest loosest = {0};
    double most = 0;
    for (size_t i = 0; i < LENGTH_OF(operation->operands); i++) {
        struct scalar_value value = row_get(operand_row(worker, operation, i), lane);
        if (!is_loose(value))
            continue;
        struct error_source source = register_source(worker, operation->operands[i], lane);
        double relative = relative_bound(value, converts ? operation->variant : operation->size);
        double share = adds || operation->code == OP_FLOAT_COMPARE ? value.bound : relative;
        if (value.state & STATE_FREE && (!loosest.is_free || !loosest.source.kind))
            loosest = (struct loosest){source, 1, true};
        else if (!loosest.is_free && !(share <= most))
            loosest = (struct loosest){source, .relative_bound = relative};
        most = MAX(most, share);
    }
    return loosest;
}

static enum imprecision_kind kind_of_function(const struct worker *worker,
                                              const struct operation *operation)
{
    switch (operation->variant) {
    case MATH_CEIL:
    case MATH_FLOOR:
    case MATH_FMOD:
    case MATH_FRACT:
    case MATH_MODF:
    case MATH_REMAINDER:
    case MATH_RINT:
    case MATH_ROUND:
    case MATH_SIGN:
    case MATH_TRUNC:
        return IMPRECISION_COMPARISON;
    case MATH_FMA:
        return IMPRECISION_ROUNDING;
    default:
        return operation->number == PRECISION_MEDIUM ? IMPRECISION_MEDIUMP
               : operation->number != PRECISION_FULL || worker->bytecode->has_fast_math
                   ? IMPRECISION_FAST_MATH
                   : IMPRECISION_FUNCTION;
    }
}

/* IMPRECISION_NONE if it only passes a bound on. */
static enum imprecision_kind kind_of_rounding(const struct worker *worker,
                                              const struct operation *operation)
{
    switch (operation->code) {
    case OP_FLOAT_ADD ... OP_FLOAT_MULTIPLY:
    case OP_FLOAT_RESIZE ... OP_FLOAT_FROM_SIGNED:
        return IMPRECISION_ROUNDING;
    case OP_FLOAT_DIVIDE:
        return worker->bytecode->has_fast_math ? IMPRECISION_FAST_MATH : IMPRECISION_FUNCTION;
    case OP_FLOAT_RELAX:
        return IMPRECISION_MEDIUMP;
    case OP_MATH:
        return kind_of_function(worker, operation);
    default:
        return IMPRECISION_NONE;
    }
}

/* Whether a later cancellation or comparison would only bring out its error. */
static bool is_coarse(struct error_source source)
{
    return source.growth >= NOTABLE_GROWTH && source.kind > IMPRECISION_CONTRACTION;
}

static double operand_number(const struct worker *worker, const struct operation *operation,
                             int index, uint32_t lane)
{
    return float_decode(operand_row(worker, operation, index)->values[lane], operation->size);
}

/* The residual of a product in a sum, if its rounding is a fair part of the sum's bound. */
static double residual_in_sum(const struct worker *worker, const struct operation *sum,
                              uint32_t lane, double bound)
{
    enum { FAIR_PART = 8 };
    double epsilon = float_format_of(sum->size).epsilon;
    for (int i = 0; i < 2; i++) {
        double residual = register_source(worker, sum->operands[i], lane).residual;
        double product = fabs(operand_number(worker, sum, i, lane));
        if (residual != 0 && FAIR_PART * epsilon * product >= bound)
            return residual * product;
    }
    return 0;
}

static struct error_source source_of_bound(const struct worker *worker,
                                           const struct operation *operation, uint32_t lane,
                                           struct scalar_value result)
{
    struct loosest loosest = loosest_operand(worker, operation, lane);
    struct error_source source = loosest.source;
    struct error_source own = {operation->line, .kind = kind_of_rounding(worker, operation)};
    if (!own.kind)
        return source;
    double epsilon = float_format_of(operation->size).epsilon;
    double relative = relative_bound(result, operation->size);
    double value = float_decode(result.bits, operation->size);
    own.growth = (float)(relative / MAX(loosest.relative_bound, epsilon));
    source.growth = MIN(source.growth, (float)(relative / epsilon));
    source.is_contracted &= relative > 0.25;
    bool adds = operation->code == OP_FLOAT_ADD || operation->code == OP_FLOAT_SUBTRACT;
    double residual = adds ? residual_in_sum(worker, operation, lane, result.bound) : 0;
    if (residual != 0) {
        own.kind = IMPRECISION_CONTRACTION;
        own.is_contracted = 2 * fabs(residual) >= fabs(value);
    }
    own.is_inherited = own.growth < PLAIN_GROWTH &&
                       loosest.relative_bound > PLAIN_GROWTH * epsilon &&
                       (!source.kind || source.is_inherited);
    bool only_amplifies = own.kind == IMPRECISION_ROUNDING || own.kind == IMPRECISION_CONTRACTION ||
                          own.kind == IMPRECISION_COMPARISON;
    bool says_more = source.kind == IMPRECISION_ROUNDING && own.kind != IMPRECISION_ROUNDING &&
                     source.growth < PLAIN_GROWTH;
    if (!source.kind || says_more ||
        (own.growth > source.growth && !(only_amplifies && is_coarse(source))))
        source = own;
    source.residual = 0;
    if (operation->code == OP_FLOAT_MULTIPLY && operation->variant && isnormal(value))
        source.residual = (float)(fma(operand_number(worker, operation, 0, lane),
                                      operand_number(worker, operation, 1, lane), -value) /
                                  value);
    return source;
}

static struct error_source source_of_freedom(const struct worker *worker,
                                             const struct operation *operation, uint32_t lane)
{
    const struct run *run = worker->run;
    struct loosest loosest = loosest_operand(worker, operation, lane);
    if (operation->code == OP_ATOMIC)
        return freed_here(operation, IMPRECISION_ATOMIC_ORDER);
    if (operation->code == OP_BUILTIN ||
        (operation->code == OP_COLLECTIVE &&
         (operation->flags & OP_SUBGROUP ? run->guesses_subgroups : run->guesses_groups)))
        return freed_here(operation, IMPRECISION_GROUP_SIZE);
    if (loosest.is_free)
        return loosest.source;
    switch (operation->code) {
    case OP_MARK_FREE:
        return freed_here(operation, operation->number    ? IMPRECISION_MEDIUMP
                                     : operation->variant ? IMPRECISION_ROUNDING
                                                          : IMPRECISION_FUNCTION);
    case OP_COLLECTIVE:
        return worker->doubted_lanes ? worker->inspector->errors.decision
                                     : freed_here(operation, IMPRECISION_ROUNDING);
    case OP_FLOAT_COMPARE:
    case OP_FLOAT_TO_UNSIGNED:
    case OP_FLOAT_TO_SIGNED:
    case OP_MATH:
        /* Any comparison has some values that lie close, so blame it unless the bound was wide. */
        return is_coarse(loosest.source) || loosest.source.is_contracted ||
                       (loosest.source.kind && loosest.relative_bound > 0.25)
                   ? freed(loosest.source)
                   : freed_here(operation, IMPRECISION_COMPARISON);
    default:
        return freed(loosest.source);
    }
}

static struct error_source source_of_load(const struct worker *worker,
                                          const struct operation *operation, uint32_t lane,
                                          value_state state)
{
    struct lane_access access = {.size = operation->size, lane, ACTION_READ, operation};
    if (integer_state(operand_row(worker, operation, 0), lane) & STATE_FREE)
        return freed(register_source(worker, operation->operands[0], lane));
    if (!locate_access(worker, &access, 0, operation->number))
        return (struct error_source){0};
    return stored_source(worker, access.place->memory.data + access.at, state);
}

static struct error_source source_of_result(const struct worker *worker,
                                            const struct operation *operation, uint32_t lane,
                                            struct scalar_value result)
{
    const uint32_t *operands = operation->operands;
    struct scalar_value first = row_get(operand_row(worker, operation, 0), lane);
    switch (operation->code) {
    case OP_MOVE:
        return register_source(worker, operands[0], lane);
    case OP_SELECT:
        return register_source(worker, operands[first.state & STATE_FREE ? 0 : 2 - !!first.bits],
                               lane);
    case OP_LOAD:
        return source_of_load(worker, operation, lane, result.state);
    default:
        return result.state & STATE_FREE ? source_of_freedom(worker, operation, lane)
                                         : source_of_bound(worker, operation, lane, result);
    }
}

static void follow_result(struct worker *worker, const struct operation *operation)
{
    const struct row *row = &worker->rows[operation->result];
    ACTIVE_FOREACH (lane, worker) {
        if (!row->has_states && lane >= worker->inspector->errors.lanes)
            break;
        struct scalar_value result = row_get(row, lane);
        if (!is_followed(worker, lane, result) || !is_loose(result))
            continue;
        struct error_source source = source_of_result(worker, operation, lane, result);
        /* A built-in variable is read before the first line. */
        source.line = source.line ? source.line : operation->line;
        *source_of(worker, operation->result, lane) = source;
    }
}

/* The first of an image operation's coordinates that is free. */
static struct error_source source_of_position(const struct worker *worker,
                                              const struct operation *operation, uint32_t lane)
{
    for (uint32_t number = STAGED_COORDINATE; number < STAGED_COORDINATE + 3; number++) {
        if (row_get(&worker->rows[number], lane).state & STATE_FREE)
            return register_source(worker, number, lane);
    }
    return operation->code == OP_IMAGE_SAMPLE ? freed_here(operation, IMPRECISION_TEXEL)
                                              : (struct error_source){0};
}

static const struct image_binding *image_of(const struct worker *worker,
                                            const struct operation *operation, uint32_t lane)
{
    uint32_t variable = pointer_variable(operand_row(worker, operation, 0)->values[lane]);
    return variable < worker->bytecode->variables.count &&
                   worker->places[variable].space == SPACE_IMAGE
               ? worker->run->launch->bindings[variable].image
               : NULL;
}

static void follow_texel_read(struct worker *worker, const struct operation *operation)
{
    ACTIVE_FOREACH (lane, worker) {
        const struct image_binding *image = image_of(worker, operation, lane);
        for (uint32_t i = 0; i < TEXEL_CHANNELS && image; i++) {
            struct scalar_value value = row_get(&worker->rows[STAGED_TEXEL + i], lane);
            struct error_source *source = source_of(worker, STAGED_TEXEL + i, lane);
            double growth = relative_bound(value, sizeof(float)) / FLT_EPSILON;
            const struct texel_channel *channel = &image->format.channels[i];
            /* Any wider bound came with the texel. */
            bool converts = image->format.is_srgb || texel_storage_error(channel) != 0 ||
                            (channel->scale != 0 && growth < PLAIN_GROWTH);
            *source = converts || operation->code == OP_IMAGE_SAMPLE
                          ? (struct error_source){operation->line, IMPRECISION_TEXEL,
                                                  .growth = (float)growth}
                          : (struct error_source){0};
            if (value.state & STATE_FREE)
                *source = source_of_position(worker, operation, lane);
        }
    }
}

static void note_output(struct worker *worker, struct error_source source, double weight,
                        uint32_t lane, uint32_t line)
{
    struct imprecision *imprecision = &worker->result.imprecision;
    /* Or a later launch would outweigh the one that it has its error from. */
    if (source.is_inherited && !source.makes_free)
        weight = MIN(weight, FLT_EPSILON);
    if (source.kind && weight > imprecision->weight)
        *imprecision = (struct imprecision){source.kind, source.line ? source.line : line, weight};
    /* Among many sums, a few cancel by chance. */
    if (!source.is_contracted ||
        (!source.makes_free &&
         4 * ++worker->inspector->errors.contracted_outputs < worker->active_count))
        return;
    struct likely_cause *cause = cause_add(worker, CAUSE_CONTRACTION, NULL,
                                           lane_event(worker, lane, ACTION_READ, source.line));
    if (cause)
        cause->site.other =
            lane_event(worker, lane, source.makes_free ? ACTION_BRANCH : ACTION_WRITE, line);
}

/* Returns the weight of the value. That of a normalised one counts against the format's range. */
static double follow_channel(struct worker *worker, const struct lane_write *write)
{
    const struct operation *operation = write->access.operation;
    uint32_t lane = write->access.lane;
    const struct texel_format *format = &image_of(worker, operation, lane)->format;
    int channel = (int)write->from_register - STAGED_TEXEL;
    double value = word_to_float(write->value.bits);
    bool is_normalised = format->channels[channel].scale != 0;
    uint8_t bytes[MAX_TEXEL_SIZE] = {0};
    note_output(worker, source_of_position(worker, operation, lane), WEIGHT_OF_FREE, lane,
                operation->line);
    if (operation->variant & IMAGE_INTEGER_TEXELS)
        return WEIGHT_OF_FREE;
    double own = texel_encode(format, channel, value, 0, bytes);
    if (own > 0)
        note_output(worker, (struct error_source){operation->line, .kind = IMPRECISION_TEXEL},
                    is_normalised ? own : 1 / (1 + fabs(value) / own), lane, operation->line);
    return is_normalised ? MIN(write->value.bound, 1) : relative_bound(write->value, sizeof(float));
}

/* Replaces the source and weight of the operand, if the order of the atomics matters more. */
static void follow_atomic(struct worker *worker, const struct lane_write *write,
                          struct error_source *source, double *weight)
{
    const struct lane_access *access = &write->access;
    const struct operation *operation = access->operation;
    const struct touched_memory *touched = access->place->touched;
    bool is_integer = operation->variant <= OP_LESS_SIGNED;
    if (!touched || (is_integer && __builtin_popcount(touched->use.atomics) == 1) ||
        !(row_get(&worker->rows[operation->result], access->lane).state & STATE_FREE) ||
        (write->value.state & STATE_FREE && operation->variant < OP_COUNT))
        return;
    struct scalar_value after = atomic_peek(worker, access);
    if (after.state & STATE_FREE) {
        *source = freed_here(operation, IMPRECISION_ATOMIC_ORDER);
        *weight = is_integer ? WEIGHT_OF_FREE : WEIGHT_OF_UNORDERED_ATOMIC;
    } else if (after.bound != 0 && operation->variant == OP_FLOAT_ADD && !is_coarse(*source)) {
        *weight = relative_bound(after, access->size);
        *source = (struct error_source){operation->line, IMPRECISION_ATOMIC_ORDER,
                                        .growth = NOTABLE_GROWTH};
    }
}

static void follow_write(struct worker *worker, const struct lane_write *write)
{
    struct error_flow *errors = &worker->inspector->errors;
    const struct lane_access *access = &write->access;
    const struct operation *operation = access->operation;
    bool is_texel = operation->code == OP_IMAGE_WRITE;
    double weight = is_texel ? follow_channel(worker, write) : 0;
    struct error_source source = {0};
    if (is_loose(write->value) && is_followed(worker, access->lane, write->value)) {
        source = write->from_register
                     ? register_source(worker, write->from_register, access->lane)
                     : stored_source(worker, write->from_bytes, write->value.state);
        weight = write->value.state & STATE_FREE ? WEIGHT_OF_FREE
                 : is_texel                      ? weight
                                                 : relative_bound(write->value, access->size);
    }
    if (operation->code == OP_ATOMIC)
        follow_atomic(worker, write, &source, &weight);
    if (integer_state(operand_row(worker, operation, 0), access->lane) & STATE_FREE) {
        source = freed(register_source(worker, operation->operands[0], access->lane));
        errors->decision = source.kind ? source : errors->decision;
        weight = WEIGHT_OF_FREE;
    }
    if (place_is_output(access->place))
        note_output(worker, source, weight, access->lane, operation->line);
    if (is_texel)
        return;
    /* No compiler fuses a product through memory that others share. */
    source.residual = access->place->space == SPACE_PRIVATE ? source.residual : 0;
    uintptr_t address = (uintptr_t)(access->place->memory.data + access->at);
    struct error_source *stored = map_get(&errors->stored, address);
    if (!stored && source.kind && errors->stored.count < MAX_STORED_SOURCES)
        map_put(&errors->stored, address, stored = arena_alloc(&errors->arena, sizeof *stored));
    if (stored)
        *stored = source;
}

void errors_follow_branch(struct worker *worker, uint32_t block)
{
    struct error_flow *errors = &worker->inspector->errors;
    const struct block *branch = &worker->bytecode->blocks.items[block];
    const struct branch_region *region = map_get(&worker->regions, block);
    if (!errors->is_followed || !region)
        return;
    ACTIVE_FOREACH (lane, worker) {
        struct error_source source = register_source(worker, branch->condition, lane);
        if (!source.makes_free)
            continue;
        source.line = source.line ? source.line : branch->line;
        errors->decision = source;
        if (region->writes & ~(REACH_PRIVATE | REACH_SHARED))
            note_output(worker, source, WEIGHT_OF_FREE, lane, branch->line);
    }
}

/* Those that can be the first to make a value free. */
static const uint8_t freeing_opcodes[] = {
    OP_MARK_FREE,       OP_BUILTIN,    OP_FLOAT_COMPARE, OP_FLOAT_TO_UNSIGNED,
    OP_FLOAT_TO_SIGNED, OP_COLLECTIVE, OP_ATOMIC};

static bool may_have_freed(const struct worker *worker, const struct operation *operation)
{
    const struct row *result = &worker->rows[operation->result];
    if (!result->has_states || !memchr(freeing_opcodes, operation->code, sizeof freeing_opcodes))
        return false;
    for (uint32_t i = 0; i < worker->active_count; i++) {
        if (result->states[worker->active[i]] & STATE_FREE)
            return true;
    }
    return false;
}

static bool reads_texel(const struct operation *operation)
{
    return operation->code == OP_IMAGE_READ || operation->code == OP_IMAGE_SAMPLE;
}

static bool may_have_rounded(const struct worker *worker, const struct operation *operation)
{
    return worker->rows[operation->result].has_bounds || reads_texel(operation) ||
           operation->code == OP_IMAGE_WRITE;
}

static bool wants_inexact_group(const struct worker *worker)
{
    const struct error_flow *errors = &worker->inspector->errors;
    return worker->result.imprecision.weight < WEIGHT_OF_FREE &&
           errors->inexact_groups < MAX_FOLLOWED_GROUPS && errors->work < MAX_FOLLOWED_WORK;
}

static bool wants_free_group(const struct worker *worker)
{
    return worker->result.imprecision.weight < WEIGHT_OF_FREE &&
           worker->inspector->errors.free_groups < MAX_FOLLOWED_GROUPS;
}

void errors_choose_opcodes(struct worker *worker)
{
    if (wants_inexact_group(worker)) {
        inspect_opcodes(worker, OP_FLOAT_ADD, OP_FLOAT_FROM_SIGNED);
        inspect_opcodes(worker, OP_IMAGE_READ, OP_IMAGE_SAMPLE);
    }
    for (size_t i = 0; i < LENGTH_OF(freeing_opcodes); i++)
        worker->inspects[freeing_opcodes[i]] |= wants_free_group(worker);
}

static bool start_following(struct worker *worker, const struct operation *operation)
{
    struct error_flow *errors = &worker->inspector->errors;
    if (wants_inexact_group(worker) && may_have_rounded(worker, operation))
        errors->inexact_groups++;
    else if (wants_free_group(worker) && may_have_freed(worker, operation))
        errors->free_groups++;
    else
        return false;
    inspect_opcodes(worker, OP_NOTHING, OP_COUNT - 1);
    free(errors->sources);
    errors->sources = calloc((size_t)worker->bytecode->register_count * worker->run->width,
                             sizeof *errors->sources);
    return errors->is_followed = errors->sources;
}

void errors_follow(struct worker *worker, const struct operation *operation)
{
    struct error_flow *errors = &worker->inspector->errors;
    const struct row *result = &worker->rows[operation->result];
    if (!errors->is_followed && !start_following(worker, operation))
        return;
    errors->lanes = errors->work < MAX_WORK_IN_ALL_LANES ? MAX_GROUP_SIZE : FEW_LANES;
    errors->work += worker->active_count;
    if (operation->result && (result->has_states || result->has_bounds))
        follow_result(worker, operation);
    if (reads_texel(operation))
        follow_texel_read(worker, operation);
    errors->contracted_outputs = 0;
    visit_writes(worker, operation, follow_write);
}

void errors_reset(struct error_flow *errors)
{
    if (!errors->is_followed)
        return;
    map_free(&errors->stored, NULL);
    arena_release(&errors->arena);
    errors->decision = (struct error_source){0};
    errors->is_followed = false;
}
