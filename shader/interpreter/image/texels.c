/* Conversions between texels and the values that shaders see: GL 4.6 sections 2.3.4 and 2.3.5, and
 * OpenCL C 3.0 section 8.3. */
#include <math.h>
#include <sys/param.h>

#include "shader/bytecode/floats.h"
#include "shader/interpreter/doubts/freedom.h"
#include "shader/interpreter/image/image.h"

enum { ALPHA = 3, SMALL_EXPONENT_BITS = 5, WORD = sizeof(uint32_t) };

struct texel_format texel_format_of(const struct image *image, bool is_srgb)
{
    struct layout *layout =
        layout_of_image(&(struct image){image->api, image->channels, image->type, 1, 1, 1});
    struct texel_format format = {.is_srgb = is_srgb};
    if (!layout)
        return format;
    format.size = layout->tables.items[0].stride;
    ARRAY_FOREACH (field, &layout->tables.items[0].fields) {
        char letter = field->name[1];
        const char *filled = letter == 'l'   ? "rgb"
                             : letter == 'i' ? "rgba"
                             : letter == 'd' || (letter == 's' && format.size == 1)
                                 ? "r"
                                 : &field->name[1];
        for (int i = 0; i < TEXEL_CHANNELS; i++) {
            if (strchr(filled, "rgba"[i]))
                format.channels[i] =
                    (struct texel_channel){field->scalar, field->offset, filled[1] && i,
                                           (double)scalar_full_scale(field->scalar)};
        }
    }
    layout_destroy(layout);
    return format;
}

static bool is_srgb(const struct texel_format *format, int channel)
{
    return format->is_srgb && channel != ALPHA;
}

double texel_decode(const struct texel_format *format, int index, const uint8_t *texel)
{
    const struct texel_channel *channel = &format->channels[index];
    if (!channel->scalar.bits)
        return index == ALPHA;
    double value = scalar_value(channel->scalar, texel + channel->offset);
    if (channel->scale == 0)
        return value;
    value = MAX(value / channel->scale, -1);
    if (is_srgb(format, index))
        return value <= 0.04045 ? value / 12.92 : pow((value + 0.055) / 1.055, 2.4);
    return value;
}

/* Returns the bits, and widens the bound. Those of 10 and 11 bits are halves with less of a
 * fraction and no sign. */
static uint64_t encode_float(unsigned bits, double value, double *bound)
{
    struct float_format format = float_format_of(MAX(bits / 8, 2));
    unsigned dropped = bits < 16 ? format.fraction_bits - (bits - SMALL_EXPONENT_BITS) : 0;
    uint64_t word = float_encode(dropped && value <= 0 ? 0 : value, MAX(bits / 8, 2)) >> dropped;
    double stored = float_decode(word << dropped, MAX(bits / 8, 2));
    if (!isfinite(stored))
        *bound = stored == value && *bound == 0 ? 0 : INFINITY;
    else if ((bits < 32 && (*bound != 0 || stored != value)) ||
             (stored != 0 && fabs(stored) < format.min_normal))
        *bound += ldexp(format.epsilon, (int)dropped) * fabs(stored) + format.min_normal;
    return word;
}

/* A driver may take either of the two nearest steps. */
static uint64_t encode_normalised(const struct texel_channel *channel, double value, double *bound)
{
    const double on_a_step = 1.0 / 64;
    double lowest = channel->scalar.encoding == ENCODING_SNORM ? -1 : 0;
    double steps = (value > lowest ? MIN(value, 1) : lowest) * channel->scale;
    double nearest = rint(steps);
    double reach = isnan(value)                                      ? INFINITY
                   : value - *bound >= 1 || value + *bound <= lowest ? 0
                                                                     : *bound * channel->scale;
    reach += fabs(steps - nearest);
    *bound = reach < on_a_step ? 0 : (ceil(reach) + on_a_step) / channel->scale;
    return (uint64_t)(int64_t)nearest;
}

static uint64_t encode_integer(struct scalar scalar, double value, double *bound)
{
    bool is_signed = scalar.encoding == ENCODING_INT;
    double highest = ldexp(1, scalar.bits - is_signed) - 1;
    double held = value > highest                           ? highest
                  : value >= (is_signed ? -highest - 1 : 0) ? value
                  : is_signed                               ? -highest - 1
                                                            : 0;
    /* OpenCL saturates, and OpenGL leaves it to the driver. */
    *bound = held == value ? *bound : INFINITY;
    return (uint64_t)(int64_t)held;
}

double texel_encode(const struct texel_format *format, int index, double value, double bound,
                    uint8_t *texel)
{
    const struct texel_channel *channel = &format->channels[index];
    struct scalar scalar = channel->scalar;
    uint64_t bits = 0;
    if (!scalar.bits || channel->repeats_red)
        return 0;
    if (is_srgb(format, index)) {
        value = value <= 0.0031308 ? 12.92 * value : 1.055 * pow(value, 1 / 2.4) - 0.055;
        bound = 13 * bound + 1 / channel->scale;
    }
    if (scalar.encoding == ENCODING_FLOAT)
        bits = encode_float(scalar.bits, value, &bound);
    else if (scalar.encoding == ENCODING_SHARED_EXPONENT)
        bound = INFINITY;
    else if (channel->scale != 0)
        bits = encode_normalised(channel, value, &bound);
    else
        bits = encode_integer(scalar, value, &bound);
    uint64_t mask = (UINT64_MAX >> (64 - scalar.bits)) << scalar.shift;
    uint64_t word =
        (word_load(texel + channel->offset, scalar.size) & ~mask) | (bits << scalar.shift & mask);
    memcpy(texel + channel->offset, &word, scalar.size);
    return is_srgb(format, index) ? 3 * bound : bound;
}

static bool formats_are_equal(const struct texel_format *a, const struct texel_format *b)
{
    for (int i = 0; i < TEXEL_CHANNELS; i++) {
        if (memcmp(&a->channels[i].scalar, &b->channels[i].scalar, sizeof(struct scalar)) != 0 ||
            a->channels[i].offset != b->channels[i].offset)
            return false;
    }
    return a->size == b->size;
}

static bool holds_texel(const struct device_memory *memory, uint64_t offset,
                        const struct texel_format *format)
{
    return format->size && format->size <= MAX_TEXEL_SIZE &&
           range_covers((struct range){0, memory->size}, range_at(offset, format->size));
}

/* A transfer converts no colours, so both formats count as linear. */
void texel_write(struct device_memory *memory, uint64_t offset, const struct texel_format *format,
                 const uint8_t *texel, const struct texel_format *given)
{
    if (!holds_texel(memory, offset, format))
        return;
    if (formats_are_equal(format, given)) {
        device_memory_write(memory, offset, texel, format->size);
        return;
    }
    uint8_t bytes[MAX_TEXEL_SIZE] = {0};
    double bound = 0;
    for (int i = 0; i < TEXEL_CHANNELS; i++) {
        double value = texel_decode(given, i, texel);
        double error = given->channels[i].scale != 0 && value != 0 && value != 1 ? 0x1p-22 : 0;
        bound = fmax(bound, texel_encode(format, i, value, error, bytes));
    }
    device_memory_write(memory, offset, bytes, format->size);
    if (bound == 0)
        return;
    device_memory_set_state(memory, range_at(offset, format->size),
                            BYTE_DEFINED | (bound < INFINITY ? BYTE_INEXACT_TEXEL : BYTE_UNKNOWN));
    for (uint64_t i = offset / WORD; i <= (offset + format->size - 1) / WORD; i++)
        memory->bounds[i] = MAX(bound_pack(bound), format->size % WORD ? memory->bounds[i] : 0);
}

void texel_compare(const struct device_memory *memory, uint64_t offset,
                   const struct texel_format *format, const uint8_t *actual,
                   const struct texel_format *given, struct comparison *comparison)
{
    if (!holds_texel(memory, offset, format))
        return;
    bool is_converted = !formats_are_equal(format, given);
    for (int i = 0; i < TEXEL_CHANNELS; i++) {
        const struct texel_channel *channel = &format->channels[i];
        uint64_t at = offset + channel->offset;
        unsigned all = 0;
        for (unsigned byte = 0; byte < channel->scalar.size; byte++)
            all |= memory->states[at + byte] ^ BYTE_DEFINED;
        if (!channel->scalar.bits || channel->repeats_red || !given->channels[i].scalar.bits)
            continue;
        /* Atomics can keep the bits of a float in an integer's channel. */
        bool holds_float = all & BYTE_INEXACT_FLOAT && channel->scalar.encoding != ENCODING_FLOAT;
        if (holds_float && !is_converted && channel->scalar.bits == 32) {
            device_memory_compare(memory, at, actual + channel->offset, WORD, comparison);
            continue;
        }
        if (holds_float || all & ~(BYTE_INEXACT_TEXEL | BYTE_INEXACT_FLOAT)) {
            comparison->open += memory->states[at] ? MAX(channel->scalar.bits / 8, 1) : 0;
            continue;
        }
        double expected = texel_decode(format, i, memory->data + offset);
        double bound = texel_storage_error(channel) + texel_flush_error(channel, expected) +
                       (all ? bound_unpack(memory->bounds[at / WORD]) : 0);
        if (is_converted) {
            uint8_t bytes[MAX_TEXEL_SIZE] = {0};
            bound = texel_encode(given, i, expected, bound + 0x1p-22 * fabs(expected), bytes);
            expected = texel_decode(given, i, bytes);
        }
        comparison_add(comparison, at, MAX(channel->scalar.bits / 8, 1), expected, bound,
                       texel_decode(given, i, actual),
                       float_format_of(MAX(channel->scalar.bits / 8, 2)).max);
    }
}

/* Between a channel's value and the next that it can hold; zero if it holds any float. */
static double conversion_step(const struct texel_format *format, int index, double value)
{
    const struct texel_channel *channel = &format->channels[index];
    uint8_t stored[MAX_TEXEL_SIZE] = {0};
    if (channel->scale != 0)
        return 1 / channel->scale;
    return channel->scalar.bits < 32 ? texel_encode(format, index, value, BOUND_NEGLIGIBLE, stored)
                                     : 0;
}

/* Whether the driver's texel differs by no more than the conversion and the bounds explain. */
static bool texel_is_near(const struct device_memory *memory, uint64_t offset,
                          const struct texel_format *format, const uint8_t *actual)
{
    for (int i = 0; i < TEXEL_CHANNELS; i++) {
        if (!format->channels[i].scalar.bits)
            continue;
        uint64_t at = offset + format->channels[i].offset;
        double expected = texel_decode(format, i, memory->data + offset);
        double bound =
            memory->states[at] & BYTE_INEXACT ? bound_unpack(memory->bounds[at / WORD]) : 0;
        if (fabs(expected - texel_decode(format, i, actual)) >
            (bound < INFINITY ? bound : 0) + 2.5 * conversion_step(format, i, expected))
            return false;
    }
    return true;
}

void texels_compare_variation(const struct device_memory *memory, struct range range,
                              const struct texel_format *format, const uint8_t *actual,
                              struct comparison *comparison)
{
    uint64_t size = device_memory_length(memory, range);
    if (!memory->freedom || !memory->freedom->has_variation ||
        !holds_texel(memory, range.start, format))
        return;
    /* The interpreter's second run does not vary the conversion. */
    uint8_t *rounded = memory_copy(actual, size);
    for (uint64_t i = 0; i + format->size <= size; i += format->size) {
        if (texel_is_near(memory, range.start + i, format, actual + i))
            memcpy(rounded + i, memory->data + range.start + i, format->size);
    }
    freedom_compare_variation(memory, range_at(range.start, size), rounded, comparison);
    free(rounded);
}
