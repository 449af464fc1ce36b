/* Reads and writes of single texels. */
#include <math.h>

#include "shader/bytecode/floats.h"
#include "shader/interpreter/image/fetch.h"

enum { ALPHA = 3, CUBE_FACES = 6, FIRST_CHANNEL_ORDER = 0x10b0, FIRST_CHANNEL_TYPE = 0x10d0 };

static struct image_use find_image(struct worker *worker, const struct operation *operation,
                                   uint32_t lane)
{
    const struct row *handles = operand_row(worker, operation, 0);
    struct image_use use = {worker, operation, lane, .doubt = integer_state(handles, lane)};
    uint32_t variable = pointer_variable(handles->values[lane]);
    if (variable < worker->bytecode->variables.count &&
        worker->places[variable].space == SPACE_IMAGE) {
        use.place = &worker->places[variable];
        use.image = worker->run->launch->bindings[variable].image;
    }
    if (!use.image || (use.image->level_count && !use.image->format.size))
        use.doubt |= STATE_UNKNOWN;
    return use;
}

struct image_use image_use_begin(struct worker *worker, const struct operation *operation,
                                 uint32_t lane)
{
    struct image_use use = find_image(worker, operation, lane);
    if (!use.image || !use.image->level_count)
        worker_note_if_unbound(worker, use.place);
    if (UNLIKELY(worker->run->watcher.note))
        watch_access(worker, use.place,
                     operation->code == OP_IMAGE_WRITE     ? ACTION_WRITE
                     : operation->code == OP_TEXEL_ADDRESS ? ACTION_ATOMIC
                                                           : ACTION_READ,
                     NULL);
    bool is_sampled = operation->code == OP_IMAGE_SAMPLE;
    unsigned flags = operation->code == OP_TEXEL_ADDRESS ? 0 : operation->variant;
    for (int number = STAGED_COORDINATE; number <= STAGED_REFERENCE; number++) {
        const struct row *row = &worker->rows[number];
        if (!row->has_states && !row->has_bounds)
            continue;
        bool is_used =
            number < STAGED_COORDINATE + 3 + is_sampled ||
            (number >= STAGED_OFFSET && number < STAGED_LEVEL && flags & IMAGE_HAS_OFFSET) ||
            (number == STAGED_LEVEL && operation->code != OP_TEXEL_ADDRESS) ||
            (number == STAGED_REFERENCE && flags & IMAGE_COMPARES);
        if (is_used)
            use.doubt = state_merged(use.doubt, is_sampled ? row_states(worker, row)[lane]
                                                           : integer_state(row, lane));
    }
    /* A read at an undefined place only gives an undefined texel. */
    if (use.doubt & STATE_UNDEFINED && operation->code != OP_IMAGE_READ && !is_sampled) {
        fault_undefined(worker, use.doubt, lane, ACTION_ADDRESS, operation->line);
        use.doubt = STATE_SPOILED;
    }
    worker->result.has_free_accesses |= use.doubt != 0;
    if (use.doubt & STATE_UNKNOWN)
        worker_note_gap(worker, use.doubt, operation->line);
    use.doubt = state_derived(worker, operation, use.doubt, sizeof(float));
    return use;
}

/* False if the level's contents are unknown. `own` is room for the place of a level past the first.
 */
static bool locate_texel(const struct image_use *use, unsigned index, const int64_t position[3],
                         struct place *own, struct lane_access *access)
{
    const struct image_level *level = &use->image->levels[index];
    uint32_t size = use->image->format.size;
    if (!level->memory || !use->place)
        return false;
    if (index)
        *own =
            (struct place){*level->memory, .space = SPACE_IMAGE, .variable = use->place->variable};
    uint64_t at = level->offset + position[0] * size + position[1] * level->row_pitch +
                  position[2] * level->slice_pitch;
    *access = (struct lane_access){
        index ? own : use->place, at, size, use->lane, ACTION_READ, use->operation};
    return at < access->place->memory.size && size <= access->place->memory.size - at;
}

static bool is_plain(const struct lane_access *access)
{
    const struct place *place = access->place;
    unsigned differences =
        place->touched ? atomic_load_explicit(&place->touched->taint, memory_order_relaxed) : 0;
    for (uint64_t i = 0; i < access->size; i++)
        differences |= place->memory.states[access->at + i] ^ BYTE_DEFINED;
    return !differences;
}

/* A normalised value is good to 1.5 units in the last place, and an sRGB one to half a step. */
static double decoding_error(const struct texel_format *format, int channel, double value)
{
    if (format->channels[channel].scale == 0)
        return texel_flush_error(&format->channels[channel], value);
    if (value == 0 || fabs(value) == 1)
        return 0;
    if (format->is_srgb && channel != ALPHA)
        return 0x1p-7 * sqrt(value);
    return 0x1p-22 * fabs(value) + texel_storage_error(&format->channels[channel]);
}

void fetch_texel(const struct image_use *use, unsigned level, const int64_t position[3],
                 bool is_access, struct texel *texel)
{
    const struct texel_format *format = &use->image->format;
    struct place own;
    struct lane_access access;
    if (!locate_texel(use, level, position, &own, &access)) {
        *texel = texel_with_state(STATE_UNKNOWN);
        return;
    }
    if (UNLIKELY(use->worker->run->watcher.note))
        watch_access(use->worker, use->place, ACTION_READ, &access);
    const uint8_t *bytes = access.place->memory.data + access.at;
    bool has_raced =
        is_access && place_has_history(access.place) && races_check(use->worker, &access, NULL);
    bool has_states = !is_plain(&access);
    for (int i = 0; i < TEXEL_CHANNELS; i++) {
        const struct texel_channel *channel = &format->channels[i];
        bool is_byte = channel->scalar.size == 1 && channel->scalar.bits == 8 &&
                       channel->scalar.encoding == ENCODING_UNORM && !format->is_srgb;
        texel->values[i] =
            is_byte ? bytes[channel->offset] * (1.0 / UINT8_MAX) : texel_decode(format, i, bytes);
        texel->bounds[i] = decoding_error(format, i, texel->values[i]);
        texel->states[i] = has_raced ? STATE_FREE : 0;
        if (!has_states || !channel->scalar.bits)
            continue;
        struct scalar_value stored = read_scalar(&(struct lane_access){
            access.place, access.at + channel->offset, .size = channel->scalar.size});
        texel->bounds[i] += stored.bound;
        texel->states[i] |=
            stored.state | (stored.state & STATE_UNDEFINED ? state_undefined(sizeof(float), 0) : 0);
    }
}

void report_outside_image(const struct image_use *use, const int64_t position[3],
                          enum action action)
{
    struct fault *fault = fault_at(use->worker, FAULT_OUTSIDE_IMAGE, use->place, use->lane, action,
                                   use->operation->line);
    if (fault)
        memcpy(fault->coordinates, position, sizeof fault->coordinates);
}

void staged_texels_clear(struct worker *worker)
{
    for (int i = 0; i < TEXEL_CHANNELS; i++)
        worker->rows[STAGED_TEXEL + i].has_states = worker->rows[STAGED_TEXEL + i].has_bounds =
            false;
}

void staged_texel_put(const struct image_use *use, const struct texel *texel)
{
    bool is_integer = use->operation->variant & IMAGE_INTEGER_TEXELS;
    for (int i = 0; i < TEXEL_CHANNELS; i++) {
        double value = texel->values[i];
        uint32_t bits = !is_integer            ? word_from_float((float)value)
                        : fabs(value) < 0x1p32 ? (uint32_t)(int64_t)value
                                               : 0;
        value_state state =
            use->doubt ? state_merged(use->doubt, texel->states[i]) : texel->states[i];
        row_put(&use->worker->rows[STAGED_TEXEL + i], use->lane,
                (struct scalar_value){bits, state, isnan(value) ? INFINITY : texel->bounds[i]});
    }
}

void texel_swizzle(const struct image_use *use, struct texel *texel)
{
    struct texel before = *texel;
    for (int i = 0; i < TEXEL_CHANNELS; i++) {
        unsigned from = use->image->swizzle[i];
        bool is_constant = from >= TEXEL_CHANNELS;
        texel->values[i] = is_constant ? from == SWIZZLE_ONE : before.values[from];
        texel->bounds[i] = is_constant ? 0 : before.bounds[from];
        texel->states[i] = is_constant ? 0 : before.states[from];
    }
}

static void staged_position(const struct image_use *use, int64_t position[3])
{
    bool has_offset =
        use->operation->code == OP_IMAGE_READ && use->operation->variant & IMAGE_HAS_OFFSET;
    for (int i = 0; i < 3; i++)
        position[i] = (int64_t)staged_integer(use, STAGED_COORDINATE + i) +
                      (has_offset ? staged_integer(use, STAGED_OFFSET + i) : 0);
}

static bool is_kernel(const struct image_use *use)
{
    return use->worker->bytecode->module->is_kernel;
}

/* GL 4.6 sections 8.26 and 11.1.3.2. */
static struct texel texel_outside(const struct image_use *use, const int64_t position[3])
{
    if (is_kernel(use)) {
        report_outside_image(use, position, ACTION_READ);
        return texel_with_state(STATE_SPOILED);
    }
    if (use->operation->variant & IMAGE_FETCHES && use->image->level_count &&
        !use->worker->run->launch->has_robust_access) {
        struct origin origin = {UNDEFINED_TEXEL_FETCH, use->place->variable, use->operation,
                                .lane = use->lane,
                                .operands = {(uint64_t)position[0], (uint64_t)position[1]}};
        return texel_with_state(state_poisoned(use->worker, origin, sizeof(float)));
    }
    return (struct texel){.states[ALPHA] = STATE_FREE};
}

void run_image_read(struct worker *worker, const struct operation *operation)
{
    staged_texels_clear(worker);
    ACTIVE_FOREACH (lane, worker) {
        struct image_use use = image_use_begin(worker, operation, lane);
        struct texel texel = {0};
        int64_t position[3];
        uint32_t level = staged_integer(&use, STAGED_LEVEL);
        staged_position(&use, position);
        if (!(use.doubt & (STATE_UNKNOWN | STATE_UNDEFINED))) {
            if (level < use.image->level_count && level_holds(&use.image->levels[level], position))
                fetch_texel(&use, level, position, true, &texel);
            else
                texel = texel_outside(&use, position);
            if (operation->variant & IMAGE_FETCHES)
                texel_swizzle(&use, &texel);
        }
        staged_texel_put(&use, &texel);
    }
}

/* False, after whatever that calls for, if nothing is to be written. */
static bool locate_write(const struct image_use *use, enum action action,
                         struct lane_access *access)
{
    int64_t position[3];
    staged_position(use, position);
    if (use->doubt && use->place)
        taint_targets(use->worker, use->place, use->lane, use->doubt);
    if (use->doubt & STATE_UNKNOWN || !use->image->level_count)
        return false;
    if (level_holds(use->image->levels, position))
        return locate_texel(use, 0, position, NULL, access);
    if (is_kernel(use))
        report_outside_image(use, position, action);
    return false;
}

static double staged_channel(const struct image_use *use, struct scalar_value value,
                             struct scalar scalar)
{
    if (!(use->operation->variant & IMAGE_INTEGER_TEXELS))
        return word_to_float(value.bits);
    return scalar.encoding == ENCODING_INT ? (double)(int32_t)value.bits : (double)value.bits;
}

static void write_texel(const struct image_use *use, const struct lane_access *whole)
{
    const struct texel_format *format = &use->image->format;
    uint8_t bytes[MAX_TEXEL_SIZE] = {0};
    struct scalar_value parts[TEXEL_CHANNELS] = {0};
    watch_access(use->worker, use->place, ACTION_WRITE, whole);
    /* Channels that share a word share its state and its bound. */
    unsigned part_size = format->size % sizeof(uint32_t) ? format->size : sizeof(uint32_t);
    part_size = part_size > sizeof(uint32_t) ? sizeof(uint16_t) : part_size;
    for (int i = 0; i < TEXEL_CHANNELS; i++) {
        const struct texel_channel *channel = &format->channels[i];
        struct scalar_value value = row_get(&use->worker->rows[STAGED_TEXEL + i], use->lane);
        struct scalar_value *part = &parts[channel->offset / part_size];
        if (!channel->scalar.bits || channel->repeats_red)
            continue;
        if (use->operation->variant & IMAGE_INTEGER_TEXELS)
            value.state = integer_state(&use->worker->rows[STAGED_TEXEL + i], use->lane);
        double bound = texel_encode(format, i, staged_channel(use, value, channel->scalar),
                                    value.bound, bytes);
        if (value.state && channel->scalar.bits != 32)
            value.state = state_derived(use->worker, use->operation, value.state, part_size);
        part->state = state_merged(part->state, value.state);
        part->bound = bound > part->bound || isnan(bound) ? bound : part->bound;
    }
    bool is_float = format->channels[0].scalar.encoding == ENCODING_FLOAT &&
                    format->channels[0].scalar.bits == 32;
    for (unsigned offset = 0; offset < format->size; offset += part_size) {
        struct lane_access access = {whole->place, whole->at + offset, part_size,
                                     use->lane,    ACTION_WRITE,       use->operation};
        struct scalar_value *part = &parts[offset / part_size];
        part->bits = word_load(bytes + offset, part_size);
        if (place_has_history(access.place))
            races_check(use->worker, &access, part);
        write_scalar(use->worker, &access, *part,
                     is_float ? BYTE_INEXACT_FLOAT : BYTE_INEXACT_TEXEL);
    }
}

void run_image_write(struct worker *worker, const struct operation *operation)
{
    ACTIVE_FOREACH (lane, worker) {
        struct image_use use = image_use_begin(worker, operation, lane);
        struct lane_access access;
        if (locate_write(&use, ACTION_WRITE, &access))
            write_texel(&use, &access);
    }
}

void run_texel_address(struct worker *worker, const struct operation *operation, struct row *out)
{
    ACTIVE_FOREACH (lane, worker) {
        struct image_use use = image_use_begin(worker, operation, lane);
        struct lane_access access;
        bool is_inside = locate_write(&use, ACTION_ATOMIC, &access);
        uint64_t pointer = is_inside
                               ? pointer_to(use.place->variable) + access.at - use.place->start
                               : DISCARDED_POINTER;
        row_put(out, lane, (struct scalar_value){pointer, .state = is_inside ? use.doubt : 0});
    }
}

static uint64_t answer(const struct image_binding *image, enum image_query query, uint32_t level)
{
    switch (query) {
    case QUERY_LEVELS:
        return image->level_count;
    /* SPIR-V counts both from zero. */
    case QUERY_CHANNEL_ORDER:
        return image->channel_order - FIRST_CHANNEL_ORDER;
    case QUERY_CHANNEL_TYPE:
        return image->channel_type - FIRST_CHANNEL_TYPE;
    default:
        return image->levels[level].extent[query] /
               (image->is_cube && query == QUERY_DEPTH ? CUBE_FACES : 1);
    }
}

void run_image_query(struct worker *worker, const struct operation *operation, struct row *out)
{
    const struct row *levels = operand_row(worker, operation, 1);
    ACTIVE_FOREACH (lane, worker) {
        struct image_use use = find_image(worker, operation, lane);
        uint32_t level = levels->values[lane];
        struct scalar_value value = {
            .state = state_derived(worker, operation,
                                   state_merged(use.doubt, integer_state(levels, lane)),
                                   operation->size)};
        if (use.image && level < use.image->level_count)
            value.bits = (uint32_t)answer(use.image, operation->variant, level);
        else
            value.state |= STATE_UNKNOWN;
        row_put(out, lane, value);
    }
}
