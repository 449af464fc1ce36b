/* The contents of a buffer or image, with what the specification allows for each byte. */
#pragma once

#include "base/range.h"
#include "proto/word.h"

/* Zero is a byte that nothing wrote. */
enum byte_state {
    BYTE_DEFINED = 1 << 0,
    BYTE_DERIVED = 1 << 1, /* computed from something undefined; only inside a launch */
    BYTE_FREE = 1 << 2,    /* its value is one of several that are allowed */
    BYTE_UNKNOWN = 1 << 3, /* it has a value, which gpusync does not have */
    /* Part of a number that may be off by its word's bound. */
    BYTE_INEXACT_HALF = 1 << 4,
    BYTE_INEXACT_FLOAT = 1 << 5,
    BYTE_INEXACT_DOUBLE = 1 << 6,
    BYTE_INEXACT_TEXEL = 1 << 7, /* the bound is on the value that a shader sees */
    BYTE_INEXACT = 0xf0,
};

static inline unsigned byte_inexact_of_size(unsigned size)
{
    return size * (BYTE_INEXACT_HALF / 2);
}

/* A driver is blamed only for a number that is off by its bound, and this many times that more. */
#define BLAME_MARGIN 1.0

/* Zero is one without bytes. */
struct device_memory {
    uint64_t size;
    uint8_t *data;
    uint8_t *states;
    uint32_t *bounds;        /* one for each four bytes: see bound_pack() */
    struct freedom *freedom; /* see doubts/freedom.h; NULL if nothing is known of its free bytes */
    struct writers *writers; /* see journal/writers.h; not its own, and NULL unless explaining */
    bool may_hold_floats;    /* of an image, or that code with floats has written or passed on */
};

/* How much of the range lies within the memory. */
static inline uint64_t device_memory_length(const struct device_memory *memory, struct range range)
{
    range = range_common(range, (struct range){0, memory->size});
    return range_is_empty(range) ? 0 : range.end - range.start;
}

/* The most that all contents and histories in this process may take: the machine's memory, or less
 * under `ulimit -m`. */
uint64_t device_memory_limit(void);
/* Counts bytes against the limit, or returns false. */
bool device_memory_reserve(uint64_t size);
void device_memory_release(uint64_t size);

/* All of it is undefined. False, and without bytes, if there is no memory for it. */
bool device_memory_init(struct device_memory *memory, uint64_t size);
void device_memory_free(struct device_memory *memory);

/* Each of these leaves out what lies past the end of either memory. */

void device_memory_write(struct device_memory *memory, uint64_t offset, const void *data,
                         uint64_t size);
void device_memory_set_state(struct device_memory *memory, struct range range, unsigned state);
/* Adds BYTE_FREE to the defined bytes, or makes all of them BYTE_UNKNOWN. */
void device_memory_taint(struct device_memory *memory, struct range range, unsigned taint);
/* The two may be one. */
void device_memory_copy(struct device_memory *to, uint64_t offset, const struct device_memory *from,
                        struct range range);

/* The upper half of a double, rounded up. What is not a number becomes infinite. */
static inline uint32_t bound_pack(double bound)
{
    enum { PACKED_INFINITY = 0x7ff00000 };
    return bound < 0x1p1023 ? (uint32_t)((word_from_double(bound) + UINT32_MAX) >> 32)
                            : PACKED_INFINITY;
}

static inline double bound_unpack(uint32_t packed)
{
    return word_to_double((uint64_t)packed << 32);
}

/* The bound of a NaN that is surely one. Its bits are still the driver's choice. */
#define BOUND_OF_NAN 0x1p-1020
#define BOUND_NEGLIGIBLE 0x1p-1010

/* How some bytes from a driver compare with what is allowed. The caller may set `margin`. */
struct comparison {
    double margin;     /* a number may be off by this many times its bound more */
    uint64_t compared; /* bytes, as are the next four */
    uint64_t loose;    /* compared, but with a bound that a wrong value could well lie within */
    uint64_t wide;     /* loose, with a bound beyond the value itself */
    uint64_t open;     /* written, but free, unknown or without a bound */
    uint64_t wrong;
    bool is_unlikely;    /* its free words are much further from ours than a varied run's */
    bool has_other_zero; /* a sign differs that would not matter in a float */
    /* The first number that is wrong. An exact one in a buffer counts byte by byte. */
    struct wrong_number {
        uint64_t offset;
        unsigned size;
        double expected;
        double bound;
        double actual;
        bool is_one_of_too_many; /* it is free, but more differ than the uncertain writes explain */
    } first;
};

/* Notes one number of `size` bytes. `limit` is the largest that its format holds. */
void comparison_add(struct comparison *comparison, uint64_t offset, unsigned size, double expected,
                    double bound, double actual, double limit);

/* Compares a number or an exact byte as if it were not free. Returns its size, or zero if it has no
 * value to compare. `before` and `left` count the driver's bytes before it and from it on. */
unsigned compare_number(const struct device_memory *memory, uint64_t at, const uint8_t *actual,
                        uint64_t before, uint64_t left, struct comparison *comparison);

/* Whether the memory has just these bytes at `offset`, and all are exact. */
bool device_memory_holds(const struct device_memory *memory, uint64_t offset, const void *bytes,
                         uint64_t size);

/* Adds to `comparison` the bytes that a driver had at `offset` of a buffer. */
void device_memory_compare(const struct device_memory *memory, uint64_t offset, const void *actual,
                           uint64_t size, struct comparison *comparison);
