/* Makes the sources and the build options smaller. */
#include "generated/cl.pb-c.h"
#include "proto/note.h"
#include "triage/isolate/state.h"
#include "triage/public/sources.h"
#include "triage/source/shrink.h"

struct shrinking {
    struct isolator *isolator;
    uint64_t call; /* that gives the source */
};

static void remove_argument(struct call_list *list, uint64_t position)
{
    for (size_t i = list->calls.count; i-- > 0;) {
        struct call *call = &list->calls.items[i];
        uint64_t index = call_arg(call, ARG_arg_index);
        Pb__ClNote *note = call_id(call) == FN_clCreateKernel
                               ? note_unpack(call, &pb__cl_note__descriptor, &list->arena)
                               : NULL;
        if (note && note->n_kernels) {
            note->kernels[0]->argument_count--;
            rewrite_note(call, &note->base, &list->arena);
        }
        if (call_has(call, ARG_arg_index) && index == position)
            call_list_remove(list, call);
        else if (index > position)
            call_set(call, ARG_arg_index, index - 1);
    }
}

static bool accepts(void *user, const char *text, int parameter)
{
    const struct shrinking *shrinking = user;
    struct isolator *isolator = shrinking->isolator;
    struct call_list list = isolator_read(isolator);
    struct call *call = call_list_find(&list, shrinking->call);
    if (call)
        call_set_source(call, text, &list.arena);
    if (parameter != NO_PARAMETER)
        remove_argument(&list, (uint64_t)parameter);
    if (!isolator_try(isolator, &list))
        return false;
    isolator->result->lines = text_count_lines(text);
    return true;
}

static bool must_stop(void *user)
{
    return isolator_must_stop(((struct shrinking *)user)->isolator);
}

bool shrink_sources(struct isolator *isolator)
{
    struct call_list list = isolator_read(isolator);
    struct source_roots roots = {0};
    bool progressed = false;
    ARRAY_FOREACH (call, &list.calls) {
        const char *text = call_source(call, &list.arena);
        source_roots_add_made(&roots, call);
        if (text)
            source_roots_add_imports(&roots, text);
    }
    ARRAY_FOREACH (call, &list.calls) {
        const char *text = isolator->is_public ? call_source(call, &list.arena) : NULL;
        struct shrinking shrinking = {isolator, call->number};
        if (!text)
            continue;
        isolator->result->lines = text_count_lines(text);
        progressed |=
            source_shrink(text, &(struct source_test){&roots, call->function->api == API_GL,
                                                      &shrinking, accepts, must_stop});
    }
    map_free(&roots.names, NULL);
    call_list_free(&list);
    return progressed;
}

/* Returns whether the options after the call's first `kept` bytes have lost their first word. */
static bool try_without_option(struct isolator *isolator, uint64_t number, size_t kept,
                               size_t length)
{
    struct call_list list = isolator_read(isolator);
    struct call *call = call_list_find(&list, number);
    struct elements old = call ? call_elements(call, ARG_options) : (struct elements){0};
    char *options = (char *)old.data;
    if (!options || kept + length > old.count) {
        call_list_free(&list);
        return false;
    }
    memmove(options + kept, options + kept + length, old.count - kept - length);
    size_t size = old.count - length;
    size -= size && options[size - 1] == ' ';
    call_drop_pointee(call, ARG_options);
    if (size)
        call_set_pointee(call, ARG_options, PAYLOAD_ARGUMENT, options, size, &list.arena);
    return isolator_try(isolator, &list);
}

/* Without the language's version, one driver may accept what another must refuse. */
bool drop_build_options(struct isolator *isolator)
{
    struct call_list list = isolator_read(isolator);
    bool progressed = false;
    ARRAY_FOREACH (call, &list.calls) {
        struct elements given = call_elements(call, ARG_options);
        const char *option = given.count && isolator->is_public ? given.data : "";
        for (size_t kept = 0, length; *option; option += length) {
            length = strcspn(option, " ");
            length += option[length] == ' ';
            bool is_dropped = !starts_with(option, "-cl-std=") &&
                              try_without_option(isolator, call->number, kept, length);
            kept += is_dropped ? 0 : length;
            progressed |= is_dropped;
        }
    }
    call_list_free(&list);
    return progressed;
}
