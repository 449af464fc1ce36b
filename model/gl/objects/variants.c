#include "model/gl/objects/variants.h"

enum {
    /* A switch's state is one of these two, or its value plus one. */
    STATE_INITIAL = 0,
    STATE_UNKNOWN = 15,
    STATE_BITS = 4,
    MAX_SWITCHES = 64 / STATE_BITS,
    /* A uniform that has had more values is a counter, and would only multiply the variants. */
    MAX_VALUES = 6,
    MAX_VARIANTS = 255,
};

static void select_variant(struct gl_variants *variants)
{
    size_t index = 0;
    while (index < variants->states.count && variants->states.items[index] != variants->state)
        index++;
    if (index == variants->states.count && index < MAX_VARIANTS)
        ARRAY_PUSH(&variants->states, variants->state);
    variants->current = index < MAX_VARIANTS ? (unsigned)index + 1 : 0;
}

void gl_variants_init(struct gl_variants *variants, const Pb__GlProgram *program)
{
    for (size_t i = 0; i < program->n_uniforms && variants->switches.count < MAX_SWITCHES; i++) {
        const Pb__GlVariable *uniform = program->uniforms[i];
        bool is_integer =
            uniform->type == GL_INT || uniform->type == GL_UNSIGNED_INT || uniform->type == GL_BOOL;
        if (is_integer && uniform->n_locations == 1 && uniform->locations[0] >= 0)
            ARRAY_PUSH(&variants->switches, (struct gl_switch){uniform, 0});
    }
    if (variants->switches.count)
        select_variant(variants);
}

void gl_variants_free(struct gl_variants *variants)
{
    ARRAY_FREE(&variants->switches);
    ARRAY_FREE(&variants->states);
}

static uint64_t state_after(struct gl_switch *item, uint64_t value)
{
    if (item->uniform->type == GL_BOOL && value != UINT64_MAX)
        value = value != 0;
    if (value >= STATE_UNKNOWN - 1)
        return STATE_UNKNOWN;
    item->seen |= 1U << value;
    return __builtin_popcount(item->seen) > MAX_VALUES ? STATE_UNKNOWN : value + 1;
}

void gl_variants_set(struct gl_variants *variants, uint64_t location, uint64_t value)
{
    for (size_t i = 0; i < variants->switches.count; i++) {
        struct gl_switch *item = &variants->switches.items[i];
        if ((uint64_t)item->uniform->locations[0] != location)
            continue;
        size_t shift = i * STATE_BITS;
        uint64_t change = (variants->state >> shift ^ state_after(item, value)) & STATE_UNKNOWN;
        variants->state ^= change << shift;
        if (change)
            select_variant(variants);
        return;
    }
}

static bool is_switch_of(const Pb__SourceFacts *facts, const char *name)
{
    for (size_t i = 0; i < facts->n_switches; i++) {
        if (strcmp(facts->switches[i], name) == 0)
            return true;
    }
    return false;
}

void gl_variant_describe(const struct gl_variants *variants, unsigned variant,
                         const Pb__SourceFacts *facts, Pb__Source *source, struct arena *arena)
{
    source->settings = arena_alloc(arena, variants->switches.count * sizeof(Pb__Setting *));
    for (size_t i = 0; i < variants->switches.count; i++) {
        uint32_t state = variants->states.items[variant - 1] >> i * STATE_BITS & STATE_UNKNOWN;
        char *name = variants->switches.items[i].uniform->name;
        if (state == STATE_UNKNOWN || !is_switch_of(facts, name))
            continue;
        Pb__Setting *setting = arena_alloc(arena, sizeof *setting);
        pb__setting__init(setting);
        setting->name = name;
        setting->is_initial = state == STATE_INITIAL;
        setting->value = setting->is_initial ? 0 : state - 1;
        source->settings[source->n_settings++] = setting;
    }
}
