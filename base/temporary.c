#include "base/temporary.h"

#include <ftw.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/memory.h"

static char *create_under(const char *parent)
{
    char *directory = memory_printf("%s/gpusync-XXXXXX", parent);
    if (mkdtemp(directory))
        return directory;
    free(directory);
    return NULL;
}

char *temporary_directory_create(void)
{
    /* The path goes to programs that have another working directory. */
    const char *parent = getenv("TMPDIR");
    return create_under(parent && *parent == '/' ? parent : "/tmp");
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *walk)
{
    (void)status, (void)kind, (void)walk;
    (void)remove(path);
    return 0;
}

void temporary_directory_remove(char *directory)
{
    enum { MAX_OPEN_DIRECTORIES = 16 };
    if (directory)
        nftw(directory, remove_entry, MAX_OPEN_DIRECTORIES, FTW_DEPTH | FTW_PHYS);
    free(directory);
}

struct adopted_file {
    struct adopted_file *older;
    char *path;
};

/* The newest comes first, so a directory is empty when its turn comes. */
static struct adopted_file *_Atomic newest;
static pid_t owner;

static void remove_all(void)
{
    for (const struct adopted_file *file = newest; file && getpid() == owner; file = file->older) {
        if (unlink(file->path) != 0)
            rmdir(file->path);
    }
}

static void on_signal(int number)
{
    remove_all();
    raise(number);
}

/* Leaves alone a signal that is ignored or that a command handles itself. */
static void arrange_removal(void)
{
    static const int signals[] = {SIGHUP, SIGINT, SIGQUIT, SIGPIPE, SIGTERM};
    static const struct sigaction removal = {.sa_handler = on_signal, .sa_flags = SA_RESETHAND};
    owner = getpid();
    atexit(remove_all);
    for (size_t i = 0; i < LENGTH_OF(signals); i++) {
        struct sigaction present;
        if (sigaction(signals[i], NULL, &present) == 0 && present.sa_handler == SIG_DFL)
            sigaction(signals[i], &removal, NULL);
    }
}

const char *temporary_file_adopt(char *path)
{
    if (!owner)
        arrange_removal();
    struct adopted_file *file = memory_zeroed(sizeof *file);
    *file = (struct adopted_file){newest, path};
    newest = file;
    return path;
}

const char *temporary_file_path(void)
{
    static const char *directory;
    static unsigned count;
    if (!directory) {
        const char *parent = getenv("TMPDIR");
        char *created = create_under(parent && *parent ? parent : "/tmp");
        if (!created)
            return NULL;
        directory = temporary_file_adopt(created);
    }
    return temporary_file_adopt(memory_printf("%s/%u", directory, ++count));
}

const char *temporary_file_beside(const char *path)
{
    return temporary_file_adopt(memory_printf("%s.%d.part", path, getpid()));
}
