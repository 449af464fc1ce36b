#include "cli/drivers.h"

#include "base/text.h"
#include "cli/command.h"
#include "cli/output/replay_report.h"
#include "replay/runner/configuration.h"
#include "viewer/json.h"

enum { OPTION_NAMES = OPTION_OWN };
enum form { FORM_TEXT, FORM_JSON, FORM_NAMES };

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

/* Adds to `json`, or prints if that is NULL. */
static void list_device(const struct driver *driver, const struct found_device *device,
                        json_t *json)
{
    if (json) {
        json_array_append_new(json, device_json(driver, device));
        return;
    }
    char *name = driver_device_name(driver, device->index);
    char *line = text_printf("%-10s %s  %s; %s", name, family_name(driver->family), device->name,
                             device->version);
    puts(line);
    free(line);
    free(name);
}

static size_t list_driver(const struct driver *driver, struct pending_job *listing, json_t *json)
{
    struct outcome outcome = child_end_listing(listing);
    ARRAY_FOREACH (device, &outcome.devices)
        list_device(driver, device, json);
    if (outcome.kind != OUTCOME_FINISHED)
        tell("%s does not start: %s", driver->name, outcome.message);
    size_t count = outcome.devices.count;
    outcome_free(&outcome);
    return count;
}

static void list_devices(const driver_list *drivers, bool as_json)
{
    json_t *json = as_json ? json_array() : NULL;
    size_t count = 0;
    ARRAY(struct pending_job *) listings = {0};
    ARRAY_FOREACH (driver, drivers)
        ARRAY_PUSH(&listings, child_begin_listing(driver));
    for (size_t i = 0; i < listings.count; i++)
        count += list_driver(&drivers->items[i], listings.items[i], json);
    ARRAY_FREE(&listings);
    if (json)
        json_print(json_pack("{s:o}", "drivers", json));
    if (!count)
        tell("no driver works here; with no GPU, install %s for OpenGL, or %s for OpenCL",
             family_packages(FAMILY_GL), family_packages(FAMILY_CL));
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
