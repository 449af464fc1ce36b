/* Filtering and addressing: GL 4.6 sections 8.13 to 8.15, and OpenCL C 3.0 section 8.2. */
#include <math.h>
#include <sys/param.h>

#include "shader/bytecode/samplers.h"
#include "shader/interpreter/image/fetch.h"

enum { ALPHA = 3, CUBE_FACES = 6, BORDER = -1 };

/* Hardware keeps eight bits of a coordinate's fraction. */
#define COORDINATE_STEP 0x1p-8
#define MAX_COORDINATE 0x1p40

struct lookup {
    const struct image_use *use;
    const struct sampler_state *sampler;
    unsigned dimensions;
    double coordinates[3];
    double errors[3];
    int64_t layer;
    bool is_free;
};

/* In one level, in texels. */
struct footprint {
    unsigned level;
    bool is_linear;
    bool is_access;
    double position[3];
};

static struct sampler_state opencl_sampler(uint64_t bits, const struct texel_format *format)
{
    static const enum wrap_mode wraps[] = {WRAP_NONE, WRAP_CLAMP_TO_EDGE, WRAP_CLAMP_TO_BORDER,
                                           WRAP_REPEAT, WRAP_MIRRORED_REPEAT};
    enum wrap_mode wrap = wraps[(bits & SAMPLER_ADDRESS_MASK) / 2 % LENGTH_OF(wraps)];
    return (struct sampler_state){{wrap, wrap, wrap},
                                  !(bits & SAMPLER_NORMALIZED),
                                  bits & SAMPLER_LINEAR,
                                  bits & SAMPLER_LINEAR,
                                  .border[ALPHA] = !format->channels[ALPHA].scalar.bits};
}

static int64_t wrapped(int64_t index, int64_t extent, enum wrap_mode mode)
{
    if (index >= 0 && index < extent)
        return index;
    if (extent <= 0)
        return BORDER;
    switch (mode) {
    case WRAP_REPEAT:
        return (index % extent + extent) % extent;
    case WRAP_MIRRORED_REPEAT:
        index = (index % (2 * extent) + 2 * extent) % (2 * extent);
        return index < extent ? index : 2 * extent - 1 - index;
    case WRAP_MIRROR_CLAMP_TO_EDGE:
        return MIN(index < 0 ? -1 - index : index, extent - 1);
    case WRAP_CLAMP_TO_EDGE:
        return index < 0 ? 0 : extent - 1;
    default:
        return BORDER;
    }
}

static void compare_depth(const struct lookup *lookup, struct texel *texel)
{
    const struct image_use *use = lookup->use;
    struct scalar_value given = row_get(&use->worker->rows[STAGED_REFERENCE], use->lane);
    double reference = word_to_float(given.bits);
    if (use->image->format.channels[0].scale != 0)
        reference = MIN(MAX(reference, 0), 1);
    double apart = reference - texel->values[0];
    bool passes = lookup->sampler->comparison & (apart < 0   ? RELATION_LESS
                                                 : apart > 0 ? RELATION_GREATER
                                                             : RELATION_EQUAL);
    *texel = (struct texel){{passes},
                            {fabs(apart) > given.bound + texel->bounds[0] + 0x1p-15 ? 0 : 1},
                            {texel->states[0]}};
}

/* It is first limited to what the format can hold. */
static struct texel border_texel(const struct lookup *lookup)
{
    const struct texel_format *format = &lookup->use->image->format;
    struct texel texel = {0};
    for (int i = 0; i < TEXEL_CHANNELS; i++) {
        const struct texel_channel *channel = &format->channels[i];
        double given = lookup->sampler->border[channel->repeats_red ? 0 : i];
        uint8_t bytes[MAX_TEXEL_SIZE] = {0};
        double bound = texel_encode(format, i, given, 0, bytes);
        if (channel->scale != 0)
            given = MIN(MAX(given, channel->scalar.encoding == ENCODING_SNORM ? -1 : 0), 1);
        texel.values[i] = channel->scalar.bits ? given : i == ALPHA;
        texel.bounds[i] = bound + fabs(texel_decode(format, i, bytes) - texel.values[i]);
    }
    return texel;
}

static void fetch_wrapped(const struct lookup *lookup, const struct footprint *footprint,
                          const int64_t indices[3], struct texel *texel)
{
    const struct image_use *use = lookup->use;
    const struct image_level *level = &use->image->levels[footprint->level];
    int64_t position[3] = {0};
    bool is_border = false;
    for (unsigned i = 0; i < lookup->dimensions; i++) {
        position[i] = wrapped(indices[i], level->extent[i],
                              use->image->is_cube ? WRAP_CLAMP_TO_EDGE : lookup->sampler->wraps[i]);
        is_border |= position[i] == BORDER;
    }
    if (lookup->dimensions < 3)
        position[lookup->dimensions] = MIN(lookup->layer, level->extent[lookup->dimensions] - 1);
    if (!is_border) {
        fetch_texel(use, footprint->level, position, footprint->is_access, texel);
    } else if (lookup->sampler->wraps[0] != WRAP_NONE) {
        *texel = border_texel(lookup);
    } else {
        /* Whether the filter may reach half a texel past the edge is not said. */
        bool is_fault = footprint->is_access && !footprint->is_linear;
        if (is_fault)
            report_outside_image(use, indices, ACTION_READ);
        *texel = texel_with_state(is_fault ? STATE_SPOILED : STATE_FREE);
    }
    if (use->operation->variant & IMAGE_COMPARES)
        compare_depth(lookup, texel);
}

static void add_weighted(const struct image_use *use, struct texel *sum, const struct texel *texel,
                         double weight)
{
    for (int i = 0; i < TEXEL_CHANNELS; i++) {
        sum->values[i] += weight * texel->values[i];
        sum->bounds[i] += weight * (texel->bounds[i] + 0x1p-21 * fabs(texel->values[i]));
        /* A texel of so little weight may not be read at all. */
        if (texel->states[i] && weight < COORDINATE_STEP / 2)
            sum->states[i] |= STATE_FREE;
        else if (texel->states[i])
            sum->states[i] =
                state_merged(sum->states[i], state_derived(use->worker, use->operation,
                                                           texel->states[i], sizeof(float)));
    }
}

static double cell_of(const struct footprint *footprint, double position)
{
    return floor(position - (footprint->is_linear ? 0.5 : 0));
}

static void filter(const struct lookup *lookup, const struct footprint *footprint, double error,
                   struct texel *result)
{
    int64_t first[3] = {0};
    double fractions[3] = {0};
    for (unsigned i = 0; i < lookup->dimensions; i++) {
        first[i] = (int64_t)cell_of(footprint, footprint->position[i]);
        fractions[i] = footprint->position[i] - 0.5 - (double)first[i];
    }
    if (!footprint->is_linear) {
        fetch_wrapped(lookup, footprint, first, result);
        return;
    }
    double lowest[TEXEL_CHANNELS] = {INFINITY, INFINITY, INFINITY, INFINITY};
    double highest[TEXEL_CHANNELS] = {-INFINITY, -INFINITY, -INFINITY, -INFINITY};
    *result = (struct texel){0};
    for (unsigned corner = 0; corner < 1U << lookup->dimensions; corner++) {
        int64_t indices[3] = {0};
        double weight = 1;
        for (unsigned i = 0; i < lookup->dimensions; i++) {
            indices[i] = first[i] + (corner >> i & 1);
            weight *= corner >> i & 1 ? fractions[i] : 1 - fractions[i];
        }
        struct footprint one = *footprint;
        struct texel texel;
        one.is_access &= weight >= COORDINATE_STEP / 2;
        fetch_wrapped(lookup, &one, indices, &texel);
        add_weighted(lookup->use, result, &texel, weight);
        for (int i = 0; i < TEXEL_CHANNELS; i++) {
            lowest[i] = MIN(lowest[i], texel.values[i]);
            highest[i] = MAX(highest[i], texel.values[i]);
        }
    }
    /* A driver may filter at the precision of the format. */
    for (int i = 0; i < TEXEL_CHANNELS; i++) {
        const struct texel_channel *channel = &lookup->use->image->format.channels[i];
        double step = channel->scale != 0         ? 2 / channel->scale
                      : channel->scalar.bits < 32 ? 0x1p-8 * MAX(highest[i], -lowest[i])
                                                  : 0;
        result->bounds[i] += (highest[i] - lowest[i]) * error + (highest[i] > lowest[i] ? step : 0);
    }
}

static struct footprint footprint_of(struct lookup *lookup, unsigned level, bool is_linear,
                                     double errors[3])
{
    const struct image_use *use = lookup->use;
    struct footprint footprint = {level, is_linear, .is_access = true};
    for (unsigned i = 0; i < lookup->dimensions; i++) {
        bool scales = !lookup->sampler->is_unnormalised;
        double scale = scales ? use->image->levels[level].extent[i] : 1;
        double position =
            lookup->coordinates[i] * scale + (use->operation->variant & IMAGE_HAS_OFFSET
                                                  ? staged_integer(use, STAGED_OFFSET + i)
                                                  : 0);
        errors[i] = lookup->errors[i] * scale +
                    (scales || is_linear ? COORDINATE_STEP + 0x1p-22 * fabs(position) : 0);
        lookup->is_free |= !(errors[i] < 0.5) || !(fabs(position) < MAX_COORDINATE);
        footprint.position[i] = fabs(position) < MAX_COORDINATE ? position : 0;
        if (use->image->is_cube && is_linear)
            lookup->is_free |= position < 1 || position > scale - 1;
    }
    return footprint;
}

static bool has_two_filters(const struct sampler_state *sampler)
{
    return sampler->magnifies_linearly != sampler->minifies_linearly;
}

/* With two filters, a driver may get the nearest texel by filtering with weights of 0 and 1. */
static void allow_for_weights(const struct lookup *lookup, struct footprint footprint,
                              struct texel *result)
{
    struct texel filtered;
    footprint.is_linear = true;
    footprint.is_access = false;
    filter(lookup, &footprint, 0x1p-21, &filtered);
    for (int i = 0; i < TEXEL_CHANNELS; i++)
        result->bounds[i] += filtered.bounds[i];
}

/* Where an error in a coordinate reaches other texels, the bounds cover those too. */
static void sample_level(struct lookup *lookup, unsigned level, bool is_linear,
                         struct texel *result)
{
    double errors[3] = {0};
    struct footprint footprint = footprint_of(lookup, level, is_linear, errors);
    double error = errors[0] + errors[1] + errors[2];
    filter(lookup, &footprint, error, result);
    if (!is_linear && has_two_filters(lookup->sampler))
        allow_for_weights(lookup, footprint, result);
    unsigned moved_axes = 0;
    for (unsigned axis = 0; axis < 2 * lookup->dimensions && error != 0 && !lookup->is_free;
         axis++) {
        struct footprint moved = footprint;
        double *position = &moved.position[axis / 2];
        *position += axis % 2 ? errors[axis / 2] : -errors[axis / 2];
        if (cell_of(&moved, *position) == cell_of(&moved, footprint.position[axis / 2]))
            continue;
        struct texel other;
        moved.is_access = false;
        filter(lookup, &moved, error, &other);
        for (int i = 0; i < TEXEL_CHANNELS; i++) {
            result->bounds[i] += fabs(other.values[i] - result->values[i]) + other.bounds[i];
            result->states[i] |= other.states[i] ? STATE_FREE : 0;
        }
        lookup->is_free |= !is_linear && ++moved_axes > 1;
    }
}

static void gather(struct lookup *lookup, struct texel *result)
{
    static const int64_t corners[TEXEL_CHANNELS][2] = {{0, 1}, {1, 1}, {1, 0}, {0, 0}};
    const struct image_use *use = lookup->use;
    bool compares = use->operation->variant & IMAGE_COMPARES;
    unsigned channel = compares ? 0 : staged_integer(use, STAGED_REFERENCE) & (TEXEL_CHANNELS - 1);
    double errors[3] = {0};
    struct footprint footprint = footprint_of(lookup, 0, true, errors);
    for (int i = 0; i < TEXEL_CHANNELS; i++) {
        int64_t indices[3] = {0};
        for (int axis = 0; axis < 2; axis++) {
            double position = footprint.position[axis];
            indices[axis] = (int64_t)cell_of(&footprint, position) + corners[i][axis];
            lookup->is_free |= cell_of(&footprint, position - errors[axis]) !=
                               cell_of(&footprint, position + errors[axis]);
        }
        struct texel texel;
        fetch_wrapped(lookup, &footprint, indices, &texel);
        if (!compares)
            texel_swizzle(use, &texel);
        result->values[i] = texel.values[channel];
        result->bounds[i] = texel.bounds[channel];
        result->states[i] = texel.states[channel];
    }
}

static void sample_levels(struct lookup *lookup, struct texel *result)
{
    const struct image_use *use = lookup->use;
    const struct sampler_state *sampler = lookup->sampler;
    struct scalar_value given = row_get(&use->worker->rows[STAGED_LEVEL], use->lane);
    double level = fminf(fmaxf(word_to_float(given.bits) + sampler->level_bias, sampler->min_level),
                         sampler->max_level);
    /* A lookup that names no level gets 0. OpenGL 4.6, 11.1.3.5, then adds the bias, but GLSL 8.9
     * uses the base level, and drivers follow either. */
    lookup->is_free |= word_to_float(given.bits) == 0 && level > 0 &&
                       sampler->mipmap_filter != MIPMAP_NONE && use->image->level_count > 1;
    /* The filter changes at 0, or for some pairs at 0.5 if the driver likes. */
    double last_change =
        sampler->magnifies_linearly && sampler->mipmap_filter != MIPMAP_NONE ? 0.5 : 0;
    lookup->is_free |=
        has_two_filters(sampler) &&
        !(level + given.bound <= 0 || level - given.bound > last_change + COORDINATE_STEP);
    bool is_linear = level > 0 ? sampler->minifies_linearly : sampler->magnifies_linearly;
    level = level > 0 && sampler->mipmap_filter != MIPMAP_NONE
                ? MIN(level, use->image->level_count - 1)
                : 0;
    double fraction = level - floor(level);
    lookup->is_free |= !(given.bound < COORDINATE_STEP) && use->image->level_count > 1;
    if (sampler->mipmap_filter != MIPMAP_LINEAR || fraction == 0) {
        lookup->is_free |= fabs(fraction - 0.5) < 2 * COORDINATE_STEP;
        sample_level(lookup, (unsigned)rint(level), is_linear, result);
        return;
    }
    struct texel both[2];
    *result = (struct texel){0};
    for (unsigned i = 0; i < LENGTH_OF(both); i++) {
        sample_level(lookup, (unsigned)level + i, is_linear, &both[i]);
        add_weighted(use, result, &both[i], i ? fraction : 1 - fraction);
    }
    /* Drivers narrow the band in which they blend two levels. */
    for (int i = 0; i < TEXEL_CHANNELS; i++)
        result->bounds[i] += fabs(both[0].values[i] - both[1].values[i]) / 2 +
                             COORDINATE_STEP * fabs(result->values[i]);
}

/* GL 4.6 table 8.19. */
static void choose_face(struct lookup *lookup, const double direction[3], double error)
{
    static const struct {
        int axes[2];
        int signs[2];
    } faces[CUBE_FACES] = {
        {{2, 1}, {-1, -1}}, {{2, 1}, {1, -1}}, {{0, 2}, {1, 1}},
        {{0, 2}, {1, -1}},  {{0, 1}, {1, -1}}, {{0, 1}, {-1, -1}},
    };
    int major = fabs(direction[0]) >= fabs(direction[1]) ? 0 : 1;
    major = fabs(direction[major]) >= fabs(direction[2]) ? major : 2;
    int face = 2 * major + (direction[major] < 0);
    double length = fabs(direction[major]);
    for (int i = 0; i < 2; i++) {
        double along = faces[face].signs[i] * direction[faces[face].axes[i]] / length;
        lookup->coordinates[i] = (along + 1) / 2;
        lookup->errors[i] = error / length + 0x1p-21;
        lookup->is_free |= !(fabs(along) + 2 * lookup->errors[i] < 1);
    }
    lookup->layer = lookup->layer * CUBE_FACES + face;
}

static void read_coordinates(struct lookup *lookup)
{
    const struct image_use *use = lookup->use;
    double values[4];
    double errors[4];
    unsigned layer = use->image->is_cube ? 3 : lookup->dimensions;
    for (unsigned i = 0; i <= layer; i++) {
        struct scalar_value value = row_get(&use->worker->rows[STAGED_COORDINATE + i], use->lane);
        values[i] = use->operation->variant & IMAGE_FLOAT_COORDINATES
                        ? (double)word_to_float(value.bits)
                        : (int32_t)value.bits;
        errors[i] = value.bound;
    }
    if (values[layer] != 0 || errors[layer] != 0) {
        double layers = lookup->dimensions < 3 ? use->image->levels[0].extent[lookup->dimensions] /
                                                     (use->image->is_cube ? CUBE_FACES : 1)
                                               : 1;
        lookup->layer = (int64_t)fmax(fmin(rint(values[layer]), layers - 1), 0);
        lookup->is_free = !(fabs(values[layer] - rint(values[layer])) + errors[layer] < 0.5);
    }
    if (use->image->is_cube) {
        choose_face(lookup, values, errors[0] + errors[1] + errors[2]);
        return;
    }
    for (unsigned i = 0; i < lookup->dimensions; i++) {
        lookup->coordinates[i] = values[i];
        lookup->errors[i] = errors[i];
    }
}

/* Most of OpenCL's reads name one texel by integers, and then no sampler matters inside the image.
 */
static bool fetch_named_texel(const struct image_use *use, uint64_t sampler, struct texel *texel)
{
    if (use->operation->variant & IMAGE_FLOAT_COORDINATES || use->doubt ||
        sampler & (SAMPLER_NORMALIZED | SAMPLER_LINEAR))
        return false;
    int64_t position[3];
    for (int i = 0; i < 3; i++) {
        if (use->worker->rows[STAGED_COORDINATE + i].has_bounds)
            return false;
        position[i] = staged_integer(use, STAGED_COORDINATE + i);
    }
    if (!level_holds(use->image->levels, position))
        return false;
    fetch_texel(use, 0, position, true, texel);
    return true;
}

static void sample(struct image_use *use, struct texel *texel)
{
    const struct image_binding *image = use->image;
    bool is_kernel = use->worker->bytecode->module->is_kernel;
    struct sampler_state own;
    if (is_kernel) {
        uint64_t bits = operand_row(use->worker, use->operation, 1)->values[use->lane];
        if (fetch_named_texel(use, bits, texel))
            return;
        own = opencl_sampler(bits, &image->format);
    }
    struct lookup lookup = {use, is_kernel ? &own : &image->sampler,
                            .dimensions = image->dimensions};
    read_coordinates(&lookup);
    if (is_kernel)
        sample_level(&lookup, 0, own.magnifies_linearly, texel);
    else if (use->operation->variant & IMAGE_GATHERS)
        gather(&lookup, texel);
    else
        sample_levels(&lookup, texel);
    if (!is_kernel && !(use->operation->variant & (IMAGE_GATHERS | IMAGE_COMPARES)))
        texel_swizzle(use, texel);
    use->doubt |= lookup.is_free ? STATE_FREE : 0;
}

void run_image_sample(struct worker *worker, const struct operation *operation)
{
    staged_texels_clear(worker);
    ACTIVE_FOREACH (lane, worker) {
        struct image_use use = image_use_begin(worker, operation, lane);
        struct texel texel = {.values[ALPHA] = 1};
        if (!(use.doubt & (STATE_UNKNOWN | STATE_UNDEFINED)) && use.image->level_count)
            sample(&use, &texel);
        staged_texel_put(&use, &texel);
    }
}
