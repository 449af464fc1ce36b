/* Writes a trace. A record is in the file when the function that took it returns, so a kill loses
 * nothing. One thread at a time may use a writer. After a failure the writer takes no more records,
 * and the earlier records stay readable. */
#pragma once

#include "generated/trace.pb-c.h"
#include "proto/call.h"

struct writer;

/* Creates a file that only its owner can read. NULL with errno set on failure, which is EEXIST if
 * anything has that name. `run` marks the traces of one run of a program and its children. */
struct writer *writer_create(const char *path, uint64_t run);

/* The same for a file that is to replace that of `old`, with its run. No other process sees it
 * before writer_succeed(), which returns 0 or a failure and leaves `old` to be closed. */
struct writer *writer_create_successor(const struct writer *old);
int writer_succeed(struct writer *writer, const struct writer *old);
/* Frees a successor that has not got its name, and removes its file. Returns as
 * writer_close(). */
int writer_discard(struct writer *writer);

/* Failures that have no errno. They come only after writer_limit(). */
enum { WRITER_AT_MAX_SIZE = -1, WRITER_DISK_IS_LOW = -2 };

/* Makes the writer fail before its file passes `max_size`, unless that is 0, and before it takes
 * the last of the disk: a quarter of what is free now, or 1 GiB if that is less. */
void writer_limit(struct writer *writer, uint64_t max_size);

/* Keeps the file within about `size` of writer_size(), or a few MiB if it has large payloads. */
void writer_limit_spare_room(struct writer *writer, uint64_t size);
/* Of the records that have been packed, which are all but the last few MiB. */
uint64_t writer_size(const struct writer *writer);

/* Of its file, which the writer keeps. */
int writer_descriptor(struct writer *writer);

/* While this is on, a thread keeps what is on the disk within about a second of the records. */
void writer_write_out(struct writer *writer, bool is_on);

/* The entry, with all the payloads that the call has so far. */
void writer_enter(struct writer *writer, const struct call *call);
/* The return, with the payloads from entry_payload_count on. False after any failure. */
bool writer_return(struct writer *writer, const struct call *call);
/* Adds to the trace's facts. The writer describes functions by itself. */
void writer_add_facts(struct writer *writer, const Pb__Facts *facts);

/* Lets calls skip numbers, as they may in an excerpt anyway. */
void writer_allow_skips(struct writer *writer);

/* Marks the trace as complete unless more is written: for _exit and exec. Async-signal-safe. */
void writer_mark_end(struct writer *writer);

/* Marks the trace as stopped early, for a writer that is in no state to be closed. */
void writer_mark_stopped(struct writer *writer);

/* Finishes the file and frees the writer. A trace closed as `incomplete` says that its recording
 * stopped before the program did. Returns the first failure, or 0. */
int writer_close(struct writer *writer, bool incomplete);
/* The same for the copy of a trace whose program was killed. */
int writer_close_as_killed(struct writer *writer);

/* In the child of a fork: lets go of the parent's file without changing it. */
void writer_disown(struct writer *writer);
