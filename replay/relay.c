/* Gives each recorded thread a thread of its own. Whichever has the baton reads the trace, so a run
 * of calls by one thread needs no hand-over. */
#include <errno.h>
#include <pthread.h>
#include <semaphore.h>

#include "replay/state.h"

struct relay;

struct runner {
    struct relay *relay;
    pthread_t thread;
    sem_t turn;
    sem_t executed; /* posted once for each overlapped call */
    bool overlapping;
    struct call entry; /* an overlapped call, safe from the reader's changes to its own */
    struct invocation invocation;
};

/* Belongs to whoever has the baton. */
struct relay {
    struct replay *replay;
    struct call *next; /* read, and not yet run */
    bool ended;
    struct runner coordinator; /* the caller's thread, which reads while a runner is busy */
    struct runner *runners[MAX_THREADS];
};

static void wait_for(sem_t *semaphore)
{
    while (sem_wait(semaphore) != 0 && errno == EINTR)
        continue;
}

static void *run(void *argument);

static struct runner *runner_for(struct relay *relay, uint32_t thread)
{
    if (relay->runners[thread])
        return relay->runners[thread];
    struct runner *runner = memory_zeroed(sizeof *runner);
    runner->relay = relay;
    runner->invocation.replay = relay->replay;
    sem_init(&runner->turn, 0, 0);
    sem_init(&runner->executed, 0, 0);
    if (pthread_create(&runner->thread, NULL, run, runner) != 0) {
        replay_fail(relay->replay, "cannot start a thread for each recorded one");
        free(runner);
        return NULL;
    }
    return relay->runners[thread] = runner;
}

/* Reads on if need be. After the last call it is the coordinator's turn. */
static struct runner *whose_turn(struct relay *relay)
{
    bool goes_on = !relay->replay->failed && !relay->replay->has_stopped;
    while (goes_on && (!relay->next || relay->next->inserted)) {
        relay->next = trace_next(relay->replay->trace);
        if (!relay->next)
            break;
    }
    struct runner *runner = NULL;
    if (relay->next && goes_on)
        runner = runner_for(relay, relay->next->thread);
    relay->ended = !runner;
    return runner ? runner : &relay->coordinator;
}

/* Returns false if the runner gave up the baton to execute the call. */
static bool take_step(struct runner *runner, struct call *call)
{
    struct invocation *invocation = &runner->invocation;
    if (call->phase == CALL_ENTERS) {
        runner->entry = *call;
        runner->overlapping = true;
        invocation->call = &runner->entry;
        replay_begin(invocation);
        sem_post(&runner->relay->coordinator.turn);
        replay_execute(invocation);
        sem_post(&runner->executed);
        return false;
    }
    invocation->call = call;
    if (call->phase == CALL_WHOLE) {
        replay_begin(invocation);
        replay_execute(invocation);
    } else {
        wait_for(&runner->executed);
        runner->overlapping = false;
    }
    replay_finish(invocation);
    return true;
}

static void *run(void *argument)
{
    struct runner *runner = argument;
    struct relay *relay = runner->relay;
    for (wait_for(&runner->turn); !relay->ended;) {
        struct runner *due = whose_turn(relay);
        struct call *call = relay->next;
        if (due == runner) {
            relay->next = NULL;
            if (take_step(runner, call))
                continue;
        } else {
            sem_post(&due->turn);
        }
        wait_for(&runner->turn);
    }
    return NULL;
}

/* A killed program's calls in flight are run to their end, so that its hang shows again. Those of
 * a program that exited by itself were never needed. Returns false if any is still running. */
static bool settle(struct relay *relay)
{
    struct replay *replay = relay->replay;
    bool must_wait = !replay->failed && !replay->has_stopped &&
                     trace_summary(replay->trace)->ending == TRACE_KILLED;
    bool settled = true;
    for (size_t thread = 0; thread < MAX_THREADS; thread++) {
        struct runner *runner = relay->runners[thread];
        if (runner && runner->overlapping && must_wait) {
            replay_note_progress(replay, &runner->entry);
            wait_for(&runner->executed);
        } else if (runner && runner->overlapping) {
            settled = false;
        }
    }
    return settled;
}

static void dismiss_runners(struct relay *relay)
{
    for (size_t thread = 0; thread < MAX_THREADS; thread++) {
        struct runner *runner = relay->runners[thread];
        if (!runner)
            continue;
        sem_post(&runner->turn);
        pthread_join(runner->thread, NULL);
        arena_clear(&runner->invocation.arena);
        ARRAY_FREE(&runner->invocation.targets);
        ARRAY_FREE(&runner->invocation.results);
        ARRAY_FREE(&runner->invocation.payloads);
        free(runner);
    }
}

bool relay_run(struct replay *replay)
{
    struct relay *relay = memory_zeroed(sizeof *relay);
    relay->replay = replay;
    sem_init(&relay->coordinator.turn, 0, 0);
    while (!relay->ended) {
        struct runner *due = whose_turn(relay);
        if (due != &relay->coordinator) {
            sem_post(&due->turn);
            wait_for(&relay->coordinator.turn);
        }
    }
    if (!settle(relay))
        return false;
    dismiss_runners(relay);
    free(relay);
    return true;
}
