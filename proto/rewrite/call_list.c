#include "proto/rewrite/call_list.h"

#include <errno.h>

#include "proto/message.h"
#include "proto/rewrite/rewrite.h"

static struct call copy_of(struct call_list *list, struct trace *trace, const struct call *original)
{
    struct call call = *original;
    call.phase = CALL_WHOLE;
    call.payloads = arena_alloc(&list->arena, call.payload_count * sizeof *call.payloads);
    for (size_t i = 0; i < call.payload_count; i++) {
        struct payload *payload = &original->payloads[i];
        const void *data = payload->data ? payload->data : trace_load(trace, original, payload);
        call.payloads[i] = *payload;
        call.payloads[i].size = data ? payload->size : 0;
        call.payloads[i].data = arena_copy(&list->arena, data ? data : "", call.payloads[i].size);
    }
    return call;
}

struct call_list call_list_read(const char *path)
{
    struct call_list list = {0};
    struct trace *trace = trace_try_open(path);
    if (!trace)
        return list;
    for (const struct call *call; (call = trace_next(trace));) {
        if (call->inserted || call->function->id == FUNCTION_COUNT)
            continue;
        struct call *entry = call->phase & CALL_ENTERS ? NULL : call_list_find(&list, call->number);
        if (entry)
            *entry = copy_of(&list, trace, call);
        else
            ARRAY_PUSH(&list.calls, copy_of(&list, trace, call));
    }
    byte_array packed = {0};
    message_append(&packed, &trace_summary(trace)->facts->base);
    list.facts = message_unpack(&pb__facts__descriptor, packed.items, packed.count, &list.arena);
    ARRAY_FREE(&packed);
    trace_close(trace);
    return list;
}

void call_list_free(struct call_list *list)
{
    ARRAY_FREE(&list->calls);
    arena_clear(&list->arena);
}

struct call *call_list_find(const struct call_list *list, uint64_t number)
{
    ARRAY_FOREACH (call, &list->calls) {
        if (call->number == number)
            return call;
    }
    return NULL;
}

struct call *call_list_add(struct call_list *list, struct call call)
{
    call.number = list->calls.count ? list->calls.items[list->calls.count - 1].number + 1 : 1;
    ARRAY_PUSH(&list->calls, call);
    return &list->calls.items[list->calls.count - 1];
}

void call_list_remove(struct call_list *list, const struct call *call)
{
    size_t index = (size_t)(call - list->calls.items);
    memmove(list->calls.items + index, call + 1, (--list->calls.count - index) * sizeof *call);
}

int call_list_write(const struct call_list *list, const char *path)
{
    if (!list->facts)
        return EIO;
    struct writer *writer = rewrite_begin(path, 0, *list->facts);
    if (!writer)
        return errno;
    ARRAY_FOREACH (call, &list->calls)
        rewrite_call(writer, call);
    return writer_close(writer, false);
}
