#include "replay/runner/child.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "base/process.h"
#include "replay/runner/environment.h"
#include "replay/runner/launcher.h"
#include "replay/runner/protocol.h"
#include "shader/interpreter/launch.h"

enum { TICKS_PER_SECOND = 10, SECONDS_TO_DIE = 2 };
enum { CALL_SECONDS = 60, BUILD_SECONDS = 600, LISTING_SECONDS = 20 };

struct child {
    const struct child_options *options;
    struct job *job;
    int job_file;
    int journal;
    pid_t id;
    struct shader_cache cache;
};

string_list variables_for_drivers(const struct driver *const drivers[FAMILY_COUNT],
                                  struct shader_cache *cache)
{
    string_list variables = variables_without_recorder();
    *cache = shader_cache_open(drivers, &variables);
    /* Mesa's variables serve both families, and it is GL's choice that depends on them. */
    for (int family = FAMILY_COUNT - 1; family >= 0; family--) {
        const struct driver *driver = drivers[family];
        for (size_t i = 0; driver && i < driver->environment.count; i++)
            string_list_add(&variables, driver->environment.items[i]);
    }
    ARRAY_PUSH(&variables, NULL);
    return variables;
}

/* Returns 0 or an errno. */
static int start_worker(struct child *child)
{
    const char *log_path = child->options->silent ? "/dev/null" : child->options->log_path;
    int log = log_path ? open(log_path, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600) : -1;
    string_list variables = variables_for_drivers(child->options->drivers, &child->cache);
    struct process_options options = {
        .program = "/proc/self/exe",
        .variables = (const char *const *)variables.items,
        .files[STDOUT_FILENO] = PROCESS_COPY(log >= 0 ? log : STDERR_FILENO),
        .files[JOB_DESCRIPTOR] = PROCESS_COPY(child->job_file),
        .files[JOURNAL_DESCRIPTOR] = PROCESS_COPY(child->journal),
        .parent_death_signal = SIGKILL,
    };
    if (log >= 0)
        options.files[STDERR_FILENO] = PROCESS_COPY(log);
    const char *command[] = {"gpusync", WORKER_COMMAND, NULL};
    int error = process_start(command, &options, &child->id);
    string_list_free(&variables);
    if (log >= 0)
        close(log);
    return error;
}

static unsigned seconds_allowed(const struct child *child)
{
    const struct time_limits *limits = &child->options->limits;
    if (limits->all)
        return limits->all;
    uint32_t function = child->job->progress.function;
    if (!child->job->progress.call || function >= FUNCTION_COUNT)
        return CALL_SECONDS;
    /* Real programs' kernels take minutes to compile. */
    switch (functions[function].canonical) {
    case FN_clBuildProgram:
    case FN_clCompileProgram:
    case FN_clLinkProgram:
    case FN_glCompileShader:
    case FN_glLinkProgram:
    case FN_glCreateShaderProgramv:
        return BUILD_SECONDS;
    default:
        return limits->work ? limits->work : CALL_SECONDS;
    }
}

static time_t cpu_seconds_used(const struct child *child)
{
    clockid_t clock;
    struct timespec used = {0};
    if (clock_getcpuclockid(child->id, &clock) == 0)
        clock_gettime(clock, &used);
    return used.tv_sec;
}

/* Counts ticks and not time, so that being suspended is no hang. Returns the time limit that the
 * worker exceeded, in seconds, or 0. */
static unsigned wait_while_progressing(const struct child *child, const sigset_t *signals,
                                       int *status)
{
    static const struct timespec tick = {.tv_nsec = 1000000000 / TICKS_PER_SECOND};
    unsigned cpu = child->options->limits.cpu;
    uint64_t progress = 0;
    uint64_t interpreter_ticks = (uint64_t)BUILD_SECONDS * TICKS_PER_SECOND;
    for (uint64_t idle = 0; idle < (uint64_t)seconds_allowed(child) * TICKS_PER_SECOND;) {
        if (waitpid(child->id, status, WNOHANG) != 0)
            return 0;
        if (child->options->limits.is_cancelled && *child->options->limits.is_cancelled)
            break;
        if (sigtimedwait(signals, NULL, &tick) < 0 && errno == EAGAIN) {
            if (child->job->progress.is_interpreting && interpreter_ticks)
                interpreter_ticks--;
            else
                idle++;
        }
        if (cpu && cpu_seconds_used(child) >= cpu)
            return cpu;
        uint64_t now = child->job->progress.call + child->job->compared;
        if (now != progress)
            idle = 0;
        progress = now;
    }
    return seconds_allowed(child);
}

void job_end(struct job *job, enum outcome_kind kind, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    vsnprintf(job->ending_message, sizeof job->ending_message, format, args);
    va_end(args);
    job->ending = kind;
}

static void supervise(const struct child *child, struct job *job)
{
    sigset_t signals;
    sigset_t before;
    sigemptyset(&signals);
    sigaddset(&signals, SIGCHLD);
    sigprocmask(SIG_BLOCK, &signals, &before);

    int status = 0;
    unsigned overrun = wait_while_progressing(child, &signals, &status);
    *job = *child->job;
    if (overrun) {
        kill(child->id, SIGKILL);
        /* A worker that is stuck inside the kernel's driver cannot die, and is left behind. */
        while (waitpid(child->id, NULL, WNOHANG) == 0 &&
               sigtimedwait(&signals, NULL, &(struct timespec){.tv_sec = SECONDS_TO_DIE}) > 0)
            continue;
        job_end(job, OUTCOME_HUNG, "not done after %u s", overrun);
    } else if (WIFSIGNALED(status)) {
        job_end(job, OUTCOME_CRASHED, "signal %d (%s)", WTERMSIG(status),
                strsignal(WTERMSIG(status)));
    } else if (!job->done) {
        job_end(job, OUTCOME_CRASHED, "the process exited with status %d", WEXITSTATUS(status));
    }
    sigprocmask(SIG_SETMASK, &before, NULL);
}

/* The outcome borrows the entry's strings. */
static void take_entry(struct outcome *outcome, const Pb__JournalEntry *entry)
{
    switch (entry->kind_case) {
    case PB__JOURNAL_ENTRY__KIND_DEVICE: {
        const Pb__JournalDevice *device = entry->device;
        if (device->family < FAMILY_COUNT)
            ARRAY_PUSH(&outcome->devices,
                       (struct found_device){device->family, device->index, device->name,
                                             device->version, device->platform, device->on_cpu,
                                             device->platform_number, device->number});
        break;
    }
    case PB__JOURNAL_ENTRY__KIND_OVERRUN: {
        const Pb__JournalEvent *event = entry->overrun;
        ARRAY_PUSH(&outcome->faults,
                   (struct probe_fault){PROBE_OUT_OF_BOUNDS, event->call, event->function,
                                        event->site, event->object, event->message});
        break;
    }
    case PB__JOURNAL_ENTRY__KIND_REMARK:
        ARRAY_PUSH(&outcome->remarks, (struct remark){entry->remark->call, entry->remark->message});
        break;
    case PB__JOURNAL_ENTRY__KIND_FAILURE:
        /* The failure explains any crash that followed. */
        outcome->kind = OUTCOME_FAILED;
        outcome->call = entry->failure->call;
        outcome->function = *entry->failure->function ? entry->failure->function : NULL;
        outcome->message = entry->failure->message;
        break;
    case PB__JOURNAL_ENTRY__KIND_DAMAGE:
        outcome->damage = entry->damage;
        break;
    case PB__JOURNAL_ENTRY__KIND_ABSENCE:
        outcome->absence = entry->absence;
        break;
    default:
        break;
    }
}

static void collect(const struct job *job, struct outcome *outcome)
{
    outcome->kind = job->ending;
    outcome->results.compared = job->compared;
    outcome->results.compared_bytes = job->compared_bytes;
    outcome->results.undefined_bytes = job->undefined_bytes;
    outcome->differs = job->differs;
    outcome->has_filled = job->progress.has_filled;
    outcome->has_unguarded = job->progress.has_unguarded;
    outcome->output_error = job->output_error;
    if (job->ending == OUTCOME_FINISHED)
        return;
    outcome->message = arena_copy(&outcome->arena, job->ending_message, sizeof job->ending_message);
    outcome->call = job->progress.call;
    if (outcome->call && job->progress.function < FUNCTION_COUNT)
        outcome->function = functions[job->progress.function].name;
}

/* The worker may have died while it wrote the last entry. */
static void read_journal(FILE *journal, struct outcome *outcome)
{
    rewind(journal);
    const Pb__JournalEntry *entry;
    while (
        (entry = protocol_read_message(journal, &pb__journal_entry__descriptor, &outcome->arena)))
        take_entry(outcome, entry);
}

/* Returns 0 or an errno. */
static int start(struct child *child, const struct job *job)
{
    if (child->job_file < 0 || ftruncate(child->job_file, sizeof *job) != 0)
        return errno;
    child->job = mmap(NULL, sizeof *job, PROT_READ | PROT_WRITE, MAP_SHARED, child->job_file, 0);
    if (child->job == MAP_FAILED)
        return errno;
    *child->job = *job;
    return start_worker(child);
}

static struct child begin_work(struct job *job, const struct child_options *options, FILE *journal)
{
    struct child child = {
        .options = options,
        .job = MAP_FAILED,
        .job_file = memfd_create("job", MFD_CLOEXEC),
        .journal = fileno(journal),
    };
    int error = start(&child, job);
    if (child.id <= 0)
        job_end(job, OUTCOME_FAILED, "cannot start a process: %s", strerror(error));
    return child;
}

static void end_work(struct child *child, struct job *job)
{
    if (child->id > 0)
        supervise(child, job);
    shader_cache_close(&child->cache);
    if (child->job != MAP_FAILED)
        munmap(child->job, sizeof *job);
    if (child->job_file >= 0)
        close(child->job_file);
}

void child_work(struct job *job, const struct child_options *options, FILE *journal)
{
    struct child child = begin_work(job, options, journal);
    end_work(&child, job);
}

static const struct driver *launched_driver(const struct child_options *options)
{
    for (enum family family = 0; family < FAMILY_COUNT; family++) {
        if (options->drivers[family] && options->drivers[family]->launcher.count)
            return options->drivers[family];
    }
    return NULL;
}

struct pending_job {
    struct job job;
    struct child_options options;
    double start_time;
    FILE *journal;
    struct child child; /* zero for a job that a launcher runs */
};

struct pending_job *child_begin(const struct job *job, const struct child_options *options)
{
    struct pending_job *pending = memory_zeroed(sizeof *pending);
    *pending = (struct pending_job){*job, *options, launch_clock(),
                                    .journal = fdopen(memfd_create("journal", MFD_CLOEXEC), "r+")};
    if (!pending->journal)
        job_end(&pending->job, OUTCOME_FAILED, "cannot open a file: %s", strerror(errno));
    else if (!launched_driver(options))
        pending->child = begin_work(&pending->job, &pending->options, pending->journal);
    return pending;
}

struct outcome child_end(struct pending_job *pending, struct time_limits limits)
{
    const struct driver *launched = launched_driver(&pending->options);
    double wait_start = launch_clock();
    pending->options.limits = limits;
    if (pending->journal && launched)
        launcher_work(launched, &pending->job, &pending->options, pending->journal);
    else if (pending->journal)
        end_work(&pending->child, &pending->job);
    /* A worker that died has left no time, and may have done so long ago. */
    struct outcome outcome = {.seconds = pending->job.end_time > 0
                                             ? pending->job.end_time - pending->start_time
                                             : launch_clock() - wait_start};
    collect(&pending->job, &outcome);
    if (pending->journal) {
        read_journal(pending->journal, &outcome);
        fclose(pending->journal);
    }
    free(pending);
    return outcome;
}

bool child_is_running(const struct pending_job *pending)
{
    siginfo_t ended = {0};
    return pending->child.id > 0 &&
           waitid(P_PID, pending->child.id, &ended, WEXITED | WNOHANG | WNOWAIT) == 0 &&
           !ended.si_pid;
}

void child_cancel(struct pending_job *pending)
{
    static const sig_atomic_t is_cancelled = 1;
    struct outcome outcome =
        child_end(pending, (struct time_limits){.is_cancelled = &is_cancelled});
    outcome_free(&outcome);
}

struct outcome child_run(const struct job *job, const struct child_options *options)
{
    return child_end(child_begin(job, options), options->limits);
}

struct pending_job *child_begin_listing(const struct driver *driver)
{
    struct job job = {0};
    struct child_options options = {.silent = true};
    job.requests[driver->family] =
        (struct device_request){.search = SEARCH_ALL, .software = driver->software};
    options.drivers[driver->family] = driver;
    return child_begin(&job, &options);
}

struct outcome child_end_listing(struct pending_job *listing)
{
    return child_end(listing, (struct time_limits){.all = LISTING_SECONDS});
}

const struct found_device *outcome_device(const struct outcome *outcome, enum family family)
{
    ARRAY_FOREACH (device, &outcome->devices) {
        if (device->family == family)
            return device;
    }
    return NULL;
}

const char *outcome_start_failure(const struct outcome *outcome)
{
    return outcome->kind == OUTCOME_FINISHED ? outcome->absence : outcome->message;
}

void outcome_remark(struct outcome *outcome, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    char *message = memory_vprintf(format, args);
    va_end(args);
    ARRAY_PUSH(&outcome->remarks,
               (struct remark){0, arena_copy(&outcome->arena, message, strlen(message))});
    free(message);
}

void outcome_free(struct outcome *outcome)
{
    ARRAY_FREE(&outcome->devices);
    ARRAY_FREE(&outcome->faults);
    results_free(&outcome->results);
    ARRAY_FREE(&outcome->remarks);
    arena_clear(&outcome->arena);
}
