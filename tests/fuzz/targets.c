#include "tests/fuzz/fuzz.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/temporary.h"

static const struct fuzz_target targets[] = {
    {"reader", fuzz_reader, mutate_trace_file, NULL},
    {"checker", fuzz_checker, mutate_script, cross_scripts},
    {"printers", fuzz_printers, mutate_script, cross_scripts},
    {"exporter", fuzz_exporter, mutate_script, cross_scripts},
    {"rewriters", fuzz_rewriters, mutate_script, cross_scripts},
    {"replayer", fuzz_replayer, mutate_script, cross_scripts},
    {"sanitizer", fuzz_sanitizer, mutate_script, cross_scripts},
    {"interpreter", fuzz_interpreter, mutate_module, NULL},
    {"parsers", fuzz_parsers, mutate_parser_input, NULL},
};

static char *directory;
static int fault_descriptor = STDERR_FILENO;

/* The commands leave memory to the end of their process. An allocation above the limit fails, so
 * that a small input which needs one shows as a command that ran out of memory. */
// NOLINTNEXTLINE(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp)
__attribute__((visibility("default"))) const char *__asan_default_options(void)
{
    return "detect_leaks=0:allocator_may_return_null=1:max_allocation_size_mb=64:"
           "quarantine_size_mb=32:malloc_context_size=2:handle_abort=1";
}

static void remove_directory(void)
{
    temporary_directory_remove(directory);
}

const struct fuzz_target *fuzz_start(const char *name)
{
    for (size_t i = 0; i < LENGTH_OF(targets); i++) {
        if (strcmp(name, targets[i].name) != 0)
            continue;
        fault_descriptor = dup(STDERR_FILENO);
        directory = temporary_directory_create();
        if (!directory || chdir(directory) != 0 || setenv("TMPDIR", directory, true) != 0 ||
            !freopen("stdout", "a", stdout) || !(stderr = fopen("stderr", "a")))
            fuzz_fail("cannot make a directory to work in");
        atexit(remove_directory);
        return &targets[i];
    }
    fprintf(stderr, "there is no fuzz target \"%s\"\n", name);
    exit(EXIT_FAILURE);
}

void fuzz_fail(const char *format, ...)
{
    va_list args;
    va_start(args, format);
    dprintf(fault_descriptor, "FAULT: %s\n", memory_vprintf(format, args));
    va_end(args);
    abort();
}

void fuzz_write_file(const char *path, const void *data, size_t size)
{
    int file = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
    if (file < 0 || (size && write(file, data, size) != (ssize_t)size))
        fuzz_fail("cannot write %s", path);
    close(file);
}

byte_array fuzz_read_file(const char *path)
{
    byte_array bytes = {0};
    struct stat status;
    int file = open(path, O_RDONLY | O_CLOEXEC);
    size_t size = file >= 0 && fstat(file, &status) == 0 ? (size_t)status.st_size : 0;
    ARRAY_RESERVE(&bytes, size + 1);
    if (size && read(file, bytes.items, size) != (ssize_t)size)
        fuzz_fail("cannot read %s", path);
    bytes.count = size;
    if (file >= 0)
        close(file);
    return bytes;
}
