/* Prints, as JSON, the seconds that this machine takes for what any recorder has to do. It writes a
 * file of the name that it is given, and removes it. */
#include <fcntl.h>
#include <stdatomic.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/hash.h"
#include "proto/word.h"
#include "shim/memory/dirty_pages.h"
#include "tests/workloads/workload.h"

enum { ROUNDS = 32, RING_WORDS = 1 << 17, CALLS = 1 << 22 };

static uint32_t *block;
static unsigned char *mapping;
static const char *path;
static volatile uint64_t sink;

static void do_nothing(void)
{
}

/* Commits a function and three arguments, calls on, and commits the return. */
static void log_calls(void)
{
    static void (*volatile driver)(void) = do_nothing;
    static _Atomic uint64_t head;
    uint64_t *ring = (uint64_t *)mapping;
    for (uint64_t call = 0, at = 0; call < CALLS; call++) {
        for (int word = 0; word < 4; word++)
            ring[at++ % RING_WORDS] = call;
        atomic_store_explicit(&head, at, memory_order_release);
        driver();
        ring[at++ % RING_WORDS] = call;
        atomic_store_explicit(&head, at, memory_order_release);
    }
}

static void copy_blocks(void)
{
    for (int round = 0; round < ROUNDS; round++)
        sink = *(volatile unsigned char *)memcpy(mapping, block, BLOCK_BYTES);
}

static void hash_blocks(void)
{
    for (int round = 0; round < ROUNDS; round++)
        sink = hash_bytes(block, BLOCK_BYTES, 0).low;
}

static void write_blocks(void)
{
    int file = open(path, O_WRONLY | O_CREAT | O_EXCL, 0600);
    for (int round = 0; round < ROUNDS; round++) {
        if (write(file, block, BLOCK_BYTES) != BLOCK_BYTES)
            die("cannot write the file");
    }
    close(file);
}

static void ignore(struct range pages, void *context)
{
    (void)pages, (void)context;
}

static void track_pages(uint32_t pages)
{
    for (uint32_t round = 0; round < ROUNDS; round++) {
        touch_pages((uint32_t *)mapping, round, pages);
        dirty_pages_take(range_at(word_from_pointer(mapping), MAPPED_BYTES), ignore, NULL);
    }
}

static void track_map(void)
{
    track_pages(MAP_TOUCHED_PAGES);
}

static void track_persistent(void)
{
    track_pages(PERSISTENT_TOUCHED_PAGES);
}

static void print_least(const char *name, void (*job)(void), double units)
{
    static const char *separator = "{";
    double least = INFINITY;
    for (int run = 0; run < 3; run++) {
        start_timer();
        job();
        stop_timer();
        least = fmin(least, loop_seconds);
        unlink(path);
    }
    printf("%s\"%s\": %g", separator, name, least / units);
    separator = ", ";
}

int main(int argc, char **argv)
{
    if (argc != 2 || access(argv[1], F_OK) == 0)
        die("give the name of a file that does not exist");
    path = argv[1];
    block = make_random_block(1);
    mapping = mmap(NULL, MAPPED_BYTES, PROT_READ | PROT_WRITE,
                   MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0);
    if (mapping == MAP_FAILED)
        die("out of memory");
    double bytes = (double)ROUNDS * BLOCK_BYTES;
    print_least("call", log_calls, CALLS);
    print_least("copy", copy_blocks, bytes);
    print_least("hash", hash_blocks, bytes);
    print_least("write", write_blocks, bytes);
    struct range pages = range_at(word_from_pointer(mapping), MAPPED_BYTES);
    if (dirty_pages_track(pages, pages)) {
        print_least("map", track_map, ROUNDS);
        print_least("persistent", track_persistent, ROUNDS);
    }
    puts("}");
    return 0;
}
