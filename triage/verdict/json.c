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

json_t *triage_json(const struct triage *triage)
{
    const struct conclusion *conclusion = &triage->conclusion;
    struct call_mark call = conclusion->call;
    json_t *notes = json_array();
    ARRAY_FOREACH (note, &triage->notes)
        json_array_append_new(notes, json_string(*note));
    json_t *evidence = json_array();
    ARRAY_FOREACH (row, &triage->evidence)
        json_array_append_new(evidence, json_pack("{s:s?, s:s, s:i, s:s}", "driver", row->driver,
                                                  "experiment", row->experiment, "runs", row->runs,
                                                  "result", row->result));
    const struct {
        const char *key;
        json_t *value; /* NULL for null */
    } fields[] = {
        {"verdict", json_string(verdict_name(conclusion->verdict))},
        {"driver", json_string(conclusion->driver)},
        {"call", call.number ? json_integer((json_int_t)call.number) : NULL},
        {"function", call.number ? json_string(call_mark_name(call)) : NULL},
        {"location", json_string(triage->location)},
        {"kernel", json_string(conclusion->kernel)},
        {"message", json_string(conclusion->message)},
        {"details", json_string(conclusion->details)},
        {"workaround", json_string(conclusion->workaround)},
        {"sync", cure_json(conclusion->cure)},
        {"next_step", json_string(conclusion->next_step)},
        {"notes", notes},
        {"evidence", evidence},
        {"replays", json_integer(triage->replays)},
    };
    json_t *object = json_object();
    for (size_t i = 0; i < LENGTH_OF(fields); i++)
        json_object_set_new(object, fields[i].key, fields[i].value ? fields[i].value : json_null());
    return object;
}
