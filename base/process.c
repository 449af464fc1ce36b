/* Between fork() and exec, the child allocates nothing: another thread may have held a lock. */
#include "base/process.h"

#include <errno.h>
#include <limits.h>
#include <paths.h>
#include <sys/param.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/array.h"
#include "base/path.h"

enum { STATUS_NOT_RUN = 127 };

/* Borrows its strings. */
typedef ARRAY(const char *) variable_list;

static void change_variable(variable_list *environment, const char *change)
{
    size_t length = strcspn(change, "=");
    size_t kept = 0;
    ARRAY_FOREACH (variable, environment) {
        if (strncmp(*variable, change, length) != 0 || (*variable)[length] != '=')
            environment->items[kept++] = *variable;
    }
    environment->count = kept;
    if (change[length])
        ARRAY_PUSH(environment, change);
}

static variable_list changed_environment(const char *const *changes)
{
    variable_list environment = {0};
    for (char **variable = environ; variable && *variable; variable++)
        ARRAY_PUSH(&environment, *variable);
    for (; changes && *changes; changes++)
        change_variable(&environment, *changes);
    ARRAY_PUSH(&environment, NULL);
    return environment;
}

/* To a number that no redirection overwrites. */
static int copy_aside(int descriptor)
{
    return fcntl(descriptor, F_DUPFD_CLOEXEC, PROCESS_FILE_COUNT);
}

static bool redirect(const struct process_file *files)
{
    /* One redirection's target may be the origin of the next. */
    int copies[PROCESS_FILE_COUNT];
    for (int i = 0; i < PROCESS_FILE_COUNT; i++)
        copies[i] = files[i].is_copy ? copy_aside(files[i].descriptor) : -1;
    for (int i = 0; i < PROCESS_FILE_COUNT; i++) {
        if (files[i].is_copy && dup2(copies[i], i) < 0)
            return false;
        if (!files[i].path)
            continue;
        int file = open(files[i].path, files[i].flags, 0600);
        if (file < 0 || (file != i && (dup2(file, i) < 0 || close(file) != 0)))
            return false;
    }
    return true;
}

static bool limit_memory(uint64_t size)
{
    struct rlimit limit;
    if (getrlimit(RLIMIT_AS, &limit) != 0)
        return false;
    limit.rlim_cur = MIN(limit.rlim_cur, size);
    return setrlimit(RLIMIT_AS, &limit) == 0;
}

static void limit_time(unsigned seconds)
{
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, SIGALRM);
    signal(SIGALRM, SIG_DFL);
    sigprocmask(SIG_UNBLOCK, &signals, NULL);
    alarm(seconds);
}

static bool apply_options(const struct process_options *options, pid_t parent)
{
    if (options->parent_death_signal) {
        prctl(PR_SET_PDEATHSIG, options->parent_death_signal);
        if (getppid() != parent)
            _exit(STATUS_NOT_RUN);
    }
    if (options->new_session)
        setsid();
    if (options->signal_mask)
        sigprocmask(SIG_SETMASK, options->signal_mask, NULL);
    if (options->seconds)
        limit_time(options->seconds);
    return (!options->directory || chdir(options->directory) == 0) && redirect(options->files) &&
           (!options->memory || limit_memory(options->memory));
}

/* As execvpe(), which would however give a binary for another processor to the shell. */
static void execute(const char *program, char *const *argv, char *const *environment)
{
    if (!*program || strchr(program, '/')) {
        execve(program, argv, environment);
        return;
    }
    const char *rest = getenv("PATH");
    int error = ENOENT;
    for (rest = rest ? rest : _PATH_DEFPATH;; rest++) {
        char path[PATH_MAX];
        size_t length = strcspn(rest, ":");
        if (length + strlen(program) + sizeof "/" <= sizeof path) {
            stpcpy(stpcpy(mempcpy(path, rest, length), length ? "/" : ""), program);
            execve(path, argv, environment);
            if (errno == EACCES)
                error = EACCES;
            else if (errno != ENOENT && errno != ENOTDIR && errno != ESTALE && errno != ENODEV &&
                     errno != ETIMEDOUT)
                return;
        }
        rest += length;
        if (!*rest)
            break;
    }
    errno = error;
}

/* Writes an errno to `errors` unless the program comes to run. */
static _Noreturn void run_child(char *const *argv, char *const *environment,
                                const struct process_options *options, pid_t parent, int errors)
{
    const char *program = options->program ? options->program : argv[0];
    if (apply_options(options, parent)) {
        if (options->runs_plain_scripts)
            execvpe(program, argv, environment);
        else
            execute(program, argv, environment);
    }
    int error = errno;
    (void)!write(errors, &error, sizeof error);
    _exit(STATUS_NOT_RUN);
}

static void stop_ignoring_children(void)
{
    struct sigaction action;
    if (sigaction(SIGCHLD, NULL, &action) == 0 && action.sa_handler == SIG_IGN)
        signal(SIGCHLD, SIG_DFL);
}

/* The caller may have closed its standard descriptors, and a redirection must not copy the pipe. */
static int open_error_pipe(int ends[2])
{
    int first[2];
    if (pipe2(first, O_CLOEXEC) != 0)
        return errno;
    ends[0] = copy_aside(first[0]);
    ends[1] = ends[0] < 0 ? -1 : copy_aside(first[1]);
    int error = ends[1] < 0 ? errno : 0;
    close(first[0]);
    close(first[1]);
    if (error && ends[0] >= 0)
        close(ends[0]);
    return error;
}

int process_start(const char *const *argv, const struct process_options *options, pid_t *child)
{
    static const struct process_options defaults;
    options = options ? options : &defaults;
    int errors[2] = {-1, -1};
    *child = -1;
    int error = open_error_pipe(errors);
    if (error)
        return error;
    stop_ignoring_children();
    variable_list environment = changed_environment(options->variables);
    pid_t parent = getpid();
    pid_t id = fork();
    if (id == 0)
        run_child((char *const *)argv, (char *const *)environment.items, options, parent,
                  errors[1]);
    error = id < 0 ? errno : 0;
    close(errors[1]);
    if (id > 0 && TEMP_FAILURE_RETRY(read(errors[0], &error, sizeof error)) > 0)
        TEMP_FAILURE_RETRY(waitpid(id, NULL, 0));
    close(errors[0]);
    ARRAY_FREE(&environment);
    *child = error ? -1 : id;
    return error;
}

int process_run(const char *const *argv, const struct process_options *options, int *status)
{
    pid_t child = -1;
    int error = process_start(argv, options, &child);
    if (!error && TEMP_FAILURE_RETRY(waitpid(child, status, 0)) < 0)
        return errno;
    return error;
}

char *path_beside_program(const char *name)
{
    char *program = path_resolve("/proc/self/exe");
    /* Never the working directory, which may hold anything. */
    const char *known = program ? program : "/";
    char *path = memory_printf("%.*s%s", (int)(basename(known) - known), known, name);
    free(program);
    return path;
}
