/* What diff, triage, reduce and report do with a trace between their replays. */
#include "cli/command.h"
#include "model/dependencies.h"
#include "tests/fuzz/script.h"
#include "triage/public/public.h"
#include "triage/reduce/candidate.h"
#include "triage/reduce/slice.h"
#include "triage/reduce/validity.h"

static void slice(struct trace *trace, struct checker *checker, uint64_t choice)
{
    struct dependencies dependencies = dependencies_read(trace, checker_options(checker)->facts);
    if (dependencies.commands.count) {
        const struct command *last =
            &dependencies.commands.items[choose(&choice, dependencies.commands.count)];
        free(dependencies_slice(&dependencies, last->call.number, last->call.number).items);
        free(dependencies_last_writers(&dependencies, last, last->call.number).items);
    }
    dependencies_free(&dependencies);
}

static void reduce(struct trace *trace, struct checker *checker, uint64_t choice)
{
    struct dependency_graph graph = graph_read(trace, checker);
    size_t count = graph.nodes.count;
    bool *kept = memory_zeroed(count + 1);
    size_t last = count ? count - 1 - choose(&choice, count) / 4 : 0;
    kept[last] = true;
    slice_grow(&graph, kept, choose(&choice, 2) ? SLICE_DATA : SLICE_UPLOADS, count ? last + 1 : 0);
    kept[choose(&choice, count + 1)] = false;
    slice_prune(&graph, kept);
    struct candidate candidate = {kept, .without_results = choose(&choice, 2)};
    if (graph.data_payloads.count && choose(&choice, 2)) {
        candidate.trimmed = &graph.data_payloads.items[choose(&choice, graph.data_payloads.count)];
        candidate.kept_bytes = range_at(candidate.trimmed->range.start + choose(&choice, 64), 16);
    }
    char *error = NULL;
    struct trace *smaller = candidate_write(&candidate, trace, &graph, "candidate") == 0
                                ? trace_open("candidate", &error)
                                : NULL;
    if (smaller) {
        struct dependency_graph reduced = graph_read(smaller, checker);
        is_as_valid(&reduced, &graph, kept);
        graph_free(&reduced);
    }
    trace_close(smaller);
    free(error);
    free(kept);
    graph_free(&graph);
}

static void publish(struct trace *trace, struct checker *checker, uint64_t choice)
{
    (void)checker;
    free(public_write(trace, "public", &(struct public_options){.keeps_more = choose(&choice, 2)})
             .lost_source);
}

static void examine(uint64_t choice)
{
    static void (*const jobs[])(struct trace *, struct checker *, uint64_t) = {slice, reduce,
                                                                               reduce, publish};
    char *error;
    struct trace *trace = trace_open(TRACE, &error);
    struct checker *checker = checker_create(&(struct checker_options){0});
    size_t job = choose(&choice, LENGTH_OF(jobs));
    if (trace)
        jobs[job](trace, checker, choice);
    checker_destroy(checker);
    trace_close(trace);
    free(error);
}

/* The second run has other results, and may lack a payload or have one of another size. */
static void compare(Pb__Script *script, uint64_t choice)
{
    static const char *const options[] = {"", " --json", " --exact", " --ulp 3"};
    const char *option = options[choose(&choice, LENGTH_OF(options))];
    for (size_t i = 0; i < script->n_calls; i++) {
        Pb__ScriptCall *call = script->calls[i];
        if (!call->n_payloads || call->payloads[call->n_payloads - 1]->role < PAYLOAD_UPLOAD)
            continue;
        Pb__ScriptPayload *last = call->payloads[call->n_payloads - 1];
        uint64_t change = choose(&choice, 16);
        call->n_payloads -= change == 1;
        last->size -= change == 2 ? last->size / 2 : 0;
        last->offset += change == 3;
    }
    script_write(script, "other", (uint8_t)(1 + script->choice % 255));
    fuzz_command(command_diff, "diff " TRACE " other%s", option);
}

void fuzz_rewriters(const uint8_t *data, size_t size)
{
    struct arena arena = {0};
    Pb__Script *script = script_unpack(&arena, data, size);
    uint64_t choice = script->choice;
    script_write(script, TRACE, 0);
    if (choose(&choice, 3))
        examine(choice);
    else
        compare(script, choice);
    arena_clear(&arena);
}
