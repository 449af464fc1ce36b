#include "proto/file/repeats.h"

#include "proto/file/chunk.h"

enum {
    KNOWN_BLOCKS = 1 << 16,
    PLACES = 1021, /* a prime, so that the blocks of one buffer do not share places */
    FINGERPRINT_WORDS = 16,
    PROBE_WORDS = 64,
    BASES = 48,
    /* In blocks. Bases that are in use stay, so a buffer too large for all of them keeps some. */
    STALE_BASE = 4096,
};

struct known_block {
    struct hash hash;
    uint64_t number; /* from 1 */
};

/* What was last at an address. Only a place that seems to change little gets a base. */
struct place {
    uint64_t address;
    size_t size;
    uint32_t fingerprint[FINGERPRINT_WORDS];
    struct base *base; /* valid while the base points back here */
};

struct base {
    const struct place *place;
    void *bytes;
    uint64_t number;
    uint64_t used_by; /* the latest block */
    uint32_t changed; /* probed words, over all its differences */
};

struct repeats {
    bool is_repeating;
    struct place places[PLACES];
    struct base bases[BASES];
    struct known_block known[KNOWN_BLOCKS]; /* the latest blocks, each in one of two entries */
};

struct repeats *repeats_create(void)
{
    return memory_zeroed(sizeof(struct repeats));
}

void repeats_destroy(struct repeats *repeats)
{
    for (size_t i = 0; repeats && i < BASES; i++)
        free(repeats->bases[i].bytes);
    free(repeats);
}

/* The entry that has this hash, or else the older of the two where it may go. */
static struct known_block *look_up(struct repeats *repeats, struct hash hash)
{
    struct known_block *entries[] = {&repeats->known[hash.low % KNOWN_BLOCKS],
                                     &repeats->known[hash.high % KNOWN_BLOCKS]};
    for (size_t i = 0; i < LENGTH_OF(entries); i++) {
        repeats->is_repeating = memcmp(&entries[i]->hash, &hash, sizeof hash) == 0;
        if (repeats->is_repeating)
            return entries[i];
    }
    return entries[entries[1]->number < entries[0]->number];
}

uint64_t repeats_guess(struct repeats *repeats, const void *block, size_t size)
{
    if (!repeats->is_repeating)
        return 0;
    const struct known_block *known = look_up(repeats, chunk_hash(block, size));
    return repeats->is_repeating ? known->number : 0;
}

uint64_t repeats_find_or_add(struct repeats *repeats, struct hash hash, uint64_t number)
{
    struct known_block *known = look_up(repeats, hash);
    if (!repeats->is_repeating)
        *known = (struct known_block){hash, number};
    return known->number;
}

/* Returns true if most of the fingerprint's words are unchanged. */
static bool update_fingerprint(struct place *place, const uint32_t *words, size_t count)
{
    unsigned same = 0;
    for (size_t i = 0; i < FINGERPRINT_WORDS; i++) {
        /* Uneven steps, so that the words are not all one member of a struct. */
        uint32_t word = words[(i * count / FINGERPRINT_WORDS + i * 37) % count];
        same += word == place->fingerprint[i];
        place->fingerprint[i] = word;
    }
    return same >= FINGERPRINT_WORDS * 3 / 4;
}

/* Looks at a ninth of the words. A base is given up once its differences together have cost as
 * much as a new base would. Sparse data is like its base only where it is cheap anyway, and a
 * difference would double it. */
static bool is_worth_subtracting(struct base *base, const uint32_t *words, size_t count)
{
    const uint32_t *before = base->bytes;
    uint32_t seen = 0;
    uint32_t changed = 0;
    uint32_t unlike_neighbour = 0;
    for (size_t start = 1; start + PROBE_WORDS <= count; start += (size_t)9 * PROBE_WORDS) {
        for (size_t i = start; i < start + PROBE_WORDS; i++) {
            changed += words[i] != before[i];
            unlike_neighbour += words[i] != words[i - 1];
        }
        seen += PROBE_WORDS;
    }
    base->changed += changed;
    return changed < seen / 8 && changed < unlike_neighbour / 2 && base->changed < seen;
}

static struct base *take_base(struct repeats *repeats, uint64_t number)
{
    for (struct base *base = repeats->bases; base < repeats->bases + BASES; base++) {
        if (base->place && number - base->used_by < STALE_BASE)
            continue;
        if (!base->bytes)
            base->bytes = malloc(BLOCK_SIZE);
        return base->bytes ? base : NULL;
    }
    return NULL;
}

uint16_t repeats_subtract_base(struct repeats *repeats, void *block, size_t size, uint64_t number,
                               uint64_t address)
{
    size_t count = size / sizeof(uint32_t);
    if (size <= MAX_INLINE_PAYLOAD)
        return 0;
    struct place *place = &repeats->places[address / MAX_INLINE_PAYLOAD % PLACES];
    struct base *base = place->base && place->base->place == place ? place->base : NULL;
    bool is_alike = update_fingerprint(place, block, count);
    if (!is_alike || place->address != address || place->size != size) {
        if (base)
            base->place = NULL;
        place->address = address;
        place->size = size;
        return 0;
    }
    if (base && number - base->number <= MAX_BASE_DISTANCE &&
        is_worth_subtracting(base, block, count)) {
        chunk_toggle_base(block, base->bytes, size);
        base->used_by = number;
        return (uint16_t)(number - base->number);
    }
    place->base = base = base ? base : take_base(repeats, number);
    if (base)
        *base = (struct base){place, memcpy(base->bytes, block, size), number, number, 0};
    return 0;
}
