#include "triage/reduce/slice.h"

#include "model/access.h"

/* One pass from the last call to the first. Positions are nodes, and NO_NODE is never. */
struct sweep {
    bool *kept;
    enum slice_depth depth;
    bool *alive;                /* for each object: whether some kept call uses it */
    size_t *used_at;            /* for each object: the next kept call that depends on its state */
    size_t read_at[PART_COUNT]; /* the same for all state of a kind */
    struct map replaced_at;     /* by slot: one more than the next call that replaces it */
    struct map wanted;          /* struct spans by storage: what later kept calls read */
    bool grew;
};

static void raise_flag(struct sweep *sweep, bool *flag)
{
    sweep->grew |= !*flag;
    *flag = true;
}

static struct spans *wanted_of(struct sweep *sweep, const struct touch *touch)
{
    return storage_spans(&sweep->wanted, touch->storage, (struct range){0});
}

static bool supplies_data(struct sweep *sweep, const struct node *node)
{
    ARRAY_FOREACH (touch, &node->touches) {
        if (touch->mode & ACCESS_WRITES && (touch->uploads || sweep->depth == SLICE_DATA) &&
            spans_first(wanted_of(sweep, touch), touch->range))
            return true;
    }
    return false;
}

static bool supplies_state(const struct sweep *sweep, const struct node *node)
{
    if (node->part < PART_STEP || (node->subject && !sweep->alive[node->subject]))
        return false;
    bool is_own = node->part == PART_SETTER && node->subject;
    size_t read_at = is_own ? sweep->used_at[node->subject] : sweep->read_at[node->part];
    size_t replaced_at = word_from_pointer(map_get(&sweep->replaced_at, node->slot)) - 1;
    return read_at < replaced_at;
}

static void take_needs(struct sweep *sweep, const struct node *node, size_t index)
{
    ARRAY_FOREACH (use, &node->uses) {
        if (use->optional)
            continue;
        if (use->creator != NO_NODE)
            raise_flag(sweep, &sweep->kept[use->creator]);
        raise_flag(sweep, &sweep->alive[use->object]);
        bool only_sets = node->part > PART_STEP && use->object == node->subject;
        if (!only_sets && node->part != PART_FOLLOWER)
            sweep->used_at[use->object] = index;
    }
    bool acts = node->part == PART_ACTION || node->touches.count;
    for (enum part part = PART_STEP; part < PART_COUNT; part++) {
        if (acts || (node->part >= PART_STEP && part > node->part))
            sweep->read_at[part] = index;
    }
    ARRAY_FOREACH (touch, &node->touches) {
        if (touch->mode & ACCESS_WRITES && touch->mode & ACCESS_WHOLE &&
            !(touch->mode & ACCESS_MAPS))
            spans_erase(wanted_of(sweep, touch), touch->range);
    }
    ARRAY_FOREACH (touch, &node->touches) {
        if (touch->mode & ACCESS_READS)
            spans_put(wanted_of(sweep, touch), (struct span){.range = touch->range});
    }
}

static void sweep_back(struct sweep *sweep, const struct outline *outline, size_t end)
{
    memset(sweep->used_at, 0xff, (outline->object_count + 1) * sizeof *sweep->used_at);
    memset(sweep->read_at, 0xff, sizeof sweep->read_at);
    for (size_t i = end; i-- > 0;) {
        const struct node *node = &outline->nodes.items[i];
        if (!sweep->kept[i] && (supplies_data(sweep, node) || supplies_state(sweep, node)))
            raise_flag(sweep, &sweep->kept[i]);
        if (sweep->kept[i])
            take_needs(sweep, node, i);
        /* The last call of all may be a wait or a link, which needs what came before it too. */
        for (enum part part = PART_STEP; i == end - 1 && sweep->kept[i] && part < PART_COUNT;
             part++)
            sweep->read_at[part] = i;
        if (node->slot && node->part != PART_NOISE)
            map_put(&sweep->replaced_at, node->slot, word_to_pointer(i + 1));
    }
    map_free(&sweep->replaced_at, NULL);
    map_free(&sweep->wanted, storage_spans_destroy);
}

static bool can_stand(const struct node *node, const bool *kept)
{
    bool lists_any = false;
    bool lists_kept = false;
    ARRAY_FOREACH (use, &node->uses) {
        bool exists = use->creator == NO_NODE || kept[use->creator];
        if (!exists && !use->optional)
            return false;
        lists_any |= use->optional;
        lists_kept |= use->optional && exists;
    }
    return node->part != PART_FOLLOWER || node->touches.count || lists_kept || !lists_any;
}

void slice_grow(const struct outline *outline, bool *kept, enum slice_depth depth, size_t end)
{
    struct sweep sweep = {
        .kept = kept,
        .depth = depth,
        .alive = memory_zeroed((outline->object_count + 1) * sizeof *sweep.alive),
        .used_at = memory_zeroed((outline->object_count + 1) * sizeof *sweep.used_at),
    };
    do {
        sweep.grew = false;
        sweep_back(&sweep, outline, end);
        for (size_t i = 0; i < end; i++) {
            const struct node *node = &outline->nodes.items[i];
            if (node->part == PART_FOLLOWER && node->uses.count && can_stand(node, kept))
                raise_flag(&sweep, &kept[i]);
        }
    } while (sweep.grew);
    free(sweep.alive);
    free(sweep.used_at);
}

void slice_prune(const struct outline *outline, bool *kept)
{
    for (size_t i = 0; i < outline->nodes.count; i++)
        kept[i] = kept[i] && can_stand(&outline->nodes.items[i], kept);
}
