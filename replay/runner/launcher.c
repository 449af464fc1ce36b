#include "replay/runner/launcher.h"

#include <errno.h>
#include <signal.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/process.h"
#include "base/temporary.h"
#include "proto/version.h"
#include "replay/runner/environment.h"

/* Each message starts with the greeting and a struct job. In a request there follow the limits, the
 * drivers and the trace; in a reply, the journal and the output. */

enum { EXEC_FAILED = 127 };

/* Structures cross as they lie in memory, so both sides must be the same program. */
static char *greeting(void)
{
    return memory_printf("gpusync " GPUSYNC_VERSION " %zu %zu\n", sizeof(struct job),
                         sizeof(struct entry));
}

static void send_job(FILE *to, const struct job *job)
{
    char *line = greeting();
    fputs(line, to);
    free(line);
    fwrite(job, sizeof *job, 1, to);
}

/* Skips what a login script may have printed. */
static bool receive_job(FILE *from, struct job *job)
{
    char *wanted = greeting();
    char *line = NULL;
    size_t capacity = 0;
    bool greeted = false;
    while (!greeted && getline(&line, &capacity, from) > 0)
        greeted = strstr(line, wanted) != NULL;
    free(line);
    free(wanted);
    return greeted && fread(job, sizeof *job, 1, from) == 1;
}

static bool copy_bytes(FILE *to, FILE *from, uint64_t size)
{
    char buffer[1 << 16];
    for (size_t piece; (piece = size < sizeof buffer ? size : sizeof buffer); size -= piece) {
        if (fread(buffer, piece, 1, from) != 1 || fwrite(buffer, piece, 1, to) != 1)
            return false;
    }
    return fflush(to) == 0;
}

/* NULL is sent as an empty file. */
static bool send_stream(FILE *to, FILE *file)
{
    struct stat status;
    uint64_t size = file && fstat(fileno(file), &status) == 0 ? status.st_size : 0;
    if (file)
        rewind(file);
    return fwrite(&size, sizeof size, 1, to) == 1 && copy_bytes(to, file, size);
}

static bool receive_stream(FILE *from, FILE *file)
{
    uint64_t size;
    return fread(&size, sizeof size, 1, from) == 1 && copy_bytes(file, from, size);
}

/* An empty path stands for no file, in these two. */
static bool send_file(FILE *to, const char *path)
{
    FILE *file = fopen(path, "re");
    bool sent = send_stream(to, file);
    if (file)
        fclose(file);
    return sent;
}

static bool receive_file(FILE *from, const char *path)
{
    FILE *file = *path ? fopen(path, "wxe") : NULL;
    bool received = file ? receive_stream(from, file) : !*path;
    if (file)
        fclose(file);
    return received;
}

/* Its name, then its variables, then an empty string. */
static void send_driver(FILE *to, const struct driver *driver)
{
    fprintf(to, "%s%c", driver->remote_name ? driver->remote_name : driver->name, '\0');
    for (size_t i = 0; driver->remote_name && i < driver->environment.count; i++)
        fprintf(to, "%s%c", driver->environment.items[i], '\0');
    fputc('\0', to);
}

/* Fills in `driver`, which must be zero. False if this machine has none of that name. */
static bool receive_driver(FILE *from, const driver_list *installed, enum family family,
                           struct driver *driver)
{
    char *text = NULL;
    size_t capacity = 0;
    bool found = getdelim(&text, &capacity, '\0', from) > 0;
    const struct driver *base = found ? drivers_named(installed, family, text) : NULL;
    found = found && (base || !*text);
    for (size_t i = 0; base && i < base->environment.count; i++)
        string_list_add(&driver->environment, base->environment.items[i]);
    driver->software = base && base->software;
    while (getdelim(&text, &capacity, '\0', from) > 1)
        string_list_add(&driver->environment, text);
    free(text);
    return found;
}

static void set_path(char *field, const char *path)
{
    memset(field, 0, PATH_MAX);
    snprintf(field, PATH_MAX, "%s", path);
}

static bool send_request(FILE *to, const struct job *job, const struct child_options *options)
{
    struct job request = *job;
    set_path(request.trace_path, *job->trace_path ? "-" : "");
    set_path(request.output_path, *job->output_path ? "-" : "");
    send_job(to, &request);
    fwrite(&options->limits, sizeof options->limits, 1, to);
    fputc(options->silent || options->log_path, to);
    for (enum family family = 0; family < FAMILY_COUNT; family++) {
        if (job->requests[family].search != SEARCH_NOTHING)
            send_driver(to, options->drivers[family]);
    }
    return send_file(to, job->trace_path) && fseek(to, 0, SEEK_SET) == 0;
}

/* Has no limit on time: a batch system may keep it waiting, and the other side has a watchdog. */
static int launch(const struct driver *driver, FILE *request, FILE *reply)
{
    string_list words = {0};
    ARRAY_APPEND(&words, driver->launcher.items, driver->launcher.count);
    ARRAY_PUSH(&words, REMOTE_COMMAND);
    ARRAY_PUSH(&words, NULL);
    string_list variables = variables_without_recorder();
    ARRAY_PUSH(&variables, NULL);
    struct process_options options = {
        .runs_plain_scripts = true,
        .variables = (const char *const *)variables.items,
        .files = {PROCESS_COPY(fileno(request)), PROCESS_COPY(fileno(reply))},
        .parent_death_signal = SIGTERM,
    };
    int status;
    if (process_run((const char *const *)words.items, &options, &status) != 0)
        status = W_EXITCODE(EXEC_FAILED, 0);
    string_list_free(&variables);
    ARRAY_FREE(&words);
    return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}

/* Nothing in a reply chooses a path here. */
static bool receive_reply(FILE *from, struct job *job, FILE *journal)
{
    struct job reply;
    rewind(from);
    if (!receive_job(from, &reply) || reply.ending > OUTCOME_HUNG || !receive_stream(from, journal))
        return false;
    set_path(reply.trace_path, job->trace_path);
    set_path(reply.output_path, job->output_path);
    if (!reply.output_error && !receive_file(from, job->output_path))
        reply.output_error = errno ? errno : EIO;
    *job = reply;
    return true;
}

/* It has no name, and may be as large as a trace. */
static FILE *open_scratch(void)
{
    const char *path = temporary_file_path();
    FILE *file = path ? fopen(path, "w+xe") : NULL;
    if (file)
        unlink(path);
    return file;
}

void launcher_work(const struct driver *driver, struct job *job,
                   const struct child_options *options, FILE *journal)
{
    FILE *request = open_scratch();
    FILE *reply = open_scratch();
    if (!request || !reply || !send_request(request, job, options)) {
        job_end(job, OUTCOME_FAILED, "cannot write a temporary file: %s; set TMPDIR",
                strerror(errno));
    } else {
        int status = launch(driver, request, reply);
        if (!receive_reply(reply, job, journal))
            job_end(job, OUTCOME_FAILED,
                    "`%s` gave status %d and no answer; check that it works, and that "
                    "gpusync " GPUSYNC_VERSION " is on the other side",
                    driver->launcher.items[0], status);
    }
    if (request)
        fclose(request);
    if (reply)
        fclose(reply);
}

static bool choose_path(char *field)
{
    const char *path = *field ? temporary_file_path() : "";
    if (path)
        set_path(field, path);
    return path != NULL;
}

bool launcher_serve(void)
{
    struct job job;
    struct child_options options = {0};
    if (!receive_job(stdin, &job) || fread(&options.limits, sizeof options.limits, 1, stdin) != 1)
        return false;
    options.silent = getchar();

    driver_list installed = drivers_find();
    struct driver chosen[FAMILY_COUNT] = {0};
    bool found = true;
    for (enum family family = 0; family < FAMILY_COUNT; family++) {
        if (job.requests[family].search == SEARCH_NOTHING)
            continue;
        found &= receive_driver(stdin, &installed, family, &chosen[family]);
        job.requests[family].software = chosen[family].software;
        options.drivers[family] = &chosen[family];
    }
    FILE *journal = open_scratch();
    bool served = journal && choose_path(job.trace_path) && choose_path(job.output_path) &&
                  receive_file(stdin, job.trace_path);
    if (served) {
        if (found)
            child_work(&job, &options, journal);
        send_job(stdout, &job);
        served = send_stream(stdout, journal) && send_file(stdout, job.output_path);
    }
    if (journal)
        fclose(journal);
    for (enum family family = 0; family < FAMILY_COUNT; family++)
        string_list_free(&chosen[family].environment);
    drivers_free(&installed);
    return served;
}
