#include "triage/isolate/narrow.h"

#include "triage/reduce/candidate.h"
#include "triage/reduce/slice.h"

struct narrowing {
    const struct wrong_value *wrong;
    uint64_t origin; /* its new number */
};

static void replace_results(void *user, uint64_t number, struct call *call, struct rewrite *rewrite)
{
    (void)rewrite;
    const struct narrowing *narrowing = user;
    const struct expectation *expectation = &narrowing->wrong->expectation;
    PAYLOAD_FOREACH (payload, call) {
        if (payload->role != PAYLOAD_READBACK)
            continue;
        if (number == narrowing->wrong->mismatch.result.call.number &&
            payload->origin == narrowing->origin &&
            range_covers(range_at(payload->offset, payload->size), expectation->bytes)) {
            payload->offset = expectation->bytes.start;
            payload->size = expectation->values.count;
            payload->data = expectation->values.items;
        } else {
            payload->role = PAYLOAD_REMOVED;
        }
    }
}

static int write_slice(const struct reduce_options *options, const struct wrong_value *wrong)
{
    const struct compared_result *result = &wrong->mismatch.result;
    struct dependency_graph graph = graph_read(options->trace, options->report->checker);
    bool *kept = memory_zeroed(graph.nodes.count + 1);
    size_t end = 0;
    for (size_t i = 0; i < graph.nodes.count; i++) {
        const struct node *node = &graph.nodes.items[i];
        kept[i] = (node->numbered && node->call.number == result->origin) ||
                  (node->brings_results && node->call.number == result->call.number);
        end = kept[i] ? i + 1 : end;
    }
    slice_grow(&graph, kept, SLICE_DATA, end);
    struct narrowing narrowing = {.wrong = wrong};
    struct candidate candidate = {kept, .amend = replace_results, &narrowing};
    narrowing.origin = candidate_number(&candidate, &graph, result->origin);
    int error = candidate_write(&candidate, options->trace, &graph, options->output_path);
    free(kept);
    graph_free(&graph);
    return error;
}

struct wrong_value narrow_to_wrong_readback(const struct reduce_options *options,
                                            uint64_t first_call)
{
    struct code_cache code = {.analysis = options->report->analysis};
    struct wrong_value wrong =
        examine(trace_summary(options->trace)->path,
                &(struct examination_options){&code,
                                              {.seconds = options->deadline - launch_clock()},
                                              RESULT_READBACK,
                                              first_call})
            .wrong;
    code_cache_free(&code);
    if (wrong_value_exists(&wrong) && write_slice(options, &wrong) != 0)
        wrong.expectation.bytes = (struct range){0};
    return wrong;
}
