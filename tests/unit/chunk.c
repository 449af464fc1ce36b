/* Compression: its filters by both paths, and its choices on the kinds of data that programs have.
 */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <lz4.h>
#include <math.h>

#include "base/arch/cpu.h"
#include "base/hash.h"
#include "proto/file/chunk.h"
#include "proto/file/planes.h"
#include "proto/file/runs.h"

enum { LONGEST = 9001 };

static uint64_t noise(uint64_t position)
{
    return hash_bytes(&position, sizeof position, 0).low;
}

static void fill_with_runs(unsigned char *bytes, size_t size)
{
    for (size_t i = 0; i < size; i++)
        bytes[i] = i && noise(i) % (1 + i / 100 % 40) ? bytes[i - 1] : (unsigned char)noise(~i);
}

static void planes_hold_each_byte_of_the_elements(void **state)
{
    (void)state;
    static unsigned char bytes[LONGEST], split[LONGEST], joined[LONGEST];
    for (size_t i = 0; i < LONGEST; i++)
        bytes[i] = (unsigned char)noise(i);
    for (unsigned round = 0; round < 6; round++) {
        unsigned planes = 2 << round / 2;
        size_t count = LONGEST / planes;
        cpu_avoids_avx2 = round % 2;
        planes_split(planes, bytes, split, LONGEST);
        for (size_t i = 0; i < count * planes; i++)
            assert_int_equal(split[i % planes * count + i / planes], bytes[i]);
        planes_join(planes, split, joined, LONGEST);
        assert_memory_equal(joined, bytes, LONGEST);
    }
}

static void runs_come_back_by_either_path(void **state)
{
    (void)state;
    static unsigned char bytes[LONGEST], dropped[2 * LONGEST], restored[LONGEST];
    assert_int_equal(runs_drop((const unsigned char *)"aaabccccc\0", 10, dropped), 6);
    assert_memory_equal(dropped,
                        "\x19\x02"
                        "abc",
                        6);
    fill_with_runs(bytes, LONGEST);
    for (size_t size = 1; size <= LONGEST; size += size < 100 ? 1 : 989) {
        for (unsigned paths = 0; paths < 4; paths++) {
            cpu_avoids_avx2 = paths & 1;
            size_t dropped_size = runs_drop(bytes, size, dropped);
            cpu_avoids_avx2 = paths & 2;
            assert_false(runs_restore(dropped, dropped_size - 1, restored, size));
            assert_false(runs_restore(dropped, dropped_size + 1, restored, size));
            assert_true(runs_restore(dropped, dropped_size, restored, size));
            assert_memory_equal(restored, bytes, size);
        }
    }
}

static void hashes_agree_by_either_path(void **state)
{
    (void)state;
    static unsigned char bytes[LONGEST];
    fill_with_runs(bytes, LONGEST);
    cpu_avoids_avx2 = false;
    struct hash usual = hash_bytes(bytes, LONGEST, 5);
    cpu_avoids_avx2 = true;
    struct hash portable = hash_bytes(bytes, LONGEST, 5);
    assert_memory_equal(&usual, &portable, sizeof usual);
}

enum kind { NOISE, WAVE, DOUBLE_WAVE, HALF_RAMP, SPARSE, INDICES, STRUCTS, ROWS, TEXT, KIND_COUNT };

static union {
    unsigned char bytes[BLOCK_SIZE];
    uint16_t halves[BLOCK_SIZE / 2];
    uint32_t words[BLOCK_SIZE / 4];
    float floats[BLOCK_SIZE / 4];
    double doubles[BLOCK_SIZE / 8];
} block;

static void fill_word(enum kind kind, size_t i)
{
    static const char text[] = "vec4 void main uint for(int } i++ = data[i];";
    switch (kind) {
    case WAVE:
        block.floats[i] = sinf((float)i / 3000);
        break;
    case DOUBLE_WAVE:
        block.doubles[i / 2] = sin((double)i / 7000);
        break;
    case HALF_RAMP:
        block.halves[2 * i] = (uint16_t)(0x3000 + i / 8 + noise(i) % 16);
        block.halves[2 * i + 1] = (uint16_t)(0x3000 + i / 8 + noise(~i) % 16);
        break;
    case SPARSE:
        block.words[i] = noise(i) % 20 ? 0 : (uint32_t)noise(~i);
        break;
    case INDICES:
        block.words[i] = (uint32_t)(10 * i + noise(i) % 10);
        break;
    case STRUCTS:
        block.floats[i] = i % 8 < 3 ? (float)(noise(i) % 100000) / 1e5f : (float)(i % 8);
        break;
    case ROWS:
        block.words[i] = (uint32_t)noise(i % 300);
        break;
    case TEXT:
        memcpy(&block.words[i], text + noise(i / 2) % 5 * 8 + i % 2 * 4, 4);
        break;
    default:
        block.words[i] = (uint32_t)noise(i);
    }
}

static void filters_never_lose_to_plain_lz4(void **state)
{
    (void)state;
    static const unsigned most_percent[KIND_COUNT] = {
        [NOISE] = 100,  [WAVE] = 60,    [DOUBLE_WAVE] = 80, [HALF_RAMP] = 60, [SPARSE] = 15,
        [INDICES] = 35, [STRUCTS] = 65, [ROWS] = 2,         [TEXT] = 40,
    };
    static char stored[LZ4_COMPRESSBOUND(BLOCK_SIZE)], decoded[BLOCK_SIZE];
    cpu_avoids_avx2 = false;
    for (enum kind kind = 0; kind < KIND_COUNT; kind++) {
        for (size_t i = 0; i < LENGTH_OF(block.words); i++)
            fill_word(kind, i);
        int plain = LZ4_compress_default((void *)&block, stored, BLOCK_SIZE, sizeof stored);
        struct chunk_coder coder = {0};
        struct chunk_header header = {.type = CHUNK_BLOCK, .size = BLOCK_SIZE};
        chunk_encode(&coder, &header, &block, stored);
        assert_in_range(header.stored_size, 1, BLOCK_SIZE * most_percent[kind] / 100);
        assert_true(chunk_header_is_sound(&header));
        if (header.planes > 1 || header.drops_runs)
            assert_in_range(header.stored_size, 1, plain);
        if (header.planes) {
            assert_true(chunk_decode(&coder, &header, stored, decoded));
            assert_memory_equal(decoded, &block, BLOCK_SIZE);
        }
        chunk_coder_free(&coder);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(planes_hold_each_byte_of_the_elements),
        cmocka_unit_test(runs_come_back_by_either_path),
        cmocka_unit_test(hashes_agree_by_either_path),
        cmocka_unit_test(filters_never_lose_to_plain_lz4),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
