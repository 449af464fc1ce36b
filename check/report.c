#include "check/report.h"

#include "base/text.h"
#include "check/observe.h"
#include "check/stored_findings.h"
#include "check/suppressions.h"
#include "model/analysis/analysis.h"
#include "model/location/lines.h"
#include "model/model.h"

struct report report_prepare(struct trace *trace, struct checker_options options)
{
    const struct trace_summary *summary = trace_summary(trace);
    struct report report = {.lines = lines_open(summary->facts)};
    report.locator = (struct locator){lines_locations(report.lines)};
    options.locator = report.locator;
    report.owns_facts = !options.facts;
    report.facts = options.facts ? options.facts : facts_cache_create(analysis_create(NULL));
    report.analysis = facts_cache_analysis(report.facts);
    options.facts = report.facts;
    for (size_t i = 0; i < summary->facts->n_drivers; i++)
        facts_cache_add_driver(report.facts, summary->facts->drivers[i]);
    report.checker = checker_create(&options);
    for (size_t i = 0; i < summary->facts->n_gaps; i++) {
        bool is_about_a_setting = starts_with(summary->facts->gaps[i]->subject, "GPUSYNC_");
        checker_omit(report.checker, OMITTED_GAPS, !is_about_a_setting);
    }
    return report;
}

void report_check(struct report *report, struct trace *trace)
{
    struct model model;
    model_init(&model);
    checker_observe(report->checker, &model);
    prover_set_trace(checker_prover(report->checker), trace_summary(trace)->path);
    trace_seek(trace, 0);
    for (const struct call *call; (call = trace_next(trace));)
        model_apply(&model, call);
    /* What the trace leaves open may have been settled by calls that it lacks. */
    if (trace_is_whole(trace))
        model_finish(&model);
    else
        checker_omit(report->checker, OMITTED_ENDING, 1);
    model_free(&model);
    stored_findings_report(report->checker, trace_summary(trace)->facts);
}

struct report report_create(struct trace *trace, struct checker_options options)
{
    struct report report = report_prepare(trace, options);
    report_check(&report, trace);
    return report;
}

void report_release(struct report *report)
{
    suppressions_destroy(checker_options(report->checker)->suppressions);
    checker_destroy(report->checker);
    if (report->owns_facts) {
        facts_cache_destroy(report->facts);
        analysis_destroy(report->analysis);
    }
    lines_close(report->lines);
}
