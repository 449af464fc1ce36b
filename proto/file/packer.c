#include "proto/file/packer.h"

#include <errno.h>

#include "proto/call.h"
#include "proto/file/chunk.h"
#include "proto/file/varint.h"
#include "proto/message.h"

enum { MAX_COLUMNS = COLUMN_FIRST_ARG + MAX_ARGS };

struct table {
    struct column_writer columns[MAX_COLUMNS];
    ProtobufCBinaryData fields[MAX_COLUMNS];
    Pb__Table message; /* has no columns while the batch has no call to the function */
};

struct packer {
    struct index *index;
    uint64_t offset;
    chunk_sink sink;
    void *user;
    struct chunk_coder coder;
    byte_array message;
    byte_array stored;

    /* The batch in the making. */
    ARRAY(struct table *) tables; /* by function */
    ARRAY(Pb__Table *) used_tables;
    byte_array facts;
    byte_array steps;
    byte_array payloads;
    byte_array data;
    struct column_writer numbers;
    struct column_writer blocks;
    uint64_t first_call;
    uint32_t thread;
};

struct packer *packer_create(struct index *index, uint64_t offset, chunk_sink sink, void *user)
{
    struct packer *packer = memory_zeroed(sizeof *packer);
    *packer = (struct packer){.index = index, .offset = offset, .sink = sink, .user = user};
    return packer;
}

void packer_destroy(struct packer *packer)
{
    if (!packer)
        return;
    ARRAY_FOREACH (table, &packer->tables) {
        for (size_t i = 0; *table && i < MAX_COLUMNS; i++)
            ARRAY_FREE(&(*table)->columns[i].bytes);
        free(*table);
    }
    ARRAY_FREE(&packer->tables);
    ARRAY_FREE(&packer->used_tables);
    byte_array *arrays[] = {&packer->message,       &packer->stored,      &packer->facts,
                            &packer->steps,         &packer->payloads,    &packer->data,
                            &packer->numbers.bytes, &packer->blocks.bytes};
    for (size_t i = 0; i < LENGTH_OF(arrays); i++)
        free(arrays[i]->items);
    chunk_coder_free(&packer->coder);
    free(packer);
}

uint64_t packer_offset(const struct packer *packer)
{
    return packer->offset;
}

static int put_chunk(struct packer *packer, const struct chunk_header *header, const void *stored)
{
    int error = packer->sink(packer->user, packer->offset, header, stored);
    if (error)
        return error;
    if (header->type == CHUNK_BLOCK)
        ARRAY_PUSH(&packer->index->block_offsets, packer->offset);
    packer->offset += sizeof *header + header->stored_size;
    return 0;
}

static int encode_chunk(struct packer *packer, struct chunk_header *header, const void *data)
{
    void *output = ARRAY_RESERVE(&packer->stored, header->size);
    return put_chunk(packer, header, chunk_encode(&packer->coder, header, data, output));
}

static int put_message(struct packer *packer, enum chunk_type type)
{
    if (packer->message.count > MAX_CHUNK_SIZE)
        return EFBIG;
    struct chunk_header header = {.type = type, .size = (uint32_t)packer->message.count};
    return encode_chunk(packer, &header, packer->message.items);
}

static inline void put_step(struct packer *packer, const struct record *record, enum step_kind kind,
                            uint64_t operand)
{
    uint32_t thread = record->tag >> RECORD_KIND_BITS;
    if (thread != packer->thread) {
        packer->thread = thread;
        varint_put(&packer->steps, (uint64_t)thread << STEP_BITS | STEP_THREAD);
    }
    varint_put(&packer->steps, operand << STEP_BITS | kind);
}

__attribute__((cold)) static struct table *start_table(struct packer *packer, uint16_t function)
{
    while (packer->tables.count <= function)
        ARRAY_PUSH(&packer->tables, NULL);
    if (!packer->tables.items[function])
        packer->tables.items[function] = memory_zeroed(sizeof(struct table));
    struct table *table = packer->tables.items[function];
    pb__table__init(&table->message);
    table->message.function = function;
    table->message.columns = table->fields;
    table->message.n_columns = COLUMN_FIRST_ARG;
    ARRAY_PUSH(&packer->used_tables, &table->message);
    return table;
}

static inline struct table *table_of(struct packer *packer, uint16_t function)
{
    struct table *table = function < packer->tables.count ? packer->tables.items[function] : NULL;
    return table && table->message.n_columns ? table : start_table(packer, function);
}

/* Of an entry and the return that follows it, which holds only zeros. */
static bool is_usual(const struct packer *packer, const struct record *entry, size_t left)
{
    const struct record *next = (const void *)((const char *)entry + record_span(entry->size));
    return left >= sizeof *next && next->size == 0 && next->subject == entry->subject &&
           next->tag == entry->tag - RECORD_ENTER + RECORD_RETURN &&
           entry->words[0] >> SITE_BITS == packer->numbers.last + 1;
}

static inline void pack_entry(struct packer *packer, const struct record *record,
                              enum step_kind kind)
{
    size_t column_count = COLUMN_FIRST_ARG + record->size / sizeof(uint64_t) - 1;
    uint64_t number = record->words[0] >> SITE_BITS;
    struct table *table = table_of(packer, record->subject);
    put_step(packer, record, kind, record->subject);
    if (kind == STEP_USUAL)
        packer->numbers.last = number;
    else
        column_put(&packer->numbers, number);
    column_put(&table->columns[COLUMN_SITE], record->words[0] & ((1 << SITE_BITS) - 1));
    for (size_t i = COLUMN_FIRST_ARG; i < column_count; i++)
        column_put(&table->columns[i], record->words[1 + i - COLUMN_FIRST_ARG]);
    if (table->message.n_columns < column_count)
        table->message.n_columns = column_count;
    if (kind == STEP_ENTER || kind == STEP_USUAL) {
        table->message.calls++;
        if (!packer->first_call)
            packer->first_call = number;
    }
}

static int pack_return(struct packer *packer, const struct record *record)
{
    bool has_words = record->size >= 2 * sizeof(uint64_t);
    struct table *table = table_of(packer, record->subject);
    put_step(packer, record, STEP_RETURN, record->subject);
    column_put(&table->columns[COLUMN_RESULT], has_words ? record->words[0] : 0);
    column_put(&table->columns[COLUMN_ERROR], has_words ? record->words[1] : 0);
    return 0;
}

static inline void put_payload(struct packer *packer, const struct record *record,
                               const uint64_t head[PAYLOAD_WORDS], const uint64_t *data,
                               size_t size)
{
    put_step(packer, record, STEP_PAYLOAD, 0);
    ARRAY_RESERVE(&packer->payloads, (size_t)(2 + PAYLOAD_WORDS) * MAX_VARINT_SIZE);
    unsigned char *end = packer->payloads.items + packer->payloads.count;
    end = varint_write(varint_write(end, record->subject >> 8), record->subject & 0xff);
    for (size_t i = 0; i < PAYLOAD_WORDS; i++)
        end = varint_write(end, head[i]);
    packer->payloads.count = (size_t)(end - packer->payloads.items);
    if (padded_to_word(size) == sizeof *data) /* the usual size, spared a call to memcpy */
        ARRAY_APPEND(&packer->data, data, sizeof *data);
    else
        ARRAY_APPEND(&packer->data, data, padded_to_word(size));
}

static int pack_payload(struct packer *packer, const struct record *record)
{
    size_t head_size = PAYLOAD_WORDS * sizeof(uint64_t);
    if (record->size < head_size)
        return EBADMSG;
    put_payload(packer, record, record->words, record->words + PAYLOAD_WORDS,
                record->size - head_size);
    return 0;
}

static int pack_reference(struct packer *packer, const struct record *record)
{
    if (record->size != sizeof(uint64_t))
        return EBADMSG;
    put_step(packer, record, STEP_REFERENCE, 0);
    column_put(&packer->blocks, record->words[0]);
    return 0;
}

static int pack_block(struct packer *packer, const struct record *record)
{
    struct chunk_header header = {
        .type = CHUNK_BLOCK, .size = record->size, .base = record->subject};
    return record->size <= BLOCK_SIZE ? encode_chunk(packer, &header, record->words) : EBADMSG;
}

static int pass_packed_block(struct packer *packer, const struct record *record)
{
    const struct chunk_header *header = (const void *)record->words;
    if (record->size < sizeof *header || header->stored_size != record->size - sizeof *header)
        return EBADMSG;
    return put_chunk(packer, header, header + 1);
}

/* `left` is how many bytes follow the record. It is reduced if the next record is packed too. */
static int pack_record(struct packer *packer, const struct record *record, size_t *left)
{
    enum record_kind kind = record->tag & ((1 << RECORD_KIND_BITS) - 1);
    switch (kind) {
    case RECORD_ENTER:
    case RECORD_INSERTED:
    case RECORD_OBSERVED:
        if (record->size / sizeof(uint64_t) - 1 > MAX_ARGS)
            return EBADMSG;
        if (kind == RECORD_ENTER && is_usual(packer, record, *left)) {
            *left -= sizeof *record;
            pack_entry(packer, record, STEP_USUAL);
        } else {
            pack_entry(packer, record, (enum step_kind)kind);
        }
        return 0;
    case RECORD_RETURN:
        return pack_return(packer, record);
    case RECORD_PAYLOAD:
        return pack_payload(packer, record);
    case RECORD_BARE_PAYLOAD:
        put_payload(packer, record, (uint64_t[]){0, 0, record->size}, record->words, record->size);
        return 0;
    case RECORD_REFERENCE:
        return pack_reference(packer, record);
    case RECORD_FACTS:
        ARRAY_APPEND(&packer->facts, record->words, record->size);
        return 0;
    case RECORD_BLOCK:
        return pack_block(packer, record);
    case RECORD_PACKED_BLOCK:
        return pass_packed_block(packer, record);
    }
    return EBADMSG;
}

/* Points a message's field at the array's bytes, and empties the array for the next batch. */
static ProtobufCBinaryData take_bytes(byte_array *bytes)
{
    ProtobufCBinaryData field = message_field(bytes);
    bytes->count = 0;
    return field;
}

static ProtobufCBinaryData take_column(struct column_writer *column)
{
    column->last = 0;
    return take_bytes(&column->bytes);
}

static int put_batch(struct packer *packer)
{
    if (packer->steps.count == 0 && packer->facts.count == 0)
        return 0;
    ARRAY_FOREACH (message, &packer->used_tables) {
        struct table *table = packer->tables.items[(*message)->function];
        for (size_t i = 0; i < table->message.n_columns; i++)
            table->fields[i] = take_column(&table->columns[i]);
    }
    Pb__Batch batch = PB__BATCH__INIT;
    batch.facts = take_bytes(&packer->facts);
    batch.steps = take_bytes(&packer->steps);
    batch.numbers = take_column(&packer->numbers);
    batch.n_tables = packer->used_tables.count;
    batch.tables = packer->used_tables.items;
    batch.payloads = take_bytes(&packer->payloads);
    batch.data = take_bytes(&packer->data);
    batch.blocks = take_column(&packer->blocks);
    batch.first_call = packer->first_call;

    uint64_t offset = packer->offset;
    packer->message.count = 0;
    message_append(&packer->message, &batch.base);
    int error = put_message(packer, CHUNK_BATCH);
    if (!error)
        index_add_batch(packer->index, offset, &batch);

    ARRAY_FOREACH (message, &packer->used_tables)
        (*message)->n_columns = 0;
    packer->used_tables.count = 0;
    packer->first_call = 0;
    return error;
}

int packer_pack(struct packer *packer, const void *records, size_t size)
{
    int error = 0;
    packer->thread = MAX_THREADS;
    for (size_t left = size; left > 0 && !error;) {
        const struct record *record = (const void *)((const char *)records + (size - left));
        if (left < sizeof *record || left < record_span(record->size)) {
            error = EBADMSG;
            break;
        }
        left -= record_span(record->size);
        error = pack_record(packer, record, &left);
    }
    if (error && error != EBADMSG)
        return error;
    int batch_error = put_batch(packer);
    return batch_error ? batch_error : error;
}

int packer_finish(struct packer *packer)
{
    packer->message.count = 0;
    index_pack(packer->index, &packer->message);
    return put_message(packer, CHUNK_INDEX);
}
