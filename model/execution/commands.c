/* What commands other than launches do to contents. */
#include <sys/param.h>

#include "model/execution/state.h"

static struct contents_root *root_of(struct execution *execution, const struct effect *effect)
{
    return contents_root(&execution->contents, effect->storage.root);
}

struct device_memory *effect_memory(struct execution *execution, const struct effect *effect)
{
    struct device_memory *memory = contents_memory(&execution->contents, root_of(execution, effect),
                                                   __builtin_ctz(effect->levels), effect->size);
    if (memory && effect->storage.image.width)
        memory->may_hold_floats = true;
    return memory;
}

static void set_state(struct execution *execution, const struct effect *effect, unsigned state)
{
    struct contents_root *root = root_of(execution, effect);
    bool has_one_level = !(effect->levels & (effect->levels - 1));
    if (has_one_level && region_size(&effect->region)) {
        contents_set_state(&execution->contents, root, __builtin_ctz(effect->levels), effect->size,
                           &effect->region, state);
        return;
    }
    for (uint32_t level = 0; level < LENGTH_OF(root->levels); level++) {
        if (effect->levels >> level & 1)
            contents_reset(root, level, CONTENTS_UNKNOWN);
    }
}

void effects_make_unknown(struct execution *execution, const effect_array *effects)
{
    ARRAY_FOREACH (effect, effects) {
        if (effect->mode & ACCESS_WRITES)
            set_state(execution, effect, CONTENTS_UNKNOWN);
    }
}

void effect_fill(struct execution *execution, const struct effect *effect, const uint8_t *pattern,
                 uint64_t size)
{
    struct device_memory *memory = effect_memory(execution, effect);
    REGION_RUN_FOREACH (run, &effect->region, range_at(0, memory ? memory->size : 0)) {
        uint64_t length = MIN(run.length, memory->size - MIN(run.at, memory->size));
        device_memory_write(memory, run.at, pattern, MIN(size, length));
        for (uint64_t done = size; done < length; done *= 2)
            device_memory_write(memory, run.at + done, memory->data + run.at,
                                MIN(done, length - done));
    }
}

static bool is_plain_copy(const effect_array *effects)
{
    const struct effect *from = effects->items;
    return effects->count == 2 && from[0].mode & ACCESS_READS && from[1].mode & ACCESS_WRITES &&
           !(from[0].mode & ACCESS_WRITES) && from[0].is_exact && from[1].is_exact &&
           region_size(&from[0].region) == region_size(&from[1].region);
}

static void copy(struct execution *execution, const struct effect *from, const struct effect *to)
{
    struct device_memory *target = effect_memory(execution, to);
    const struct device_memory *source = effect_memory(execution, from);
    if (!source || !target) {
        set_state(execution, to, CONTENTS_UNKNOWN);
        return;
    }
    /* A texel's bound means something else in another format. */
    bool changes_format = from->storage.image.channels != to->storage.image.channels ||
                          from->storage.image.type != to->storage.image.type;
    REGION_RUN_FOREACH (outer, &from->region, range_at(0, source->size)) {
        REGION_RUN_FOREACH (inner, &to->region, range_at(outer.packed, outer.length)) {
            device_memory_copy(target, inner.at, source,
                               range_at(outer.at + inner.packed - outer.packed, inner.length));
            for (uint64_t i = inner.at;
                 changes_format && i < MIN(inner.at + inner.length, target->size); i++)
                target->states[i] = target->states[i] & BYTE_INEXACT_TEXEL
                                        ? BYTE_DEFINED | BYTE_FREE
                                        : target->states[i];
        }
    }
}

/* The trace lacks a host's write that left a byte as it happened to be. */
static void open_to_host(struct execution *execution, const struct call *call,
                         const struct effect *effect)
{
    root_of(execution, effect)->last_write_map = call->number;
    const struct level_contents *level = root_of(execution, effect)->levels;
    if (effect->mode & ACCESS_DISCARDS || (!level->memory.data && !level->state)) {
        set_state(execution, effect, CONTENTS_UNKNOWN);
        return;
    }
    REGION_RUN_FOREACH (run, &effect->region, range_at(0, level->memory.size)) {
        for (uint64_t i = run.at; i < MIN(run.at + run.length, level->memory.size); i++)
            level->memory.states[i] =
                level->memory.states[i] ? level->memory.states[i] : CONTENTS_UNKNOWN;
    }
}

void command_apply(struct execution *execution, const struct call *call,
                   const effect_array *effects)
{
    ARRAY_FOREACH (effect, effects) {
        if (effect->mode & (ACCESS_WRITES | ACCESS_DISCARDS))
            root_of(execution, effect)->last_write = call->number;
    }
    if (is_plain_copy(effects)) {
        if (effects->items[1].mode & ACCESS_DISCARDS)
            set_state(execution, &effects->items[1], 0);
        copy(execution, &effects->items[0], &effects->items[1]);
        return;
    }
    /* An upload comes next, and says what the bytes are. */
    ARRAY_FOREACH (effect, effects) {
        if (effect->mode & ACCESS_MAPS && effect->mode & (ACCESS_WRITES | ACCESS_DISCARDS))
            open_to_host(execution, call, effect);
        else if (effect->mode & (ACCESS_WRITES | ACCESS_DISCARDS))
            set_state(execution, effect, effect->mode & ACCESS_WRITES ? CONTENTS_UNKNOWN : 0);
    }
}
