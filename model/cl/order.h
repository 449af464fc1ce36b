/* Happens-before between commands, user events and the host, by vector clocks.
 *
 * A chain is a sequence in which each command comes after the command before. A position is a call
 * number, so a chain can be reused once it is complete. Each queue has its own chain, on which a
 * position stands for all of the queue's commands up to there. That is all an in-order queue needs.
 * An out-of-order queue spreads its commands over further chains, its subchains. A user event is a
 * chain with one position. The host's threads count as one, and what they know to be
 * complete is kept on the chains, so a clock holds only what is still outstanding. */
#pragma once

#include <sys/queue.h>

#include "base/array.h"
#include "base/range.h"
#include "model/call_mark.h"

/* One command or user event. */
struct cl_stamp {
    struct cl_chain *chain;
    struct cl_chain *queue; /* the same, except on a subchain */
    uint64_t position;
};

/* These, and everything before them on their chains. */
typedef ARRAY(struct cl_stamp) cl_clock;

/* A non-blocking command with host memory, until the host knows that it is complete. */
struct cl_transfer {
    struct cl_stamp stamp;
    struct call_mark call;
    uint64_t returned_at; /* the last call that had entered when its own returned */
    struct range source;  /* addresses */
    bool source_is_fixed; /* the program may not change the bytes above */
    bool fills_host;      /* its only host memory is still to be written */
    TAILQ_ENTRY(cl_transfer) on_subchain;
    TAILQ_ENTRY(cl_transfer) on_queue;
};

TAILQ_HEAD(cl_transfers, cl_transfer);

/* A chain's commands from position `from` on wait for this user event. */
struct cl_hold {
    struct cl_stamp user_event;
    uint64_t from;
};

struct cl_chain {
    struct cl_stamp last;
    uint64_t waited; /* the host has synchronised with everything up to here */
    uint64_t known;  /* the same, or has merely polled it */
    ARRAY(struct cl_hold) holds;
    struct cl_transfers transfers; /* by position */
    size_t slot;                   /* in the working clock, if it is there */
    TAILQ_ENTRY(cl_chain) link;

    /* For a queue's own chain. */
    uint64_t queue_handle; /* 0 once it is released */
    uint64_t queue_number;
    uint64_t flushed;
    struct call_mark first_unflushed;

    /* For a user event. */
    bool is_unset;
    bool is_awaited; /* unset, and a command waits for it */
    struct call_mark created;
    uint64_t noted_at;
};

/* The order within one queue. */
struct cl_timeline {
    bool out_of_order;
    struct cl_chain *chain;
    cl_clock barrier; /* what every new command comes after */
    cl_clock foreign; /* what its commands wait for outside the queue; may have repeats */
    size_t compacted_count;
    ARRAY(struct cl_chain *) subchains;
    size_t next_subchain;
};

TAILQ_HEAD(cl_chains, cl_chain);

struct cl_order {
    cl_clock working; /* what the command or wait at hand comes after; a chain is there once */
    struct cl_chains used;
    struct cl_chains retired; /* oldest first */
    size_t retired_count;
    struct cl_chains awaited_user_events;  /* not among the used */
    ARRAY(struct cl_transfer *) completed; /* for the owner to take and free */
    uint64_t false_orders;                 /* commands that a limit has put after unrelated ones */
};

/* How a command is placed in its queue. In an in-order queue, each has both. */
enum cl_placement {
    CL_AFTER_EARLIER = 1 << 0,
    CL_BEFORE_LATER = 1 << 1,
};

/* The order must not move afterwards. */
void cl_order_init(struct cl_order *order);
void cl_order_free(struct cl_order *order);

void cl_timeline_init(struct cl_order *order, struct cl_timeline *timeline);
void cl_timeline_free(struct cl_order *order, struct cl_timeline *timeline);
void cl_timeline_flush(struct cl_timeline *timeline, uint64_t position);

struct cl_stamp cl_order_create_user_event(struct cl_order *order, struct call_mark call);
void cl_order_set_user_event(struct cl_order *order, struct cl_stamp user_event);
/* An awaited user event goes on holding its commands. */
void cl_order_destroy_user_event(struct cl_order *order, struct cl_stamp user_event);

/* Starts the working clock: empty if `timeline` is NULL, or else for its next command. */
void cl_order_begin(struct cl_order *order, const struct cl_timeline *timeline,
                    enum cl_placement placement);
void cl_order_add_clock(struct cl_order *order, const cl_clock *clock);
/* Puts a command that comes after the working clock in its queue, and adds it to that clock. */
struct cl_stamp cl_order_submit(struct cl_order *order, struct cl_timeline *timeline,
                                enum cl_placement placement, struct call_mark call);
/* Copies the working clock, but for its entry on `omitted`, which may be NULL. */
void cl_order_save(const struct cl_order *order, cl_clock *clock, const struct cl_chain *omitted);

/* Takes over the transfer, which was allocated with malloc. */
void cl_order_await(struct cl_transfer *transfer);
/* The host has seen the working clock complete. Moves its transfers to `completed`. */
void cl_order_mark_complete(struct cl_order *order, bool only_polled);

static inline bool cl_stamp_is_waited(struct cl_stamp stamp)
{
    return stamp.chain->waited >= stamp.position || stamp.queue->waited >= stamp.position;
}

static inline bool cl_stamp_is_known(struct cl_stamp stamp)
{
    return stamp.chain->known >= stamp.position || stamp.queue->known >= stamp.position;
}

static inline bool cl_stamp_is_unset_user_event(struct cl_stamp stamp)
{
    return stamp.chain->is_unset && stamp.chain->waited < stamp.position;
}

/* Whether the command waits, directly or not, for an unset user event. */
bool cl_stamp_is_held(struct cl_stamp stamp);

static inline struct cl_stamp *cl_order_entry(const struct cl_order *order,
                                              const struct cl_chain *chain)
{
    bool present =
        chain->slot < order->working.count && order->working.items[chain->slot].chain == chain;
    return present ? &order->working.items[chain->slot] : NULL;
}

/* Whether a clock can do without the stamp. */
static inline bool cl_stamp_is_settled(struct cl_stamp stamp)
{
    return cl_stamp_is_waited(stamp) && TAILQ_EMPTY(&stamp.chain->transfers);
}

static inline void cl_order_add(struct cl_order *order, struct cl_stamp stamp)
{
    if (cl_stamp_is_settled(stamp))
        return;
    struct cl_stamp *entry = cl_order_entry(order, stamp.chain);
    if (!entry) {
        stamp.chain->slot = order->working.count;
        ARRAY_PUSH(&order->working, stamp);
    } else if (entry->position < stamp.position) {
        *entry = stamp;
    }
}

static inline bool cl_order_reaches(const struct cl_order *order, const struct cl_chain *chain,
                                    uint64_t position)
{
    const struct cl_stamp *entry = cl_order_entry(order, chain);
    return entry && entry->position >= position;
}

/* Whether the stamp happens before whatever comes after the working clock. */
static inline bool cl_order_covers(const struct cl_order *order, struct cl_stamp stamp)
{
    return cl_order_reaches(order, stamp.queue, stamp.position) ||
           cl_order_reaches(order, stamp.chain, stamp.position) || cl_stamp_is_waited(stamp);
}

static inline bool cl_order_holds_any(const struct cl_order *order)
{
    return !TAILQ_EMPTY(&order->awaited_user_events);
}

/* Any of the clock's unset user events, or NULL. */
const struct cl_stamp *cl_clock_unset_user_event(const cl_clock *clock);
