#include "model/cl/history.h"

enum { MAX_FRONTIER = 256 };

/* Lets the new command, and all of its queue's before it, stand for that queue's entries in the
 * frontier. */
static struct cl_stamp widened(cl_clock *frontier, struct cl_stamp stamp)
{
    for (size_t i = frontier->count; i-- > 0;) {
        if (frontier->items[i].queue == stamp.queue)
            ARRAY_REMOVE(frontier, i);
    }
    if (frontier->count >= MAX_FRONTIER)
        ARRAY_REMOVE(frontier, 0);
    return (struct cl_stamp){stamp.queue, stamp.queue, stamp.position};
}

void cl_history_merge(struct cl_history *history, const struct cl_order *order,
                      struct cl_stamp stamp)
{
    for (size_t i = history->frontier.count; i-- > 0;) {
        if (cl_order_covers(order, history->frontier.items[i]))
            ARRAY_REMOVE(&history->frontier, i);
    }
    if (history->frontier.count >= MAX_FRONTIER) {
        stamp = widened(&history->frontier, stamp);
        history->was_widened = true;
    }
    ARRAY_PUSH(&history->frontier, stamp);
}
