/* Where a shader or a draw wrote only a part of new storage, a recording holds whatever the rest
 * happened to be. The interpreter tells which bytes those are. Where it cannot, the program starts
 * all storage with zeros, and accepts them. */
#include "model/execution/result_writes.h"
#include "triage/export/exporter.h"

enum { INTERPRETER_SECONDS = 5 };

static bool may_leave_some(const struct access *access)
{
    if (access->is_exact || access->mode & (ACCESS_MAPS | ACCESS_WHOLE))
        return false;
    if (access->levels)
        return access->levels & access->writes->unwritten_levels;
    return spans_first(access->writes->unwritten, access->range);
}

void leftovers_follow_call(struct exporter *exporter)
{
    struct leftovers *leftovers = &exporter->first_pass->leftovers;
    if (leftovers->are_possible || exporter->expects_replay)
        return;
    accesses_collect(&leftovers->accesses, &exporter->model, NULL, exporter->call);
    ARRAY_FOREACH (access, &leftovers->accesses)
        leftovers->are_possible |= access->writes && may_leave_some(access);
}

void leftovers_ask(struct exporter *exporter, const struct call *call,
                   const struct payload *readback)
{
    struct leftovers *leftovers = &exporter->first_pass->leftovers;
    if (!leftovers->are_possible || exporter->expects_replay)
        return;
    struct result_writes question = {call->number, .origin = readback->origin};
    uint64_t key = result_key(question.call, question.origin);
    if (!map_get(&leftovers->results, key))
        map_put(&leftovers->results, key, memory_copy(&question, sizeof question));
    ARRAY_PUSH(&leftovers->readbacks, (struct asked_readback){key, payload_range(readback)});
}

void leftovers_examine(struct leftovers *leftovers, struct trace *trace)
{
    if (leftovers->results.count)
        result_writes_examine(trace, &leftovers->results, INTERPRETER_SECONDS);
    ARRAY_FOREACH (readback, &leftovers->readbacks) {
        const struct result_writes *known = map_get(&leftovers->results, readback->key);
        leftovers->need_zeros |= range_set_missing(&known->written, readback->range) +
                                     range_set_missing(&known->unwritten, readback->range) >
                                 readback->range.end - readback->range.start;
    }
}

enum write_evidence leftovers_cut(const struct exporter *exporter, const struct call *call,
                                  const struct payload *readback, struct range *piece)
{
    const struct result_writes *known = map_get(&exporter->first_pass->leftovers.results,
                                                result_key(call->number, readback->origin));
    if (!known || range_set_cut(&known->written, piece))
        return EVIDENCE_WRITTEN;
    return range_set_cut(&known->unwritten, piece) ? EVIDENCE_UNWRITTEN : EVIDENCE_NONE;
}

void leftovers_free(struct leftovers *leftovers)
{
    map_free(&leftovers->results, result_writes_destroy);
    ARRAY_FREE(&leftovers->readbacks);
    ARRAY_FREE(&leftovers->accesses);
}
