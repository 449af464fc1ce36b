#include "proto/file/input.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <sys/stat.h>
#include <unistd.h>

#include "proto/file/output.h"
#include "proto/file/packer.h"
#include "proto/message.h"
#include "proto/reader.h"

#define RECORD_ONE "record one with `gpusync run -- PROGRAM`"
#define COPY_AGAIN "copy the file again or record it anew"

static bool read_file(int descriptor, uint64_t offset, void *output, size_t size)
{
    for (size_t done = 0; done < size;) {
        ssize_t got = pread(descriptor, (char *)output + done, size - done, (off_t)(offset + done));
        if (got <= 0 && !(got < 0 && errno == EINTR))
            return false;
        done += got > 0 ? (size_t)got : 0;
    }
    return true;
}

static bool read_bytes(struct trace_input *input, uint64_t offset, void *output, size_t size)
{
    if (offset < input->chunks_end)
        return read_file(input->descriptor, offset, output, size);
    offset -= input->chunks_end;
    if (offset > input->recovered.count || size > input->recovered.count - offset)
        return false;
    if (size)
        memcpy(output, input->recovered.items + offset, size);
    return true;
}

static bool read_chunk_header(struct trace_input *input, uint64_t offset,
                              struct chunk_header *header)
{
    uint64_t end = offset < input->chunks_end ? input->file_size : UINT64_MAX;
    return read_bytes(input, offset, header, sizeof *header) && chunk_header_is_sound(header) &&
           offset + sizeof *header + header->stored_size <= end;
}

static bool read_chunk_body(struct trace_input *input, uint64_t offset,
                            const struct chunk_header *header, void *output)
{
    void *stored = header->planes ? ARRAY_RESERVE(&input->stored, header->stored_size) : output;
    return read_bytes(input, offset + sizeof *header, stored, header->stored_size) &&
           chunk_decode(&input->coder, header, stored, output);
}

/* The caller frees the message's bytes. */
static bool read_message(struct trace_input *input, uint64_t offset, enum chunk_type type,
                         byte_array *message)
{
    struct chunk_header header;
    if (!read_chunk_header(input, offset, &header) || header.type != type)
        return false;
    ARRAY_RESERVE(message, header.size);
    message->count = header.size;
    return read_chunk_body(input, offset, &header, message->items);
}

void trace_input_damaged(struct trace_input *input, uint64_t offset)
{
    if (!input->damage) {
        input->damage = memory_printf("the trace is damaged at byte %" PRIu64
                                      " and the calls from there on are lost; %s",
                                      offset, COPY_AGAIN);
    }
}

void trace_input_past_limit(struct trace_input *input, const char *excess)
{
    if (!input->damage) {
        input->damage = memory_printf("the trace is past a limit, since it has %s, and the calls "
                                      "from there on are not read; record less of the program",
                                      excess);
    }
}

void *trace_input_unpack(struct trace_input *input, const ProtobufCMessageDescriptor *type,
                         const byte_array *bytes)
{
    void *message = message_unpack(type, bytes->items, bytes->count, NULL);
    if (!message && errno == EMSGSIZE)
        trace_input_past_limit(input, "a message that would grow by more than 256 MiB in memory");
    return message;
}

static void note_truncation(struct trace_input *input)
{
    if (!input->damage) {
        input->damage = memory_printf("the trace is truncated at byte %" PRIu64
                                      " and whatever followed is lost; %s",
                                      input->file_size, COPY_AGAIN);
    }
}

/* Stores how far back the block's base is in *base, or takes a base for damage if that is NULL. */
static bool read_block(struct trace_input *input, uint64_t number, void *output, size_t size,
                       uint32_t *base)
{
    const word_array *offsets = &input->index.block_offsets;
    uint64_t offset = number - 1 < offsets->count ? offsets->items[number - 1] : input->chunks_end;
    struct chunk_header header;
    if (number - 1 < offsets->count && read_chunk_header(input, offset, &header) &&
        header.type == CHUNK_BLOCK && header.size == size && (base || !header.base) &&
        read_chunk_body(input, offset, &header, output)) {
        if (base)
            *base = header.base;
        return true;
    }
    trace_input_damaged(input, offset);
    return false;
}

bool trace_input_read_block(struct trace_input *input, uint64_t number, void *output, size_t size)
{
    uint32_t base;
    if (!read_block(input, number, output, size, &base))
        return false;
    if (base == 0)
        return true;
    if (!read_block(input, number - base, ARRAY_RESERVE(&input->base, size), size, NULL))
        return false;
    chunk_toggle_base(output, input->base.items, size);
    return true;
}

Pb__Batch *trace_input_read_batch(struct trace_input *input, uint64_t offset)
{
    byte_array message = {0};
    Pb__Batch *batch = NULL;
    if (read_message(input, offset, CHUNK_BATCH, &message))
        batch = trace_input_unpack(input, &pb__batch__descriptor, &message);
    ARRAY_FREE(&message);
    if (!batch)
        trace_input_damaged(input, offset);
    return batch;
}

static bool load_index(struct trace_input *input)
{
    byte_array message = {0};
    input->chunks_end = input->file_size;
    bool loaded = read_message(input, input->header.index_offset, CHUNK_INDEX, &message) &&
                  index_unpack(&input->index, &message);
    ARRAY_FREE(&message);
    if (loaded)
        input->chunks_end = input->header.index_offset;
    return loaded;
}

static bool index_chunk(struct trace_input *input, uint64_t offset,
                        const struct chunk_header *header)
{
    if (header->type == CHUNK_BLOCK) {
        ARRAY_PUSH(&input->index.block_offsets, offset);
        return true;
    }
    Pb__Batch *batch = trace_input_read_batch(input, offset);
    bool has_room = !batch || input->index.facts.count + batch->facts.len <= MAX_CHUNK_SIZE;
    if (!has_room)
        trace_input_past_limit(input, "more than 256 MiB of facts");
    bool sound = batch && has_room && index_add_batch(&input->index, offset, batch);
    pb__batch__free_unpacked(batch, NULL);
    return sound;
}

/* Indexes the chunks before `end`. False at damage. */
static bool scan(struct trace_input *input, uint64_t end)
{
    input->chunks_end = end;
    if (end > input->file_size)
        note_truncation(input);
    uint64_t offset = sizeof input->header;
    struct chunk_header header;
    while (offset < end && read_chunk_header(input, offset, &header) &&
           index_chunk(input, offset, &header))
        offset += sizeof header + header.stored_size;
    if (offset != end)
        trace_input_damaged(input, offset);
    return offset == end;
}

static int keep_chunk(void *user, uint64_t offset, const struct chunk_header *header,
                      const void *stored)
{
    (void)offset;
    struct trace_input *input = user;
    ARRAY_APPEND(&input->recovered, header, sizeof *header);
    ARRAY_APPEND(&input->recovered, stored, header->stored_size);
    return 0;
}

/* Reads as much of the ring's contents as the file still has. */
static void read_ring(struct trace_input *input, const struct checkpoint *checkpoint,
                      byte_array *records)
{
    uint64_t wanted = input->header.ring_head - checkpoint->ring_tail;
    if (checkpoint->ring_size > MAX_RING_SIZE || wanted > checkpoint->ring_size ||
        checkpoint->ring_offset > INT64_MAX) {
        trace_input_damaged(input, offsetof(struct file_header, checkpoints));
        return;
    }
    ARRAY_RESERVE(records, wanted);
    while (records->count < wanted) {
        uint64_t position = (checkpoint->ring_tail + records->count) % checkpoint->ring_size;
        uint64_t offset = checkpoint->ring_offset + position;
        uint64_t size = wanted - records->count;
        if (size > checkpoint->ring_size - position)
            size = checkpoint->ring_size - position;
        if (offset < input->file_size && size > input->file_size - offset)
            size = input->file_size - offset;
        if (!read_file(input->descriptor, offset, records->items + records->count, size)) {
            note_truncation(input);
            return;
        }
        records->count += size;
    }
}

static void recover_ring(struct trace_input *input, const struct checkpoint *checkpoint)
{
    byte_array records = {0};
    read_ring(input, checkpoint, &records);
    /* A live recording may have reused the ring meanwhile. Its chunks are enough then. */
    struct file_header now;
    if (input->being_written && read_file(input->descriptor, 0, &now, sizeof now) &&
        memcmp(&now.checkpoints[now.current & 1], checkpoint, sizeof *checkpoint) != 0)
        records.count = 0;
    struct packer *packer = packer_create(&input->index, input->chunks_end, keep_chunk, input);
    if (packer_pack(packer, records.items, records.count) != 0)
        trace_input_damaged(input, checkpoint->ring_offset);
    packer_destroy(packer);
    ARRAY_FREE(&records);
}

static void find_chunks(struct trace_input *input)
{
    uint64_t index_offset = input->header.index_offset;
    const struct checkpoint *checkpoint = &input->header.checkpoints[input->header.current & 1];
    if (index_offset && load_index(input))
        return;
    if (!scan(input, checkpoint->chunks_end))
        return;
    if (index_offset) {
        input->damage = memory_printf("the trace is truncated or damaged in its index, though "
                                      "every call survives; " COPY_AGAIN);
    } else if (checkpoint->ring_size) {
        recover_ring(input, checkpoint);
    }
}

static char *read_header(struct trace_input *input)
{
    struct file_header *header = &input->header;
    size_t size = input->file_size < sizeof *header ? input->file_size : sizeof *header;
    if (size == 0)
        return memory_printf("the file is empty, not a trace; " RECORD_ONE);
    if (!read_file(input->descriptor, 0, header, size))
        return memory_printf("cannot read it: %s; " COPY_AGAIN, strerror(errno));
    if (memcmp(header->magic, FILE_MAGIC,
               size < sizeof header->magic ? size : sizeof header->magic) != 0)
        return memory_printf("not a gpusync trace; " RECORD_ONE);
    if (size < sizeof *header)
        return memory_printf("the trace is truncated within its header; " COPY_AGAIN);
    if (header->version < FORMAT_VERSION || header->version > SECOND_FORMAT_VERSION) {
        return memory_printf("the trace has format version %" PRIu32 " and this gpusync reads "
                             "up to version %d; use a newer gpusync",
                             header->version, SECOND_FORMAT_VERSION);
    }
    return NULL;
}

static char *open_header(struct trace_input *input, const char *path)
{
    /* O_NONBLOCK keeps a named pipe from holding up the open. */
    *input = (struct trace_input){.descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK)};
    struct stat status;
    if (input->descriptor < 0 || fstat(input->descriptor, &status) != 0) {
        return memory_printf("%s; %s", strerror(errno),
                             errno == ENOENT ? "check the name, or " RECORD_ONE
                                             : "check the name and the permissions");
    }
    if (!S_ISREG(status.st_mode))
        return memory_printf("not a regular file; give the path of a .gpusync trace");
    input->file_size = (uint64_t)status.st_size;
    struct flock lock = {.l_type = F_RDLCK, .l_len = 1};
    input->being_written = fcntl(input->descriptor, F_GETLK, &lock) == 0 && lock.l_type != F_UNLCK;
    return read_header(input);
}

char *trace_input_open(struct trace_input *input, const char *path)
{
    char *error = open_header(input, path);
    if (error)
        return error;
    find_chunks(input);
    return NULL;
}

void trace_input_close(struct trace_input *input)
{
    if (input->descriptor >= 0)
        close(input->descriptor);
    ARRAY_FREE(&input->recovered);
    ARRAY_FREE(&input->stored);
    ARRAY_FREE(&input->base);
    index_free(&input->index);
    chunk_coder_free(&input->coder);
    free(input->damage);
}

uint64_t trace_run_of(const char *path)
{
    struct trace_input input;
    char *error = open_header(&input, path);
    uint64_t run = error ? 0 : input.header.run;
    free(error);
    trace_input_close(&input);
    return run;
}

bool trace_is_being_written(const char *path)
{
    struct trace_input input;
    free(open_header(&input, path));
    trace_input_close(&input);
    return input.being_written;
}

/* The facts go through the packer as a record would, so that a scan finds them too. */
static void add_facts(struct packer *packer, const Pb__Facts *facts)
{
    size_t size = pb__facts__get_packed_size(facts);
    struct record *record = memory_zeroed(record_span(size));
    *record = (struct record){.size = (uint32_t)size, .tag = RECORD_FACTS};
    pb__facts__pack(facts, (void *)record->words);
    packer_pack(packer, record, record_span(size));
    free(record);
}

int trace_input_seal(struct trace_input *input, const char *path, const Pb__Facts *facts)
{
    if (input->being_written || input->damage)
        return input->damage ? EBADMSG : EBUSY;
    uint64_t start = input->chunks_end;
    struct packer *packer =
        packer_create(&input->index, start + input->recovered.count, keep_chunk, input);
    if (facts)
        add_facts(packer, facts);
    struct file_header header = input->header;
    header.index_offset = packer_offset(packer);
    header.checkpoints[header.current & 1] = (struct checkpoint){.chunks_end = header.index_offset};
    int error = packer_finish(packer);
    packer_destroy(packer);

    /* The new end may overwrite the old index or ring, so make sure first that it will fit. */
    struct file file;
    size_t size = input->recovered.count;
    int open_error = file_open(&file, path, 0);
    error = error ? error : open_error;
    if (!error)
        error = posix_fallocate(file.descriptor, (off_t)start, (off_t)size);
    if (!error)
        error = file_write(&file, start, input->recovered.items, size);
    if (!error)
        error = file_write(&file, 0, &header, sizeof header);
    if (!error)
        error = file_truncate(&file, start + size);
    file_close(&file);
    return error;
}
