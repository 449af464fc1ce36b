#include "model/execution/expectation.h"

#include <sys/param.h>

#include "model/execution/state.h"

enum { MAX_NUMBERS = 64, WORD = sizeof(uint32_t) };

double memory_tolerance(const struct device_memory *memory, uint64_t offset, unsigned size)
{
    double bound = device_memory_length(memory, range_at(offset, size)) == size ? 0 : INFINITY;
    for (uint64_t at = offset; at < offset + size && bound < INFINITY; at++) {
        unsigned inexact = memory->states[at] ^ BYTE_DEFINED;
        if (inexact & ~BYTE_INEXACT_TEXEL && inexact != byte_inexact_of_size(size))
            return INFINITY;
        if (inexact)
            bound = MAX(
                bound,
                bound_unpack(memory->bounds[(inexact & BYTE_INEXACT_TEXEL ? at : offset) / WORD]));
    }
    return bound > BOUND_NEGLIGIBLE ? bound * (1 + BLAME_MARGIN) : 0;
}

double wrong_number_error(const struct wrong_number *number)
{
    double error = fabs(number->expected - number->actual);
    return error < DBL_MAX ? error : DBL_MAX;
}

/* An exact byte is compared with its exact neighbours. */
static struct range grow_in_buffer(const struct device_memory *memory, struct range room,
                                   const struct wrong_number *wrong,
                                   struct expectation *expectation)
{
    bool is_exact = wrong->size == 1;
    double limit = is_exact ? DBL_MIN : wrong_number_error(wrong);
    uint64_t word = wrong->offset - wrong->offset % WORD;
    bool has_exact_word = is_exact && range_covers(room, range_at(word, WORD)) &&
                          memory_tolerance(memory, word, WORD) == 0;
    unsigned size = has_exact_word ? WORD : wrong->size;
    struct range range = range_at(has_exact_word ? word : wrong->offset, size);
    expectation->float_size = is_exact ? 0 : size;
    expectation->tolerance = memory_tolerance(memory, range.start, size);
    for (int side = 0; side < 2; side++) {
        while (range.end - range.start < (uint64_t)MAX_NUMBERS * size) {
            struct range next = range_at(side ? range.end : range.start - size, size);
            double tolerance =
                range_covers(room, next) ? memory_tolerance(memory, next.start, size) : INFINITY;
            if (!(tolerance < limit))
                break;
            expectation->tolerance = MAX(expectation->tolerance, tolerance);
            range = range_hull(range, next);
        }
    }
    return range;
}

static struct range take_texel(const struct delivery *delivery, struct region_run run,
                               const struct wrong_number *wrong, struct expectation *expectation)
{
    const struct texel_format *format = &delivery->format;
    uint64_t texel = wrong->offset - (wrong->offset - run.at) % format->size;
    expectation->tolerance = wrong->bound * (1 + BLAME_MARGIN);
    for (int i = 0; i < TEXEL_CHANNELS; i++) {
        const struct texel_channel *channel = &format->channels[i];
        if (channel->scalar.bits)
            expectation->tolerance = MAX(
                expectation->tolerance,
                memory_tolerance(delivery->memory, texel + channel->offset, channel->scalar.size));
    }
    return expectation->tolerance < wrong_number_error(wrong) ? range_at(texel, format->size)
                                                              : (struct range){0};
}

struct expectation expectation_of(const struct compared_result *result)
{
    const struct delivery *delivery = result->delivery;
    struct expectation expectation = {0};
    if (!delivery || delivery->is_converted)
        return expectation;
    REGION_RUN_FOREACH (run, &delivery->region, delivery->packed) {
        struct comparison comparison = {.margin = result->bytes.margin};
        delivery_compare(delivery, run, &comparison);
        if (!comparison.wrong || comparison.first.is_one_of_too_many)
            continue;
        struct range range = delivery->format.size
                                 ? take_texel(delivery, run, &comparison.first, &expectation)
                                 : grow_in_buffer(delivery->memory, range_at(run.at, run.length),
                                                  &comparison.first, &expectation);
        if (range_is_empty(range) || !(expectation.tolerance < INFINITY))
            return (struct expectation){0};
        expectation.bytes = range_at(run.packed + range.start - run.at, range.end - range.start);
        ARRAY_APPEND(&expectation.values, delivery->memory->data + range.start,
                     range.end - range.start);
        break;
    }
    return expectation;
}
