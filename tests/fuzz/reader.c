/* The reader's inputs are whole files. A change goes inside a chunk, which is then sealed again. */
#include "proto/reader.h"

#include "base/hash.h"
#include "cli/command.h"
#include "proto/file/chunk.h"
#include "proto/message.h"
#include "tests/fuzz/fuzz.h"
#include "tests/fuzz/mutate.h"

static void read_calls(struct trace *trace)
{
    for (struct call *call; (call = trace_next(trace));) {
        if (call->thread >= MAX_THREADS || call->entry_payload_count > call->payload_count ||
            call->function->param_count > MAX_ARGS)
            fuzz_fail("a call breaks the promises of its header");
        PAYLOAD_FOREACH (payload, call) {
            const void *data =
                payload->role < PAYLOAD_UPLOAD ? payload->data : trace_load(trace, call, payload);
            if (!data && (payload->role < PAYLOAD_UPLOAD || !trace_damage(trace)))
                fuzz_fail("a payload is missing, and nothing says so");
            if (data)
                hash_bytes(data, payload->size, 0);
        }
    }
}

void fuzz_reader(const uint8_t *data, size_t size)
{
    fuzz_write_file(TRACE, data, size);
    char *error;
    struct trace *trace = trace_open(TRACE, &error);
    if (!trace == !error)
        fuzz_fail("a trace must open, or else say why");
    if (trace) {
        read_calls(trace);
        trace_seek(trace, trace_summary(trace)->calls - size % 4);
        read_calls(trace);
        /* Only here do the commands meet an index that disagrees with the calls. */
        if (size % 16 == 0)
            fuzz_command(command_view, "view -o page " TRACE);
        else if (size % 16 == 1)
            fuzz_command(command_info, "info --full " TRACE);
        trace_seal(trace, TRACE, NULL);
    }
    trace_close(trace);
    free(error);
}

struct chunk {
    enum chunk_type type;
    ProtobufCBinaryData contents;
    uint64_t offset;
    uint32_t base;
};

struct dissection {
    struct arena arena;
    struct chunk_coder coder;
    struct file_header header;
    ARRAY(struct chunk) chunks;
    uint64_t chunks_end;
    ProtobufCBinaryData rest; /* the ring, or whatever follows damage */
};

static void dissect(struct dissection *file, const byte_array *input)
{
    memcpy(&file->header, input->items, sizeof file->header);
    size_t offset = sizeof file->header;
    for (struct chunk_header header; input->count - offset >= sizeof header;) {
        memcpy(&header, input->items + offset, sizeof header);
        const uint8_t *stored = input->items + offset + sizeof header;
        if (!chunk_header_is_sound(&header) ||
            header.stored_size > input->count - offset - sizeof header)
            break;
        uint8_t *contents = arena_alloc(&file->arena, header.size + 1);
        if (!header.planes)
            stored = memcpy(contents, stored, header.size);
        if (!chunk_decode(&file->coder, &header, stored, contents))
            break;
        ARRAY_PUSH(&file->chunks,
                   (struct chunk){header.type, {header.size, contents}, offset, header.base});
        offset += sizeof header + header.stored_size;
    }
    file->chunks_end = offset;
    file->rest.len = input->count - offset;
    file->rest.data = arena_copy(&file->arena, input->items + offset, file->rest.len);
}

static void mutate_chunk(struct arena *arena, struct chunk *chunk)
{
    if (chunk->type == CHUNK_BLOCK && one_in(2)) {
        chunk->base = (uint32_t)mutated_word(chunk->base);
        return;
    }
    if (chunk->type == CHUNK_BLOCK || one_in(8)) {
        mutate_bytes(arena, &chunk->contents);
        return;
    }
    bool is_batch = chunk->type == CHUNK_BATCH;
    const ProtobufCMessageDescriptor *type =
        is_batch ? &pb__batch__descriptor : &pb__index__descriptor;
    void *message = message_or_empty(arena, type, chunk->contents.data, chunk->contents.len);
    if (one_in(4))
        mutate_packed(arena, &pb__facts__descriptor,
                      is_batch ? &((Pb__Batch *)message)->facts : &((Pb__Index *)message)->facts);
    else
        mutate_message(arena, message);
    chunk->contents.data = arena_alloc(arena, protobuf_c_message_get_packed_size(message));
    chunk->contents.len = protobuf_c_message_pack(message, chunk->contents.data);
}

static void mutate_part(struct dissection *file)
{
    size_t used = file->rest.len;
    while (used && !file->rest.data[used - 1])
        used--;
    if (used && one_in(2)) {
        size_t start =
            used - 1 - random_below(used < file->header.ring_head ? used : file->header.ring_head);
        ProtobufCBinaryData piece = {used - start / 8 * 8 < 16 ? 1 : 16,
                                     file->rest.data + start / 8 * 8};
        uint8_t *place = piece.data;
        size_t room = piece.len;
        mutate_bytes(&file->arena, &piece);
        memcpy(place, piece.data, piece.len < room ? piece.len : room);
    } else if (file->chunks.count && !one_in(8)) {
        mutate_chunk(&file->arena, &file->chunks.items[random_below(file->chunks.count)]);
    } else {
        uint64_t words[sizeof file->header / sizeof(uint64_t)];
        memcpy(words, &file->header, sizeof words);
        uint64_t *word = &words[1 + random_below(LENGTH_OF(words) - 1)];
        *word = mutated_word(*word);
        memcpy(&file->header, words, sizeof words);
    }
}

static void follow_offset(uint64_t *offsets, size_t count, uint64_t old, uint64_t new)
{
    for (size_t i = 0; i < count; i++)
        offsets[i] = offsets[i] == old ? new : offsets[i];
}

/* Now and then the change comes between the compression and the checksum. */
static void append_chunk(struct dissection *file, const struct chunk *chunk, byte_array *output)
{
    struct chunk_header head = {
        .size = chunk->contents.len, .type = chunk->type, .base = chunk->base};
    const void *encoded = chunk_encode(&file->coder, &head, chunk->contents.data,
                                       arena_alloc(&file->arena, head.size));
    uint8_t *stored = arena_copy(&file->arena, encoded, head.stored_size);
    if (head.planes && one_in(16)) {
        LLVMFuzzerMutate(stored, head.stored_size, head.stored_size);
        head.planes = one_in(2) ? head.planes : 1 << random_below(4);
        head.drops_runs ^= one_in(4);
        uint64_t fields[2];
        memcpy(fields, &head.stored_size, sizeof fields);
        head.checksum = hash_bytes(stored, head.stored_size, fields[0]).low ^ fields[1];
    }
    ARRAY_APPEND(output, &head, sizeof head);
    ARRAY_APPEND(output, stored, head.stored_size);
}

/* Keeps the header and the index pointing at the same chunks, wherever those end up. */
static void assemble(struct dissection *file, byte_array *output)
{
    struct file_header *header = &file->header;
    struct checkpoint *checkpoint = &header->checkpoints[header->current & 1];
    struct chunk *last = file->chunks.count ? &file->chunks.items[file->chunks.count - 1] : NULL;
    Pb__Index *index = last && last->type == CHUNK_INDEX
                           ? pb__index__unpack(NULL, last->contents.len, last->contents.data)
                           : NULL;
    output->count = sizeof *header;
    ARRAY_FOREACH (chunk, &file->chunks) {
        if (index) {
            follow_offset(index->batch_offsets, index->n_batch_offsets, chunk->offset,
                          output->count);
            follow_offset(index->block_offsets, index->n_block_offsets, chunk->offset,
                          output->count);
        }
        if (index && chunk == last) {
            last->contents.data = arena_alloc(&file->arena, pb__index__get_packed_size(index));
            last->contents.len = pb__index__pack(index, last->contents.data);
        }
        if (chunk == last && header->index_offset == chunk->offset)
            header->index_offset = checkpoint->chunks_end = output->count;
        append_chunk(file, chunk, output);
    }
    if (checkpoint->ring_size) {
        follow_offset(&checkpoint->chunks_end, 1, file->chunks_end, output->count);
        checkpoint->ring_offset += output->count - file->chunks_end;
    }
    ARRAY_APPEND(output, file->rest.data, file->rest.len);
    memcpy(output->items, header, sizeof *header);
    pb__index__free_unpacked(index, NULL);
}

void mutate_trace_file(byte_array *input)
{
    if (input->count < sizeof(struct file_header) || one_in(16)) {
        ARRAY_RESERVE(input, 1);
        input->count = LLVMFuzzerMutate(input->items, input->count, input->count + 1);
        return;
    }
    struct dissection file = {0};
    dissect(&file, input);
    if (file.chunks.count && one_in(16))
        file.chunks.items[random_below(file.chunks.count)].type = CHUNK_BATCH + random_below(3);
    mutate_part(&file);
    assemble(&file, input);
    ARRAY_FREE(&file.chunks);
    chunk_coder_free(&file.coder);
    arena_clear(&file.arena);
}
