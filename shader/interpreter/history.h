/* The room for the stamps of races.c. Memory that is accessed by bytes has 24 bytes of stamps for
 * each of its own, so a large history is kept in pages, which are compressed when too many are
 * open.
 */
#pragma once

#include <pthread.h>
#include <stdatomic.h>

#include "base/arch/cpu.h"
#include "shader/bytecode/bytecode.h"

typedef _Atomic uint64_t access_stamp;

enum history_plane { PLANE_WRITER, PLANE_FIRST, PLANE_SECOND, PLANE_COUNT };
enum { STAMPS_IN_PAGE = 512 };

struct access_history {
    /* A stamp for each granule. All are NULL if nothing can race there, and the last two if it is
     * only written. */
    access_stamp *planes[PLANE_COUNT];
    unsigned shift; /* from bytes to granules */
    uint64_t page_count;
    _Atomic uint8_t *open_planes; /* by page, a bit for each; the stamps of the others are zero */
    struct packed_page **packed;  /* by page, or NULL if it is too small to pack */
    struct history_pool *pool;
    void *allocation;
    uint64_t reserved;
};

/* The histories of a launch's buffers and images, and the threads that use them. */
struct history_pool {
    ARRAY(struct access_history *) histories;
    uint64_t page_count;
    uint64_t capacity; /* in planes of pages, and so are the next two */
    uint64_t growth;   /* past that, where packing does not help */
    uint64_t open_count;
    uint64_t unpacked_count;
    atomic_bool is_full;
    unsigned users;
    pthread_mutex_t lock;
    pthread_cond_t has_changed;
};

#define HISTORY_POOL_INIT                                                          \
    {                                                                              \
        .lock = PTHREAD_MUTEX_INITIALIZER, .has_changed = PTHREAD_COND_INITIALIZER \
    }

/* False if there is no memory for it. `pool` is NULL for one that only its own thread uses. */
bool history_init(struct access_history *history, struct history_pool *pool, uint64_t size,
                  struct memory_use use);
void history_free(struct access_history *history);

void history_open(const struct access_history *history, enum history_plane plane, uint64_t page);

/* A granule's PLANE_WRITER comes before its other stamps, since that unpacks them. */
INLINE access_stamp *history_cell(const struct access_history *history, enum history_plane plane,
                                  uint64_t granule)
{
    if (UNLIKELY(!(history->open_planes[granule / STAMPS_IN_PAGE] >> plane & 1)))
        history_open(history, plane, granule / STAMPS_IN_PAGE);
    return &history->planes[plane][granule];
}

INLINE uint64_t history_stamp(const struct access_history *history, enum history_plane plane,
                              uint64_t granule)
{
    return history->open_planes[granule / STAMPS_IN_PAGE] >> plane & 1
               ? history->planes[plane][granule]
               : 0;
}

void history_pool_free(struct history_pool *pool); /* but not its histories */

/* A thread uses the pool's histories only between these two. Entering a full pool waits until all
 * have left it, and packs it. */
void history_pool_enter(struct history_pool *pool);
void history_pool_leave(struct history_pool *pool);

static inline void history_pool_yield(struct history_pool *pool)
{
    if (UNLIKELY(atomic_load_explicit(&pool->is_full, memory_order_relaxed))) {
        history_pool_leave(pool);
        history_pool_enter(pool);
    }
}
