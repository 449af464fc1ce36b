/* The layout of a trace file, as docs/trace-format.md describes it. Only proto/ includes this. */
#pragma once

#include <stdatomic.h>
#include <stdint.h>

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "traces are little-endian");

#define FILE_MAGIC "\x89GPUSYNC"

enum {
    FORMAT_VERSION = 1,
    /* It may skip call numbers, lack the start of its run, and have FUNCTION_NEEDS_VERSION_2. */
    SECOND_FORMAT_VERSION = 2,
    BLOCK_SIZE = 256 << 10,
    MAX_INLINE_PAYLOAD = 8 << 10, /* larger ones are stored in blocks */
    MAX_CHUNK_SIZE = 256 << 20,
    MAX_RING_SIZE = 64 << 20,
    MAX_TRACE_FUNCTIONS = 1 << 16,
};

/* What a recording had reached: the chunks, then the ring from its tail on, hold everything. */
struct checkpoint {
    uint64_t chunks_end;
    uint64_t ring_offset;
    uint64_t ring_size; /* a power of two, or 0 if there is no ring */
    uint64_t ring_tail; /* counts all bytes ever put in the ring, as the head does */
};

struct file_header {
    char magic[8];
    uint32_t version;
    _Atomic uint32_t stopped; /* not zero if the recording ended before the program */
    uint64_t run;
    _Atomic uint64_t index_offset; /* 0 until the file is finished */
    _Atomic uint64_t ended_at;     /* one more than the head when the program ended, or 0 */
    _Atomic uint64_t ring_head;
    /* A checkpoint is written in the other slot and then made current, so it never tears. */
    _Atomic uint64_t current;
    uint32_t late_errors; /* see proto/file/trace_file.h */
    uint32_t late_warnings;
    struct checkpoint checkpoints[2];
};

_Static_assert(sizeof(struct file_header) == 128, "the header's size is part of the format");

enum chunk_type { CHUNK_BATCH = 1, CHUNK_BLOCK, CHUNK_INDEX };

struct chunk_header {
    uint64_t checksum; /* of the stored bytes, seeded by the rest of this header */
    uint32_t stored_size;
    uint32_t size;
    uint8_t type;
    uint8_t planes; /* 0: stored as it is. Otherwise split into this many byte planes, then LZ4 */
    uint8_t drops_runs; /* not zero if proto/file/runs.h came between those two steps */
    uint8_t reserved;
    uint32_t base; /* not zero if this block is exclusive-ored with the one so many before it */
};

/* A step of a batch is its operand, shifted left by STEP_BITS, plus its kind. */
enum step_kind {
    STEP_ENTER, /* these four have a function as their operand */
    STEP_INSERTED,
    STEP_OBSERVED,
    STEP_RETURN,
    STEP_THREAD,    /* the following steps are this thread's */
    STEP_REFERENCE, /* the next block of the next payload */
    STEP_PAYLOAD,   /* belongs to the next entry or return */
    STEP_USUAL,     /* the function enters with the next number, and returns zero at once */
};

enum column { COLUMN_SITE, COLUMN_RESULT, COLUMN_ERROR, COLUMN_FIRST_ARG };

/* A record in the ring is a step before packing, or a kind from 8 on. The words after its head: */
enum record_kind {
    RECORD_ENTER = STEP_ENTER, /* number << SITE_BITS | site, then the arguments */
    RECORD_INSERTED = STEP_INSERTED,
    RECORD_OBSERVED = STEP_OBSERVED,
    RECORD_RETURN = STEP_RETURN,       /* result and error, unless both are zero */
    RECORD_REFERENCE = STEP_REFERENCE, /* the block's number */
    RECORD_PAYLOAD = STEP_PAYLOAD,     /* origin, offset, size, then the bytes if inline */
    RECORD_FACTS = 8,                  /* a Facts message */
    RECORD_BLOCK,                      /* a block's bytes */
    RECORD_PACKED_BLOCK,               /* a block as a finished chunk */
    RECORD_BARE_PAYLOAD, /* the bytes of an inline payload whose origin and offset are zero */
};

enum { STEP_BITS = 3, SITE_BITS = 24, RECORD_KIND_BITS = 4, PAYLOAD_WORDS = 3 };

struct record {
    uint32_t size;    /* of what follows, without the padding to 8 bytes */
    uint16_t subject; /* the function; for a payload, role << 8 | argument; for a block, its base */
    uint16_t tag;     /* thread << RECORD_KIND_BITS | kind */
    uint64_t words[];
};

static inline uint64_t padded_to_word(uint64_t size)
{
    return (size + 7) & ~UINT64_C(7);
}

static inline uint64_t record_span(uint64_t size)
{
    return sizeof(struct record) + padded_to_word(size);
}
