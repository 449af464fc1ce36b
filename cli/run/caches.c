#include "cli/run/caches.h"

#include <dirent.h>
#include <unistd.h>

#include "base/array.h"
#include "base/temporary.h"

/* NULL removes a variable. */
static const struct {
    const char *name;
    const char *value;
} switches[] = {
    {"PYOPENCL_NO_CACHE", "1"},    {"OPENCV_OPENCL_CACHE_ENABLE", "0"},
    {"GMX_OCL_NOGENCACHE", "1"},   {"AF_JIT_KERNEL_CACHE_DIRECTORY", "/dev/null"},
    {"CLFFT_CACHE_PATH", NULL},    {"GPUARRAY_CACHE_PATH", NULL},
    {"VIENNACL_CACHE_PATH", NULL},
};

/* Any word counts, as `timeout` or `nice` may come first. */
static bool runs_hashcat(char *const *command)
{
    for (; *command; command++) {
        const char *name = basename(*command);
        if (strcmp(name, "hashcat") == 0 || strcmp(name, "hashcat.bin") == 0)
            return true;
    }
    return false;
}

/* Absolute. NULL if there is none. */
static char *users_cache(void)
{
    const char *named = getenv("XDG_CACHE_HOME");
    const char *home = getenv("HOME");
    if (named || !home)
        return named ? realpath(named, NULL) : NULL;
    char *path = memory_printf("%s/.cache", home);
    char *resolved = realpath(path, NULL);
    free(path);
    return resolved;
}

static void link_all_but(const char *hidden, const char *from, const char *into)
{
    struct dirent **entries = NULL;
    int count = scandir(from, &entries, NULL, NULL);
    for (int i = 0; i < count; i++) {
        char *target = memory_printf("%s/%s", from, entries[i]->d_name);
        char *link = memory_printf("%s/%s", into, entries[i]->d_name);
        /* A link that fails, as "." does, costs at most a cold cache. */
        if (strcmp(entries[i]->d_name, hidden) != 0)
            (void)!symlink(target, link);
        free(link);
        free(target);
        free(entries[i]);
    }
    free(entries);
}

/* hashcat has no switch, and gives up when its binary is refused. So it gets a directory of links
 * to all of the user's cache but hashcat's part, and the drivers' caches stay warm. */
static char *hide_hashcats_cache(void)
{
    char *directory = temporary_directory_create();
    if (!directory)
        return NULL;
    char *cache = users_cache();
    if (cache)
        link_all_but("hashcat", cache, directory);
    free(cache);
    setenv("XDG_CACHE_HOME", directory, true);
    return directory;
}

char *caches_turn_off(char *const *command)
{
    for (size_t i = 0; i < LENGTH_OF(switches); i++) {
        if (switches[i].value)
            setenv(switches[i].name, switches[i].value, false);
        else
            unsetenv(switches[i].name);
    }
    return runs_hashcat(command) ? hide_hashcats_cache() : NULL;
}
