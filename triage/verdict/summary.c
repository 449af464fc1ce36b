#include "triage/verdict/summary.h"

#include "triage/verdict/causes.h"

enum { MAX_OTHER_DOUBTS = 4 };

static char *copy_text(const char *text)
{
    return text ? memory_printf("%s", text) : NULL;
}

/* A launch that the chain could not run may have run on a snapshot. */
static void add_snapshots(const struct triage_state *state, struct coverage *coverage)
{
    MAP_FOREACH (entry, &state->recording->launches) {
        const struct launch_record *launch = entry->value;
        if (launch->is_examined || !launch_is_examined(state, entry->key))
            continue;
        ARRAY_FOREACH (row, &coverage->kernels) {
            if (row->kernel != launch->kernel->index)
                continue;
            coverage->launches_examined++;
            row->is_unexamined = false;
            if (++row->launches_examined == row->launches) {
                free(row->gap);
                row->gap = NULL;
            }
        }
    }
}

void summary_take_coverage(struct triage_state *state)
{
    struct coverage *coverage = &state->result.coverage;
    const struct coverage *chain = &state->recording->coverage;
    *coverage = (struct coverage){.launches = chain->launches,
                                  chain->launches_examined,
                                  chain->lacks_later_calls,
                                  chain->seconds,
                                  chain->lacks_earlier_calls};
    ARRAY_FOREACH (row, &chain->kernels) {
        struct kernel_coverage copy = *row;
        copy.name = copy_text(row->name);
        copy.gap = copy_text(row->gap);
        copy.doubt = copy_text(row->doubt);
        ARRAY_PUSH(&coverage->kernels, copy);
    }
    add_snapshots(state, coverage);
    ARRAY_FOREACH (participant, &state->participants) {
        if (participant->first.path)
            ARRAY_PUSH(&state->result.drivers,
                       (struct driver_coverage){participant->kind == PARTICIPANT_RECORDING
                                                    ? "the recording"
                                                    : participant->name,
                                                run_finished(&participant->first),
                                                judgement_launches_judged(participant->judgement),
                                                participant->judgement->bytes_compared});
    }
}

/* The user asks about a wrong result, and first of all about the one that the program got. A wrong
 * value from a driver is proven to be one, where a fault of the program only may have led to one.
 */
static int rank_of(const struct conclusion *conclusion)
{
    enum {
        CONSISTENT,
        SLIGHT,
        GROSS,
        UNDECIDED,
        PROGRAM,
        PROGRAM_READ_BACK,
        OTHER_DRIVER,
        PROGRAM_CAUSE,
        RECORDED_DRIVER
    };
    switch (conclusion->verdict) {
    case VERDICT_CONSISTENT:
        return CONSISTENT;
    case VERDICT_PRECISION:
        return conclusion->reaches_failure ? GROSS : SLIGHT;
    case VERDICT_INCONCLUSIVE:
        return UNDECIDED;
    case VERDICT_DRIVER:
        return conclusion->is_about_recorded_driver ? RECORDED_DRIVER : OTHER_DRIVER;
    default:
        return conclusion->reaches_failure    ? PROGRAM_CAUSE
               : conclusion->reaches_readback ? PROGRAM_READ_BACK
                                              : PROGRAM;
    }
}

static int compare_ranks(const void *one, const void *other)
{
    const struct conclusion *left = *(const struct conclusion *const *)one;
    const struct conclusion *right = *(const struct conclusion *const *)other;
    int order = rank_of(right) - rank_of(left);
    return order ? order : (left > right) - (left < right);
}

static void mark_errors_read_back(struct triage_state *state)
{
    struct causes causes = causes_of_readbacks(state);
    ARRAY_FOREACH (known, &state->findings) {
        if (known->conclusion && causes_include(&causes, known, false))
            state->conclusions.items[known->conclusion - 1].reaches_readback = true;
    }
    causes_free(&causes);
}

void summary_take_conclusions(struct triage_state *state)
{
    mark_errors_read_back(state);
    struct triage *result = &state->result;
    ARRAY(const struct conclusion *) ranked = {0};
    ARRAY_FOREACH (conclusion, &state->conclusions)
        ARRAY_PUSH(&ranked, conclusion);
    if (!ranked.count)
        return;
    qsort(ranked.items, ranked.count, sizeof(const struct conclusion *), compare_ranks);
    result->conclusion = *ranked.items[0];
    unsigned doubts = 0;
    ARRAY_FOREACH (each, &ranked) {
        if ((*each)->verdict >= VERDICT_DRIVER)
            ARRAY_PUSH(&result->faults, **each);
        else if ((*each)->verdict == VERDICT_INCONCLUSIVE && each != ranked.items &&
                 (*each)->call.number != each[-1]->call.number && doubts++ < MAX_OTHER_DOUBTS)
            ARRAY_PUSH(&result->notes, (*each)->message);
    }
    if (state->is_cut_short && result->faults.count)
        TRIAGE_NOTE(state, "triage had to stop before it was done, so there may be more faults");
    ARRAY_FREE(&ranked);
}
