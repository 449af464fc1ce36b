#include "base/scratch.h"

#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/memory.h"

struct scratch {
    struct scratch *older;
    char *path;
};

/* The newest comes first, so a folder is empty when its turn comes. */
static struct scratch *_Atomic newest;
static pid_t owner;

static void remove_all(void)
{
    for (const struct scratch *file = newest; file && getpid() == owner; file = file->older) {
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

const char *scratch_adopt(char *path)
{
    if (!owner)
        arrange_removal();
    struct scratch *file = memory_zeroed(sizeof *file);
    *file = (struct scratch){newest, path};
    newest = file;
    return path;
}

const char *scratch_path(void)
{
    static const char *folder;
    static unsigned count;
    if (!folder) {
        const char *parent = getenv("TMPDIR");
        char *pattern = memory_printf("%s/gpusync.XXXXXX", parent && *parent ? parent : "/tmp");
        if (!mkdtemp(pattern)) {
            free(pattern);
            return NULL;
        }
        folder = scratch_adopt(pattern);
    }
    return scratch_adopt(memory_printf("%s/%u", folder, ++count));
}
