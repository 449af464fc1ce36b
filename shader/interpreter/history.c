#include "shader/interpreter/history.h"

#include <lz4.h>
#include <malloc.h>
#include <sys/mman.h>
#include <sys/param.h>

#include "shader/interpreter/device_memory.h"

enum {
    PLANE_SIZE = STAMPS_IN_PAGE * sizeof(access_stamp), /* of one page: that of the processor */
    LEAST_PACKED_SIZE = 1 << 20,
    /* For each byte of memory. The rest of the allowance is for packed pages. */
    OPEN_HALF_BYTES = 9,
    ALLOWED_BYTES = 6,
    /* Accesses at random come back to each page again and again, and then packing only takes time.
     */
    UNPACKINGS_OF_A_PAGE = 8,
};

/* The differences between neighbouring stamps, which repeat as the accesses do. */
struct packed_page {
    int size;
    uint8_t planes;
    char bytes[];
};

bool history_init(struct access_history *history, struct history_pool *pool, uint64_t size,
                  struct memory_use use)
{
    *history = (struct access_history){.shift = __builtin_ctz(use.granule | sizeof(uint32_t))};
    if (!use.writes && !(use.atomics && use.reads))
        return true;
    if (!device_memory_reserve(ALLOWED_BYTES * size))
        return false;
    history->reserved = ALLOWED_BYTES * size;
    bool is_packed = pool && size >= LEAST_PACKED_SIZE;
    size_t plane_count = use.reads || use.atomics ? PLANE_COUNT : 1;
    size_t alignment = is_packed ? STAMPS_IN_PAGE : 1;
    uint64_t count = roundup((size >> history->shift) + 1, alignment);
    history->page_count = howmany(count, STAMPS_IN_PAGE);
    history->allocation = calloc(count * plane_count + alignment, sizeof(access_stamp));
    history->open_planes = calloc(history->page_count, 1);
    if (!history->allocation || !history->open_planes)
        return false;
    uintptr_t start = roundup((uintptr_t)history->allocation, alignment * sizeof(access_stamp));
    for (size_t i = 0; i < plane_count; i++)
        history->planes[i] = (access_stamp *)start + i * count;
    if (!is_packed)
        return true;
    history->pool = pool;
    history->packed = calloc(history->page_count, sizeof(struct packed_page *));
    ARRAY_PUSH(&pool->histories, history);
    pool->page_count += history->page_count;
    pool->capacity += OPEN_HALF_BYTES * size / 2 / PLANE_SIZE;
    return history->packed;
}

void history_free(struct access_history *history)
{
    for (uint64_t page = 0; history->packed && page < history->page_count; page++)
        free(history->packed[page]);
    free((void *)history->packed);
    free((void *)history->open_planes);
    free(history->allocation);
    device_memory_release(history->reserved);
}

static uint64_t *stamps_of(const struct access_history *history, int plane, uint64_t page)
{
    return (uint64_t *)history->planes[plane] + page * STAMPS_IN_PAGE;
}

/* Returns the planes that it had. */
static unsigned unpack(const struct access_history *history, uint64_t page)
{
    struct packed_page *packed = history->packed[page];
    uint64_t differences[PLANE_COUNT * STAMPS_IN_PAGE];
    const uint64_t *next = differences;
    unsigned planes = packed->planes;
    LZ4_decompress_safe(packed->bytes, (char *)differences, packed->size, sizeof differences);
    for (unsigned left = planes; left; left &= left - 1) {
        uint64_t *stamps = stamps_of(history, __builtin_ctz(left), page);
        for (uint64_t i = 0, stamp = 0; i < STAMPS_IN_PAGE; i++)
            stamps[i] = stamp += *next++;
    }
    free(packed);
    history->packed[page] = NULL;
    /* The C library would keep what the packed pages took. */
    if (++history->pool->unpacked_count % (history->pool->page_count / 8) == 0)
        malloc_trim(0);
    return planes;
}

void history_open(const struct access_history *history, enum history_plane plane, uint64_t page)
{
    struct history_pool *pool = history->pool;
    unsigned planes = 1U << plane;
    if (!pool) {
        history->open_planes[page] |= planes;
        return;
    }
    pthread_mutex_lock(&pool->lock);
    planes |= history->packed[page] ? unpack(history, page) : 0;
    pool->open_count +=
        __builtin_popcount(planes & ~atomic_fetch_or(&history->open_planes[page], planes));
    bool should_grow = pool->unpacked_count >= UNPACKINGS_OF_A_PAGE * pool->page_count;
    while (should_grow && pool->open_count > pool->capacity + pool->growth &&
           device_memory_reserve(PLANE_SIZE))
        pool->growth++;
    if (pool->open_count > pool->capacity + pool->growth)
        pool->is_full = true;
    pthread_mutex_unlock(&pool->lock);
}

static void pack_page(struct access_history *history, uint64_t page)
{
    uint64_t differences[PLANE_COUNT * STAMPS_IN_PAGE];
    char bytes[LZ4_COMPRESSBOUND(sizeof differences)];
    uint64_t *next = differences;
    unsigned planes = history->open_planes[page];
    for (unsigned left = planes; left; left &= left - 1) {
        const uint64_t *stamps = stamps_of(history, __builtin_ctz(left), page);
        *next++ = stamps[0];
        for (size_t i = 1; i < STAMPS_IN_PAGE; i++)
            *next++ = stamps[i] - stamps[i - 1];
    }
    int size = LZ4_compress_default((const char *)differences, bytes,
                                    __builtin_popcount(planes) * PLANE_SIZE, sizeof bytes);
    struct packed_page *packed = memory_zeroed(sizeof *packed + size);
    *packed = (struct packed_page){size, .planes = planes};
    memcpy(packed->bytes, bytes, size);
    history->packed[page] = packed;
    history->open_planes[page] = 0;
}

static void discard_pages(struct access_history *history, uint64_t first, uint64_t end)
{
    for (int plane = 0; plane < PLANE_COUNT && history->planes[plane] && first < end; plane++) {
        void *stamps = stamps_of(history, plane, first);
        if (madvise(stamps, (end - first) * PLANE_SIZE, MADV_DONTNEED) != 0)
            memset(stamps, 0, (end - first) * PLANE_SIZE);
    }
}

/* It gives the pages back as it goes, so that the peak does not hold both forms. */
static void pack(struct access_history *history)
{
    enum { PAGES_AT_ONCE = 1024 };
    for (uint64_t first = 0; first < history->page_count; first += PAGES_AT_ONCE) {
        uint64_t end = first;
        for (uint64_t page = first; page < MIN(first + PAGES_AT_ONCE, history->page_count);
             page++) {
            if (history->open_planes[page]) {
                pack_page(history, page);
                end = page + 1;
            }
        }
        discard_pages(history, first, end);
    }
}

void history_pool_free(struct history_pool *pool)
{
    device_memory_release(pool->growth * PLANE_SIZE);
    ARRAY_FREE(&pool->histories);
}

void history_pool_enter(struct history_pool *pool)
{
    pthread_mutex_lock(&pool->lock);
    while (pool->is_full && pool->users)
        pthread_cond_wait(&pool->has_changed, &pool->lock);
    if (pool->is_full) {
        ARRAY_FOREACH (history, &pool->histories)
            pack(*history);
        pool->open_count = 0;
        pool->is_full = false;
    }
    pool->users++;
    pthread_mutex_unlock(&pool->lock);
}

void history_pool_leave(struct history_pool *pool)
{
    pthread_mutex_lock(&pool->lock);
    if (!--pool->users)
        pthread_cond_broadcast(&pool->has_changed);
    pthread_mutex_unlock(&pool->lock);
}
