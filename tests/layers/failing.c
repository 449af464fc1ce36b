/* Preloaded beside the shim, this makes the shim's own requests go wrong, and nobody else's.
 *
 *     FAULT=memory   an allocation, a mapping or a new thread is refused
 *     FAULT=disk     a write or a reservation fails with EIO
 *     FAULT=slow     it takes 20 ms
 *     FAULT=kill     the process is killed half way through it
 *
 * That happens from request FAULT_FIRST to request FAULT_LAST, counting from 1. The file "requests"
 * holds the count. Of the requests for memory, only the first two by each chain of callers count,
 * so that a sweep reaches every place in few runs. */
#include <dlfcn.h>
#include <errno.h>
#include <execinfo.h>
#include <fcntl.h>
#include <link.h>
#include <pthread.h>
#include <signal.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

enum { DELAY_MICROSECONDS = 20000, CHAIN_LENGTH = 8, CHAIN_SLOTS = 65521 };

#define NEXT(function) ((__typeof__(&(function)))dlsym(RTLD_NEXT, #function))
#define STRIKES(kind) strikes(kind, __builtin_return_address(0))

/* dlsym() may allocate, so these cannot come from it. */
void *plain_malloc(size_t size) __asm__("__libc_malloc");
void *plain_calloc(size_t count, size_t size) __asm__("__libc_calloc");
void *plain_realloc(void *memory, size_t size) __asm__("__libc_realloc");

static const char *fault;
static long first;
static long last;
static atomic_long *requests;

static void start(void)
{
    const char *texts[] = {getenv("FAULT"), getenv("FAULT_FIRST"), getenv("FAULT_LAST")};
    int file = open("requests", O_RDWR | O_CREAT | O_TRUNC, 0600);
    if (!texts[0] || !texts[1] || !texts[2] || ftruncate(file, sizeof *requests) != 0)
        abort();
    fault = texts[0];
    first = strtol(texts[1], NULL, 10);
    last = strtol(texts[2], NULL, 10);
    requests = mmap(NULL, sizeof *requests, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    close(file);
}

static bool comes_by_a_rare_chain(void)
{
    static atomic_int seen[CHAIN_SLOTS];
    void *chain[CHAIN_LENGTH];
    size_t hash = 0;
    for (int i = backtrace(chain, CHAIN_LENGTH); i-- > 0;)
        hash = hash * 31 + (size_t)chain[i];
    return seen[hash % CHAIN_SLOTS]++ < 2;
}

static bool strikes(const char *kind, void *caller)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    struct dl_find_object module;
    if (_dl_find_object(caller, &module) != 0 ||
        !strstr(module.dlfo_link_map->l_name, "libgpusync.so"))
        return false;
    pthread_once(&once, start);
    if (strcmp(kind, fault) != 0)
        return false;
    bool is_memory = strcmp(kind, "memory") == 0;
    bool counts = !is_memory || comes_by_a_rare_chain();
    long number = counts ? ++*requests : *requests;
    if (number < first || number > last || (!counts && number == last))
        return false;
    errno = is_memory ? ENOMEM : EIO;
    return true;
}

void *malloc(size_t size)
{
    return STRIKES("memory") ? NULL : plain_malloc(size);
}

void *calloc(size_t count, size_t size)
{
    return STRIKES("memory") ? NULL : plain_calloc(count, size);
}

void *realloc(void *memory, size_t size)
{
    return STRIKES("memory") ? NULL : plain_realloc(memory, size);
}

void *reallocarray(void *memory, size_t count, size_t size)
{
    return STRIKES("memory") ? NULL : NEXT(reallocarray)(memory, count, size);
}

void *aligned_alloc(size_t alignment, size_t size)
{
    return STRIKES("memory") ? NULL : NEXT(aligned_alloc)(alignment, size);
}

char *strdup(const char *text)
{
    return STRIKES("memory") ? NULL : NEXT(strdup)(text);
}

char *realpath(const char *path, char *resolved)
{
    return STRIKES("memory") ? NULL : NEXT(realpath)(path, resolved);
}

int vasprintf(char **text, const char *format, va_list args)
{
    return STRIKES("memory") ? -1 : NEXT(vasprintf)(text, format, args);
}

void *mmap(void *address, size_t size, int protection, int flags, int file, off_t offset)
{
    return STRIKES("memory") ? MAP_FAILED
                             : (void *)syscall(SYS_mmap, address, size, (long)protection,
                                               (long)flags, (long)file, offset);
}

int pthread_create(pthread_t *thread, const pthread_attr_t *attributes, void *(*body)(void *),
                   void *argument)
{
    return STRIKES("memory") ? EAGAIN : NEXT(pthread_create)(thread, attributes, body, argument);
}

static bool disk_fails(void *caller)
{
    if (strikes("slow", caller))
        usleep(DELAY_MICROSECONDS);
    if (strikes("kill", caller))
        raise(SIGKILL);
    return strikes("disk", caller);
}

ssize_t pwritev(int file, const struct iovec *parts, int count, off_t offset)
{
    ssize_t written = NEXT(pwritev)(file, parts, 1, offset);
    if (disk_fails(__builtin_return_address(0)))
        return -1;
    return count > 1 ? NEXT(pwritev)(file, parts, count, offset) : written;
}

int posix_fallocate(int file, off_t offset, off_t size)
{
    return disk_fails(__builtin_return_address(0)) ? EIO
                                                   : NEXT(posix_fallocate)(file, offset, size);
}

int ftruncate(int file, off_t size)
{
    return disk_fails(__builtin_return_address(0)) ? -1 : (int)syscall(SYS_ftruncate, file, size);
}
