#include "replay/guard.h"

#include <inttypes.h>

#include "base/hash.h"
#include "replay/state.h"

/* Words differ by place and by object, so that an out-of-bounds copy shows too. As floats they are
 * from 1 to 2, which a sum is likely to change. */
static uint32_t pad_word(const struct guarded *guarded, size_t pad, size_t index)
{
    uint64_t place = (guarded->storage.id * 2 + pad) * PAD_SIZE + index;
    return word_from_float(1) | (place * UINT64_C(0x9e3779b97f4a7c15)) >> 41;
}

bool guard_is_aliased(const access_array *accesses, const struct access *access)
{
    ARRAY_FOREACH (other, accesses) {
        if (other != access && accesses_overlap(other, access))
            return true;
    }
    return false;
}

/* Making the pads costs more than a small launch, and a loop uses the same few buffers. */
static struct guarded *find_guarded(struct invocation *invocation, const struct access *access,
                                    uint64_t size)
{
    enum { MAX_KEPT = 64, MAX_KEPT_SIZE = 1 << 20 };
    struct map *kept = &invocation->replay->guarded;
    uint64_t words[] = {access->storage.id, access->range.start, size};
    uint64_t key = hash_bytes(words, sizeof words, 0).low;
    struct guarded *guarded = map_get(kept, key);
    if (!guarded && kept->count < MAX_KEPT && size <= MAX_KEPT_SIZE) {
        map_put(kept, key, guarded = memory_zeroed(sizeof *guarded));
        guarded->is_kept = true;
    }
    return guarded && !guarded->is_in_use ? guarded
                                          : arena_alloc(&invocation->arena, sizeof *guarded);
}

struct guarded *guard_create(struct invocation *invocation, const struct access *access,
                             uint64_t size, const char *noun, const char *name)
{
    struct guarded *guarded = find_guarded(invocation, access, size);
    char *user = memory_printf("%s %s", noun, name);
    guarded->user = arena_copy(&invocation->arena, user, strlen(user));
    free(user);
    guarded->storage = access->storage;
    guarded->size = size;
    guarded->is_in_use = true;
    if (guarded->are_pads_intact)
        return guarded;
    for (size_t pad = 0; pad < 2; pad++) {
        for (size_t i = 0; i < LENGTH_OF(guarded->pads[pad]); i++)
            guarded->fresh_pads[pad][i] = pad_word(guarded, pad, i);
    }
    memcpy(guarded->pads, guarded->fresh_pads, sizeof guarded->pads);
    return guarded;
}

/* From the first byte that changed to the last. */
static struct range changes_in(const struct guarded *guarded, size_t pad)
{
    struct range range = {0};
    for (size_t i = 0; i < LENGTH_OF(guarded->pads[pad]); i++) {
        if (guarded->pads[pad][i] == guarded->fresh_pads[pad][i])
            continue;
        range.start = range.end ? range.start : i * sizeof(uint32_t);
        range.end = (i + 1) * sizeof(uint32_t);
    }
    return range;
}

void guard_check(struct invocation *invocation, struct guarded *guarded)
{
    struct replay *replay = invocation->replay;
    guarded->is_in_use = false;
    guarded->are_pads_intact =
        memcmp(guarded->pads, guarded->fresh_pads, sizeof guarded->pads) == 0;
    if (guarded->are_pads_intact || map_put(&replay->overrun, guarded->storage.id, replay))
        return;
    struct range before = changes_in(guarded, 0);
    struct range after = changes_in(guarded, 1);
    char *object = storage_name(&guarded->storage);
    char *message = memory_printf(
        "%s writes up to %" PRIu64 " bytes %s of the %" PRIu64 " bytes that it has of %s",
        guarded->user, after.end ? after.end : PAD_SIZE - before.start,
        after.end ? "past the end" : "before the start", guarded->size, object);
    const struct replay_observer *observer = &replay->options->observer;
    observer->overrun(observer->user, invocation->call, object, message);
    free(message);
    free(object);
}

void guard_mention_gap(struct replay *replay, const char *what)
{
    if (replay->options->progress)
        replay->options->progress->has_unguarded = true;
    if (!map_put(&replay->guard_gaps, word_from_pointer(what), replay))
        replay_remark(replay, "guards cannot watch %s", what);
}
