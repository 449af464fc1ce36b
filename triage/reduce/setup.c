#include "triage/reduce/setup.h"

#include "triage/reduce/references.h"

struct device_choice reduce_find_device(const struct reduce_options *options, const char *name)
{
    ARRAY_FOREACH (driver, options->drivers) {
        unsigned index;
        if (driver_is_named(driver, name, &index) &&
            trace_uses_family(trace_summary(options->trace), driver->family))
            return (struct device_choice){driver, index};
    }
    return (struct device_choice){0};
}

struct triage reduce_triage(const struct reduce_setup *setup, struct trace *trace, const char *path,
                            const struct report *report)
{
    return setup->run_triage(&(struct triage_options){
        .drivers = setup->options.drivers,
        .trace = trace,
        .trace_path = path,
        .report = report,
        .driver_names = setup->driver_names,
        .tolerance = setup->options.tolerance,
        .repeats = setup->options.repeats > 1 ? setup->options.repeats : 0,
        .timeout = setup->options.timeout,
        .seconds = setup->triage_seconds,
    });
}

bool reduce_needs_verdict(const struct reduce_setup *setup)
{
    size_t names = setup->driver_names.count;
    return !setup->options.test_command && names != 1 && (names || !setup->fails_check);
}

const char *reduce_choose_drivers(struct reduce_setup *setup, const struct conclusion *conclusion)
{
    struct reduce_options *options = &setup->options;
    const name_list *names = &setup->driver_names;
    if (conclusion && conclusion->driver) {
        options->suspect = reduce_find_device(options, conclusion->driver);
        if (!options->suspect.driver)
            return "the driver that fails is not on this machine";
    } else if (conclusion && setup->fails_check) {
        return NULL;
    } else if (names->count && !options->test_command) {
        options->suspect = reduce_find_device(options, names->items[0]);
    } else if (conclusion && conclusion->verdict > VERDICT_PRECISION) {
        options->suspect.driver = references_likeliest(options);
    }
    ARRAY_FOREACH (name, names) {
        struct device_choice choice = reduce_find_device(options, *name);
        if (choice.driver == options->suspect.driver && choice.index == options->suspect.index)
            options->suspect_is_named = true;
        else
            ARRAY_PUSH(&options->references, choice);
    }
    return NULL;
}

struct reduction reduce_setup_run(const struct reduce_setup *setup)
{
    struct reduce_options options = setup->options;
    struct reduction reduction = reduce_run(&options);
    /* A driver need not show a program's fault. */
    if (!reduction.calls && options.suspect.driver && !options.test_command && setup->fails_check) {
        arena_clear(&reduction.arena);
        options.suspect.driver = NULL;
        reduction = reduce_run(&options);
    }
    return reduction;
}
