#include "proto/write_out.h"

#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/memory.h"
#include "base/thread.h"
#include "proto/file/ring.h"

enum {
    PAUSE_MICROSECONDS = 500000,
    /* A process cannot end while a thread waits for the disk, so each wait is for little. */
    SLICE_SIZE = 8 << 20,
    WRITE_AND_WAIT =
        SYNC_FILE_RANGE_WAIT_BEFORE | SYNC_FILE_RANGE_WRITE | SYNC_FILE_RANGE_WAIT_AFTER,
};

struct write_out {
    pthread_mutex_t lock;
    struct ring *ring; /* NULL once destroyed; the thread then frees the rest */
    bool is_wanted;
    bool has_thread;
    struct ring_progress on_disk; /* the thread's */
};

static struct ring_progress look(struct write_out *write_out)
{
    pthread_mutex_lock(&write_out->lock);
    struct ring_progress progress =
        write_out->ring ? ring_progress(write_out->ring) : (struct ring_progress){.descriptor = -1};
    pthread_mutex_unlock(&write_out->lock);
    return progress;
}

static void catch_up(struct write_out *write_out)
{
    struct ring_progress *on_disk = &write_out->on_disk;
    struct ring_progress now = look(write_out);
    for (; now.chunks_end > on_disk->chunks_end + SLICE_SIZE; now = look(write_out)) {
        sync_file_range(now.descriptor, (off_t)on_disk->chunks_end, SLICE_SIZE, WRITE_AND_WAIT);
        on_disk->chunks_end += SLICE_SIZE;
    }
    if (now.descriptor < 0 || (now.head == on_disk->head && now.chunks_end == on_disk->chunks_end))
        return;
    /* The header points at the rest, so it goes last. Only fdatasync() also commits where the file
     * system has put the data, and empties the disk's own cache. */
    sync_file_range(now.descriptor, getpagesize(), 0, WRITE_AND_WAIT);
    fdatasync(now.descriptor);
    *on_disk = now;
}

static void *keep_writing(void *argument)
{
    struct write_out *write_out = argument;
    bool goes_on = true;
    bool is_destroyed = false;
    while (goes_on) {
        usleep(PAUSE_MICROSECONDS);
        catch_up(write_out);
        pthread_mutex_lock(&write_out->lock);
        is_destroyed = !write_out->ring;
        goes_on = write_out->has_thread = write_out->is_wanted && !is_destroyed;
        pthread_mutex_unlock(&write_out->lock);
    }
    if (is_destroyed)
        free(write_out);
    return NULL;
}

struct write_out *write_out_create(struct ring *ring)
{
    struct write_out *write_out = memory_zeroed(sizeof *write_out);
    *write_out = (struct write_out){.lock = PTHREAD_MUTEX_INITIALIZER, .ring = ring};
    return write_out;
}

void write_out_want(struct write_out *write_out, bool is_wanted)
{
    pthread_mutex_lock(&write_out->lock);
    write_out->is_wanted = is_wanted;
    if (is_wanted && !write_out->has_thread)
        write_out->has_thread = thread_start(keep_writing, write_out, "gpusync-disk");
    pthread_mutex_unlock(&write_out->lock);
}

void write_out_destroy(struct write_out *write_out)
{
    if (!write_out)
        return;
    pthread_mutex_lock(&write_out->lock);
    write_out->ring = NULL;
    bool has_thread = write_out->has_thread;
    pthread_mutex_unlock(&write_out->lock);
    if (!has_thread)
        free(write_out);
}
