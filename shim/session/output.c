#include "shim/session/output.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <libgen.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/memory.h"
#include "base/path.h"
#include "base/temporary.h"
#include "proto/reader.h"
#include "shim/session/say.h"
#include "shim/session/settings.h"

enum { MAX_ATTEMPTS = 1000, LOCK_PAUSE_MICROSECONDS = 1000, MAX_SCRATCH_SIZE = 64 << 20 };

struct run {
    uint64_t id;
    const char *directory; /* NULL for the working directory */
};

static char *path;
static uint64_t run_of_path;

const char *output_path(void)
{
    return path;
}

const char *output_explain(int failure)
{
    if (failure == WRITER_AT_MAX_SIZE)
        return settings.max_size ? "it would pass GPUSYNC_MAX_SIZE" : "it would pass GPUSYNC_LAST";
    return failure == WRITER_DISK_IS_LOW ? "the disk is nearly full" : strerror(failure);
}

const char *output_advice(int failure)
{
    switch (failure) {
    case WRITER_AT_MAX_SIZE:
        return "raise it to record more";
    case WRITER_DISK_IS_LOW:
    case ENOSPC:
    case EDQUOT:
        return "set GPUSYNC_TRACE to a place with more room";
    case EFBIG:
        return "raise `ulimit -f`, or set GPUSYNC_TRACE to another file system";
    case EBADF:
        return "the program closed it, so leave it in place to be opened again";
    case EMFILE:
        return "raise `ulimit -n`";
    default:
        return "set GPUSYNC_TRACE to a writable path";
    }
}

static uint64_t new_run_id(void)
{
    uint64_t id = (uint64_t)getpid();
    return getrandom(&id, sizeof id, GRND_NONBLOCK) == sizeof id ? id | 1 : id;
}

void output_join_run(void)
{
    const char *trace = getenv("GPUSYNC_TRACE");
    if (!trace || !*trace || strcmp(trace, "off") == 0 || getenv("GPUSYNC_RUN"))
        return;
    char *directory = getcwd(NULL, 0);
    char *value;
    if (asprintf(&value, "%016" PRIx64 ":%s", new_run_id(), directory ? directory : ".") >= 0) {
        setenv("GPUSYNC_RUN", value, 0);
        free(value);
    }
    free(directory);
}

static struct run current_run(void)
{
    const char *value = getenv("GPUSYNC_RUN");
    char *rest = NULL;
    uint64_t id = value ? strtoull(value, &rest, 16) : 0;
    return id && *rest == ':' ? (struct run){id, rest + 1} : (struct run){new_run_id(), NULL};
}

static char *in_directory(const char *directory, const char *name)
{
    return directory && *name != '/' ? memory_printf("%s/%s", directory, name)
                                     : memory_printf("%s", name);
}

struct replacement {
    struct run run;
    struct writer *writer;
};

/* Only an earlier run's trace is replaced: a link or a device may lead anywhere. */
static void replace_file(void *argument)
{
    struct replacement *replacement = argument;
    struct stat status;
    if (lstat(path, &status) == 0 && S_ISREG(status.st_mode) && trace_file_may_replace(path) &&
        trace_run_of(path) != replacement->run.id && !trace_is_being_written(path))
        unlink(path);
    replacement->writer = writer_create(path, replacement->run.id);
}

/* Processes of one run that start together must not each replace the other's file. The wait is
 * bounded, since the program itself may hold this lock. */
static int lock_directory_of(const char *wanted)
{
    char *copy = memory_printf("%s", wanted);
    int directory = open(dirname(copy), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    free(copy);
    for (int attempt = 0; attempt < MAX_ATTEMPTS; attempt++) {
        if (flock(directory, LOCK_EX | LOCK_NB) == 0 || errno != EWOULDBLOCK)
            break;
        usleep(LOCK_PAUSE_MICROSECONDS);
    }
    return directory;
}

/* STEM.PID.gpusync, or STEM.PID-2.gpusync and so on, since a process keeps its id across exec. */
static struct writer *create_numbered(const char *stem, int length, const char *extension,
                                      struct run run)
{
    for (int attempt = 1;; attempt++) {
        free(path);
        path = attempt == 1
                   ? memory_printf("%.*s.%d%s", length, stem, getpid(), extension)
                   : memory_printf("%.*s.%d-%d%s", length, stem, getpid(), attempt, extension);
        struct writer *writer = writer_create(path, run.id);
        if (writer || errno != EEXIST || attempt == MAX_ATTEMPTS)
            return writer;
    }
}

static struct writer *create_replacing(const char *wanted, struct run run)
{
    struct replacement replacement = {.run = run};
    path = memory_printf("%s", wanted);
    int lock = lock_directory_of(wanted);
    int error = memory_recovery_call(replace_file, &replacement) ? errno : ENOMEM;
    if (lock >= 0) {
        flock(lock, LOCK_UN);
        close(lock);
    }
    errno = error;
    return replacement.writer;
}

static struct writer *create_named(const char *wanted, struct run run)
{
    struct writer *writer = create_replacing(wanted, run);
    if (writer || errno != EEXIST)
        return writer;
    const char *name = strrchr(wanted, '/') ? strrchr(wanted, '/') + 1 : wanted;
    const char *extension = strrchr(name, '.');
    if (!extension || extension == name)
        extension = name + strlen(name);
    writer = create_numbered(wanted, (int)(extension - wanted), extension, run);
    if (writer && trace_run_of(wanted) != run.id)
        say("%s cannot be replaced, so the trace is %s", wanted, path);
    return writer;
}

static struct writer *create_default(const char *directory, struct run run)
{
    char *stem = in_directory(
        directory, *program_invocation_short_name ? program_invocation_short_name : "trace");
    struct writer *writer = create_numbered(stem, (int)strlen(stem), TRACE_EXTENSION, run);
    free(stem);
    if (writer && !run.directory && isatty(STDERR_FILENO))
        say("recording to %s", path);
    return writer;
}

struct writer *output_create(void)
{
    struct run run = current_run();
    run_of_path = run.id;
    char *wanted = settings.trace_path ? in_directory(run.directory, settings.trace_path) : NULL;
    struct stat status;
    bool exists = wanted && stat(wanted, &status) == 0;
    struct writer *writer = NULL;
    if (!wanted || (exists && S_ISDIR(status.st_mode))) {
        writer = create_default(wanted ? wanted : run.directory, run);
    } else if (!exists || S_ISREG(status.st_mode)) {
        writer = create_named(wanted, run);
    } else {
        say("%s is not a regular file, so nothing is recorded; set GPUSYNC_TRACE to a file or to "
            "off",
            wanted);
        free(wanted);
        return NULL;
    }
    if (writer) {
        writer_limit(writer, settings.max_size);
    } else if (errno == ENOMEM) {
        memory_exhausted();
    } else {
        say("cannot create %s (%s), so nothing is recorded; %s", path, strerror(errno),
            output_advice(errno));
    }
    free(wanted);
    return writer;
}

struct writer *output_create_scratch(void)
{
    char *directory = temporary_directory_create();
    if (!directory)
        return NULL;
    char *name = in_directory(directory, "scratch");
    struct writer *writer = writer_create(name, new_run_id());
    free(name);
    temporary_directory_remove(directory);
    if (writer)
        writer_limit(writer, MAX_SCRATCH_SIZE);
    return writer;
}

char *output_path_for_reading(struct writer *writer)
{
    return settings.tracing ? path_resolve(path)
                            : memory_printf("/proc/%d/fd/%d", getpid(), writer_descriptor(writer));
}

void output_note_late_totals(struct late_totals totals)
{
    if (path)
        trace_file_set_late_totals(path, run_of_path, totals);
}
