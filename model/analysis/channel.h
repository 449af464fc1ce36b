/* Messages over the socket between a client and the analysis process, each after its length.
 * Neither direction raises SIGPIPE. */
#pragma once

#include <protobuf-c/protobuf-c.h>
#include <stdbool.h>

/* NULL sends "no answer". Both return false if the peer has gone or the socket's timeout passes. */
bool channel_send(int socket, const ProtobufCMessage *message);

/* *message is NULL for "no answer", and otherwise the caller's to free. */
bool channel_receive(int socket, const ProtobufCMessageDescriptor *type,
                     ProtobufCMessage **message);
