#include <libdeflate.h>

#include "viewer/json.h"
#include "viewer/page/parts.h"
#include "viewer/text/summary.h"

enum { MAX_FINDINGS = 200 };

/* From assets.S. The page's data goes between them. */
extern const char page_head[], page_tail[];

static size_t cited_before(const struct page *page, uint64_t call)
{
    size_t low = 0;
    for (size_t high = page->cited.count; low < high;) {
        size_t middle = (low + high) / 2;
        if (page->cited.items[middle] < call)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

void page_cite(struct page *page, uint64_t call)
{
    size_t at = cited_before(page, call);
    ARRAY_RESERVE(&page->cited, 1);
    uint64_t *place = page->cited.items + at;
    memmove(place + 1, place, (page->cited.count++ - at) * sizeof *place);
    *place = call;
}

bool page_cites(const struct page *page, struct range calls)
{
    size_t at = cited_before(page, calls.start);
    return at < page->cited.count && page->cited.items[at] < calls.end;
}

static json_t *mark_json(struct page *page, struct call_mark mark)
{
    if (!mark.number)
        return json_null();
    page_cite(page, mark.number);
    return json_pack("{s:o, s:s, s:o}", "call", json_unsigned(mark.number), "function",
                     call_mark_name(mark), "location",
                     json_text(locator_locate(page->report->locator, mark.site)));
}

static json_t *finding_json(struct page *page, const struct finding *finding, size_t *budget)
{
    const struct hazard *hazard = &finding->hazard;
    json_t *details = json_array();
    ARRAY_FOREACH (detail, &finding->details) {
        json_array_append_new(details, json_pack("{s:s, s:o, s:o}", "heading", detail->heading,
                                                 "at", mark_json(page, detail->call), "text",
                                                 json_text(detail->text)));
    }
    return json_pack("{s:s, s:s, s:o, s:o, s:o, s:o, s:o, s:o, s:o, s:i}", "severity",
                     severity_name(hazard->severity), "rule", hazard->rule->name, "summary",
                     json_text(finding->summary), "at", mark_json(page, hazard->call), "earlier",
                     mark_json(page, hazard->earlier), "details", details, "fix",
                     json_text(finding->fix), "object", json_text(finding->object), "count",
                     json_unsigned(finding->count), "repeats",
                     page_add_calls(page, finding->repeats.items, finding->repeats.count, budget));
}

static void add_findings(struct page *page)
{
    json_t *findings = json_array();
    uint64_t left_out = 0;
    size_t repeats_budget = REPEATS_BUDGET;
    for (int severity = SEVERITY_ERROR; severity >= SEVERITY_NOTE; severity--) {
        const struct finding *finding;
        for (size_t i = 0; (finding = checker_finding(page->report->checker, i)); i++) {
            if ((int)finding->hazard.severity != severity)
                continue;
            if (json_array_size(findings) == MAX_FINDINGS) {
                left_out++;
                continue;
            }
            json_t *json = finding_json(page, finding, &repeats_budget);
            json_object_set(json, "explanation",
                            map_get(&page->explained.findings, (uintptr_t)finding) ?: json_null());
            json_array_append_new(findings, json);
        }
    }
    json_object_set_new(page->data, "findings", findings);
    json_object_set_new(page->data, "moreFindings", json_unsigned(left_out));
}

static void cite_json(struct page *page, const json_t *object)
{
    page_cite(page, (uint64_t)json_integer_value(json_object_get(object, "call")));
}

static json_t *run_json(struct trace *trace, const char *name)
{
    json_t *run = summary_json(trace);
    json_object_del(run, "functions");
    json_object_set_new(run, "name", json_escaped(name));
    return run;
}

static void add_runs(struct page *page)
{
    const struct page_options *options = page->options;
    json_t *run = run_json(page->trace, options->name);
    const char *const lists[] = {"in_flight", "not_awaited"};
    for (size_t i = 0; i < LENGTH_OF(lists); i++) {
        const json_t *calls = json_object_get(run, lists[i]);
        for (size_t j = 0; j < json_array_size(calls); j++)
            cite_json(page, json_array_get(calls, j));
    }
    cite_json(page, options->verdict);
    json_object_set_new(page->data, "run", run);
    json_object_set_new(page->data, "other",
                        options->other ? run_json(options->other, options->other_name)
                                       : json_null());
    const struct page_ticket *ticket = options->ticket;
    json_object_set_new(page->data, "ticket",
                        ticket ? json_pack("{s:o, s:o}", "expectedFrom",
                                           json_escaped(ticket->expected_from), "failingDriver",
                                           json_escaped(ticket->failing_driver))
                               : json_null());
    json_object_set_new(page->data, "verdict",
                        options->verdict ? json_deep_copy(options->verdict) : json_null());
}

/* In JSON a "<" can only be within a string, and without a "<" nothing can end the script element.
 */
static int write_token(const char *token, size_t size, void *stream)
{
    for (const char *angle; (angle = memchr(token, '<', size)); token = angle + 1) {
        fwrite(token, 1, angle - token, stream);
        fputs("\\u003c", stream);
        size -= angle + 1 - token;
    }
    fwrite(token, 1, size, stream);
    return 0;
}

bool page_write(FILE *stream, struct trace *trace, const struct report *report,
                const struct page_options *options)
{
    struct page page = {trace, report, options, .data = json_object(), .blobs = json_array()};
    page.calls.start = options->first_call;
    page.calls.end = range_at(options->last_call ? options->last_call : UINT64_MAX, 1).end;
    add_runs(&page);
    page_add_explanations(&page);
    add_findings(&page);
    page_compare(&page);

    struct call_list *calls = call_list_create(&page);
    struct contents_list *contents = contents_list_create(&page);
    struct walk walk = walk_begin(trace, report->facts, INVENTORY_LIVING);
    while (walk_next(&walk)) {
        contents_list_follow(contents, &walk);
        call_list_follow(calls, &walk);
    }
    call_list_finish(calls, walk.inventory);
    contents_list_finish(contents, walk.inventory);
    walk_end(&walk);

    json_object_set_new(page.data, "damage", json_text(trace_damage(trace)));
    json_object_set_new(page.data, "blobs", page.blobs);
    fputs(page_head, stream);
    json_dump_callback(page.data, write_token, stream, JSON_COMPACT | JSON_ENSURE_ASCII);
    fputs(page_tail, stream);

    json_decref(page.data);
    explained_findings_free(&page.explained);
    ARRAY_FREE(&page.cited);
    diff_free(&page.diff);
    map_free(&page.differences, NULL);
    map_free(&page.blobs_by_hash, NULL);
    libdeflate_free_compressor(page.compressor);
    return page.is_cut;
}
