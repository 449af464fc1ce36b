/* Seeded changes to words, bytes and protobuf messages of any type. */
#pragma once

#include <protobuf-c/protobuf-c.h>
#include <stdint.h>

#include "base/array.h"

void random_seed(uint64_t seed);
uint64_t random_word(void);
/* 0 if `count` is. */
uint64_t random_below(uint64_t count);

static inline bool one_in(uint64_t count)
{
    return random_below(count) == 0;
}

/* Favours the values at which sizes, indices and casts go wrong. */
uint64_t mutated_word(uint64_t word);

/* The new bytes are in the arena, with a NUL after them. */
void mutate_bytes(struct arena *arena, ProtobufCBinaryData *bytes);

/* Changes one field, at any depth. The message must be in the arena. */
void mutate_message(struct arena *arena, ProtobufCMessage *message);
/* The same for a packed message. */
void mutate_packed(struct arena *arena, const ProtobufCMessageDescriptor *type,
                   ProtobufCBinaryData *bytes);

/* These are in the arena. */
void *message_create(struct arena *arena, const ProtobufCMessageDescriptor *type);
void *message_or_empty(struct arena *arena, const ProtobufCMessageDescriptor *type,
                       const uint8_t *data, size_t size);
void *message_copy(struct arena *arena, const ProtobufCMessage *message);

/* A copy of the items with a gap at `index`. */
void *list_widened(struct arena *arena, const void *items, size_t count, size_t index, size_t size);

/* For a repeated field of messages. */
#define LIST_INSERT(arena, message, field, position, item)                                        \
    do {                                                                                          \
        size_t place = (position);                                                                \
        void *added = (item);                                                                     \
        (message)->field =                                                                        \
            list_widened(arena, (message)->field, (message)->n_##field++, place, sizeof(void *)); \
        (message)->field[place] = added;                                                          \
    } while (0)
