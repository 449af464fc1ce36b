#include "replay/reduce/references.h"

static bool runs_on_cpu(const struct driver *driver)
{
    if (driver->launcher.count)
        return false;
    struct outcome outcome = child_list_devices(driver);
    bool on_cpu = outcome.devices.count && outcome.devices.items[0].index == 0 &&
                  outcome.devices.items[0].on_cpu;
    outcome_free(&outcome);
    return on_cpu;
}

struct trial_options references_common(const struct reduce_options *options)
{
    struct trial_options trial = {
        .drivers = options->drivers, .limits.all = options->timeout, .silent = true};
    const struct trace_summary *summary = trace_summary(options->trace);
    bool is_mixed = trace_uses_family(summary, FAMILY_GL) && trace_uses_family(summary, FAMILY_CL);
    ARRAY_FOREACH (driver, options->drivers) {
        if (is_mixed && !trial.choices[driver->family].driver && runs_on_cpu(driver))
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
    return options->references.count || runs_on_cpu(choice.driver);
}

static bool refer_to(struct references *references, struct trial_options *trial,
                     struct device_choice choice, enum sync_mode mode)
{
    const struct trace_summary *summary = trace_summary(references->options->trace);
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
    return references->position++ == count && options->suspect.driver &&
           refer_to(references, trial, options->suspect, SYNC_FINISH);
}
