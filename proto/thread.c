#include "proto/thread.h"

#include <pthread.h>
#include <signal.h>

bool thread_start(void *(*body)(void *), void *argument, const char *name)
{
    sigset_t all;
    sigset_t earlier;
    pthread_t thread;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &earlier);
    bool started = pthread_create(&thread, NULL, body, argument) == 0;
    pthread_sigmask(SIG_SETMASK, &earlier, NULL);
    if (started) {
        pthread_setname_np(thread, name);
        pthread_detach(thread);
    }
    return started;
}
