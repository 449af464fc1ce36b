#include "triage/reduce/references.h"

bool runs_on_cpu(struct device_choice choice)
{
    if (choice.driver->launcher.count)
        return false;
    struct outcome outcome = child_end_listing(child_begin_listing(choice.driver));
    bool on_cpu = false;
    ARRAY_FOREACH (device, &outcome.devices)
        on_cpu |= device->index == choice.index && device->on_cpu;
    outcome_free(&outcome);
    return on_cpu;
}

const struct driver *references_likeliest(const struct reduce_options *options)
{
    const struct trace_summary *summary = trace_summary(options->trace);
    const struct driver *likeliest = NULL;
    ARRAY_FOREACH (driver, options->drivers) {
        const Pb__Driver *recorded = trace_recorded_driver(summary, driver->family);
        if (recorded && (!likeliest || driver_matches(driver, recorded)) &&
            runs_on_cpu((struct device_choice){driver, 0}))
            likeliest = driver;
    }
    return likeliest;
}

struct trial_options references_common(const struct reduce_options *options)
{
    struct trial_options trial = {.drivers = options->drivers,
                                  .probes.tolerance = options->tolerance,
                                  .limits.all = options->timeout,
                                  .silent = true};
    const struct trace_summary *summary = trace_summary(options->trace);
    bool is_mixed = trace_uses_family(summary, FAMILY_GL) && trace_uses_family(summary, FAMILY_CL);
    ARRAY_FOREACH (driver, options->drivers) {
        if (is_mixed && !trial.choices[driver->family].driver &&
            runs_on_cpu((struct device_choice){driver, 0}))
            trial.choices[driver->family].driver = driver;
    }
    return trial;
}

static bool may_refer_to(const struct references *references, struct device_choice choice)
{
    const struct reduce_options *options = references->options;
    const struct driver *suspect = options->suspect.driver;
    enum family family = choice.driver->family;
    if (suspect ? family != suspect->family
                : !trace_uses_family(trace_summary(options->trace), family))
        return false;
    if (choice.driver == suspect && choice.index == options->suspect.index)
        return false;
    return options->references.count || runs_on_cpu(choice);
}

static bool refer_to(struct references *references, struct trial_options *trial,
                     struct device_choice choice, enum sync_mode mode)
{
    const struct trace_summary *summary = trace_summary(references->options->trace);
    references->family = choice.driver->family;
    *trial = references->common;
    trial->choices[choice.driver->family] = choice;
    trial->sync = (struct sync_plan){mode, 0, UINT64_MAX};
    char *name = driver_device_name(choice.driver, choice.index);
    snprintf(references->name, sizeof references->name, "%s%s", name,
             mode ? " with --sync finish" : "");
    free(name);
    /* A trial would choose for itself, and might choose hardware. */
    for (enum family family = 0; family < FAMILY_COUNT; family++) {
        if (trace_uses_family(summary, family) && !trial->choices[family].driver)
            return false;
    }
    return true;
}

bool references_next(struct references *references, struct trial_options *trial)
{
    const struct reduce_options *options = references->options;
    const device_list *named = &options->references;
    size_t count = named->count ? named->count : options->drivers->count;
    while (references->position < count) {
        size_t i = references->position++;
        struct device_choice choice =
            named->count ? named->items[i] : (struct device_choice){&options->drivers->items[i], 0};
        if (may_refer_to(references, choice) && refer_to(references, trial, choice, SYNC_NONE))
            return true;
    }
    return references->position++ == count && references->with_suspect && options->suspect.driver &&
           refer_to(references, trial, options->suspect, SYNC_FINISH);
}
