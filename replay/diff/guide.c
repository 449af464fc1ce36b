#include "replay/diff/guide.h"

#include "check/analysis.h"
#include "check/checker.h"

/* It lasts as long as the process, so that many comparisons compile each source once. */
static struct checker *shared_checker(void)
{
    static struct checker *checker;
    if (!checker)
        checker = checker_create(
            &(struct checker_options){.analysis = analysis_create("/proc/self/exe")});
    return checker;
}

static void spread_inexactness(struct guide *guide, const access_array *accesses)
{
    bool reads_inexact = false;
    ARRAY_FOREACH (access, accesses) {
        if (access->mode & ACCESS_READS && map_get(&guide->inexact, access->store.storage))
            reads_inexact = true;
    }
    ARRAY_FOREACH (access, accesses) {
        if (access->mode & ACCESS_WRITES && (reads_inexact || access->inexact))
            map_put(&guide->inexact, access->store.storage, guide);
    }
}

static bool reach(struct guide *guide, uint64_t steps)
{
    if (!guide->inventory) {
        char *error = NULL;
        guide->trace = trace_open(guide->path, &error);
        guide->inventory = inventory_create(shared_checker());
        free(error);
    }
    for (struct call *call; guide->steps < steps; guide->steps++) {
        if (!guide->trace || !(call = trace_next(guide->trace)))
            return false;
        guide->step = inventory_step(guide->inventory, call);
        spread_inexactness(guide, &guide->step->accesses);
    }
    return true;
}

struct sample guide_sample(struct guide *guide, uint64_t steps, const struct payload *payload)
{
    for (size_t i = 0; reach(guide, steps) && i < guide->step->samples.count; i++) {
        const struct sample *sample = &guide->step->samples.items[i];
        if (payloads_share_subject(sample->payload, payload))
            return *sample;
    }
    return (struct sample){0};
}

void guide_free(struct guide *guide)
{
    if (guide->inventory)
        inventory_destroy(guide->inventory);
    if (guide->trace)
        trace_close(guide->trace);
    map_free(&guide->inexact, NULL);
}
