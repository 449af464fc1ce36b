/* What is still known of the free words of a buffer, from the launch that made them so. */
#pragma once

#include "base/range/set.h"
#include "shader/interpreter/device_memory.h"

#define UNCOUNTED_WORDS (UINT64_C(1) << 62)

/* How many of them a driver may have otherwise than the interpreter: see writes.c. */
struct uncertain_writes {
    uint64_t any_words;    /* with any value; at most UNCOUNTED_WORDS */
    uint64_t listed_words; /* more, each with one of the values */
    struct range_set values;
    uint64_t added_words; /* more, whose differences as integers come to at most the total */
    uint64_t added_total;
};

/* How far other bytes lie from the interpreter's, in free words. */
struct word_distances {
    uint64_t measured;
    uint64_t words[32]; /* that differ by at least two to this power */
    uint64_t unmatched; /* at least so many differ in whatever order they are taken */
    uint64_t outlying;  /* beyond the least and the largest of the interpreter's two runs */
};

/* Copies of a memory share it. */
struct freedom {
    size_t references;
    struct uncertain_writes writes;
    bool has_variation;
    struct word_distances variation; /* see variation.c */
    uint32_t least_word, largest_word;
};

/* Makes all of the memory free, for these writes. It takes their values. */
void freedom_limit(struct device_memory *memory, struct uncertain_writes *writes);
/* `varied` has as many bytes as the memory. */
void freedom_set_variation(struct device_memory *memory, const uint8_t *varied);
/* For a memory that has just been made as a copy of whole words of the other. */
void freedom_share(struct device_memory *to, const struct device_memory *from);
/* For whatever may make other bytes free. */
void freedom_forget(struct device_memory *memory);

uint64_t count_free_words(const struct device_memory *memory);

/* Adds to the comparison a driver's bytes for a range of a memory that has a freedom. */
void freedom_judge(const struct device_memory *memory, struct range range, const uint8_t *actual,
                   struct comparison *comparison);
/* The part of that which holds for texels too: it only sets `is_unlikely`. Any memory will do. */
void freedom_compare_variation(const struct device_memory *memory, struct range range,
                               const uint8_t *actual, struct comparison *comparison);
