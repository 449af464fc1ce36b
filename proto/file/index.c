#include "proto/file/index.h"

#include "proto/file/format.h"
#include "proto/message.h"

bool index_add_batch(struct index *index, uint64_t offset, const Pb__Batch *batch)
{
    for (size_t i = 0; i < batch->n_tables; i++) {
        if (batch->tables[i]->function >= MAX_TRACE_FUNCTIONS)
            return false;
    }
    for (size_t i = 0; i < batch->n_tables; i++) {
        const Pb__Table *table = batch->tables[i];
        while (index->function_calls.count <= table->function)
            ARRAY_PUSH(&index->function_calls, 0);
        index->function_calls.items[table->function] += table->calls;
    }
    if (batch->facts.len)
        ARRAY_APPEND(&index->facts, batch->facts.data, batch->facts.len);
    ARRAY_PUSH(&index->batch_offsets, offset);
    ARRAY_PUSH(&index->batch_first_calls, batch->first_call);
    return true;
}

void index_pack(const struct index *index, byte_array *message)
{
    Pb__Index packed = PB__INDEX__INIT;
    packed.facts = message_field(&index->facts);
    packed.n_batch_offsets = packed.n_batch_first_calls = index->batch_offsets.count;
    packed.batch_offsets = index->batch_offsets.items;
    packed.batch_first_calls = index->batch_first_calls.items;
    packed.n_block_offsets = index->block_offsets.count;
    packed.block_offsets = index->block_offsets.items;
    packed.n_function_calls = index->function_calls.count;
    packed.function_calls = index->function_calls.items;
    message_append(message, &packed.base);
}

static void copy_words(word_array *array, const uint64_t *words, size_t count)
{
    if (count)
        ARRAY_APPEND(array, words, count);
}

bool index_unpack(struct index *index, const byte_array *message)
{
    Pb__Index *packed =
        message_unpack(&pb__index__descriptor, message->items, message->count, NULL);
    bool sound = packed && packed->n_batch_offsets == packed->n_batch_first_calls;
    /* Otherwise a small file could have one batch read for ever. */
    for (size_t i = 1; sound && i < packed->n_batch_offsets; i++)
        sound = packed->batch_offsets[i] > packed->batch_offsets[i - 1];
    if (sound) {
        if (packed->facts.len)
            ARRAY_APPEND(&index->facts, packed->facts.data, packed->facts.len);
        copy_words(&index->batch_offsets, packed->batch_offsets, packed->n_batch_offsets);
        copy_words(&index->batch_first_calls, packed->batch_first_calls, packed->n_batch_offsets);
        copy_words(&index->block_offsets, packed->block_offsets, packed->n_block_offsets);
        copy_words(&index->function_calls, packed->function_calls, packed->n_function_calls);
    }
    pb__index__free_unpacked(packed, NULL);
    return sound;
}

void index_free(struct index *index)
{
    ARRAY_FREE(&index->facts);
    ARRAY_FREE(&index->batch_offsets);
    ARRAY_FREE(&index->batch_first_calls);
    ARRAY_FREE(&index->block_offsets);
    ARRAY_FREE(&index->function_calls);
}
