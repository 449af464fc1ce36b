/* Each cache is a directory NAME-HASH. Its users share a lock on the file NAME-HASH.lock, whose
 * time is that of the last use. */
#include "replay/runner/drivers/cache.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <fts.h>
#include <inttypes.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <time.h>
#include <unistd.h>

#include "base/hash.h"
#include "base/temporary.h"
#include "replay/runner/drivers/loaders.h"
#include "replay/runner/environment.h"

#define LOCK_EXTENSION ".lock"

enum { MAX_TOTAL_BYTES = 512 << 20, MIN_FREE_BYTES = 64 << 20, STAT_BLOCK_SIZE = 512 };
enum { MAX_IDLE_SECONDS = 30 * 24 * 3600, PRUNING_SECONDS = 3600 };

/* Mesa, PoCL, and Intel's and AMD's GPU runtimes follow XDG_CACHE_HOME once their own variables are
 * removed. So a drivers file may set either kind. */
static const struct {
    const char *name;
    bool is_set; /* to the directory; otherwise removed */
} cache_variables[] = {
    {"XDG_CACHE_HOME", true},
    {"__GL_SHADER_DISK_CACHE_PATH", true},
    {"CUDA_CACHE_PATH", true},
    {"cl_cache_dir", true}, /* Intel's until 2023 */
    {"NEO_CACHE_DIR", false},
    {"AMD_COMGR_CACHE_DIR", false},
    {"POCL_CACHE_DIR", false},
    {"MESA_SHADER_CACHE_DIR", false},
    {"MESA_GLSL_CACHE_DIR", false},
    {"MESA_DISK_CACHE_READ_ONLY_FOZ_DBS", false},
    {"MESA_DISK_CACHE_READ_ONLY_FOZ_DBS_DYNAMIC_LIST", false},
};

/* These choose the code behind a vendor's library. */
static const char *const search_variables[] = {
    "LD_LIBRARY_PATH", "LIBGL_DRIVERS_PATH", "VK_DRIVER_FILES", "VK_ICD_FILENAMES", "OPENCL_LAYERS",
};

static void put_file_version(text_buffer *text, const char *path)
{
    struct stat status;
    if (path && stat(path, &status) == 0)
        put_printf(text, "%s %jd %jd.%ld\n", path, (intmax_t)status.st_size,
                   (intmax_t)status.st_mtim.tv_sec, status.st_mtim.tv_nsec);
}

/* A driver tells its version only after it has opened its cache, so its files stand for that. The
 * dynamic linker's cache is written anew whenever a package brings a library that they may use. */
static void put_driver_version(text_buffer *text, const struct driver *driver)
{
    const string_list *changes = &driver->environment;
    put(text, family_name(driver->family));
    ARRAY_FOREACH (change, changes) {
        if (strchr(*change, '='))
            put_printf(text, "%s\n", *change);
    }
    for (size_t i = 0; i < LENGTH_OF(search_variables); i++) {
        const char *value = variable_after(changes, search_variables[i]);
        put_printf(text, "%s\n", value ? value : "");
    }
    vendor_list vendors = vendors_selected(driver->family, changes);
    ARRAY_FOREACH (vendor, &vendors) {
        char *path = vendor->library ? library_locate(vendor->library, changes) : NULL;
        put_file_version(text, path);
        free(path);
    }
    vendors_free(&vendors);
    put_file_version(text, "/etc/ld.so.cache");
}

/* The caller frees it. */
static char *cache_path(const char *root, const struct driver *const drivers[FAMILY_COUNT])
{
    text_buffer path = {0};
    text_buffer versions = {0};
    put_printf(&path, "%s/", root);
    for (enum family family = 0; family < FAMILY_COUNT; family++) {
        if (drivers[family]) {
            put_printf(&path, "%s-", drivers[family]->name);
            put_driver_version(&versions, drivers[family]);
        }
    }
    put_printf(&path, "%016" PRIx64, hash_bytes(versions.items, versions.count, 0).low);
    ARRAY_PUSH(&path, '\0');
    ARRAY_FREE(&versions);
    return path.items;
}

/* Takes over the path, and returns it or NULL. PoCL runs code from its cache, and without room
 * there it fails as if its compiler were at fault. */
static char *claim_root(char *path)
{
    struct stat status;
    struct statvfs disk;
    if ((mkdir(path, 0700) == 0 || errno == EEXIST) && lstat(path, &status) == 0 &&
        S_ISDIR(status.st_mode) && status.st_uid == geteuid() &&
        ((status.st_mode & 0777) == 0700 || (!(status.st_mode & 022) && chmod(path, 0700) == 0)) &&
        statvfs(path, &disk) == 0 && !(disk.f_flag & (ST_RDONLY | ST_NOEXEC)) &&
        (!disk.f_blocks || (uint64_t)disk.f_bavail * disk.f_frsize >= MIN_FREE_BYTES))
        return path;
    free(path);
    return NULL;
}

static const char *absolute_variable(const char *name)
{
    const char *value = getenv(name);
    return value && *value == '/' ? value : NULL;
}

/* The directory of all caches, which the caller frees, or NULL. */
static char *find_root(void)
{
    const char *named = absolute_variable("XDG_CACHE_HOME");
    const char *home = absolute_variable("HOME");
    char *root = NULL;
    if (named || home) {
        char *parent = named ? memory_printf("%s", named) : memory_printf("%s/.cache", home);
        mkdir(parent, 0700);
        root = claim_root(memory_printf("%s/gpusync", parent));
        free(parent);
    }
    const char *temporary = absolute_variable("TMPDIR");
    return root ? root
                : claim_root(memory_printf("%s/gpusync-cache-%u", temporary ? temporary : "/tmp",
                                           geteuid()));
}

/* Returns the locked descriptor, or -1. Whoever removes a cache removes this file last, so a lock
 * on a file that has gone guards nothing. */
static int lock_cache(const char *directory, int operation)
{
    char *path = memory_printf("%s" LOCK_EXTENSION, directory);
    int lock;
    while ((lock = open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0600)) >= 0) {
        struct stat held;
        struct stat present;
        if (TEMP_FAILURE_RETRY(flock(lock, operation)) != 0 || fstat(lock, &held) != 0) {
            close(lock);
            lock = -1;
            break;
        }
        if (stat(path, &present) == 0 && present.st_ino == held.st_ino)
            break;
        close(lock);
    }
    free(path);
    return lock;
}

static uint64_t bytes_on_disk(char *directory)
{
    uint64_t total = 0;
    FTS *walk = fts_open((char *[]){directory, NULL}, FTS_PHYSICAL | FTS_NOCHDIR, NULL);
    if (!walk)
        return 0;
    for (const FTSENT *entry; (entry = fts_read(walk));) {
        if (entry->fts_info == FTS_F || entry->fts_info == FTS_D)
            total += (uint64_t)entry->fts_statp->st_blocks * STAT_BLOCK_SIZE;
    }
    fts_close(walk);
    return total;
}

static void remove_unless_in_use(const char *directory)
{
    int lock = lock_cache(directory, LOCK_EX | LOCK_NB);
    if (lock < 0)
        return;
    temporary_directory_remove(memory_printf("%s", directory));
    char *path = memory_printf("%s" LOCK_EXTENSION, directory);
    unlink(path);
    free(path);
    close(lock);
}

struct stored_cache {
    char *directory;
    time_t last_use;
};

typedef ARRAY(struct stored_cache) stored_cache_list;

static int compare_latest_first(const void *left, const void *right)
{
    time_t a = ((const struct stored_cache *)left)->last_use;
    time_t b = ((const struct stored_cache *)right)->last_use;
    return (a < b) - (a > b);
}

static stored_cache_list list_latest_first(const char *root)
{
    stored_cache_list caches = {0};
    DIR *listing = opendir(root);
    if (!listing)
        return caches;
    for (const struct dirent *entry; (entry = readdir(listing));) {
        const char *name = entry->d_name;
        const char *dot = strrchr(name, '.');
        struct stat status;
        if (dot && dot > name && strcmp(dot, LOCK_EXTENSION) == 0 &&
            fstatat(dirfd(listing), name, &status, 0) == 0)
            ARRAY_PUSH(&caches, (struct stored_cache){
                                    memory_printf("%s/%.*s", root, (int)(dot - name), name),
                                    status.st_mtime});
    }
    closedir(listing);
    if (caches.count)
        qsort(caches.items, caches.count, sizeof *caches.items, compare_latest_first);
    return caches;
}

/* Measuring the caches can take as long as a replay, so a file tells when that was last done. */
static bool start_pruning(const char *root)
{
    char *path = memory_printf("%s/pruned", root);
    struct stat status;
    bool is_due = stat(path, &status) != 0 || labs(time(NULL) - status.st_mtime) >= PRUNING_SECONDS;
    int stamp = is_due ? open(path, O_WRONLY | O_CREAT | O_CLOEXEC, 0600) : -1;
    free(path);
    if (stamp < 0)
        return false;
    futimens(stamp, NULL);
    close(stamp);
    return true;
}

/* PoCL has no limit of its own, and nothing else removes the cache of a driver that is gone. */
static void prune(const char *root)
{
    stored_cache_list caches = list_latest_first(root);
    uint64_t kept = 0;
    ARRAY_FOREACH (cache, &caches) {
        uint64_t size = bytes_on_disk(cache->directory);
        if (time(NULL) - cache->last_use > MAX_IDLE_SECONDS || kept + size > MAX_TOTAL_BYTES)
            remove_unless_in_use(cache->directory);
        else
            kept += size;
        free(cache->directory);
    }
    ARRAY_FREE(&caches);
}

static struct shader_cache open_lasting(const char *root,
                                        const struct driver *const drivers[FAMILY_COUNT])
{
    if (start_pruning(root))
        prune(root);
    char *directory = cache_path(root, drivers);
    int lock = lock_cache(directory, LOCK_SH);
    if (lock >= 0 && (mkdir(directory, 0700) == 0 || errno == EEXIST)) {
        futimens(lock, NULL);
        return (struct shader_cache){directory, lock};
    }
    if (lock >= 0)
        close(lock);
    free(directory);
    return (struct shader_cache){0};
}

struct shader_cache shader_cache_open(const struct driver *const drivers[FAMILY_COUNT],
                                      string_list *variables)
{
    char *root = find_root();
    struct shader_cache cache = root ? open_lasting(root, drivers) : (struct shader_cache){0};
    free(root);
    if (!cache.directory)
        cache = (struct shader_cache){temporary_directory_create(), -1};
    for (size_t i = 0; i < LENGTH_OF(cache_variables); i++) {
        ARRAY_PUSH(variables, memory_printf(cache_variables[i].is_set ? "%s=%s" : "%s",
                                            cache_variables[i].name,
                                            cache.directory ? cache.directory : "/dev/null"));
    }
    /* They may be two releases of Mesa, and one process has one set of variables. */
    if (drivers[FAMILY_GL] && drivers[FAMILY_CL]) {
        string_list_add(variables, "MESA_SHADER_CACHE_DISABLE=true");
        string_list_add(variables, "MESA_GLSL_CACHE_DISABLE=true");
    }
    return cache;
}

void shader_cache_close(struct shader_cache *cache)
{
    if (cache->directory && cache->lock >= 0) {
        close(cache->lock);
        free(cache->directory);
    } else {
        temporary_directory_remove(cache->directory);
    }
    *cache = (struct shader_cache){0};
}
