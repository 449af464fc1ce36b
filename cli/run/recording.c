#include "cli/run/recording.h"

#include <dirent.h>
#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/process.h"
#include "base/temporary.h"
#include "cli/run/caches.h"
#include "model/location/lines.h"
#include "proto/file/trace_file.h"
#include "proto/reader.h"
#include "replay/runner/environment.h"

static char *directory_of(const char *path)
{
    size_t length = basename(path) - path;
    return memory_copy(path, length);
}

/* Takes over `value`. */
static void set_variable(const char *name, char *value)
{
    setenv(name, value, true);
    free(value);
}

/* Puts `first` before what the variable, a list with colons, already holds. */
static void prepend_variable(const char *name, const char *first)
{
    const char *rest = getenv(name);
    set_variable(name, memory_printf(rest && *rest ? "%s:%s" : "%s", first, rest));
}

static char *find_shim(void)
{
    static const char *const places[] = {SHIM_NAME, "../lib/" SHIM_NAME, "../lib64/" SHIM_NAME};
    char *shim = NULL;
    for (size_t i = 0; i < LENGTH_OF(places) && !shim; i++) {
        char *path = path_beside_program(places[i]);
        shim = realpath(path, NULL);
        free(path);
    }
    return shim;
}

static char *preload_shim(void)
{
    char *shim = find_shim();
    if (!shim)
        return memory_printf("cannot find " SHIM_NAME "; put it beside gpusync or in ../lib");
    char *error = NULL;
    char *directory = directory_of(shim);
    char *others = preload_without_shim();
    if (strchr(shim, ':')) {
        error = memory_printf("%s cannot be preloaded; move it to a path without a colon", shim);
    } else if (strchr(shim, ' ')) {
        /* LD_PRELOAD splits at spaces, and the search path does not. */
        prepend_variable("LD_LIBRARY_PATH", directory);
        set_variable("LD_PRELOAD", memory_printf("%s%s", basename(shim), others));
    } else {
        set_variable("LD_PRELOAD", memory_printf("%s%s", shim, others));
    }
    /* AddressSanitizer refuses to start unless it is the first library. */
    prepend_variable("ASAN_OPTIONS", "verify_asan_link_order=0");
    free(others);
    free(directory);
    free(shim);
    return error;
}

static void apply_settings(const struct recording_options *options)
{
    setenv("GPUSYNC_CHECK", options->check ? options->check : "1", options->check != NULL);
    if (options->sync)
        setenv("GPUSYNC_SYNC", options->sync, true);
    if (options->last)
        setenv("GPUSYNC_LAST", options->last, true);
    if (options->sources)
        setenv("GPUSYNC_SOURCES", "1", true);
    if (options->portable)
        setenv("GPUSYNC_PORTABLE", "1", true);
    if (options->times)
        setenv("GPUSYNC_TIMES", "1", true);
}

/* Returns the run's mark, or 0 with errno set. The paths are absolute, as the program may move. */
static uint64_t announce_run(const char *output)
{
    uint64_t run;
    char *here = getrandom(&run, sizeof run, 0) == sizeof run ? getcwd(NULL, 0) : NULL;
    if (!here)
        return 0;
    run |= 1;
    set_variable("GPUSYNC_RUN", memory_printf("%016" PRIx64 ":%s", run, here));
    if (!output)
        unsetenv("GPUSYNC_TRACE");
    else if (*output == '/')
        setenv("GPUSYNC_TRACE", output, true);
    else
        set_variable("GPUSYNC_TRACE", memory_printf("%s/%s", here, output));
    free(here);
    return run;
}

/* Finding this out after a long run would waste the run. */
static char *check_output(const char *output, const char *directory)
{
    struct stat status;
    if (output && (!*basename(output) || (stat(output, &status) == 0 && !S_ISREG(status.st_mode))))
        return memory_printf("\"%s\" is not a plain file; give -o a file's name", output);
    if (output && !trace_file_may_replace(output))
        return memory_printf("%s exists and is not a trace; give -o another name", output);
    if (access(*directory ? directory : ".", W_OK | X_OK) != 0)
        return memory_printf("cannot write a trace in %s: %s; name another place with -o",
                             *directory ? directory : "this directory", strerror(errno));
    return NULL;
}

static bool may_be_trace(const char *name, const char *output)
{
    if (output)
        return strncmp(name, basename(output), strcspn(basename(output), ".")) == 0;
    const char *extension = strrchr(name, '.');
    return extension && strcmp(extension, TRACE_EXTENSION) == 0;
}

static path_list find_traces(const char *directory, const char *output, uint64_t run)
{
    path_list traces = {0};
    struct dirent **entries = NULL;
    int count = scandir(*directory ? directory : ".", &entries, NULL, versionsort);
    for (int i = 0; i < count; i++) {
        char *path = memory_printf("%s%s", directory, entries[i]->d_name);
        struct stat status;
        if (may_be_trace(entries[i]->d_name, output) && lstat(path, &status) == 0 &&
            S_ISREG(status.st_mode) && trace_run_of(path) == run)
            ARRAY_PUSH(&traces, path);
        else
            free(path);
        free(entries[i]);
    }
    free(entries);
    return traces;
}

static void free_paths(path_list *paths)
{
    ARRAY_FOREACH (path, paths)
        free(*path);
    ARRAY_FREE(paths);
}

struct place {
    const char *directory;
    const char *output;
    uint64_t run;
};

/* As after daemon(), the calls may all come from a process that outlives the program. Beside a
 * finished trace, another is likely to be that of a server such as Xvfb, which never ends. */
static enum awaited_calls find_awaited_calls(void *user)
{
    const struct place *place = user;
    path_list traces = find_traces(place->directory, place->output, place->run);
    enum awaited_calls calls = traces.count ? CALLS_UNDER_WAY : NO_CALLS_YET;
    ARRAY_FOREACH (path, &traces)
        calls = trace_is_being_written(*path) ? calls : CALLS_RECORDED;
    free_paths(&traces);
    return calls;
}

char *recording_run(const struct recording_options *options, struct recording *recording)
{
    *recording = (struct recording){0};
    const char *output = options->output;
    const char *inherited = getenv("GPUSYNC_TRACE");
    char *copy = NULL;
    if (!output && inherited && *inherited && strcmp(inherited, "off") != 0)
        output = copy = memory_printf("%s", inherited);
    char *directory = directory_of(output ? output : "");

    char *error = check_output(output, directory);
    if (error || (error = preload_shim()))
        goto done;
    apply_settings(options);
    char *cache_directory = caches_turn_off(options->command);
    uint64_t run = announce_run(output);
    struct children_options children = {options->command, options->output_to_stderr,
                                        find_awaited_calls,
                                        &(struct place){directory, output, run}};
    int failure = run ? children_run(&children, &recording->wait_status, &recording->ended) : errno;
    temporary_directory_remove(cache_directory);
    const char *program = options->command[0];
    if (failure == ENOENT && !strchr(program, '/') && access(program, X_OK) == 0)
        error = memory_printf("%s is not on PATH; for the one here, write ./%s", program, program);
    else if (failure)
        error =
            memory_printf("cannot run %s: %s; check its name and path", program, strerror(failure));
    else
        recording->traces = find_traces(directory, output, run);
done:
    free(directory);
    free(copy);
    return error;
}

void recording_free(struct recording *recording)
{
    free_paths(&recording->traces);
    ARRAY_FREE(&recording->ended);
}

static uint32_t ending_signal(const struct recording *recording, const Pb__Process *process)
{
    ARRAY_FOREACH (child, &recording->ended) {
        if (process && (uint32_t)child->id == process->id)
            return WTERMSIG(child->wait_status);
    }
    /* A shell passes on the end of its command as an exit status. */
    int status = WIFEXITED(recording->wait_status) ? WEXITSTATUS(recording->wait_status) : 0;
    return recording->traces.count == 1 && status > 128 && status < 128 + NSIG ? status - 128 : 0;
}

int recording_seal(const struct recording *recording, const char *path)
{
    char *error;
    struct trace *trace = trace_open(path, &error);
    if (!trace) {
        free(error);
        return EINVAL;
    }
    int failure = 0;
    const struct trace_summary *summary = trace_summary(trace);
    if (summary->ending != TRACE_RECORDING && !trace_damage(trace)) {
        struct lines *lines = lines_open(summary->facts);
        Pb__Facts added = *lines_missing_facts(lines);
        if (summary->ending == TRACE_KILLED)
            added.ending_signal = ending_signal(recording, summary->facts->process);
        failure = trace_seal(trace, path, &added);
        lines_close(lines);
    }
    trace_close(trace);
    return failure;
}
