#include "triage/verdict/participants.h"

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

/* No program ships on these: softpipe is forced past its version, and Clover is abandoned. */
static bool is_reference_only(const struct driver *driver)
{
    return fnmatch("@(softpipe|clover)", driver->name, FNM_EXTMATCH) == 0;
}

static bool names_device(const char *name, const struct driver *driver, unsigned index)
{
    unsigned named;
    return driver_is_named(driver, name, &named) && named == index;
}

static void add_device(struct triage_state *state, const struct driver *driver,
                       const struct found_device *device)
{
    const name_list *names = &state->options->driver_names;
    const Pb__Driver *recorded = trace_recorded_driver(state->summary, driver->family);
    char *name = driver_device_name(driver, device->index);
    struct participant participant = {
        .name = triage_text(state, "%s", name),
        .device = triage_text(state, "%s", device->name),
        .compiler = compiler_of(device->name, device->version),
        .family = driver->family,
        .choice = {driver, device->index},
        .on_cpu = device->on_cpu,
        .is_oclgrind = strcmp(driver->name, "oclgrind") == 0,
        .is_recorded = recorded && strcmp(recorded->device, device->name) == 0 &&
                       (!driver->name_prefix || driver_matches(driver, recorded)),
    };
    free(name);
    ARRAY_FOREACH (wanted, names)
        participant.is_named |= names_device(*wanted, driver, device->index);
    participant.is_suspect =
        participant.is_named ||
        (participant.is_recorded && driver->name_prefix && participant.on_cpu) ||
        (!names->count && (participant.is_recorded || !is_reference_only(driver)));
    participant.is_suspect &= !participant.is_oclgrind;
    if (!participant.is_suspect && !participant.on_cpu)
        return;

    size_t at = 0;
    while (at < state->participants.count &&
           (!participant.is_recorded || state->participants.items[at].is_recorded))
        at++;
    ARRAY_PUSH(&state->participants, participant);
    struct participant *slot = &state->participants.items[at];
    memmove(slot + 1, slot, (state->participants.count - 1 - at) * sizeof *slot);
    *slot = participant;
}

/* With names given, the user's own drivers take part only if they are among them. */
static bool is_wanted(const struct triage_state *state, const struct driver *driver)
{
    bool wanted = !state->options->driver_names.count || !driver->is_configured;
    ARRAY_FOREACH (name, &state->options->driver_names)
        wanted |= driver_is_named(driver, *name, &(unsigned){0});
    return wanted && trace_uses_family(state->summary, driver->family);
}

static void add_devices(struct triage_state *state, const struct driver *driver,
                        struct pending_job *listing)
{
    if (state->options->progress)
        state->options->progress(driver->name, "look for devices");
    struct outcome outcome = child_end_listing(listing);
    ARRAY_FOREACH (device, &outcome.devices)
        add_device(state, driver, device);
    if (outcome.kind != OUTCOME_FINISHED)
        TRIAGE_NOTE(state, "%s does not start: %s", driver->name, outcome.message);
    outcome_free(&outcome);
}

static void check_name(struct triage_state *state, const char *name)
{
    ARRAY_FOREACH (participant, &state->participants) {
        if (names_device(name, participant->choice.driver, participant->choice.index))
            return;
    }
    const name_list *notes = &state->result.notes;
    state->result.error = triage_text(
        state, "no driver \"%s\" here can replay this trace; %s", name,
        notes->count ? notes->items[notes->count - 1] : "`gpusync drivers` lists them, by API");
}

static void add_results(struct triage_state *state, const struct trace_summary *summary,
                        struct participant participant)
{
    for (participant.family = 0; participant.family < FAMILY_COUNT; participant.family++) {
        const Pb__Driver *driver = trace_recorded_driver(summary, participant.family);
        if (!driver)
            continue;
        participant.device = triage_text(state, "%s", driver->device);
        participant.compiler = compiler_of(driver->device, driver->version);
        participant.is_suspect = true;
        if (participant.kind == PARTICIPANT_FILE)
            participant.name =
                triage_text(state, "%s%s%s (%s)", driver->platform, *driver->platform ? " on " : "",
                            driver->device, participant.first.path);
        ARRAY_PUSH(&state->participants, participant);
    }
}

static void add_file(struct triage_state *state, const char *path)
{
    char *error;
    struct trace *trace = trace_open(path, &error);
    if (!trace) {
        state->result.error = triage_text(state, "%s: %s", path, error);
        free(error);
        return;
    }
    const struct trace_summary *summary = trace_summary(trace);
    struct participant participant = {PARTICIPANT_FILE, .first.path = path, .runs = 1};
    if (summary->run != state->summary->run) {
        state->result.error =
            triage_text(state, "%s is not a replay of %s; make one with `gpusync replay -o`", path,
                        state->options->trace_path);
    } else if (summary->calls != state->summary->calls || trace_damage(trace)) {
        TRIAGE_NOTE(state, "%s is left out: that replay did not reach the end", path);
    } else {
        participant.first.to_recording =
            triage_compare_files(state, state->options->trace_path, path);
        add_results(state, summary, participant);
        triage_add_row(state, &state->participants.items[state->participants.count - 1],
                       "replayed elsewhere", 1, run_describe(state, &participant.first));
    }
    trace_close(trace);
}

void participants_find(struct triage_state *state)
{
    const struct triage_options *options = state->options;
    ARRAY(struct pending_job *) listings = {0};
    ARRAY_FOREACH (driver, options->drivers)
        ARRAY_PUSH(&listings, is_wanted(state, driver) ? child_begin_listing(driver) : NULL);
    for (size_t i = 0; i < listings.count; i++) {
        if (listings.items[i])
            add_devices(state, &options->drivers->items[i], listings.items[i]);
    }
    ARRAY_FREE(&listings);
    ARRAY_FOREACH (name, &options->driver_names)
        check_name(state, *name);
    ARRAY_FOREACH (path, &options->result_paths)
        add_file(state, *path);
    add_results(state, state->summary,
                (struct participant){PARTICIPANT_RECORDING, "the recording",
                                     .first.path = options->trace_path});
}
