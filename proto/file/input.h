/* A trace's file as its reader sees it: checked chunks, and the index of those that survive. The
 * ring of an unfinished trace is packed into chunks that seem to follow the file's own. */
#pragma once

#include "proto/file/chunk.h"
#include "proto/file/index.h"

struct trace_input {
    int descriptor;
    uint64_t file_size;
    bool being_written;
    struct file_header header;
    uint64_t chunks_end;
    byte_array recovered; /* the chunks from chunks_end on */
    struct index index;
    char *damage; /* the first damage that was found, or NULL */
    struct chunk_coder coder;
    byte_array stored;
    byte_array base;
};

/* Returns NULL, or one line for the user that the caller frees. Close the input either way. */
char *trace_input_open(struct trace_input *input, const char *path);
void trace_input_close(struct trace_input *input);

/* These note the damage and return false if the chunk is not as it should be. */
bool trace_input_read_block(struct trace_input *input, uint64_t number, void *output, size_t size);
/* The caller frees the batch. NULL at damage. */
Pb__Batch *trace_input_read_batch(struct trace_input *input, uint64_t offset);

/* Notes damage at a place in the file, unless damage has been noted already. */
void trace_input_damaged(struct trace_input *input, uint64_t offset);
/* The same for what is sound but too large. `excess` says what the trace has too much of. */
void trace_input_past_limit(struct trace_input *input, const char *excess);

/* As message_unpack(), and notes if the message is past its limit. */
void *trace_input_unpack(struct trace_input *input, const ProtobufCMessageDescriptor *type,
                         const byte_array *bytes);

/* Writes the recovered chunks and a new index into the file. Returns 0 or an errno. */
int trace_input_seal(struct trace_input *input, const char *path, const Pb__Facts *facts);
