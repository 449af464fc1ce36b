#include <inttypes.h>

#include "proto/rewrite/edit.h"
#include "triage/ticket/ticket.h"

enum payload_content { HOLDS_SOURCE, HOLDS_BINARY, HOLDS_INPUT, HOLDS_RESULT, HOLDS_NOTHING };

static enum payload_content content_of(const struct call *call, const struct payload *payload)
{
    enum function_id id = call_id(call);
    bool is_binary = id == FN_clCreateProgramWithBinary || id == FN_clCreateProgramWithIL ||
                     id == FN_glProgramBinary || id == FN_glShaderBinary;
    bool is_included = payload->role == PAYLOAD_NOTE && call_has(call, ARG_options);
    if (is_included || (call_gives_source(call) && payload->role == PAYLOAD_ARGUMENT))
        return HOLDS_SOURCE;
    if (is_binary && payload->size > sizeof(uint64_t) && payload->role != PAYLOAD_NOTE)
        return HOLDS_BINARY;
    if (payload->role < PAYLOAD_UPLOAD)
        return HOLDS_NOTHING;
    return payload->role >= PAYLOAD_READBACK ? HOLDS_RESULT : HOLDS_INPUT;
}

static void disclose_contents(string_list *list, const struct ticket *ticket)
{
    const char *descriptions[] = {
        [HOLDS_SOURCE] = ticket->keeps_paths  ? "of source, with any comments and included files"
                         : ticket->keeps_more ? "of preprocessed source"
                                              : "of preprocessed source, without unused code",
        [HOLDS_BINARY] = "of program binaries, unchanged, which may hold names and paths",
        [HOLDS_INPUT] = ticket->keeps_paths || ticket->has_unfollowed_reads || ticket->keeps_more
                            ? "of data, some of which the device may never read"
                            : "of data, which holds only what the device reads or a formula gives",
        [HOLDS_RESULT] = "of results",
    };
    uint64_t sizes[HOLDS_NOTHING + 1] = {0};
    trace_seek(ticket->trace, 0);
    for (const struct call *call; (call = trace_next(ticket->trace));) {
        size_t first = call->phase & CALL_ENTERS ? 0 : call->entry_payload_count;
        for (size_t i = first; i < call->payload_count; i++)
            sizes[content_of(call, &call->payloads[i])] += call->payloads[i].size;
    }
    ARRAY_PUSH(list, memory_printf("%" PRIu64 " calls with their arguments",
                                   trace_summary(ticket->trace)->calls));
    for (size_t i = 0; i < HOLDS_NOTHING; i++) {
        if (sizes[i])
            ARRAY_PUSH(list, memory_printf("%" PRIu64 " bytes %s", sizes[i], descriptions[i]));
    }
}

string_list ticket_disclosures(const struct ticket *ticket)
{
    string_list list = {0};
    if (ticket->trace)
        disclose_contents(&list, ticket);
    string_list_add(&list, ticket->kind == TICKET_LAUNCH
                               ? "the program's name"
                               : "the names of the program, and of the files that make the calls");
    string_list_add(&list, "the drivers, their settings, the kernel's version and the time");
    if (ticket->keeps_paths)
        string_list_add(&list, "the command line, labels, logs and paths, with any names in them");
    return list;
}
