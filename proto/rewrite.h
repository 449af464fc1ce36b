/* Copies a trace while changing it. It holds one call's payloads at a time. */
#pragma once

#include "base/memory.h"
#include "proto/reader.h"

/* A role that takes a payload out of the copy. */
#define PAYLOAD_REMOVED PAYLOAD_ROLE_COUNT

/* May change the call and its array of payloads, but not the bytes that those point at: new bytes
 * go in the arena. False leaves the call out. A call that comes in two phases must get the same
 * treatment in both. */
typedef bool (*call_editor)(void *user, struct call *call, struct arena *arena);

/* Replaces the file at `path`. Calls that GPUSYNC_SYNC inserted are left out, and so is whatever
 * follows damage. Returns 0 or an errno. */
int trace_rewrite(struct trace *trace, const char *path, Pb__Facts facts, call_editor edit,
                  void *user);

/* Makes the message the contents of the call's note. */
void rewrite_note(struct call *call, const ProtobufCMessage *note, struct arena *arena);
