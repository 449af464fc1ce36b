/* Prints a hash of what one call of a trace read back. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/hash.h"
#include "proto/reader.h"

int main(int argc, char **argv)
{
    if (argc != 3) {
        fputs("usage: digest TRACE CALL\n", stderr);
        return 2;
    }
    char *error;
    struct trace *trace = trace_open(argv[1], &error);
    if (!trace) {
        fprintf(stderr, "%s: %s\n", argv[1], error);
        free(error);
        return 2;
    }
    uint64_t number = strtoull(argv[2], NULL, 10);
    uint64_t digest = 0;
    for (struct call *call; (call = trace_next(trace));) {
        if (call->number != number)
            continue;
        PAYLOAD_FOREACH (payload, call) {
            if (payload->role == PAYLOAD_READBACK && trace_load(trace, call, payload))
                digest = hash_bytes(payload->data, payload->size, digest).low;
        }
    }
    printf("%016" PRIx64 "\n", digest);
    trace_close(trace);
    return 0;
}
