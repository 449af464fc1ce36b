#include "tests/fuzz/mutate.h"

#include "proto/message.h"
#include "tests/fuzz/fuzz.h"

enum { GROWTH = 64 };

static uint64_t state;

void random_seed(uint64_t seed)
{
    state = seed;
}

/* SplitMix64. */
uint64_t random_word(void)
{
    uint64_t word = state += 0x9e3779b97f4a7c15;
    word = (word ^ word >> 30) * 0xbf58476d1ce4e5b9;
    word = (word ^ word >> 27) * 0x94d049bb133111eb;
    return word ^ word >> 31;
}

uint64_t random_below(uint64_t count)
{
    return count ? random_word() % count : 0;
}

uint64_t mutated_word(uint64_t word)
{
    static const unsigned edges[] = {8, 15, 16, 30, 31, 31, 32, 32, 62, 63};
    uint64_t nudge = random_below(5) - 2;
    switch (random_below(10)) {
    case 0:
        return nudge;
    case 1:
        return random_below(17);
    case 2:
        return word + nudge;
    case 3:
        return one_in(2) ? word * 2 : word / 2;
    case 4:
        return word ^ UINT64_C(1) << random_below(64);
    case 5:
        return (UINT64_C(1) << edges[random_below(LENGTH_OF(edges))]) + nudge;
    case 6:
        return (UINT64_C(1) << random_below(32)) + nudge / 2 % 2;
    case 7:
        return one_in(2) ? -word : -(UINT64_C(1) << random_below(64));
    case 8:
        return word + 4 * (random_below(65) - 32);
    default:
        LLVMFuzzerMutate((uint8_t *)&word, one_in(2) ? 4 : 8, sizeof word);
        return word;
    }
}

void mutate_bytes(struct arena *arena, ProtobufCBinaryData *bytes)
{
    uint8_t *copy = arena_alloc(arena, bytes->len + GROWTH + 1);
    if (bytes->len)
        memcpy(copy, bytes->data, bytes->len);
    size_t width = one_in(2) ? 4 : 8;
    if (bytes->len >= width && bytes->len % 4 == 0 && one_in(2)) {
        uint64_t word = 0;
        uint8_t *place = copy + random_below(bytes->len / width) * width;
        memcpy(&word, place, width);
        word = mutated_word(word);
        memcpy(place, &word, width);
    } else {
        bytes->len = LLVMFuzzerMutate(copy, bytes->len, bytes->len + GROWTH);
    }
    copy[bytes->len] = '\0';
    bytes->data = copy;
}

void *message_create(struct arena *arena, const ProtobufCMessageDescriptor *type)
{
    void *message = arena_alloc(arena, type->sizeof_message);
    protobuf_c_message_init(type, message);
    return message;
}

void *message_or_empty(struct arena *arena, const ProtobufCMessageDescriptor *type,
                       const uint8_t *data, size_t size)
{
    void *message = message_unpack(type, data, size, arena);
    return message ? message : message_create(arena, type);
}

static ProtobufCBinaryData packed(struct arena *arena, const ProtobufCMessage *message)
{
    uint8_t *data = arena_alloc(arena, protobuf_c_message_get_packed_size(message));
    return (ProtobufCBinaryData){protobuf_c_message_pack(message, data), data};
}

void *message_copy(struct arena *arena, const ProtobufCMessage *message)
{
    ProtobufCBinaryData bytes = packed(arena, message);
    return message_or_empty(arena, message->descriptor, bytes.data, bytes.len);
}

void *list_widened(struct arena *arena, const void *items, size_t count, size_t index, size_t size)
{
    char *wider = arena_alloc(arena, (count + 1) * size);
    if (count) {
        memcpy(wider, items, index * size);
        memcpy(wider + (index + 1) * size, (const char *)items + index * size,
               (count - index) * size);
    }
    return wider;
}

static size_t size_of_value(const ProtobufCFieldDescriptor *field)
{
    switch (field->type) {
    case PROTOBUF_C_TYPE_BYTES:
        return sizeof(ProtobufCBinaryData);
    case PROTOBUF_C_TYPE_STRING:
    case PROTOBUF_C_TYPE_MESSAGE:
    case PROTOBUF_C_TYPE_INT64:
    case PROTOBUF_C_TYPE_SINT64:
    case PROTOBUF_C_TYPE_UINT64:
        return 8;
    default:
        return 4;
    }
}

// NOLINTBEGIN(misc-no-recursion)
static void mutate_value(struct arena *arena, const ProtobufCFieldDescriptor *field, void *value)
{
    if (field->type == PROTOBUF_C_TYPE_MESSAGE) {
        ProtobufCMessage **message = value;
        *message =
            *message ? message_copy(arena, *message) : message_create(arena, field->descriptor);
        mutate_message(arena, *message);
    } else if (field->type == PROTOBUF_C_TYPE_STRING) {
        char **text = value;
        ProtobufCBinaryData bytes = {*text ? strlen(*text) : 0, (uint8_t *)*text};
        mutate_bytes(arena, &bytes);
        *text = (char *)bytes.data;
    } else if (field->type == PROTOBUF_C_TYPE_BYTES) {
        mutate_bytes(arena, value);
    } else if (field->type == PROTOBUF_C_TYPE_BOOL) {
        *(protobuf_c_boolean *)value = !*(protobuf_c_boolean *)value;
    } else {
        uint64_t word = 0;
        memcpy(&word, value, size_of_value(field));
        word = mutated_word(word);
        memcpy(value, &word, size_of_value(field));
    }
}

static void mutate_list(struct arena *arena, const ProtobufCFieldDescriptor *field, char **items,
                        size_t *count)
{
    size_t size = size_of_value(field);
    size_t index = random_below(*count);
    if (*count && one_in(8)) {
        memmove(*items + index * size, *items + (index + 1) * size, (--*count - index) * size);
        return;
    }
    if (!*count || one_in(8)) {
        *items = list_widened(arena, *items, *count, index, size);
        if ((*count)++)
            memcpy(*items + index * size, *items + (index + 1) * size, size);
    }
    mutate_value(arena, field, *items + index * size);
}

static bool is_absent(const ProtobufCMessage *message, const ProtobufCFieldDescriptor *field)
{
    bool is_pointer =
        field->label == PROTOBUF_C_LABEL_REPEATED || field->type == PROTOBUF_C_TYPE_MESSAGE;
    return is_pointer && !*(void *const *)((const char *)message + field->offset);
}

void mutate_message(struct arena *arena, ProtobufCMessage *message)
{
    const ProtobufCFieldDescriptor *field;
    do
        field = &message->descriptor->fields[random_below(message->descriptor->n_fields)];
    while (is_absent(message, field) && !one_in(8));
    void *value = (char *)message + field->offset;
    if (field->label == PROTOBUF_C_LABEL_REPEATED)
        mutate_list(arena, field, value, (size_t *)((char *)message + field->quantifier_offset));
    else
        mutate_value(arena, field, value);
}
// NOLINTEND(misc-no-recursion)

void mutate_packed(struct arena *arena, const ProtobufCMessageDescriptor *type,
                   ProtobufCBinaryData *bytes)
{
    ProtobufCMessage *message = message_or_empty(arena, type, bytes->data, bytes->len);
    mutate_message(arena, message);
    *bytes = packed(arena, message);
}
