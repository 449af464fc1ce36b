#include "proto/note.h"

#include "proto/message.h"

void *note_unpack(const struct call *call, const ProtobufCMessageDescriptor *kind,
                  struct arena *arena)
{
    PAYLOAD_FOREACH (payload, call) {
        if (payload->role == PAYLOAD_NOTE)
            return message_unpack(kind, payload->data, payload->size, arena);
    }
    return NULL;
}
