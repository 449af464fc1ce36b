/* Copies a trace while changing it. It holds one call's payloads at a time. */
#pragma once

#include "proto/reader.h"
#include "proto/rewrite/edit.h"
#include "proto/writer.h"

/* A role that takes a payload out of the copy. */
#define PAYLOAD_REMOVED PAYLOAD_ROLE_COUNT

struct rewrite {
    struct arena arena; /* for new bytes; it is cleared after each call */
    call_array added;   /* are written after the call at hand */
};

/* May change the call and its array of payloads, but not the bytes that those point at. False
 * leaves the call out. A call that comes in two phases must get the same treatment in both. */
typedef bool (*call_editor)(void *user, struct call *call, struct rewrite *rewrite);

/* Replaces the file at `path`. Calls that GPUSYNC_SYNC inserted are left out, and so is whatever
 * follows damage. `edit` may be NULL. Returns 0 or an errno. */
int trace_rewrite(struct trace *trace, const char *path, Pb__Facts facts, call_editor edit,
                  void *user);

/* Its steps, for calls that come from no trace. The first is as writer_create(), but replaces. */
struct writer *rewrite_begin(const char *path, uint64_t run, Pb__Facts facts);
bool rewrite_call(struct writer *writer, const struct call *call);

/* Makes the message the contents of the call's note. */
void rewrite_note(struct call *call, const ProtobufCMessage *note, struct arena *arena);

/* Changes the numbers by which the call names earlier calls. `renumber` gives zero for zero and for
 * a call that is gone, whose shared bytes are then removed. */
void rewrite_origins(struct call *call, uint64_t (*renumber)(const void *user, uint64_t number),
                     const void *user, struct arena *arena);

/* Takes the payloads with the role PAYLOAD_REMOVED out of the call's array. */
void rewrite_drop_removed(struct call *call);
