#include "proto/file/planes.h"

#include <string.h>

#include "base/arch/cpu.h"

enum { TILE = 512 };

/* Moves `count` elements to or from planes that start `stride` bytes apart. The compiler
 * vectorises the loop only where it sees constants, hence the forced inlining. */
INLINE void transpose_fixed(bool split, unsigned planes, unsigned char *restrict elements,
                            unsigned char *restrict first_plane, size_t count, size_t stride)
{
    for (size_t element = 0; element < count; element++) {
        for (unsigned plane = 0; plane < planes; plane++) {
            unsigned char *in_element = &elements[element * planes + plane];
            unsigned char *in_plane = &first_plane[plane * stride + element];
            *(split ? in_plane : in_element) = *(split ? in_element : in_plane);
        }
    }
}

/* As four planes that each hold two, which vectorises three times better. */
INLINE void transpose_eight(bool split, unsigned char *elements, unsigned char *planes,
                            size_t count)
{
    unsigned char pairs[4][2 * TILE];
    for (size_t done = 0; done < count; done += TILE) {
        size_t part = count - done < TILE ? count - done : TILE;
        if (split)
            transpose_fixed(true, 4, elements + 8 * done, (void *)pairs, 2 * part, sizeof *pairs);
        for (size_t i = 0; i < 4; i++)
            transpose_fixed(split, 2, pairs[i], planes + i * count + done, part, 4 * count);
        if (!split)
            transpose_fixed(false, 4, elements + 8 * done, (void *)pairs, 2 * part, sizeof *pairs);
    }
}

INLINE void transpose(bool split, unsigned planes, const unsigned char *from, unsigned char *to,
                      size_t size)
{
    unsigned char *elements = split ? (unsigned char *)from : to;
    unsigned char *first_plane = split ? to : (unsigned char *)from;
    size_t count = size / planes;
    if (planes == 2)
        transpose_fixed(split, 2, elements, first_plane, count, count);
    else if (planes == 4)
        transpose_fixed(split, 4, elements, first_plane, count, count);
    else
        transpose_eight(split, elements, first_plane, count);
    memcpy(to + count * planes, from + count * planes, size % planes);
}

AVX2 static void split_avx2(unsigned planes, const unsigned char *restrict from,
                            unsigned char *restrict to, size_t size)
{
    transpose(true, planes, from, to, size);
}

void planes_split(unsigned planes, const unsigned char *restrict from, unsigned char *restrict to,
                  size_t size)
{
    if (cpu_has_avx2())
        split_avx2(planes, from, to, size);
    else
        transpose(true, planes, from, to, size);
}

AVX2 static void join_avx2(unsigned planes, const unsigned char *restrict from,
                           unsigned char *restrict to, size_t size)
{
    transpose(false, planes, from, to, size);
}

void planes_join(unsigned planes, const unsigned char *restrict from, unsigned char *restrict to,
                 size_t size)
{
    if (cpu_has_avx2())
        join_avx2(planes, from, to, size);
    else
        transpose(false, planes, from, to, size);
}
