#include "shim/session/lock.h"

#include <errno.h>
#include <linux/membarrier.h>
#include <pthread.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { ATTEMPTS = 16, PAUSES = 128 };

struct lock_favour lock_favour;

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static bool was_taken_before; /* guarded by the mutex */

static bool fence_all_threads(int command)
{
    return syscall(SYS_membarrier, command, 0, 0) == 0;
}

static void grant_favour(void)
{
    was_taken_before = true;
    this_thread.favoured = fence_all_threads(MEMBARRIER_CMD_REGISTER_PRIVATE_EXPEDITED);
    lock_favour.is_revoked = !this_thread.favoured;
    lock_favour.is_inside = this_thread.favoured;
}

static void revoke_favour(void)
{
    lock_favour.is_revoked = true;
    fence_all_threads(MEMBARRIER_CMD_PRIVATE_EXPEDITED);
    /* The raw call is no cancellation point, as nanosleep() is. */
    while (lock_favour.is_inside)
        syscall(SYS_nanosleep, &(struct timespec){.tv_nsec = 10000}, NULL);
}

/* Most holds are far shorter than a sleep and a wake. The pauses let the holder make several calls
 * before the recorder's state has to move to another core. */
static void take_mutex(void)
{
    for (int attempt = 0; attempt < ATTEMPTS; attempt++) {
        if (pthread_mutex_trylock(&mutex) == 0)
            return;
        for (int i = 0; i < PAUSES; i++)
            __builtin_ia32_pause();
    }
    pthread_mutex_lock(&mutex);
}

void lock_take_slowly(void)
{
    if (this_thread.favoured) {
        this_thread.favoured = false;
        lock_favour.is_inside = false;
    }
    take_mutex();
    if (lock_favour.is_revoked)
        return;
    int program_errno = errno;
    if (was_taken_before)
        revoke_favour();
    else
        grant_favour();
    errno = program_errno;
    if (this_thread.favoured)
        pthread_mutex_unlock(&mutex);
}

void lock_release_slowly(void)
{
    pthread_mutex_unlock(&mutex);
}

void lock_reset(void)
{
    pthread_mutex_init(&mutex, NULL);
    was_taken_before = this_thread.favoured = false;
    lock_favour.is_inside = lock_favour.is_revoked = false;
}
