#include "cli/output/replay_report.h"

#include <inttypes.h>

#include "cli/output/results.h"

enum { MAX_REMARKS_SHOWN = 10 };

static const struct {
    const char *key;
    const char *words;
} endings[] = {
    [OUTCOME_FINISHED] = {"finished", NULL},
    [OUTCOME_FAILED] = {"failed", "could not go on"},
    [OUTCOME_CRASHED] = {"crashed", "crashed"},
    [OUTCOME_HUNG] = {"hung", "hung"},
};

static const char *const fault_names[] = {
    [PROBE_OUT_OF_BOUNDS] = "out-of-bounds",
    [PROBE_UNINITIALISED] = "uninitialised",
};

static void put_drivers(text_buffer *text, const struct replay_report *report)
{
    ARRAY_FOREACH (device, &report->series.trial.outcome.devices) {
        const Pb__Driver *recorded = trace_recorded_driver(report->summary, device->family);
        char *name =
            driver_device_name(report->series.trial.choices[device->family].driver, device->index);
        enum device_match match = device_match(device, recorded);
        if (match == MATCH_OTHER_VERSION) {
            put_line(text, "replayed on %s: %s; %s", name, device->name, device->version);
            put_line(text, "recorded on another version: %s; %s", recorded->device,
                     recorded->version);
        } else {
            put_line(text, "replayed on %s: %s", name, device->name);
        }
        if (recorded && match == MATCH_OTHER_DEVICE)
            put_line(text, "recorded on %s%s%s", recorded->platform,
                     *recorded->platform ? ": " : "", recorded->device);
        free(name);
    }
}

static void put_details(text_buffer *text, const struct replay_report *report)
{
    const struct outcome *outcome = &report->series.trial.outcome;
    for (size_t i = 0; i < outcome->remarks.count && i < MAX_REMARKS_SHOWN; i++)
        put_line(text, "note: call %" PRIu64 ": %s", outcome->remarks.items[i].call,
                 outcome->remarks.items[i].message);
    if (outcome->remarks.count > MAX_REMARKS_SHOWN)
        put_line(text, "... and %zu more; --json lists all the notes",
                 outcome->remarks.count - MAX_REMARKS_SHOWN);

    struct lines *lines = lines_open(report->summary->facts);
    ARRAY_FOREACH (fault, &outcome->faults)
        put_line(text, "%s: error: call %" PRIu64 " %s: %s [%s]",
                 lines_location(lines, fault->site), fault->call, fault->function, fault->message,
                 fault_names[fault->kind]);
    put_differences(text, &outcome->results, lines, (const char *[]){"recorded", "replayed"});
    lines_close(lines);
}

static void put_failure(text_buffer *text, const struct outcome *outcome)
{
    put_format(text, "the replay %s ", endings[outcome->kind].words);
    if (outcome->call)
        put_format(text, "at call %" PRIu64 "%s%s", outcome->call, outcome->function ? " " : "",
                   outcome->function ? outcome->function : "");
    else
        put(text, "before its first call");
    size_t size = strlen(outcome->message);
    size_t first_line = strcspn(outcome->message, "\n");
    put_line(text, ": %.*s%s", (int)first_line, outcome->message,
             outcome->kind == OUTCOME_HUNG ? "; if it is only slow, raise --timeout" : "");
    if (first_line < size)
        put_quotation(text, outcome->message + first_line + 1, size - first_line - 1);
}

static void put_summary(text_buffer *text, const struct replay_report *report)
{
    const struct outcome *outcome = &report->series.trial.outcome;
    bool finished = outcome->kind == OUTCOME_FINISHED && !outcome->damage;
    put_totals(text, &outcome->results, finished && !report->probes.last_call);
    if (finished && !outcome->faults.count && (report->probes.guard || report->probes.poison))
        put_line(text, "%s found no fault",
                 !report->probes.poison ? "guards"
                 : report->probes.guard ? "guards and poison"
                                        : "poison");
    if (report->series.runs > 1)
        put_line(text, "%" PRIu64 " of %" PRIu64 " runs differed from the recording",
                 report->series.differing_runs, report->series.runs);
}

void replay_report_print(const struct replay_report *report)
{
    const struct outcome *failure = series_failure(&report->series);
    text_buffer text = {0};
    put_drivers(&text, report);
    put_details(&text, report);
    if (failure)
        put_failure(&text, failure);
    put_summary(&text, report);
    put_out(&text);
    ARRAY_FREE(&text);
}

static json_t *drivers_json(const struct replay_report *report)
{
    static const char *const match_names[] = {
        [MATCH_OTHER_DEVICE] = "other-device",
        [MATCH_OTHER_VERSION] = "other-version",
        [MATCH_RECORDED] = "recorded",
    };
    const struct trial *trial = &report->series.trial;
    json_t *list = json_array();
    ARRAY_FOREACH (device, &trial->outcome.devices) {
        const Pb__Driver *recorded = trace_recorded_driver(report->summary, device->family);
        json_t *json = device_json(trial->choices[device->family].driver, device);
        json_object_set_new(json, "match",
                            json_string(match_names[device_match(device, recorded)]));
        json_array_append_new(list, json);
    }
    return list;
}

static json_t *faults_json(const struct outcome *outcome, struct lines *lines)
{
    json_t *list = json_array();
    ARRAY_FOREACH (fault, &outcome->faults)
        json_array_append_new(
            list,
            json_pack("{s:s, s:o, s:o, s:o, s:o, s:o}", "kind", fault_names[fault->kind], "call",
                      json_unsigned(fault->call), "function", json_text(fault->function),
                      "location", json_text(lines_location(lines, fault->site)), "object",
                      json_text(fault->object), "message", json_text(fault->message)));
    return list;
}

static json_t *notes_json(const struct outcome *outcome)
{
    json_t *list = json_array();
    ARRAY_FOREACH (remark, &outcome->remarks)
        json_array_append_new(list, json_pack("{s:o, s:o}", "call", json_unsigned(remark->call),
                                              "message", json_text(remark->message)));
    return list;
}

static json_t *failure_json(const struct outcome *failure)
{
    if (!failure)
        return json_null();
    return json_pack("{s:o, s:o, s:o}", "call",
                     failure->call ? json_unsigned(failure->call) : json_null(), "function",
                     json_text(failure->function), "message", json_text(failure->message));
}

json_t *device_json(const struct driver *driver, const struct found_device *device)
{
    char *name = driver_device_name(driver, device->index);
    json_t *json = json_pack("{s:o, s:s, s:o, s:o}", "name", json_text(name), "api",
                             family_name(driver->family), "device", json_text(device->name),
                             "version", json_text(device->version));
    free(name);
    return json;
}

void replay_report_print_json(const struct replay_report *report)
{
    const struct outcome *outcome = &report->series.trial.outcome;
    const struct outcome *failure = series_failure(&report->series);
    json_t *object = json_object();
    json_object_set_new(object, "drivers", drivers_json(report));
    json_object_set_new(object, "outcome",
                        json_string(endings[failure ? failure->kind : OUTCOME_FINISHED].key));
    json_object_set_new(object, "failure", failure_json(failure));
    struct lines *lines = lines_open(report->summary->facts);
    results_add_json(object, &outcome->results, lines);
    json_object_set_new(object, "faults", faults_json(outcome, lines));
    lines_close(lines);
    json_object_set_new(object, "notes", notes_json(outcome));
    json_object_set_new(object, "runs", json_unsigned(report->series.runs));
    json_object_set_new(object, "differing_runs", json_unsigned(report->series.differing_runs));
    json_print(object);
}
