#include "triage/verdict/sources.h"

#include <fnmatch.h>

/* By the device's name and version. Anything unknown counts as one more compiler, not as many. */
static const char *compiler_of(const char *device, const char *version)
{
    static const char *const marks[] = {"llvmpipe", "softpipe", "Oclgrind", "PoCL",
                                        "Mesa",     "NVIDIA",   "Intel",    "AMD",
                                        "Apple",    "Mali",     "Adreno"};
    for (size_t i = 0; i < LENGTH_OF(marks); i++) {
        if (strcasestr(device, marks[i]) || strcasestr(version, marks[i]))
            return marks[i];
    }
    return "unknown";
}

/* No program ships on these: one is forced past its version, and the other abandoned. */
static bool only_bears_witness(const struct driver *driver)
{
    return fnmatch("@(softpipe|clover)", driver->name, FNM_EXTMATCH) == 0;
}

static bool names_device(const char *name, const struct driver *driver, unsigned index)
{
    unsigned named;
    return driver_is_named(driver, name, &named) && named == index;
}

static void add_device(struct inquiry *inquiry, const struct driver *driver,
                       const struct found_device *device)
{
    const name_list *names = &inquiry->options->driver_names;
    const Pb__Driver *recorded = trace_recorded_driver(inquiry->summary, driver->family);
    char *name = driver_device_name(driver, device->index);
    struct source source = {
        .name = inquiry_text(inquiry, "%s", name),
        .device = inquiry_text(inquiry, "%s", device->name),
        .compiler = compiler_of(device->name, device->version),
        .family = driver->family,
        .choice = {driver, device->index},
        .on_cpu = device->on_cpu,
        .is_oclgrind = strcmp(driver->name, "oclgrind") == 0,
        .is_recorded = recorded && strcmp(recorded->device, device->name) == 0 &&
                       (!driver->mark || driver_matches(driver, recorded)),
    };
    free(name);
    ARRAY_FOREACH (wanted, names)
        source.is_named |= names_device(*wanted, driver, device->index);
    source.is_suspect = source.is_named || (source.is_recorded && driver->mark && source.on_cpu) ||
                        (!names->count && (source.is_recorded || !only_bears_witness(driver)));
    source.is_suspect &= !source.is_oclgrind;
    if (!source.is_suspect && !source.on_cpu)
        return;

    size_t at = 0;
    while (at < inquiry->sources.count &&
           (!source.is_recorded || inquiry->sources.items[at].is_recorded))
        at++;
    ARRAY_PUSH(&inquiry->sources, source);
    struct source *slot = &inquiry->sources.items[at];
    memmove(slot + 1, slot, (inquiry->sources.count - 1 - at) * sizeof *slot);
    *slot = source;
}

/* With names given, the user's own drivers take part only if they are among them. */
static bool is_wanted(const struct inquiry *inquiry, const struct driver *driver)
{
    bool wanted = !inquiry->options->driver_names.count || !driver->is_configured;
    ARRAY_FOREACH (name, &inquiry->options->driver_names)
        wanted |= driver_is_named(driver, *name, &(unsigned){0});
    return wanted && trace_uses_family(inquiry->summary, driver->family);
}

static void add_devices(struct inquiry *inquiry, const struct driver *driver,
                        struct errand *listing)
{
    if (inquiry->options->progress)
        inquiry->options->progress(driver->name, "look for devices");
    struct outcome outcome = child_end_listing(listing);
    ARRAY_FOREACH (device, &outcome.devices)
        add_device(inquiry, driver, device);
    if (outcome.kind != OUTCOME_FINISHED)
        INQUIRY_NOTE(inquiry, "%s does not start: %s", driver->name, outcome.message);
    outcome_free(&outcome);
}

static void check_name(struct inquiry *inquiry, const char *name)
{
    ARRAY_FOREACH (source, &inquiry->sources) {
        if (names_device(name, source->choice.driver, source->choice.index))
            return;
    }
    const name_list *notes = &inquiry->result.notes;
    inquiry->result.error = inquiry_text(
        inquiry, "no driver \"%s\" here can replay this trace; %s", name,
        notes->count ? notes->items[notes->count - 1] : "`gpusync drivers` lists them, by API");
}

static void add_results(struct inquiry *inquiry, const struct trace_summary *summary,
                        struct source source)
{
    for (source.family = 0; source.family < FAMILY_COUNT; source.family++) {
        const Pb__Driver *driver = trace_recorded_driver(summary, source.family);
        if (!driver)
            continue;
        source.device = inquiry_text(inquiry, "%s", driver->device);
        source.compiler = compiler_of(driver->device, driver->version);
        source.is_suspect = true;
        if (source.kind == SOURCE_FILE)
            source.name =
                inquiry_text(inquiry, "%s%s%s (%s)", driver->platform,
                             *driver->platform ? " on " : "", driver->device, source.first.path);
        ARRAY_PUSH(&inquiry->sources, source);
    }
}

static void add_file(struct inquiry *inquiry, const char *path)
{
    char *error;
    struct trace *trace = trace_open(path, &error);
    if (!trace) {
        inquiry->result.error = inquiry_text(inquiry, "%s: %s", path, error);
        free(error);
        return;
    }
    const struct trace_summary *summary = trace_summary(trace);
    struct source source = {SOURCE_FILE, .first.path = path, .runs = 1};
    if (summary->run != inquiry->summary->run) {
        inquiry->result.error =
            inquiry_text(inquiry, "%s is not a replay of %s; make one with `gpusync replay -o`",
                         path, inquiry->options->trace_path);
    } else if (summary->calls != inquiry->summary->calls || trace_damage(trace)) {
        INQUIRY_NOTE(inquiry, "%s is left out: that replay did not reach the end", path);
    } else {
        source.first.to_recording =
            inquiry_compare_files(inquiry, inquiry->options->trace_path, path);
        add_results(inquiry, summary, source);
        inquiry_add_row(inquiry, &inquiry->sources.items[inquiry->sources.count - 1],
                        "replayed elsewhere", 1, run_describe(inquiry, &source.first));
    }
    trace_close(trace);
}

void sources_find(struct inquiry *inquiry)
{
    const struct triage_options *options = inquiry->options;
    ARRAY(struct errand *) listings = {0};
    ARRAY_FOREACH (driver, options->drivers)
        ARRAY_PUSH(&listings, is_wanted(inquiry, driver) ? child_begin_listing(driver) : NULL);
    for (size_t i = 0; i < listings.count; i++) {
        if (listings.items[i])
            add_devices(inquiry, &options->drivers->items[i], listings.items[i]);
    }
    ARRAY_FREE(&listings);
    ARRAY_FOREACH (name, &options->driver_names)
        check_name(inquiry, *name);
    ARRAY_FOREACH (path, &options->result_paths)
        add_file(inquiry, *path);
    add_results(
        inquiry, inquiry->summary,
        (struct source){SOURCE_RECORDING, "the recording", .first.path = options->trace_path});
}
