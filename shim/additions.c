#include "shim/additions.h"

#include <inttypes.h>

#include "base/hash.h"
#include "proto/constant.h"
#include "shim/session/say.h"

struct addition {
    struct call_mark before;
    char *text; /* the call that was added */
    uint64_t count;
};

static char *describe(enum function_id inserted, uint64_t mask)
{
    char *text = memory_printf("%s", functions[inserted].name);
    for (const char *opening = "("; mask; opening = " | ") {
        const char *bit = constant_name(GROUP_MemoryBarrierMask, mask & -mask);
        mask &= mask - 1;
        char *longer = memory_printf("%s%s%s%s", text, opening, bit ? bit : "?", mask ? "" : ")");
        free(text);
        text = longer;
    }
    return text;
}

void additions_add(struct additions *additions, struct call_mark before, enum function_id inserted,
                   uint64_t mask, struct locator locator)
{
    uint64_t words[] = {word_from_pointer(locations_own(locator.locations, before.site)),
                        before.function, inserted, mask};
    uint64_t key = hash_bytes(words, sizeof words, 0).low;
    struct addition *addition = map_get(&additions->by_key, key);
    if (!addition) {
        addition = memory_zeroed(sizeof *addition);
        *addition = (struct addition){.before = before, .text = describe(inserted, mask)};
        map_put(&additions->by_key, key, addition);
        ARRAY_PUSH(&additions->in_order, addition);
        say("%s: added %s before call %" PRIu64 " %s", locator_locate(locator, before.site),
            addition->text, before.number, call_mark_name(before));
    }
    addition->count++;
}

void additions_summarise(const struct additions *additions, struct locator locator)
{
    if (!additions->in_order.count)
        say("GPUSYNC_SYNC=fix added nothing");
    ARRAY_FOREACH (item, &additions->in_order) {
        const struct addition *addition = *item;
        if (addition->count > 1)
            say("%s: added %s %" PRIu64 " times in all",
                locator_locate(locator, addition->before.site), addition->text, addition->count);
    }
}
