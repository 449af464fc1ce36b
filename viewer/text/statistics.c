#include "viewer/text/statistics.h"

#include <inttypes.h>

#include "viewer/json.h"
#include "viewer/text/summary.h"
#include "viewer/walk.h"

enum { MAX_LISTED = 8 };

struct share {
    size_t item;
    uint64_t bytes;
};

static const char *kind_of(enum payload_role role)
{
    if (role < PAYLOAD_UPLOAD)
        return "arguments";
    return role == PAYLOAD_UPLOAD ? "uploads" : role < PAYLOAD_READBACK ? "host_writes" : "results";
}

static int compare_shares(const void *left_item, const void *right_item)
{
    const struct share *left = left_item;
    const struct share *right = right_item;
    return (left->bytes < right->bytes) - (left->bytes > right->bytes);
}

static json_t *kinds_json(const uint64_t by_role[PAYLOAD_ROLE_COUNT])
{
    json_t *kinds = json_object();
    for (enum payload_role role = 0; role < PAYLOAD_ROLE_COUNT; role++) {
        uint64_t earlier = json_integer_value(json_object_get(kinds, kind_of(role)));
        json_object_set_new(kinds, kind_of(role), json_unsigned(earlier + by_role[role]));
    }
    return kinds;
}

json_t *statistics_json(struct trace *trace, const struct report *report)
{
    uint64_t by_role[PAYLOAD_ROLE_COUNT] = {0};
    ARRAY(struct share) shares = {0};
    struct walk walk = walk_begin(trace, NULL, INVENTORY_ALL);
    while (walk_next(&walk)) {
        PAYLOAD_FOREACH (payload, walk.call)
            by_role[payload->role] += walk.call->phase & CALL_RETURNS ? payload->size : 0;
        while (inventory_item(walk.inventory, shares.count))
            ARRAY_PUSH(&shares, (struct share){0});
        ARRAY_FOREACH (transfer, &walk.step->transfers) {
            if (transfer->item && transfer->item->index < shares.count) {
                struct share *share = &shares.items[transfer->item->index];
                *share =
                    (struct share){transfer->item->index, share->bytes + transfer->payload->size};
            }
        }
    }
    if (shares.count)
        qsort(shares.items, shares.count, sizeof *shares.items, compare_shares);
    json_t *largest = json_array();
    for (size_t i = 0; i < shares.count && i < MAX_LISTED && shares.items[i].bytes; i++) {
        char *name = storage_name(&inventory_item(walk.inventory, shares.items[i].item)->storage);
        json_array_append_new(largest, json_pack("{s:o, s:o}", "object", json_escaped(name),
                                                 "bytes", json_unsigned(shares.items[i].bytes)));
        free(name);
    }
    walk_end(&walk);
    ARRAY_FREE(&shares);

    json_t *findings = json_object();
    struct checker_totals totals = checker_totals(report->checker);
    for (int severity = SEVERITY_ERROR; severity >= SEVERITY_NOTE; severity--)
        json_object_set_new(findings, severity_name(severity),
                            json_unsigned(totals.findings[severity]));
    return json_pack("{s:o, s:o, s:o}", "findings", findings, "contents", kinds_json(by_role),
                     "largest", largest);
}

static void put_share(text_buffer *text, const char *heading, const json_t *bytes, const char *name)
{
    put_format(text, "%-12s ", heading);
    put_file_size(text, json_integer_value(bytes));
    put_line(text, " %s", name);
}

void statistics_put(text_buffer *text, struct trace *trace, const struct report *report)
{
    json_t *statistics = statistics_json(trace, report);
    const json_t *kinds = json_object_get(statistics, "contents");
    put_share(text, "contents", json_object_get(kinds, "uploads"), "uploaded");
    put_share(text, "", json_object_get(kinds, "host_writes"), "written through mappings");
    put_share(text, "", json_object_get(kinds, "results"), "read back");
    put_share(text, "", json_object_get(kinds, "arguments"), "of arguments, sources and logs");
    put_line(text, "%-12s %s", "", "before repeats are removed and the rest is compressed");
    const json_t *largest = json_object_get(statistics, "largest");
    for (size_t i = 0; i < json_array_size(largest); i++) {
        const json_t *share = json_array_get(largest, i);
        put_share(text, i ? "" : "largest", json_object_get(share, "bytes"),
                  json_string_value(json_object_get(share, "object")));
    }
    json_decref(statistics);

    struct checker_totals totals = checker_totals(report->checker);
    char *counts = checker_totals_format(&totals);
    put_line(text, "%-12s %s", "findings", counts);
    free(counts);
    const struct finding *finding;
    for (size_t i = 0; i < MAX_LISTED && (finding = checker_finding(report->checker, i)); i++)
        put_line(text, "%-12s call %" PRIu64 ": %s", severity_name(finding->hazard.severity),
                 finding->hazard.call.number, finding->summary);
}
