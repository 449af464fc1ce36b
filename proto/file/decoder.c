#include "proto/file/decoder.h"

#include <unistd.h>

#include "proto/file/varint.h"

enum {
    MAX_COLUMNS = COLUMN_FIRST_ARG + MAX_ARGS,
    KEPT_BUFFERS = 4,
    /* For all open calls together, as MAX_EAGER_PAYLOAD is too. */
    MAX_OPEN_PAYLOADS = 1 << 24,
    MAX_OPEN_BLOCKS = 1 << 22,
};

/* The bits of a word that its type has. A driver sees no others, so no size may depend on them.
 */
struct width {
    uint64_t mask;
    uint64_t sign;
};

/* What open calls hold. Repeats compress so well that a small file can promise any amount. */
struct holding {
    uint64_t payloads;
    uint64_t blocks;
    uint64_t eager_bytes;
    uint64_t loaded_bytes;
};

struct table {
    size_t batch; /* the decoder's count of batches when these columns were set */
    struct cursor columns[MAX_COLUMNS];
    struct width widths[MAX_ARGS];
};

struct buffer {
    void *data;
    size_t size;
};

/* The call that a thread is making, and the memory behind its payloads. */
struct slot {
    struct call call;
    bool open;      /* has entered and not returned */
    bool announced; /* its entry has been given */
    ARRAY(struct payload) payloads;
    size_t detached; /* so many payloads no longer point into the batch */
    word_array blocks;
    size_t claimed_blocks;
    ARRAY(struct buffer) buffers; /* kept from call to call, since fresh memory is slow */
    size_t used_buffers;
    uint64_t eager_bytes, loaded_bytes; /* in the buffers */
    struct arena arena;
};

struct decoder {
    struct trace_input *input;
    const struct function *const *functions;
    size_t function_count;
    struct table *tables;

    size_t next_batch;
    size_t batches_loaded;
    Pb__Batch *batch;
    struct cursor steps;
    struct cursor numbers;
    struct cursor payloads;
    struct cursor blocks;
    size_t data_used;
    struct holding held;
    uint64_t machine_memory;
    bool malformed;
    bool ended;
    bool from_middle;   /* so returns may lack their entries */
    bool discard_entry; /* the first entry after a seek may lack payloads */

    struct slot *slot;     /* the current thread's */
    struct slot *returned; /* to be cleared at the next step */
    struct slot *slots[MAX_THREADS];
};

static inline void slot_clear(struct decoder *decoder, struct slot *slot)
{
    slot->open = slot->announced = false;
    if (!slot->payloads.count && !slot->blocks.count && !slot->arena.blocks)
        return;
    decoder->held.payloads -= slot->payloads.count;
    decoder->held.blocks -= slot->blocks.count;
    decoder->held.eager_bytes -= slot->eager_bytes;
    decoder->held.loaded_bytes -= slot->loaded_bytes;
    slot->eager_bytes = slot->loaded_bytes = 0;
    slot->payloads.count = slot->detached = 0;
    slot->blocks.count = slot->claimed_blocks = 0;
    slot->used_buffers = 0;
    while (slot->buffers.count > KEPT_BUFFERS)
        free(slot->buffers.items[--slot->buffers.count].data);
    arena_clear(&slot->arena);
}

/* Copies small payloads out of the batch, for a call that will outlast it. */
static void slot_detach(struct slot *slot)
{
    for (; slot->detached < slot->payloads.count; slot->detached++) {
        struct payload *payload = &slot->payloads.items[slot->detached];
        if (payload->size <= MAX_INLINE_PAYLOAD)
            payload->data = arena_copy(&slot->arena, payload->data, payload->size);
    }
}

static struct slot *slot_of(struct decoder *decoder, uint32_t thread)
{
    if (!decoder->slots[thread]) {
        decoder->slots[thread] = memory_zeroed(sizeof(struct slot));
        decoder->slots[thread]->call.thread = thread;
        ARRAY_RESERVE(&decoder->slots[thread]->payloads, 1);
    }
    return decoder->slots[thread];
}

struct decoder *decoder_create(struct trace_input *input, const struct function *const *by_id,
                               size_t id_count)
{
    struct decoder *decoder = memory_zeroed(sizeof *decoder);
    decoder->input = input;
    decoder->functions = by_id;
    decoder->function_count = id_count;
    decoder->tables = memory_zeroed(id_count * sizeof *decoder->tables);
    decoder->slot = slot_of(decoder, 0);
    decoder->machine_memory = (uint64_t)sysconf(_SC_PHYS_PAGES) * (uint64_t)getpagesize();
    return decoder;
}

void decoder_destroy(struct decoder *decoder)
{
    if (!decoder)
        return;
    for (size_t thread = 0; thread < MAX_THREADS; thread++) {
        struct slot *slot = decoder->slots[thread];
        if (!slot)
            continue;
        slot_clear(decoder, slot);
        ARRAY_FOREACH (buffer, &slot->buffers)
            free(buffer->data);
        ARRAY_FREE(&slot->buffers);
        ARRAY_FREE(&slot->payloads);
        ARRAY_FREE(&slot->blocks);
        free(slot);
    }
    pb__batch__free_unpacked(decoder->batch, NULL);
    free(decoder->tables);
    free(decoder);
}

static struct cursor cursor_of(ProtobufCBinaryData field)
{
    return (struct cursor){field.data, field.len ? field.data + field.len : field.data, 0};
}

static struct width width_of(const struct param *param)
{
    enum type type = param_word_type(param);
    uint64_t mask = UINT64_MAX >> (64 - 8 * type_size(type));
    return (struct width){mask, type_load(type, &mask, 0) == mask ? 0 : mask / 2 + 1};
}

static void set_tables(struct decoder *decoder)
{
    decoder->batches_loaded++;
    for (size_t i = 0; i < decoder->batch->n_tables; i++) {
        const Pb__Table *packed = decoder->batch->tables[i];
        if (packed->function >= decoder->function_count || !decoder->functions[packed->function])
            continue;
        struct table *table = &decoder->tables[packed->function];
        *table = (struct table){.batch = decoder->batches_loaded};
        for (size_t column = 0; column < packed->n_columns && column < MAX_COLUMNS; column++)
            table->columns[column] = cursor_of(packed->columns[column]);
        const struct function *function = decoder->functions[packed->function];
        for (size_t arg = 0; arg < function->param_count; arg++)
            table->widths[arg] = width_of(&function->params[arg]);
    }
}

__attribute__((cold)) static bool load_next_batch(struct decoder *decoder)
{
    const word_array *offsets = &decoder->input->index.batch_offsets;
    slot_detach(decoder->slot);
    pb__batch__free_unpacked(decoder->batch, NULL);
    decoder->batch = NULL;
    if (decoder->next_batch < offsets->count)
        decoder->batch =
            trace_input_read_batch(decoder->input, offsets->items[decoder->next_batch++]);
    if (!decoder->batch)
        return false;
    decoder->steps = cursor_of(decoder->batch->steps);
    decoder->numbers = cursor_of(decoder->batch->numbers);
    decoder->payloads = cursor_of(decoder->batch->payloads);
    decoder->blocks = cursor_of(decoder->batch->blocks);
    decoder->data_used = 0;
    set_tables(decoder);
    return true;
}

static void pass_limit(struct decoder *decoder, const char *excess)
{
    trace_input_past_limit(decoder->input, excess);
    decoder->ended = true;
}

/* NULL if there is no memory. */
static void *take_buffer(struct slot *slot, size_t size)
{
    if (slot->used_buffers == slot->buffers.count)
        ARRAY_PUSH(&slot->buffers, (struct buffer){0});
    struct buffer *buffer = &slot->buffers.items[slot->used_buffers++];
    if (buffer->size < size) {
        free(buffer->data);
        buffer->data = malloc(size);
        buffer->size = buffer->data ? size : 0;
    }
    return buffer->data;
}

const void *decoder_load(struct decoder *decoder, const struct call *call, struct payload *payload)
{
    if (payload->data)
        return payload->data;
    struct slot *slot = decoder->slots[call->thread];
    slot->loaded_bytes += payload->size;
    decoder->held.loaded_bytes += payload->size;
    bool fits = decoder->held.loaded_bytes <= decoder->machine_memory;
    char *data = fits ? take_buffer(slot, payload->size) : NULL;
    if (!data) {
        pass_limit(decoder, "a call with more data than there is memory for here");
        return NULL;
    }
    const uint64_t *number = slot->blocks.items + payload->first_block;
    for (uint64_t done = 0; done < payload->size; done += BLOCK_SIZE) {
        size_t size = payload->size - done < BLOCK_SIZE ? payload->size - done : BLOCK_SIZE;
        if (!trace_input_read_block(decoder->input, *number++, data + done, size)) {
            decoder->ended = true;
            return NULL;
        }
    }
    return payload->data = data;
}

static bool find_payload_data(struct decoder *decoder, struct payload *payload)
{
    struct slot *slot = decoder->slot;
    size_t block_count = slot->blocks.count - slot->claimed_blocks;
    payload->first_block = slot->claimed_blocks;
    slot->claimed_blocks = slot->blocks.count;
    if (payload->size <= MAX_INLINE_PAYLOAD) {
        ProtobufCBinaryData data = decoder->batch->data;
        if (padded_to_word(payload->size) > data.len - decoder->data_used)
            return false;
        payload->data = payload->size ? data.data + decoder->data_used : (const void *)"";
        decoder->data_used += padded_to_word(payload->size);
        return true;
    }
    if (block_count != (payload->size - 1) / BLOCK_SIZE + 1)
        return false;
    if (payload->role >= PAYLOAD_UPLOAD)
        return true;
    slot->eager_bytes += payload->size;
    if ((decoder->held.eager_bytes += payload->size) <= MAX_EAGER_PAYLOAD)
        return decoder_load(decoder, &slot->call, payload);
    pass_limit(decoder, "more than 1 GiB of sources, arrays and logs in its open calls");
    return false;
}

static void read_payload(struct decoder *decoder)
{
    struct slot *slot = decoder->slot;
    struct cursor fields = decoder->payloads;
    bool malformed = false;
    uint64_t role = varint_get(&fields, &malformed);
    struct payload *payload = ARRAY_RESERVE(&slot->payloads, 1);
    payload += slot->payloads.count;
    payload->role = (enum payload_role)role;
    payload->arg = (uint8_t)varint_get(&fields, &malformed);
    payload->origin = varint_get(&fields, &malformed);
    payload->offset = varint_get(&fields, &malformed);
    payload->size = varint_get(&fields, &malformed);
    payload->data = NULL;
    decoder->payloads = fields;
    if (role < PAYLOAD_ROLE_COUNT && find_payload_data(decoder, payload)) {
        slot->payloads.count++;
        if (++decoder->held.payloads == MAX_OPEN_PAYLOADS)
            pass_limit(decoder, "16,777,216 payloads in its open calls");
    } else if (!decoder->discard_entry || payload->size <= MAX_INLINE_PAYLOAD) {
        malformed = true;
    }
    decoder->malformed |= malformed;
}

static void read_reference(struct decoder *decoder)
{
    ARRAY_PUSH(&decoder->slot->blocks, column_get(&decoder->blocks, &decoder->malformed));
    if (++decoder->held.blocks > MAX_OPEN_BLOCKS)
        pass_limit(decoder, "more than 1 TiB of data in its open calls");
}

static struct cursor *columns_of(struct decoder *decoder, uint64_t function)
{
    if (function < decoder->function_count &&
        decoder->tables[function].batch == decoder->batches_loaded)
        return decoder->tables[function].columns;
    decoder->malformed = true;
    return NULL;
}

/* False if no call is open afterwards. Inlined, so that each kind gets only its own code. */
__attribute__((always_inline)) static inline bool read_entry(struct decoder *decoder,
                                                             uint64_t function, enum step_kind kind)
{
    struct slot *slot = decoder->slot;
    struct call *call = &slot->call;
    struct cursor *columns = columns_of(decoder, function);
    bool malformed = !columns || slot->open;
    if (!malformed) {
        call->function = decoder->functions[function];
        call->number = kind == STEP_USUAL ? ++decoder->numbers.last
                                          : column_get(&decoder->numbers, &malformed);
        call->site = (uint32_t)column_get(&columns[COLUMN_SITE], &malformed);
        const struct width *widths = decoder->tables[function].widths;
        for (size_t i = 0, count = call->function->param_count; i < count; i++) {
            uint64_t word = column_get(&columns[COLUMN_FIRST_ARG + i], &malformed);
            call->args[i] = ((word & widths[i].mask) ^ widths[i].sign) - widths[i].sign;
        }
        call->inserted = kind == STEP_INSERTED;
        call->result = 0;
        call->error = 0;
        call->entry_payload_count = slot->payloads.count;
    }
    if (malformed || decoder->discard_entry) {
        decoder->malformed |= malformed;
        decoder->discard_entry = false;
        if (!malformed)
            slot_clear(decoder, slot);
        return false;
    }
    return slot->open = true;
}

static inline struct call *give_return(struct decoder *decoder)
{
    struct slot *slot = decoder->slot;
    struct call *call = &slot->call;
    call->phase = slot->announced ? CALL_RETURNS : CALL_WHOLE;
    call->payloads = slot->payloads.items;
    call->payload_count = slot->payloads.count;
    decoder->returned = slot;
    return call;
}

static struct call *read_return(struct decoder *decoder, uint64_t function)
{
    struct slot *slot = decoder->slot;
    struct call *call = &slot->call;
    struct cursor *columns = columns_of(decoder, function);
    if (!columns)
        return NULL;
    uint64_t result = column_get(&columns[COLUMN_RESULT], &decoder->malformed);
    uint64_t error = column_get(&columns[COLUMN_ERROR], &decoder->malformed);
    if (!slot->open && decoder->from_middle) {
        slot_clear(decoder, slot);
        return NULL;
    }
    decoder->malformed |= !slot->open || call->function != decoder->functions[function];
    if (decoder->malformed)
        return NULL;
    call->result = result;
    call->error = (int32_t)error;
    return give_return(decoder);
}

/* The current thread's entry, if it has not been given: its return will not follow directly. */
static struct call *leave_thread(struct decoder *decoder)
{
    struct slot *slot = decoder->slot;
    slot_detach(slot);
    if (!slot->open || slot->announced)
        return NULL;
    slot->announced = true;
    /* A copy, so that the entry's payloads stay where they are when the return adds its own. */
    struct call *call = &slot->call;
    call->phase = CALL_ENTERS;
    call->payload_count = call->entry_payload_count;
    call->payloads = arena_copy(&slot->arena, slot->payloads.items,
                                call->payload_count * sizeof *call->payloads);
    return call;
}

static struct call *switch_thread(struct decoder *decoder, uint64_t thread)
{
    decoder->malformed |= thread >= MAX_THREADS;
    if (decoder->malformed || thread == decoder->slot->call.thread)
        return NULL;
    struct call *entry = leave_thread(decoder);
    decoder->slot = slot_of(decoder, (uint32_t)thread);
    return entry;
}

/* Returns a call if this step completes something to give. */
static struct call *read_step(struct decoder *decoder)
{
    uint64_t step = varint_get(&decoder->steps, &decoder->malformed);
    uint64_t operand = step >> STEP_BITS;
    enum step_kind kind = step & ((1 << STEP_BITS) - 1);
    /* This is nearly every call, and a test is quicker than a jump through a table. */
    if (kind == STEP_USUAL)
        return read_entry(decoder, operand, STEP_USUAL) ? give_return(decoder) : NULL;
    switch (kind) {
    case STEP_ENTER:
    case STEP_INSERTED:
    case STEP_OBSERVED:
        read_entry(decoder, operand, kind);
        return NULL;
    case STEP_RETURN:
        return read_return(decoder, operand);
    case STEP_THREAD:
        return switch_thread(decoder, operand);
    case STEP_REFERENCE:
        read_reference(decoder);
        return NULL;
    case STEP_PAYLOAD:
        read_payload(decoder);
        return NULL;
    default:
        decoder->malformed = true;
        return NULL;
    }
}

struct call *decoder_next(struct decoder *decoder)
{
    if (decoder->returned)
        slot_clear(decoder, decoder->returned);
    decoder->returned = NULL;
    while (!decoder->ended) {
        if (decoder->steps.next == decoder->steps.end) {
            decoder->ended = !load_next_batch(decoder);
            continue;
        }
        struct call *call = read_step(decoder);
        if (call)
            return call;
        if (decoder->malformed) {
            const uint64_t *offsets = decoder->input->index.batch_offsets.items;
            trace_input_damaged(decoder->input, offsets[decoder->next_batch - 1]);
            decoder->ended = true;
        }
    }
    /* At damage the return is lost, not missing: the call must not pass for one in flight. */
    return decoder->input->damage ? NULL : leave_thread(decoder);
}

void decoder_seek(struct decoder *decoder, uint64_t number)
{
    const word_array *first_calls = &decoder->input->index.batch_first_calls;
    size_t batch = first_calls->count ? first_calls->count - 1 : 0;
    while (batch > 0 && (first_calls->items[batch] == 0 || first_calls->items[batch] >= number))
        batch--;
    for (size_t thread = 0; thread < MAX_THREADS; thread++) {
        if (decoder->slots[thread])
            slot_clear(decoder, decoder->slots[thread]);
    }
    decoder->next_batch = batch;
    decoder->steps = (struct cursor){0};
    decoder->malformed = decoder->ended = false;
    decoder->from_middle = decoder->discard_entry = batch > 0;
}
