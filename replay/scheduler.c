/* Gives each recorded thread a thread of its own. Only the thread whose turn it is reads the trace,
 * so a run of calls by one thread needs no hand-over. */
#include <errno.h>
#include <pthread.h>
#include <semaphore.h>

#include "replay/state.h"

struct scheduler;

struct replay_thread {
    struct scheduler *scheduler;
    pthread_t handle;
    sem_t turn;
    sem_t executed; /* posted once for each overlapped call */
    bool overlapping;
    struct call entry; /* an overlapped call, safe from the reader's changes to its own */
    struct invocation invocation;
};

/* Only the thread whose turn it is may use this. */
struct scheduler {
    struct replay *replay;
    struct call *next; /* read, and not yet run */
    bool ended;
    struct replay_thread coordinator; /* the caller's thread, which reads during an overlap */
    struct replay_thread *threads[MAX_THREADS];
};

static void wait_for(sem_t *semaphore)
{
    while (sem_wait(semaphore) != 0 && errno == EINTR)
        continue;
}

static void *run(void *argument);

static struct replay_thread *thread_for(struct scheduler *scheduler, uint32_t index)
{
    if (scheduler->threads[index])
        return scheduler->threads[index];
    struct replay_thread *thread = memory_zeroed(sizeof *thread);
    thread->scheduler = scheduler;
    thread->invocation.replay = scheduler->replay;
    sem_init(&thread->turn, 0, 0);
    sem_init(&thread->executed, 0, 0);
    if (pthread_create(&thread->handle, NULL, run, thread) != 0) {
        replay_fail(scheduler->replay, "cannot start a thread for each recorded one");
        free(thread);
        return NULL;
    }
    return scheduler->threads[index] = thread;
}

/* Reads on if need be. After the last call it is the coordinator's turn. */
static struct replay_thread *whose_turn(struct scheduler *scheduler)
{
    bool goes_on = !scheduler->replay->failed && !scheduler->replay->has_stopped;
    while (goes_on && (!scheduler->next || scheduler->next->inserted)) {
        scheduler->next = trace_next(scheduler->replay->trace);
        if (!scheduler->next)
            break;
    }
    struct replay_thread *thread = NULL;
    if (scheduler->next && goes_on)
        thread = thread_for(scheduler, scheduler->next->thread);
    scheduler->ended = !thread;
    return thread ? thread : &scheduler->coordinator;
}

/* Returns false if the thread gave up its turn to execute the call. */
static bool take_step(struct replay_thread *thread, struct call *call)
{
    struct invocation *invocation = &thread->invocation;
    if (call->phase == CALL_ENTERS) {
        thread->entry = *call;
        thread->overlapping = true;
        invocation->call = &thread->entry;
        replay_begin(invocation);
        sem_post(&thread->scheduler->coordinator.turn);
        replay_execute(invocation);
        sem_post(&thread->executed);
        return false;
    }
    invocation->call = call;
    if (call->phase == CALL_WHOLE) {
        replay_begin(invocation);
        replay_execute(invocation);
    } else {
        wait_for(&thread->executed);
        thread->overlapping = false;
    }
    replay_finish(invocation);
    return true;
}

static void *run(void *argument)
{
    struct replay_thread *thread = argument;
    struct scheduler *scheduler = thread->scheduler;
    for (wait_for(&thread->turn); !scheduler->ended;) {
        struct replay_thread *due = whose_turn(scheduler);
        struct call *call = scheduler->next;
        if (due == thread) {
            scheduler->next = NULL;
            if (take_step(thread, call))
                continue;
        } else {
            sem_post(&due->turn);
        }
        wait_for(&thread->turn);
    }
    return NULL;
}

/* A killed program's calls in flight are run to their end, and then its work, so that its
 * hang or crash shows again. The calls of a program that exited by itself were never needed.
 * Returns false if any is still running. */
static bool await_calls_in_flight(struct scheduler *scheduler)
{
    struct replay *replay = scheduler->replay;
    const struct trace_summary *summary = trace_summary(replay->trace);
    bool is_at_end = !replay->failed && !replay->has_stopped;
    bool must_wait = is_at_end && summary->ending == TRACE_KILLED;
    bool have_returned = true;
    for (size_t index = 0; index < MAX_THREADS; index++) {
        struct replay_thread *thread = scheduler->threads[index];
        if (thread && thread->overlapping && must_wait) {
            replay_note_progress(replay, &thread->entry);
            wait_for(&thread->executed);
        } else if (thread && thread->overlapping) {
            have_returned = false;
        }
    }
    /* A reduced trace has a replay's results, and may have lost its last wait. */
    if ((must_wait || (is_at_end && summary->facts->replayed)) && have_returned && !replay->failed)
        replay_drain(replay);
    return have_returned;
}

static void join_threads(struct scheduler *scheduler)
{
    for (size_t index = 0; index < MAX_THREADS; index++) {
        struct replay_thread *thread = scheduler->threads[index];
        if (!thread)
            continue;
        sem_post(&thread->turn);
        pthread_join(thread->handle, NULL);
        arena_clear(&thread->invocation.arena);
        ARRAY_FREE(&thread->invocation.targets);
        ARRAY_FREE(&thread->invocation.results);
        free(thread);
    }
}

bool scheduler_run(struct replay *replay)
{
    struct scheduler *scheduler = memory_zeroed(sizeof *scheduler);
    scheduler->replay = replay;
    sem_init(&scheduler->coordinator.turn, 0, 0);
    while (!scheduler->ended) {
        struct replay_thread *due = whose_turn(scheduler);
        if (due != &scheduler->coordinator) {
            sem_post(&due->turn);
            wait_for(&scheduler->coordinator.turn);
        }
    }
    if (!await_calls_in_flight(scheduler))
        return false;
    join_threads(scheduler);
    free(scheduler);
    return true;
}
