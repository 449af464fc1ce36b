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

static bool read_bytes(struct source *source, uint64_t offset, void *output, size_t size)
{
    if (offset < source->chunks_end)
        return read_file(source->descriptor, offset, output, size);
    offset -= source->chunks_end;
    if (offset > source->recovered.count || size > source->recovered.count - offset)
        return false;
    if (size)
        memcpy(output, source->recovered.items + offset, size);
    return true;
}

static bool read_chunk_header(struct source *source, uint64_t offset, struct chunk_header *header)
{
    uint64_t end = offset < source->chunks_end ? source->file_size : UINT64_MAX;
    return read_bytes(source, offset, header, sizeof *header) && chunk_header_is_sound(header) &&
           offset + sizeof *header + header->stored_size <= end;
}

static bool read_chunk_body(struct source *source, uint64_t offset,
                            const struct chunk_header *header, void *output)
{
    void *stored = header->planes ? ARRAY_RESERVE(&source->stored, header->stored_size) : output;
    return read_bytes(source, offset + sizeof *header, stored, header->stored_size) &&
           chunk_decode(&source->coder, header, stored, output);
}

/* The caller frees the message's bytes. */
static bool read_message(struct source *source, uint64_t offset, enum chunk_type type,
                         byte_array *message)
{
    struct chunk_header header;
    if (!read_chunk_header(source, offset, &header) || header.type != type)
        return false;
    ARRAY_RESERVE(message, header.size);
    message->count = header.size;
    return read_chunk_body(source, offset, &header, message->items);
}

void source_damaged(struct source *source, uint64_t offset)
{
    if (!source->damage) {
        source->damage = memory_printf("the trace is damaged at byte %" PRIu64
                                       " and the calls from there on are lost; %s",
                                       offset, COPY_AGAIN);
    }
}

void source_past_limit(struct source *source, const char *excess)
{
    if (!source->damage) {
        source->damage = memory_printf("the trace is past a limit, since it has %s, and the calls "
                                       "from there on are not read; record less of the program",
                                       excess);
    }
}

void *source_unpack(struct source *source, const ProtobufCMessageDescriptor *type,
                    const byte_array *bytes)
{
    void *message = message_unpack(type, bytes->items, bytes->count, NULL);
    if (!message && errno == EMSGSIZE)
        source_past_limit(source, "a message that would grow by more than 256 MiB in memory");
    return message;
}

static void note_truncation(struct source *source)
{
    if (!source->damage) {
        source->damage = memory_printf("the trace is truncated at byte %" PRIu64
                                       " and whatever followed is lost; %s",
                                       source->file_size, COPY_AGAIN);
    }
}

/* Stores how far back the block's base is in *base, or takes a base for damage if that is NULL. */
static bool read_block(struct source *source, uint64_t number, void *output, size_t size,
                       uint32_t *base)
{
    const word_array *offsets = &source->index.block_offsets;
    uint64_t offset = number - 1 < offsets->count ? offsets->items[number - 1] : source->chunks_end;
    struct chunk_header header;
    if (number - 1 < offsets->count && read_chunk_header(source, offset, &header) &&
        header.type == CHUNK_BLOCK && header.size == size && (base || !header.base) &&
        read_chunk_body(source, offset, &header, output)) {
        if (base)
            *base = header.base;
        return true;
    }
    source_damaged(source, offset);
    return false;
}

bool source_read_block(struct source *source, uint64_t number, void *output, size_t size)
{
    uint32_t base;
    if (!read_block(source, number, output, size, &base))
        return false;
    if (base == 0)
        return true;
    if (!read_block(source, number - base, ARRAY_RESERVE(&source->base, size), size, NULL))
        return false;
    chunk_toggle_base(output, source->base.items, size);
    return true;
}

Pb__Batch *source_read_batch(struct source *source, uint64_t offset)
{
    byte_array message = {0};
    Pb__Batch *batch = NULL;
    if (read_message(source, offset, CHUNK_BATCH, &message))
        batch = source_unpack(source, &pb__batch__descriptor, &message);
    ARRAY_FREE(&message);
    if (!batch)
        source_damaged(source, offset);
    return batch;
}

static bool load_index(struct source *source)
{
    byte_array message = {0};
    source->chunks_end = source->file_size;
    bool loaded = read_message(source, source->header.index_offset, CHUNK_INDEX, &message) &&
                  index_unpack(&source->index, &message);
    ARRAY_FREE(&message);
    if (loaded)
        source->chunks_end = source->header.index_offset;
    return loaded;
}

static bool index_chunk(struct source *source, uint64_t offset, const struct chunk_header *header)
{
    if (header->type == CHUNK_BLOCK) {
        ARRAY_PUSH(&source->index.block_offsets, offset);
        return true;
    }
    Pb__Batch *batch = source_read_batch(source, offset);
    bool has_room = !batch || source->index.facts.count + batch->facts.len <= MAX_CHUNK_SIZE;
    if (!has_room)
        source_past_limit(source, "more than 256 MiB of facts");
    bool sound = batch && has_room && index_add_batch(&source->index, offset, batch);
    pb__batch__free_unpacked(batch, NULL);
    return sound;
}

/* Indexes the chunks before `end`. False if it met damage. */
static bool scan(struct source *source, uint64_t end)
{
    source->chunks_end = end;
    if (end > source->file_size)
        note_truncation(source);
    uint64_t offset = sizeof source->header;
    struct chunk_header header;
    while (offset < end && read_chunk_header(source, offset, &header) &&
           index_chunk(source, offset, &header))
        offset += sizeof header + header.stored_size;
    if (offset != end)
        source_damaged(source, offset);
    return offset == end;
}

static int keep_chunk(void *user, uint64_t offset, const struct chunk_header *header,
                      const void *stored)
{
    (void)offset;
    struct source *source = user;
    ARRAY_APPEND(&source->recovered, header, sizeof *header);
    ARRAY_APPEND(&source->recovered, stored, header->stored_size);
    return 0;
}

/* Reads as much of the ring's contents as the file still has. */
static void read_ring(struct source *source, const struct checkpoint *checkpoint,
                      byte_array *records)
{
    uint64_t wanted = source->header.ring_head - checkpoint->ring_tail;
    if (checkpoint->ring_size > MAX_RING_SIZE || wanted > checkpoint->ring_size ||
        checkpoint->ring_offset > INT64_MAX) {
        source_damaged(source, offsetof(struct file_header, checkpoints));
        return;
    }
    ARRAY_RESERVE(records, wanted);
    while (records->count < wanted) {
        uint64_t position = (checkpoint->ring_tail + records->count) % checkpoint->ring_size;
        uint64_t offset = checkpoint->ring_offset + position;
        uint64_t size = wanted - records->count;
        if (size > checkpoint->ring_size - position)
            size = checkpoint->ring_size - position;
        if (offset < source->file_size && size > source->file_size - offset)
            size = source->file_size - offset;
        if (!read_file(source->descriptor, offset, records->items + records->count, size)) {
            note_truncation(source);
            return;
        }
        records->count += size;
    }
}

static void recover_ring(struct source *source, const struct checkpoint *checkpoint)
{
    byte_array records = {0};
    read_ring(source, checkpoint, &records);
    /* A live recording may have reused the ring meanwhile. Its chunks are enough then. */
    struct file_header now;
    if (source->being_written && read_file(source->descriptor, 0, &now, sizeof now) &&
        memcmp(&now.checkpoints[now.current & 1], checkpoint, sizeof *checkpoint) != 0)
        records.count = 0;
    struct packer *packer = packer_create(&source->index, source->chunks_end, keep_chunk, source);
    if (packer_pack(packer, records.items, records.count) != 0)
        source_damaged(source, checkpoint->ring_offset);
    packer_destroy(packer);
    ARRAY_FREE(&records);
}

static void find_chunks(struct source *source)
{
    uint64_t index_offset = source->header.index_offset;
    const struct checkpoint *checkpoint = &source->header.checkpoints[source->header.current & 1];
    if (index_offset && load_index(source))
        return;
    if (!scan(source, checkpoint->chunks_end))
        return;
    if (index_offset) {
        source->damage = memory_printf("the trace is truncated or damaged in its index, though "
                                       "every call survives; " COPY_AGAIN);
    } else if (checkpoint->ring_size) {
        recover_ring(source, checkpoint);
    }
}

static char *read_header(struct source *source)
{
    struct file_header *header = &source->header;
    size_t size = source->file_size < sizeof *header ? source->file_size : sizeof *header;
    if (size == 0)
        return memory_printf("the file is empty, not a trace; " RECORD_ONE);
    if (!read_file(source->descriptor, 0, header, size))
        return memory_printf("cannot read it: %s; " COPY_AGAIN, strerror(errno));
    if (memcmp(header->magic, FILE_MAGIC,
               size < sizeof header->magic ? size : sizeof header->magic) != 0)
        return memory_printf("not a gpusync trace; " RECORD_ONE);
    if (size < sizeof *header)
        return memory_printf("the trace is truncated within its header; " COPY_AGAIN);
    if (header->version != FORMAT_VERSION) {
        return memory_printf("the trace has format version %" PRIu32 " and this gpusync reads "
                             "version %d; use a newer gpusync",
                             header->version, FORMAT_VERSION);
    }
    return NULL;
}

static char *open_header(struct source *source, const char *path)
{
    /* O_NONBLOCK keeps a named pipe from holding up the open. */
    *source = (struct source){.descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK)};
    struct stat status;
    if (source->descriptor < 0 || fstat(source->descriptor, &status) != 0) {
        return memory_printf("%s; %s", strerror(errno),
                             errno == ENOENT ? "check the name, or " RECORD_ONE
                                             : "check the name and the permissions");
    }
    if (!S_ISREG(status.st_mode))
        return memory_printf("not a regular file; give the path of a .gpusync trace");
    source->file_size = (uint64_t)status.st_size;
    struct flock lock = {.l_type = F_RDLCK, .l_len = 1};
    source->being_written =
        fcntl(source->descriptor, F_GETLK, &lock) == 0 && lock.l_type != F_UNLCK;
    return read_header(source);
}

char *source_open(struct source *source, const char *path)
{
    char *error = open_header(source, path);
    if (error)
        return error;
    find_chunks(source);
    return NULL;
}

void source_close(struct source *source)
{
    if (source->descriptor >= 0)
        close(source->descriptor);
    ARRAY_FREE(&source->recovered);
    ARRAY_FREE(&source->stored);
    ARRAY_FREE(&source->base);
    index_free(&source->index);
    chunk_coder_free(&source->coder);
    free(source->damage);
}

uint64_t trace_run_of(const char *path)
{
    struct source source;
    char *error = open_header(&source, path);
    uint64_t run = error ? 0 : source.header.run;
    free(error);
    source_close(&source);
    return run;
}

bool trace_is_being_written(const char *path)
{
    struct source source;
    free(open_header(&source, path));
    source_close(&source);
    return source.being_written;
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

int source_seal(struct source *source, const char *path, const Pb__Facts *facts)
{
    if (source->being_written || source->damage)
        return source->damage ? EBADMSG : EBUSY;
    uint64_t start = source->chunks_end;
    struct packer *packer =
        packer_create(&source->index, start + source->recovered.count, keep_chunk, source);
    if (facts)
        add_facts(packer, facts);
    struct file_header header = source->header;
    header.index_offset = packer_offset(packer);
    header.checkpoints[header.current & 1] = (struct checkpoint){.chunks_end = header.index_offset};
    int error = packer_finish(packer);
    packer_destroy(packer);

    /* The new end may overwrite the old index or ring, so make sure first that it will fit. */
    struct file file;
    size_t size = source->recovered.count;
    int open_error = file_open(&file, path, 0);
    error = error ? error : open_error;
    if (!error)
        error = posix_fallocate(file.descriptor, (off_t)start, (off_t)size);
    if (!error)
        error = file_write(&file, start, source->recovered.items, size);
    if (!error)
        error = file_write(&file, 0, &header, sizeof header);
    if (!error)
        error = file_truncate(&file, start + size);
    file_close(&file);
    return error;
}
