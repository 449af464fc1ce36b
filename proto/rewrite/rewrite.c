#include "proto/rewrite/rewrite.h"

#include <errno.h>
#include <unistd.h>

#include "generated/cl.pb-c.h"
#include "proto/note.h"

void rewrite_note(struct call *call, const ProtobufCMessage *note, struct arena *arena)
{
    PAYLOAD_FOREACH (payload, call) {
        if (payload->role != PAYLOAD_NOTE)
            continue;
        void *bytes = arena_alloc(arena, protobuf_c_message_get_packed_size(note));
        payload->size = protobuf_c_message_pack(note, bytes);
        payload->data = bytes;
        return;
    }
}

void rewrite_origins(struct call *call, uint64_t (*renumber)(const void *user, uint64_t number),
                     const void *user, struct arena *arena)
{
    PAYLOAD_FOREACH (payload, call) {
        payload->origin = renumber(user, payload->origin);
        if (payload->role > PAYLOAD_UPLOAD && !payload->origin)
            payload->role = PAYLOAD_REMOVED;
    }
    if (call->function->flags & FUNCTION_OBSERVATION)
        call_set(call, ARG_origin, renumber(user, call_arg(call, ARG_origin)));
    if (call_id(call) != FN_clCreateProgramWithBinary)
        return;
    Pb__ClNote *note = note_unpack(call, &pb__cl_note__descriptor, arena);
    if (note) {
        note->binary_origin = renumber(user, note->binary_origin);
        rewrite_note(call, &note->base, arena);
    }
}

void rewrite_drop_removed(struct call *call)
{
    size_t from_entry = call->entry_payload_count;
    size_t kept = 0;
    for (size_t i = 0; i < call->payload_count; i++) {
        if (call->payloads[i].role == PAYLOAD_REMOVED)
            call->entry_payload_count -= i < from_entry;
        else
            call->payloads[kept++] = call->payloads[i];
    }
    call->payload_count = kept;
}

/* Drops the removed payloads, and loads those that are to be written. False at damage. */
static bool gather_payloads(struct trace *trace, struct call *call)
{
    rewrite_drop_removed(call);
    size_t first = call->phase & CALL_ENTERS ? 0 : call->entry_payload_count;
    for (size_t i = first; i < call->payload_count; i++) {
        if (!call->payloads[i].data && !trace_load(trace, call, &call->payloads[i]))
            return false;
    }
    return true;
}

bool rewrite_call(struct writer *writer, const struct call *call)
{
    struct call entry = *call;
    entry.payload_count = call->entry_payload_count;
    if (call->phase & CALL_ENTERS)
        writer_enter(writer, &entry);
    return !(call->phase & CALL_RETURNS) || writer_return(writer, call);
}

struct writer *rewrite_begin(const char *path, uint64_t run, Pb__Facts facts)
{
    unlink(path);
    struct writer *writer = writer_create(path, run);
    facts.n_functions = 0;
    facts.n_unwritten = 0;
    facts.n_late_sites = 0; /* the calls have them now */
    facts.tally = NULL;
    facts.n_findings = 0; /* they name files and objects, and a copy may be for the public */
    Pb__Excerpt excerpt = facts.excerpt ? *facts.excerpt : (Pb__Excerpt)PB__EXCERPT__INIT;
    excerpt.is_checked = false;
    facts.excerpt = facts.excerpt ? &excerpt : NULL;
    if (writer)
        writer_add_facts(writer, &facts);
    return writer;
}

int trace_rewrite(struct trace *trace, const char *path, Pb__Facts facts, call_editor edit,
                  void *user)
{
    struct writer *writer = rewrite_begin(path, trace_summary(trace)->run, facts);
    if (!writer)
        return errno;
    struct rewrite rewrite = {0};
    bool going = true;
    bool keeps_end = false;
    trace_seek(trace, 0);
    for (const struct call *original; going && (original = trace_next(trace));) {
        struct call call = *original;
        if (call.payload_count)
            call.payloads = arena_copy(&rewrite.arena, call.payloads,
                                       call.payload_count * sizeof *call.payloads);
        if (!call.inserted && (keeps_end = !edit || edit(user, &call, &rewrite)))
            going = gather_payloads(trace, &call) && rewrite_call(writer, &call);
        ARRAY_FOREACH (added, &rewrite.added)
            going = going && rewrite_call(writer, added);
        rewrite.added.count = 0;
        arena_clear(&rewrite.arena);
    }
    ARRAY_FREE(&rewrite.added);
    if (keeps_end && trace_is_whole(trace) && trace_summary(trace)->ending == TRACE_KILLED)
        return writer_close_as_killed(writer);
    return writer_close(writer, !trace_is_whole(trace));
}
