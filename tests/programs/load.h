/* Keeps a driver busy from several threads, for the tests of a recorder under faults.
 *
 *     load THREADS ROUNDS KILOBYTES
 *
 * In each round a thread uploads noise, of that size in every fourth round and little in the
 * others, runs a shader on it and reads some back. It prints a sum of what each thread read. The
 * file "returned" is a shared mapping that counts the calls that have returned, so it outlives a
 * kill. */
#pragma once

#include <fcntl.h>
#include <inttypes.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum { MAX_LOADERS = 8, MAX_SITES = 16, SMALL_SIZE = 1024, CHEAP_CALLS = 200, LARGE_EVERY = 4 };

struct tally {
    char function[56];
    volatile uint64_t returned;
};

struct loader {
    pthread_t thread;
    struct tally *tallies; /* one for each call in the source */
    uint64_t *data;
    uint64_t noise;
    uint64_t sum;
};

static uint64_t rounds;
static size_t large_size;

#define COUNT_RETURN(loader, name) count_return(&(loader)->tallies[__COUNTER__], name)

static inline void count_return(struct tally *tally, const char *function)
{
    if (!tally->returned)
        snprintf(tally->function, sizeof tally->function, "%s", function);
    tally->returned++;
}

static inline void fill_with_noise(struct loader *loader, uint64_t *words, size_t size)
{
    uint64_t state = loader->noise;
    for (size_t i = 0; i < size / sizeof *words; i++) {
        state += 0x9e3779b97f4a7c15;
        uint64_t mixed = (state ^ state >> 30) * 0xbf58476d1ce4e5b9;
        words[i] = mixed ^ mixed >> 27;
    }
    loader->noise = state;
}

/* Returns the size of this round's upload, which is then in `data`. */
static inline size_t prepare_upload(struct loader *loader, uint64_t round)
{
    size_t size = round % LARGE_EVERY == 1 ? large_size : SMALL_SIZE;
    fill_with_noise(loader, loader->data, size);
    return size;
}

static inline void add_readback(struct loader *loader)
{
    for (size_t i = 0; i < SMALL_SIZE / sizeof *loader->data; i++)
        loader->sum = loader->sum * 31 + loader->data[i];
}

static inline struct tally *map_tallies(void)
{
    size_t size = sizeof(struct tally[MAX_LOADERS][MAX_SITES]);
    int file = open("returned", O_RDWR | O_CREAT | O_TRUNC, 0600);
    if (file < 0 || posix_fallocate(file, 0, (off_t)size) != 0)
        return MAP_FAILED;
    return mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
}

/* `body` gets a struct loader. Returns the exit status. */
static inline int run_load(int argc, char **argv, void *(*body)(void *))
{
    static struct loader loaders[MAX_LOADERS];
    size_t count = argc == 4 ? strtoul(argv[1], NULL, 10) : 0;
    struct tally *tallies = map_tallies();
    if (count < 1 || count > MAX_LOADERS || tallies == MAP_FAILED)
        return 2;
    rounds = strtoull(argv[2], NULL, 10);
    large_size = strtoul(argv[3], NULL, 10) * 1024;
    for (size_t i = 0; i < count; i++) {
        loaders[i].tallies = tallies + i * MAX_SITES;
        loaders[i].noise = i;
        loaders[i].data = malloc(large_size);
        if (!loaders[i].data || pthread_create(&loaders[i].thread, NULL, body, &loaders[i]) != 0)
            return 2;
    }
    for (size_t i = 0; i < count; i++) {
        pthread_join(loaders[i].thread, NULL);
        printf("%016" PRIx64 "\n", loaders[i].sum);
    }
    return 0;
}
