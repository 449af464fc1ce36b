/* The bytes that cross a launcher. Each side treats what it reads as untrusted.
 *
 *     request: greeting, RemoteRequest, the trace
 *     reply:   greeting, RemoteReply, the journal, the output trace
 *
 * The greeting is the line "gpusync VERSION protocol NUMBER". Each later part follows its size, as
 * eight little-endian bytes, and so does each JournalEntry inside the journal. */
#pragma once

#include <stdio.h>

#include "generated/remote.pb-c.h"
#include "proto/version.h"
#include "replay/runner/child.h"

/* The number changes with the meaning of any part. */
#define PROTOCOL_GREETING "gpusync " GPUSYNC_VERSION " protocol 1"

/* Returns the peer's greeting without its line end, or NULL if there is none. It is in the arena.
 * Skips what a login script may have printed. */
const char *protocol_read_greeting(FILE *from, struct arena *arena);

/* The caller checks the stream for errors. */
void protocol_write_message(FILE *to, const ProtobufCMessage *message);
/* The message is in the arena. NULL at the end of the stream, or if the message is malformed. */
void *protocol_read_message(FILE *from, const ProtobufCMessageDescriptor *type,
                            struct arena *arena);

/* Sends all of `file`, or an empty part for NULL. */
bool protocol_write_file(FILE *to, FILE *file);
bool protocol_read_file(FILE *from, FILE *file);

/* These two write the greeting and the message. */
void protocol_write_request(FILE *to, const struct job *job, const struct child_options *options);
void protocol_write_reply(FILE *to, const struct job *job);

/* Fills in what a request says of a job, which must be zero, but not the paths or the drivers.
 * Returns false if a value is out of range. */
bool protocol_apply_request(const Pb__RemoteRequest *request, struct job *job,
                            struct child_options *options);

/* Fills in only the job's results. Returns false, and changes nothing, if a value is out of range.
 */
bool protocol_apply_reply(const Pb__RemoteReply *reply, struct job *job);
