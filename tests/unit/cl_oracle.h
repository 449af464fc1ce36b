/* OpenCL's happens-before as an explicit graph, and its conflicts by trying every pair. It shares
 * no code with the model, and is written to be read against the specification. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

enum { MAX_STEPS = 64, QUEUES = 3, HOST_STORAGE = 9 };

typedef uint64_t step_set;

#define STEP(index) ((step_set)1 << (index))

enum action {
    NOTHING,
    /* Commands. */
    READ,
    WRITE,
    FILL,
    COPY_KERNEL,
    UPDATE_KERNEL,
    MAP,
    UNMAP, /* of `subject` */
    MARKER,
    BARRIER,
    /* The host's. */
    USER_EVENT,
    SET_EVENT, /* `subject` */
    FLUSH,
    FINISH,
    WAIT,     /* for `waits` */
    POLL,     /* `waits`, which is one event */
    CALLBACK, /* the same */
    ACTION_COUNT
};

enum outcome { FINE, SUSPECT, FAULTY };

struct extent {
    int begin;
    int end;
};

struct touch {
    int storage; /* 0 for none */
    int object;
    struct extent whole; /* the object's */
    struct extent bytes;
    bool writes;
};

struct step {
    enum action action;
    int queue;
    bool blocks;
    int subject;
    step_set waits;
    struct touch touches[2];
};

struct sequence {
    bool out_of_order[QUEUES];
    int count;
    struct step steps[MAX_STEPS];
};

static inline bool is_command(const struct step *step)
{
    return step->action >= READ && step->action <= BARRIER;
}

/* The commands and user events that a step names or follows directly. */
static inline step_set direct_predecessors(const struct sequence *sequence, int index)
{
    const struct step *step = &sequence->steps[index];
    step_set found = step->action == NOTHING ? 0 : step->waits;
    for (int i = 0; i < index; i++) {
        const struct step *earlier = &sequence->steps[i];
        if (!is_command(earlier) || earlier->queue != step->queue)
            continue;
        bool gathers = (step->action == MARKER || step->action == BARRIER) && !step->waits;
        bool follows =
            !sequence->out_of_order[step->queue] || gathers || earlier->action == BARRIER;
        if (step->action == FINISH || (is_command(step) && follows))
            found |= STEP(i);
    }
    return found;
}

struct graph {
    step_set before[MAX_STEPS]; /* each command or user event */
    step_set seen[MAX_STEPS];   /* what comes before the return of each step's call */
};

enum host_edges { NO_HOST, WAITS, WAITS_AND_POLLS };

static inline step_set with_ancestors(const struct graph *graph, step_set steps)
{
    step_set found = steps;
    for (int i = 0; i < MAX_STEPS; i++) {
        if (steps & STEP(i))
            found |= graph->before[i];
    }
    return found;
}

/* Applies every edge until nothing changes. */
static inline struct graph happens_before(const struct sequence *sequence, enum host_edges edges)
{
    struct graph graph = {0};
    struct graph last;
    do {
        last = graph;
        step_set host = 0;
        for (int i = 0; i < sequence->count; i++) {
            const struct step *step = &sequence->steps[i];
            step_set awaited = with_ancestors(&graph, direct_predecessors(sequence, i));
            graph.before[i] |= awaited | (is_command(step) ? host : 0);
            if (step->action == SET_EVENT)
                graph.before[step->subject] |= host;
            bool synchronises = step->action == FINISH || step->action == WAIT ||
                                step->action == CALLBACK || step->blocks;
            if ((synchronises && edges != NO_HOST) ||
                (step->action == POLL && edges == WAITS_AND_POLLS))
                host |= graph.before[i] | STEP(i);
            graph.seen[i] = host;
        }
    } while (memcmp(&last, &graph, sizeof graph) != 0);
    return graph;
}

/* The step that ends what this one starts: its unmap or its setting, or -1 if there is none yet. */
static inline int end_of(const struct sequence *sequence, int index)
{
    enum action action = sequence->steps[index].action;
    if (action != MAP && action != USER_EVENT)
        return index;
    for (int i = index; i < sequence->count; i++) {
        const struct step *step = &sequence->steps[i];
        if ((step->action == UNMAP || step->action == SET_EVENT) && step->subject == index)
            return i;
    }
    return -1;
}

static inline bool ends_before(const struct sequence *sequence, const struct graph *graph, int a,
                               int b)
{
    int end = end_of(sequence, a);
    return end >= 0 && (graph->before[b] & STEP(end));
}

static inline bool are_ordered(const struct sequence *sequence, const struct graph *graph, int a,
                               int b)
{
    return ends_before(sequence, graph, a, b) || ends_before(sequence, graph, b, a);
}

static inline bool overlap(struct extent a, struct extent b)
{
    return a.begin < b.end && b.begin < a.end;
}

static inline enum outcome worse(enum outcome a, enum outcome b)
{
    return a > b ? a : b;
}

/* What it would be for nothing to order step `a` and the later step `b`. */
static inline enum outcome conflict_of(const struct sequence *sequence, int a, int b)
{
    const struct step *first = &sequence->steps[a];
    const struct step *second = &sequence->steps[b];
    int maps = (first->action == MAP) + (second->action == MAP);
    int first_end = end_of(sequence, a);
    enum outcome outcome = FINE;
    for (int pair = 0; pair < 4; pair++) {
        const struct touch *x = &first->touches[pair / 2];
        const struct touch *y = &second->touches[pair % 2];
        if (!x->storage || x->storage != y->storage || !(x->writes || y->writes))
            continue;
        if (overlap(x->bytes, y->bytes))
            outcome =
                worse(outcome, maps == 2 && (first_end < 0 || first_end > b) ? SUSPECT : FAULTY);
        else if (overlap(x->whole, y->whole) && maps < 2 && (maps == 1 || x->object != y->object))
            outcome = worse(outcome, SUSPECT);
    }
    return outcome;
}

/* The queues that a step flushes, as a mask. */
static inline unsigned flushed_by(const struct sequence *sequence, int index)
{
    const struct step *step = &sequence->steps[index];
    unsigned queues = 0;
    if (step->action == FLUSH || step->action == FINISH || step->blocks)
        queues = 1U << step->queue;
    for (int i = 0; step->action == WAIT && i < index; i++) {
        if ((step->waits & STEP(i)) && is_command(&sequence->steps[i]))
            queues |= 1U << sequence->steps[i].queue;
    }
    return queues;
}

struct expectation {
    enum outcome conflicts[MAX_STEPS]; /* with any earlier step */
    step_set lacks_flush;
    step_set completes[MAX_STEPS]; /* the reads, writes and maps that each step shows complete */
};

static inline struct expectation oracle(const struct sequence *sequence)
{
    struct expectation expected = {0};
    struct graph device = happens_before(sequence, NO_HOST);
    struct graph strong = happens_before(sequence, WAITS);
    struct graph weak = happens_before(sequence, WAITS_AND_POLLS);
    step_set unflushed = 0;
    step_set transfers = 0;
    for (int b = 0; b < sequence->count; b++) {
        const struct step *step = &sequence->steps[b];
        for (int a = 0; a < b; a++) {
            enum outcome outcome = conflict_of(sequence, a, b);
            if (outcome == FINE || are_ordered(sequence, &strong, a, b))
                continue;
            expected.conflicts[b] = worse(expected.conflicts[b],
                                          are_ordered(sequence, &weak, a, b) ? SUSPECT : outcome);
        }

        step_set known = b ? weak.seen[b - 1] : 0;
        unflushed |= is_command(step) ? STEP(b) : 0;
        unsigned queues = flushed_by(sequence, b);
        for (int a = 0; a <= b; a++) {
            if (queues & 1U << sequence->steps[a].queue)
                unflushed &= ~STEP(a);
        }
        bool waits = step->action == FINISH || step->action == WAIT || step->blocks;
        if (waits && (device.before[b] & unflushed & ~known))
            expected.lacks_flush |= STEP(b);

        if (step->action == READ || step->action == WRITE || step->action == MAP)
            transfers |= STEP(b);
        expected.completes[b] = weak.seen[b] & ~known & transfers;
    }
    return expected;
}
