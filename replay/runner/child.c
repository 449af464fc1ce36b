#include "replay/runner/child.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "cli/run/recording.h"
#include "replay/runner/launcher.h"

enum { TICKS_PER_SECOND = 10, SECONDS_TO_DIE = 2, EXEC_FAILED = 127 };
enum { CALL_SECONDS = 60, BUILD_SECONDS = 600, LISTING_SECONDS = 20 };

struct child {
    const struct child_options *options;
    struct job *job;
    int job_file;
    int journal;
    pid_t id;
};

void child_drop_recorder(void)
{
    for (char **setting = environ; *setting;) {
        if (strncmp(*setting, "GPUSYNC_", strlen("GPUSYNC_")) != 0 || !strchr(*setting, '=')) {
            setting++;
            continue;
        }
        unsetenv(memory_copy(*setting, strcspn(*setting, "=")));
        setting = environ;
    }
    setenv("LD_PRELOAD", preload_without_shim(), true);
}

/* Nothing is freed from here on, since exec follows. */
static _Noreturn void become_worker(const struct child *child, pid_t parent)
{
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    if (getppid() != parent)
        _exit(EXEC_FAILED);
    child_drop_recorder();
    /* Mesa's variables serve both families, and it is GL's choice that depends on them. */
    for (int family = FAMILY_COUNT - 1; family >= 0; family--) {
        const struct driver *driver = child->options->drivers[family];
        for (size_t i = 0; driver && i < driver->environment.count; i++) {
            char *setting = driver->environment.items[i];
            if (strchr(setting, '='))
                putenv(setting);
            else
                unsetenv(setting);
        }
    }
    int job_file = fcntl(child->job_file, F_DUPFD_CLOEXEC, JOURNAL_DESCRIPTOR + 1);
    int journal = fcntl(child->journal, F_DUPFD_CLOEXEC, JOURNAL_DESCRIPTOR + 1);
    const char *log = child->options->silent ? "/dev/null" : child->options->log_path;
    if (log)
        dup2(open(log, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600), STDERR_FILENO);
    dup2(STDERR_FILENO, STDOUT_FILENO);
    dup2(job_file, JOB_DESCRIPTOR);
    dup2(journal, JOURNAL_DESCRIPTOR);
    execl("/proc/self/exe", "gpusync", WORKER_COMMAND, NULL);
    _exit(EXEC_FAILED);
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

/* Counts ticks and not time, so that being suspended is no hang. Returns the seconds that it ran
 * out of, or 0. */
static unsigned wait_while_progressing(const struct child *child, const sigset_t *signals,
                                       int *status)
{
    static const struct timespec tick = {.tv_nsec = 1000000000 / TICKS_PER_SECOND};
    unsigned cpu = child->options->limits.cpu;
    uint64_t progress = 0;
    for (uint64_t idle = 0; idle < (uint64_t)seconds_allowed(child) * TICKS_PER_SECOND;) {
        if (waitpid(child->id, status, WNOHANG) != 0)
            return 0;
        if (sigtimedwait(signals, NULL, &tick) < 0 && errno == EAGAIN)
            idle++;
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
        /* One that is stuck inside the kernel's driver cannot die, and is left behind. */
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

static void take_entry(struct outcome *outcome, struct entry *entry, const char *first,
                       const char *second)
{
    if (entry->family >= FAMILY_COUNT || entry->function >= FUNCTION_COUNT)
        return;
    switch (entry->kind) {
    case ENTRY_DEVICE:
        ARRAY_PUSH(&outcome->devices, (struct found_device){entry->family, entry->number, first,
                                                            second, entry->on_cpu});
        break;
    case ENTRY_OVERRUN:
        ARRAY_PUSH(&outcome->faults,
                   (struct fault){FAULT_OUT_OF_BOUNDS, entry->number,
                                  functions[entry->function].name, entry->site, first, second});
        break;
    case ENTRY_REMARK:
        ARRAY_PUSH(&outcome->remarks, (struct remark){entry->number, second});
        break;
    case ENTRY_FAILURE:
        /* It explains any crash that followed. */
        outcome->kind = OUTCOME_FAILED;
        outcome->call = entry->number;
        outcome->function = *first ? first : NULL;
        outcome->message = second;
        break;
    case ENTRY_DAMAGE:
        outcome->damage = second;
        break;
    }
}

/* NULL if the worker died while writing it. */
static const char *read_string(FILE *journal, struct arena *arena)
{
    char *line = NULL;
    size_t capacity = 0;
    ssize_t size = getdelim(&line, &capacity, '\0', journal);
    const char *string = size > 0 && !line[size - 1] ? arena_copy(arena, line, size) : NULL;
    free(line);
    return string;
}

static void collect(const struct job *job, struct outcome *outcome)
{
    outcome->kind = job->ending;
    outcome->results.compared = job->compared;
    outcome->results.compared_bytes = job->compared_bytes;
    outcome->results.undefined_bytes = job->undefined_bytes;
    outcome->differs = job->differs;
    outcome->has_filled = job->progress.has_filled;
    outcome->output_error = job->output_error;
    if (job->ending == OUTCOME_FINISHED)
        return;
    outcome->message = arena_copy(&outcome->arena, job->ending_message, sizeof job->ending_message);
    outcome->call = job->progress.call;
    if (outcome->call && job->progress.function < FUNCTION_COUNT)
        outcome->function = functions[job->progress.function].name;
}

static void read_journal(FILE *journal, struct outcome *outcome)
{
    rewind(journal);
    struct entry entry;
    while (fread(&entry, sizeof entry, 1, journal) == 1) {
        const char *first = read_string(journal, &outcome->arena);
        const char *second = read_string(journal, &outcome->arena);
        if (!first || !second)
            break;
        take_entry(outcome, &entry, first, second);
    }
}

static bool start(struct child *child, const struct job *job)
{
    if (child->job_file < 0 || write(child->job_file, job, sizeof *job) != sizeof *job)
        return false;
    child->job = mmap(NULL, sizeof *job, PROT_READ, MAP_SHARED, child->job_file, 0);
    if (child->job == MAP_FAILED)
        return false;
    /* If it were ignored, as a parent can arrange, the worker's status would be lost. */
    signal(SIGCHLD, SIG_DFL);
    pid_t parent = getpid();
    child->id = fork();
    if (child->id == 0)
        become_worker(child, parent);
    return child->id > 0;
}

static struct child begin_work(struct job *job, const struct child_options *options, FILE *journal)
{
    struct child child = {
        .options = options,
        .job = MAP_FAILED,
        .job_file = memfd_create("job", MFD_CLOEXEC),
        .journal = fileno(journal),
    };
    if (!start(&child, job))
        job_end(job, OUTCOME_FAILED, "cannot start a process: %s", strerror(errno));
    return child;
}

static void end_work(const struct child *child, struct job *job)
{
    if (child->id > 0)
        supervise(child, job);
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

/* A job from its start to its outcome. It must not move in between. */
struct errand {
    struct job job;
    struct child_options options;
    FILE *journal;
    struct child child; /* zero for one that a launcher runs */
};

static void errand_begin(struct errand *errand)
{
    for (enum family family = 0; family < FAMILY_COUNT; family++)
        CLEAR_PADDING(&errand->job.requests[family]);
    CLEAR_PADDING(&errand->job.sync);
    CLEAR_PADDING(&errand->job.probes);
    errand->journal = fdopen(memfd_create("journal", MFD_CLOEXEC), "r+");
    if (!errand->journal)
        job_end(&errand->job, OUTCOME_FAILED, "cannot open a file: %s", strerror(errno));
    else if (!launched_driver(&errand->options))
        errand->child = begin_work(&errand->job, &errand->options, errand->journal);
}

static struct outcome errand_end(struct errand *errand)
{
    const struct driver *launched = launched_driver(&errand->options);
    if (errand->journal && launched)
        launcher_work(launched, &errand->job, &errand->options, errand->journal);
    else if (errand->journal)
        end_work(&errand->child, &errand->job);
    struct outcome outcome = {0};
    collect(&errand->job, &outcome);
    if (errand->journal) {
        read_journal(errand->journal, &outcome);
        fclose(errand->journal);
    }
    return outcome;
}

struct outcome child_run(const struct job *job, const struct child_options *options)
{
    struct errand errand = {*job, .options = *options};
    errand_begin(&errand);
    return errand_end(&errand);
}

struct errand *child_begin_listing(const struct driver *driver)
{
    struct errand *errand = memory_zeroed(sizeof *errand);
    errand->job.requests[driver->family] =
        (struct device_request){.search = SEARCH_ALL, .software = driver->software};
    errand->options = (struct child_options){.limits.all = LISTING_SECONDS, .silent = true};
    errand->options.drivers[driver->family] = driver;
    errand_begin(errand);
    return errand;
}

struct outcome child_end_listing(struct errand *listing)
{
    struct outcome outcome = errand_end(listing);
    free(listing);
    return outcome;
}

const struct found_device *outcome_device(const struct outcome *outcome, enum family family)
{
    ARRAY_FOREACH (device, &outcome->devices) {
        if (device->family == family)
            return device;
    }
    return NULL;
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
