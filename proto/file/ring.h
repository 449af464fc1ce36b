/* The ring through which records reach a trace's file. It is a shared mapping of the file itself,
 * some way past the last chunk, so a record is safe from a kill once it is committed. A background
 * thread packs records into chunks; when those catch up with the ring, it moves further on. */
#pragma once

#include <pthread.h>

#include "base/arch/cpu.h"
#include "proto/file/output.h"
#include "proto/file/packer.h"

enum { RING_PREFETCH_DISTANCE = 1024 };

struct ring {
    /* The producer's. One thread at a time may produce. */
    struct file_header *header;
    unsigned char *memory; /* mapped twice in a row, so that no record wraps */
    uint64_t size;
    uint64_t head;
    uint64_t limit; /* the head may go this far before the producer must look again */

    _Alignas(64) _Atomic uint64_t tail;
    _Atomic uint64_t chunks_end;
    _Atomic int failure;

    /* Protected by `lock`, as are changes to `memory`, `size` and `tail`. */
    pthread_mutex_t lock;
    pthread_cond_t changed;
    bool draining;
    bool dismissed; /* the worker must leave */
    bool blocked;   /* the next chunk would reach the ring */
    bool has_worker;
    uint64_t max_size;     /* of the file */
    uint64_t spared_space; /* on the disk */
    uint64_t max_gap;

    /* For whoever has set `draining`, or holds the lock while it is clear. */
    uint64_t offset;
    struct file file;
    struct index index;
    struct packer *packer;
};

/* Creates the file, at `path` or as the successor of the file there. Returns 0 or an errno; after a
 * failure there is no file and nothing to close. */
int ring_open(struct ring *ring, const char *path, uint64_t run, bool is_successor);

/* As file_succeed(). */
int ring_succeed(struct ring *ring, const struct ring *old);

/* See writer_limit_spare_room(). */
void ring_limit_spare_room(struct ring *ring, uint64_t size);

/* See writer_limit(). */
void ring_limit(struct ring *ring, uint64_t max_size);

struct ring_progress {
    int descriptor; /* -1 if the file is lost */
    uint64_t chunks_end;
    uint64_t head;
};

/* For any thread. */
struct ring_progress ring_progress(struct ring *ring);

/* Drains the ring and finishes the file. Returns the first failure, or 0. */
int ring_close(struct ring *ring);

/* In the child of a fork. */
void ring_disown(struct ring *ring);

bool ring_make_room(struct ring *ring, uint64_t span);

/* For a record with `size` bytes after its head. */
static inline bool ring_has_room(const struct ring *ring, uint64_t size)
{
    return ring->head + record_span(size) <= ring->limit;
}

static inline struct record *ring_next(const struct ring *ring)
{
    unsigned char *next = ring->memory + (ring->head & (ring->size - 1));
    /* The worker's core has these lines from the last lap, and a store would wait for each. */
    cpu_prefetch_to_write(next + RING_PREFETCH_DISTANCE);
    return (void *)next;
}

/* Room for a record with up to `size` bytes after its head. NULL after a failure. */
static inline struct record *ring_reserve(struct ring *ring, uint64_t size)
{
    return ring_has_room(ring, size) || ring_make_room(ring, record_span(size)) ? ring_next(ring)
                                                                                : NULL;
}

static inline void ring_commit(struct ring *ring, uint64_t size)
{
    ring->head += record_span(size);
    atomic_store_explicit(&ring->header->ring_head, ring->head, memory_order_release);
}

/* Whether the worker is behind, so that the producer had better compress for itself. */
static inline bool ring_is_busy(const struct ring *ring)
{
    return ring->head - atomic_load_explicit(&ring->tail, memory_order_relaxed) > ring->size / 2;
}
