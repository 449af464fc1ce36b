#include "triage/ticket/repro.h"

#include <sys/wait.h>

#include "base/process.h"
#include "base/temporary.h"

#define BINARY_NAME "repro"

enum { BUILD_SECONDS = 120, STATUS_WRONG = 1 };

string_list repro_build_command(const char *file, const struct trace_summary *summary)
{
    const char *words[] = {"cc",
                           file,
                           "-o",
                           BINARY_NAME,
                           trace_uses_family(summary, FAMILY_GL) ? "-lepoxy" : NULL,
                           trace_uses_family(summary, FAMILY_CL) ? "-lOpenCL" : NULL};
    string_list command = {0};
    for (size_t i = 0; i < LENGTH_OF(words); i++) {
        if (words[i])
            string_list_add(&command, words[i]);
    }
    return command;
}

static char *directory_of(const char *path)
{
    return memory_copy(path, (size_t)(basename(path) - path));
}

/* Returns what waitpid() gave, or -1. */
static int run_beside(const char *path, const char *const *words, const string_list *variables,
                      unsigned seconds)
{
    char *directory = directory_of(path);
    struct process_options options = {
        .directory = directory,
        .variables = (const char *const *)variables->items,
        .files = {PROCESS_NULL, PROCESS_NULL, PROCESS_NULL},
        .parent_death_signal = SIGKILL,
        .seconds = seconds,
    };
    int status;
    int error = process_run(words, &options, &status);
    free(directory);
    return error ? -1 : status;
}

bool repro_build(const char *path, const struct trace_summary *summary)
{
    char *directory = directory_of(path);
    temporary_file_adopt(memory_printf("%s" BINARY_NAME, directory));
    free(directory);
    string_list command = repro_build_command(basename(path), summary);
    ARRAY_PUSH(&command, NULL);
    int status =
        run_beside(path, (const char *const *)command.items, &(string_list){0}, BUILD_SECONDS);
    string_list_free(&command);
    return status == 0;
}

static enum repro_ending ending_of(int status)
{
    if (status < 0)
        return REPRO_NOT_RUN;
    if (WIFSIGNALED(status))
        return WTERMSIG(status) == SIGALRM ? REPRO_HANGS : REPRO_CRASHES;
    return !status                               ? REPRO_PASSES
           : WEXITSTATUS(status) == STATUS_WRONG ? REPRO_FAILS
                                                 : REPRO_CANNOT_SET_UP;
}

static void run_on(struct repro_run *run, const char *path, const struct trial_options *drivers,
                   const struct found_device *device, unsigned runs, unsigned seconds)
{
    const struct driver *used[FAMILY_COUNT] = {drivers->choices[FAMILY_GL].driver,
                                               drivers->choices[FAMILY_CL].driver};
    char *platform = memory_printf("%u", device->platform_number);
    char *number = memory_printf("%u", device->number);
    const char *words[] = {"./" BINARY_NAME, device->family == FAMILY_CL ? platform : number,
                           device->family == FAMILY_CL ? number : NULL, NULL};
    struct shader_cache cache;
    string_list variables = variables_for_drivers(used, &cache);
    do
        run->ending = ending_of(run_beside(path, words, &variables, seconds));
    while (++run->runs < runs && run->ending == REPRO_PASSES);
    shader_cache_close(&cache);
    string_list_free(&variables);
    free(platform);
    free(number);
}

struct repro_run repro_run(const char *path, const struct trial_options *drivers,
                           enum family family, unsigned runs, unsigned seconds)
{
    struct device_choice choice = drivers->choices[family];
    struct repro_run run = {0};
    char *name = driver_device_name(choice.driver, choice.index);
    snprintf(run.name, sizeof run.name, "%s", name);
    free(name);
    struct outcome listing = child_end_listing(child_begin_listing(choice.driver));
    ARRAY_FOREACH (device, &listing.devices) {
        if (device->index != choice.index)
            continue;
        device_set_names(&run.device, &(Pb__Driver){.device = (char *)device->name,
                                                    .version = (char *)device->version,
                                                    .platform = (char *)device->platform});
        if (runs && !choice.driver->launcher.count)
            run_on(&run, path, drivers, device, runs, seconds);
    }
    outcome_free(&listing);
    return run;
}
