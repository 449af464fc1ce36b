/* Reads the note on a call. */
#pragma once

#include <protobuf-c/protobuf-c.h>

#include "base/memory.h"
#include "proto/call.h"

/* The call's first note, as message_unpack() gives it; or NULL. */
void *note_unpack(const struct call *call, const ProtobufCMessageDescriptor *kind,
                  struct arena *arena);
