#include "model/cl/order.h"

/* Past these limits the model assumes order that is not there, which can only hide a fault. */
enum { MAX_STRANDS = 256, MAX_RETIRED_LANES = 4096 };

enum { FOREIGN_SLACK = 8 };

void cl_order_init(struct cl_order *order)
{
    *order = (struct cl_order){0};
    TAILQ_INIT(&order->used);
    TAILQ_INIT(&order->retired);
    TAILQ_INIT(&order->awaited_gates);
}

static void unlink_transfer(struct cl_transfer *transfer)
{
    TAILQ_REMOVE(&transfer->stamp.queue->transfers, transfer, on_queue);
    if (transfer->stamp.lane != transfer->stamp.queue)
        TAILQ_REMOVE(&transfer->stamp.lane->transfers, transfer, on_strand);
}

void cl_order_free(struct cl_order *order)
{
    TAILQ_CONCAT(&order->used, &order->retired, link);
    TAILQ_CONCAT(&order->used, &order->awaited_gates, link);
    struct cl_lane *lane = NULL;
    TAILQ_FOREACH (lane, &order->used, link) {
        while (!TAILQ_EMPTY(&lane->transfers)) {
            ARRAY_PUSH(&order->completed, TAILQ_FIRST(&lane->transfers));
            unlink_transfer(TAILQ_FIRST(&lane->transfers));
        }
    }
    for (struct cl_lane *next = TAILQ_FIRST(&order->used); (lane = next);) {
        next = TAILQ_NEXT(lane, link);
        ARRAY_FREE(&lane->holds);
        free(lane);
    }
    ARRAY_FOREACH (transfer, &order->completed)
        free(*transfer);
    ARRAY_FREE(&order->completed);
    ARRAY_FREE(&order->working);
}

static struct cl_lane *reusable_lane(struct cl_order *order)
{
    struct cl_lane *lane = TAILQ_FIRST(&order->retired);
    if (!lane)
        return NULL;
    TAILQ_REMOVE(&order->retired, lane, link);
    bool too_many = order->retired_count > MAX_RETIRED_LANES;
    if (TAILQ_EMPTY(&lane->transfers) && (too_many || cl_stamp_is_waited(lane->last))) {
        order->retired_count--;
        return lane;
    }
    TAILQ_INSERT_TAIL(&order->retired, lane, link);
    return NULL;
}

static void raise_to(uint64_t *position, uint64_t at_least)
{
    if (*position < at_least)
        *position = at_least;
}

static struct cl_lane *lane_create(struct cl_order *order)
{
    struct cl_lane *lane = reusable_lane(order);
    if (!lane) {
        lane = memory_zeroed(sizeof *lane);
        TAILQ_INIT(&lane->transfers);
    }
    raise_to(&lane->waited, lane->last.position);
    raise_to(&lane->known, lane->last.position);
    lane->last.lane = lane->last.queue = lane;
    lane->holds.count = 0;
    lane->first_unflushed = (struct call_mark){0};
    TAILQ_INSERT_TAIL(&order->used, lane, link);
    return lane;
}

static void lane_retire(struct cl_order *order, struct cl_lane *lane)
{
    lane->queue_handle = 0;
    TAILQ_REMOVE(&order->used, lane, link);
    TAILQ_INSERT_TAIL(&order->retired, lane, link);
    order->retired_count++;
}

void cl_timeline_init(struct cl_order *order, struct cl_timeline *timeline)
{
    *timeline = (struct cl_timeline){.lane = lane_create(order)};
}

void cl_timeline_free(struct cl_order *order, struct cl_timeline *timeline)
{
    lane_retire(order, timeline->lane);
    ARRAY_FOREACH (strand, &timeline->strands)
        lane_retire(order, *strand);
    ARRAY_FREE(&timeline->strands);
    ARRAY_FREE(&timeline->barrier);
    ARRAY_FREE(&timeline->foreign);
}

void cl_timeline_flush(struct cl_timeline *timeline, uint64_t position)
{
    raise_to(&timeline->lane->flushed, position);
    timeline->lane->first_unflushed = (struct call_mark){0};
}

struct cl_stamp cl_gate_create(struct cl_order *order, struct call_mark call)
{
    struct cl_lane *lane = lane_create(order);
    lane->last.position = call.number;
    raise_to(&lane->last.position, lane->known + 1);
    lane->flushed = lane->last.position;
    lane->is_unset = true;
    lane->created = call;
    return lane->last;
}

void cl_gate_set(struct cl_order *order, struct cl_stamp gate)
{
    if (gate.lane->is_awaited) {
        TAILQ_REMOVE(&order->awaited_gates, gate.lane, link);
        TAILQ_INSERT_TAIL(&order->used, gate.lane, link);
    }
    gate.lane->is_unset = gate.lane->is_awaited = false;
    gate.lane->waited = gate.lane->known = gate.position;
}

void cl_gate_destroy(struct cl_order *order, struct cl_stamp gate)
{
    if (gate.lane->is_awaited)
        return;
    cl_gate_set(order, gate);
    lane_retire(order, gate.lane);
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
        cl_order_add(order, timeline->lane->last);
        cl_order_add_clock(order, &timeline->foreign);
    } else {
        cl_order_add_clock(order, &timeline->barrier);
    }
}

void cl_order_save(const struct cl_order *order, cl_clock *clock, const struct cl_lane *omitted)
{
    clock->count = 0;
    ARRAY_FOREACH (stamp, &order->working) {
        bool implied =
            stamp->lane != stamp->queue && cl_order_reaches(order, stamp->queue, stamp->position);
        if (stamp->lane != omitted && !implied)
            ARRAY_PUSH(clock, *stamp);
    }
}

static struct cl_lane *choose_strand(struct cl_order *order, struct cl_timeline *timeline)
{
    ARRAY_FOREACH (stamp, &order->working) {
        if (stamp->queue == timeline->lane && stamp->lane != stamp->queue &&
            stamp->position == stamp->lane->last.position)
            return stamp->lane;
    }
    size_t count = timeline->strands.count;
    for (size_t tried = 0; tried < 2 && tried < count; tried++) {
        struct cl_lane *strand = timeline->strands.items[timeline->next_strand++ % count];
        /* False order must neither complete a transfer nor hold a command. */
        bool is_harmless = TAILQ_EMPTY(&strand->transfers) && !cl_stamp_is_held(strand->last);
        if (is_harmless && (count >= MAX_STRANDS || cl_order_covers(order, strand->last)))
            return strand;
    }
    struct cl_lane *strand = lane_create(order);
    ARRAY_PUSH(&timeline->strands, strand);
    return strand;
}

static void note_holds(struct cl_order *order, struct cl_stamp command)
{
    struct cl_lane *lane = command.lane;
    for (size_t i = lane->holds.count; i-- > 0;) {
        struct cl_stamp gate = lane->holds.items[i].gate;
        if (cl_stamp_is_unset_gate(gate))
            gate.lane->noted_at = command.position;
        else
            ARRAY_REMOVE(&lane->holds, i);
    }
    ARRAY_FOREACH (stamp, &order->working) {
        struct cl_lane *gate = stamp->lane;
        if (!cl_stamp_is_unset_gate(*stamp) || gate->noted_at == command.position)
            continue;
        ARRAY_PUSH(&lane->holds, (struct cl_hold){*stamp, command.position});
        if (!gate->is_awaited) {
            gate->is_awaited = true;
            TAILQ_REMOVE(&order->used, gate, link);
            TAILQ_INSERT_TAIL(&order->awaited_gates, gate, link);
        }
    }
}

/* Appending and now and then tidying costs the same for each command, however many came before. */
static void tidy_foreign(struct cl_order *order, struct cl_timeline *timeline)
{
    if (timeline->foreign.count <= 2 * timeline->tidy_foreign_count + FOREIGN_SLACK)
        return;
    cl_clock working = {0};
    cl_order_save(order, &working, NULL);
    cl_order_begin(order, timeline, CL_AFTER_EARLIER);
    cl_order_save(order, &timeline->foreign, timeline->lane);
    timeline->tidy_foreign_count = timeline->foreign.count;
    cl_order_begin(order, NULL, 0);
    cl_order_add_clock(order, &working);
    ARRAY_FREE(&working);
}

struct cl_stamp cl_order_submit(struct cl_order *order, struct cl_timeline *timeline,
                                enum cl_placement placement, struct call_mark call)
{
    struct cl_lane *queue = timeline->lane;
    struct cl_stamp stamp = {queue, queue, call.number};
    if (comes_after_all(timeline, placement))
        timeline->foreign.count = 0;
    else
        stamp.lane = choose_strand(order, timeline);
    stamp.lane->last = stamp;
    queue->last.position = call.number;
    if (!queue->first_unflushed.number && queue->flushed < call.number)
        queue->first_unflushed = call;

    ARRAY_FOREACH (earlier, &order->working) {
        if (earlier->queue != queue)
            ARRAY_PUSH(&timeline->foreign, *earlier);
    }
    if (cl_clock_unset_gate(&order->working))
        note_holds(order, stamp);
    cl_order_add(order, stamp);
    if (timeline->out_of_order) {
        if (placement & CL_BEFORE_LATER)
            cl_order_save(order, &timeline->barrier, NULL);
        tidy_foreign(order, timeline);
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
    if (transfer->stamp.lane != transfer->stamp.queue)
        INSERT_BY_POSITION(&transfer->stamp.lane->transfers, transfer, on_strand);
}

static void complete_transfers(struct cl_order *order, struct cl_stamp done)
{
    struct cl_transfer *next = TAILQ_FIRST(&done.lane->transfers);
    while (next && next->stamp.position <= done.position) {
        struct cl_transfer *transfer = next;
        next = done.lane == transfer->stamp.queue ? TAILQ_NEXT(transfer, on_queue)
                                                  : TAILQ_NEXT(transfer, on_strand);
        /* Of two calls that overlapped, the driver may have taken either first. */
        if (transfer->stamp.position == done.position || transfer->returned_at < done.position) {
            unlink_transfer(transfer);
            ARRAY_PUSH(&order->completed, transfer);
        }
    }
}

void cl_order_learn(struct cl_order *order, bool only_polled)
{
    ARRAY_FOREACH (stamp, &order->working) {
        if (stamp->lane->is_unset)
            continue;
        raise_to(&stamp->lane->known, stamp->position);
        if (!only_polled)
            raise_to(&stamp->lane->waited, stamp->position);
        complete_transfers(order, *stamp);
    }
}

bool cl_stamp_is_held(struct cl_stamp stamp)
{
    ARRAY_FOREACH (hold, &stamp.lane->holds) {
        if (hold->from <= stamp.position && cl_stamp_is_unset_gate(hold->gate))
            return true;
    }
    return false;
}

const struct cl_stamp *cl_clock_unset_gate(const cl_clock *clock)
{
    ARRAY_FOREACH (stamp, clock) {
        if (cl_stamp_is_unset_gate(*stamp))
            return stamp;
    }
    return NULL;
}
