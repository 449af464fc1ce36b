/* Prints all that the reader gives for a trace, uninterpreted: a JSON array for each step. */
#include <inttypes.h>
#include <stdio.h>

#include "base/hash.h"
#include "proto/reader.h"

static void print_call(struct trace *trace, struct call *call)
{
    printf("[%d, %" PRIu32 ", %" PRIu64 ", \"%s\", %d, %" PRIu32 ", [", call->phase, call->thread,
           call->number, call->function->name, call->inserted, call->site);
    for (size_t i = 0; i < call->function->param_count; i++)
        printf("%s%" PRIu64, i ? ", " : "", call->args[i]);
    printf("], %" PRIu64 ", %" PRId32 ", [", call->result, call->error);
    PAYLOAD_FOREACH (payload, call) {
        const void *data = trace_load(trace, call, payload);
        printf("%s[%d, %d, %" PRIu64 ", %" PRIu64 ", %" PRIu64 ", %" PRIu64 "]",
               payload == call->payloads ? "" : ", ", payload->role, payload->arg, payload->origin,
               payload->offset, payload->size, data ? hash_bytes(data, payload->size, 0).low : 0);
    }
    puts("]]");
}

int main(int argc, char **argv)
{
    char *error = "usage: listing TRACE";
    struct trace *trace = argc == 2 ? trace_open(argv[1], &error) : NULL;
    for (struct call *call; trace && (call = trace_next(trace));)
        print_call(trace, call);
    const char *problem = trace ? trace_damage(trace) : error;
    if (problem)
        fprintf(stderr, "%s\n", problem);
    trace_close(trace);
    return problem != NULL;
}
