/* Opening and reading are raw system calls here, which are no cancellation points. */
#include "shim/memory/direct_io.h"

#include <dirent.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/array.h"
#include "shim/memory/address_space.h"
#include "shim/memory/descriptor.h"

/* Past the first of each pair, a search costs as much for each item as comparing the second does.
 */
enum { CHEAP_DESCRIPTORS = 256, BYTES_FOR_DESCRIPTOR = 16 << 10 };
enum { CHEAP_MAPPINGS = 2048, BYTES_FOR_MAPPING = 8 << 10 };

struct open_file {
    int number;
    ino_t plain_inode; /* was found to be no io_uring */
};

static struct descriptor directory;

/* Listing them costs far more than asking about each. */
static ARRAY(struct open_file) open_files;

static long blocks_read;
static uint64_t mapping_count;
static bool has_request_ring;

static bool list_open_files(void)
{
    static _Alignas(struct dirent64) char entries[4096];
    open_files.count = 0;
    ssize_t size = lseek(directory.number, 0, SEEK_SET);
    while (size >= 0 && (size = getdents64(directory.number, entries, sizeof entries)) > 0) {
        const struct dirent64 *entry;
        for (ssize_t at = 0; at < size; at += entry->d_reclen) {
            entry = (const void *)(entries + at);
            struct open_file file = {.number = (int)strtol(entry->d_name, NULL, 10)};
            if (entry->d_name[0] != '.')
                ARRAY_PUSH(&open_files, file);
        }
    }
    return size == 0;
}

/* Its registered files have no descriptor, and root's registered buffers may not be counted. */
static bool is_io_uring(struct open_file *file)
{
    struct stat status;
    if (fstat(file->number, &status) != 0 || status.st_ino == file->plain_inode ||
        S_ISSOCK(status.st_mode))
        return false;
    char name[16];
    char target[32] = "";
    snprintf(name, sizeof name, "%d", file->number);
    if (readlinkat(directory.number, name, target, sizeof target - 1) > 0 &&
        strcmp(target, "anon_inode:[io_uring]") == 0)
        return true;
    file->plain_inode = status.st_ino;
    return false;
}

/* Clears `all_are_open` if the list is out of date. */
static bool any_reads_directly(bool *all_are_open)
{
    ARRAY_FOREACH (file, &open_files) {
        int flags = fcntl(file->number, F_GETFL);
        int mode = flags & O_ACCMODE;
        if (flags < 0)
            *all_are_open = false;
        else if ((flags & O_DIRECT && mode != O_WRONLY) || (mode == O_RDWR && is_io_uring(file)))
            return true;
    }
    return false;
}

static bool has_direct_descriptor(uint64_t size)
{
    if (descriptor_number(&directory) < 0)
        directory = descriptor_adopt(
            (int)syscall(SYS_openat, AT_FDCWD, "/proc/self/fd", O_RDONLY | O_CLOEXEC));
    struct stat status;
    if (!directory.is_open || fstat(directory.number, &status) != 0)
        return true;
    /* The directory's size is the number of descriptors. */
    if ((uint64_t)status.st_size > CHEAP_DESCRIPTORS + size / BYTES_FOR_DESCRIPTOR)
        return true;
    bool is_current = status.st_size && (size_t)status.st_size == open_files.count;
    if (is_current && any_reads_directly(&is_current))
        return true;
    return !is_current && (!list_open_files() || any_reads_directly(&is_current));
}

/* An asynchronous read outlives its descriptor. The kernel counts its blocks as it starts. */
static bool has_asynchronous_reads(uint64_t size)
{
    struct rusage usage;
    if (!has_request_ring && getrusage(RUSAGE_SELF, &usage) == 0 &&
        usage.ru_inblock != blocks_read) {
        if (mapping_count > CHEAP_MAPPINGS + size / BYTES_FOR_MAPPING)
            return true;
        blocks_read = usage.ru_inblock;
        has_request_ring = process_maps_request_ring(&mapping_count);
    }
    return has_request_ring;
}

/* In this order, a descriptor that is closed between the two has had its reads counted. */
bool direct_io_may_be_running(uint64_t size)
{
    return has_direct_descriptor(size) || has_asynchronous_reads(size);
}

void direct_io_forget(void)
{
    descriptor_close(&directory);
    open_files.count = 0;
    blocks_read = 0;
    has_request_ring = false;
}
