/* Sizes, data generators and the command line shared by the GL and CL workloads.
 * A workload of the same name and scale prints the same checksum on both APIs. */
#ifndef WORKLOAD_H
#define WORKLOAD_H

#include <inttypes.h>
#include <math.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum {
    LANES = 256,           /* invocations of the small "fold" kernel */
    PAGE_WORDS = 1024,     /* 4 KiB */
    BLOCK_WORDS = 1 << 20, /* 4 MiB: one upload or readback */
    BLOCK_BYTES = 4 * BLOCK_WORDS,
    MAPPED_WORDS = 1 << 24, /* 64 MiB */
    MAPPED_BYTES = 4 * MAPPED_WORDS,
    LANE_STRIDE = 61 * PAGE_WORDS, /* puts every lane on a page of its own */
    CALLS_PER_DISPATCH = 10000,
    REUPLOAD_BLOCKS = 4,
    MAP_TOUCHED_PAGES = 164, /* 1% of 64 MiB */
    PERSISTENT_TOUCHED_PAGES = 8,
    TINY_WORDS = 16,
    IMAGE_SIDE = 1024, /* of four bytes a pixel: one block */
    MANY_BUFFERS = 10000,
    THREADS = 4,
};

typedef struct {
    const char *name;
    const char *unit; /* what one step of the scale does */
    void (*run)(uint32_t scale);
} Workload;

static _Thread_local uint64_t checksum = UINT64_C(0xcbf29ce484222325);
static _Thread_local double loop_seconds;
static pthread_barrier_t *starting_line; /* NULL with one thread */

static inline _Noreturn void die(const char *message)
{
    fprintf(stderr, "error: %s\n", message);
    exit(1);
}

static inline double now_seconds(void)
{
    struct timespec t;
    clock_gettime(CLOCK_MONOTONIC, &t);
    return (double)t.tv_sec + (double)t.tv_nsec * 1e-9;
}

static inline void start_timer(void)
{
    if (starting_line)
        pthread_barrier_wait(starting_line);
    loop_seconds = -now_seconds();
}
static inline void stop_timer(void)
{
    loop_seconds += now_seconds();
}

/* A position-weighted sum, cheap enough not to hide the cost of a readback. */
static inline void add_to_checksum(const uint32_t *words, uint32_t count)
{
    uint64_t sum = 0;
    for (uint32_t i = 0; i < count; i++)
        sum += (uint64_t)words[i] * (2 * i + 1);
    checksum = (checksum ^ sum) * UINT64_C(0x100000001b3);
}

static inline uint32_t *alloc_words(size_t count)
{
    uint32_t *words = calloc(count, sizeof *words);
    if (!words)
        die("out of memory");
    return words;
}

static inline uint32_t next_random(uint64_t *state)
{
    *state = *state * UINT64_C(6364136223846793005) + UINT64_C(1442695040888963407);
    return (uint32_t)(*state >> 32);
}

/* A quantised random walk, like sensor data: LZ4 roughly halves it. */
static inline uint32_t *make_float_block(uint64_t seed)
{
    uint32_t *block = alloc_words(BLOCK_WORDS);
    float level = 1024.0f;
    for (size_t i = 0; i < BLOCK_WORDS; i++) {
        level += 0.125f * (float)((int)(next_random(&seed) % 17) - 8);
        memcpy(&block[i], &level, sizeof level);
    }
    return block;
}

static inline uint32_t *make_random_block(uint64_t seed)
{
    uint32_t *block = alloc_words(BLOCK_WORDS);
    for (size_t i = 0; i < BLOCK_WORDS; i++)
        block[i] = next_random(&seed);
    return block;
}

/* A slow wave with a little noise, as a simulation's field has. */
static inline double field_at(size_t index, uint64_t *seed)
{
    return 2 + sin((double)index / 3000) + (next_random(seed) % 1000) / 1e5;
}

static inline uint32_t *make_double_block(uint64_t seed)
{
    uint32_t *block = alloc_words(BLOCK_WORDS);
    for (size_t i = 0; i < BLOCK_WORDS; i += 2)
        memcpy(&block[i], &(double){field_at(i, &seed)}, sizeof(double));
    return block;
}

static inline uint32_t *make_half_block(uint64_t seed)
{
    uint32_t *block = alloc_words(BLOCK_WORDS);
    for (size_t i = 0; i < (size_t)2 * BLOCK_WORDS; i++) {
        uint32_t bits;
        memcpy(&bits, &(float){(float)field_at(i, &seed)}, sizeof bits);
        block[i / 2] |= ((bits >> 13) - ((127 - 15) << 10)) << i % 2 * 16;
    }
    return block;
}

/* Opaque pixels: smooth shading, with a camera's noise. */
static inline uint32_t *make_image_block(uint64_t seed)
{
    uint32_t *block = alloc_words(BLOCK_WORDS);
    for (uint32_t i = 0; i < BLOCK_WORDS; i++) {
        uint32_t x = i % IMAGE_SIDE, y = i / IMAGE_SIDE;
        block[i] = (0xffu << 24 | (x + y) / 9 << 16 | y / 5 << 8 | x / 5) +
                   (next_random(&seed) & 0x010101);
    }
    return block;
}

/* Changes every word, so no upload repeats, but keeps the compressibility. */
static inline void refresh_block(uint32_t *block)
{
    for (size_t i = 0; i < BLOCK_WORDS; i++)
        block[i]++;
}

/* The word that lane 0 of the fold kernel reads in a given step. */
static inline uint32_t step_offset(uint32_t step)
{
    return step * 2654435761u;
}

/* Writes one word in each of `pages` pages: words that this step's fold reads. */
static inline void touch_pages(uint32_t *mapping, uint32_t step, uint32_t pages)
{
    for (uint32_t lane = 0; lane < pages; lane++)
        mapping[(step_offset(step) + lane * LANE_STRIDE) & (MAPPED_WORDS - 1)] = step + lane + 1;
}

struct racer {
    void (*run)(uint32_t scale);
    uint32_t scale;
    pthread_t thread;
    uint64_t checksum;
    double seconds;
};

static inline void *race(void *argument)
{
    struct racer *racer = argument;
    racer->run(racer->scale);
    racer->checksum = checksum;
    racer->seconds = loop_seconds;
    return NULL;
}

/* Their timed loops start together, and the slowest counts. */
static inline void run_in_threads(void (*run)(uint32_t scale), uint32_t scale)
{
    static pthread_barrier_t barrier;
    struct racer racers[THREADS];
    pthread_barrier_init(starting_line = &barrier, NULL, THREADS);
    for (struct racer *racer = racers; racer < racers + THREADS; racer++) {
        *racer = (struct racer){.run = run, .scale = scale};
        if (pthread_create(&racer->thread, NULL, race, racer) != 0)
            die("cannot start a thread");
    }
    for (struct racer *racer = racers; racer < racers + THREADS; racer++) {
        pthread_join(racer->thread, NULL);
        checksum += racer->checksum;
        loop_seconds = fmax(loop_seconds, racer->seconds);
    }
}

static inline const Workload *parse_arguments(int argc, char **argv, const Workload *table,
                                              size_t count, uint32_t *scale)
{
    if (argc == 3) {
        char *end;
        long long value = strtoll(argv[2], &end, 10);
        *scale = (uint32_t)value;
        for (size_t i = 0; i < count; i++)
            if (!strcmp(argv[1], table[i].name) && !*end && value > 0 && value <= UINT32_MAX)
                return &table[i];
    }
    fprintf(stderr, "usage: %s WORKLOAD SCALE\nEach step of SCALE is:\n", argv[0]);
    for (size_t i = 0; i < count; i++)
        fprintf(stderr, "  %-14s %s\n", table[i].name, table[i].unit);
    exit(2);
}

static inline void print_result(const Workload *workload, uint32_t scale)
{
    printf("%s scale=%" PRIu32 " checksum=%016" PRIx64 " seconds=%.6f\n", workload->name, scale,
           checksum, loop_seconds);
}

#endif
