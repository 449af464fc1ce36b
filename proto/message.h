/* Protobuf messages to and from bytes. */
#pragma once

#include <protobuf-c/protobuf-c.h>

#include "base/array.h"

/* Two bytes of a message can stand for a structure of a hundred. */
enum { MAX_MESSAGE_GROWTH = 256 << 20 };

/* For bytes from a trace. The message is in the arena or, if that is NULL, for the type's own
 * free_unpacked(). NULL on failure, with errno EMSGSIZE if it would grow too much. */
void *message_unpack(const ProtobufCMessageDescriptor *type, const void *data, size_t size,
                     struct arena *arena);

/* Messages of one type that follow one another read as their merger. */
static inline void message_append(byte_array *bytes, const ProtobufCMessage *message)
{
    size_t size = protobuf_c_message_get_packed_size(message);
    ARRAY_RESERVE(bytes, size);
    bytes->count += protobuf_c_message_pack(message, bytes->items + bytes->count);
}

/* The field borrows the array's items. */
static inline ProtobufCBinaryData message_field(const byte_array *bytes)
{
    return (ProtobufCBinaryData){bytes->count, bytes->items};
}
