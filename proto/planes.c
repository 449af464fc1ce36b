#include "proto/planes.h"

#include <stdbool.h>
#include <string.h>

/* The compiler vectorises the loop only where it sees constants, hence the forced inlining. */
#define INLINE static inline __attribute__((always_inline))

INLINE void transpose_fixed(bool split, unsigned planes, const unsigned char *restrict from,
                            unsigned char *restrict to, size_t size)
{
    size_t count = size / planes;
    for (size_t element = 0; element < count; element++) {
        for (unsigned plane = 0; plane < planes; plane++) {
            size_t in_element = element * planes + plane;
            size_t in_plane = plane * count + element;
            to[split ? in_plane : in_element] = from[split ? in_element : in_plane];
        }
    }
    memcpy(to + count * planes, from + count * planes, size % planes);
}

INLINE void transpose(bool split, unsigned planes, const unsigned char *restrict from,
                      unsigned char *restrict to, size_t size)
{
    if (planes == 2)
        transpose_fixed(split, 2, from, to, size);
    else if (planes == 4)
        transpose_fixed(split, 4, from, to, size);
    else
        transpose_fixed(split, 8, from, to, size);
}

__attribute__((target("avx2"))) static void split_avx2(unsigned planes,
                                                       const unsigned char *restrict from,
                                                       unsigned char *restrict to, size_t size)
{
    transpose(true, planes, from, to, size);
}

void planes_split(unsigned planes, const unsigned char *restrict from, unsigned char *restrict to,
                  size_t size)
{
    if (__builtin_cpu_supports("avx2"))
        split_avx2(planes, from, to, size);
    else
        transpose(true, planes, from, to, size);
}

void planes_join(unsigned planes, const unsigned char *restrict from, unsigned char *restrict to,
                 size_t size)
{
    transpose(false, planes, from, to, size);
}
