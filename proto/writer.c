#include "proto/writer.h"

#include <errno.h>

#include "base/arch/cpu.h"
#include "base/map.h"
#include "proto/file/chunk.h"
#include "proto/file/repeats.h"
#include "proto/file/ring.h"
#include "proto/write_out.h"

struct writer {
    struct ring ring;
    uint16_t function_ids[FUNCTION_COUNT + 1]; /* in this trace, from 1; 0 until it is described */
    struct map foreign_ids;                    /* the same for functions that the tables lack */
    uint16_t function_count;
    uint64_t block_count;
    struct repeats *repeats; /* NULL until the first block */
    /* Of the last block. A similar block is quicker to pack than to hand to the worker. */
    bool had_base;
    bool was_incompressible;
    struct chunk_coder coder;
    byte_array block;
    struct write_out *write_out; /* NULL until it is asked for */
};

static struct writer *create(const char *path, uint64_t run, bool is_successor)
{
    struct writer *writer = aligned_alloc(_Alignof(struct writer), sizeof *writer);
    if (!writer)
        return NULL;
    memset(writer, 0, sizeof *writer);
    int error = ring_open(&writer->ring, path, run, is_successor);
    if (error) {
        free(writer);
        errno = error;
        return NULL;
    }
    return writer;
}

struct writer *writer_create(const char *path, uint64_t run)
{
    return create(path, run, false);
}

struct writer *writer_create_successor(const struct writer *old)
{
    errno = ENOENT;
    return old->ring.file.path ? create(old->ring.file.path, old->ring.header->run, true) : NULL;
}

int writer_succeed(struct writer *writer, const struct writer *old)
{
    return ring_succeed(&writer->ring, &old->ring);
}

int writer_discard(struct writer *writer)
{
    file_unlink(&writer->ring.file);
    return writer_close(writer, true);
}

void writer_limit_spare_room(struct writer *writer, uint64_t size)
{
    ring_limit_spare_room(&writer->ring, size);
}

uint64_t writer_size(const struct writer *writer)
{
    return atomic_load_explicit(&writer->ring.chunks_end, memory_order_relaxed);
}

void writer_limit(struct writer *writer, uint64_t max_size)
{
    ring_limit(&writer->ring, max_size);
}

int writer_descriptor(struct writer *writer)
{
    return ring_progress(&writer->ring).descriptor;
}

void writer_write_out(struct writer *writer, bool is_on)
{
    if (!writer->write_out)
        writer->write_out = write_out_create(&writer->ring);
    write_out_want(writer->write_out, is_on);
}

static void commit(struct writer *writer, struct record *record, enum record_kind kind,
                   uint32_t thread, uint16_t subject, size_t size)
{
    *record =
        (struct record){(uint32_t)size, subject, (uint16_t)(thread << RECORD_KIND_BITS | kind)};
    ring_commit(&writer->ring, size);
}

void writer_allow_skips(struct writer *writer)
{
    writer->ring.header->version = SECOND_FORMAT_VERSION;
}

void writer_add_facts(struct writer *writer, const Pb__Facts *facts)
{
    if (facts->excerpt)
        writer_allow_skips(writer);
    struct record *record = ring_reserve(&writer->ring, pb__facts__get_packed_size(facts));
    if (record)
        commit(writer, record, RECORD_FACTS, 0, 0, pb__facts__pack(facts, (void *)record->words));
}

__attribute__((cold)) static uint16_t describe_function(struct writer *writer,
                                                        const struct function *function)
{
    if ((function->flags & (FUNCTION_NEEDS_VERSION_2 | FUNCTION_UNSUPPORTED)) ==
        FUNCTION_NEEDS_VERSION_2)
        writer->ring.header->version = SECOND_FORMAT_VERSION;
    uint8_t types[MAX_ARGS + 1];
    for (size_t i = 0; i <= function->param_count; i++)
        types[i] = param_word_type(&function->params[i]);
    Pb__Function description = PB__FUNCTION__INIT;
    description.id = ++writer->function_count;
    description.name = (char *)function->name;
    description.types = (ProtobufCBinaryData){function->param_count + 1u, types};
    Pb__Facts facts = PB__FACTS__INIT;
    facts.n_functions = 1;
    facts.functions = (Pb__Function *[]){&description};
    writer_add_facts(writer, &facts);
    return writer->function_count;
}

__attribute__((cold)) static uint16_t foreign_function_id(struct writer *writer,
                                                          const struct function *function)
{
    uint64_t key = word_from_pointer(function);
    if (!map_get(&writer->foreign_ids, key))
        map_put(&writer->foreign_ids, key, word_to_pointer(describe_function(writer, function)));
    return (uint16_t)word_from_pointer(map_get(&writer->foreign_ids, key));
}

INLINE uint16_t function_id(struct writer *writer, const struct function *function)
{
    if (function->id == FUNCTION_COUNT)
        return foreign_function_id(writer, function);
    if (!writer->function_ids[function->id])
        writer->function_ids[function->id] = describe_function(writer, function);
    return writer->function_ids[function->id];
}

/* Packs the block, whose copy is in the record's place for stored bytes or in the writer's buffer.
 */
static void pack_block(struct writer *writer, struct record *record, struct chunk_header header,
                       const void *copy)
{
    void *in_ring = (struct chunk_header *)record->words + 1;
    void *output = copy == in_ring ? ARRAY_RESERVE(&writer->block, header.size) : in_ring;
    const void *stored = chunk_encode(&writer->coder, &header, copy, output);
    if (stored != in_ring)
        memcpy(in_ring, stored, header.stored_size);
    memcpy(record->words, &header, sizeof header);
    commit(writer, record, RECORD_PACKED_BLOCK, 0, 0, sizeof header + header.stored_size);
    writer->was_incompressible = header.planes == 0;
}

/* Returns the block's number, or 0 after a failure. */
static uint64_t write_block(struct writer *writer, const void *data, size_t size)
{
    if (!writer->repeats)
        writer->repeats = repeats_create();
    uint64_t number = repeats_guess(writer->repeats, data, size);
    struct record *record =
        number ? NULL : ring_reserve(&writer->ring, sizeof(struct chunk_header) + size);
    if (!record)
        return number;
    bool packs = writer->had_base || writer->was_incompressible || ring_is_busy(&writer->ring);
    void *copy = record->words;
    if (packs)
        copy = writer->was_incompressible ? (void *)((struct chunk_header *)copy + 1)
                                          : ARRAY_RESERVE(&writer->block, size);
    /* A racing thread or device may change the original, so all the rest is done to our copy. */
    struct hash hash = chunk_hash(memcpy(copy, data, size), size);
    number = repeats_find_or_add(writer->repeats, hash, writer->block_count + 1);
    if (number <= writer->block_count)
        return number;
    uint16_t base =
        repeats_subtract_base(writer->repeats, copy, size, number, word_from_pointer(data));
    writer->had_base = base;
    struct chunk_header header = {
        .checksum = base ? 0 : hash.low, .size = (uint32_t)size, .type = CHUNK_BLOCK, .base = base};
    if (packs)
        pack_block(writer, record, header, copy);
    else
        commit(writer, record, RECORD_BLOCK, 0, base, size);
    return ++writer->block_count;
}

__attribute__((noinline)) static void write_blocks(struct writer *writer, uint32_t thread,
                                                   const struct payload *payload)
{
    for (uint64_t done = 0; done < payload->size; done += BLOCK_SIZE) {
        size_t size = payload->size - done < BLOCK_SIZE ? payload->size - done : BLOCK_SIZE;
        uint64_t number = write_block(writer, (const char *)payload->data + done, size);
        struct record *record = number ? ring_reserve(&writer->ring, sizeof number) : NULL;
        if (!record)
            return;
        record->words[0] = number;
        commit(writer, record, RECORD_REFERENCE, thread, 0, sizeof number);
    }
}

/* Most payloads are one number, which is quicker to copy than memcpy is to call. */
static void copy_bytes(void *to, const void *from, size_t size)
{
    if (size == sizeof(uint32_t))
        memcpy(to, from, sizeof(uint32_t));
    else if (size == sizeof(uint64_t))
        memcpy(to, from, sizeof(uint64_t));
    else if (size)
        memcpy(to, from, size);
}

INLINE void write_payload(struct writer *writer, uint32_t thread, const struct payload *payload)
{
    bool is_inline = payload->size <= MAX_INLINE_PAYLOAD;
    if (!is_inline)
        write_blocks(writer, thread, payload);
    bool is_bare = is_inline && payload->size && !payload->origin && !payload->offset;
    size_t head_words = is_bare ? 0 : PAYLOAD_WORDS;
    size_t inline_size = is_inline ? payload->size : 0;
    size_t size = head_words * sizeof(uint64_t) + inline_size;
    struct record *record = ring_reserve(&writer->ring, size);
    if (!record)
        return;
    record->words[(size - 1) / sizeof(uint64_t)] = 0; /* the padding */
    if (!is_bare) {
        record->words[0] = payload->origin;
        record->words[1] = payload->offset;
        record->words[2] = payload->size;
    }
    copy_bytes(record->words + head_words, payload->data, inline_size);
    commit(writer, record, is_bare ? RECORD_BARE_PAYLOAD : RECORD_PAYLOAD, thread,
           (uint16_t)(payload->role << 8 | payload->arg), size);
}

INLINE size_t entry_size(const struct call *call)
{
    return (1 + (size_t)call->function->param_count) * sizeof(uint64_t);
}

INLINE size_t return_size(const struct call *call)
{
    return call->result || call->error ? 2 * sizeof(uint64_t) : 0;
}

INLINE void put_entry(struct writer *writer, const struct call *call, uint16_t id)
{
    struct record *record = ring_next(&writer->ring);
    size_t size = entry_size(call);
    enum record_kind kind = LIKELY(call_is_numbered(call)) ? RECORD_ENTER
                            : call->inserted               ? RECORD_INSERTED
                                                           : RECORD_OBSERVED;
    record->words[0] = call->number << SITE_BITS | (call->site >> SITE_BITS ? 0 : call->site);
    words_copy(record->words + 1, call->args, call->function->param_count);
    commit(writer, record, kind, call->thread, id, size);
}

INLINE void put_return(struct writer *writer, const struct call *call, uint16_t id)
{
    struct record *record = ring_next(&writer->ring);
    size_t size = return_size(call);
    if (size) {
        record->words[0] = call->result;
        record->words[1] = (uint64_t)call->error;
    }
    commit(writer, record, RECORD_RETURN, call->thread, id, size);
}

/* These two describe the function, write payloads and make room. Most calls need none of that, and
 * then cost no further call and no saved register. */

__attribute__((noinline)) static void enter_fully(struct writer *writer, const struct call *call)
{
    uint16_t id = function_id(writer, call->function);
    for (size_t i = 0; i < call->payload_count; i++)
        write_payload(writer, call->thread, &call->payloads[i]);
    if (ring_reserve(&writer->ring, entry_size(call)))
        put_entry(writer, call, id);
}

__attribute__((noinline)) static bool return_fully(struct writer *writer, const struct call *call)
{
    uint16_t id = function_id(writer, call->function);
    for (size_t i = call->entry_payload_count; i < call->payload_count; i++)
        write_payload(writer, call->thread, &call->payloads[i]);
    if (!ring_reserve(&writer->ring, return_size(call)))
        return false;
    put_return(writer, call, id);
    return true;
}

void writer_enter(struct writer *writer, const struct call *call)
{
    uint16_t id = writer->function_ids[call->function->id];
    if (LIKELY(id && call->payload_count == 0 && ring_has_room(&writer->ring, entry_size(call))))
        put_entry(writer, call, id);
    else
        enter_fully(writer, call);
}

bool writer_return(struct writer *writer, const struct call *call)
{
    uint16_t id = writer->function_ids[call->function->id];
    if (UNLIKELY(!id || call->payload_count > call->entry_payload_count ||
                 !ring_has_room(&writer->ring, return_size(call))))
        return return_fully(writer, call);
    put_return(writer, call, id);
    return true;
}

void writer_mark_end(struct writer *writer)
{
    writer->ring.header->ended_at = writer->ring.header->ring_head + 1;
}

void writer_mark_stopped(struct writer *writer)
{
    writer->ring.header->stopped = true;
}

int writer_close(struct writer *writer, bool incomplete)
{
    writer->ring.header->stopped = incomplete;
    writer_mark_end(writer);
    return writer_close_as_killed(writer);
}

int writer_close_as_killed(struct writer *writer)
{
    bool has_refused = writer->ring.limit == 0;
    writer->ring.header->stopped |= has_refused;
    write_out_destroy(writer->write_out);
    int error = ring_close(&writer->ring);
    map_free(&writer->foreign_ids, NULL);
    repeats_destroy(writer->repeats);
    chunk_coder_free(&writer->coder);
    ARRAY_FREE(&writer->block);
    free(writer);
    return error;
}

void writer_disown(struct writer *writer)
{
    ring_disown(&writer->ring);
}
