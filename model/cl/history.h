/* The commands that have used one storage, reduced to the latest in the order. */
#pragma once

#include "model/cl/order.h"

/* Zero is empty. */
struct cl_history {
    cl_clock frontier; /* every use happens before one of these */
    bool was_widened;  /* the frontier may stand for other commands too */
};

/* Whether every use happens before the working clock. */
static inline bool cl_history_is_covered(const struct cl_history *history,
                                         const struct cl_order *order)
{
    ARRAY_FOREACH (stamp, &history->frontier) {
        if (!cl_order_covers(order, *stamp))
            return false;
    }
    return true;
}

void cl_history_merge(struct cl_history *history, const struct cl_order *order,
                      struct cl_stamp stamp);

/* Puts the command of the working clock in the frontier, in place of what it comes after. */
static inline void cl_history_advance(struct cl_history *history, const struct cl_order *order,
                                      struct cl_stamp stamp)
{
    if (history->frontier.count == 1 && history->frontier.items[0].chain == stamp.chain)
        history->frontier.items[0] = stamp;
    else
        cl_history_merge(history, order, stamp);
}

static inline void cl_history_free(struct cl_history *history)
{
    ARRAY_FREE(&history->frontier);
}
