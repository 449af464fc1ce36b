#include "check/gl/advice.h"

#include "check/gl/rules.h"

/* The barriers with the same bits from one place. */
struct gl_barrier_site {
    struct call_mark first;
    GLbitfield bits;
    GLbitfield needed;
};

void gl_advice_note_barrier(const struct gl_step *step, uint64_t paths)
{
    const struct call *call = step->call;
    GLbitfield bits = (GLbitfield)call->args[0];
    /* Advice is for a line, and must hold for all who call its function. */
    struct locator locator = checker_options(gl_checker_of(step->model)->checker)->locator;
    uint32_t place = locator.locations ? locations_own(locator.locations, call->site)->site : 0;
    uint64_t key = (uint64_t)(place ? place : call->site) << 32 | bits;
    struct gl_barrier_site *site = map_get(&gl_checker_of(step->model)->barrier_sites, key);
    if (!site) {
        site = memory_zeroed(sizeof *site);
        *site = (struct gl_barrier_site){call_mark(call), bits, 0};
        map_put(&gl_checker_of(step->model)->barrier_sites, key, site);
    }
    struct gl_timeline_data *timeline = gl_timeline_data(step->context->timeline);
    while (paths) {
        struct gl_path_barriers *barriers = &timeline->paths[gl_take_bit(&paths)];
        barriers->site = site;
        barriers->latest = call->number;
    }
}

void gl_advice_note_needed(struct gl_timeline *timeline, enum gl_path path, uint64_t earlier)
{
    struct gl_path_barriers *barriers = &gl_timeline_data(timeline)->paths[path];
    /* A barrier that is needed anyway will do; otherwise the latest is likeliest to serve again. */
    if (barriers->needed > earlier || barriers->latest <= earlier)
        return;
    struct gl_barrier_site *site = barriers->site;
    barriers->needed = barriers->latest;
    GLbitfield bits = site->bits & gl_path_bits(path);
    for (uint64_t rest = site->bits; !bits && rest;) {
        GLbitfield bit = 1U << gl_take_bit(&rest);
        bits = gl_barrier_paths(bit) >> path & 1 ? bit : 0;
    }
    site->needed |= bits;
}

static void report_site(struct checker *checker, const struct gl_barrier_site *site)
{
    enum gl_rule rule = site->needed ? GL_RULE_WIDE_BARRIER : GL_RULE_UNNEEDED_BARRIER;
    struct hazard hazard = {&gl_rules[rule], SEVERITY_NOTE, site->first, .variant = site->bits};
    struct finding *finding = checker_report(checker, &hazard);
    if (!finding)
        return;
    const char *name = call_mark_name(site->first);
    finding_summary(finding, "%s(%s) %s in this run", name, gl_bits_text(site->bits).text,
                    site->needed ? "is wider than anything needed" : "ordered nothing");
    if (site->needed)
        finding_fix(finding, "%s(%s)", name, gl_bits_text(site->needed).text);
    else
        finding_fix(finding, "remove it, unless a path that this run did not take needs it");
}

static int by_first_call(const void *a, const void *b)
{
    uint64_t first = ((const struct gl_barrier_site *)a)->first.number;
    uint64_t second = ((const struct gl_barrier_site *)b)->first.number;
    return (first > second) - (first < second);
}

void gl_advice_finish(struct gl_model *model)
{
    ARRAY(struct gl_barrier_site) sites = {0};
    MAP_FOREACH (entry, &gl_checker_of(model)->barrier_sites) {
        const struct gl_barrier_site *site = entry->value;
        if (site->needed != site->bits)
            ARRAY_PUSH(&sites, *site);
    }
    if (sites.count)
        qsort(sites.items, sites.count, sizeof *sites.items, by_first_call);
    ARRAY_FOREACH (site, &sites)
        report_site(gl_checker_of(model)->checker, site);
    ARRAY_FREE(&sites);
}
