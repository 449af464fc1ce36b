#include "replay/runner/protocol.h"

#include <endian.h>
#include <sys/param.h>
#include <sys/stat.h>

#include "proto/message.h"

enum { MAX_GREETING = 80, MAX_MESSAGE_SIZE = 64 << 20 };

const char *protocol_read_greeting(FILE *from, struct arena *arena)
{
    char *line = NULL;
    size_t capacity = 0;
    const char *greeting = NULL;
    while (!greeting && getline(&line, &capacity, from) > 0) {
        /* A prompt may precede it on its line. */
        size_t size = strlen(line);
        const char *at = line + size - MIN(size, MAX_GREETING);
        for (; (at = strstr(at, "gpusync ")); at++) {
            int length = 0;
            if (sscanf(at, "gpusync %*s protocol %*[0-9]%n", &length) == 0 && length)
                greeting = arena_copy(arena, at, length);
        }
    }
    free(line);
    return greeting;
}

static bool write_size(FILE *to, uint64_t size)
{
    size = htole64(size);
    return fwrite(&size, sizeof size, 1, to) == 1;
}

static bool read_size(FILE *from, uint64_t *size)
{
    if (fread(size, sizeof *size, 1, from) != 1)
        return false;
    *size = le64toh(*size);
    return true;
}

void protocol_write_message(FILE *to, const ProtobufCMessage *message)
{
    byte_array bytes = {0};
    message_append(&bytes, message);
    write_size(to, bytes.count);
    fwrite(bytes.items, 1, bytes.count, to);
    ARRAY_FREE(&bytes);
}

void *protocol_read_message(FILE *from, const ProtobufCMessageDescriptor *type, struct arena *arena)
{
    uint64_t size;
    if (!read_size(from, &size) || size > MAX_MESSAGE_SIZE)
        return NULL;
    void *bytes = memory_resize(NULL, size, 1);
    bool is_whole = fread(bytes, 1, size, from) == size;
    void *message = is_whole ? message_unpack(type, bytes, size, arena) : NULL;
    free(bytes);
    return message;
}

static bool copy_bytes(FILE *to, FILE *from, uint64_t size)
{
    char buffer[1 << 16];
    for (size_t piece; (piece = size < sizeof buffer ? size : sizeof buffer); size -= piece) {
        if (fread(buffer, piece, 1, from) != 1 || fwrite(buffer, piece, 1, to) != 1)
            return false;
    }
    return fflush(to) == 0;
}

bool protocol_write_file(FILE *to, FILE *file)
{
    struct stat status;
    uint64_t size = file && fstat(fileno(file), &status) == 0 ? status.st_size : 0;
    if (file)
        rewind(file);
    return write_size(to, size) && copy_bytes(to, file, size);
}

bool protocol_read_file(FILE *from, FILE *file)
{
    uint64_t size;
    return read_size(from, &size) && copy_bytes(file, from, size);
}

/* Borrows its strings. */
static Pb__RemoteDevice describe_device(enum family family, const struct device_request *request,
                                        const struct driver *driver)
{
    Pb__RemoteDevice device = PB__REMOTE_DEVICE__INIT;
    device.family = family;
    device.driver = driver->remote_name ? driver->remote_name : driver->name;
    /* The variables of a local driver describe this machine. */
    device.n_variables = driver->remote_name ? driver->environment.count : 0;
    device.variables = driver->environment.items;
    device.search = request->search;
    device.index = request->index;
    return device;
}

void protocol_write_request(FILE *to, const struct job *job, const struct child_options *options)
{
    Pb__RemoteRequest request = PB__REMOTE_REQUEST__INIT;
    Pb__RemoteDevice devices[FAMILY_COUNT];
    Pb__RemoteDevice *pointers[FAMILY_COUNT];
    request.devices = pointers;
    for (enum family family = 0; family < FAMILY_COUNT; family++) {
        if (job->requests[family].search == SEARCH_NOTHING)
            continue;
        devices[family] = describe_device(family, &job->requests[family], options->drivers[family]);
        pointers[request.n_devices++] = &devices[family];
    }
    request.has_trace = *job->trace_path != '\0';
    request.wants_output = *job->output_path != '\0';
    request.is_sparse = job->is_sparse;
    request.fill = job->fill;
    request.silent = options->silent || options->log_path;
    request.sync_mode = job->sync.mode;
    request.sync_first_call = job->sync.first_call;
    request.sync_last_call = job->sync.last_call;
    request.last_call = job->probes.last_call;
    request.capture_first_call = job->probes.capture.first_call;
    request.capture_last_call = job->probes.capture.last_call;
    request.capture_object = job->probes.capture.storage;
    request.capture_level = job->probes.capture.level;
    request.n_snapshot_calls = job->probes.snapshots.count;
    request.snapshot_calls = (uint64_t *)job->probes.snapshots.calls;
    request.snapshots_only_outputs = job->probes.snapshots.only_outputs;
    request.guard = job->probes.guard;
    request.omits_uploads = job->probes.omits_uploads;
    request.skips_unused_programs = job->probes.skips_unused_programs;
    request.is_unoptimised = job->probes.is_unoptimised;
    request.call_seconds = options->limits.all;
    request.work_seconds = options->limits.work;
    request.cpu_seconds = options->limits.cpu;
    fputs(PROTOCOL_GREETING "\n", to);
    protocol_write_message(to, &request.base);
}

bool protocol_apply_request(const Pb__RemoteRequest *request, struct job *job,
                            struct child_options *options)
{
    for (size_t i = 0; i < request->n_devices; i++) {
        const Pb__RemoteDevice *device = request->devices[i];
        if (device->family >= FAMILY_COUNT || device->search > SEARCH_ALL)
            return false;
        struct device_request *wanted = &job->requests[device->family];
        wanted->search = device->search;
        wanted->index = device->index;
    }
    if (request->sync_mode > SYNC_FIX || request->fill > UINT8_MAX ||
        request->n_snapshot_calls > MAX_SNAPSHOTS)
        return false;
    job->is_sparse = request->is_sparse;
    job->fill = request->fill;
    job->sync =
        (struct sync_plan){request->sync_mode, request->sync_first_call, request->sync_last_call};
    job->probes = (struct probes){
        .last_call = request->last_call,
        .capture = {request->capture_first_call, request->capture_last_call,
                    request->capture_object, request->capture_level},
        .snapshots.only_outputs = request->snapshots_only_outputs,
        .guard = request->guard,
        .omits_uploads = request->omits_uploads,
        .skips_unused_programs = request->skips_unused_programs,
        .is_unoptimised = request->is_unoptimised,
    };
    for (size_t i = 0; i < request->n_snapshot_calls; i++)
        job->probes.snapshots.calls[job->probes.snapshots.count++] = request->snapshot_calls[i];
    options->silent = request->silent;
    options->limits = (struct time_limits){request->call_seconds, request->work_seconds,
                                           .cpu = request->cpu_seconds};
    return true;
}

void protocol_write_reply(FILE *to, const struct job *job)
{
    Pb__RemoteReply reply = PB__REMOTE_REPLY__INIT;
    /* A driver may have overwritten any part of the job. */
    char *message = memory_printf("%.*s", (int)sizeof job->ending_message, job->ending_message);
    uint32_t function = job->progress.function;
    reply.ending = job->ending;
    reply.ending_message = message;
    reply.call = job->progress.call;
    if (reply.call && function < FUNCTION_COUNT)
        reply.function = (char *)functions[function].name;
    reply.has_filled = job->progress.has_filled;
    reply.has_unguarded = job->progress.has_unguarded;
    reply.compared = job->compared;
    reply.compared_bytes = job->compared_bytes;
    reply.undefined_bytes = job->undefined_bytes;
    reply.differs = job->differs;
    reply.output_error = job->output_error;
    fputs(PROTOCOL_GREETING "\n", to);
    protocol_write_message(to, &reply.base);
    free(message);
}

bool protocol_apply_reply(const Pb__RemoteReply *reply, struct job *job)
{
    if (reply->ending > OUTCOME_HUNG)
        return false;
    const struct function *function = function_find(reply->function);
    job->ending = reply->ending;
    snprintf(job->ending_message, sizeof job->ending_message, "%s", reply->ending_message);
    job->progress.call = reply->call;
    job->progress.function = function ? function->id : FUNCTION_COUNT;
    job->progress.has_filled = reply->has_filled;
    job->progress.has_unguarded = reply->has_unguarded;
    job->compared = reply->compared;
    job->compared_bytes = reply->compared_bytes;
    job->undefined_bytes = reply->undefined_bytes;
    job->differs = reply->differs != 0;
    job->output_error = reply->output_error;
    return true;
}
