#include "model/cl/order.h"

/* Past these limits the model assumes order that is not there, which can only hide a fault. */
enum { MAX_SUBCHAINS = 256, MAX_RETIRED_CHAINS = 4096 };

enum { FOREIGN_SLACK = 8 };

void cl_order_init(struct cl_order *order)
{
    *order = (struct cl_order){0};
    TAILQ_INIT(&order->used);
    TAILQ_INIT(&order->retired);
    TAILQ_INIT(&order->awaited_user_events);
}

static void unlink_transfer(struct cl_transfer *transfer)
{
    TAILQ_REMOVE(&transfer->stamp.queue->transfers, transfer, on_queue);
    if (transfer->stamp.chain != transfer->stamp.queue)
        TAILQ_REMOVE(&transfer->stamp.chain->transfers, transfer, on_subchain);
}

void cl_order_free(struct cl_order *order)
{
    TAILQ_CONCAT(&order->used, &order->retired, link);
    TAILQ_CONCAT(&order->used, &order->awaited_user_events, link);
    struct cl_chain *chain = NULL;
    TAILQ_FOREACH (chain, &order->used, link) {
        while (!TAILQ_EMPTY(&chain->transfers)) {
            ARRAY_PUSH(&order->completed, TAILQ_FIRST(&chain->transfers));
            unlink_transfer(TAILQ_FIRST(&chain->transfers));
        }
    }
    for (struct cl_chain *next = TAILQ_FIRST(&order->used); (chain = next);) {
        next = TAILQ_NEXT(chain, link);
        ARRAY_FREE(&chain->holds);
        free(chain);
    }
    ARRAY_FOREACH (transfer, &order->completed)
        free(*transfer);
    ARRAY_FREE(&order->completed);
    ARRAY_FREE(&order->working);
}

static struct cl_chain *reusable_chain(struct cl_order *order)
{
    struct cl_chain *chain = TAILQ_FIRST(&order->retired);
    if (!chain)
        return NULL;
    TAILQ_REMOVE(&order->retired, chain, link);
    bool too_many = order->retired_count > MAX_RETIRED_CHAINS;
    if (TAILQ_EMPTY(&chain->transfers) && (too_many || cl_stamp_is_waited(chain->last))) {
        order->retired_count--;
        return chain;
    }
    TAILQ_INSERT_TAIL(&order->retired, chain, link);
    return NULL;
}

static void raise_to(uint64_t *position, uint64_t at_least)
{
    if (*position < at_least)
        *position = at_least;
}

static struct cl_chain *chain_create(struct cl_order *order)
{
    struct cl_chain *chain = reusable_chain(order);
    if (!chain) {
        chain = memory_zeroed(sizeof *chain);
        TAILQ_INIT(&chain->transfers);
    }
    raise_to(&chain->waited, chain->last.position);
    raise_to(&chain->known, chain->last.position);
    chain->last.chain = chain->last.queue = chain;
    chain->holds.count = 0;
    chain->first_unflushed = (struct call_mark){0};
    TAILQ_INSERT_TAIL(&order->used, chain, link);
    return chain;
}

static void chain_retire(struct cl_order *order, struct cl_chain *chain)
{
    chain->queue_handle = 0;
    TAILQ_REMOVE(&order->used, chain, link);
    TAILQ_INSERT_TAIL(&order->retired, chain, link);
    order->retired_count++;
}

void cl_timeline_init(struct cl_order *order, struct cl_timeline *timeline)
{
    *timeline = (struct cl_timeline){.chain = chain_create(order)};
}

void cl_timeline_free(struct cl_order *order, struct cl_timeline *timeline)
{
    chain_retire(order, timeline->chain);
    ARRAY_FOREACH (subchain, &timeline->subchains)
        chain_retire(order, *subchain);
    ARRAY_FREE(&timeline->subchains);
    ARRAY_FREE(&timeline->barrier);
    ARRAY_FREE(&timeline->foreign);
}

void cl_timeline_flush(struct cl_timeline *timeline, uint64_t position)
{
    raise_to(&timeline->chain->flushed, position);
    timeline->chain->first_unflushed = (struct call_mark){0};
}

struct cl_stamp cl_order_create_user_event(struct cl_order *order, struct call_mark call)
{
    struct cl_chain *chain = chain_create(order);
    chain->last.position = call.number;
    raise_to(&chain->last.position, chain->known + 1);
    chain->flushed = chain->last.position;
    chain->is_unset = true;
    chain->created = call;
    return chain->last;
}

void cl_order_set_user_event(struct cl_order *order, struct cl_stamp user_event)
{
    if (user_event.chain->is_awaited) {
        TAILQ_REMOVE(&order->awaited_user_events, user_event.chain, link);
        TAILQ_INSERT_TAIL(&order->used, user_event.chain, link);
    }
    user_event.chain->is_unset = user_event.chain->is_awaited = false;
    user_event.chain->waited = user_event.chain->known = user_event.position;
}

void cl_order_destroy_user_event(struct cl_order *order, struct cl_stamp user_event)
{
    if (user_event.chain->is_awaited)
        return;
    cl_order_set_user_event(order, user_event);
    chain_retire(order, user_event.chain);
}

void cl_order_add_clock(struct cl_order *order, const cl_clock *clock)
{
    ARRAY_FOREACH (stamp, clock)
        cl_order_add(order, *stamp);
}

static bool comes_after_all(const struct cl_timeline *timeline, enum cl_placement placement)
{
    return !timeline->out_of_order || (placement & CL_AFTER_EARLIER);
}

void cl_order_begin(struct cl_order *order, const struct cl_timeline *timeline,
                    enum cl_placement placement)
{
    order->working.count = 0;
    if (!timeline)
        return;
    if (comes_after_all(timeline, placement)) {
        cl_order_add(order, timeline->chain->last);
        cl_order_add_clock(order, &timeline->foreign);
    } else {
        cl_order_add_clock(order, &timeline->barrier);
    }
}

void cl_order_save(const struct cl_order *order, cl_clock *clock, const struct cl_chain *omitted)
{
    clock->count = 0;
    ARRAY_FOREACH (stamp, &order->working) {
        bool implied =
            stamp->chain != stamp->queue && cl_order_reaches(order, stamp->queue, stamp->position);
        if (stamp->chain != omitted && !implied)
            ARRAY_PUSH(clock, *stamp);
    }
}

static struct cl_chain *choose_subchain(struct cl_order *order, struct cl_timeline *timeline)
{
    ARRAY_FOREACH (stamp, &order->working) {
        if (stamp->queue == timeline->chain && stamp->chain != stamp->queue &&
            stamp->position == stamp->chain->last.position)
            return stamp->chain;
    }
    size_t count = timeline->subchains.count;
    for (size_t tried = 0; tried < 2 && tried < count; tried++) {
        struct cl_chain *subchain = timeline->subchains.items[timeline->next_subchain++ % count];
        /* False order must neither complete a transfer nor hold a command. */
        bool is_harmless = TAILQ_EMPTY(&subchain->transfers) && !cl_stamp_is_held(subchain->last);
        bool is_ordered = cl_order_covers(order, subchain->last);
        if (is_harmless && (count >= MAX_SUBCHAINS || is_ordered)) {
            order->false_orders += !is_ordered;
            return subchain;
        }
    }
    struct cl_chain *subchain = chain_create(order);
    ARRAY_PUSH(&timeline->subchains, subchain);
    return subchain;
}

static void note_holds(struct cl_order *order, struct cl_stamp command)
{
    struct cl_chain *chain = command.chain;
    for (size_t i = chain->holds.count; i-- > 0;) {
        struct cl_stamp user_event = chain->holds.items[i].user_event;
        if (cl_stamp_is_unset_user_event(user_event))
            user_event.chain->noted_at = command.position;
        else
            ARRAY_REMOVE(&chain->holds, i);
    }
    ARRAY_FOREACH (stamp, &order->working) {
        struct cl_chain *user_event = stamp->chain;
        if (!cl_stamp_is_unset_user_event(*stamp) || user_event->noted_at == command.position)
            continue;
        ARRAY_PUSH(&chain->holds, (struct cl_hold){*stamp, command.position});
        if (!user_event->is_awaited) {
            user_event->is_awaited = true;
            TAILQ_REMOVE(&order->used, user_event, link);
            TAILQ_INSERT_TAIL(&order->awaited_user_events, user_event, link);
        }
    }
}

/* Appending, and compacting now and then, costs the same for each command, however many came
 * before. */
static void compact_foreign(struct cl_order *order, struct cl_timeline *timeline)
{
    if (timeline->foreign.count <= 2 * timeline->compacted_count + FOREIGN_SLACK)
        return;
    cl_clock working = {0};
    cl_order_save(order, &working, NULL);
    cl_order_begin(order, timeline, CL_AFTER_EARLIER);
    cl_order_save(order, &timeline->foreign, timeline->chain);
    timeline->compacted_count = timeline->foreign.count;
    cl_order_begin(order, NULL, 0);
    cl_order_add_clock(order, &working);
    ARRAY_FREE(&working);
}

struct cl_stamp cl_order_submit(struct cl_order *order, struct cl_timeline *timeline,
                                enum cl_placement placement, struct call_mark call)
{
    struct cl_chain *queue = timeline->chain;
    struct cl_stamp stamp = {queue, queue, call.number};
    if (comes_after_all(timeline, placement))
        timeline->foreign.count = 0;
    else
        stamp.chain = choose_subchain(order, timeline);
    stamp.chain->last = stamp;
    queue->last.position = call.number;
    if (!queue->first_unflushed.number && queue->flushed < call.number)
        queue->first_unflushed = call;

    ARRAY_FOREACH (earlier, &order->working) {
        if (earlier->queue != queue)
            ARRAY_PUSH(&timeline->foreign, *earlier);
    }
    if (cl_clock_unset_user_event(&order->working))
        note_holds(order, stamp);
    cl_order_add(order, stamp);
    if (timeline->out_of_order) {
        if (placement & CL_BEFORE_LATER)
            cl_order_save(order, &timeline->barrier, NULL);
        compact_foreign(order, timeline);
    }
    return stamp;
}

/* Calls of two threads may return in another order than they entered. */
#define INSERT_BY_POSITION(list, transfer, link)                              \
    do {                                                                      \
        struct cl_transfer *before = TAILQ_LAST(list, cl_transfers);          \
        while (before && before->stamp.position > (transfer)->stamp.position) \
            before = TAILQ_PREV(before, cl_transfers, link);                  \
        if (before)                                                           \
            TAILQ_INSERT_AFTER(list, before, transfer, link);                 \
        else                                                                  \
            TAILQ_INSERT_HEAD(list, transfer, link);                          \
    } while (0)

void cl_order_await(struct cl_transfer *transfer)
{
    INSERT_BY_POSITION(&transfer->stamp.queue->transfers, transfer, on_queue);
    if (transfer->stamp.chain != transfer->stamp.queue)
        INSERT_BY_POSITION(&transfer->stamp.chain->transfers, transfer, on_subchain);
}

static void complete_transfers(struct cl_order *order, struct cl_stamp done)
{
    struct cl_transfer *next = TAILQ_FIRST(&done.chain->transfers);
    while (next && next->stamp.position <= done.position) {
        struct cl_transfer *transfer = next;
        next = done.chain == transfer->stamp.queue ? TAILQ_NEXT(transfer, on_queue)
                                                   : TAILQ_NEXT(transfer, on_subchain);
        /* Of two calls that overlapped, the driver may have taken either first. */
        if (transfer->stamp.position == done.position || transfer->returned_at < done.position) {
            unlink_transfer(transfer);
            ARRAY_PUSH(&order->completed, transfer);
        }
    }
}

void cl_order_mark_complete(struct cl_order *order, bool only_polled)
{
    ARRAY_FOREACH (stamp, &order->working) {
        if (stamp->chain->is_unset)
            continue;
        raise_to(&stamp->chain->known, stamp->position);
        if (!only_polled)
            raise_to(&stamp->chain->waited, stamp->position);
        complete_transfers(order, *stamp);
    }
}

bool cl_stamp_is_held(struct cl_stamp stamp)
{
    ARRAY_FOREACH (hold, &stamp.chain->holds) {
        if (hold->from <= stamp.position && cl_stamp_is_unset_user_event(hold->user_event))
            return true;
    }
    return false;
}

const struct cl_stamp *cl_clock_unset_user_event(const cl_clock *clock)
{
    ARRAY_FOREACH (stamp, clock) {
        if (cl_stamp_is_unset_user_event(*stamp))
            return stamp;
    }
    return NULL;
}
