#include "model/bindings.h"

enum { MAX_BINDINGS = 32 };

void bindings_note(binding_array *bindings, const struct layout *layout, struct range range,
                   uint64_t call)
{
    size_t oldest = 0;
    ARRAY_FOREACH (binding, bindings) {
        if (binding->layout == layout && binding->range.start == range.start &&
            binding->range.end == range.end) {
            binding->last_call = call;
            return;
        }
        if (binding->last_call < bindings->items[oldest].last_call)
            oldest = binding - bindings->items;
    }
    if (bindings->count == MAX_BINDINGS)
        ARRAY_REMOVE(bindings, oldest);
    ARRAY_PUSH(bindings, (struct binding){layout, range, call, call});
}

struct binding bindings_nearest(const binding_array *bindings, struct range range, uint64_t call)
{
    struct binding best = {0};
    uint64_t least = UINT64_MAX;
    for (size_t i = 0; i < bindings->count; i++) {
        const struct binding *binding = &bindings->items[i];
        uint64_t distance = call < binding->first_call  ? INT64_MAX + (binding->first_call - call)
                            : call > binding->last_call ? call - binding->last_call
                                                        : 0;
        if (distance < least && !range_is_empty(range_common(range, binding->range))) {
            least = distance;
            best = *binding;
        }
    }
    return best;
}
