#include "base/thread.h"

#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdatomic.h>

enum { MAX_HELPERS = 7 }; /* more would only wait for memory */

/* The caller's signals stay open: creating allocates, and a collector may have stopped the owner of
 * malloc()'s lock until the caller has handled a signal too. */
static bool create(pthread_t *thread, void *(*body)(void *), void *argument)
{
    sigset_t all;
    pthread_attr_t attributes;
    sigfillset(&all);
    pthread_attr_init(&attributes);
    bool started = pthread_attr_setsigmask_np(&attributes, &all) == 0 &&
                   pthread_create(thread, &attributes, body, argument) == 0;
    pthread_attr_destroy(&attributes);
    return started;
}

bool thread_start(void *(*body)(void *), void *argument, const char *name)
{
    pthread_t thread;
    if (!create(&thread, body, argument))
        return false;
    pthread_setname_np(thread, name);
    pthread_detach(thread);
    return true;
}

struct spread {
    void (*part)(void *context, size_t index);
    void *context;
    size_t count;
    atomic_size_t next;
};

static void *take_parts(void *argument)
{
    struct spread *spread = argument;
    for (size_t index; (index = spread->next++) < spread->count;)
        spread->part(spread->context, index);
    return NULL;
}

void thread_spread(void (*part)(void *context, size_t index), void *context, size_t count)
{
    struct spread spread = {part, context, count, 0};
    cpu_set_t cores;
    size_t wanted =
        count > 1 && sched_getaffinity(0, sizeof cores, &cores) == 0 ? CPU_COUNT(&cores) : 1;
    pthread_t helpers[MAX_HELPERS];
    size_t started = 0;
    while (started < MAX_HELPERS && started + 1 < wanted && started + 1 < count &&
           create(&helpers[started], take_parts, &spread))
        started++;
    take_parts(&spread);
    int cancel_state;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
    while (started > 0)
        pthread_join(helpers[--started], NULL);
    pthread_setcancelstate(cancel_state, NULL);
}
