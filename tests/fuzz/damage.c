/* Cuts a trace at each byte, and changes each byte of its chunks. */
#include <fcntl.h>
#include <unistd.h>

#include "base/hash.h"
#include "cli/command.h"
#include "proto/file/format.h"
#include "proto/reader.h"
#include "tests/fuzz/fuzz.h"

enum { COMMAND_EVERY = 5 };

typedef ARRAY(uint64_t) digest_array;

/* 0 if a payload is damaged. */
static uint64_t digest_of(struct trace *trace, struct call *call)
{
    uint64_t words[] = {call->number, call->function->id, call->thread, call->site, call->result};
    uint64_t digest = hash_bytes(words, sizeof words, call->error).low;
    digest = hash_bytes(call->args, call->function->param_count * sizeof *call->args, digest).low;
    PAYLOAD_FOREACH (payload, call) {
        const void *data = trace_load(trace, call, payload);
        if (!data)
            return 0;
        digest = hash_bytes(data, payload->size, digest ^ payload->offset ^ payload->role).low;
    }
    return digest | 1;
}

/* Of the calls that returned. Returns whether the reader said that something is lost. */
static bool read_digests(digest_array *digests)
{
    char *error;
    struct trace *trace = trace_open(TRACE, &error);
    for (struct call *call; trace && (call = trace_next(trace));) {
        uint64_t digest = call->phase & CALL_RETURNS ? digest_of(trace, call) : 0;
        if (digest)
            ARRAY_PUSH(digests, digest);
    }
    bool has_told = !trace || trace_damage(trace);
    trace_close(trace);
    free(error);
    return has_told;
}

/* The commands take turns. Those that need no contents rightly miss a damaged block. */
static void try_command(size_t turn, bool must_notice)
{
    static const struct {
        int (*run)(int, char **);
        const char *line;
    } commands[] = {
        {command_info, "info --full"},  {command_dump, "dump"},
        {command_check, "check"},       {command_show, "show"},
        {command_view, "view -o page"}, {command_view, "view --perfetto -o page"},
        {command_diff, "diff whole"},   {command_export, "export -o program.c"},
    };
    turn %= LENGTH_OF(commands);
    int status = fuzz_command(commands[turn].run, "%s " TRACE, commands[turn].line);
    if (must_notice && (status == STATUS_OK || !*fuzz_stderr))
        fuzz_fail("`%s` takes a damaged trace for whole", commands[turn].line);
}

static size_t check_prefix(const digest_array *truth, size_t place, size_t turn, bool is_cut)
{
    digest_array digests = {0};
    bool has_told = read_digests(&digests);
    size_t count = digests.count;
    if (count > truth->count ||
        (count && memcmp(digests.items, truth->items, count * sizeof(uint64_t)) != 0))
        fuzz_fail("damage at byte %zu changes a call", place);
    if (count < truth->count && !has_told)
        fuzz_fail("damage at byte %zu loses calls, and nothing says so", place);
    if (turn % COMMAND_EVERY == 0)
        try_command(turn / COMMAND_EVERY, is_cut && count < truth->count);
    ARRAY_FREE(&digests);
    return count;
}

void fuzz_damage(const byte_array *whole, size_t stride)
{
    fuzz_write_file("whole", whole->items, whole->count);
    fuzz_write_file(TRACE, whole->items, whole->count);
    digest_array truth = {0};
    if (read_digests(&truth) || !truth.count)
        fuzz_fail("the trace is damaged already");

    /* No checksum covers the ring, or the header's description of the ring. */
    const struct file_header *header = (const void *)whole->items;
    bool has_ring = !header->index_offset;
    size_t end = has_ring ? header->checkpoints[header->current].chunks_end : whole->count;
    int file = open(TRACE, O_WRONLY | O_CLOEXEC);
    size_t turn = 0;
    for (size_t place = has_ring ? sizeof *header : 0; place < end; place += stride) {
        bool is_changed =
            pwrite(file, &(uint8_t){whole->items[place] ^ 0x41}, 1, (off_t)place) == 1;
        check_prefix(&truth, place, turn++, false);
        if (!is_changed || pwrite(file, whole->items + place, 1, (off_t)place) != 1)
            fuzz_fail("cannot change the trace");
    }
    size_t survivors = truth.count;
    for (size_t size = whole->count - 1; size < whole->count; size -= stride) {
        if (ftruncate(file, (off_t)size) != 0)
            fuzz_fail("cannot cut the trace");
        size_t count = check_prefix(&truth, size, turn++, true);
        if (count > survivors)
            fuzz_fail("a cut at byte %zu leaves more than a later one", size);
        survivors = count;
    }
    close(file);
    ARRAY_FREE(&truth);
}
