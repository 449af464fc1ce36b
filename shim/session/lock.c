#include "shim/session/lock.h"

#include <errno.h>
#include <linux/membarrier.h>
#include <pthread.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/arch/cpu.h"

enum { ATTEMPTS = 16, PAUSES = 128 };

struct lock_bias lock_bias;

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static bool was_taken_before; /* protected by the mutex */

static bool fence_all_threads(int command)
{
    return syscall(SYS_membarrier, command, 0, 0) == 0;
}

static void grant_bias(void)
{
    was_taken_before = true;
    this_thread.has_lock_bias = fence_all_threads(MEMBARRIER_CMD_REGISTER_PRIVATE_EXPEDITED);
    lock_bias.is_revoked = !this_thread.has_lock_bias;
    lock_bias.is_inside = this_thread.has_lock_bias;
}

static void revoke_bias(void)
{
    lock_bias.is_revoked = true;
    fence_all_threads(MEMBARRIER_CMD_PRIVATE_EXPEDITED);
    /* The raw call is no cancellation point, as nanosleep() is. */
    while (lock_bias.is_inside)
        syscall(SYS_nanosleep, &(struct timespec){.tv_nsec = 10000}, NULL);
}

/* The lock is usually held for far less time than a sleep and a wake take. The pauses let the
 * holder make several calls before the recorder's state has to move to another core. */
static void take_mutex(void)
{
    for (int attempt = 0; attempt < ATTEMPTS; attempt++) {
        if (pthread_mutex_trylock(&mutex) == 0)
            return;
        for (int i = 0; i < PAUSES; i++)
            cpu_pause();
    }
    pthread_mutex_lock(&mutex);
}

void lock_take_slowly(void)
{
    if (this_thread.has_lock_bias) {
        this_thread.has_lock_bias = false;
        lock_bias.is_inside = false;
    }
    take_mutex();
    if (lock_bias.is_revoked)
        return;
    int program_errno = errno;
    if (was_taken_before)
        revoke_bias();
    else
        grant_bias();
    errno = program_errno;
    if (this_thread.has_lock_bias)
        pthread_mutex_unlock(&mutex);
}

void lock_release_slowly(void)
{
    pthread_mutex_unlock(&mutex);
}

void lock_reset(void)
{
    pthread_mutex_init(&mutex, NULL);
    was_taken_before = this_thread.has_lock_bias = false;
    lock_bias.is_inside = lock_bias.is_revoked = false;
}
