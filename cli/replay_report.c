#include "cli/replay_report.h"

#include <inttypes.h>

#include "check/lines.h"
#include "viewer/json.h"

enum { MAX_DIFFERENCES_SHOWN = 10, MAX_REMARKS_SHOWN = 10 };

static const struct {
    const char *key;
    const char *words;
} endings[] = {
    [OUTCOME_FINISHED] = {"finished", NULL},
    [OUTCOME_FAILED] = {"failed", "could not go on"},
    [OUTCOME_CRASHED] = {"crashed", "crashed"},
    [OUTCOME_HUNG] = {"hung", "hung"},
};

static const char *const type_names[TYPE_COUNT] = {
    [TYPE_VOID] = "byte",  [TYPE_CHAR] = "byte",  [TYPE_I8] = "int8",         [TYPE_U8] = "uint8",
    [TYPE_I16] = "int16",  [TYPE_U16] = "uint16", [TYPE_I32] = "int32",       [TYPE_U32] = "uint32",
    [TYPE_I64] = "int64",  [TYPE_U64] = "uint64", [TYPE_POINTER] = "pointer", [TYPE_F32] = "float",
    [TYPE_F64] = "double",
};

const struct outcome *replay_report_failure(const struct replay_report *report)
{
    if (report->trial.outcome.kind != OUTCOME_FINISHED)
        return &report->trial.outcome;
    return report->unfinished.outcome.kind != OUTCOME_FINISHED ? &report->unfinished.outcome : NULL;
}

static void put_drivers(text_buffer *text, const struct replay_report *report)
{
    ARRAY_FOREACH (device, &report->trial.outcome.devices) {
        const Pb__Driver *recorded = trace_recorded_driver(report->summary, device->family);
        char *name =
            driver_device_name(report->trial.choices[device->family].driver, device->index);
        put_line(text, "replayed on %s: %s", name, device->name);
        if (recorded && !driver_matches(report->trial.choices[device->family].driver, recorded))
            put_line(text, "recorded on %s%s%s", recorded->platform,
                     *recorded->platform ? ": " : "", recorded->device);
        free(name);
    }
}

static void put_difference(text_buffer *text, const struct comparison *difference,
                           struct lines *lines)
{
    put_format(text, "%s: call %" PRIu64 " %s: %s differs at byte %" PRIu64,
               lines_location(lines, difference->site), difference->call, difference->function,
               difference->object, difference->offset);
    if (difference->origin != difference->call)
        put_format(text, ", as read by call %" PRIu64, difference->origin);
    put(text, "\n  recorded ");
    put_number(text, difference->type, difference->expected);
    put(text, ", replayed ");
    put_number(text, difference->type, difference->actual);
    put_line(text, " (%s); %" PRIu64 " of %" PRIu64 " elements %s", type_names[difference->type],
             difference->differing, difference->size / type_size(difference->type),
             difference->differing == 1 ? "differs" : "differ");
}

static void put_details(text_buffer *text, const struct replay_report *report)
{
    const struct outcome *outcome = &report->trial.outcome;
    for (size_t i = 0; i < outcome->remarks.count && i < MAX_REMARKS_SHOWN; i++)
        put_line(text, "note: call %" PRIu64 ": %s", outcome->remarks.items[i].call,
                 outcome->remarks.items[i].message);
    if (outcome->remarks.count > MAX_REMARKS_SHOWN)
        put_line(text, "... and %zu more; --json lists all the notes",
                 outcome->remarks.count - MAX_REMARKS_SHOWN);

    struct lines *lines = lines_open(report->summary->facts);
    for (size_t i = 0; i < outcome->differences.count && i < MAX_DIFFERENCES_SHOWN; i++)
        put_difference(text, &outcome->differences.items[i].comparison, lines);
    if (outcome->differences.count > MAX_DIFFERENCES_SHOWN)
        put_line(text, "... and %zu more; --json lists all the differences",
                 outcome->differences.count - MAX_DIFFERENCES_SHOWN);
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

static void put_verdict(text_buffer *text, const struct replay_report *report)
{
    const struct outcome *outcome = &report->trial.outcome;
    bool whole = outcome->kind == OUTCOME_FINISHED && !outcome->damage;
    if (!outcome->compared) {
        put(text, whole ? "nothing was compared: the trace holds nothing that the program read back"
                        : "nothing was compared");
    } else {
        put_count(text, outcome->compared, "result");
        put(text, " compared (");
        put_count(text, outcome->compared_bytes, "byte");
        put(text, whole ? "): " : ") before the replay stopped: ");
        if (outcome->differences.count)
            put_format(text, "%zu different", outcome->differences.count);
        else
            put(text, outcome->compared_bytes ? "all equal" : "none of it is defined");
    }
    put(text, "\n");
    if (outcome->undefined_bytes) {
        put_count(text, outcome->undefined_bytes, "byte");
        put(text, " left out as never written or undefined\n");
    }
    if (report->runs > 1)
        put_line(text, "%" PRIu64 " of %" PRIu64 " runs differed from the recording",
                 report->differing_runs, report->runs);
}

void replay_report_print(const struct replay_report *report)
{
    const struct outcome *failure = replay_report_failure(report);
    text_buffer text = {0};
    put_drivers(&text, report);
    put_details(&text, report);
    if (failure)
        put_failure(&text, failure);
    put_verdict(&text, report);
    put_out(&text);
    ARRAY_FREE(&text);
}

static json_t *drivers_json(const struct trial *trial)
{
    json_t *list = json_array();
    ARRAY_FOREACH (device, &trial->outcome.devices)
        json_array_append_new(list, device_json(trial->choices[device->family].driver, device));
    return list;
}

static json_t *differences_json(const struct replay_report *report)
{
    struct lines *lines = lines_open(report->summary->facts);
    json_t *list = json_array();
    ARRAY_FOREACH (item, &report->trial.outcome.differences) {
        const struct comparison *difference = &item->comparison;
        enum type type = difference->type;
        json_t *object = json_object();
        json_object_set_new(object, "call", json_unsigned(difference->call));
        json_object_set_new(object, "function", json_text(difference->function));
        json_object_set_new(object, "location", json_text(lines_location(lines, difference->site)));
        json_object_set_new(object, "origin", json_unsigned(difference->origin));
        json_object_set_new(object, "object", json_text(difference->object));
        json_object_set_new(object, "offset", json_unsigned(difference->offset));
        json_object_set_new(object, "type", json_string(type_names[type]));
        json_object_set_new(object, "expected", json_word(type, difference->expected));
        json_object_set_new(object, "actual", json_word(type, difference->actual));
        json_object_set_new(object, "differing", json_unsigned(difference->differing));
        json_object_set_new(object, "elements", json_unsigned(difference->size / type_size(type)));
        json_array_append_new(list, object);
    }
    lines_close(lines);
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
    const struct outcome *outcome = &report->trial.outcome;
    const struct outcome *failure = replay_report_failure(report);
    json_t *object = json_object();
    json_object_set_new(object, "drivers", drivers_json(&report->trial));
    json_object_set_new(object, "outcome",
                        json_string(endings[failure ? failure->kind : OUTCOME_FINISHED].key));
    json_object_set_new(object, "failure", failure_json(failure));
    json_object_set_new(object, "compared", json_unsigned(outcome->compared));
    json_object_set_new(object, "compared_bytes", json_unsigned(outcome->compared_bytes));
    json_object_set_new(object, "undefined_bytes", json_unsigned(outcome->undefined_bytes));
    json_object_set_new(object, "differences", differences_json(report));
    json_object_set_new(object, "notes", notes_json(outcome));
    json_object_set_new(object, "runs", json_unsigned(report->runs));
    json_object_set_new(object, "differing_runs", json_unsigned(report->differing_runs));
    json_print(object);
}
