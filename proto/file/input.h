/* A trace's file as its reader sees it: checked chunks, and the index of those that survive. The
 * ring of an unfinished trace is packed into chunks that seem to follow the file's own. */
#pragma once

#include "proto/file/chunk.h"
#include "proto/file/index.h"

struct source {
    int descriptor;
    uint64_t file_size;
    bool being_written;
    struct file_header header;
    uint64_t chunks_end;
    byte_array recovered; /* the chunks from chunks_end on */
    struct index index;
    char *damage; /* the first that was found, or NULL */
    struct chunk_coder coder;
    byte_array stored;
    byte_array base;
};

/* Returns NULL, or one line for the user that the caller frees. Close the source either way. */
char *source_open(struct source *source, const char *path);
void source_close(struct source *source);

/* These note the damage and return false if the chunk is not as it should be. */
bool source_read_block(struct source *source, uint64_t number, void *output, size_t size);
/* The caller frees it. NULL at damage. */
Pb__Batch *source_read_batch(struct source *source, uint64_t offset);

/* Notes damage at a place in the file, unless there is some already. */
void source_damaged(struct source *source, uint64_t offset);
/* The same for what is sound but too large. `excess` says what the trace has too much of. */
void source_past_limit(struct source *source, const char *excess);

/* As message_unpack(), and notes if the message is past its limit. */
void *source_unpack(struct source *source, const ProtobufCMessageDescriptor *type,
                    const byte_array *bytes);

/* Writes the recovered chunks and a new index into the file. Returns 0 or an errno. */
int source_seal(struct source *source, const char *path, const Pb__Facts *facts);
