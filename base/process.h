/* Starts other programs. Every list of strings here ends with NULL. */
#pragma once

#include <fcntl.h>
#include <signal.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

enum { PROCESS_FILE_COUNT = 5 };

/* What one of the child's descriptors refers to. Zero leaves the descriptor as it is. */
struct process_file {
    const char *path; /* opened with `flags`, relative to the child's directory */
    int flags;
    bool is_copy; /* of the parent's `descriptor`, which the caller still owns */
    int descriptor;
};

#define PROCESS_COPY(from) ((struct process_file){.is_copy = true, .descriptor = (from)})
#define PROCESS_READ(file) ((struct process_file){.path = (file), .flags = O_RDONLY})
#define PROCESS_WRITE(file) \
    ((struct process_file){.path = (file), .flags = O_WRONLY | O_CREAT | O_TRUNC})
#define PROCESS_NULL ((struct process_file){.path = "/dev/null", .flags = O_RDWR})

/* Zero gives a child that inherits everything and has no limits. */
struct process_options {
    const char *program;          /* if not argv[0]; looked for on PATH unless it has a slash */
    bool runs_plain_scripts;      /* gives a file without "#!" to /bin/sh, as a shell would */
    const char *directory;        /* entered first, so a relative program is relative to it */
    const char *const *variables; /* in order: NAME=VALUE sets a variable, and NAME removes it */
    struct process_file files[PROCESS_FILE_COUNT]; /* by the child's descriptor */
    const sigset_t *signal_mask;
    bool new_session;        /* which the terminal's signals do not reach */
    int parent_death_signal; /* sent to the child when the thread that started it ends */
    unsigned seconds;        /* of real time, after which SIGALRM ends the child */
    uint64_t memory;         /* bytes of address space */
};

/* Returns 0 once the program runs, or the errno that prevented it. `options` may be NULL. If the
 * caller ignores SIGCHLD, the default action is restored, or the child's status would be lost. */
int process_start(const char *const *argv, const struct process_options *options, pid_t *child);

/* Starts the program and waits for its end. Returns as process_start(); after 0, `status` holds
 * what waitpid() gave. */
int process_run(const char *const *argv, const struct process_options *options, int *status);

/* A process that the calling program cannot notice, which is the only kind that the shim may start:
 * it is no child for wait(), sends no SIGCHLD, runs no fork handlers, is in no process group or
 * debugger of the program's, and holds none of the program's descriptors. */
struct detached_process;

/* `socket` becomes the standard input, and the output is discarded. The process starts with every
 * signal blocked. If argv[0] cannot be run, the socket's peer just sees the end of the stream. Both
 * lists must last until process_release_detached(). Returns NULL if no process can be made. */
struct detached_process *process_start_detached(char *const *argv, char *const *environment,
                                                int socket);

/* May wait for the process, so first give it reason to end. Accepts NULL. */
void process_release_detached(struct detached_process *detached);

/* The path of `name` in the running program's own directory, wherever a link to the program lies.
 * The caller frees it. */
char *path_beside_program(const char *name);
