#include "model/analysis/channel.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>

#include "proto/message.h"

enum { MAX_MESSAGE_SIZE = 256 << 20 };

static bool transfer(int socket, void *data, size_t size, bool sending)
{
    for (char *at = data; size;) {
        ssize_t done = TEMP_FAILURE_RETRY(sending ? send(socket, at, size, MSG_NOSIGNAL)
                                                  : recv(socket, at, size, 0));
        if (done <= 0)
            return false;
        at += done;
        size -= (size_t)done;
    }
    return true;
}

bool channel_send(int socket, const ProtobufCMessage *message)
{
    byte_array packed = {0};
    if (message)
        message_append(&packed, message);
    uint64_t size = packed.count;
    bool sent =
        transfer(socket, &size, sizeof size, true) && transfer(socket, packed.items, size, true);
    ARRAY_FREE(&packed);
    return sent;
}

bool channel_receive(int socket, const ProtobufCMessageDescriptor *type, ProtobufCMessage **message)
{
    uint64_t size = 0;
    *message = NULL;
    if (!transfer(socket, &size, sizeof size, false) || size > MAX_MESSAGE_SIZE)
        return false;
    uint8_t *packed = memory_zeroed(size);
    bool received = transfer(socket, packed, size, false);
    if (received && size)
        *message = protobuf_c_message_unpack(type, NULL, size, packed);
    free(packed);
    return received;
}
