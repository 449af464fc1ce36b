#include "triage/verdict/participants.h"

#include <fnmatch.h>

/* A driver that is not known by these goes by its device's name. */
static const char *make_of(struct triage_state *state, const char *platform, const char *device,
                           const char *version)
{
    static const struct {
        const char *pattern;
        const char *make;
    } makes[] = {
        {"*@(Mesa|llvmpipe|softpipe|rusticl|Clover)*", "Mesa"},
        {"*@(PoCL|Portable Computing)*", "PoCL"},
        {"*NVIDIA*", "NVIDIA"},
        {"*Intel*", "Intel"},
        {"*@(AMD|Radeon)*", "AMD"},
        {"*@(Mali|ARM)*", "Arm"},
        {"*@(Adreno|QUALCOMM)*", "Qualcomm"},
    };
    /* A CPU's name tells nothing of the driver that runs on it. */
    const char *texts[] = {version, platform, device};
    for (size_t text = 0; text < LENGTH_OF(texts); text++) {
        for (size_t i = 0; i < LENGTH_OF(makes); i++) {
            if (fnmatch(makes[i].pattern, texts[text], FNM_EXTMATCH) == 0)
                return makes[i].make;
        }
    }
    return triage_text(state, "%s", device);
}

/* No program ships on these: softpipe is forced past its version, Clover is abandoned, and Oclgrind
 * is a simulator. */
static bool is_unusual(const struct driver *driver)
{
    return !driver->is_configured &&
           fnmatch("@(softpipe|clover|oclgrind)?(@*)", driver->name, FNM_EXTMATCH) == 0;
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
        .make = make_of(state, device->platform, device->name, device->version),
        .family = driver->family,
        .choice = {driver, device->index},
        .on_cpu = device->on_cpu,
        .is_recorded = device_match(device, recorded) == MATCH_RECORDED,
    };
    free(name);
    ARRAY_FOREACH (wanted, names)
        participant.is_named |= names_device(*wanted, driver, device->index);
    participant.is_suspect = participant.is_named ||
                             (participant.is_recorded && participant.on_cpu) ||
                             (!names->count && (participant.is_recorded || !is_unusual(driver)));
    if (!participant.is_suspect && (!participant.on_cpu || is_unusual(driver)))
        return;
    participant.judgement = judgement_create(state);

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
    const Pb__Driver *recorded = trace_recorded_driver(state->summary, driver->family);
    bool wanted = is_unusual(driver)
                      ? recorded && driver_matches(driver, recorded)
                      : !state->options->driver_names.count || !driver->is_configured;
    ARRAY_FOREACH (name, &state->options->driver_names)
        wanted |= driver_is_named(driver, *name, &(unsigned){0});
    return wanted && trace_uses_family(state->summary, driver->family);
}

static void add_devices(struct triage_state *state, const struct driver *driver,
                        struct pending_job *listing)
{
    triage_tell_progress(state, driver->name, "look for devices", NULL);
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

/* A trace does not say which of a program's drivers ran a launch, so it answers for them all. */
static void name_drivers(struct triage_state *state, const Pb__Facts *facts,
                         const Pb__Driver *first, struct participant *participant)
{
    participant->name = triage_text(state, "%s", first->device);
    for (size_t i = 0; i < facts->n_drivers; i++) {
        const Pb__Driver *other = facts->drivers[i];
        bool is_cl = strcmp(other->api, family_name(FAMILY_CL)) == 0;
        /* OpenGL's version is that of a context. */
        if (is_cl != (participant->family == FAMILY_CL) ||
            (strcmp(other->device, first->device) == 0 &&
             (!is_cl || strcmp(other->version, first->version) == 0)))
            continue;
        participant->name = triage_text(state, "%s or %s", participant->name, other->device);
        participant->has_several_drivers = true;
    }
}

static void add_results(struct triage_state *state, const struct trace_summary *summary,
                        struct participant participant)
{
    for (participant.family = 0; participant.family < FAMILY_COUNT; participant.family++) {
        const Pb__Driver *driver = trace_recorded_driver(summary, participant.family);
        if (!driver)
            continue;
        participant.make = make_of(state, driver->platform, driver->device, driver->version);
        participant.is_suspect = true;
        if (participant.kind == PARTICIPANT_FILE) {
            participant.name =
                triage_text(state, "%s%s%s (%s)", driver->platform, *driver->platform ? " on " : "",
                            driver->device, participant.first.path);
            participant.judgement = judgement_create(state);
        } else {
            participant.has_several_drivers = false;
            name_drivers(state, summary->facts, driver, &participant);
        }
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
        state->unfinished_file = state->unfinished_file ? state->unfinished_file : path;
    } else {
        participant.first.to_recording =
            triage_compare_files(state, state->options->trace_path, path);
        size_t known = state->participants.count;
        add_results(state, summary, participant);
        if (state->participants.count > known)
            triage_add_row(state, &state->participants.items[known], "replayed elsewhere", 1,
                           run_describe(state, &participant.first));
    }
    trace_close(trace);
}

struct listings participants_list(struct triage_state *state)
{
    struct listings listings = {0};
    ARRAY_FOREACH (driver, state->options->drivers)
        ARRAY_PUSH(&listings.jobs, is_wanted(state, driver) ? child_begin_listing(driver) : NULL);
    return listings;
}

void participants_take(struct triage_state *state, struct listings *listings)
{
    const struct triage_options *options = state->options;
    for (size_t i = 0; i < listings->jobs.count; i++) {
        if (listings->jobs.items[i])
            add_devices(state, &options->drivers->items[i], listings->jobs.items[i]);
    }
    ARRAY_FREE(&listings->jobs);
    ARRAY_FOREACH (name, &options->driver_names)
        check_name(state, *name);
    ARRAY_FOREACH (path, &options->result_paths)
        add_file(state, *path);
}

void participants_add_recording(struct triage_state *state)
{
    struct call_mark in_flight = state->dependencies.in_flight;
    struct participant recording = {PARTICIPANT_RECORDING, .is_recorded = true,
                                    .judgement = state->recording};
    if (in_flight.number)
        recording.first =
            (struct run){OUTCOME_HUNG, in_flight.number, .function = call_mark_name(in_flight)};
    recording.first.path = state->options->trace_path;
    add_results(state, state->summary, recording);
}
