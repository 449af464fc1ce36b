/* For programs that stand for a long run: STEPS in the environment says how long. */
#pragma once

#include <stdint.h>
#include <stdlib.h>

enum { NOISE_WORDS = 8192, NOISE_BYTES = NOISE_WORDS * sizeof(uint32_t) };

static inline int step_count(void)
{
    const char *steps = getenv("STEPS");
    return steps ? atoi(steps) : 150;
}

/* New words each time, which do not compress. */
static inline const uint32_t *noise(void)
{
    static _Thread_local uint32_t words[NOISE_WORDS];
    static _Thread_local uint64_t state = 1;
    for (size_t i = 0; i < NOISE_WORDS; i++) {
        state = state * 6364136223846793005u + 1442695040888963407u;
        words[i] = (uint32_t)(state >> 32);
    }
    return words;
}
