/* Waits for the driver to delete a memory object, as the recorded program's callback did. */
#include <semaphore.h>
#include <time.h>

#include "replay/cl/replay.h"

/* A driver may put off deleting an object for as long as it likes. */
enum { DELETION_SECONDS = 5 };

static void CL_CALLBACK post(cl_mem memory, void *semaphore)
{
    (void)memory;
    sem_post(semaphore);
}

void cl_watch_deletion(struct cl_replay *cl, uint64_t memory, uint64_t origin)
{
    const struct cl_handle *handle = cl_handle(cl, OBJECT_cl_mem, memory);
    sem_t *deleted = memory_zeroed(sizeof *deleted);
    sem_init(deleted, 0, 0);
    if (handle && DRIVER(cl, clSetMemObjectDestructorCallback)(word_to_pointer(handle->actual),
                                                               post, deleted) == CL_SUCCESS)
        map_put(&cl->awaited_deletions, origin, deleted);
    else
        free(deleted);
}

void cl_await_deletion(struct cl_replay *cl, uint64_t origin)
{
    sem_t *deleted = map_remove(&cl->awaited_deletions, origin);
    struct timespec limit = {.tv_sec = time(NULL) + DELETION_SECONDS};
    if (deleted && sem_timedwait(deleted, &limit) == 0)
        free(deleted);
}
