#include "viewer/json.h"
#include "triage/verdict/triage.h"

const char *verdict_name(enum verdict verdict)
{
    static const char *const names[] = {
        [VERDICT_CONSISTENT] = "consistent",     [VERDICT_PRECISION] = "precision",
        [VERDICT_INCONCLUSIVE] = "inconclusive", [VERDICT_DRIVER] = "driver",
        [VERDICT_APPLICATION] = "application",
    };
    return names[verdict];
}

static json_t *cure_json(struct sync_plan cure)
{
    if (cure.mode == SYNC_NONE)
        return NULL;
    return json_pack("{s:s, s:I, s:I}", "mode", sync_mode_name(cure.mode), "first_call",
                     (json_int_t)cure.first_call, "last_call", (json_int_t)cure.last_call);
}

json_t *verdict_value_json(const struct verdict_value *value)
{
    if (!value->call)
        return NULL;
    const struct json_field fields[] = {
        {"allowed", json_string(value->allowed.text)},
        {"bound", value->bound > BOUND_NEGLIGIBLE ? json_real(value->bound) : NULL},
        {"actual", json_string(value->actual.text)},
        {"call", json_unsigned(value->call)},
        {"storage", json_unsigned(value->byte.root)},
        {"level", json_integer(value->byte.level)},
        {"offset", json_unsigned(value->byte.range.start)},
    };
    return json_add_fields(json_object(), fields, LENGTH_OF(fields));
}

/* `verdict_key` may be NULL. */
static json_t *conclusion_json(const struct conclusion *conclusion, const char *verdict_key)
{
    struct call_mark call = conclusion->call;
    const struct json_field fields[] = {
        {"driver", json_string(conclusion->driver)},
        {"rule", json_string(conclusion->rule)},
        {"call", call.number ? json_integer((json_int_t)call.number) : NULL},
        {"function", call.number ? json_string(call_mark_name(call)) : NULL},
        {"location", json_string(conclusion->location)},
        {"kernel", json_string(conclusion->kernel)},
        {"shader_line", conclusion->shader_line ? json_integer(conclusion->shader_line) : NULL},
        {"wrong_value", verdict_value_json(&conclusion->wrong_value)},
        {"message", json_string(conclusion->message)},
        {"details", json_string(conclusion->details)},
        {"workaround", json_string(conclusion->workaround)},
        {"sync", cure_json(conclusion->cure)},
        {"next_step", json_string(conclusion->next_step)},
    };
    json_t *object = json_object();
    if (verdict_key)
        json_object_set_new(object, verdict_key, json_string(verdict_name(conclusion->verdict)));
    return json_add_fields(object, fields, LENGTH_OF(fields));
}

static json_t *conclusions_json(const conclusion_list *conclusions, const char *verdict_key)
{
    json_t *list = json_array();
    ARRAY_FOREACH (conclusion, conclusions)
        json_array_append_new(list, conclusion_json(conclusion, verdict_key));
    return list;
}

json_t *coverage_json(const struct coverage *coverage)
{
    json_t *kernels = json_array();
    ARRAY_FOREACH (row, &coverage->kernels)
        json_array_append_new(
            kernels,
            json_pack("{s:o, s:o, s:o, s:o, s:o, s:o, s:o}", "name", json_text(row->name),
                      "launches", json_unsigned(row->launches), "launches_examined",
                      json_unsigned(row->launches_examined), "groups", json_unsigned(row->groups),
                      "groups_examined", json_unsigned(row->groups_examined), "gap",
                      json_text(row->gap), "doubt", json_text(row->doubt)));
    return json_pack("{s:b, s:o, s:o, s:f, s:o}", "complete", coverage_is_whole_run(coverage),
                     "launches", json_unsigned(coverage->launches), "launches_examined",
                     json_unsigned(coverage->launches_examined), "seconds", coverage->seconds,
                     "kernels", kernels);
}

static json_t *whole_coverage_json(const struct triage *triage)
{
    json_t *drivers = json_array();
    ARRAY_FOREACH (driver, &triage->drivers)
        json_array_append_new(drivers,
                              json_pack("{s:s, s:b, s:o, s:o}", "name", driver->name, "finished",
                                        driver->has_finished, "launches_judged",
                                        json_unsigned(driver->launches_judged), "bytes_compared",
                                        json_unsigned(driver->bytes_compared)));
    json_t *coverage = coverage_json(&triage->coverage);
    json_object_set_new(coverage, "drivers", drivers);
    return coverage;
}

json_t *triage_json(const struct triage *triage)
{
    json_t *notes = json_array();
    ARRAY_FOREACH (note, &triage->notes)
        json_array_append_new(notes, json_string(*note));
    json_t *evidence = json_array();
    ARRAY_FOREACH (row, &triage->evidence)
        json_array_append_new(evidence, json_pack("{s:s?, s:s, s:i, s:s}", "driver", row->driver,
                                                  "experiment", row->experiment, "runs", row->runs,
                                                  "result", row->result));
    const struct json_field fields[] = {
        {"faults", conclusions_json(&triage->faults, "blame")},
        {"likely_causes", conclusions_json(&triage->likely_causes, NULL)},
        {"notes", notes},
        {"coverage", whole_coverage_json(triage)},
        {"evidence", evidence},
        {"replays", json_integer(triage->replays)},
    };
    return json_add_fields(conclusion_json(&triage->conclusion, "verdict"), fields,
                           LENGTH_OF(fields));
}
