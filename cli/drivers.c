#include "cli/drivers.h"

#include "base/text.h"
#include "cli/command.h"
#include "cli/output/replay_report.h"
#include "replay/runner/drivers/configuration.h"
#include "viewer/json.h"
#include "viewer/text/put.h"

enum { OPTION_NAMES = OPTION_OWN };
enum form { FORM_TEXT, FORM_JSON, FORM_NAMES };

void choose_driver(struct trial_options *trial, const char *name)
{
    const struct driver *named = NULL;
    bool used = false;
    ARRAY_FOREACH (driver, trial->drivers) {
        unsigned index;
        if (!driver_is_named(driver, name, &index))
            continue;
        named = driver;
        if (!trace_uses_family(trial->summary, driver->family))
            continue;
        if (trial->choices[driver->family].driver)
            refuse("a replay uses one %s driver; run it again for %s", family_name(driver->family),
                   name);
        trial->choices[driver->family] = (struct device_choice){driver, index};
        used = true;
    }
    if (!named)
        refuse("there is no driver \"%s\" here; `gpusync drivers` lists those that are", name);
    if (!used)
        refuse("%s is an %s driver, but %s has no such calls; pick another from `gpusync drivers`",
               name, family_name(named->family), trial->trace_path);
}

driver_list load_drivers(void)
{
    driver_list drivers = drivers_find();
    char *error = drivers_configure(&drivers);
    if (error)
        refuse("%s", error);
    return drivers;
}

static error_t parse_option(int key, char *arg, struct argp_state *state)
{
    if (key == ARGP_KEY_ARG)
        refuse("`%s` takes no argument; leave out \"%s\"", state->name, arg);
    if (key != OPTION_JSON && key != OPTION_NAMES)
        return ARGP_ERR_UNKNOWN;
    *(enum form *)state->input = key == OPTION_JSON ? FORM_JSON : FORM_NAMES;
    return 0;
}

/* In the order of their drivers. */
typedef ARRAY(struct outcome) outcome_list;

static outcome_list list_all(const driver_list *drivers)
{
    ARRAY(struct pending_job *) listings = {0};
    ARRAY_FOREACH (driver, drivers)
        ARRAY_PUSH(&listings, child_begin_listing(driver));
    outcome_list outcomes = {0};
    ARRAY_FOREACH (listing, &listings)
        ARRAY_PUSH(&outcomes, child_end_listing(*listing));
    ARRAY_FREE(&listings);
    return outcomes;
}

/* NULL unless the user should hear of it. An installed driver often has no device, and one of the
 * user's may be meant for only one of the APIs that its name serves. */
static const char *failure_to_list(const driver_list *drivers, const outcome_list *outcomes,
                                   size_t index)
{
    const struct driver *driver = &drivers->items[index];
    const struct outcome *outcome = &outcomes->items[index];
    bool is_expected = !driver->is_configured;
    for (size_t i = 0; i < outcomes->count; i++)
        is_expected |=
            outcomes->items[i].devices.count && strcmp(drivers->items[i].name, driver->name) == 0;
    return is_expected && outcome->kind == OUTCOME_FINISHED ? NULL : outcome_start_failure(outcome);
}

/* As text and as JSON. */
struct device_table {
    text_buffer text;
    json_t *working;
    json_t *failed;
};

static void add_device(struct device_table *table, const struct driver *driver,
                       const struct found_device *device)
{
    char *name = driver_device_name(driver, device->index);
    put_line(&table->text, "%-10s %s  %s; %s", name, family_name(driver->family), device->name,
             device->version);
    json_array_append_new(table->working, device_json(driver, device));
    free(name);
}

static void add_failure(struct device_table *table, const struct driver *driver, const char *reason)
{
    const char *api = family_name(driver->family);
    put_line(&table->text, "%-10s %s  does not start: %s", driver->name, api, reason);
    json_array_append_new(table->failed,
                          json_pack("{s:o, s:s, s:o}", "name", json_text(driver->name), "api", api,
                                    "reason", json_text(reason)));
    tell("%s does not start for %s; check %s", driver->name, api,
         driver->is_configured ? "its section of the drivers file" : "its installation");
}

static void list_devices(const driver_list *drivers, bool as_json)
{
    outcome_list outcomes = list_all(drivers);
    struct device_table table = {.working = json_array(), .failed = json_array()};
    for (size_t i = 0; i < outcomes.count; i++) {
        ARRAY_FOREACH (device, &outcomes.items[i].devices)
            add_device(&table, &drivers->items[i], device);
        const char *reason = failure_to_list(drivers, &outcomes, i);
        if (reason)
            add_failure(&table, &drivers->items[i], reason);
    }
    if (as_json)
        json_print(json_pack("{s:O, s:O}", "drivers", table.working, "failed", table.failed));
    else
        put_out(&table.text);
    if (!json_array_size(table.working))
        tell("no driver works here; with no GPU, install %s for OpenGL, or %s for OpenCL",
             family_packages(FAMILY_GL), family_packages(FAMILY_CL));
    ARRAY_FREE(&table.text);
    json_decref(table.working);
    json_decref(table.failed);
    ARRAY_FOREACH (outcome, &outcomes)
        outcome_free(outcome);
    ARRAY_FREE(&outcomes);
}

static void list_names(const driver_list *drivers)
{
    ARRAY_FOREACH (driver, drivers) {
        if (driver->family == FAMILY_GL || !drivers_named(drivers, FAMILY_GL, driver->name))
            puts(driver->name);
    }
}

int command_drivers(int argc, char **argv)
{
    static const struct argp_option options[] = {
        {"names", OPTION_NAMES, .doc = "Print only the names, and start no driver or launcher"},
        JSON_OPTION,
        {0},
    };
    static const struct argp argp = {options, parse_option,
                                     .doc = "List the drivers that can replay on this machine."};
    enum form form = FORM_TEXT;
    parse_arguments(&argp, argc, argv, &form);

    driver_list drivers = load_drivers();
    if (form == FORM_NAMES)
        list_names(&drivers);
    else
        list_devices(&drivers, form == FORM_JSON);
    drivers_free(&drivers);
    return STATUS_OK;
}
