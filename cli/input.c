#include "cli/input.h"

static const char *const ending_warnings[] = {
    [TRACE_KILLED] = "the program was killed or crashed; `gpusync info` shows what it was doing",
    [TRACE_STOPPED] = "the recording stopped before the program did, so later calls are missing",
    [TRACE_RECORDING] = "the program is still running, so later calls are missing",
};

struct trace *input_open(const char *path)
{
    char *error;
    struct trace *trace = trace_open(path, &error);
    if (!trace)
        refuse("%s: %s", path, error);
    return trace;
}

void input_tell_limits(const struct trace *trace, const char *path)
{
    const struct trace_summary *summary = trace_summary(trace);
    const Pb__Facts *facts = summary->facts;
    /* A file that was cut short also lacks its ending, which says nothing about the program. */
    if (summary->ending != TRACE_COMPLETE && !trace_damage(trace))
        tell("%s: %s", path, ending_warnings[summary->ending]);
    if (facts->n_gaps == 1)
        tell("%s has a gap: %s: %s", path, facts->gaps[0]->subject, facts->gaps[0]->reason);
    else if (facts->n_gaps > 1)
        tell("%s has %zu gaps, the first at %s; `gpusync info` lists them", path, facts->n_gaps,
             facts->gaps[0]->subject);
}

enum status input_tell_damage(const char *damage, const char *path, enum status status)
{
    if (!damage)
        return status;
    tell("%s: %s", path, damage);
    return status == STATUS_OK ? STATUS_BAD_INPUT : status;
}

enum status input_close(struct trace *trace, const char *path, enum status status)
{
    status = input_tell_damage(trace_damage(trace), path, status);
    trace_close(trace);
    return status;
}
