#include "proto/file/ring.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/thread.h"
#include "proto/writer.h"

enum {
    /* A killed run keeps its ring and the gap before it, so both grow only with the trace. */
    FIRST_SIZE = 32 << 10,
    /* Calls are quickest in a ring that the caches hold. Blocks need room for the worker's pauses.
     */
    SIZE_FOR_CALLS = 1 << 20,
    SIZE_FOR_BLOCKS = 4 << 20,
    MAX_GAP = 256 << 20,
    MAX_SPARED_SPACE = 1 << 30,
    STEPS_PER_LAP = 4,
    MAX_STEP = 512 << 10,
    WORKER_FROM_SIZE = 128 << 10,
    /* An idle worker leaves, or it would keep alive a process whose own threads have all ended. */
    WORKER_IDLE_SECONDS = 1,
};

static uint64_t least(uint64_t left, uint64_t right)
{
    return left < right ? left : right;
}

static uint64_t greatest(uint64_t left, uint64_t right)
{
    return left > right ? left : right;
}

static uint64_t step_size(const struct ring *ring)
{
    return least(ring->size / STEPS_PER_LAP, MAX_STEP);
}

static uint64_t backlog(const struct ring *ring)
{
    return atomic_load_explicit(&ring->header->ring_head, memory_order_acquire) - ring->tail;
}

static void publish_checkpoint(struct ring *ring, uint64_t ring_size)
{
    uint64_t other = !ring->header->current;
    ring->header->checkpoints[other] = (struct checkpoint){
        .chunks_end = packer_offset(ring->packer),
        .ring_offset = ring->offset,
        .ring_size = ring_size,
        .ring_tail = ring->tail,
    };
    ring->header->current = other;
    ring->chunks_end = packer_offset(ring->packer);
}

static void fail(struct ring *ring, int error)
{
    if (error && !ring->failure)
        ring->failure = error;
}

struct step {
    struct ring *ring;
    uint64_t size;
    int error;
};

/* Packs about a step's worth of records, as far as their chunks are sure to fit in the gap. */
static void pack_step(void *argument)
{
    struct step *step = argument;
    struct ring *ring = step->ring;
    const unsigned char *first = ring->memory + (ring->tail & (ring->size - 1));
    uint64_t gap = ring->offset - packer_offset(ring->packer);
    uint64_t available = backlog(ring);
    uint64_t wanted = least(available, step_size(ring));
    /* The head is the one end of a record that is known without walking them all. */
    uint64_t size = available <= 2 * wanted && packer_bound(available) <= gap ? available : 0;
    while (size < wanted) {
        const struct record *record = (const void *)(first + size);
        if (packer_bound(size + record_span(record->size)) > gap)
            break;
        size += record_span(record->size);
    }
    step->size = size;
    step->error = packer_pack(ring->packer, first, size);
}

/* The lock is held, and released meanwhile. */
static void drain_step(struct ring *ring)
{
    struct step step = {.ring = ring};
    ring->draining = true;
    pthread_mutex_unlock(&ring->lock);
    if (!memory_recovery_call(pack_step, &step))
        step.error = ENOMEM;
    pthread_mutex_lock(&ring->lock);
    ring->draining = false;
    fail(ring, step.error);
    if (!step.error) {
        ring->blocked = step.size == 0;
        ring->tail += step.size;
        publish_checkpoint(ring, ring->size);
    }
    pthread_cond_broadcast(&ring->changed);
}

static void *work(void *argument)
{
    struct ring *ring = argument;
    pthread_mutex_lock(&ring->lock);
    while (!ring->failure && !ring->dismissed) {
        struct timespec deadline;
        clock_gettime(CLOCK_REALTIME, &deadline);
        deadline.tv_sec += WORKER_IDLE_SECONDS;
        if (!ring->draining && !ring->blocked && backlog(ring) >= step_size(ring))
            drain_step(ring);
        else if (pthread_cond_timedwait(&ring->changed, &ring->lock, &deadline) == ETIMEDOUT)
            break;
    }
    ring->has_worker = false;
    pthread_cond_broadcast(&ring->changed);
    pthread_mutex_unlock(&ring->lock);
    return NULL;
}

static void dismiss_worker(struct ring *ring)
{
    ring->dismissed = true;
    pthread_cond_broadcast(&ring->changed);
    while (ring->has_worker)
        pthread_cond_wait(&ring->changed, &ring->lock);
    ring->dismissed = false;
}

static void unmap_ring(struct ring *ring)
{
    if (ring->memory)
        munmap(ring->memory, 2 * ring->size);
    ring->memory = NULL;
}

/* How large the file may become, and the failure to report if it needs more. */
struct bound {
    uint64_t size;
    int failure;
};

static struct bound tightest_bound(struct ring *ring)
{
    uint64_t free_space = ring->spared_space ? file_free_space(&ring->file) : UINT64_MAX;
    uint64_t usable = least(free_space - least(free_space, ring->spared_space), INT64_MAX);
    const struct bound bounds[] = {
        {ring->max_size, WRITER_AT_MAX_SIZE},
        {file_size_limit(), EFBIG},
        {packer_offset(ring->packer) + usable, WRITER_DISK_IS_LOW},
    };
    struct bound tightest = bounds[0];
    for (size_t i = 1; i < LENGTH_OF(bounds); i++)
        tightest = bounds[i].size < tightest.size ? bounds[i] : tightest;
    return tightest;
}

/* The last place for a ring that ends by `end`, or 0. */
static uint64_t place_before(uint64_t end, uint64_t size)
{
    return (end - least(end, size)) / FIRST_SIZE * FIRST_SIZE;
}

/* Where a new ring of this size goes, or 0 after a failure. Chunks never pass the ring, so this is
 * the one place that has to keep the file within its limits. */
static uint64_t find_place(struct ring *ring, uint64_t size)
{
    if (size > MAX_RING_SIZE) {
        fail(ring, EMSGSIZE);
        return 0;
    }
    uint64_t end = packer_offset(ring->packer);
    uint64_t past_chunks = end + packer_bound(size / 3);
    uint64_t nearest = greatest(past_chunks, ring->offset + ring->size);
    nearest = (nearest + FIRST_SIZE - 1) / FIRST_SIZE * FIRST_SIZE;
    struct bound bound = tightest_bound(ring);
    uint64_t furthest = place_before(bound.size, size);
    if (nearest <= furthest) {
        uint64_t wanted = (past_chunks + least(end, ring->max_gap)) / FIRST_SIZE * FIRST_SIZE;
        return greatest(nearest, least(wanted, furthest));
    }
    /* The ring reaches a bound long before the chunks do, and may still have to grow. */
    uint64_t in_gap = least(place_before(ring->offset, size), furthest);
    if (size > ring->size && in_gap >= past_chunks)
        return in_gap;
    fail(ring, bound.failure);
    return 0;
}

/* Puts the ring in a new place, with its records. The old ring stays current until the checkpoint.
 */
static void move(struct ring *ring, uint64_t size)
{
    dismiss_worker(ring);
    uint64_t offset = ring->failure ? 0 : find_place(ring, size);
    void *memory = NULL;
    if (offset)
        fail(ring, file_map(&ring->file, offset, size, 2, &memory));
    if (!memory)
        return;
    if (size >= SIZE_FOR_CALLS)
        madvise(memory, size, MADV_POPULATE_WRITE);
    if (ring->memory) {
        memcpy((char *)memory + (ring->tail & (size - 1)),
               ring->memory + (ring->tail & (ring->size - 1)), backlog(ring));
    }
    unmap_ring(ring);
    ring->memory = memory;
    ring->size = size;
    ring->offset = offset;
    ring->blocked = false;
    publish_checkpoint(ring, size);
}

static uint64_t suitable_size(const struct ring *ring, uint64_t span)
{
    uint64_t size = ring->size ? ring->size : FIRST_SIZE;
    uint64_t full = span > MAX_INLINE_PAYLOAD ? SIZE_FOR_BLOCKS : SIZE_FOR_CALLS;
    while (full > least(ring->max_size / 16, ring->max_gap))
        full /= 2;
    if (size < full && ring->head > 16 * size)
        size = least(4 * size, full);
    while (size < 3 * span)
        size *= 2;
    return size;
}

/* With the lock held. Drains, or waits for the worker, until at most `most` bytes are left. */
static void drain_to(struct ring *ring, uint64_t most)
{
    while (!ring->failure && (ring->blocked || backlog(ring) > most)) {
        if (ring->blocked)
            move(ring, ring->size);
        else if (ring->draining)
            pthread_cond_wait(&ring->changed, &ring->lock);
        else
            drain_step(ring);
    }
}

bool ring_make_room(struct ring *ring, uint64_t span)
{
    int cancel_state;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
    pthread_mutex_lock(&ring->lock);
    if (!ring->failure && suitable_size(ring, span) != ring->size)
        move(ring, suitable_size(ring, span));
    drain_to(ring, ring->size - span);
    ring->limit = 0;
    if (!ring->failure) {
        uint64_t room = ring->size - backlog(ring);
        uint64_t stride = greatest(span, step_size(ring));
        ring->limit = ring->head + least(room, stride);
        if (!ring->has_worker && ring->size >= WORKER_FROM_SIZE && backlog(ring) >= step_size(ring))
            ring->has_worker = thread_start(work, ring, "gpusync-writer");
    }
    pthread_mutex_unlock(&ring->lock);
    pthread_cond_broadcast(&ring->changed);
    pthread_setcancelstate(cancel_state, NULL);
    return ring->limit != 0;
}

static void release(struct ring *ring)
{
    unmap_ring(ring);
    if (ring->header)
        munmap(ring->header, sizeof *ring->header);
    file_close(&ring->file);
}

int ring_open(struct ring *ring, const char *path, uint64_t run, bool is_successor)
{
    *ring = (struct ring){.lock = PTHREAD_MUTEX_INITIALIZER,
                          .changed = PTHREAD_COND_INITIALIZER,
                          .max_size = UINT64_MAX,
                          .max_gap = MAX_GAP};
    struct file_header header = {.version = FORMAT_VERSION, .run = run};
    memcpy(header.magic, FILE_MAGIC, sizeof header.magic);
    header.checkpoints[0].chunks_end = sizeof header;
    ring->packer = packer_create(&ring->index, sizeof header, file_write_chunk, &ring->file);

    void *mapping = NULL;
    int error = is_successor ? file_create_successor(&ring->file, path)
                             : file_open(&ring->file, path, O_CREAT | O_EXCL);
    if (!error)
        error = file_write(&ring->file, 0, &header, sizeof header);
    if (!error)
        error = file_map(&ring->file, 0, sizeof header, 1, &mapping);
    ring->header = mapping;
    if (!error && !ring_make_room(ring, 0))
        error = ring->failure;
    if (error) {
        file_unlink(&ring->file);
        packer_destroy(ring->packer);
        release(ring);
    }
    return error;
}

void ring_limit(struct ring *ring, uint64_t max_size)
{
    pthread_mutex_lock(&ring->lock);
    ring->max_size = max_size ? max_size : UINT64_MAX;
    ring->spared_space = least(file_free_space(&ring->file) / 4, MAX_SPARED_SPACE);
    pthread_mutex_unlock(&ring->lock);
}

void ring_limit_spare_room(struct ring *ring, uint64_t size)
{
    pthread_mutex_lock(&ring->lock);
    ring->max_gap = least(size / 2, MAX_GAP);
    pthread_mutex_unlock(&ring->lock);
}

static void lock_file(struct ring *ring)
{
    pthread_mutex_lock(&ring->lock);
    while (ring->draining)
        pthread_cond_wait(&ring->changed, &ring->lock);
}

int ring_succeed(struct ring *ring, const struct ring *old)
{
    lock_file(ring);
    int error = ring->failure ? ring->failure : file_succeed(&ring->file, &old->file);
    pthread_mutex_unlock(&ring->lock);
    return error;
}

struct ring_progress ring_progress(struct ring *ring)
{
    lock_file(ring);
    struct ring_progress progress = {file_descriptor(&ring->file), packer_offset(ring->packer),
                                     ring->header->ring_head};
    pthread_mutex_unlock(&ring->lock);
    return progress;
}

static void write_index(void *argument)
{
    struct ring *ring = argument;
    uint64_t offset = packer_offset(ring->packer);
    publish_checkpoint(ring, 0);
    unmap_ring(ring); /* which makes cutting it off several times quicker */
    fail(ring, packer_finish(ring->packer));
    fail(ring, file_truncate(&ring->file, packer_offset(ring->packer)));
    if (!ring->failure)
        ring->header->index_offset = offset;
}

int ring_close(struct ring *ring)
{
    pthread_mutex_lock(&ring->lock);
    dismiss_worker(ring);
    drain_to(ring, 0);
    pthread_mutex_unlock(&ring->lock);
    if (!ring->failure && !memory_recovery_call(write_index, ring))
        fail(ring, ENOMEM);
    packer_destroy(ring->packer);
    index_free(&ring->index);
    release(ring);
    return ring->failure;
}

/* The worker may have been changing the packer at the fork, so that is left as it is. */
void ring_disown(struct ring *ring)
{
    file_close(&ring->file);
}
