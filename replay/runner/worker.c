#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "proto/message.h"
#include "proto/writer.h"
#include "replay/runner/protocol.h"
#include "shader/interpreter/launch.h"

struct worker {
    struct job *job;
    FILE *journal;
    struct replay_devices devices;
    uint64_t run;
    struct writer *output; /* a sparse one is made at the first difference */
    byte_array drivers;    /* packed Facts, for a sparse output */
};

static void write_entry(struct worker *worker, const Pb__JournalEntry *entry)
{
    protocol_write_message(worker->journal, &entry->base);
    if (fflush(worker->journal) != 0 || ferror(worker->journal))
        _exit(EXIT_FAILURE);
}

#define NOTE(worker, KIND, field, value)                  \
    do {                                                  \
        Pb__JournalEntry entry = PB__JOURNAL_ENTRY__INIT; \
        entry.kind_case = PB__JOURNAL_ENTRY__KIND_##KIND; \
        entry.field = (value);                            \
        write_entry(worker, &entry);                      \
    } while (0)

/* Borrows the strings, either of which may be NULL. */
static Pb__JournalEvent event_at(uint64_t call, const char *function, const char *message)
{
    Pb__JournalEvent event = PB__JOURNAL_EVENT__INIT;
    event.call = call;
    event.function = (char *)function;
    event.message = (char *)message;
    return event;
}

static void note_device(struct worker *worker, enum family family, unsigned index,
                        struct device *device)
{
    Pb__JournalDevice found = PB__JOURNAL_DEVICE__INIT;
    found.family = family;
    found.index = index;
    found.name = device->name;
    found.version = device->version;
    found.platform = device->platform;
    found.on_cpu = device->on_cpu;
    found.platform_number = worker->devices.cl_platform;
    found.number = family == FAMILY_CL ? worker->devices.cl_device : worker->devices.egl_device;
    NOTE(worker, DEVICE, device, &found);
}

static void on_driver(void *user, const Pb__Driver *driver)
{
    Pb__Facts facts = PB__FACTS__INIT;
    facts.n_drivers = 1;
    facts.drivers = (Pb__Driver *[]){(Pb__Driver *)driver};
    message_append(&((struct worker *)user)->drivers, &facts.base);
}

static void on_compared(void *user, uint64_t size, uint64_t undefined)
{
    struct job *job = ((struct worker *)user)->job;
    job->compared_bytes += size - undefined;
    job->undefined_bytes += undefined;
    job->compared++;
}

static bool open_output(struct worker *worker)
{
    struct job *job = worker->job;
    if (worker->output || job->output_error)
        return worker->output != NULL;
    if (!(worker->output = writer_create(job->output_path, worker->run))) {
        job->output_error = errno;
        return false;
    }
    Pb__Facts *facts = pb__facts__unpack(NULL, worker->drivers.count, worker->drivers.items);
    if (!facts)
        memory_exhausted();
    facts->replayed = true;
    writer_add_facts(worker->output, facts);
    pb__facts__free_unpacked(facts, NULL);
    return true;
}

static void on_differed(void *user, const struct call *call)
{
    struct worker *worker = user;
    worker->job->differs = true;
    if (!worker->job->is_sparse || !open_output(worker))
        return;
    struct call entry = *call;
    entry.payload_count = 0;
    writer_enter(worker->output, &entry);
    writer_return(worker->output, call);
}

static void on_overrun(void *user, const struct call *call, const char *object, const char *message)
{
    Pb__JournalEvent event = event_at(call->number, call->function->name, message);
    event.site = call->site;
    event.object = (char *)object;
    NOTE(user, OVERRUN, overrun, &event);
}

static void on_remark(void *user, uint64_t call, const char *message)
{
    Pb__JournalEvent event = event_at(call, NULL, message);
    NOTE(user, REMARK, remark, &event);
}

static void on_failed(void *user, uint64_t call, const char *function, const char *message)
{
    Pb__JournalEvent event = event_at(call, function, message);
    NOTE(user, FAILURE, failure, &event);
}

static bool is_wanted(struct device_request *request, enum family family,
                      const struct device *device)
{
    Pb__Driver recorded = PB__DRIVER__INIT;
    recorded.device = request->recorded.name;
    recorded.version = request->recorded.version;
    recorded.platform = request->recorded.platform;
    struct found_device found = {family, .name = device->name, .version = device->version,
                                 .platform = device->platform};
    return request->search != SEARCH_RECORDED || device_match(&found, &recorded) >= request->match;
}

static void note_absence(struct worker *worker, enum family family, bool has_broken_device)
{
    char *reason = has_broken_device ? memory_printf("its device cannot be initialised")
                                     : device_explain_absence(family);
    NOTE(worker, ABSENCE, absence, reason);
    free(reason);
}

/* Notes the devices that the search finds, and selects the last of them. */
static bool find_device(struct worker *worker, enum family family)
{
    struct device_request *request = &worker->job->requests[family];
    unsigned first = request->search == SEARCH_INDEX ? request->index : 0;
    bool has_seen[DEVICE_NONE + 1] = {0};
    for (unsigned index = first; !has_seen[DEVICE_NONE]; index++) {
        struct device device = {0};
        enum device_state state =
            device_open(family, request->software, index, &device, &worker->devices);
        has_seen[state] = true;
        if (state == DEVICE_READY && is_wanted(request, family, &device)) {
            note_device(worker, family, index, &device);
            if (request->search != SEARCH_ALL)
                return true;
        }
        if (request->search == SEARCH_INDEX)
            break;
    }
    if (first == 0 && !has_seen[DEVICE_READY])
        note_absence(worker, family, has_seen[DEVICE_BROKEN]);
    return request->search == SEARCH_ALL;
}

static bool find_devices(struct worker *worker)
{
    for (enum family family = 0; family < FAMILY_COUNT; family++) {
        if (worker->job->requests[family].search != SEARCH_NOTHING && !find_device(worker, family))
            return false;
    }
    return true;
}

static void replay_trace(struct worker *worker)
{
    struct job *job = worker->job;
    char *error;
    struct trace *trace = trace_open(job->trace_path, &error);
    if (!trace) {
        NOTE(worker, DAMAGE, damage, error);
        free(error);
        return;
    }
    struct replay_options options = {
        .trace_path = job->trace_path,
        .devices = worker->devices,
        .sync = job->sync,
        .probes = job->probes,
        .fill = job->fill,
        .observer = {worker, on_driver, on_compared, on_differed, on_overrun, on_remark, on_failed},
        .progress = &job->progress,
    };
    worker->run = trace_summary(trace)->run;
    if (*job->output_path && !job->is_sparse) {
        if (!open_output(worker))
            return;
        options.output = worker->output;
    }
    bool finished = replay_run(trace, &options);
    const char *damage = trace_damage(trace);
    if (damage)
        NOTE(worker, DAMAGE, damage, (char *)damage);
    bool is_prefix =
        job->probes.last_call && job->probes.last_call < trace_summary(trace)->last_call;
    if (worker->output)
        job->output_error = writer_close(worker->output, !finished || damage || is_prefix);
}

void worker_serve(void)
{
    struct stat status;
    if (fstat(JOB_DESCRIPTOR, &status) != 0 || status.st_size != sizeof(struct job))
        return;
    struct worker worker = {
        .job =
            mmap(NULL, sizeof(struct job), PROT_READ | PROT_WRITE, MAP_SHARED, JOB_DESCRIPTOR, 0),
        .journal = fdopen(JOURNAL_DESCRIPTOR, "a"),
    };
    if (worker.job == MAP_FAILED || !worker.journal)
        return;
    close(JOB_DESCRIPTOR);
    fcntl(JOURNAL_DESCRIPTOR, F_SETFD, FD_CLOEXEC);

    if (find_devices(&worker) && *worker.job->trace_path)
        replay_trace(&worker);
    worker.job->end_time = launch_clock();
    worker.job->done = true;
    /* A driver's exit handlers may wait for work that the program never waited for. */
    fflush(stdout);
    _exit(0);
}
