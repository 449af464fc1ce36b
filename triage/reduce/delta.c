#include "triage/reduce/delta.h"

#include <sys/param.h>

bool delta_remove(struct delta delta)
{
    bool progressed = false;
    size_t count = delta.list(delta.user);
    for (size_t length = count; length; length = length > 1 ? (MIN(length, count) + 1) / 2 : 0) {
        for (size_t end = count; end;) {
            size_t start = end - MIN(end, length);
            if (delta.try_without(delta.user, (struct range){start, end})) {
                progressed = true;
                count = delta.list(delta.user);
            }
            end = MIN(start, count);
        }
    }
    return progressed;
}
