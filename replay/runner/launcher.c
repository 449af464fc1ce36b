#include "replay/runner/launcher.h"

#include <errno.h>
#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/process.h"
#include "base/temporary.h"
#include "replay/runner/drivers/loaders.h"
#include "replay/runner/environment.h"
#include "replay/runner/protocol.h"

enum { EXEC_FAILED = 127 };

/* An empty path stands for no file, in these two. */
static bool send_file(FILE *to, const char *path)
{
    FILE *file = fopen(path, "re");
    bool sent = protocol_write_file(to, file);
    if (file)
        fclose(file);
    return sent;
}

static bool receive_file(FILE *from, const char *path)
{
    FILE *file = *path ? fopen(path, "wxe") : NULL;
    bool received = file ? protocol_read_file(from, file) : !*path;
    if (file)
        fclose(file);
    return received;
}

static bool send_request(FILE *to, const struct job *job, const struct child_options *options)
{
    protocol_write_request(to, job, options);
    return send_file(to, job->trace_path) && !ferror(to) && fseek(to, 0, SEEK_SET) == 0;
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
static bool receive_reply(FILE *from, struct job *job, FILE *journal, struct arena *arena)
{
    const Pb__RemoteReply *reply =
        protocol_read_message(from, &pb__remote_reply__descriptor, arena);
    struct job replied = *job;
    if (!reply || !protocol_apply_reply(reply, &replied) || !protocol_read_file(from, journal))
        return false;
    *job = replied;
    errno = 0;
    if (!job->output_error && !receive_file(from, job->output_path))
        job->output_error = errno ? errno : EIO;
    return true;
}

static void exchange(const struct driver *driver, FILE *request, FILE *reply, struct job *job,
                     FILE *journal)
{
    const char *launcher = driver->launcher.items[0];
    int status = launch(driver, request, reply);
    rewind(reply);
    struct arena arena = {0};
    const char *greeting = protocol_read_greeting(reply, &arena);
    if (greeting && strcmp(greeting, PROTOCOL_GREETING) != 0)
        job_end(job, OUTCOME_FAILED,
                "`%s` reached %s, and this is " PROTOCOL_GREETING
                "; install the same version on both sides",
                launcher, greeting);
    else if (!greeting || !receive_reply(reply, job, journal, &arena))
        job_end(job, OUTCOME_FAILED,
                "`%s` gave status %d and no answer; check that it works, and that "
                "gpusync " GPUSYNC_VERSION " is on the other side",
                launcher, status);
    arena_clear(&arena);
}

/* The file has no name, and may be as large as a trace. */
static FILE *open_temporary(void)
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
    FILE *request = open_temporary();
    FILE *reply = open_temporary();
    if (!request || !reply || !send_request(request, job, options)) {
        job_end(job, OUTCOME_FAILED, "cannot write a temporary file: %s; set TMPDIR",
                strerror(errno));
    } else {
        exchange(driver, request, reply, job, journal);
    }
    if (request)
        fclose(request);
    if (reply)
        fclose(reply);
}

/* `field` is one of a job's paths. */
static bool choose_path(char *field, bool is_needed)
{
    const char *path = is_needed ? temporary_file_path() : "";
    if (path)
        snprintf(field, PATH_MAX, "%s", path);
    return path != NULL;
}

/* Fills in `driver`, which borrows its name. Returns false if this machine has no driver of the
 * requested name. */
static bool choose_driver(const Pb__RemoteDevice *device, const driver_list *installed,
                          struct driver *driver)
{
    const struct driver *base = drivers_named(installed, device->family, device->driver);
    for (size_t i = 0; base && i < base->environment.count; i++)
        string_list_add(&driver->environment, base->environment.items[i]);
    loaders_apply(&driver->environment, device->variables, device->n_variables);
    driver->name = base ? base->name : "remote";
    driver->family = device->family;
    driver->software = base && base->software;
    return base || !*device->driver;
}

static void note_missing_driver(FILE *journal)
{
    Pb__JournalEntry entry = PB__JOURNAL_ENTRY__INIT;
    entry.kind_case = PB__JOURNAL_ENTRY__KIND_ABSENCE;
    entry.absence = "the other machine has no such driver installed";
    protocol_write_message(journal, &entry.base);
    fflush(journal);
}

static bool serve_request(const Pb__RemoteRequest *request)
{
    struct job job = {0};
    struct child_options options = {0};
    if (!protocol_apply_request(request, &job, &options))
        return false;

    driver_list installed = drivers_find();
    struct driver chosen[FAMILY_COUNT] = {0};
    bool found = true;
    for (size_t i = 0; i < request->n_devices; i++) {
        enum family family = request->devices[i]->family;
        found &= choose_driver(request->devices[i], &installed, &chosen[family]);
        job.requests[family].software = chosen[family].software;
        options.drivers[family] = &chosen[family];
    }
    FILE *journal = open_temporary();
    bool served = journal && choose_path(job.trace_path, request->has_trace) &&
                  choose_path(job.output_path, request->wants_output) &&
                  receive_file(stdin, job.trace_path);
    if (served) {
        if (found)
            child_work(&job, &options, journal);
        else
            note_missing_driver(journal);
        protocol_write_reply(stdout, &job);
        served = protocol_write_file(stdout, journal) && send_file(stdout, job.output_path);
    }
    if (journal)
        fclose(journal);
    for (enum family family = 0; family < FAMILY_COUNT; family++)
        string_list_free(&chosen[family].environment);
    drivers_free(&installed);
    return served;
}

bool launcher_serve(void)
{
    struct arena arena = {0};
    const char *greeting = protocol_read_greeting(stdin, &arena);
    const Pb__RemoteRequest *request = NULL;
    if (greeting && strcmp(greeting, PROTOCOL_GREETING) == 0)
        request = protocol_read_message(stdin, &pb__remote_request__descriptor, &arena);
    else if (greeting)
        puts(PROTOCOL_GREETING); /* so that the other side can tell its user both versions */
    bool served = request && serve_request(request);
    arena_clear(&arena);
    return served;
}
