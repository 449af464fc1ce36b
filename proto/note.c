#include "proto/note.h"

static void *allocate(void *arena, size_t size)
{
    return arena_alloc(arena, size);
}

static void keep(void *arena, void *memory)
{
    (void)arena;
    (void)memory;
}

void *note_unpack(const struct call *call, const ProtobufCMessageDescriptor *kind,
                  struct arena *arena)
{
    ProtobufCAllocator allocator = {allocate, keep, arena};
    void *note = NULL;
    PAYLOAD_FOREACH (payload, call) {
        if (!note && payload->role == PAYLOAD_NOTE)
            note = protobuf_c_message_unpack(kind, &allocator, payload->size, payload->data);
    }
    return note;
}
