#include "shim/cl/idle.h"

#include "model/cl/state.h"

/* The tree is in order of chain, and then of position, which is a call number. A chain's commands
 * become known in that order, so only the first of each chain needs a look. */
enum { POSITION_BITS = 40 };

static struct range_tree waits;
static struct map chain_numbers; /* from 1 */
static uint64_t next_key;        /* where the search of the wait at hand goes on */

static void add(struct idle_wait *wait, struct cl_stamp stamp)
{
    uint64_t chain = word_from_pointer(stamp.chain);
    if (chain && !map_get(&chain_numbers, chain))
        map_put(&chain_numbers, chain, word_to_pointer(chain_numbers.count + 1));
    uint64_t number = word_from_pointer(map_get(&chain_numbers, chain));
    *wait = (struct idle_wait){{.range = range_at(number << POSITION_BITS | stamp.position, 1)},
                               stamp,
                               .is_waiting = true};
    range_tree_add(&waits, &wait->node);
}

void idle_wait_begin(struct idle_wait *wait)
{
    if (wait->is_waiting && !wait->stamp.chain)
        return;
    idle_wait_cancel(wait);
    add(wait, (struct cl_stamp){0});
}

void idle_wait_cancel(struct idle_wait *wait)
{
    if (wait->is_waiting)
        range_tree_remove(&waits, &wait->node);
    wait->is_waiting = false;
}

struct idle_wait *idle_wait_take(void)
{
    for (struct range_node *first;
         (first = range_tree_next(&waits, (struct range){next_key, UINT64_MAX}, NULL));) {
        struct idle_wait *wait = RANGE_NODE_OWNER(first, struct idle_wait, node);
        if (!wait->stamp.chain || cl_stamp_is_known(wait->stamp)) {
            idle_wait_cancel(wait);
            return wait;
        }
        next_key = ((first->range.start >> POSITION_BITS) + 1) << POSITION_BITS;
    }
    next_key = 0;
    return NULL;
}

bool idle_wait_is_over(struct idle_wait *wait, const struct cl_memory *memory)
{
    ARRAY_FOREACH (stamp, &memory->storage->history.frontier) {
        if (!cl_stamp_is_known(*stamp)) {
            add(wait, *stamp);
            return false;
        }
    }
    return true;
}

void idle_waits_forget(void)
{
    waits = (struct range_tree){0};
    chain_numbers = (struct map){0};
    next_key = 0;
}
