#include "shim/session/process.h"

#include <dlfcn.h>
#include <errno.h>
#include <sys/utsname.h>
#include <time.h>
#include <unistd.h>

#include "proto/version.h"
#include "shim/hook/imports.h"
#include "shim/hook/libc.h"
#include "shim/hook/namespaces.h"
#include "shim/hook/trampoline.h"
#include "shim/intercept.h"
#include "shim/session/output.h"
#include "shim/session/session.h"

/* All of the environment that a trace holds. They choose or tune a driver, and name no path. */
static const char *const driver_variables[] = {
    "AMD_DEBUG",
    "DRI_PRIME",
    "EGL_PLATFORM",
    "GALLIUM_DRIVER",
    "INTEL_DEBUG",
    "LIBGL_ALWAYS_SOFTWARE",
    "LP_CL",
    "LP_NUM_THREADS",
    "MESA_EXTENSION_OVERRIDE",
    "MESA_GLES_VERSION_OVERRIDE",
    "MESA_GLSL_VERSION_OVERRIDE",
    "MESA_GL_VERSION_OVERRIDE",
    "MESA_LOADER_DRIVER_OVERRIDE",
    "POCL_DEVICES",
    "RUSTICL_ENABLE",
    "RUSTICL_FEATURES",
    "ZINK_DEBUG",
    "CUDA_VISIBLE_DEVICES",
    "__GLX_VENDOR_LIBRARY_NAME",
    "__GL_THREADED_OPTIMIZATIONS",
    "mesa_glthread",
    "GPUSYNC_SYNC",
    "GPUSYNC_SOURCES",
    "GPUSYNC_PORTABLE",
    "GPUSYNC_TIMES",
    "GPUSYNC_CHECK",
    "GPUSYNC_LAST",
};

static struct libc_function endings[] = {PROCESS_ENDINGS(LIBC_FUNCTION)};

/* The program may rearrange its own argv, so this is a copy of the pointers. */
static char **command;
static size_t command_length;

void process_describe(void)
{
    char *variables[LENGTH_OF(driver_variables)];
    Pb__Process process = PB__PROCESS__INIT;
    process.environment = variables;
    for (size_t i = 0; i < LENGTH_OF(driver_variables); i++) {
        const char *value = getenv(driver_variables[i]);
        if (value)
            variables[process.n_environment++] = memory_printf("%s=%s", driver_variables[i], value);
    }
    struct utsname system = {0};
    uname(&system);
    process.kernel = memory_printf("%s %s %s", system.sysname, system.release, system.machine);
    process.n_command = command_length;
    process.command = command;
    process.id = (uint32_t)getpid();
    process.start_time = time(NULL);
    process.recorder = GPUSYNC_VERSION;
    Pb__Facts facts = PB__FACTS__INIT;
    facts.process = &process;
    session_add_facts(&facts);
    for (size_t i = 0; i < process.n_environment; i++)
        free(variables[i]);
    free(process.kernel);
}

/* May run in a signal handler or in the child of a vfork. */
void *process_ending_handler(unsigned index, void **args, const void *caller)
{
    (void)args;
    (void)caller;
    session_mark_end();
    return libc_next(&endings[index]);
}

#ifndef __SANITIZE_THREAD__
/* Comparing a mapping reads bytes that the program's threads may be writing, with no harm. */
EXPORT const char *thread_sanitizer_suppressions(void) __asm__("__tsan_default_suppressions");

const char *thread_sanitizer_suppressions(void)
{
    return "called_from_lib:libgpusync.so";
}
#endif

static void at_exit(int status, void *unused)
{
    (void)status;
    (void)unused;
    namespaces_report();
    session_end();
}

__attribute__((constructor)) static void at_load(int argc, char **argv)
{
    int program_errno = errno;
    command = calloc((size_t)argc + 1, sizeof *command);
    for (; command && command_length < (size_t)argc; command_length++)
        command[command_length] = argv[command_length];
    libc_find_all(endings, LENGTH_OF(endings));
    imports_correct_all();
    dlerror();
    output_join_run();
    /* Registered this early, and for no library, it runs after every destructor. */
    on_exit(at_exit, NULL);
    errno = program_errno;
}
